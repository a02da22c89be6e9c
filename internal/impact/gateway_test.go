package impact_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

func TestHandlersBehindAGatewayAreJoinedByOperationID(t *testing.T) {
	t.Parallel()
	const methods = " interface {\n\tListNotes(context.Context, *Request) error\n\tGetNote(context.Context, *Request) error\n}\n"
	const generated = `package gen

import (
	"context"
	lib "LIBRARY"
)

type Request struct{}

func Register(server INTERFACE) { lib.Handle(server.ListNotes, server.GetNote) }

type INTERFACE` + methods
	const server = `package main

import (
	"context"
	"net/http"

	lib "LIBRARY"
	"example.com/notes/gen"
)

type service struct{}

func (service) ListNotes(context.Context, *gen.Request) error { return lib.NewError(11) }

func (service) GetNote(context.Context, *gen.Request) error { return nil }

func main() {
	gen.Register(service{})
	http.ListenAndServe(":80", lib.NewMux())
}
`
	for _, c := range []struct{ file, library, contract, idPrefix string }{
		{"gen/notes.pb.gw.go", "github.com/grpc-ecosystem/grpc-gateway/v2/runtime", "NoteServiceServer", "NoteService_"},
		{"gen/notes.connect.go", "connectrpc.com/connect", "NoteServiceHandler", "notes.v1.NoteService."},
	} {
		fill := strings.NewReplacer("LIBRARY", c.library, "INTERFACE", c.contract, "ID", c.idPrefix).Replace
		found := tracetest.Analyze(t, files{"go.mod": "module example.com/notes\n", c.file: fill(generated), "main.go": fill(server)},
			tracetest.Case{Edits: []tracetest.Edit{{File: "main.go", Old: "11", New: "12"}}})
		spec := parse(t, fill("openapi: 3.0.3\npaths:\n  /notes: {get: {operationId: IDListNotes}}\n  /notes/{id}: {get: {operationId: IDGetNote}}"))
		equal(t, names(impact.Choose(impact.Input{Impact: found, Base: spec, Head: spec}).Picks), "GET /notes")
	}
}
