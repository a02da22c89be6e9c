package values

import (
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// maxVisits bounds one check of a value against its schema.
const maxVisits = 5000

// accepts validates a value. The validator tries every branch of every choice, which takes
// exponential time where choices nest and never ends where a schema is a branch of itself. Such a
// schema accepts anything here, and the service is left to judge.
func accepts(schema *openapi3.Schema, value Value) bool {
	accepted, _ := check(schema, value)
	return accepted
}

// check is accepts, with the number of steps that it took.
func check(schema *openapi3.Schema, value Value) (accepted bool, steps int) {
	if !affordable(schema, value, &steps) {
		return true, steps
	}
	return schema.VisitJSON(value, openapi3.VisitAsRequest(), openapi3.FailFast()) == nil, steps
}

// affordable walks where the validator would, and gives up after maxVisits steps.
func affordable(s *openapi3.Schema, value Value, steps *int) bool {
	if *steps++; s == nil || *steps > maxVisits {
		return false
	}
	all := func(value Value, refs ...*openapi3.SchemaRef) bool {
		return !slices.ContainsFunc(refs, func(ref *openapi3.SchemaRef) bool { return ref != nil && !affordable(ref.Value, value, steps) })
	}
	if !all(value, s.AllOf...) || !all(value, s.OneOf...) || !all(value, s.AnyOf...) || !all(value, s.Not, s.If, s.Then, s.Else) {
		return false
	}
	switch container := value.(type) {
	case map[string]Value:
		for name, field := range container {
			if !all(field, s.Properties[name], s.AdditionalProperties.Schema) || !all(name, s.PropertyNames) {
				return false
			}
		}
	case []Value:
		for _, item := range container {
			if !all(item, s.Items, s.Contains) || !all(item, s.PrefixItems...) {
				return false
			}
		}
	}
	return true
}
