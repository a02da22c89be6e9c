package openapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

func TestSchemas(t *testing.T) {
	for written, want := range map[string]string{
		`{type: string, format: date, example: 2024-01-31}`:                     `{"type":"string","format":"date","example":"2024-01-31"}`,
		`{type: string, enum: [007, 1.10, no], default: 007}`:                   `{"type":"string","enum":["007","1.10","no"],"default":"007"}`,
		`{type: Int, minimum: "1", maximum: lots, default: "5"}`:                `{"type":"integer","minimum":1,"default":5}`,
		`{type: [string, null], examples: [a], const: a}`:                       `{"type":["string","null"],"examples":["a"],"const":"a"}`,
		`{type: number, exclusiveMinimum: 0}`:                                   `{"type":"number","exclusiveMinimum":0}`,
		`{type: number, minimum: 0, exclusiveMinimum: true}`:                    `{"type":"number","minimum":0,"exclusiveMinimum":true}`,
		`{type: array, minItems: -1, maxItems: 2.0}`:                            `{"type":"array","items":{},"maxItems":2}`,
		`{type: array, items: [{type: string}]}`:                                `{"type":"array","items":{"type":"string"}}`,
		`{properties: {a: {required: true}, b: true, c: , d: string}}`:          `{"required":["a"],"properties":{"a":{},"b":{},"c":{},"d":{"type":"string"}}}`,
		`{properties: {$ref: {type: string}, null: false}, required: $ref}`:     `{"required":["$ref"],"properties":{"$ref":{"type":"string"},"null":false}}`,
		`{properties: {zip: {type: string}}, example: {zip: 01234}}`:            `{"properties":{"zip":{"type":"string"}},"example":{"zip":"01234"}}`,
		`{type: file, x-nullable: true}`:                                        `{"type":"string","format":"binary","nullable":true,"x-nullable":true}`,
		`{type: Money, description: [a], additionalProperties: "false"}`:        `{"additionalProperties":false}`,
		`{$ref: "#/components/schemas/Name", description: d}`:                   `{"type":"string","minLength":1}`,
		`{$ref: "#/components/schemas/Name", default: 1}`:                       `{"type":"string","minLength":1,"default":"1"}`,
		`{$ref: "#/components/schemas/Name", required: [a]}`:                    `{"required":["a"],"allOf":[{"$ref":"#/components/schemas/Name"}]}`,
		`{$ref: "/components/schemas/Name"}`:                                    `{"type":"string","minLength":1}`,
		`{$ref: Name}`:                                                          `{"type":"string","minLength":1}`,
		`{$ref: "#/$defs/A", $defs: {A: {type: boolean}}}`:                      `{"type":"boolean"}`,
		`{$ref: "#flag", $defs: {A: {$anchor: flag, type: boolean}}}`:           `{"type":"boolean"}`,
		`{discriminator: {propertyName: kind, mapping: {n: Name}}, enum: word}`: `{"enum":["word"],"discriminator":{"propertyName":"kind","mapping":{"n":"#/components/schemas/Name"}}}`,
	} {
		t.Run(written, func(t *testing.T) {
			spec := load(t, header+"components:\n  schemas:\n    Name: {type: string, minLength: 1}\n    It: "+written)
			equalJSON(t, spec.Doc.Components.Schemas["It"].Value, want)
		})
	}
}

func TestWarningsGiveTheLine(t *testing.T) {
	spec := load(t, header+`paths:
  /a:
    get:
      parameters:
        - {name: a}
        - {name: b, in: query, style: matrix, schema: {maximum: lots}}
    fetch: {responses: {}}
  /a:
    put: {}
`)
	equal(t, endpoints(spec), "GET /a, PUT /a")
	equalJSON(t, spec.Operations[0].Parameters, `[{"name":"b","in":"query","schema":{}}]`)
	contains(t, spec.Warnings, `:6: the parameter "a" is ignored`, ":7: maximum is ignored", `:7: a query parameter cannot have the style "matrix"`,
		`:8: "fetch" is not an HTTP method`, ":10: the path /a is there twice")
}

const swagger = `
swagger: 2.0
basePath: /v2
produces: [application/xml]
securityDefinitions:
  basic: {type: basic}
  app: {type: oauth2, flow: application, tokenUrl: /token, scopes: {read: reads}}
parameters:
  pet: {name: pet, in: body, required: true, schema: {$ref: '#/definitions/Pet'}}
definitions:
  Pet: {type: object, properties: {parent: {$ref: '#/definitions/Pet'}}}
paths:
  /pets:
    get:
      parameters:
        - {name: tags, in: query, type: array, items: {type: string}, required: true}
        - {name: ids, in: query, type: array, items: {type: integer}, collectionFormat: multi}
      responses:
        200: {description: ok, schema: {$ref: '#/definitions/Pet'}}
    post:
      parameters: [{$ref: '#/parameters/pet'}]
  /photos:
    parameters: [{name: photo, in: formData, type: file, required: true}]
    post:
      parameters: [{name: note, in: formData, type: string}]
`

