package openapi

import (
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

func (l *loader) requestBody(n *node) *openapi3.RequestBodyRef {
	if n.absent() {
		return nil
	}
	target := l.mapping(n, "requestBody")
	if l.bodies[target] == nil {
		body := &openapi3.RequestBody{
			Description: target.get("description").string(),
			Required:    target.get("required").isTrue(),
			Content:     l.content(target.get("content"), true),
		}
		if len(body.Content) == 0 && (target == nil || target.get("schema") != nil) {
			body.Content = openapi3.NewContentWithJSONSchemaRef(l.schemaOrOpen(target.get("schema")))
		}
		l.bodies[target] = body
	}
	if len(l.bodies[target].Content) == 0 {
		return nil
	}
	return &openapi3.RequestBodyRef{Value: l.bodies[target]}
}

// content leaves out examples where they are not wanted: those of replies are most of a large
// document, and nothing is sent from them.
func (l *loader) content(n *node, withExamples bool) openapi3.Content {
	content := openapi3.Content{}
	for _, m := range l.mapping(n, "content").entries() {
		if !strings.Contains(m.key, "/") {
			l.warn(m.value, "%q is not a media type, so it is ignored; put it under one, such as application/json", m.key)
			continue
		}
		described := l.mapping(m.value, m.key)
		media := &openapi3.MediaType{Schema: l.schema(described.get("schema")), Encoding: encodings(described.get("encoding"))}
		if withExamples {
			media.Example = valueFor(l.followExample(described.get("example")), media.Schema)
			media.Examples = l.exampleMap(described.get("examples"), media.Schema)
		}
		content[strings.TrimSpace(m.key)] = media
	}
	return content
}

// followExample reads `example: {$ref: ...}`, which the standard does not allow and many tools do.
func (l *loader) followExample(n *node) *node {
	if ref := reference(n); ref == nil || len(n.members) > 1 || urlScheme.MatchString(ref.text) || localRoot.MatchString(ref.text) {
		return n
	}
	target := l.follow(n)
	if strings.Contains(n.get("$ref").text, "/components/examples/") {
		return target.get("value")
	}
	return target
}

func encodings(n *node) openapi3.Encodings {
	if len(n.entries()) == 0 {
		return nil
	}
	all := openapi3.Encodings{}
	for _, m := range n.entries() {
		all[m.key] = &openapi3.Encoding{
			ContentType:   m.value.get("contentType").word(),
			Style:         m.value.get("style").word(),
			Explode:       optionalBool(m.value.get("explode")),
			AllowReserved: m.value.get("allowReserved").isTrue(),
		}
	}
	return all
}

func (l *loader) responseMap(n *node, produces []string) *openapi3.Responses {
	entries := l.mapping(n, "responses").entries()
	responses := openapi3.NewResponsesWithCapacity(len(entries))
	for _, m := range entries {
		if isExtension(m.key) {
			continue
		}
		status := strings.ToUpper(strings.TrimSpace(m.key))
		if status == "DEFAULT" {
			status = "default"
		}
		responses.Set(status, &openapi3.ResponseRef{Value: l.response(l.follow(m.value), produces)})
	}
	return responses
}

func (l *loader) response(n *node, produces []string) *openapi3.Response {
	// A Swagger 2 response takes its media types from the operation, so it cannot be shared.
	schema := l.schema(n.get("schema"))
	if response, built := l.responses[n]; built && schema == nil {
		return response
	}
	response := &openapi3.Response{
		Description: new(n.get("description").string()),
		Content:     l.content(n.get("content"), false),
		Headers:     l.headers(n.get("headers")),
		Links:       l.links(n.get("links")),
	}
	if schema != nil {
		response.Content = openapi3.NewContentWithSchemaRef(schema, orJSON(produces))
	}
	l.responses[n] = response
	return response
}

func (l *loader) headers(n *node) openapi3.Headers {
	var headers openapi3.Headers
	for _, m := range l.mapping(n, "headers").entries() {
		described := l.follow(m.value)
		if headers == nil {
			headers = openapi3.Headers{}
		}
		headers[m.key] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: openapi3.Parameter{
			Required: described.get("required").isTrue(),
			Schema:   l.parameterSchema(described),
		}}}
	}
	return headers
}

func (l *loader) links(n *node) openapi3.Links {
	var links openapi3.Links
	for _, m := range l.mapping(n, "links").entries() {
		described := l.mapping(m.value, "the link "+m.key)
		if described == nil {
			continue
		}
		link := &openapi3.Link{
			OperationID:  described.get("operationId").word(),
			OperationRef: described.get("operationRef").word(),
			RequestBody:  described.get("requestBody").value(),
		}
		link.Parameters, _ = described.get("parameters").value().(map[string]value)
		if links == nil {
			links = openapi3.Links{}
		}
		links[m.key] = &openapi3.LinkRef{Value: link}
	}
	return links
}
