package fix

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // It is how git names a blob.
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/loadgate/loadgate/internal/text/format"
)

// ErrUnfaithful is the error of a stored patch that does not give what was measured.
var ErrUnfaithful = errors.New("the patch does not give the files that were measured")

// File is a file as a patch leaves it.
type File struct {
	Path string
	// Mode is git's, in octal.
	Mode    string
	Content string
}

// Replay applies a measured patch, which git wrote, to the files that read gives. It trusts the
// patch no more than a model's, since its caller can write to the repository and a worker cannot.
func Replay(diff string, read func(path string) ([]byte, error)) ([]File, error) {
	changes, _, err := gitdiff.Parse(strings.NewReader(diff))
	if err != nil || len(changes) == 0 || len(changes) > mostFiles {
		return nil, ErrUnfaithful
	}
	files := make([]File, len(changes))
	for i, change := range changes {
		if files[i], err = replay(change, read); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func replay(change *gitdiff.File, read func(path string) ([]byte, error)) (_ File, err error) {
	file := File{Path: change.NewName, Mode: fmt.Sprintf("%o", uint32(change.OldMode|change.NewMode))}
	inPlace := change.IsNew || change.OldName == change.NewName && (change.NewMode == 0 || change.NewMode == change.OldMode)
	if !inPlace || file.Mode != "100644" && file.Mode != "100755" {
		return File{}, ErrUnfaithful
	}
	if what := (Guard{}).protects(file.Path); what != "" && (!(Guard{}).AllowsNumbers(file.Path) || !changesOnlyNumbers(change)) {
		return File{}, fmt.Errorf("it changes %s, which %w", what, ErrForbidden)
	}
	var before []byte
	if !change.IsNew {
		if before, err = read(file.Path); err != nil {
			return File{}, err
		}
	}
	var after bytes.Buffer
	if gitdiff.Apply(&after, bytes.NewReader(before), change) != nil || !utf8.Valid(after.Bytes()) || !isBlob(after.Bytes(), change.NewOIDPrefix) {
		return File{}, fmt.Errorf("%w, in %s", ErrUnfaithful, format.Quote(file.Path))
	}
	file.Content = after.String()
	return file, nil
}

var number = regexp.MustCompile(`\d+`)

func changesOnlyNumbers(change *gitdiff.File) bool {
	for _, fragment := range change.TextFragments {
		var before, after string
		for _, line := range fragment.Lines {
			if line.Old() {
				before += line.Line
			}
			if line.New() {
				after += line.Line
			}
		}
		if number.ReplaceAllString(before, "0") != number.ReplaceAllString(after, "0") {
			return false
		}
	}
	return !change.IsNew && !change.IsBinary
}

// isBlob reports whether git's name for the content starts with the digits.
func isBlob(content []byte, digits string) bool {
	name := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)) //nolint:gosec // As above.
	return digits != "" && strings.HasPrefix(fmt.Sprintf("%x", name), digits)
}
