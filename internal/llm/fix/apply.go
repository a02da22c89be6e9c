package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/loadgate/loadgate/internal/text/format"
)

// A fix is small enough to review in a comment.
const (
	mostFiles = 3
	mostLines = 80
	mostBytes = 16 << 10
)

// Apply returns the new content of each file that the edits change. An error is a clause about the
// patch, and is ErrForbidden when it touches what the guard protects.
func Apply(head fs.FS, edits []Edit, guard Guard) (map[string][]byte, error) {
	for i := range edits {
		edits[i].File = strings.TrimPrefix(edits[i].File, "./")
		if err := guard.check(head, edits[i].File); err != nil {
			return nil, err
		}
	}
	if err := checkSize(edits); err != nil {
		return nil, err
	}
	before, after := map[string]string{}, map[string][]byte{}
	for _, edit := range edits {
		if _, seen := after[edit.File]; !seen {
			content, err := read(head, edit.File)
			if err != nil {
				return nil, err
			}
			before[edit.File], after[edit.File] = string(content), content
		}
		changed, err := edit.applyTo(string(after[edit.File]))
		if err != nil {
			return nil, fmt.Errorf("it does not apply to %s: %w", format.Quote(edit.File), err)
		}
		after[edit.File] = []byte(changed)
	}
	maps.DeleteFunc(after, func(file string, content []byte) bool { return string(content) == before[file] })
	if len(after) == 0 {
		return nil, errors.New("it changes nothing")
	}
	return after, nil
}

func checkSize(edits []Edit) error {
	files, lines, bytes := map[string]bool{}, 0, 0
	for _, edit := range edits {
		files[edit.File] = true
		lines += missingFrom(edit.Old, edit.New) + missingFrom(edit.New, edit.Old)
		bytes += len(strings.Join(edit.New, "\n"))
	}
	if len(files) > mostFiles || lines > mostLines || bytes > mostBytes {
		return fmt.Errorf("it is too large: a fix changes at most %d lines in %d files", mostLines, mostFiles)
	}
	return nil
}

func missingFrom(lines, others []string) int {
	return len(slices.DeleteFunc(slices.Clone(others), func(line string) bool { return slices.Contains(lines, line) }))
}

// read gives nothing for a file that does not exist yet.
func read(head fs.FS, file string) ([]byte, error) {
	content, err := fs.ReadFile(head, file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || !utf8.Valid(content) || slices.Contains(content, 0):
		return nil, fmt.Errorf("%s is not a text file", format.Quote(path.Clean(file)))
	default:
		return content, nil
	}
}

// applyTo keeps the file's byte-order mark and line ends.
func (e Edit) applyTo(content string) (string, error) {
	const mark = "\ufeff"
	text, marked := strings.CutPrefix(content, mark)
	end := "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	lines := slices.Collect(strings.Lines(text))
	at, err := e.find(lines)
	if err != nil {
		return "", err
	}
	var replacement []string
	for _, line := range e.New {
		replacement = append(replacement, line+end)
	}
	text = strings.Join(slices.Replace(lines, at, at+len(e.Old), replacement...), "")
	if marked {
		text = mark + text
	}
	return text, nil
}

func (e Edit) find(lines []string) (int, error) {
	switch {
	case len(e.Old) == 0 && len(lines) > 0:
		return 0, errors.New("the file exists, and the edit names no lines to replace")
	case len(lines) == 0 && len(e.Old) > 0:
		return 0, errors.New("there is no such file")
	}
	same := func(a, b string) bool { return strings.TrimRight(a, " \t\r\n") == strings.TrimRight(b, " \t") }
	var places []int
	for at := 0; at+len(e.Old) <= len(lines); at++ {
		if slices.EqualFunc(lines[at:at+len(e.Old)], e.Old, same) {
			places = append(places, at)
		}
	}
	switch len(places) {
	case 0:
		return 0, errors.New("the lines to replace are not there")
	case 1:
		return places[0], nil
	default:
		return 0, errors.New("the lines to replace are there more than once")
	}
}
