package impact

import (
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// contract copies the parts of an operation that decide what is sent and answered, with what it
// inherits, and with stubs for its schemas.
func (s *shapes) contract(op *openapi.Operation) *openapi3.PathItem {
	copied := &openapi3.Operation{Security: &op.Security, Responses: openapi3.NewResponsesWithCapacity(op.Op.Responses.Len())}
	for _, p := range op.Parameters {
		parameter := s.parameter(p.Value)
		// A client sees a path parameter's position, not its name.
		if before, _, found := strings.Cut(op.Path, "{"+parameter.Name+"}"); found && parameter.In == openapi3.ParameterInPath {
			parameter.Name = strconv.Itoa(strings.Count(before, "{"))
		}
		copied.Parameters = append(copied.Parameters, &openapi3.ParameterRef{Value: parameter})
	}
	if body := op.Op.RequestBody; body != nil {
		copied.RequestBody = &openapi3.RequestBodyRef{Value: &openapi3.RequestBody{Required: body.Value.Required, Content: s.content(body.Value.Content)}}
	}
	for status, response := range op.Op.Responses.Map() {
		headers := openapi3.Headers{}
		for name, header := range response.Value.Headers {
			headers[name] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: *s.parameter(&header.Value.Parameter)}}
		}
		copied.Responses.Set(status, &openapi3.ResponseRef{Value: &openapi3.Response{Headers: headers, Content: s.content(response.Value.Content)}})
	}
	return &openapi3.PathItem{Post: copied}
}

func (s *shapes) parameter(p *openapi3.Parameter) *openapi3.Parameter {
	copied := &openapi3.Parameter{
		Name: p.Name, In: p.In, Required: p.Required, AllowEmptyValue: p.AllowEmptyValue, AllowReserved: p.AllowReserved,
		Schema: s.stub(p.Schema), Content: s.content(p.Content),
	}
	// Writing out the default style changes nothing.
	if method, err := p.SerializationMethod(); err == nil {
		copied.Style, copied.Explode = method.Style, &method.Explode
	}
	return copied
}

func (s *shapes) content(content openapi3.Content) openapi3.Content {
	copied := make(openapi3.Content, len(content))
	for mediaType, media := range content {
		copied[mediaType] = &openapi3.MediaType{Schema: s.stub(media.Schema), Encoding: media.Encoding}
	}
	return copied
}
