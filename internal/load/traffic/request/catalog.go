package request

import (
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Catalog makes the recipes of one side.
type Catalog struct {
	spec   *openapi.Spec
	policy config.Policy
	limits Limits
	learnt Learnt
	// routes stands in for a missing spec, and operations are those of either.
	routes      *openapi.Spec
	operations  []openapi.Operation
	exact       map[endpoint.Endpoint]*openapi.Operation
	collections []collection
	links       map[endpoint.Endpoint][]link
	whoAmI      *openapi.Operation
}

// Limits says what may be sent to the service.
type Limits struct {
	Allow func(method string) bool
	// Offline says that the service has no network to fetch from or send to.
	Offline bool
}

// collection is an operation that lists (GET) or creates (POST) resources.
type collection struct {
	endpoint.Endpoint
	// home is the path under which the resources live, with parameters written {}.
	home string
	// noun is what the path calls a resource, and model is what the reply's schema calls it.
	noun, model string
}

// NewCatalog indexes a spec, which may be nil.
func NewCatalog(spec *openapi.Spec, policy config.Policy, limits Limits, learnt Learnt) *Catalog {
	c := &Catalog{spec: spec, policy: policy, limits: limits, learnt: learnt, operations: spec.All(), exact: map[endpoint.Endpoint]*openapi.Operation{}}
	if spec == nil {
		c.routes = openapi.Listing(learnt.Routes)
		c.operations = c.routes.Operations
	}
	for i := range c.operations {
		op := &c.operations[i]
		if spec != nil {
			c.exact[op.Endpoint] = op
		}
		if c.whoAmI == nil && op.Method == "GET" && isOwnAccount(op.Endpoint) {
			c.whoAmI = op
		}
		if found, ok := asCollection(op); ok && c.MaySetUp(op.Endpoint) {
			c.collections = append(c.collections, found)
		}
	}
	// The fewer parents a collection has, the fewer requests it takes.
	slices.SortStableFunc(c.collections, func(a, b collection) int {
		return strings.Count(a.Path, "{")*100 + len(segments(a.Path)) - strings.Count(b.Path, "{")*100 - len(segments(b.Path))
	})
	c.indexLinks()
	return c
}

// Operation finds an endpoint in the spec. The exact spelling comes first, since /users/{id} and
// /users/{username} may both exist.
func (c *Catalog) Operation(e endpoint.Endpoint) (*openapi.Operation, bool) {
	if op, ok := c.exact[e]; ok {
		return op, true
	}
	return c.spec.Lookup(e)
}

// Recipe makes an endpoint's recipe, from its route alone when the spec lacks it.
func (c *Catalog) Recipe(e endpoint.Endpoint) *Recipe {
	r := c.draft(e)
	if r.Login {
		return r
	}
	r.spareOwnAccount()
	c.referParameters(r)
	c.referBodies(r)
	if (r.Bare || r.bodyFromCode) && len(c.recordedBodies(e)) == 0 {
		for _, body := range r.Bodies {
			chooseFields(body.Node, r.resource())
		}
	}
	c.varyQuestions(r)
	r.override(c.policy.RequestFor(r.Endpoint))
	return r
}

func (c *Catalog) draft(e endpoint.Endpoint) *Recipe {
	var r *Recipe
	if op, ok := c.Operation(e); ok {
		r = c.fromOperation(op)
	} else {
		r = c.bare(e)
	}
	if r.Login = c.isLogin(e); !r.Login {
		c.completeBodies(r)
		c.takeRecorded(r)
	}
	return r
}

func (c *Catalog) isLogin(e endpoint.Endpoint) bool {
	login := c.policy.Auth.Login
	return login != nil && login.Request.Key() == e.Key()
}

// MaySetUp reports whether an endpoint may be called to get an id.
func (c *Catalog) MaySetUp(e endpoint.Endpoint) bool {
	forbidden := slices.ContainsFunc(c.policy.Endpoints.Never, func(p endpoint.Pattern) bool { return p.Match(e) })
	// `never` keeps load off an endpoint. One read for ids is no load, but creating is.
	if !c.limits.Allow(e.Method) || !e.Safe() && (forbidden || lockoutByPath(e) != "") {
		return false
	}
	return c.sideEffect(e) == "" || slices.ContainsFunc(c.policy.Endpoints.Always, func(p endpoint.Pattern) bool {
		named, ok := p.Literal()
		return ok && named.Key() == e.Key()
	})
}

var (
	listVerbs   = []string{"list", "all", "search", "index"}
	createVerbs = []string{"create", "new", "add", "signup", "register"}
)

func asCollection(op *openapi.Operation) (collection, bool) {
	path := segments(op.Path)
	if len(path) == 0 || isParameter(path[len(path)-1]) || op.Method != "GET" && op.Method != "POST" {
		return collection{}, false
	}
	verbs := listVerbs
	if op.Method == "POST" {
		verbs = createVerbs
	}
	last := values.Fold(path[len(path)-1])
	if slices.Contains(verbs, last) && len(path) > 1 {
		path = path[:len(path)-1]
	}
	found := collection{Endpoint: op.Endpoint, home: slot(path), noun: nounOf(path[len(path)-1]), model: replyModel(op)}
	if op.Method == "POST" && (last == "signup" || last == "register") {
		found.noun = "user"
	}
	return found, true
}

// replyModel names the schema of the resources in an operation's reply, looking inside a page.
func replyModel(op *openapi.Operation) string {
	for _, response := range successes(op) {
		for _, mediaType := range slices.Sorted(maps.Keys(response.Content)) {
			if media := response.Content[mediaType]; media != nil && media.Schema != nil {
				return modelOf(values.SchemaName(rowSchema(media.Schema, op.Method == "GET")))
			}
		}
	}
	return ""
}

func rowSchema(ref *openapi3.SchemaRef, listed bool) *openapi3.SchemaRef {
	flat := values.Flatten(ref)
	if flat.Items != nil {
		return flat.Items
	}
	if listed && flat.Properties["id"] == nil {
		for _, name := range slices.Sorted(maps.Keys(flat.Properties)) {
			if items := values.Flatten(flat.Properties[name]).Items; items != nil {
				return items
			}
		}
	}
	return ref
}

// guess stands in for the spec where a route has none: a collection is usually at its parent path.
func (c *Catalog) guess(path []string) []collection {
	var all []collection
	for _, method := range []string{"GET", "POST"} {
		e := endpoint.Endpoint{Method: method, Path: "/" + strings.Join(path, "/")}
		if _, known := c.serves(e); !known && c.MaySetUp(e) {
			all = append(all, collection{Endpoint: e, home: slot(path), noun: nounOf(path[len(path)-1])})
		}
	}
	return all
}

func (c *Catalog) where(keep func(collection) bool) []collection {
	var found []collection
	for _, candidate := range c.collections {
		if keep(candidate) {
			found = append(found, candidate)
		}
	}
	return found
}

// named finds the collections of the first noun that has any: by path first, then by schema.
func (c *Catalog) named(nouns ...string) []collection {
	for _, noun := range nouns {
		if noun == "" {
			continue
		}
		found := slices.Concat(
			c.where(func(k collection) bool { return k.noun == noun }),
			c.where(func(k collection) bool {
				return k.noun != noun && k.model == noun && !c.isLogin(k.Endpoint) && !strings.Contains(k.Path, "{")
			}))
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// WhoAmI is the endpoint that shows the logged-in account.
func (c *Catalog) WhoAmI() (endpoint.Endpoint, bool) {
	if c.whoAmI == nil {
		return endpoint.Endpoint{}, false
	}
	return c.whoAmI.Endpoint, true
}
