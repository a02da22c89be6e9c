// Package request says how to make an operation's requests: their values, their encoding, and
// where their ids come from.
package request

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Recipe is the template of an operation's requests.
type Recipe struct {
	endpoint.Endpoint
	Parameters []Parameter `json:"parameters,omitempty"`
	// Bodies has one entry for each media type, best first.
	Bodies []Body `json:"bodies,omitempty"`
	Accept string `json:"accept,omitempty"`
	// Function is the user's k6 function that sends the request instead.
	Function string `json:"function,omitempty"`
	// Login marks the operation of auth.login, which is sent with the configured credentials.
	Login bool `json:"login,omitempty"`
	// Bare marks a route that no spec describes.
	Bare bool `json:"bare,omitempty"`
	// OwnAccount marks a change to the logged-in account, to which no repair may add a field.
	OwnAccount bool       `json:"ownAccount,omitempty"`
	Variant    *VariantOf `json:"variant,omitempty"`
	Tuning     Tuning     `json:"tuning,omitempty"`

	// bodyFromCode marks a body that the spec lacks, and that was read from the handler.
	bodyFromCode bool
}

// Tuning holds the repairs that validation found, by the name of the runtime's knob.
type Tuning map[string]int

// SameRepairs reports whether two tunings differ at most in knobs that only choose among requests
// which work: what varies, and which row is read.
func (t Tuning) SameRepairs(other Tuning) bool {
	repairs := func(all Tuning) Tuning {
		kept := maps.Clone(all)
		maps.DeleteFunc(kept, func(knob string, _ int) bool {
			return strings.HasPrefix(knob, "vary:") || strings.HasPrefix(knob, "row:")
		})
		return kept
	}
	return maps.Equal(repairs(t), repairs(other))
}

// Parameter is a value in the path, the query, a header or a cookie.
type Parameter struct {
	values.Field
	In string `json:"in"`
	Style
}

// Style is how a value becomes text.
type Style struct {
	// Style is OpenAPI's name for it, or "json".
	Style         string `json:"style"`
	Explode       bool   `json:"explode,omitempty"`
	AllowReserved bool   `json:"allowReserved,omitempty"`
}

var pathParameter = regexp.MustCompile(`\{([^{}/]*)\}`)

// reservedHeaders are set by the client, whatever the spec lists.
var reservedHeaders = []string{"accept", "authorization", "content-type", "content-length", "host", "transfer-encoding", "connection"}

// paging are optional parameters whose example would skip the first rows, or name a cursor that
// does not exist.
var paging = regexp.MustCompile(`^(offset|skip|page(number|token|index)?|start(at)?|cursor|after|before|since|startingafter|endingbefore|next(token)?)$`)

func (c *Catalog) fromOperation(op *openapi.Operation) *Recipe {
	r := &Recipe{Endpoint: op.Endpoint, Bodies: c.bodies(op), Accept: accept(op)}
	for _, ref := range op.Parameters {
		p := ref.Value
		if p == nil || p.In == openapi3.ParameterInHeader && slices.Contains(reservedHeaders, strings.ToLower(p.Name)) {
			continue
		}
		r.Parameters = append(r.Parameters, parameter(p, op.Endpoint))
	}
	return r
}

func takesBody(method string) bool { return method == "POST" || method == "PUT" || method == "PATCH" }

func newParameter(name, in string, node *values.Node) Parameter {
	style := Style{Style: openapi3.SerializationSimple}
	if in == openapi3.ParameterInQuery || in == openapi3.ParameterInCookie {
		style = Style{Style: openapi3.SerializationForm, Explode: true}
	}
	return Parameter{Field: values.Field{Name: name, Node: node}, In: in, Style: style}
}

func parameter(p *openapi3.Parameter, e endpoint.Endpoint) Parameter {
	result := newParameter(p.Name, p.In, nil)
	result.Style = styleOf(result.Style, p.Style, p.Explode, p.AllowReserved)
	schema, examples := p.Schema, examplesOf(p.Example, p.Examples)
	for _, mediaType := range slices.Sorted(maps.Keys(p.Content)) {
		if media := p.Content[mediaType]; media != nil {
			schema, examples = media.Schema, append(examples, examplesOf(media.Example, media.Examples)...)
			if strings.Contains(mediaType, "json") {
				result.Style.Style = "json"
			}
			break
		}
	}
	stored := !e.Safe() && (p.In == openapi3.ParameterInHeader || e.Method == "POST" && p.In == openapi3.ParameterInQuery)
	result.Node = values.Build(schema, values.Place{Name: p.Name, Examples: examples, Stored: stored})
	if result.Node.Kind == values.File {
		result.Node = values.Constant("sample")
	}

	name := values.Fold(p.Name)
	shown := len(examples) > 0 || len(values.Flatten(schema).Examples) > 0 || p.Style == openapi3.SerializationDeepObject
	switch {
	case p.Required || p.In == openapi3.ParameterInPath:
		result.Need = values.Required
	case shown && !p.Deprecated && !paging.MatchString(name) && !strings.HasPrefix(strings.ToLower(p.Name), "if-"):
		result.Need = values.Usual
	default:
		// Left to the service's default, so that a change of the default is measured too.
		result.Need = values.Optional
	}
	return result
}

