package impact_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const shop = `
openapi: 3.0.3
servers: [{url: /api}]
paths:
  /health: {get: {}}
  /logout: {post: {}}
  /sessions: {post: {summary: Log in}}
  /admin/reports: {get: {}}
  /orders:
    get: {operationId: listOrders}
    post: {operationId: orders.views.create_order}
  /orders/{orderId}:
    get: {operationId: get-order}
    delete: {}
  /order-types: {get: {}}
  /cart/check-out: {post: {summary: Pay for the basket}}
  /products: {get: {tags: [Catalogue], summary: Search products}}
  /products/{id}: {get: {tags: [Catalogue]}, put: {}}
  /categories: {get: {summary: 分类列表}}
  /users/me: {get: {}, delete: {}}
`

func parse(t testing.TB, text string) *openapi.Spec {
	t.Helper()
	spec, err := openapi.Read(t.Context(), fstest.MapFS{"openapi.yaml": {Data: []byte(text)}}, "openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// routes reads "GET /a, operationName".
func routes(list string) []trace.Route {
	var all []trace.Route
	for text := range strings.SplitSeq(list, ", ") {
		if method, path, ok := strings.Cut(text, " "); ok {
			all = append(all, trace.Route{Endpoint: endpoint.Endpoint{Method: method, Path: path}, File: "routes.go"})
		} else if text != "" {
			all = append(all, trace.Route{OperationID: text, File: "routes.go"})
		}
	}
	return all
}

// reaching is a change that reaches some routes, on two sides that have those and others.
func reaching(reached, others string) trace.Result {
	all := append(routes(reached), routes(others)...)
	result := trace.Result{Base: all, Head: all}
	for _, route := range routes(reached) {
		result.Reached = append(result.Reached, trace.Reach{Route: route, Chain: "store.go:42 findOrder → showOrder"})
	}
	return result
}

func patterns(t *testing.T, texts ...string) []endpoint.Pattern {
	var all []endpoint.Pattern
	for _, text := range texts {
		pattern, err := endpoint.ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, pattern)
	}
	return all
}

func names[T fmt.Stringer](items []T) string {
	var all []string
	for _, item := range items {
		all = append(all, item.String())
	}
	return strings.Join(all, ", ")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func noted(t *testing.T, result impact.Result, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(result.Notes, "\n"), want) {
		t.Errorf("no note has %q: %q", want, result.Notes)
	}
}

func TestJoin(t *testing.T) {
	spec := parse(t, shop)
	for name, test := range map[string]struct{ reached, others, want string }{
		"the spec's spelling":       {"GET /api/orders/{id}/", "", "GET /api/orders/{orderId}"},
		"any method":                {"ANY /api/orders", "", "GET /api/orders, POST /api/orders"},
		"any other method":          {"ANY /api/orders", "POST /api/orders", "GET /api/orders"},
		"operation ids":             {"ListOrders, get_order, createOrder", "", "GET /api/orders, GET /api/orders/{orderId}, POST /api/orders"},
		"generated names":           {"PutProductsId, usersMeGet", "", "PUT /api/products/{id}, GET /api/users/me"},
		"no base path":              {"GET /orders, ANY /users/me", "", "GET /api/orders, DELETE /api/users/me, GET /api/users/me"},
		"unseen prefix":             {"GET /reports", "", "GET /api/admin/reports"},
		"ambiguous suffix":          {"GET /{id}", "", "GET /{id}"},
		"neighbours settle it":      {"GET /{id}, GET /", "PUT /{id}", "GET /api/products/{id}, GET /api/products"},
		"suffix of another's route": {"GET /reports", "GET /api/admin/reports", "GET /reports"},
		"prefix of another's route": {"GET /v2/api/orders", "", "GET /v2/api/orders"},
		"not in the spec":           {"ANY /hidden, GET /", "", "ANY /hidden, GET /"},
		"once each":                 {"GET /api/orders, listOrders", "", "GET /api/orders"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, names(impact.Choose(impact.Input{Impact: reaching(test.reached, test.others), Base: spec, Head: spec}).Picks), test.want)
		})
	}
}

