package impact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
)

const library = `
openapi: 3.1.0
info: {version: v1}
security: [{key: []}]
paths:
  /books:
    get:
      summary: List books
      security: []
      parameters: [{name: page, in: query, example: 1, schema: {type: integer, examples: [2]}}]
      responses: {200: {description: Some books}}
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}
  /authors/{id}:
    parameters: [{name: id, in: path, schema: {type: string}}]
    get:
      responses: {200: {content: {application/json: {schema: {$ref: '#/components/schemas/Author'}}}}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Book: {required: [kind, by], properties: {kind: {enum: [novel, poem]}, by: {oneOf: [{$ref: '#/components/schemas/Author'}, {title: Nobody}]}}}
    Author: {properties: {description: {maxLength: 5}, teacher: {$ref: '#/components/schemas/Author'}}}
    Unused: {type: boolean}
`

func reasons(t testing.TB, base, head string) string {
	var all []string
	in := impact.Input{Impact: trace.Result{Documents: []string{"openapi.yaml"}}, Base: parse(t, base), Head: parse(t, head)}
	for _, pick := range impact.Choose(in).Picks {
		all = append(all, strings.TrimPrefix(pick.Reason, "openapi.yaml: "))
	}
	return strings.Join(all, "; ")
}

func TestChangedMeaning(t *testing.T) {
	for name, test := range map[string]struct {
		edits []string
		want  string
	}{
		"words":          {[]string{"List books", "All", "Some books", "Books", "Nobody", "None", "v1", "v2", "summary:", "deprecated: true\n      summary:", "maxLength", "deprecated: true, maxLength"}, ""},
		"examples":       {[]string{"example: 1", "example: 3", "examples: [2]", "examples: [4]"}, ""},
		"names":          {[]string{"Author", "Writer", "{id}", "{authorId}/", "name: id", "name: authorId"}, ""},
		"order":          {[]string{"kind, by", "by, kind", "novel, poem", "poem, novel"}, ""},
		"described $ref": {[]string{"{$ref: '#/components/schemas/Book'}", "{description: d, allOf: [{$ref: '#/components/schemas/Book'}]}"}, ""},
		"default style":  {[]string{"in: query", "in: query, style: form"}, ""},
		"unused schema":  {[]string{"boolean", "string"}, ""},
		"parameter":      {[]string{"in: query", "in: query, required: true"}, "parameters changed → GET /books"},
		"path item":      {[]string{"{type: string}", "{type: integer}"}, "parameters changed → GET /authors/{id}"},
		"enum":           {[]string{"poem", "play"}, "request body changed → POST /books"},
		"status":         {[]string{"200: {description", "206: {description"}, "responses changed → GET /books"},
		"through $ref":   {[]string{"maxLength: 5", "maxLength: 6"}, "responses changed → GET /authors/{id}; request body changed → POST /books"},
		"inherited":      {[]string{"security: [{key: []}]", ""}, "security changed → GET /authors/{id}; security changed → POST /books"},
		"scheme":         {[]string{"X-Key", "X-Token"}, "security changed → GET /authors/{id}; security changed → POST /books"},
	} {
		t.Run(name, func(t *testing.T) {
			edited := strings.NewReplacer(test.edits...).Replace(library)
			equal(t, edited != library, true)
			equal(t, reasons(t, library, edited), test.want)
		})
	}
}

func TestOnlyServedDocumentsAreComparedUnasked(t *testing.T) {
	in := impact.Input{Base: parse(t, library), Head: parse(t, strings.Replace(library, "poem", "play", 1))}
	equal(t, names(impact.Choose(in).Picks), "")
	in.Head.Source = "/openapi.json"
	equal(t, names(impact.Choose(in).Picks), "POST /books")
}

// tangled has 9^40 ways from its operation to its last schema, and a way back.
func tangled(lastType string) string {
	var text strings.Builder
	text.WriteString("openapi: 3.0.3\npaths: {/a: {put: {requestBody: {content: {a/b: {schema: {$ref: '#/s0'}}}}}}}\n")
	for i := range 40 {
		fmt.Fprintf(&text, "s%d:\n  properties:\n    first: {$ref: '#/s0'}\n", i)
		for j := range 9 {
			fmt.Fprintf(&text, "    p%d: {anyOf: [{$ref: '#/s%d'}, {type: 'null'}]}\n", j, i+1)
		}
	}
	return text.String() + "s40: {type: " + lastType + "}"
}

func TestTangledSchemas(t *testing.T) {
	equal(t, reasons(t, tangled("string"), tangled("string")), "")
	equal(t, reasons(t, tangled("string"), tangled("integer")), "request body changed → PUT /a")
}

func TestChangeFarDownAChainOfSchemas(t *testing.T) {
	for _, depth := range []int{50, 99, 100, 150} {
		var text strings.Builder
		text.WriteString("openapi: 3.0.3\npaths: {/a: {put: {requestBody: {content: {a/b: {schema: {$ref: '#/s0'}}}}}}}\n")
		for i := range depth {
			fmt.Fprintf(&text, "s%d: {properties: {next: {$ref: '#/s%d'}}}\n", i, i+1)
		}
		fmt.Fprintf(&text, "s%d: ", depth)
		if got := reasons(t, text.String()+"{type: string}", text.String()+"{type: integer}"); !strings.HasSuffix(got, "PUT /a") {
			t.Errorf("%d down: picked %q", depth, got)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	for b.Loop() {
		reasons(b, tangled("string"), tangled("integer"))
	}
}
