package openapi

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// Swagger 2's forms are read wherever they appear, since documents that say they are OpenAPI 3
// often keep some.
const (
	inBody = "body"
	inForm = "formdata"

	urlEncoded = "application/x-www-form-urlencoded"
	multipart  = "multipart/form-data"
)

// mediaTypes reads `consumes` or `produces`, from the operation or else from the document.
func (l *loader) mediaTypes(operation *node, key string) []string {
	if own := operation.get(key).strings(); len(own) > 0 {
		return own
	}
	return l.root.root.get(key).strings()
}

func orJSON(mediaTypes []string) []string {
	if len(mediaTypes) == 0 {
		return []string{"application/json"}
	}
	return mediaTypes
}

// swaggerBody makes a request body of body or form parameters. Later ones override earlier ones.
func (l *loader) swaggerBody(parameters []*node, consumes []string) *openapi3.RequestBodyRef {
	var fields []*node
	for _, p := range slices.Backward(parameters) {
		switch location(p) {
		case inBody:
			return &openapi3.RequestBodyRef{Value: &openapi3.RequestBody{
				Required: p.get("required").isTrue(),
				Content:  openapi3.NewContentWithSchemaRef(l.parameterSchema(p), orJSON(consumes)),
			}}
		case inForm:
			fields = append(fields, p)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return &openapi3.RequestBodyRef{Value: l.form(fields, consumes)}
}

func (l *loader) form(fields []*node, consumes []string) *openapi3.RequestBody {
	media := &openapi3.MediaType{Schema: openapi3.NewObjectSchema().NewRef(), Encoding: openapi3.Encodings{}}
	object, hasFile := media.Schema.Value, false
	for _, field := range fields {
		name := field.get("name").word()
		if name == "" || object.Properties[name] != nil {
			continue
		}
		object.Properties[name] = l.parameterSchema(field)
		if field.get("required").isTrue() {
			object.Required = append(object.Required, name)
		}
		if field.get("type").word() == openapi3.TypeArray {
			style, explode := swaggerStyle(field, openapi3.ParameterInQuery)
			media.Encoding[name] = &openapi3.Encoding{Style: style, Explode: explode}
		}
		hasFile = hasFile || field.get("type").word() == "file" || field.get("items").get("type").word() == "file"
	}
	slices.Sort(object.Required)
	accepts := func(mediaType string) bool {
		return slices.ContainsFunc(consumes, func(s string) bool { return strings.HasPrefix(s, mediaType) })
	}
	mediaType := urlEncoded
	if hasFile || (accepts(multipart) && !accepts(urlEncoded)) {
		mediaType = multipart
	}
	return &openapi3.RequestBody{Required: len(object.Required) > 0, Content: openapi3.Content{mediaType: media}}
}

// swaggerStyle translates collectionFormat, whose default is commas.
func swaggerStyle(parameter *node, in string) (style string, explode *bool) {
	if in != openapi3.ParameterInQuery {
		return "", nil
	}
	switch parameter.get("collectionFormat").word() {
	case "multi":
		return openapi3.SerializationForm, new(true)
	case "ssv":
		return openapi3.SerializationSpaceDelimited, new(false)
	case "pipes":
		return openapi3.SerializationPipeDelimited, new(false)
	}
	return openapi3.SerializationForm, new(false)
}
