package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

type yamlConverter struct {
	file *file
	used *budget
	// anchored holds what each anchor became. An alias shares it, so nothing is ever expanded.
	anchored map[*yaml.Node]converted
}

// converted is a node, with the size and the height that it would have with its aliases written out.
type converted struct {
	*node
	size, height int
}

// cancellable is the only way to stop the YAML parser in the middle of a document.
type cancellable struct {
	ctx  context.Context
	from io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.Read(p)
}

// parseYAML reads the first document of the file that is not empty.
func parseYAML(f *file, data []byte, used *budget) (*node, error) {
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxYAMLMarks {
		return nil, tooManyValues(f.name, maxYAMLMarks)
	}
	c := &yamlConverter{file: f, used: used, anchored: map[*yaml.Node]converted{}}
	decoder := yaml.NewDecoder(cancellable{used.ctx, bytes.NewReader(data)})
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, yamlProblem(f.name, data, err)
		}
		for _, content := range document.Content {
			if swallowsKey(content) {
				return nil, &problem{f.name, content.Line, noBreakSpace}
			}
			if root, err := c.convert(content, 0); err != nil || !root.absent() {
				return root.node, err
			}
		}
	}
}

func yamlProblem(name string, data []byte, err error) *problem {
	line, cause := 0, err.Error()
	if bad, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, cause = bad.Mark.Line, bad.Message
		if line == 0 {
			line = lineAt(data, bad.Mark.Index)
		}
		if start := bad.ContextMark.Line; start != 0 && start != line {
			cause += fmt.Sprintf(" %s that starts on line %d", bad.ContextMsg, start)
		}
	}
	if strings.Contains(cause, "max depth") {
		return tooDeep(name, line)
	}
	return &problem{name, line, fmt.Sprintf("not valid YAML: %s; %s", cause, yamlRemedy(data, line))}
}

// yamlRemedy names the faults that an editor does not show, when one is on the line or just before.
func yamlRemedy(data []byte, line int) string {
	number := 0
	for text := range bytes.Lines(data) {
		switch number++; {
		case number < line-1 || number > line:
		case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
			return fmt.Sprintf("line %d is indented with a tab, so use spaces", number)
		}
	}
	return "check the indentation, close each quote and bracket, and quote text that holds a colon"
}

func (c *yamlConverter) convert(from *yaml.Node, depth int) (converted, error) {
	if from.Kind == yaml.AliasNode {
		return c.alias(from, depth)
	}
	if err := c.used.countValue(c.file.name); err != nil {
		return converted{}, err
	}
	to := converted{node: &node{file: c.file, line: int32(from.Line)}, size: 1}
	if from.Kind == yaml.ScalarNode {
		to.kind, to.text = scalarKind(from), from.Value
	} else if err := c.members(from, &to, depth+1); err != nil {
		return converted{}, err
	}
	if from.Anchor != "" {
		c.anchored[from] = to
	}
	return to, nil
}

// scalarKind leaves dates as the text that they are in JSON.
func scalarKind(n *yaml.Node) kind {
	switch n.ShortTag() {
	case "!!null":
		return kindNull
	case "!!bool":
		return kindBool
	case "!!int", "!!float":
		return kindNumber
	}
	return kindString
}

func (c *yamlConverter) alias(from *yaml.Node, depth int) (converted, error) {
	target, done := c.anchored[from.Alias]
	if !done {
		return target, &problem{c.file.name, from.Line, fmt.Sprintf("the YAML alias *%s is inside its own anchor; use $ref for a recursive schema", from.Value)}
	}
	// Long text counts as many values, since each copy of it ends up in a script.
	const bytesPerValue = 64
	target.size += len(target.text) / bytesPerValue
	if c.used.aliased += target.size; c.used.aliased > maxAliased {
		return target, &problem{c.file.name, from.Line, fmt.Sprintf("YAML aliases expand past the limit of %d values; use $ref in their place", maxAliased)}
	}
	if depth+target.height > maxDepth {
		return target, tooDeep(c.file.name, from.Line)
	}
	return target, nil
}

func (c *yamlConverter) members(from *yaml.Node, to *converted, depth int) error {
	if depth > maxDepth {
		return tooDeep(c.file.name, from.Line)
	}
	to.kind, to.height = kindList, 1
	step := 1
	if from.Kind == yaml.MappingNode {
		to.kind, step = kindMapping, 2
	}
	to.members = make([]member, 0, len(from.Content)/step)
	if line := noBreakSpaceIn(from); line > 0 {
		return &problem{c.file.name, line, noBreakSpace}
	}
	var merged []*node
	for i := 0; i+step <= len(from.Content); i += step {
		var key converted
		var err error
		if to.kind == kindMapping {
			if key, err = c.key(from.Content[i], depth); err != nil {
				return err
			}
		}
		child, err := c.convert(from.Content[i+step-1], depth)
		if err != nil {
			return err
		}
		to.size, to.height = to.size+child.size, max(to.height, child.height+1)
		if key.string() == "<<" {
			merged = append(merged, child.items()...)
		} else {
			to.members = append(to.members, member{key.string(), child.node})
		}
	}
	to.members = inherit(to.members, merged...)
	return nil
}

// key reads a key as text, so that an unquoted 200 or null is a name like any other.
func (c *yamlConverter) key(from *yaml.Node, depth int) (converted, error) {
	if from.Kind == yaml.ScalarNode && from.Anchor == "" {
		return converted{node: &node{kind: kindString, text: from.Value}}, nil
	}
	return c.convert(from, depth)
}

// inherit adds the entries of others whose keys are not there yet.
func inherit(own []member, others ...*node) []member {
	if len(others) == 0 {
		return own
	}
	taken := make(map[string]bool, len(own))
	for _, m := range own {
		taken[m.key] = true
	}
	for _, other := range others {
		for _, m := range other.entries() {
			if !taken[m.key] {
				taken[m.key] = true
				own = append(own, m)
			}
		}
	}
	return own
}
