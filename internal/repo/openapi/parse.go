package openapi

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// budget counts what a document's files have used of the limits.
// It lives for one call, whose context it holds.
type budget struct {
	ctx                             context.Context
	bytes, values, aliased, visited int
}

// countValue fails past the limit, and once the call is cancelled.
func (b *budget) countValue(file string) error {
	if b.values++; b.values > maxValues {
		return tooManyValues(file, maxValues)
	}
	return b.ctx.Err()
}

// overVisited allows a few passes over each value, and then maxRepeated more.
func (b *budget) overVisited() bool {
	const passes = 4
	return b.visited > passes*(b.values+b.aliased)+maxRepeated
}

var (
	conflictMarker = regexp.MustCompile(`(?m)^<<<<<<< `)
	// An opening brace, after any comments.
	jsonStart = regexp.MustCompile(`^(\s|//[^\n]*\n|/\*(?s:.*?)\*/)*\{`)
)

// parse reads JSON or YAML, whatever the file's name says.
func parse(name string, data []byte, used *budget) (*file, error) {
	if used.bytes += len(data); used.bytes > maxBytes {
		return nil, tooLarge(name)
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, &problem{name, 0, err.Error()}
	}
	f := &file{name: name, used: used, indexes: map[*node]map[string]*node{}}
	if jsonStart.Match(data) {
		f.root, err = parseBraces(f, data, used)
	} else {
		f.root, err = parseYAML(f, data, used)
	}
	if err == nil {
		return f, nil
	}
	if at := conflictMarker.FindIndex(data); at != nil {
		return nil, &problem{name, lineAt(data, at[0]), "this is a merge conflict's marker; resolve the conflict"}
	}
	return nil, pastingMistake(name, data, err)
}

// syntaxError tells a file that may be in the other format from one that is past a limit.
type syntaxError struct{ *problem }

func parseBraces(f *file, data []byte, used *budget) (*node, error) {
	before := *used
	root, err := parseJSON(f, data, used)
	if _, unreadable := errors.AsType[syntaxError](err); !unreadable {
		return root, err
	}
	*used = before
	if root, err = parseJSON(f, withoutComments(data), used); err == nil {
		return root, nil
	}
	*used = before
	if root, yamlErr := parseYAML(f, data, used); yamlErr == nil {
		return root, nil
	}
	return nil, err
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}
