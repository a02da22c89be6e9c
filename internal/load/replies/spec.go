package replies

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/text/format"
)

// promise is what one side's spec says of an operation's replies. It is empty where the spec lacks it.
type promise struct {
	// query has each query parameter's default and maximum, as text.
	query map[string]bounds
	// answers and redirects say whether a 2xx and a 3xx are declared.
	answers, redirects bool
	kinds              map[kind]bool
	// fields counts the properties in the successful replies, and maxItems is their tightest bound on a list.
	fields   int
	maxItems uint64
}

type bounds struct{ usual, most string }

func promiseOf(spec *openapi.Spec, e endpoint.Endpoint) promise {
	p := promise{query: map[string]bounds{}, kinds: map[kind]bool{}}
	if e.Method == endpoint.Any {
		e.Method = "GET"
	}
	op, ok := spec.Lookup(e)
	if !ok {
		return p
	}
	for _, ref := range op.Parameters {
		if parameter := ref.Value; parameter.In == openapi3.ParameterInQuery {
			p.query[parameter.Name] = boundsOf(parameter.Schema)
		}
	}
	seen := map[*openapi3.Schema]bool{}
	for status, response := range op.Op.Responses.Map() {
		p.redirects = p.redirects || strings.HasPrefix(status, "3") && status != "304"
		if !strings.HasPrefix(status, "2") || response.Value == nil {
			continue
		}
		p.answers = true
		for mediaType, media := range response.Value.Content {
			if p.kinds[kindOfType(mediaType)] = true; media != nil {
				p.addSchema(media.Schema, seen)
			}
		}
	}
	return p
}

func boundsOf(ref *openapi3.SchemaRef) (b bounds) {
	if ref == nil || ref.Value == nil {
		return b
	}
	if ref.Value.Default != nil {
		b.usual = fmt.Sprint(ref.Value.Default)
	}
	if ref.Value.Max != nil {
		b.most = fmt.Sprint(*ref.Value.Max)
	}
	return b
}

func (p *promise) addSchema(ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	if ref == nil || ref.Value == nil || seen[ref.Value] {
		return
	}
	schema := ref.Value
	seen[schema] = true
	p.fields += len(schema.Properties)
	if most := schema.MaxItems; most != nil && (p.maxItems == 0 || *most < p.maxItems) {
		p.maxItems = *most
	}
	p.addSchema(schema.Items, seen)
	for _, property := range schema.Properties {
		p.addSchema(property, seen)
	}
	for _, parts := range []openapi3.SchemaRefs{schema.AllOf, schema.AnyOf, schema.OneOf} {
		for _, part := range parts {
			p.addSchema(part, seen)
		}
	}
}

var (
	pageSizeKey = names(`limit|(per |page |max |batch )?size|per page|page\[(size|limit)\]|max( (results|items|rows|count))?|count|\$?top|take|first|rows|n`)
	pagingKey   = names(`page( (number|no|token))?|page\[number\]|offset|\$?skip|(next )?cursor|after|start`)
	fieldsKey   = names(`\$?(fields|select|include|expand|embed|with|view|full|verbose|details?)`)
	orderKey    = names(`\$?(sort|order)( (by|dir|direction|order))?|ordering|direction|dir`)
)

// explanation is the change in head's spec that accounts for a loss, as a noun, or is empty. Nothing
// accounts for an empty reply. target is the address that head was asked for.
func explanation(base, head promise, l loss, before, after digest, target string) string {
	switch {
	case l == retyped && head.kinds[after.kind] && !base.kinds[after.kind] && len(base.kinds) > 0:
		return "new media type"
	case l != shrunk && l != smaller:
		return ""
	case after.rows == 0 || after.rows >= before.rows:
		if head.fields > 0 && head.fields < base.fields {
			return "smaller schema"
		}
		return changedParameter(base, head, func(name string, _ bounds) bool { return fieldsKey.MatchString(name) })
	case head.maxItems != base.maxItems && head.maxItems > 0 && uint64(2*after.rows) > head.maxItems: //nolint:gosec // A count.
		return "new `maxItems`"
	}
	_, query, _ := strings.Cut(target, "?")
	sent, _ := url.ParseQuery(query) // What it can read is enough.
	for name, b := range head.query {
		// A page of ten does not explain a reply of one.
		usual, err := strconv.Atoi(b.usual)
		isUsual := err == nil && (!sent.Has(name) || sent.Get(name) == b.usual)
		if isUsual && pageSizeKey.MatchString(name) && b != base.query[name] && 2*after.rows < min(usual, before.rows) {
			return ""
		}
	}
	return changedParameter(base, head, func(name string, b bounds) bool {
		// A filter takes rows away when it has a default, or when head's request uses it.
		filters := (b.usual != "" || sent.Has(name)) && !orderKey.MatchString(name) && !fieldsKey.MatchString(name)
		return filters || pageSizeKey.MatchString(name) || pagingKey.MatchString(name)
	})
}

// changedParameter names the first query parameter that head adds or bounds anew, and that fits.
func changedParameter(base, head promise, fits func(name string, b bounds) bool) string {
	first := ""
	for name, b := range head.query {
		if was, had := base.query[name]; (!had || was != b) && fits(name, b) && (first == "" || name < first) {
			first = name
		}
	}
	if first == "" {
		return ""
	}
	return "parameter " + format.Quote(first)
}
