package openapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const (
	mainFile = "api/openapi.yaml"
	header   = "openapi: 3.0.3\n"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (f files) load(t *testing.T) *openapi.Spec {
	t.Helper()
	spec, err := openapi.Read(t.Context(), f.fs(), mainFile)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func load(t *testing.T, text string) *openapi.Spec {
	t.Helper()
	return files{mainFile: text}.load(t)
}

func endpoints(spec *openapi.Spec) string {
	var names []string
	for _, op := range spec.Operations {
		names = append(names, op.String())
	}
	return strings.Join(names, ", ")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func equalJSON(t *testing.T, got any, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	var a, b any
	if err := errors.Join(err, json.Unmarshal(text, &a), json.Unmarshal([]byte(want), &b)); err != nil {
		t.Fatal(err)
	}
	equal(t, a, b)
}

func contains(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
}

func TestSavedForms(t *testing.T) {
	const asYAML = "openapi: 3.0\npaths:\n  /café:\n    get:\n      responses:\n        200:\n          description: ok\n"
	const asJSON = `{"openapi": "3.0.0", "paths": {"\/caf\u00e9": {"get": {"responses": {"200": {}}}}}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asYAML)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"YAML":           asYAML,
		"JSON":           asJSON,
		"CRLF and BOM":   "\ufeff" + strings.ReplaceAll(asYAML, "\n", "\r\n"),
		"UTF-16":         utf16,
		"empty sections": "---\n# nothing\n---\n" + asYAML + "components:\nservers:\nsecurity:\n",
		"JSON comments":  "// made by hand\n" + strings.Replace(asJSON, `{}}`, `{}, /* "a": 1 */}`, 1),
		"flow YAML":      "{openapi: 3.1.0, paths: {/café: {GET: {responses: {200: {}}}}}}",
		"merge keys":     "x-reply: &reply {responses: {200: {}}}\n" + header + "paths: {/café: {get: {<<: *reply}}}",
	} {
		t.Run(name, func(t *testing.T) {
			spec := load(t, text)
			equal(t, endpoints(spec), "GET /café")
			equal(t, spec.Operations[0].Op.Responses.Status(200) != nil, true)
			equal(t, spec.Warnings, nil)
		})
	}
}

func TestWholePaths(t *testing.T) {
	for servers, want := range map[string]string{
		`servers: [{url: "https://example.com"}]`:                                             "/a",
		`servers: [{url: "https://example.com/api/v1/"}]`:                                     "/api/v1/a",
		`servers: [{url: /}]`:                                                                 "/a",
		`servers: [{url: /v1}, {url: /v2}]`:                                                   "/v1/a",
		`servers: [{url: ./v1.2}]`:                                                            "/v1.2/a",
		`servers: [{url: api/v1}]`:                                                            "/api/v1/a",
		`servers: [{url: //example.com/v1}]`:                                                  "/v1/a",
		`servers: [{url: "localhost:8080/v1"}]`:                                               "/v1/a",
		`servers: [{url: api.example.com/v1}]`:                                                "/v1/a",
		`servers: [{url: "{{baseUrl}}/v1"}]`:                                                  "/v1/a",
		`servers: [{url: "https://example.com/gateway"}, {url: "http://localhost:80/v1"}]`:    "/v1/a",
		`servers: [{url: "{s}://{h}:{p}/{v}", variables: {v: {default: 2}}}]`:                 "/2/a",
		`servers: [{url: "{root}/v1", variables: {root: {default: "http://example.com/x"}}}]`: "/x/v1/a",
		`servers: ["https://example.com/v1"]`:                                                 "/v1/a",
		`basePath: /v2/`:                                                                      "/v2/a",
		`basePath: /`:                                                                         "/a",
	} {
		t.Run(servers, func(t *testing.T) {
			equal(t, endpoints(load(t, header+servers+"\npaths: {/a: {get: {}}}")), "GET "+want)
		})
	}
}

func TestInheritance(t *testing.T) {
	spec := load(t, header+`
servers: [{url: /top}]
security: [{key: []}]
paths:
  /a/{id}/:
    servers: [{url: /item}]
    parameters: [{name: q, in: query}, {name: X-A, in: header}]
    get:
      parameters: [{name: q, in: query, required: true}]
    put:
      servers: [{url: /own}]
      security: []
`)
	equal(t, endpoints(spec), "GET /item/a/{id}/, PUT /own/a/{id}/")
	get, _ := spec.Lookup(endpoint.Endpoint{Method: "GET", Path: "/item/a/{other}"})
	equalJSON(t, get.Parameters, `[{"name":"X-A","in":"header","schema":{"type":"string"}},
		{"name":"q","in":"query","required":true,"schema":{"type":"string"}},
		{"name":"id","in":"path","required":true,"schema":{"type":"string"}}]`)
	equalJSON(t, get.Security, `[{"key":[]}]`)
	equalJSON(t, spec.Operations[1].Security, `[]`)
	equal(t, endpoints(spec.Under("/own")), "PUT /own/a/{id}/, GET /own/item/a/{id}/")
	equal(t, endpoints(spec), "GET /item/a/{id}/, PUT /own/a/{id}/")
}

func TestTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"a": "/a", "/a/:id": "/a/{id}", "/a/<int:id>": "/a/{id}", `/a/{id:[0-9]{3}}`: "/a/{id}", "/a/{rest+}": "/a/{rest}",
		"/a#second": "/a", "/a?kind=b": "/a", "/a{?page}": "/a", "/a/{id}:cancel": "/a/{id}:cancel", "/{a}.{b}": "/{a}.{b}",
	} {
		equal(t, endpoints(load(t, header+fmt.Sprintf("paths: {%q: {get: {}}}", template))), "GET "+want)
	}
	equalJSON(t, load(t, header+`paths: {"/a?kind=b": {get: {}}}`).Operations[0].Parameters,
		`[{"name":"kind","in":"query","required":true,"schema":{"type":"string","enum":["b"]}}]`)
}

