package request

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// maxCollections bounds the lists, and the creating operations, that are tried for one value.
const maxCollections = 3

// supply is every way to get the resource that a value names.
type supply struct {
	noun           string
	lists, creates []values.Source
	// kin create resources of another name, as users are to followers. Their ids are safe to delete
	// only once a request has tied them to the path.
	kin     []values.Source
	account bool
}

func (c *Catalog) referParameters(r *Recipe) {
	path := segments(r.Path)
	deepest := ""
	if all := pathParameter.FindAllStringSubmatch(r.Path, -1); len(all) > 0 {
		deepest = all[len(all)-1][1]
	}
	for _, p := range r.Parameters {
		at := slices.IndexFunc(path, func(segment string) bool { return strings.Contains(segment, "{"+p.Name+"}") })
		switch {
		case p.In == openapi3.ParameterInPath && at >= 0:
			c.referPath(r, p, path[:at+1], p.Name == deepest)
		case deepest == "" && namesOwnResource(r, p):
			p.Node.Reference = c.reference(r, p, c.pathSupply(r, p.Name, append(slices.Clone(path), "{}")), true)
		case p.In == openapi3.ParameterInQuery:
			c.referValue(r, p.Name, p.Node)
		}
	}
}

// namesOwnResource recognises the id in GET /orders?id=1.
func namesOwnResource(r *Recipe, p Parameter) bool {
	path, name := segments(r.Path), parseName(p.Name)
	return p.In == openapi3.ParameterInQuery && p.Need == values.Required && p.Node.Kind == values.Scalar && name.isID() &&
		len(path) > 0 && (len(name.nouns) == 0 || name.nouns[0] == nounOf(path[len(path)-1]))
}

func (c *Catalog) referPath(r *Recipe, p Parameter, path []string, deepest bool) {
	s := c.pathSupply(r, p.Name, path)
	for _, node := range p.Node.Alternatives() {
		node.Reference = c.reference(r, p, s, deepest)
		// An enumeration, a list or a record is no id.
		if isID := r.Bare || node.Kind == values.Scalar && node.Type != ""; !isID && (r.Method != "DELETE" || !deepest) {
			node.Reference.Sources = []values.Source{{Way: values.Literal}}
		}
		node.Reference.Slot = slot(path)
		if strings.Count(path[len(path)-1], "{") > 1 {
			node.Reference.Slot += p.Name
		}
	}
}

// reference orders a path value's sources. Reads take seeded rows, which have the relations that
// make a query slow. Writes take rows of their own, and a DELETE nothing else.
func (c *Catalog) reference(r *Recipe, p Parameter, s supply, deepest bool) *values.Reference {
	name := parseName(p.Name)
	ref := &values.Reference{Keys: name.keys(s.noun), Names: []string{s.noun + "id", s.noun}, Account: s.account && !r.Safe()}
	if name.folded != name.key {
		ref.Names = unique(append([]string{name.folded}, ref.Names...))
	}
	literal := []values.Source{{Way: values.Literal}}
	var tied []values.Source
	if deepest {
		tied = c.tied(r, s)
	}
	switch {
	case r.Safe():
		if me, ok := c.WhoAmI(); ok && s.account {
			s.lists = append(s.lists, values.Source{Way: values.List, Request: me.String()})
		}
		ref.Sources = slices.Concat(s.lists, s.creates, tied, s.kin, literal)
	case r.Method == "DELETE" && deepest:
		ref.Sources = fresh(slices.Concat(tied, s.creates))
	default:
		if ref.Account && c.hasCredentials() {
			literal = nil
		}
		own := slices.Concat(s.creates, s.kin)
		ref.Sources = slices.Concat(own, fresh(own), s.lists, literal)
		if len(own) == 0 && deepest && !ref.Account {
			ref.Sources = append(ref.Sources, values.Source{Way: values.Fresh})
		}
	}
	ref.Sources = unique(ref.Sources)
	return ref
}

// tied gives sources that first call POST or PUT on the same path, as follow comes before unfollow.
func (c *Catalog) tied(r *Recipe, s supply) []values.Source {
	path := segments(r.Path)
	named := isParameter(path[len(path)-1])
	if !strings.Contains(r.Path, "{") || named && len(s.creates) > 0 {
		return nil
	}
	sources := slices.Clone(s.creates)
	// In /customers/{id} a new user's id could be a seeded customer's. Under a parent, it is a relation.
	if slices.ContainsFunc(path[:len(path)-1], func(segment string) bool { return isParameter(segment) || slices.Contains(selfNames, segment) }) {
		sources = append(sources, s.kin...)
	}
	if named && len(sources) == 0 {
		sources = []values.Source{{Way: values.Create}}
	}
	var all []values.Source
	for _, method := range []string{"POST", "PUT"} {
		if op, ok := c.serves(endpoint.Endpoint{Method: method, Path: r.Path}); ok && c.MaySetUp(op.Endpoint) {
			for _, source := range sources {
				source.Then = op.String()
				all = append(all, source)
			}
		}
	}
	return all
}

