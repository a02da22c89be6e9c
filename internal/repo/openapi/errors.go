package openapi

import (
	"errors"
	"fmt"
)

// The limits hold for a document and the files that it refers to, taken together. GitHub's own
// description fits, even in the form that has every $ref written out.
const (
	maxBytes  = 100 << 20
	maxValues = 4_000_000
	maxDepth  = 200
	maxFiles  = 10_000
	// maxAliased bounds the values that YAML aliases stand for.
	maxAliased = 1_000_000
	// maxRepeated bounds the values that are copied because a $ref to them cannot share them.
	maxRepeated = 1_000_000
	// maxYAMLMarks bounds a YAML file before it is parsed, since the parser holds all of it at once.
	maxYAMLMarks = 2_500_000
)

// errNotDocument marks something that was read and is no OpenAPI document, such as a web page.
var errNotDocument = errors.New("not an OpenAPI document")

// problem is a fault at a place in a document. Its message ends with the remedy.
type problem struct {
	file string
	// line is 0 when the fault is the whole file's.
	line    int
	message string
}

func (p *problem) Error() string {
	if p.line == 0 {
		return p.file + ": " + p.message
	}
	return fmt.Sprintf("%s:%d: %s", p.file, p.line, p.message)
}

func (n *node) problem(format string, args ...any) *problem {
	return &problem{n.file.name, int(n.line), fmt.Sprintf(format, args...)}
}

const splitRemedy = "give `openapi:` a document with only this service's operations"

func tooLarge(name string) *problem {
	return &problem{name, 0, fmt.Sprintf("the document is larger than the limit of %d MiB; %s", maxBytes>>20, splitRemedy)}
}

func tooManyValues(name string, limit int) *problem {
	return &problem{name, 0, fmt.Sprintf("the document holds more than the limit of %d values; %s", limit, splitRemedy)}
}

func tooDeep(name string, line int) *problem {
	return &problem{name, line, fmt.Sprintf("the nesting depth is past the limit of %d; move inner schemas to components and use $ref", maxDepth)}
}
