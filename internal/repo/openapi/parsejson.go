package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

type jsonParser struct {
	file    *file
	data    []byte
	decoder *json.Decoder
	used    *budget
	// keys shares one copy of each key, since a few make up most of a document.
	keys   map[string]string
	offset int
	line   int
}

func parseJSON(f *file, data []byte, used *budget) (*node, error) {
	p := &jsonParser{file: f, data: data, decoder: json.NewDecoder(bytes.NewReader(data)), used: used, keys: map[string]string{}, line: 1}
	p.decoder.UseNumber()
	root, err := p.value(0)
	if _, pastLimit := errors.AsType[*problem](err); pastLimit {
		return nil, err
	}
	if err != nil || len(bytes.TrimSpace(data[p.offset:])) > 0 {
		return nil, p.syntaxError()
	}
	return root, nil
}

// syntaxError scans again, because a Decoder's offsets are not from the start of the file.
func (p *jsonParser) syntaxError() error {
	line, cause := p.line, "it ends too soon"
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(p.data, new(json.RawMessage))); ok {
		line, cause = lineAt(p.data, max(0, int(bad.Offset)-1)), bad.Error()
	}
	return syntaxError{&problem{p.file.name, line, fmt.Sprintf("not valid JSON: %s; check the commas, quotes and brackets here and just before", cause)}}
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	end := int(p.decoder.InputOffset())
	p.line += bytes.Count(p.data[p.offset:end], []byte("\n"))
	p.offset = end
	return token, err
}

func (p *jsonParser) value(depth int) (*node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	if err := p.used.countValue(p.file.name); err != nil {
		return nil, err
	}
	n := &node{file: p.file, line: int32(p.line)}
	switch token := token.(type) {
	case string:
		n.kind, n.text = kindString, token
	case json.Number:
		n.kind, n.text = kindNumber, token.String()
	case bool:
		n.kind, n.text = kindBool, strconv.FormatBool(token)
	case json.Delim:
		n.kind = kindList
		if token == '{' {
			n.kind = kindMapping
		}
		return n, p.members(n, depth+1)
	}
	return n, nil
}

func (p *jsonParser) members(n *node, depth int) (err error) {
	if depth > maxDepth {
		return tooDeep(p.file.name, p.line)
	}
	for p.decoder.More() {
		var m member
		if n.kind == kindMapping {
			if m.key, err = p.key(); err != nil {
				return err
			}
		}
		if m.value, err = p.value(depth); err != nil {
			return err
		}
		n.members = append(n.members, m)
	}
	_, err = p.token()
	return err
}

func (p *jsonParser) key() (string, error) {
	token, err := p.token()
	key, _ := token.(string)
	if shared, ok := p.keys[key]; ok {
		return shared, err
	}
	p.keys[key] = key
	return key, err
}

// Strings come first in each pattern, so that nothing inside one is taken for a comment or a comma.
var (
	jsonComment   = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|(?://|#)[^\n]*|/\*(?s:.*?)\*/`)
	trailingComma = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|,\s*[\]}]`)
)

// withoutComments drops the comments and trailing commas that editors allow. Lines keep their numbers.
func withoutComments(data []byte) []byte {
	data = jsonComment.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return slices.Repeat([]byte("\n"), bytes.Count(match, []byte("\n")))
	})
	return trailingComma.ReplaceAllFunc(data, func(match []byte) []byte { return bytes.TrimPrefix(match, []byte(",")) })
}
