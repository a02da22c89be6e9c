package graph_test

import (
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

func TestTemplate(t *testing.T) {
	for path, want := range map[string]string{
		"/a/:id/b/:name?":         "/a/{id}/b/{name}",
		`/a/:id(\d+)`:             "/a/{id}",
		"/a/<int:id>/<slug>":      "/a/{id}/{slug}",
		"/a/{id:[0-9]{1,3}}/{b}":  "/a/{id}/{b}",
		"/files/{path...}":        "/files/{path}",
		"/files/*path":            "/files/{path}",
		"/{$}":                    "/",
		"/static/*":               "/static/*",
		"/v1/orders:search":       "/v1/orders:search",
		"/v1/orders/{id}:archive": "/v1/orders/{id}:archive",
	} {
		if got := graph.Template(path); got != want {
			t.Errorf("Template(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestMountsMakeWholePaths(t *testing.T) {
	b := graph.NewBuilder(t.Context(), nil, nil)
	app, api, orders := &graph.Router{}, &graph.Router{Prefix: "api"}, &graph.Router{Prefix: "/orders/"}
	guard := &graph.Def{File: "guard"}
	b.Use(app, graph.Middleware{Def: guard, Path: "/old"})
	b.Mount(app, api, graph.Mount{})
	b.Mount(api, orders, graph.Mount{Prefix: "/:tenant"})
	b.Mount(app, orders, graph.Mount{Prefix: "/old", ReplacesPrefix: true})
	b.Mount(orders, api, graph.Mount{Prefix: "/circle"})
	b.Route(orders, graph.Route{Method: "get", Path: "/"})
	b.Route(orders, graph.Route{Path: "/", KeepSlash: true})

	var got []string
	for _, route := range b.Finish(graph.Scope{Declares: func(string) bool { return true }}).Routes {
		label := route.String()
		if slices.Contains(route.Middleware, guard) {
			label += " guarded"
		}
		got = append(got, label)
	}
	want := []string{"GET /api/{tenant}/orders", "GET /old guarded", "ANY /api/{tenant}/orders/", "ANY /old/ guarded"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
