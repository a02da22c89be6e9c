package traffic_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/load/traffic/source"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

// library has no spec, and its errors name nothing. Its only shelf is 71, and its only book 72.
type library struct {
	takes   func(book object) bool
	mu      sync.Mutex
	queries []string
}

func (l *library) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	l.queries = append(l.queries, r.URL.RawQuery)
	l.mu.Unlock()
	switch body := decode(r); r.Method + " " + r.URL.Path {
	case "GET /api/shelves":
		reply(w, 200, []object{{"id": 71}})
	case "GET /api/books":
		reply(w, 200, []object{{"id": 72}})
	case "GET /api/books/72", "DELETE /api/books/72":
		reply(w, 200, object{"id": 72})
	case "POST /api/books":
		if body["shelf_id"] == 71.0 && l.takes(body) {
			reply(w, 201, object{"id": 72})
		} else {
			reply(w, 400, object{"error": "bad request"})
		}
	default:
		reply(w, 404, nil)
	}
}

func libraryRig(t *testing.T, service *library, adjust func(*traffic.Input)) rig {
	return rig{picks: picks(t, "GET /api/books", "POST /api/books", "GET /api/books/{id}", "DELETE /api/books/{id}"), base: service, head: service, adjust: func(in *traffic.Input) {
		for _, route := range append(picks(t, "GET /api/shelves"), in.Picks...) {
			in.Routes = append(in.Routes, route.Endpoint)
		}
		adjust(in)
	}}
}

func TestWithNoSpecTheBodyComesFromTheHandlersType(t *testing.T) {
	t.Parallel()
	const code = "func create() {\n\tvar in Book\n\tjson.NewDecoder(r.Body).Decode(&in)\n}\n" +
		"type Book struct {\n\tTitle string `json:\"title\"`\n\tPages int `json:\"pages\"`\n\tShelfID int64 `json:\"shelf_id\"`\n}\n"
	body := source.NewReader([]git.File{{Path: "main.go"}}, func(string) string { return code }).Body([]trace.Span{{File: "main.go", First: 1, Last: 4}})
	service := &library{takes: func(book object) bool { return isType[string](book["title"]) && isType[float64](book["pages"]) }}
	libraryRig(t, service, func(in *traffic.Input) { in.Bodies = map[string]source.Body{"POST /api/books": body} }).validated(t).succeeds()
}

func TestTheHandlerSuppliesWhatTheSpecOmitsOfABody(t *testing.T) {
	t.Parallel()
	const flat = "requestBody: {content: {application/json: {schema: {required: [title], properties: {title: {type: string}}}}}}, "
	for _, c := range []struct {
		described, code string
		wrapped         bool
	}{
		{flat, "save(request.data.get('book'))", true},
		{"", "const { title } = req.body.book", true},
		{flat, "req.body.book = 1; save(req.body)", false},
		{flat, "request.data['book'] = 1", false},
		{flat, "force = request.data.get('force')", false},
		{flat, "save(request.data['book'], request.data['title'])", false},
	} {
		reader, handler := source.NewReader(nil, func(string) string { return c.code }), []trace.Span{{File: "app.js", First: 1, Last: 1}}
		body := reader.Body(handler)
		body.SoleKey = reader.SoleKey(handler)
		service := &recorder{judge: func(book object, _ []object) (int, any) {
			if c.wrapped {
				book, _ = book["book"].(object)
			}
			if !isType[string](book["title"]) {
				return 500, nil
			}
			return 201, nil
		}}
		rig{
			spec: "paths: {/books: {post: {" + c.described + "responses: {}}}}", base: service, head: service,
			adjust: func(in *traffic.Input) { in.Bodies = map[string]source.Body{"POST /books": body} },
		}.validated(t).succeeds()
	}
}

func TestAFieldWhoseTypeWasMisreadIsGuessedAgain(t *testing.T) {
	t.Parallel()
	read := func(string) string { return "const { title, pages } = req.body" }
	body := source.NewReader(nil, read).Body([]trace.Span{{File: "app.js", First: 1, Last: 1}})
	service := &recorder{judge: func(book object, _ []object) (int, any) {
		if !isType[float64](book["pages"]) {
			return 400, object{"error": "pages must be a number"}
		}
		return 201, nil
	}}
	rig{picks: picks(t, "POST /books"), base: service, head: service, adjust: func(in *traffic.Input) {
		in.Bodies = map[string]source.Body{"POST /books": body}
	}}.validated(t).succeeds()
}

