package traffic_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

func level(n int) object { return object{"$ref": fmt.Sprint("#/components/schemas/L", n)} }

// nestedInput has operations whose body is L0, where each level is made by wrap from the next.
func nestedInput(t testing.TB, operations, depth int, wrap func(next object) object, last object) traffic.Input {
	t.Helper()
	schemas, paths := object{fmt.Sprint("L", depth): last}, object{}
	for n := range depth {
		schemas[fmt.Sprint("L", n)] = wrap(level(n + 1))
	}
	for n := range operations {
		paths[fmt.Sprint("/filters", n)] = object{"post": object{"requestBody": object{"content": object{"application/json": object{"schema": level(0)}}}}}
	}
	text, _ := json.Marshal(object{"openapi": "3.1.0", "paths": paths, "components": object{"schemas": schemas}})
	in := traffic.Input{Base: loadSpec(t, string(text)), Head: loadSpec(t, string(text))}
	for _, op := range in.Head.Operations {
		in.Picks = append(in.Picks, traffic.Pick{Endpoint: op.Endpoint})
	}
	return in
}

func tenOf(keyword string) func(object) object {
	return func(next object) object { return object{keyword: slices.Repeat([]object{next}, 10)} }
}

// Each of these takes 10^12 steps or has no end, unless the work is bounded.
func TestNestedSchemasArePlannedInBoundedWork(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string]func(next object) object{
		"oneOf":  tenOf("oneOf"),
		"anyOf":  tenOf("anyOf"),
		"allOf":  func(next object) object { return object{"oneOf": []object{tenOf("allOf")(next)}} },
		"not":    func(next object) object { return object{"type": "string", "not": tenOf("oneOf")(next)} },
		"if":     func(next object) object { return object{"if": next, "then": tenOf("anyOf")(next), "else": next} },
		"arrays": func(next object) object { return object{"type": "array", "minItems": 200, "items": next} },
		"names": func(next object) object {
			return object{"type": "object", "minProperties": 200, "propertyNames": level(0), "additionalProperties": next}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := planOf(t, nestedInput(t, 1, 12, wrap, object{"type": "string"}))
			body := plan.Recipes[0].Bodies[0].Node
			if _, isText := body.Sample(0).(string); !isText && strings.HasSuffix(name, "Of") || len(plan.Script()) > 2<<20 {
				t.Errorf("the body is a %s, in a script of %d bytes", body.Kind, len(plan.Script()))
			}
		})
	}
}

func TestAPlanPastItsSizeIsRefusedByName(t *testing.T) {
	t.Parallel()
	wrap := func(next object) object { return object{"type": "array", "minItems": 12, "items": next} }
	_, err := traffic.New(t.Context(), nestedInput(t, 200, 1, wrap, object{"const": strings.Repeat("x", 60000)}))
	if err == nil || !strings.Contains(err.Error(), "POST /filters") {
		t.Errorf("got %v", err)
	}
}

func TestPlanningStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := nestedInput(t, 3, 1, tenOf("oneOf"), object{})
	in.Allow = func(string) bool { cancel(); return true }
	if _, err := traffic.New(ctx, in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkPlanNestedChoices(b *testing.B) {
	for _, depth := range []int{4, 8, 16} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			in := nestedInput(b, 1, depth, tenOf("oneOf"), object{"type": "string"})
			for b.Loop() {
				if _, err := traffic.New(b.Context(), in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
