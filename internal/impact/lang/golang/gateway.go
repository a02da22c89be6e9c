package golang

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	// protoFile matches what protoc generates for gRPC, grpc-gateway and Connect.
	protoFile = regexp.MustCompile(`\.(pb|pb\.gw|connect)\.go$`)
	// protoService matches the generated interface that a service's handlers implement.
	protoService = regexp.MustCompile(`^(\w+)(Server|Handler)$`)
)

// declareGatewayOperations makes a route of each method of a generated service, under the operationId
// that protoc's OpenAPI plug-ins give it: MemoService_ListMemos.
func (p *program) declareGatewayOperations() {
	for _, o := range p.types {
		service, shape := protoService.FindStringSubmatch(o.name), o.typ.shape()
		if service == nil || shape == nil || !shape.abstract || !protoFile.MatchString(o.file.path) {
			continue
		}
		for _, name := range shape.order {
			if method := shape.members[name]; method.kind == function && !strings.HasPrefix(name, "mustEmbed") {
				p.b.Route(nil, graph.Route{OperationID: service[1] + "_" + name, Handlers: []*graph.Def{method.def}})
				p.gatewayMethods[method] = true
				for _, implementation := range method.implementations {
					p.gatewayMethods[implementation] = true
				}
			}
		}
	}
}

// dispatches reports whether a reference is generated code calling a handler, which its route stands for.
func (p *program) dispatches(decl *declaration, ref reference) bool {
	return p.gatewayMethods[ref.object] && protoFile.MatchString(decl.file.path)
}