func TestSeveralFiles(t *testing.T) {
	spec := files{
		mainFile:                  header + "paths:\n  /a: {$ref: paths/a.yaml, post: {}}\n  /b: {$ref: '#/paths/~1a'}\ncomponents: {schemas: {Id: {type: integer}}}",
		"api/paths/a.yaml":        "get: {responses: {200: {content: {application/json: {schema: {$ref: '../../shared/a%20tree.json#/Tree'}}}}}}",
		"shared/a tree.json":      "\ufeff" + `{"Tree": {"properties": {"id": {"$ref": "#/components/schemas/Id"}, "next": {"$ref": "#/Tree"}}}}`,
		"api/paths/unrelated.yml": "[",
	}.load(t)
	equal(t, endpoints(spec), "GET /a, POST /a, GET /b, POST /b")
	equal(t, spec.Files, []string{mainFile, "api/paths/a.yaml", "shared/a tree.json"})
	equal(t, spec.Warnings, nil)
	tree := spec.Operations[0].Op.Responses.Status(200).Value.Content["application/json"].Schema.Value
	equal(t, tree.Properties["next"].Value == tree, true)
	equalJSON(t, tree.Properties["id"].Value, `{"type":"integer"}`)
}

func TestSidesShareNothing(t *testing.T) {
	for _, method := range []string{"GET", "PUT"} {
		spec := files{mainFile: header + "paths: {/a: {$ref: a.yaml}}", "api/a.yaml": method + ": {}"}.load(t)
		equal(t, endpoints(spec), method+" /a")
	}
}

func withBody(ref string) string {
	return header + "paths:\n  /a: {post: {requestBody: {content: {application/json: {schema: {$ref: '" + ref + "'}}}}}}\n  /b: {get: {}}\n" +
		"components: {schemas: {Ping: {$ref: '#/components/schemas/Pong'}, Pong: {$ref: '#/components/schemas/Ping'}}}"
}

func TestDanglingReferenceCostsOnlyItsPart(t *testing.T) {
	for ref, want := range map[string]string{
		"#/components/schemas/Gone":                  `openapi.yaml:3: $ref "#/components/schemas/Gone" points at nothing`,
		"gone.yaml":                                  "names api/gone.yaml, which does not exist",
		"#/components/schemas/Ping":                  "in a circle",
		"https://me:pw@example.invalid/a.json?key=k": `"https://example.invalid/a.json" is on another host`,
	} {
		spec := load(t, withBody(ref))
		equal(t, endpoints(spec), "POST /a, GET /b")
		equalJSON(t, spec.Operations[0].Op.RequestBody, `{"content":{"application/json":{"schema":{}}}}`)
		contains(t, spec.Warnings, want)
	}
}

