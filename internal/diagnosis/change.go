package diagnosis

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/report"
)

// A larger diff is read only so far, starting with the files that endpoints are known to reach.
const mostFiles, mostLines, largestFile, longestLine = 100, 1500, 1 << 20, 400

// Diff is where a Change is read from.
type Diff struct {
	Changes    []git.Change
	Base, Head fs.FS
	// Paths are head's files.
	Paths []string
	// Reach is the changed code that each endpoint is known to run.
	Reach map[string][]trace.Span
	// Dir is the service's folder, and OtherDirs are those of all the repository's services.
	Dir       string
	OtherDirs []string
	// Ignore names files that do not count, and Redact hides secrets.
	Ignore func(path string) bool
	Redact func(string) string
}

// Change is the changed lines that may run in the service. Its zero value has none. The diff's
// files must stay open while it is in use.
type Change struct {
	Diff
	lines []line
}

// ReadChange passes over what it cannot read, since a cause without its line is still of use.
func ReadChange(diff Diff) Change {
	c := Change{Diff: diff}
	reached := map[string]int{}
	for _, spans := range diff.Reach {
		for _, span := range spans {
			reached[span.File] = 1
		}
	}
	changes := slices.DeleteFunc(slices.Clone(diff.Changes), c.irrelevant)
	slices.SortStableFunc(changes, func(a, b git.Change) int { return cmp.Compare(reached[b.NewPath], reached[a.NewPath]) })
	for _, change := range changes[:min(len(changes), mostFiles)] {
		if lines := c.linesOf(change); len(c.lines) < mostLines {
			c.lines = append(c.lines, lines[:min(len(lines), mostLines-len(c.lines))]...)
		}
	}
	return c
}

// wordy is a lock file or a spec, which is full of words that look like signs.
var wordy = pattern(`[-.]lock(\.\w+)?$`, `(^|/)go\.sum$`, `(openapi|swagger)[^/]*\.(json|ya?ml)$`)

func (c Change) irrelevant(change git.Change) bool {
	file := cmp.Or(change.NewPath, change.OldPath)
	within := func(dir string) bool { return dir != "" && strings.HasPrefix(file, dir+"/") }
	if !within(c.Dir) && slices.ContainsFunc(c.OtherDirs, within) {
		return true
	}
	return change.Binary || change.Submodule || change.Symlink || wordy.MatchString(file) || trace.Inert(file) || c.Ignore != nil && c.Ignore(file)
}

func (c Change) linesOf(change git.Change) []line {
	file := cmp.Or(change.NewPath, change.OldPath)
	var added, removed []line
	after := c.read(c.Head, change.NewPath)
	for _, lines := range change.Added {
		for number := lines.First; number <= min(lines.Last, len(after.lines)); number++ {
			added = append(added, newLine(after, number-1, report.Location{File: file, Line: number}))
		}
	}
	if len(change.Removed) > 0 {
		before := c.read(c.Base, change.OldPath)
		for _, lines := range change.Removed {
			at := report.Location{File: file, Line: after.codeNear(placeOnHead(lines.First, change))}
			for number := lines.First; number <= min(lines.Last, len(before.lines)); number++ {
				gone := newLine(before, number-1, at)
				gone.removed = true
				removed = append(removed, gone)
			}
		}
	}
	markMoved(added, removed)
	return slices.DeleteFunc(append(added, removed...), line.trivial)
}

func (c Change) read(files fs.FS, name string) *sourceFile {
	read := &sourceFile{redact: c.Redact}
	if info, err := fs.Stat(files, name); name == "" || err != nil || info.Size() > largestFile {
		return read
	}
	if data, err := fs.ReadFile(files, name); err == nil {
		// Git numbered the lines of these very bytes, so they are not decoded.
		read.lines = strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(data), "\ufeff"), "\n"), "\n")
	}
	return read
}

// placeOnHead is the line of head that now stands where a removal began.
func placeOnHead(first int, change git.Change) int {
	kept := first - 1
	for _, lines := range change.Removed {
		if lines.First < first {
			kept -= lines.Last - lines.First + 1
		}
	}
	at := kept + 1
	for _, lines := range change.Added {
		if lines.First < at {
			at += lines.Last - lines.First + 1
		}
	}
	return at
}

func markMoved(added, removed []line) {
	for _, sides := range [][2][]line{{added, removed}, {removed, added}} {
		others := map[string]bool{}
		for _, l := range sides[1] {
			others[l.lower] = true
		}
		for i := range sides[0] {
			sides[0][i].moved = others[sides[0][i].lower]
		}
	}
}

// relevantTo leaves out the lines that only other endpoints are known to reach.
func (c Change) relevantTo(endpoint string) []line {
	var relevant []line
	for _, l := range c.lines {
		within := func(span trace.Span) bool { return span.File == l.File && span.First <= l.Line && l.Line <= span.Last }
		elsewhere := false
		for _, spans := range c.Reach {
			elsewhere = elsewhere || slices.ContainsFunc(spans, within)
		}
		if l.reached = slices.ContainsFunc(c.Reach[endpoint], within); l.reached || !elsewhere {
			relevant = append(relevant, l)
		}
	}
	return relevant
}
