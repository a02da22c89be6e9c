package request

import (
	"cmp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/source"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

// Learnt is what is known of a service beside its spec. It is the same for both sides, so that code which is
// read better on one side cannot give that side other requests. Its maps are by Endpoint.Key.
type Learnt struct {
	// Routes are the endpoints that both sides serve.
	Routes []endpoint.Endpoint
	// Bodies come from the handlers' code.
	Bodies map[string]source.Body
	// Code is what each pick runs.
	Code     map[string]Code
	Recorded map[string][]recorded.Request
}

// BodyOnBothSides is base's body, with the fields that head adds as optional ones.
func BodyOnBothSides(base, head source.Body) source.Body {
	switch {
	case head.Schema == nil || base.Schema != nil && base.Schema.Properties == nil:
		return base
	case base.Schema == nil:
		base = head
		base.Schema.Required = nil
	default:
		for name, added := range head.Schema.Properties {
			if base.Schema.Properties[name] == nil {
				base.Schema.Properties[name] = added
			}
		}
	}
	return base
}

// bare makes the request of a route that no spec describes.
func (c *Catalog) bare(e endpoint.Endpoint) *Recipe {
	r := &Recipe{Endpoint: e, Bare: true}
	for _, match := range pathParameter.FindAllStringSubmatch(e.Path, -1) {
		r.Parameters = append(r.Parameters, newParameter(match[1], openapi3.ParameterInPath, values.Constant(1)))
	}
	r.Parameters = append(r.Parameters, c.learnt.Code[e.Key()].queryParameters()...)
	r.Bodies = c.learntBodies(e)
	return r
}

// learntBodies are the bodies that the handler's code or the recorded traffic shows.
func (c *Catalog) learntBodies(e endpoint.Endpoint) []Body {
	if !takesBody(e.Method) {
		return nil
	}
	read := c.learnt.Bodies[e.Key()]
	if c.isLogin(e) {
		read = source.Body{} // The config gives its body.
	}
	mediaType := recorded.JSON
	if read.Form {
		mediaType = recorded.Form
	}
	media := &openapi3.MediaType{Schema: cmp.Or(read.Schema, &openapi3.Schema{}).NewRef()}
	if samples := c.recordedBodies(e); len(samples) > 0 {
		mediaType = samples[0].MediaType
	}
	bodies := []Body{c.body(e, mediaType, media, true)}
	if mediaType == recorded.Form && len(c.recordedBodies(e)) == 0 {
		bodies = append(bodies, c.body(e, recorded.JSON, media, true))
	}
	return bodies
}

// completeBodies adds what the handler's code shows and the spec leaves out: the whole body, or the key that
// wraps it, as in {"article": {…}}. Generators of specs see the type, and miss the key.
func (c *Catalog) completeBodies(r *Recipe) {
	read := c.learnt.Bodies[r.Key()]
	if len(r.Bodies) == 0 && read.Schema != nil {
		r.Bodies, r.bodyFromCode = c.learntBodies(r.Endpoint), true
	}
	if read.SoleKey == "" || values.Fold(read.SoleKey) != r.resource() {
		return
	}
	for i, body := range r.Bodies {
		hasKey := slices.ContainsFunc(body.Node.Fields, func(field values.Field) bool { return field.Name == read.SoleKey })
		if body.MediaType == recorded.JSON && len(body.Node.Fields) > 0 && !hasKey {
			r.Bodies[i].Node = &values.Node{Kind: values.Object, Fields: []values.Field{{Name: read.SoleKey, Need: values.Required, Node: body.Node}}}
		}
	}
}

// fewFields is how many an object may have for all of them to be sent.
const fewFields = 6

// everydayField may also follow the name of the resource, as in feed_url.
var everydayField = anyWord(`name|title|username|email|password|content|text|body|description|message|comment|slug|url`)

// chooseFields settles which fields of a body that was read from code are sent at first. Code seldom says which
// it needs, and a made-up value for a setting is more often refused than a missing one, which errors name.
func chooseFields(object *values.Node, resource string) {
	for _, item := range object.Items {
		chooseFields(item, resource)
	}
	for i := range object.Fields {
		field := &object.Fields[i]
		chooseFields(field.Node, resource)
		name := parseName(field.Name)
		words := values.Words(field.Name)
		switch {
		case field.Need == values.Required || field.Need == values.ReadOnly || len(words) == 0:
		case name.isID():
			if field.Node.Reference != nil && !slices.Contains(name.nouns, "parent") {
				field.Need = values.Usual
			}
		case (len(words) == 1 || len(words) == 2 && words[0] == resource) && everydayField.MatchString(words[len(words)-1]):
			field.Need = values.Usual
		case len(object.Fields) > fewFields:
			field.Need = values.Optional
		}
	}
}

// serves finds an endpoint in the spec, or else among the routes.
func (c *Catalog) serves(e endpoint.Endpoint) (*openapi.Operation, bool) {
	if op, ok := c.Operation(e); ok {
		return op, true
	}
	return c.routes.Lookup(e)
}
