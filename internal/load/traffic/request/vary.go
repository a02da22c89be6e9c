package request

import (
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

var (
	searchName = exactly(`q|s|query|(search|text|keyword|term|phrase|prefix)s?|search (term|text|query|string|for)|\w+ (contains|like)`)
	searchPath = exactly(`search|find|lookup|query|autocomplete|suggest(ions)?|typeahead`)
	// amountName is for the numbers that say how much work to do, where another would be another test.
	amountName = anyWord(`n|num|count|size|limit|page|offset|skip|start|top|take|first|last|max|depth|level|length|width|height|` +
		`days|hours|minutes|seconds|ms|delay|duration|timeout|wait|iterations|rounds|version`)
	// proseKeys are the fields in which a search is likely to look.
	proseKeys = []string{"title", "name", "subject", "summary", "content", "text", "description", "body", "username"}
	// operators end the name of a filter: status__in, price_gte.
	operators = []string{"eq", "in", "is", "exact", "iexact", "contains", "icontains", "like", "gt", "gte", "lt", "lte", "min", "max", "filter"}
)

func isSearch(name string) bool { return searchName.MatchString(phrase(name)) }

// varyQuestions marks the values that real clients seldom repeat. Sent the same each time, they would
// measure only the service's cache.
func (c *Catalog) varyQuestions(r *Recipe) {
	r.questions(func(site string, field values.Field) {
		node := field.Node
		switch inQuery := strings.HasPrefix(site, "query."); {
		case node.Kind != values.Scalar || node.Series == nil || node.Unique:
		case node.Type == openapi3.TypeString && (isSearch(field.Name) || strings.HasPrefix(site, "path.") && r.searches()):
			node.Varied, node.Search = node.Series, true
			if node.MadeUp && node.Reference == nil {
				node.Reference = c.seenValues(r, field.Name, false)
			}
		case inQuery && field.Need == values.Required && node.Reference == nil && !amountName.MatchString(phrase(field.Name)) && !parseName(field.Name).isID():
			node.Varied = node.Nearby()
		}
	})
}

// searches reports whether the path's last fixed segment calls it a search.
func (r *Recipe) searches() bool {
	path := slices.DeleteFunc(segments(r.Path), isParameter)
	return len(path) > 0 && searchPath.MatchString(phrase(path[len(path)-1]))
}

// questions visits the values with which a read, or a search by POST, says what it wants.
func (r *Recipe) questions(visit func(site string, field values.Field)) {
	if !r.Safe() && (r.Method != http.MethodPost || !r.searches()) {
		return
	}
	for _, p := range r.Parameters {
		if p.In == openapi3.ParameterInQuery && p.Need <= values.Usual || p.In == openapi3.ParameterInPath && strings.HasSuffix(r.Path, "{"+p.Name+"}") {
			for _, node := range p.Node.Alternatives() {
				visit(p.In+"."+p.Name, values.Field{Name: p.Name, Need: p.Need, Node: node})
			}
		}
	}
	for _, body := range r.Bodies {
		for _, root := range body.Node.Alternatives() {
			for _, field := range root.Fields {
				visit("body."+field.Name, field)
			}
		}
	}
}

// VaryAlike stops a value from varying in one side's recipe unless it varies in the other's too. One
// side would otherwise be answered from its cache, and the other not.
func VaryAlike(a, b *Recipe) {
	for _, pair := range [][2]*Recipe{{a, b}, {b, a}} {
		varies := map[string]bool{}
		pair[0].questions(func(site string, field values.Field) { varies[site] = varies[site] || field.Node.Varied != nil })
		pair[1].questions(func(site string, field values.Field) {
			if !varies[site] {
				field.Node.Varied = nil
			}
		})
	}
}

// seenValues has a search take words, and a filter whole values, from the rows of a list: the
// operation's own if that can be had without the value, and else its parent's, as /books is to /books/search.
func (c *Catalog) seenValues(r *Recipe, name string, fromItself bool) *values.Reference {
	var lists []values.Source
	if fromItself {
		lists = append(lists, values.Source{Way: values.Seen, Request: r.String()})
	}
	if path := segments(r.Path); len(path) > 1 {
		for _, k := range c.where(func(k collection) bool {
			return k.Safe() && k.home == slot(path[:len(path)-1]) && k.Endpoint != r.Endpoint
		}) {
			lists = append(lists, values.Source{Way: values.Seen, Request: k.String()})
		}
	}
	if lists == nil {
		return nil
	}
	ref := &values.Reference{Keys: proseKeys, Word: true, Sources: append(lists, values.Source{Way: values.Literal})}
	if !isSearch(name) {
		field := strings.Join(slices.DeleteFunc(values.Words(name), func(word string) bool { return slices.Contains(operators, word) }), "")
		ref.Keys, ref.Word = unique([]string{values.Fold(name), field, values.Singular(field), field + "s"}), false
	}
	return ref
}
