package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// reader turns the raw YAML tree into a Config. Its methods never stop at a mistake: they note it
// and return a default, so that one pass reports them all.
type reader struct {
	file  string
	lines []string
	// partial allows a config that does not say how to run the service.
	partial  bool
	sections []*section
	mistakes []*Mistake
	// missing is reported only when nothing else is wrong, since a misspelt key is also a missing one.
	missing  []*Mistake
	warnings []string
}

func (r *reader) fail(line int, key, message string) {
	r.mistakes = append(r.mistakes, &Mistake{File: r.file, Line: line, Key: key, Message: message})
}

func (r *reader) finish() error {
	for _, s := range r.sections {
		s.refuseUnknownKeys()
	}
	if len(r.mistakes) > 0 {
		return joinMistakes(r.mistakes)
	}
	return joinMistakes(r.missing)
}

// value is one place in the raw config.
type value struct {
	reader *reader
	// node is nil when the key is absent or has no value.
	node *yaml.Node
	// name is the last part of the dotted key.
	name, key string
	line      int
	// onlyAnchor marks `key: &text`, which YAML reads as an anchor on nothing.
	onlyAnchor bool
}

func (v value) failf(format string, args ...any) {
	v.reader.fail(v.line, v.key, fmt.Sprintf(format, args...))
}

// require asks for a value that has no default.
func (v value) require(remedy string) value {
	if v.node == nil || (v.node.Kind == yaml.ScalarNode && strings.TrimSpace(v.node.Value) == "") {
		v.reader.missing = append(v.reader.missing, &Mistake{File: v.reader.file, Line: v.line, Key: v.key, Message: "is required; " + remedy})
	}
	return v
}

// given tells a section with something in it from an absent or an empty one.
func (v value) given() bool {
	if v.node == nil || v.node.Kind == yaml.ScalarNode {
		return v.node != nil && v.node.Value != ""
	}
	for i, child := range v.node.Content {
		if (v.node.Kind == yaml.SequenceNode || i%2 == 1) && v.holding(child).given() {
			return true
		}
	}
	return false
}

func (v value) holding(node *yaml.Node) value {
	if v.node = resolve(node); isNull(v.node) {
		v.node, v.onlyAnchor = nil, v.node.Anchor != ""
	}
	return v
}

func (v value) child(name string) value {
	return value{reader: v.reader, name: name, key: strings.TrimPrefix(v.key+"."+name, "."), line: v.line}
}

// items reads a list, or a single value as a list of one.
func (v value) items() []value {
	if v.node == nil {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	var items []value
	for _, node := range v.node.Content {
		item := v.holding(node)
		item.line = node.Line
		items = append(items, item)
	}
	return items
}

// entries reads a mapping in the file's order, followed by what its << keys bring in.
func (v value) entries() []value {
	if v.node == nil || (v.node.Kind != yaml.MappingNode && !v.given()) {
		return nil
	}
	if v.node.Kind == yaml.ScalarNode && oddSpace.MatchString(v.node.Value) {
		v.reader.fail(v.node.Line, v.key, "the line "+plainSpaces)
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.failf("expected `key: value` lines, with a space after each colon, but found %s", describe(v.node))
		return nil
	}
	var entries, merged []value
	lineOf := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := resolve(pair[0])
		entry := v.child(strings.TrimSpace(key.Value)).holding(pair[1])
		entry.line = pair[0].Line
		switch problem := v.keyProblem(key, entry); {
		case key.ShortTag() == "!!merge":
			for _, source := range entry.items() {
				source.key = v.key
				merged = append(merged, source.entries()...)
			}
		case problem != "":
			v.reader.fail(entry.line, v.key, problem)
		case lineOf[entry.name] != 0:
			entry.failf("is already set on line %d; keep one, or join the two", lineOf[entry.name])
		default:
			lineOf[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	for _, entry := range merged {
		if lineOf[entry.name] == 0 {
			lineOf[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries
}

var (
	curlyQuoted = regexp.MustCompile(`^[“”‘’„«]`)
	oddSpace    = regexp.MustCompile(`^[\x{a0}\x{200b}\x{202f}\x{3000}]|:[\x{a0}\x{200b}\x{202f}\x{3000}]`)
)

// keyProblem never quotes the key: in {password:abc} and {password: ab,cd} it is the secret.
func (v value) keyProblem(key *yaml.Node, entry value) string {
	switch {
	case key.Kind != yaml.ScalarNode:
		return "a key must be text; put quotes around a value that starts with { or ["
	case key.Style != 0:
		return ""
	case curlyQuoted.MatchString(key.Value):
		return "a key " + straightQuotes
	case oddSpace.MatchString(key.Value):
		return "the line " + plainSpaces
	case entry.node == nil && !v.reader.colonFollows(key):
		return "an entry has no value; " + spaceAfterKey + ", and quotes around a value that holds a comma"
	}
	return ""
}

func (r *reader) colonFollows(key *yaml.Node) bool {
	if key.Line < 1 || key.Line > len(r.lines) {
		return false
	}
	line := []rune(r.lines[key.Line-1])
	rest, found := strings.CutPrefix(string(line[min(max(key.Column-1, 0), len(line)):]), key.Value)
	return found && strings.HasPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), ":")
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// section is a mapping with fixed keys. The valid keys are those that get is asked for, so there
// is no second list of them to keep in step.
type section struct {
	value
	found []value
	valid []string
}

func (v value) section() *section {
	s := &section{value: v, found: v.entries()}
	v.reader.sections = append(v.reader.sections, s)
	return s
}

func (s *section) get(name string) value {
	if !slices.Contains(s.valid, name) {
		s.valid = append(s.valid, name)
	}
	for _, entry := range s.found {
		if entry.name == name {
			return entry
		}
	}
	return s.child(name)
}

// need is get for a key that a section must have unless it is empty.
func (s *section) need(name, remedy string) value {
	if !s.given() {
		return s.get(name)
	}
	return s.get(name).require(remedy)
}

func (s *section) refuseUnknownKeys() {
	for _, entry := range s.found {
		holdsAnchors := s.key == "" && strings.HasPrefix(entry.name, "x-")
		if !holdsAnchors && !slices.Contains(s.valid, entry.name) {
			entry.failf("unknown key; %s", s.advise(entry.name))
		}
	}
}

func (s *section) advise(name string) string {
	if match, ok := nearest(name, s.valid); ok {
		return fmt.Sprintf("did you mean %q?", match)
	}
	valid := "valid here: " + strings.Join(s.valid, ", ")
	if outer, inner, dotted := strings.Cut(name, "."); dotted && slices.Contains(s.valid, outer) {
		return fmt.Sprintf("write %s: on its own line, and %s: indented under it", outer, inner)
	}
	for _, other := range s.reader.sections {
		if slices.Contains(other.valid, name) {
			place := "under " + other.key
			if other.key == "" {
				place = "at the top level"
			}
			return fmt.Sprintf("%q belongs %s, so check the indentation (%s)", name, place, valid)
		}
	}
	return valid
}
