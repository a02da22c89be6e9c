package slashcmd

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

const (
	name     = "/loadtest"
	maxWords = 1000
)

// Find returns the words after /loadtest on the first line of a comment that starts with it,
// outside quotes, code and HTML. The words come back with single spaces between them.
func Find(comment string) (words string, ok bool) {
	if !strings.Contains(strings.ToLower(comment), name) {
		return "", false
	}
	source := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(comment))
	return findIn(goldmark.DefaultParser().Parse(text.NewReader(source)), source)
}

func findIn(node ast.Node, source []byte) (words string, ok bool) {
	switch node.Kind() {
	case ast.KindParagraph, ast.KindTextBlock, ast.KindHeading:
		return findInProse(node, source)
	// A quote is searched because Markdown makes the line right after it part of it, with no ">".
	case ast.KindDocument, ast.KindList, ast.KindListItem, ast.KindBlockquote:
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			if words, ok := findIn(child, source); ok {
				return words, true
			}
		}
	}
	return "", false
}

// findInProse looks only at plain text, since a code span or an HTML comment can run over lines.
func findInProse(block ast.Node, source []byte) (words string, ok bool) {
	for child := block.FirstChild(); child != nil; child = child.NextSibling() {
		plain, isText := child.(*ast.Text)
		if !isText {
			continue
		}
		start := plain.Segment.Start
		if !startsLine(source, start) {
			continue
		}
		line, _, _ := strings.Cut(string(source[start:]), "\n")
		fields := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		if len(fields) > 0 && strings.EqualFold(fields[0], name) {
			return strings.Join(fields[1:min(len(fields), maxWords)], " "), true
		}
	}
	return "", false
}

func startsLine(source []byte, offset int) bool {
	for offset > 0 && (source[offset-1] == ' ' || source[offset-1] == '\t') {
		offset--
	}
	return offset == 0 || source[offset-1] == '\n'
}