func TestReason(t *testing.T) {
	result := impact.Choose(impact.Input{Impact: reaching("GET /api/orders/{id}, GET /x", ""), Head: parse(t, shop)})
	equal(t, result.Picks, []impact.Pick{
		{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/api/orders/{orderId}"}, Reason: "store.go:42 findOrder → showOrder → GET /api/orders/{orderId}", InSpec: true},
		{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/x"}, Reason: "store.go:42 findOrder → showOrder → GET /x"},
	})
}

func TestPrefixFromCode(t *testing.T) {
	const paths = "\npaths: {/a: {get: {operationId: a}}, /b: {get: {}}}"
	for servers, want := range map[string]string{"": "/app/api", "servers: [{url: /api}]": "/app", "servers: [{url: /app/api}]": ""} {
		spec, change := parse(t, "openapi: 3.0.3\n"+servers+paths), reaching("a", "")
		change.Head[0].Prefix = "/app/api"
		result := impact.Choose(impact.Input{Impact: change, Base: spec, Head: spec})
		equal(t, names(result.Picks), "GET /app/api/a")
		equal(t, result.Prefix, want)
	}
	result := impact.Choose(impact.Input{Impact: reaching("GET /v1/a", "GET /v1/b, GET /ping"), Head: parse(t, "openapi: 3.0.3"+paths)})
	equal(t, result.Prefix, "/v1")
	equal(t, result.Picks[0].InSpec, true)
}

func TestNewAndRemoved(t *testing.T) {
	change := reaching("GET /new, GET /was-any, GET /old", "")
	change.Base = routes("GET /old, ANY /was-any, GET /gone")
	change.Reached = append(change.Reached, trace.Reach{Route: change.Base[2], Removed: true})
	result := impact.Choose(impact.Input{Impact: change})
	equal(t, []bool{result.Picks[0].New, result.Picks[1].New, result.Picks[2].New}, []bool{true, false, false})
	equal(t, names(result.LeftOut), "GET /gone")

	base, head := parse(t, "openapi: 3.0.3\npaths: {/gone: {get: {}}}"), parse(t, "openapi: 3.0.3\npaths: {/new: {get: {}}}")
	change = trace.Result{Documents: []string{"openapi.yaml"}}
	result = impact.Choose(impact.Input{Impact: change, Base: base, Head: head})
	equal(t, result.Picks[0].Reason, "openapi.yaml: operation added → GET /new")
	equal(t, result.Picks[0].New, false)
	equal(t, names(result.LeftOut), "GET /gone")
	change.Broad = []trace.Broad{{File: "app.rb", Why: "is Ruby"}}
	result = impact.Choose(impact.Input{Impact: change, Base: base, Head: head})
	equal(t, names(result.Picks), "GET /gone, GET /new")
	equal(t, []bool{result.Picks[0].Dropped, result.Picks[1].New}, []bool{true, true})
}

var lockFile = []trace.Broad{{File: "go.sum", Why: "is a lock file"}}

func TestBroadChangePicksEveryEndpoint(t *testing.T) {
	spec := parse(t, shop)
	result := impact.Choose(impact.Input{Impact: trace.Result{Broad: lockFile}, Head: spec})
	equal(t, len(result.Picks), len(spec.Operations))
	noted(t, result, "go.sum is a lock file, so any endpoint may be affected")

	change := reaching("PUT /reached", "DELETE /a, GET /a/{id}, POST /a, ANY /b, GET /c, GET /named, ANY /api/v1/*, GET /*, GET /files/*")
	change.Broad = lockFile
	result = impact.Choose(impact.Input{Impact: change, Rules: config.Endpoints{Never: patterns(t, "/c"), Always: patterns(t, "/name*")}})
	equal(t, names(result.Picks), "PUT /reached, GET /named, ANY /b, GET /files/*, GET /a/{id}, POST /a, DELETE /a")
	for i, pick := range result.Picks {
		equal(t, pick.Broad, i >= 2)
	}
	equal(t, result.Picks[2].Reason, "go.sum is a lock file → ANY /b")
	equal(t, names(result.LeftOut), "GET /c")

	result = impact.Choose(impact.Input{Impact: change, Rules: config.Endpoints{Never: patterns(t, "/**")}})
	equal(t, len(result.LeftOut) > 0 && !result.NothingToPick, true)
}

func TestWhatCannotBeJoinedToAnEndpointPicksAll(t *testing.T) {
	spec := parse(t, "openapi: 3.0.3\npaths: {/api/v1/memos: {get: {}}}")
	for _, reached := range []string{"ANY /api/v1/*", "unknownOperation"} {
		equal(t, names(impact.Choose(impact.Input{Impact: reaching(reached, "GET /up"), Head: spec}).Picks), "GET /api/v1/memos, GET /up")
	}
}

func TestOperationWithNoKnownHandlerIsNotExcused(t *testing.T) {
	change := reaching("GET /a", "GET /b")
	change.ChangedCode = "store.go"
	result := impact.Choose(impact.Input{Impact: change, Head: parse(t, "openapi: 3.0.3\npaths: {/a: {get: {}}, /b: {get: {}}, /c: {get: {}}}")})
	equal(t, names(result.Picks), "GET /a, GET /c")
	equal(t, result.Picks[1].Broad, true)
}

func BenchmarkBroadChange(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		change, text := trace.Result{Broad: lockFile}, []string{"openapi: 3.0.3\npaths:"}
		for i := range count {
			change.Head = append(change.Head, routes(fmt.Sprintf("GET /things%d/{id}", i))...)
			text = append(text, fmt.Sprintf("  /things%d/{id}: {get: {}}", i))
		}
		change.Base = change.Head
		spec := parse(b, strings.Join(text, "\n"))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				impact.Choose(impact.Input{Impact: change, Base: spec, Head: spec})
			}
		})
	}
}

