package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

const (
	maxFileBytes = 1 << 20
	// maxNodes and maxDepth apply once aliases are expanded, so they also stop one that holds itself.
	maxNodes = 100_000
	maxDepth = 64
)

// load parses the file's YAML. The root is nil when the file is empty, or after a mistake.
func (r *reader) load(data []byte) *yaml.Node {
	if len(data) > maxFileBytes {
		r.fail(0, "", fmt.Sprintf("the file is larger than %d MiB; is it the config?", maxFileBytes>>20))
		return nil
	}
	text, err := textfile.Decode(data)
	if err != nil {
		r.fail(0, "", err.Error())
		return nil
	}
	r.lines = strings.Split(string(text), "\n")
	for i, line := range r.lines {
		// An editor's stray tab on an empty line, or before a comment, is not indentation.
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(line, "\t") && (trimmed == "" || trimmed[0] == '#') {
			r.lines[i] = ""
		}
	}
	root := r.onlyDocument(strings.Join(r.lines, "\n"))
	if budget := maxNodes; root != nil && !fits(root, 0, &budget) {
		r.fail(0, "", fmt.Sprintf("with its aliases expanded, the file has more than %d values or %d levels; does an anchor refer to itself?", maxNodes, maxDepth))
		return nil
	}
	return root
}

func (r *reader) onlyDocument(text string) (root *yaml.Node) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			r.failSyntax(err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			r.fail(document.Line, "", "a second YAML document starts here; remove the --- line")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func fits(node *yaml.Node, depth int, budget *int) bool {
	node = resolve(node)
	if *budget -= 1 + len(node.Value)/1024; *budget < 0 || depth > maxDepth {
		return false
	}
	for _, child := range node.Content {
		if !fits(child, depth+1, budget) {
			return false
		}
	}
	return true
}

func resolve(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

const (
	straightQuotes = `has curly quotes, which YAML reads as text; use straight ones: "..."`
	plainSpaces    = "has a no-break or invisible space, as text pasted from a web page may; retype the spaces"
	spaceAfterKey  = "put a colon and a space between a key and its value"
)

// syntaxHints recognise, in one line, the usual reasons why a file is not YAML.
var syntaxHints = []struct {
	shape *regexp.Regexp
	hint  string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab; YAML needs spaces"},
	{regexp.MustCompile("^\\s*```"), "the line is a Markdown code fence; remove it, and the closing one"},
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the line is the marker of a merge conflict; resolve it"},
	{regexp.MustCompile(`^[^#"']*[\x{a0}\x{200b}\x{202f}\x{3000}]`), "the line " + plainSpaces},
	{regexp.MustCompile(`^[^#"']*[“”‘’„]`), "the line " + straightQuotes},
	{regexp.MustCompile(`[\[{,]\s*([\w-]+:\s+)?[^\s"'\[{][^"',:]*(:[^\s"',][^"',:]*)*\{`), `inside [ ] or { }, put quotes around a value that holds braces, as in "${NAME}" or "GET /orders/{id}"`},
	{regexp.MustCompile("(^\\s*(- +)?|: +|[\\[,] *)([@`%]|\\*([\\s*./]|$))"), "put quotes around text that starts with *, @, % or `, as in \"* /admin/**\""},
	{regexp.MustCompile(`^\s*[\w-]+(:[^\s:]|\s*=)`), spaceAfterKey},
	{regexp.MustCompile(`^\s*[\w-]+: +[^\s"'\[{#][^#]*:(\s|$)`), "put quotes around a value that holds a colon and a space"},
}

// failSyntax words a parser's error. It quotes nothing from the file, which may hold a password.
func (r *reader) failSyntax(err error) {
	var syntax *yaml.LoadError
	if !errors.As(err, &syntax) {
		r.fail(0, "", "the file is not valid YAML")
		return
	}
	line := min(max(syntax.Mark.Line, 1), len(r.lines))
	start := min(max(syntax.ContextMark.Line, 1), len(r.lines))
	failAt := func(line int, message string) { r.fail(line, keyAt(r.lines, line), message) }
	if strings.Contains(syntax.Message, "unknown anchor") {
		failAt(line, "the alias names no anchor above it; put quotes around text that starts with *")
		return
	}
	// The parser may notice a mistake only on the line after it.
	for _, suspect := range []int{line, previousLine(r.lines, line)} {
		for _, h := range syntaxHints {
			if h.shape.MatchString(r.lines[suspect-1]) {
				failAt(suspect, h.hint)
				return
			}
		}
	}
	switch {
	case strings.Contains(syntax.Message, "escape"), strings.Contains(syntax.Message, "hexdecimal"):
		failAt(line, `a backslash inside "..." starts an escape; use single quotes, or write \\`)
	case strings.Contains(syntax.ContextMsg, "quoted"):
		failAt(start, "the quote that opens here is never closed")
	case strings.Contains(syntax.ContextMsg, "flow") && syntax.ContextMark.Line > 0:
		failAt(start, "the [ or { here is not closed, or a comma is missing inside it")
	case strings.Contains(syntax.ContextMsg, "simple key"):
		failAt(start, spaceAfterKey)
	default:
		failAt(line, "not valid YAML ("+syntax.Message+"); check the indentation and the quotes, here and on the line above")
	}
}

func previousLine(lines []string, line int) int {
	for n := line - 1; n > 0; n-- {
		if trimmed := strings.TrimSpace(lines[n-1]); trimmed != "" && trimmed[0] != '#' {
			return n
		}
	}
	return line
}

var keyLine = regexp.MustCompile(`^(\s*)([\w-]+):(\s|$)`)

// keyAt tells from the indentation alone which key a line belongs to.
func keyAt(lines []string, line int) string {
	var key string
	text := lines[line-1]
	depth := len(text) - len(strings.TrimLeft(text, " \t-"))
	for n := line; n > 0; n-- {
		if m := keyLine.FindStringSubmatch(lines[n-1]); m != nil && (n == line || len(m[1]) < depth) {
			key, depth = strings.TrimSuffix(m[2]+"."+key, "."), len(m[1])
		}
	}
	return key
}