func TestReferenceCannotLeave(t *testing.T) {
	dir := t.TempDir()
	outside, repo := filepath.Join(dir, "outside.yaml"), filepath.Join(dir, "repo")
	if err := errors.Join(
		os.WriteFile(outside, []byte("type: string"), 0o600),
		os.MkdirAll(filepath.Join(repo, "api"), 0o700),
		os.Symlink(outside, filepath.Join(repo, "api", "link.yaml")),
	); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(repo)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	for _, ref := range []string{"../../outside.yaml", `..\..\outside.yaml`, "%2e%2e/%2e%2e/outside.yaml", outside, "file://" + outside, "C:/outside.yaml", "link.yaml"} {
		if err := root.WriteFile(mainFile, []byte(withBody(ref)), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := openapi.Read(t.Context(), root.FS(), mainFile)
		contains(t, err, "api/openapi.yaml:3: $ref")
	}
	_, err = openapi.Read(t.Context(), root.FS(), "../outside.yaml")
	contains(t, err, "outside the repository")
}

func TestRefusals(t *testing.T) {
	bomb := header + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for name, test := range map[string]struct{ text, want string }{
		"tab":             {header + "paths:\n\t/a: {}", "openapi.yaml:3: not valid YAML"},
		"tab's remedy":    {header + "paths:\n\t/a: {}", "indented with a tab"},
		"JSON comma":      {"{\n\"openapi\": \"3.0.0\"\n\"paths\": {}}", "openapi.yaml:3: not valid JSON"},
		"JSON cut short":  {"{\n\"openapi\": \"3.0.0\",\n\"paths\": {", "openapi.yaml:3: not valid JSON"},
		"conflict":        {header + "<<<<<<< HEAD\npaths: {}\n=======\n", "openapi.yaml:2: this is a merge conflict"},
		"empty":           {"# nothing\n", "it is empty"},
		"something else":  {"name: app\n", "openapi.yaml:1: not an OpenAPI document"},
		"web page":        {"<!doctype html>", "a web page"},
		"LFS":             {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
		"old version":     {"swaggerVersion: 1.2", `openapi.yaml:1: version "1.2" is not supported`},
		"paths as a list": {header + "paths:\n- /a", "openapi.yaml:3: `paths` is not a mapping"},
		"alias bomb":      {bomb, "aliases expand past the limit"},
		"reference bomb":  {header + "big: [" + strings.Repeat("x,", 2000) + "]\ndefinitions: {A: {oneOf: [" + strings.Repeat("{example: {$ref: '#/big'}},", 2000) + "]}}", "references expand past the limit"},
		"alias cycle":     {header + "a: &a [*a]", "inside its own anchor"},
		"deep YAML":       {header + "a: " + deep, "openapi.yaml:2: the nesting depth"},
		"deep JSON":       {`{"a": ` + deep + "}", "openapi.yaml:1: the nesting depth"},
		"very deep YAML":  {header + "a: " + strings.Repeat("[", 20_000), "the nesting depth"},
		"wide YAML":       {header + "a: [" + strings.Repeat("1,", 3_000_000) + "]", "more than the limit of"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := openapi.Read(t.Context(), files{mainFile: test.text}.fs(), mainFile)
			contains(t, err, test.want)
		})
	}
	_, err := openapi.Read(t.Context(), files{mainFile: withBody("b.yaml"), "api/b.yaml": "a: 1\n b: 2"}.fs(), mainFile)
	contains(t, err, "api/b.yaml:2: not valid YAML")
	_, err = openapi.Read(t.Context(), files{}.fs(), mainFile)
	equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestTooLarge(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "openapi.json")
	if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, 101<<20)); err != nil {
		t.Fatal(err)
	}
	found, _ := openapi.Find(os.DirFS(dir), "")
	_, err := openapi.Read(t.Context(), os.DirFS(dir), found)
	contains(t, err, "openapi.json: the document is larger than the limit of 100 MiB")
}

func BenchmarkRead(b *testing.B) {
	var text strings.Builder
	text.WriteString(header + "components: {schemas: {A: {type: object}}}\npaths:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "  /r%d/{id}: {put: {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/A'}}}}}}\n", i)
	}
	fsys := files{mainFile: text.String()}.fs()
	for b.Loop() {
		if _, err := openapi.Read(b.Context(), fsys, mainFile); err != nil {
			b.Fatal(err)
		}
	}
}