func TestNothingToPick(t *testing.T) {
	equal(t, impact.Choose(impact.Input{}).NothingToPick, false)
	for _, change := range []trace.Result{{Broad: lockFile, Head: routes("ANY /*")}, reaching("getOrder", "")} {
		result := impact.Choose(impact.Input{Impact: change})
		equal(t, result.NothingToPick, true)
		noted(t, result, "endpoints.always")
		equal(t, impact.Choose(impact.Input{Impact: change, Rules: config.Endpoints{Always: patterns(t, "GET /a")}}).NothingToPick, false)
	}
}

func TestRules(t *testing.T) {
	result := impact.Choose(impact.Input{
		Impact: reaching("GET /api/categories, GET /api/admin/reports, ANY /any, ANY /other", ""),
		Head:   parse(t, shop),
		Intent: "log in",
		Rules: config.Endpoints{
			Always: patterns(t, "* /api/products/*", "get /api/orders/{id}", "GET /unknown", "GET /nothing/**", "GET /api/admin/reports"),
			Never:  patterns(t, "* /api/admin/**", "PUT /**", "GET /other"),
		},
	})
	equal(t, names(result.Picks), "GET /api/orders/{orderId}, GET /unknown, GET /api/categories, ANY /any, GET /api/products/{id}, POST /api/sessions")
	equal(t, []bool{result.Picks[0].Requested, result.Picks[1].Requested, result.Picks[4].Requested}, []bool{true, true, false})
	equal(t, names(result.LeftOut), "GET /api/admin/reports, ANY /other, PUT /api/products/{id}")
	noted(t, result, "GET /nothing/**, which matches no known endpoint")
	noted(t, result, "GET /unknown")
}

func TestReconcile(t *testing.T) {
	in := impact.Input{Rules: config.Endpoints{Always: patterns(t, "GET /api/orders", "GET /unknown")}, Intent: "categories"}
	stranger, owner := in, in
	stranger.Impact, owner.Head = reaching("GET /x", ""), parse(t, shop)
	results := impact.Reconcile([]impact.Result{impact.Choose(stranger), impact.Choose(owner)})
	equal(t, names(results[0].Picks), "GET /unknown, GET /x")
	equal(t, len(results[0].Notes), 1)
	equal(t, results[0].Nearest, nil)
	equal(t, names(results[1].Picks), "GET /api/orders, GET /unknown, GET /api/categories")
}

func TestIntent(t *testing.T) {
	spec := parse(t, shop)
	for sentence, want := range map[string]string{
		"checkout under load":                      "POST /api/cart/check-out",
		"Load test the CHECK OUT flow!":            "POST /api/cart/check-out",
		"paying for baskets":                       "POST /api/cart/check-out",
		"placing an order with 50 users":           "POST /api/orders",
		"list orders":                              "GET /api/orders",
		"deleting orders, then browse by category": "DELETE /api/orders/{orderId}, GET /api/categories",
		"product search":                           "GET /api/products",
		"the catalogue":                            "GET /api/products, GET /api/products/{id}",
		"login":                                    "POST /api/sessions",
		"please run PUT /api/products/{x}.":        "PUT /api/products/{id}",
		"listOrders":                               "GET /api/orders",
		"分类":                                       "GET /api/categories",
	} {
		t.Run(sentence, func(t *testing.T) {
			result := impact.Choose(impact.Input{Head: spec, Intent: sentence})
			equal(t, names(result.Picks), want)
			equal(t, result.Nearest, nil)
		})
	}
	for _, sentence := range []string{"catgories", "under heavy load", "delete the zebras", "???"} {
		result := impact.Choose(impact.Input{Head: spec, Intent: sentence})
		equal(t, names(result.Picks), "")
		equal(t, len(result.Nearest), 5)
	}
	equal(t, impact.Choose(impact.Input{Head: spec, Intent: "catgories"}).Nearest[0].String(), "GET /api/categories")
}