func styleOf(usual Style, style string, explode *bool, allowReserved bool) Style {
	result := Style{Style: cmp.Or(style, usual.Style), AllowReserved: allowReserved}
	result.Explode = result.Style == openapi3.SerializationForm
	if explode != nil {
		result.Explode = *explode
	}
	return result
}

func examplesOf(example values.Value, named openapi3.Examples) []values.Value {
	var all []values.Value
	if example != nil {
		all = append(all, example)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if ref := named[name]; ref != nil && ref.Value != nil && ref.Value.Value != nil {
			all = append(all, ref.Value.Value)
		}
	}
	return all
}

// successes are an operation's 2xx and default responses.
func successes(op *openapi.Operation) []*openapi3.Response {
	if op.Op == nil || op.Op.Responses == nil {
		return nil
	}
	var found []*openapi3.Response
	byStatus := op.Op.Responses.Map()
	for _, status := range slices.Sorted(maps.Keys(byStatus)) {
		if ref := byStatus[status]; ref != nil && ref.Value != nil && (strings.HasPrefix(status, "2") || status == "default" && found == nil) {
			found = append(found, ref.Value)
		}
	}
	return found
}

// accept asks for JSON where the operation offers it, since ids are read from replies.
func accept(op *openapi.Operation) string {
	for _, response := range successes(op) {
		for _, mediaType := range slices.Sorted(maps.Keys(response.Content)) {
			if encodingOf(mediaType) == JSON && !strings.Contains(mediaType, "*") {
				return mediaType + ", */*;q=0.5"
			}
		}
	}
	return ""
}

// SameRequest reports whether two versions of an operation ask for the same request.
func SameRequest(a, b *openapi.Operation) bool {
	return a.Endpoint == b.Endpoint && fingerprint(a) == fingerprint(b)
}

func fingerprint(op *openapi.Operation) string {
	hash := sha256.New()
	writeContent := func(content openapi3.Content) {
		for _, mediaType := range slices.Sorted(maps.Keys(content)) {
			if media := content[mediaType]; media != nil {
				fmt.Fprintf(hash, "%q", mediaType)
				values.Fingerprint(hash, media.Schema)
			}
		}
	}
	parameters := slices.DeleteFunc(slices.Clone(op.Parameters), func(ref *openapi3.ParameterRef) bool { return ref.Value == nil })
	slices.SortFunc(parameters, func(a, b *openapi3.ParameterRef) int {
		return cmp.Or(cmp.Compare(a.Value.In, b.Value.In), cmp.Compare(a.Value.Name, b.Value.Name))
	})
	for _, ref := range parameters {
		p := ref.Value
		fmt.Fprintf(hash, "%q %q %t %v", p.In, p.Name, p.Required, styleOf(newParameter(p.Name, p.In, nil).Style, p.Style, p.Explode, p.AllowReserved))
		values.Fingerprint(hash, p.Schema)
		writeContent(p.Content)
	}
	writeContent(requestContent(op))
	return string(hash.Sum(nil))
}

// Walk visits every node of the recipe.
func (r *Recipe) Walk(visit func(*values.Node)) {
	var walk func(*values.Node)
	walk = func(node *values.Node) {
		visit(node)
		for _, field := range node.Fields {
			walk(field.Node)
		}
		for _, item := range node.Items {
			walk(item)
		}
	}
	for _, p := range r.Parameters {
		walk(p.Node)
	}
	for _, body := range r.Bodies {
		walk(body.Node)
	}
}

// SetUps are the endpoints that the recipe may call for its ids.
func (r *Recipe) SetUps() []endpoint.Endpoint {
	var all []endpoint.Endpoint
	r.Walk(func(node *values.Node) {
		if node.Reference == nil {
			return
		}
		for _, source := range node.Reference.Sources {
			for _, request := range []string{source.Request, source.Lookup, source.Then} {
				method, path, ok := strings.Cut(request, " ")
				if e := (endpoint.Endpoint{Method: method, Path: path}); ok && !slices.Contains(all, e) {
					all = append(all, e)
				}
			}
		}
	})
	return all
}

// Unfilled names a parameter for which there is no safe value, if any.
func (r *Recipe) Unfilled() (string, bool) {
	for _, p := range r.Parameters {
		if reference := p.Node.Reference; reference != nil && len(reference.Sources) == 0 {
			return p.Name, true
		}
	}
	return "", false
}
