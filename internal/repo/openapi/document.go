package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// document keeps what decides requests and replies. Webhooks and callbacks are requests that the
// service sends, so they are left out.
func (l *loader) document(root *node) *openapi3.T {
	info := root.get("info")
	doc := &openapi3.T{
		OpenAPI:    "3.0.3",
		Info:       &openapi3.Info{Title: info.get("title").string(), Version: info.get("version").string()},
		Servers:    l.servers(root.get("servers")),
		Security:   l.requirements(root.get("security")),
		Components: l.components(root),
		Paths:      l.paths(root),
	}
	if version := root.get("openapi").word(); strings.HasPrefix(version, "3.") && !strings.HasPrefix(version, "3.0") {
		doc.OpenAPI = "3.1.0"
	}
	if base := root.get("basePath").word(); base != "" && len(doc.Servers) == 0 {
		doc.Servers = openapi3.Servers{{URL: "/" + strings.TrimLeft(base, "/")}}
	}
	return doc
}

func (l *loader) components(root *node) *openapi3.Components {
	section := l.mapping(root.get("components"), "components")
	components := &openapi3.Components{
		Schemas:         l.schemaMap(cmp.Or(section.get("schemas"), root.get("definitions"))),
		SecuritySchemes: openapi3.SecuritySchemes{},
	}
	for _, m := range l.mapping(cmp.Or(section.get("securitySchemes"), root.get("securityDefinitions")), "securitySchemes").entries() {
		if n := l.mapping(m.value, "the security scheme "+m.key); n != nil {
			components.SecuritySchemes[m.key] = &openapi3.SecuritySchemeRef{Value: l.securityScheme(n)}
		}
	}
	return components
}

func (l *loader) paths(root *node) *openapi3.Paths {
	paths := openapi3.NewPaths()
	section := l.follow(root.get("paths"))
	if !section.is(kindMapping) && len(section.items()) > 0 {
		l.refuse(section.problem("`paths` is not a mapping; write each path as a key, such as `/orders:`"))
	}
	for _, m := range section.entries() {
		if isExtension(m.key) {
			continue
		}
		item := l.pathItem(m.value)
		if earlier := paths.Value(m.key); earlier != nil {
			l.warn(m.value, "the path %s is there twice; merge the two", m.key)
			item = mergeItems(earlier, item)
		}
		paths.Set(m.key, item)
	}
	if paths.Len() == 0 {
		l.warn(root, "the document has no paths")
	}
	return paths
}

func mergeItems(earlier, later *openapi3.PathItem) *openapi3.PathItem {
	merged := *earlier
	merged.Parameters = overlay(earlier.Parameters, later.Parameters)
	for method, op := range later.Operations() {
		merged.SetOperation(method, op)
	}
	return &merged
}

func (l *loader) pathItem(n *node) *openapi3.PathItem {
	n = l.mapping(l.withSiblings(n), "this path")
	if item, built := l.pathItems[n]; built {
		return item
	}
	shared := l.parameterNodes(n.get("parameters"))
	item := &openapi3.PathItem{
		Summary:    n.get("summary").string(),
		Servers:    l.servers(n.get("servers")),
		Parameters: l.parameterList(shared),
	}
	l.pathItems[n] = item
	for _, m := range n.entries() {
		method := strings.ToUpper(strings.TrimSpace(m.key))
		if slices.Contains(endpoint.Methods(), method) {
			item.SetOperation(method, l.operation(l.mapping(m.value, "the body of "+m.key), shared))
		} else if m.value.get("responses") != nil && !isExtension(m.key) {
			l.warn(m.value, "%q is not an HTTP method, so its operation is ignored; check its spelling and indentation", m.key)
		}
	}
	return item
}

func (l *loader) operation(n *node, shared []*node) *openapi3.Operation {
	own := l.parameterNodes(n.get("parameters"))
	op := &openapi3.Operation{
		Extensions:  n.extensions(),
		OperationID: n.get("operationId").word(),
		Summary:     n.get("summary").string(),
		Description: n.get("description").string(),
		Tags:        n.get("tags").strings(),
		Deprecated:  n.get("deprecated").isTrue(),
		Parameters:  l.parameterList(own),
		RequestBody: l.requestBody(n.get("requestBody")),
		Responses:   l.responseMap(n.get("responses"), l.mediaTypes(n, "produces")),
	}
	if op.RequestBody == nil {
		op.RequestBody = l.swaggerBody(slices.Concat(shared, own), l.mediaTypes(n, "consumes"))
	}
	if !n.get("security").absent() {
		op.Security = new(l.requirements(n.get("security")))
	}
	if servers := l.servers(n.get("servers")); len(servers) > 0 {
		op.Servers = &servers
	}
	return op
}

func (l *loader) servers(n *node) openapi3.Servers {
	var servers openapi3.Servers
	for _, item := range l.follow(n).items() {
		item = l.follow(item)
		server := &openapi3.Server{URL: cmp.Or(item.get("url").word(), item.word()), Variables: map[string]*openapi3.ServerVariable{}}
		for _, m := range item.get("variables").entries() {
			server.Variables[m.key] = &openapi3.ServerVariable{
				Default: cmp.Or(m.value.get("default").word(), m.value.word()),
				Enum:    m.value.get("enum").strings(),
			}
		}
		servers = append(servers, server)
	}
	return servers
}