func fresh(sources []values.Source) []values.Source {
	all := slices.Clone(sources)
	for i := range all {
		if all[i].Way == values.Create {
			all[i].Way = values.Fresh
		}
	}
	return all
}

// pathSupply finds the collections for the parameter that ends path.
func (c *Catalog) pathSupply(r *Recipe, parameter string, path []string) supply {
	home := path[:len(path)-1]
	for len(home) > 0 && (isParameter(home[len(home)-1]) || isLookup(home[len(home)-1])) {
		home = home[:len(home)-1]
	}
	var s supply
	var direct []collection
	if len(home) > 0 {
		s.noun = nounOf(home[len(home)-1])
		direct = c.where(func(k collection) bool { return k.home == slot(home) })
		if r.Bare {
			direct = append(direct, c.guess(home)...)
		}
	}
	nouns := parseName(parameter).nouns
	for _, k := range direct {
		nouns = append(nouns, k.model)
	}
	nouns = slices.DeleteFunc(append(nouns, parseName(s.noun).nouns...), func(noun string) bool { return noun == s.noun })
	namesakes := c.where(func(k collection) bool { return k.noun == s.noun && k.home != slot(home) })
	if len(direct)+len(namesakes) == 0 {
		namesakes = c.where(func(k collection) bool { return s.noun != "" && k.model == s.noun && !strings.Contains(k.Path, "{") })
	}
	kin := c.named(nouns...)

	s.lists, s.creates = c.linked(r.Endpoint, parameter)
	s.lists = slices.Concat(s.lists, sources(r, direct, values.List), c.embedded(home, s.noun), sources(r, namesakes, values.List), sources(r, kin, values.List))
	for _, source := range sources(r, direct, values.Create) {
		if lists := sources(r, direct, values.List); len(lists) > 0 {
			source.Lookup = lists[0].Request
		}
		s.creates = append(s.creates, source)
	}
	// Elsewhere the same word may be another table, whose ids a DELETE must not borrow.
	if len(s.creates) == 0 && (r.Method != "DELETE" || !strings.Contains(slot(home), "{") || len(direct) == 0) {
		s.creates = sources(r, namesakes, values.Create)
	}
	// A collection that is only guessed may well not exist.
	if !slices.ContainsFunc(s.creates, c.isKnown) {
		s.kin = sources(r, kin, values.Create)
	}
	s.account = slices.Contains(accounts, s.noun) || slices.ContainsFunc(kin, func(k collection) bool { return slices.Contains(accounts, k.noun) })
	return s
}

func (c *Catalog) isKnown(source values.Source) bool {
	method, path, _ := strings.Cut(source.Request, " ")
	_, known := c.serves(endpoint.Endpoint{Method: method, Path: path})
	return known
}

// isLookup recognises the middle of /users/by-name/{name}.
func isLookup(segment string) bool {
	words := values.Words(segment)
	return len(words) > 0 && slices.Contains([]string{"by", "id", "get", "find", "update", "edit", "delete", "remove"}, words[0])
}

// embedded looks for an owner's pets in the list of owners.
func (c *Catalog) embedded(home []string, noun string) []values.Source {
	if len(home) < 3 || !isParameter(home[len(home)-2]) {
		return nil
	}
	var all []values.Source
	for _, parent := range c.where(func(k collection) bool { return k.Method == "GET" && k.home == slot(home[:len(home)-2]) }) {
		if noun != "" {
			all = append(all, values.Source{Way: values.List, Request: parent.String(), Within: values.Fold(home[len(home)-1])})
		}
	}
	return all
}

func sources(r *Recipe, collections []collection, way values.Way) []values.Source {
	var all []values.Source
	for _, k := range collections {
		if k.Safe() == (way == values.List) && k.Endpoint != r.Endpoint && len(all) < maxCollections {
			all = append(all, values.Source{Way: way, Request: k.String()})
		}
	}
	return all
}

func (c *Catalog) hasCredentials() bool {
	a := c.policy.Auth
	return a.Login != nil || a.Basic != nil || a.OAuth2 != nil || a.Bearer != "" || a.APIKey != "" || len(a.Headers)+len(a.Cookies) > 0
}