const recordedBooks = `
POST https://shop.corp.io/api/books?access_token=tok-111-secret
Authorization: Bearer abcdefSECRET

{"isbn13": "X-42", "shelf_id": 9001, "password": "hunter22", "site": "https://cdn.corp.io/a", "note": "use abcdefSECRET"}
###
GET https://shop.corp.io/api/books?genre=noir&shelf_id=9001&api_key=k-222-secret&cursor=abc
Cookie: sid=cookie-333
###
GET https://shop.corp.io/api/books/9002
`

func TestRecordedTrafficGivesValuesAndMixesButNoIDsHostsOrCredentials(t *testing.T) {
	t.Parallel()
	requests, err := recorded.Read(fstest.MapFS{"a.http": {Data: []byte(recordedBooks)}}, []string{"a.http"})
	if err != nil {
		t.Fatal(err)
	}
	for name, spec := range map[string]string{"no spec": "", "a spec": `
paths:
  /api/shelves: {get: {}}
  /api/books/{id}: {get: {}, delete: {}}
  /api/books:
    get: {parameters: [{name: genre, in: query, schema: {type: string}}, {name: shelf_id, in: query, schema: {type: integer}}]}
    post: {requestBody: {content: {application/json: {schema: {properties: {isbn13: {type: string}, shelf_id: {type: integer}, password: {type: string}}}}}}}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := &library{takes: func(book object) bool { return book["isbn13"] == "X-42" && isType[string](book["password"]) }}
			r := libraryRig(t, service, func(in *traffic.Input) { in.Recorded = requests })
			r.spec = spec
			ready := r.validated(t)
			ready.succeeds()
			if !slices.Contains(service.queries, "genre=noir&shelf_id=71") {
				t.Errorf("the mix was not sent: %q", slices.Compact(service.queries))
			}
			if !slices.ContainsFunc(ready.plan.Operations, func(op traffic.Operation) bool { return op.Variant == "genre=noir&shelf_id=…" }) {
				t.Errorf("no variant is named after the mix: %+v", ready.plan.Operations)
			}
			journalled, _ := json.Marshal(ready.plan)
			for _, secret := range []string{"corp.io", "-secret", "SECRET", "hunter22", "cookie-333", "9002"} {
				if strings.Contains(string(journalled), secret) {
					t.Errorf("the plan holds %s", secret)
				}
			}
		})
	}
}

func TestAnIDIsTakenFromAResourceName(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/memos" || r.URL.Path == "/v1/memos/Ab3" {
			reply(w, 200, object{"name": "memos/Ab3"})
		} else {
			reply(w, 404, nil)
		}
	})
	rig{spec: "paths: {/v1/memos: {post: {}}, '/v1/memos/{memo}': {get: {}, delete: {}}}", base: service, head: service}.validated(t).succeeds()
}

func TestALargeBodyStartsWithItsEverydayFieldsAndSparesTheAccount(t *testing.T) {
	t.Parallel()
	read := func(string) string { return "const { feed_url, username, a, b, c, d, e, f } = req.body" }
	for path, want := range map[string][]string{"/feeds": {"feed_url", "username"}, "/settings": nil} {
		body := source.NewReader(nil, read).Body([]trace.Span{{File: "app.js", First: 1, Last: 1}})
		plan := rig{picks: picks(t, "POST "+path), adjust: func(in *traffic.Input) {
			in.Bodies = map[string]source.Body{"POST " + path: body}
		}}.planned(t).plan
		sent, _ := plan.Recipes[0].Bodies[0].Node.Sample(values.Usual).(object)
		if got := slices.Sorted(maps.Keys(sent)); !slices.Equal(got, want) {
			t.Errorf("%s sends %v", path, got)
		}
	}
}

func TestWithNoSpecAUserIsMadeToFollow(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "POST /users":
			reply(w, 201, object{"user": object{"username": "ann"}})
		case "POST /profiles/ann/follow", "DELETE /profiles/ann/follow":
			reply(w, 200, object{})
		default:
			reply(w, 404, nil)
		}
	})
	rig{picks: picks(t, "POST /profiles/{username}/follow", "DELETE /profiles/{username}/follow"), base: service, head: service, adjust: func(in *traffic.Input) {
		for _, route := range append(picks(t, "POST /users"), in.Picks...) {
			in.Routes = append(in.Routes, route.Endpoint)
		}
	}}.validated(t).succeeds()
}
