package request

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Encoding is how a body's value becomes bytes.
type Encoding string

// The encodings.
const (
	JSON      Encoding = "json"
	Form      Encoding = "form"
	Multipart Encoding = "multipart"
	Raw       Encoding = "raw"
	XML       Encoding = "xml"
)

var preferredEncodings = []Encoding{JSON, Form, Multipart, Raw, XML}

// Body is a request body in one media type.
type Body struct {
	MediaType string       `json:"mediaType"`
	Encoding  Encoding     `json:"encoding"`
	Node      *values.Node `json:"node"`
	// Parts holds what the spec says about single fields of a form.
	Parts []Part `json:"parts,omitempty"`
	// Root is the name of an XML document's element.
	Root string `json:"root,omitempty"`
}

// Part is the encoding of one field of a form.
type Part struct {
	Name        string `json:"name"`
	ContentType string `json:"contentType,omitempty"`
	Style
}

func jsonBody(node *values.Node) Body {
	return Body{MediaType: "application/json", Encoding: JSON, Node: node}
}

func encodingOf(mediaType string) Encoding {
	name, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	switch name = strings.TrimSpace(name); {
	case strings.HasSuffix(name, "json") || name == "*/*" || name == "application/*":
		return JSON
	case name == "application/x-www-form-urlencoded":
		return Form
	case strings.HasPrefix(name, "multipart/"):
		return Multipart
	case strings.HasSuffix(name, "xml") && !strings.HasPrefix(name, "image/"):
		return XML
	}
	return Raw
}

func requestContent(op *openapi.Operation) openapi3.Content {
	if op.Op == nil || op.Op.RequestBody == nil || op.Op.RequestBody.Value == nil {
		return nil
	}
	return op.Op.RequestBody.Value.Content
}

func (c *Catalog) bodies(op *openapi.Operation) []Body {
	content := requestContent(op)
	if len(content) == 0 || op.Safe() && !op.Op.RequestBody.Value.Required {
		return nil
	}
	var all []Body
	for _, mediaType := range slices.Sorted(maps.Keys(content)) {
		all = append(all, c.body(op.Endpoint, mediaType, cmp.Or(content[mediaType], &openapi3.MediaType{}), !op.Safe()))
	}
	rank := func(b Body) int {
		if b.MediaType == "application/json" {
			return -1
		}
		return slices.Index(preferredEncodings, b.Encoding)
	}
	slices.SortStableFunc(all, func(a, b Body) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.CompactFunc(all, func(a, b Body) bool { return a.Encoding == b.Encoding })
}

func body(mediaType string, media *openapi3.MediaType, stored bool, recorded []values.Value) Body {
	b := Body{MediaType: mediaType, Encoding: encodingOf(mediaType)}
	flat := values.Flatten(media.Schema)
	examples := examplesOf(media.Example, media.Examples)
	if b.Encoding == JSON && values.TypeOf(flat) != openapi3.TypeString {
		examples = decodeTexts(examples)
	}
	examples = append(recorded, examples...)
	b.Node = values.Build(media.Schema, values.Place{Examples: examples, Stored: stored})
	shapeless := values.TypeOf(flat) == "" && len(flat.OneOf)+len(flat.Enum)+len(flat.Examples)+len(examples) == 0
	switch {
	case b.Node.Kind == values.File || b.Encoding == Raw && shapeless && !strings.HasPrefix(mediaType, "text/"):
		b.Encoding, b.Node = Raw, &values.Node{Kind: values.File, Type: mediaType}
	case shapeless && b.Encoding != Raw:
		b.Node = &values.Node{Kind: values.Object}
	}
	if strings.Contains(mediaType, "*") {
		b.MediaType = concreteType(b.Encoding, mediaType)
	}
	if b.Encoding == XML {
		b.Root = cmp.Or(values.SchemaName(media.Schema), "root")
		if media.Schema != nil && media.Schema.Value != nil && media.Schema.Value.XML != nil {
			b.Root = cmp.Or(media.Schema.Value.XML.Name, b.Root)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(media.Encoding)) {
		if e := media.Encoding[name]; e != nil {
			contentType, _, _ := strings.Cut(e.ContentType, ",")
			style := styleOf(Style{Style: openapi3.SerializationForm}, e.Style, e.Explode, e.AllowReserved)
			b.Parts = append(b.Parts, Part{Name: name, ContentType: contentType, Style: style})
		}
	}
	return b
}

func concreteType(encoding Encoding, wildcard string) string {
	switch {
	case encoding == JSON:
		return "application/json"
	case encoding == Multipart:
		return "multipart/form-data"
	case strings.HasPrefix(wildcard, "image/"):
		return "image/png"
	case strings.HasPrefix(wildcard, "text/"):
		return "text/plain"
	}
	return "application/octet-stream"
}

// decodeTexts reads examples that were written as JSON inside a string.
func decodeTexts(examples []values.Value) []values.Value {
	for i, example := range examples {
		var decoded values.Value
		if text, ok := example.(string); ok && json.Unmarshal([]byte(text), &decoded) == nil {
			examples[i] = decoded
		}
	}
	return examples
}