func TestSwagger(t *testing.T) {
	spec := load(t, swagger)
	equal(t, endpoints(spec), "GET /v2/pets, POST /v2/pets, POST /v2/photos")
	equal(t, spec.Warnings, nil)
	equalJSON(t, spec.Operations[0].Op, `{"parameters":[
		{"name":"tags","in":"query","required":true,"style":"form","explode":false,"schema":{"type":"array","items":{"type":"string"}}},
		{"name":"ids","in":"query","style":"form","explode":true,"schema":{"type":"array","items":{"type":"integer"}}}],
		"responses":{"200":{"description":"ok","content":{"application/xml":{"schema":{"$ref":"#/components/schemas/Pet"}}}}}}`)
	equalJSON(t, spec.Operations[1].Op.RequestBody, `{"required":true,"content":{"application/json":{"schema":{"$ref":"#/components/schemas/Pet"}}}}`)
	equalJSON(t, spec.Operations[2].Op.RequestBody, `{"required":true,"content":{"multipart/form-data":{"schema":{"type":"object",
		"required":["photo"],"properties":{"note":{"type":"string"},"photo":{"type":"string","format":"binary"}}}}}}`)
	equalJSON(t, spec.Doc.Components.SecuritySchemes, `{"basic":{"type":"http","scheme":"basic"},
		"app":{"type":"oauth2","flows":{"clientCredentials":{"tokenUrl":"/token","scopes":{"read":"reads"}}}}}`)
}

const wide = `{"openapi":"3.1.0","info":{"title":"t"},"servers":[{"url":"/{v}","variables":{"v":{"default":"a","enum":["a"]}}}],"security":[{"o":["r"]}],
"components":{"securitySchemes":{"o":{"type":"oauth2","flows":{"password":{"tokenUrl":"/t","scopes":{"r":""}}}}},
 "schemas":{"A":{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/components/schemas/A","default":1},"b":{"type":"array","items":{"enum":[1]},"minItems":1}},
  "oneOf":[{"const":1}],"additionalProperties":false,"examples":[{}],"dependentRequired":{"a":["b"]},"discriminator":{"propertyName":"a","mapping":{"a":"A"}}}}},
"paths":{"/a/{id}":{"parameters":[{"name":"id","in":"path","style":"simple","examples":{"a":{"value":1}}},{"name":"f","in":"formData","type":"array"}],
 "post":{"tags":["a"],"requestBody":{"content":{"a/b":{"schema":{"$ref":"#/components/schemas/A"},"example":{"a":1},"encoding":{"a":{"style":"form"}}}}},
  "responses":{"200":{"headers":{"h":{"schema":{}}},"links":{"l":{"operationId":"a","parameters":{"a":1}}}}}}},
 "/safe":{"get":{"operationId":"safe"}}}}`

// Each value of a document in turn is given every wrong type. The operation beside it must survive.
func TestWrongTypesCostAtMostTheirOperation(t *testing.T) {
	var document map[string]any
	if err := json.Unmarshal([]byte(wide), &document); err != nil {
		t.Fatal(err)
	}
	wrong := []any{nil, true, -1.5, "text", []any{}, []any{nil, 1}, map[string]any{}, map[string]any{"$ref": "#/gone"}, map[string]any{"$ref": "#"}}
	var visit func(value any, set func(any))
	visit = func(value any, set func(any)) {
		for _, replacement := range wrong {
			set(replacement)
			text, _ := json.Marshal(document)
			spec, err := openapi.Read(t.Context(), files{mainFile: string(text)}.fs(), mainFile)
			if err != nil || spec.Doc.Paths.Value("/safe").Get.OperationID != "safe" {
				t.Fatalf("%v: %s", err, text)
			}
		}
		set(value)
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				visit(inner, func(v any) { value[key] = v })
			}
		case []any:
			for i, inner := range value {
				visit(inner, func(v any) { value[i] = v })
			}
		}
	}
	for _, key := range []string{"info", "servers", "security", "components"} {
		visit(document[key], func(v any) { document[key] = v })
	}
	paths := document["paths"].(map[string]any)
	visit(paths["/a/{id}"], func(v any) { paths["/a/{id}"] = v })
}

func FuzzRead(f *testing.F) {
	f.Add(swagger)
	f.Add(wide)
	f.Add(withBody("#/components/schemas/Ping"))
	// One of each repair: comments and trailing commas, a router's path, wrong types, aliases, and references that lead nowhere.
	f.Add("// a comment\n{\"openapi\": 3.1, \"paths\": {\"/a/:id\": {\"GET\": {},},},}")
	f.Add(header + "paths: {'/a/<int:id>?kind=b#c': {get: {parameters: {name: q, in: querry, required: 'yes'}}}}")
	f.Add(header + "paths: {/a: {post: {requestBody: {content: {application/json: {schema: {type: [int], required: true, minimum: '3', enum: a}}}}}}}")
	f.Add(header + "x: &x {get: {security: {a: b}}}\npaths: {/a: *x, /b: {<<: *x}, /a: {put: null}}")
	f.Add(withBody("#/components/schemas/Missing"))
	f.Add(withBody("../../outside.yaml#/a~1b"))
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := openapi.Read(t.Context(), files{mainFile: text}.fs(), mainFile)
		if err != nil {
			contains(t, err, "api/")
			return
		}
		// Callers rely on these without checking.
		for _, op := range spec.Operations {
			if _, found := spec.Lookup(op.Endpoint); !found || op.Op == nil || !strings.HasPrefix(op.Path, "/") {
				t.Errorf("%s is not usable", op.Endpoint)
			}
			for _, p := range op.Parameters {
				if p.Value == nil || p.Value.Name == "" {
					t.Errorf("%s has a parameter with no name", op.Endpoint)
				}
			}
		}
	})
}

func TestAMisplacedParameterIsNamed(t *testing.T) {
	t.Parallel()
	spec := load(t, header+"paths: {/a: {get: {parameters: [{name: limit, in: querry}, {name: sort}]}}}")
	contains(t, spec.Warnings, `:2: the parameter "limit" is ignored, because its `+"`in`"+` is "querry"`, `"sort" is ignored`)
}
