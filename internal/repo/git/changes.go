package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	modeSymlink   = "120000"
	modeSubmodule = "160000"
)

// Change is what happened to one file.
type Change struct {
	// OldPath is empty for an added file, and NewPath for a deleted one.
	OldPath, NewPath string
	// A binary file and a submodule have no line ranges.
	Binary, Submodule, Symlink bool
	// Removed numbers the lines of the old file, and Added those of the new.
	Removed, Added []LineRange
}

// LineRange counts from 1 and includes both ends.
type LineRange struct{ First, Last int }

// Diff is the change between two commits. A run reads it once, from the merge base, and hands it on.
type Diff struct {
	Repo       *Repo
	Base, Head string
	Changes    []Change
}

// Diff reads the change from base to head.
func (r *Repo) Diff(ctx context.Context, base, head string) (Diff, error) {
	changes, err := r.Changes(ctx, base, head)
	return Diff{r, base, head, changes}, err
}

// Changes lists the files that differ between two commits, following renames.
func (r *Repo) Changes(ctx context.Context, base, head string) ([]Change, error) {
	from, to, err := r.resolveBoth(ctx, base, head)
	if err != nil {
		return nil, err
	}
	cmd := command(ctx, r.gitDir, r.environ(), "diff-tree", "-r", "-z", "--raw", "--patch", "--unified=0",
		"--find-renames", "-l5000", "--indent-heuristic", "--no-ext-diff", "--no-textconv", "--no-color",
		"--ignore-submodules=none", "--submodule=short", from, to)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, fmt.Errorf("read the diff: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return nil, explain(ctx, err, "")
	}
	changes, parseErr := parseDiff(bufio.NewReaderSize(stdout, 64<<10))
	_, _ = io.Copy(io.Discard, stdout)
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("read the diff: %w", explain(ctx, err, stderr.String()))
	}
	if parseErr != nil {
		return nil, fmt.Errorf("read the diff: %w", parseErr)
	}
	return changes, nil
}

// parseDiff takes paths from the raw list, where they are never quoted, and lines from the patches
// that follow in the same order. It keeps no file's text, so a diff may be of any size.
func parseDiff(diff *bufio.Reader) ([]Change, error) {
	var changes []Change
	var owners []int // for each patch, its index in changes
	for {
		header, err := diff.ReadString(0)
		if header == "" || header == "\x00" {
			return changes, readPatches(diff, changes, owners)
		}
		if err != nil {
			return nil, err
		}
		change, patches, err := readRawEntry(header, diff)
		if err != nil {
			return nil, err
		}
		for range patches {
			owners = append(owners, len(changes))
		}
		changes = append(changes, change)
	}
}

func readRawEntry(header string, diff *bufio.Reader) (change Change, patches int, err error) {
	fields := strings.Fields(strings.Trim(header, ":\x00"))
	if len(fields) != 5 {
		return Change{}, 0, fmt.Errorf("unexpected entry %q", header)
	}
	oldMode, newMode, status := fields[0], fields[1], fields[4][0]
	change.Submodule = oldMode == modeSubmodule || newMode == modeSubmodule
	change.Symlink = oldMode == modeSymlink || newMode == modeSymlink
	change.OldPath, err = readPath(diff)
	change.NewPath = change.OldPath
	switch status {
	case 'A':
		change.OldPath = ""
	case 'D':
		change.NewPath = ""
	case 'R':
		change.NewPath, err = readPath(diff)
	case 'T': // a change of type is printed as a deletion and an addition
		return change, 2, err
	}
	return change, 1, err
}

func readPath(diff *bufio.Reader) (string, error) {
	path, err := diff.ReadString(0)
	return strings.TrimSuffix(path, "\x00"), err
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func readPatches(diff *bufio.Reader, changes []Change, owners []int) error {
	change := new(Change)
	for continued := false; ; {
		line, more, err := diff.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch {
		case continued:
		case bytes.HasPrefix(line, []byte("diff --git ")):
			if len(owners) == 0 {
				return errors.New("git printed more patches than files")
			}
			change, owners = &changes[owners[0]], owners[1:]
		case bytes.HasPrefix(line, []byte("Binary files ")):
			change.Binary = true
		case bytes.HasPrefix(line, []byte("@@ ")) && !change.Submodule:
			if hunk := hunkHeader.FindStringSubmatch(string(line)); hunk != nil {
				change.Removed = appendRange(change.Removed, hunk[1], hunk[2])
				change.Added = appendRange(change.Added, hunk[3], hunk[4])
			}
		}
		continued = more
	}
}

func appendRange(ranges []LineRange, start, length string) []LineRange {
	first, _ := strconv.Atoi(start)
	count, err := strconv.Atoi(length)
	if err != nil {
		count = 1 // git leaves out a length of one
	}
	if count == 0 {
		return ranges
	}
	return append(ranges, LineRange{first, first + count - 1})
}
