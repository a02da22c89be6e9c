package diagnosis

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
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
	// partial says that something changed which lines does not hold: a lock file, or the rest of a large diff.
	partial              bool
	baseFiles, headFiles map[string]*sourceFile
	// twins holds the line of head that each removed line became, and the other two the changes by their file.
	twins                map[site]site
	byOldPath, byNewPath map[string]git.Change
}

// ReadChange passes over what it cannot read, since a cause without its line is still of use.
func ReadChange(diff Diff) Change {
	c := Change{
		Diff: diff, baseFiles: map[string]*sourceFile{}, headFiles: map[string]*sourceFile{},
		twins: map[site]site{}, byOldPath: map[string]git.Change{}, byNewPath: map[string]git.Change{},
	}
	for _, change := range diff.Changes {
		c.byOldPath[change.OldPath], c.byNewPath[change.NewPath] = change, change
		c.partial = c.partial || change.Submodule || lockFile.MatchString(change.NewPath)
	}
	reached := map[string]int{}
	for _, spans := range diff.Reach {
		for _, span := range spans {
			reached[span.File] = 1
		}
	}
	changes := slices.DeleteFunc(slices.Clone(diff.Changes), c.irrelevant)
	slices.SortStableFunc(changes, func(a, b git.Change) int { return cmp.Compare(reached[b.NewPath], reached[a.NewPath]) })
	for i, change := range changes {
		if i == mostFiles || len(c.lines) == mostLines {
			c.partial = true
			break
		}
		lines, room := c.linesOf(change, i*largestFile), mostLines-len(c.lines)
		c.lines, c.partial = append(c.lines, lines[:min(len(lines), room)]...), c.partial || len(lines) > room
	}
	c.pairLines()
	return c
}

// A lock file or a spec is full of words that look like signs.
var (
	lockFile = pattern(`[-.]lock(\.\w+)?$`, `(^|/)go\.sum$`)
	wordy    = pattern(lockFile.String(), `(openapi|swagger)[^/]*\.(json|ya?ml)$`)
)

func (c Change) irrelevant(change git.Change) bool {
	file := cmp.Or(change.NewPath, change.OldPath)
	within := func(dir string) bool { return dir != "" && strings.HasPrefix(file, dir+"/") }
	if !within(c.Dir) && slices.ContainsFunc(c.OtherDirs, within) {
		return true
	}
	return change.Binary || change.Submodule || change.Symlink || wordy.MatchString(file) || trace.Inert(file) || c.Ignore != nil && c.Ignore(file)
}

// linesOf numbers the file's edits from firstEdit.
func (c Change) linesOf(change git.Change, firstEdit int) []line {
	file := cmp.Or(change.NewPath, change.OldPath)
	after := c.onHead(change.NewPath)
	var lines []line
	// An edit is known by the line of head at which it begins.
	edits := map[int]int{}
	editAt := func(number int) int {
		if _, known := edits[number]; !known {
			edits[number] = firstEdit + len(edits)
		}
		return edits[number]
	}
	add := func(l line) {
		if l.lower = l.in.lower(l.index); l.in.code[l.index] {
			lines = append(lines, l)
		}
	}
	for _, added := range change.Added {
		for number := added.First; number <= min(added.Last, len(after.lines), added.First+mostLines); number++ {
			add(line{at: site{file, number}, function: site{file, after.function(number)}, edit: editAt(added.First), in: after, index: number - 1})
		}
	}
	before := c.onBase(change.OldPath)
	for _, removed := range change.Removed {
		begins := placeOnHead(removed.First, change)
		near := site{file, after.codeNear(begins)}
		for number := removed.First; number <= min(removed.Last, len(before.lines), removed.First+mostLines); number++ {
			add(line{at: near, was: site{change.OldPath, number}, edit: editAt(begins), in: before, index: number - 1, removed: true})
		}
	}
	return lines
}

func (c Change) onHead(name string) *sourceFile { return c.read(c.Head, c.headFiles, name) }
func (c Change) onBase(name string) *sourceFile { return c.read(c.Base, c.baseFiles, name) }

// read gives a file with no lines for one that cannot be read.
func (c Change) read(files fs.FS, known map[string]*sourceFile, name string) *sourceFile {
	if read, ok := known[name]; ok {
		return read
	}
	read := &sourceFile{redact: c.Redact, functions: map[int]int{}}
	if files == nil || name == "" {
		return read
	}
	known[name] = read
	if info, err := fs.Stat(files, name); err != nil || info.Size() > largestFile {
		return read
	}
	if data, err := fs.ReadFile(files, name); err == nil {
		// Git numbered the lines of these very bytes, so they are not decoded.
		read.setText(name, strings.TrimSuffix(strings.TrimPrefix(string(data), "\ufeff"), "\n"))
	}
	return read
}

// placeOnHead is the number on head of one of base's lines. For a removed line, it is where its edit begins.
func placeOnHead(number int, change git.Change) int {
	at, removed := number, false
	for _, lines := range change.Removed {
		if lines.First <= number {
			at -= min(lines.Last+1, number) - lines.First
			removed = removed || number <= lines.Last
		}
	}
	for _, lines := range change.Added {
		if lines.First < at || lines.First == at && !removed {
			at += lines.Last - lines.First + 1
		}
	}
	return at
}

// relevantTo leaves out cosmetic lines, and those that only other endpoints are known to reach.
func (c Change) relevantTo(endpoint string) []line {
	var relevant []line
	for _, l := range c.lines {
		within := func(span trace.Span) bool {
			return span.File == l.at.file && span.First <= l.at.line && l.at.line <= span.Last
		}
		elsewhere := false
		for _, spans := range c.Reach {
			elsewhere = elsewhere || slices.ContainsFunc(spans, within)
		}
		if l.reached = slices.ContainsFunc(c.Reach[endpoint], within); !l.cosmetic && (l.reached || !elsewhere) {
			relevant = append(relevant, l)
		}
	}
	return relevant
}
