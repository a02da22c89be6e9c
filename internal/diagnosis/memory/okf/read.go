// Package okf reads and writes Open Knowledge Format 0.2: a folder of Markdown files with YAML front
// matter.
package okf

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Reserved reports whether the file is a listing or a log, rather than a concept.
func Reserved(file string) bool {
	name := strings.ToLower(path.Base(file))
	return name == "index.md" || name == "log.md"
}

// Document is a Markdown file. Plain Markdown is one with no fields.
type Document struct {
	Body   string
	fields *yaml.Node
}

var (
	opening = regexp.MustCompile(`\A\s*---[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^(---|\.\.\.)[ \t]*$`)
)

// Parse reads a file however it was saved. It asks nothing of the front matter but that it be YAML.
func Parse(data []byte) (Document, error) {
	decoded, err := textfile.Decode(data)
	if err != nil {
		return Document{}, err
	}
	text := string(decoded)
	start := opening.FindStringIndex(text)
	if start == nil {
		return Document{Body: text}, nil
	}
	end := closing.FindStringIndex(text[start[1]:])
	if end == nil {
		return Document{}, errors.New("its front matter has no closing `---`")
	}
	// The opening line is YAML's own, and keeps the line numbers right.
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text[:start[1]+end[0]]), &root); err != nil {
		return Document{}, fmt.Errorf("its front matter is not YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	document := Document{Body: text[start[1]+end[1]:]}
	if len(root.Content) > 0 {
		document.fields = root.Content[0]
	}
	if f := document.fields; f != nil && f.Kind != yaml.MappingNode && f.Tag != "!!null" {
		return Document{}, errors.New("its front matter is not a list of `key: value` lines")
	}
	return document, nil
}

// Values returns the scalar, or the list's scalars, under a path of keys in any case. A missing key or a
// value of another shape gives none.
func (d Document) Values(keys ...string) []string {
	node := d.fields
	for _, key := range keys {
		node = field(node, key)
	}
	if node == nil {
		return nil
	}
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item = resolve(item); item.Kind == yaml.ScalarNode && item.Tag != "!!null" && strings.TrimSpace(item.Value) != "" {
			values = append(values, strings.TrimSpace(item.Value))
		}
	}
	return values
}

// Value is the first of Values, or "".
func (d Document) Value(keys ...string) string {
	if values := d.Values(keys...); len(values) > 0 {
		return values[0]
	}
	return ""
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, key) {
			return resolve(mapping.Content[i+1])
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}
