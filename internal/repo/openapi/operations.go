package openapi

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

var (
	placeholder = regexp.MustCompile(`\{([^{}/]+)\}`)
	// Routers' own spellings of a parameter, which generators let through: :id, <int:id>, {id:\d+}, {id*}.
	routerParameter = regexp.MustCompile(`^(?::(\w+)\??|<(?:\w+:)?(\w+)>|\{[*+]?([\w.-]+?)(?::.*|[*+?]|\.\.\.)?\})$`)
)

// listOperations fills in Operations from Doc. Relative server URLs are resolved against folder.
func (s *Spec) listOperations(folder string) {
	for template, item := range s.Doc.Paths.Map() {
		for method, op := range item.Operations() {
			s.Operations = append(s.Operations, s.operation(folder, template, method, item, op))
		}
	}
	s.index()
}

func (s *Spec) operation(folder, template, method string, item *openapi3.PathItem, op *openapi3.Operation) Operation {
	servers := s.Doc.Servers
	if op.Servers != nil && len(*op.Servers) > 0 {
		servers = *op.Servers
	} else if len(item.Servers) > 0 {
		servers = item.Servers
	}
	security := s.Doc.Security
	if op.Security != nil {
		security = *op.Security
	}
	base := basePath(servers, folder)
	path, query := splitTemplate(template)
	parameters := overlay(item.Parameters, op.Parameters)
	return Operation{
		Endpoint:   endpoint.Endpoint{Method: method, Path: base + path},
		BasePath:   base,
		Template:   template,
		ID:         op.OperationID,
		Op:         op,
		Parameters: withImplied(parameters, base+path, query),
		Security:   security,
	}
}

// splitTemplate separates the path from the query or fragment that some documents append to tell
// two operations apart.
func splitTemplate(template string) (path, query string) {
	segments := strings.Split(strings.TrimLeft(strings.TrimSpace(template), "/"), "/")
	for i, segment := range segments {
		if m := routerParameter.FindStringSubmatch(segment); m != nil && !strings.Contains(segment, "}:") {
			segments[i] = "{" + m[1] + m[2] + m[3] + "}"
		}
	}
	path, _, _ = strings.Cut("/"+strings.Join(segments, "/"), "#")
	path, _, _ = strings.Cut(path, "{?")
	path, query, _ = strings.Cut(path, "?")
	return path, query
}

func overlay(inherited, own openapi3.Parameters) openapi3.Parameters {
	var merged openapi3.Parameters
	for _, p := range inherited {
		if own.GetByInAndName(p.Value.In, p.Value.Name) == nil {
			merged = append(merged, p)
		}
	}
	return append(merged, own...)
}

// withImplied adds the parameters that the template needs and the document does not declare.
func withImplied(parameters openapi3.Parameters, path, query string) openapi3.Parameters {
	add := func(p *openapi3.Parameter) {
		if parameters.GetByInAndName(p.In, p.Name) == nil {
			parameters = append(parameters, &openapi3.ParameterRef{Value: p.WithRequired(true)})
		}
	}
	for _, m := range placeholder.FindAllStringSubmatch(path, -1) {
		add(openapi3.NewPathParameter(m[1]).WithSchema(openapi3.NewStringSchema()))
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if value, err := url.QueryUnescape(value); err == nil && name != "" && !strings.Contains(pair, "{") {
			add(openapi3.NewQueryParameter(name).WithSchema(openapi3.NewStringSchema().WithEnum(value)))
		}
	}
	return parameters
}
