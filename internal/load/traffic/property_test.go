package traffic_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"pgregory.net/rapid"
)

var (
	// Names that change how a value is made, and some that do not.
	fieldNames = []string{"a", "b", "name", "email", "username", "slug", "password", "id", "owner_id", "start_date", "url", "phone", "limit", "code"}
	patterns   = []string{`^[A-Z]{3}-\d{4}$`, `^[a-z][a-z0-9_]{2,15}$`, `^(red|green)-[0-9a-f]+$`, `\d{3}`, `^\+?[1-9]\d{7,14}$`, `^[\w.]+@[a-z]+\.org$`, `^[^\s/]+( [A-Z]\.)?$`}
	formats    = []string{"date", "date-time", "email", "uuid", "uri", "byte", "ipv4", "ipv6", "hostname", "password"}
)

// schemas draws satisfiable schemas in one version's dialect.
type schemas struct {
	*rapid.T
	modern bool
}

func (g schemas) between(low, high int) int { return rapid.IntRange(low, high).Draw(g.T, "n") }
func (g schemas) chance() bool              { return rapid.Bool().Draw(g.T, "chance") }
func (g schemas) among(options []string) string {
	return options[g.between(0, len(options)-1)]
}

func (g schemas) text() object {
	schema := object{"type": "string"}
	switch g.between(0, 4) {
	case 0:
		schema["pattern"], schema["maxLength"] = g.among(patterns), g.between(12, 40)
	case 1:
		schema["format"] = g.among(formats)
	case 2:
		schema["enum"] = []string{"x", "y", "z"}
	case 3:
		schema["example"], schema["maxLength"] = "an example", g.between(1, 30)
	default:
		shortest := g.between(0, 30)
		schema["minLength"], schema["maxLength"] = shortest, shortest+g.between(1, 20)
	}
	return schema
}

func (g schemas) number() object {
	low := g.between(-1000, 1000)
	schema := object{"type": g.among([]string{"integer", "number"})}
	for _, bound := range []struct {
		inclusive, exclusive string
		value                int
	}{{"minimum", "exclusiveMinimum", low}, {"maximum", "exclusiveMaximum", low + g.between(30, 1000)}} {
		switch kind := g.between(0, 2); {
		case kind == 0:
		case kind == 1 && g.modern:
			schema[bound.exclusive] = bound.value
		case kind == 1:
			schema[bound.inclusive], schema[bound.exclusive] = bound.value, true
		default:
			schema[bound.inclusive] = bound.value
		}
	}
	if g.chance() {
		schema["multipleOf"] = []float64{0.5, 2, 7}[g.between(0, 2)]
	}
	return schema
}

func (g schemas) scalar() object {
	return []func() object{g.text, g.text, g.number, func() object { return object{"type": "boolean"} }}[g.between(0, 3)]()
}

func (g schemas) record(depth int, names []string) object {
	properties, required := object{}, []string{}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(g.T, "names") {
		schema := g.any(depth - 1)
		properties[name] = schema
		if g.between(0, 7) == 7 && schema["$ref"] == nil {
			schema["readOnly"] = true
		} else if g.chance() {
			required = append(required, name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}

func (g schemas) any(depth int) object {
	if depth == 0 {
		return g.scalar()
	}
	switch g.between(0, 9) {
	case 0:
		return g.record(depth, fieldNames)
	case 1:
		return object{"type": "array", "items": g.any(depth - 1), "minItems": g.between(0, 3), "maxItems": 3}
	case 2:
		return object{"type": "array", "items": g.number(), "minItems": g.between(1, 3), "uniqueItems": true}
	case 3:
		return object{"allOf": []object{g.record(depth, fieldNames[:7]), g.record(depth, fieldNames[7:])}}
	case 4:
		return object{g.among([]string{"oneOf", "anyOf"}): []object{g.record(depth, fieldNames), g.text(), g.number()}}
	case 5:
		return object{"$ref": "#/components/schemas/" + g.among([]string{"Tree", "Pet", "Either"})}
	case 6:
		return object{"type": "object", "additionalProperties": g.any(depth - 1), "minProperties": g.between(0, 2)}
	case 7:
		if g.modern {
			return []object{
				{"const": "fixed"},
				{"type": []string{"null", "integer"}, "minimum": 5},
				{"anyOf": []object{{"type": "null"}, g.text()}},
				{"type": "array", "prefixItems": []object{g.text(), g.number()}, "minItems": 2},
			}[g.between(0, 3)]
		}
		return object{"type": "integer", "nullable": true, "default": nil}
	}
	return g.scalar()
}

func (g schemas) operation() object {
	parameters := []object{}
	for _, in := range []string{"path", "query", "header", "cookie"} {
		schema := g.scalar()
		if in == "cookie" {
			schema = g.number()
		}
		parameters = append(parameters, object{"name": g.among(fieldNames), "in": in, "required": true, "schema": schema})
	}
	parameters[0]["name"] = "p"
	return object{
		"parameters":  parameters,
		"requestBody": object{"required": true, "content": object{"application/json": object{"schema": g.record(3, fieldNames)}}},
	}
}

const sharedSchemas = `{
  "Tree": {"type": "object", "required": ["children"], "properties": {
    "parent": {"$ref": "#/components/schemas/Tree"}, "children": {"type": "array", "items": {"$ref": "#/components/schemas/Tree"}}}},
  "Pet": {"oneOf": [{"$ref": "#/components/schemas/Cat"}, {"$ref": "#/components/schemas/Dog"}], "discriminator": {"propertyName": "kind"}},
  "Cat": {"type": "object", "required": ["kind", "lives"], "properties": {"kind": {"type": "string"}, "lives": {"type": "integer"}}},
  "Dog": {"type": "object", "required": ["kind", "bark"], "properties": {"kind": {"type": "string"}, "bark": {"type": "string"}}},
  "Either": {"type": "object", "properties": {"x": {"type": "string"}, "y": {"type": "string"}}, "oneOf": [{"required": ["x"]}, {"required": ["y"]}]}
}`

// validator answers 422 to a request that breaks the spec.
func validator(t *testing.T, text string) http.Handler {
	spec, mux := loadSpec(t, text), http.NewServeMux()
	for _, op := range spec.Operations {
		route := &routers.Route{Spec: spec.Doc, Path: op.Template, PathItem: spec.Doc.Paths.Value(op.Template), Method: op.Method, Operation: op.Op}
		mux.HandleFunc(op.String(), func(w http.ResponseWriter, r *http.Request) {
			input := &openapi3filter.RequestValidationInput{
				Request: r, Route: route, PathParams: map[string]string{"p": r.PathValue("p")},
				Options: &openapi3filter.Options{SkipSettingDefaults: true},
			}
			if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			}
		})
	}
	return mux
}

// One k6 run takes many drawn operations, each from its own seed, and repairs none of them.
func TestGeneratedRequestsSatisfyTheirSchemas(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3.0.3", "3.1.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			operations := rapid.Custom(func(t *rapid.T) object { return schemas{t, version == "3.1.0"}.operation() })
			paths := object{}
			for seed := range 100 {
				paths[fmt.Sprintf("/seed%d/{p}", seed)] = object{"post": operations.Example(seed)}
			}
			spec, err := json.Marshal(object{
				"openapi": version, "info": object{"title": "drawn", "version": "1"}, "paths": paths,
				"components": object{"schemas": json.RawMessage(sharedSchemas)},
			})
			if err != nil {
				t.Fatal(err)
			}
			service := validator(t, string(spec))
			rig{spec: string(spec), base: service, head: service}.planned(t).succeeds()
		})
	}
}
