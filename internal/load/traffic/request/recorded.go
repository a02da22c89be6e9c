package request

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

// These bound what one endpoint takes from recorded traffic.
const (
	maxRecordedBodies     = 3
	maxRecordedBodyBytes  = 64 << 10
	maxRecordedMixes      = 4
	maxRecordedParameters = 30
)

// cursor names a place in the recording's data, which the live data lacks, or only defeats a cache.
var cursor = exactly(`|t|ts|cb|cursor|after|before|startingafter|endingbefore|next|(after|before|max|min|since)\w*id`)

func (c *Catalog) recordedBodies(e endpoint.Endpoint) (all []recorded.Request) {
	for _, r := range c.learnt.Recorded[e.Key()] {
		if r.Body != nil && len(r.Body) <= maxRecordedBodyBytes && len(all) < maxRecordedBodies {
			all = append(all, r)
		}
	}
	return all
}

// body makes a body that follows the recorded ones, where there are any.
func (c *Catalog) body(e endpoint.Endpoint, mediaType string, media *openapi3.MediaType, stored bool) Body {
	var examples []values.Value
	for _, r := range c.recordedBodies(e) {
		var example values.Value
		if json.Unmarshal(r.Body, &example) == nil && encodingOf(mediaType) != Raw && !c.isLogin(e) {
			examples = append(examples, example)
		}
	}
	b := body(mediaType, media, stored, examples)
	for i, option := range b.Node.Alternatives() {
		if i < len(examples) {
			sendShown(option, examples[i])
		}
	}
	return b
}

// sendShown has a body send the fields whose recorded value was withheld, with a value of its own.
func sendShown(node *values.Node, example values.Value) {
	object, _ := example.(map[string]values.Value)
	for i := range node.Fields {
		if given, shown := object[node.Fields[i].Name]; shown {
			if field := &node.Fields[i]; field.Need == values.Optional {
				field.Need = values.Usual
			}
			sendShown(node.Fields[i].Node, given)
		}
	}
	list, _ := example.([]values.Value)
	for i := range min(len(list), len(node.Items)) {
		sendShown(node.Items[i], list[i])
	}
}

// takeRecorded gives the parameters their recorded values. A read still sends only those that it must, since
// the recorded mixes are its variants.
func (c *Catalog) takeRecorded(r *Recipe) {
	requests := c.learnt.Recorded[r.Key()]
	for _, request := range requests {
		for _, pair := range request.Query {
			if _, known := r.query(pair.Name); !known && r.Bare && len(r.Parameters) < maxRecordedParameters && !cursor.MatchString(values.Fold(pair.Name)) {
				p := newParameter(pair.Name, openapi3.ParameterInQuery, values.Build(nil, values.Place{Name: pair.Name}))
				if p.Need = values.Optional; !r.Safe() {
					p.Need = values.Usual
				}
				r.Parameters = append(r.Parameters, p)
			}
		}
	}
	for i, p := range r.Parameters {
		for _, request := range requests {
			text := request.PathValue(r.Path, p.Name)
			if p.In != openapi3.ParameterInPath {
				text = queryValue(request, p)
			}
			if text != "" && p.Node.Kind == values.Scalar {
				r.Parameters[i].Node = withValue(p, text)
				break
			}
		}
	}
}

func queryValue(request recorded.Request, p Parameter) string {
	at := slices.IndexFunc(request.Query, func(pair recorded.Pair) bool { return pair.Name == p.Name })
	if at < 0 || p.In != openapi3.ParameterInQuery {
		return ""
	}
	return request.Query[at].Value
}

// withValue is a parameter's template with a text as its first value, made harmless as a spec's example is.
func withValue(p Parameter, text string) *values.Node {
	schema := cmp.Or(p.Node.Alternatives()[0].Rules, openapi3.NewStringSchema())
	return values.Build(schema.NewRef(), values.Place{Name: p.Name, Examples: []values.Value{text}})
}

// recordedMixes makes a variant of each set of parameters that clients sent together, the most frequent first.
func (c *Catalog) recordedMixes(ordinary *Recipe, usable []Parameter) []Variant {
	var order []string
	mixes, counts := map[string][]Parameter{}, map[string]int{}
	for _, request := range c.learnt.Recorded[ordinary.Key()] {
		var names []string
		for _, p := range usable {
			if p.Need != values.Required && queryValue(request, p) != "" && !cursor.MatchString(values.Fold(p.Name)) {
				names = append(names, p.Name)
			}
		}
		key := strings.Join(names, "&")
		if counts[key]++; counts[key] > 1 || key == "" {
			continue
		}
		order = append(order, key)
		for _, p := range usable {
			if slices.Contains(names, p.Name) {
				mixes[key] = append(mixes[key], p.with(c.liveValue(ordinary, p, queryValue(request, p))))
			}
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return counts[b] - counts[a] })
	var all []Variant
	for _, key := range order[:min(len(order), maxRecordedMixes)] {
		all = append(all, Variant{Parameter: mixes[key][0], Recorded: true, others: mixes[key][1:]})
	}
	return all
}

// liveValue is a recorded value, but for an id, which must name a live row, and a search term, which varies.
func (c *Catalog) liveValue(ordinary *Recipe, p Parameter, text string) *values.Node {
	node := withValue(p, text)
	node.Values = node.Values[:min(1, len(node.Values))]
	switch c.referValue(ordinary, p.Name, node); {
	case node.Reference == nil && parseName(p.Name).isID():
		node.Reference = c.seenValues(ordinary, p.Name, true)
	case isSearch(p.Name) && node.Series != nil:
		node.Varied, node.Search = node.Series, true
	}
	return node
}
