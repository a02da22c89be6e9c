package recorded

import (
	"regexp"
	"strings"
)

// variable matches {{name}}, as Postman and .http files write it.
var variable = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// variables are those that a file defines. One that only an environment or a script sets stays as written.
type variables struct {
	of     *capture
	values map[string]string
	// room bounds what expansion may add, since variables that repeat each other double at each step.
	room int
}

func newVariables(of *capture) *variables {
	return &variables{of: of, values: map[string]string{}, room: maxBytes}
}

func (v *variables) set(name, value string) {
	if value = strings.TrimSpace(value); isCredential(name) {
		v.of.secrets = append(v.of.secrets, value)
	} else if value != "" {
		v.values[strings.TrimSpace(name)] = value
	}
}

func (v *variables) expand(text string) string {
	const deepest = 4
	for range deepest {
		text = variable.ReplaceAllStringFunc(text, func(written string) string {
			value, ok := v.values[strings.Trim(written, "{} ")]
			if !ok || len(value) > v.room {
				return written
			}
			v.room -= len(value)
			return value
		})
	}
	return text
}
