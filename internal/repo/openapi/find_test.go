package openapi_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const document = header + "paths: {/a: {get: {}}}"

func TestFind(t *testing.T) {
	for name, test := range map[string]struct {
		files     files
		dir, want string
	}{
		"usual place first": {files{"a.yaml": document, "x/openapi.yaml": document, "docs/swagger.json": document, "docs/swagger.yaml": document}, "", "docs/swagger.yaml"},
		"by content":        {files{"config.yml": "app:\n  openapi: 3.0.0\n  paths: []", "x/shop.json": `{"paths":{},"swagger":"2.0"}`}, "", "x/shop.json"},
		"pretty JSON":       {files{"package.json": `{"dependencies": {"swagger": "2.0.1"}}`, "shop.json": "{\n  \"paths\": {},\n  \"openapi\": \"3.1.0\"\n}"}, "", "shop.json"},
		"broken":            {files{"openapi.yaml": "\ufeff" + header + "\t["}, "", "openapi.yaml"},
		"not the service's": {files{"node_modules/a/openapi.yaml": document, "src/test/openapi.yaml": document, "vendor/api.yaml": document, "api_test.yaml": document}, "", ""},
		"one folder":        {files{"openapi.yaml": document, "examples/api/v1.yaml": document}, "examples", "examples/api/v1.yaml"},
		"missing folder":    {files{"openapi.yaml": document}, "gone", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, ok := openapi.Find(test.files.fs(), test.dir)
			equal(t, got, test.want)
			equal(t, ok, test.want != "")
		})
	}
}

// serve answers every other route with a web page, as a single-page application does.
func serve(t *testing.T, routes files) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch text, ok := routes[r.URL.Path]; {
		case r.Header.Get("X-Key") != "k":
			w.WriteHeader(http.StatusUnauthorized)
		case !ok:
			_, _ = io.WriteString(w, "<html></html>")
		case text[0] == '>':
			http.Redirect(w, r, text[1:], http.StatusFound)
		default:
			_, _ = io.WriteString(w, text)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var key = http.Header{"X-Key": {"k"}}

func TestFetch(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	defer other.Close()
	url := serve(t, files{
		"/moved": ">/docs/main", "/away": ">" + other.URL, "/loop": ">/loop",
		"/docs/main":   header + "servers: [{url: v1}]\npaths: {/a: {$ref: /docs/a.yaml}, /b: {$ref: '" + other.URL + "/b.yaml'}}",
		"/docs/a.yaml": "get: {$ref: get.yaml}", "/docs/get.yaml": "operationId: getA",
	})
	spec, err := openapi.Fetch(t.Context(), url, "/docs/main?key=hidden", key)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, endpoints(spec), "GET /docs/v1/a")
	equal(t, spec.Operations[0].ID, "getA")
	equal(t, spec.Source, "/docs/main")
	equal(t, spec.Served(), true)
	contains(t, spec.Warnings, "is on another host")

	_, err = openapi.Fetch(t.Context(), url, "/moved", key)
	equal(t, err, nil)
	for route, want := range map[string]string{"/away": "is not followed", "/loop": "is not followed", "/page": "a web page"} {
		_, err = openapi.Fetch(t.Context(), url, route, key)
		contains(t, err, route, want)
	}
	_, err = openapi.Fetch(t.Context(), url, "/docs/main", nil)
	contains(t, err, "401", "auth.headers")
}

func TestDiscover(t *testing.T) {
	for _, route := range []string{"/openapi.json", "/v3/api-docs", "/api-json", "/api/schema/", "/apispec.json", "/swagger/doc.json", "/shop/v3/api-docs"} {
		spec, err := openapi.Discover(t.Context(), serve(t, files{route: document, "/docs-json": `{"ok": true}`}), key, "/shop/actuator/health")
		if err != nil {
			t.Fatal(err)
		}
		equal(t, spec.Source, route)
	}
	_, err := openapi.Discover(t.Context(), serve(t, nil), key)
	equal(t, errors.Is(err, openapi.ErrNotFound), true)
	_, err = openapi.Discover(t.Context(), serve(t, files{"/openapi.yaml": header + "\t["}), key)
	contains(t, err, "/openapi.yaml:2: not valid YAML")
}
