// Package fix turns a model's proposal into changed files, and refuses what a fix may not be.
package fix

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Edit replaces the one place in a file that holds Old. With no Old, it creates the file.
type Edit struct {
	File     string
	Old, New []string
}

// Format tells a model how to write its answer.
const Format = `Answer with edits in this form, and nothing else:

FILE: path/from/the/root
<<<<<<< SEARCH
whole lines, copied exactly from the file
=======
the lines that replace them
>>>>>>> REPLACE

To create a file, leave the SEARCH part empty.`

// Parse reads the edits of Format, or those of a unified diff, which models write whatever they
// were asked for. They miscount a diff's lines, so only its text is used.
func Parse(answer string) ([]Edit, error) {
	lines := strings.Split(strings.ReplaceAll(answer, "\r\n", "\n"), "\n")
	edits := parseBlocks(lines)
	if len(edits) == 0 {
		edits = parseDiff(lines)
	}
	if len(edits) == 0 {
		return nil, errors.New("it holds no edit")
	}
	if slices.ContainsFunc(edits, func(e Edit) bool { return e.File == "" }) {
		return nil, errors.New("an edit names no file")
	}
	return edits, nil
}

// fileLabel is a FILE line, with whatever Markdown a model puts around it, or a file's name alone.
var fileLabel = regexp.MustCompile("(?i)^[#*` ]*(?:file\\**:[*`\" ]*([^*`\" ].*?)|([^\\s*`]*[./][^\\s*`]*\\w))[*`\": ]*$")

func parseBlocks(lines []string) (edits []Edit) {
	var edit Edit
	var into *[]string
	for _, line := range lines {
		switch marker := strings.TrimSpace(line); {
		case into == nil && strings.HasPrefix(marker, "<<<<<<<"):
			edit.Old, edit.New, into = nil, nil, &edit.Old
		case into == &edit.Old && marker == "=======":
			into = &edit.New
		case into == &edit.New && strings.HasPrefix(marker, ">>>>>>>"):
			edits, into = append(edits, edit), nil
		case into != nil:
			*into = append(*into, line)
		default:
			if name := fileLabel.FindStringSubmatch(marker); name != nil {
				edit.File = name[1] + name[2]
			}
		}
	}
	return edits
}

func parseDiff(lines []string) (edits []Edit) {
	file, inHunk := "", false
	for i, line := range lines {
		header := strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ")
		switch {
		case header:
			file, inHunk = diffPath(lines[i+1]), false
		case strings.HasPrefix(line, "@@") && file != "":
			edits, inHunk = append(edits, Edit{File: file}), true
		case inHunk:
			inHunk = edits[len(edits)-1].take(line)
		}
	}
	for i := range edits {
		edits[i].trimBlankEnd()
	}
	return edits
}

func diffPath(header string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(header, "+++ "), "\t")
	return strings.TrimPrefix(strings.TrimSpace(name), "b/")
}

// take adds a line of a hunk, and reports whether it was one.
func (e *Edit) take(line string) bool {
	// An empty line of context often loses its space.
	if line == "" {
		line = " "
	}
	switch text := line[1:]; line[0] {
	case ' ':
		e.Old, e.New = append(e.Old, text), append(e.New, text)
	case '-':
		e.Old = append(e.Old, text)
	case '+':
		e.New = append(e.New, text)
	case '\\':
	default:
		return false
	}
	return true
}

// trimBlankEnd drops the blank lines that follow a diff, which read as context.
func (e *Edit) trimBlankEnd() {
	for len(e.Old) > 0 && len(e.New) > 0 && e.Old[len(e.Old)-1] == "" && e.New[len(e.New)-1] == "" {
		e.Old, e.New = e.Old[:len(e.Old)-1], e.New[:len(e.New)-1]
	}
}
