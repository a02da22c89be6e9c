package openapi

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	nbsp         = "\u00a0"
	noBreakSpace = "the line has a no-break space, as text pasted from a web page may; retype the spaces"
)

var (
	fence        = regexp.MustCompile("(?m)^(```|~~~)")
	keyThenSpace = regexp.MustCompile(`^\S+:\x{a0}`)
	// prose may hold no-break spaces on purpose.
	prose = []string{"description", "summary", "title", "example"}
)

// pastingMistake names what a web page or a chat left in a document, where that is why it cannot be parsed.
func pastingMistake(name string, data []byte, err error) error {
	fault, ok := errors.AsType[*problem](err)
	if syntax, isSyntax := errors.AsType[syntaxError](err); isSyntax {
		fault, ok = syntax.problem, true
	}
	if !ok || !strings.Contains(fault.message, "not valid") {
		return err
	}
	if at := fence.FindIndex(data); at != nil && lineAt(data, at[0]) <= fault.line {
		return &problem{name, lineAt(data, at[0]), "the line is a Markdown code fence; remove it, the closing one, and any text outside them"}
	}
	number := 0
	for line := range bytes.Lines(data) {
		// The parser may notice a mistake only on the line after it.
		if number++; (number == fault.line || number == fault.line-1) && bytes.Contains(line, []byte(nbsp)) {
			return &problem{name, number, noBreakSpace}
		}
	}
	return err
}

// swallowsKey recognises `key: value` that YAML read as one text, because its space is a no-break one.
func swallowsKey(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && strings.Contains(n.Value, nbsp) && keyThenSpace.MatchString(n.Value)
}

// noBreakSpaceIn gives the line at which such a space makes a valid mapping mean something else, or 0.
func noBreakSpaceIn(mapping *yaml.Node) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		switch key, value := mapping.Content[i], mapping.Content[i+1]; {
		case key.Style == 0 && (strings.HasPrefix(key.Value, nbsp) || strings.HasSuffix(key.Value, nbsp)) || swallowsKey(key):
			return key.Line
		case slices.Contains(prose, key.Value):
		case value.Line > key.Line && swallowsKey(value), value.Style == 0 && strings.HasPrefix(value.Value, nbsp):
			return value.Line
		}
	}
	return 0
}
