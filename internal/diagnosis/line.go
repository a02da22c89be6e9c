package diagnosis

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// site is a line of a file.
type site struct {
	file string
	line int
}

func (s site) location() report.Location { return report.Location{File: s.file, Line: s.line} }

// line is a changed line of code.
type line struct {
	// at is on head. For a removed line it is the nearest code, and its line is 0 when there is none.
	at site
	// was is a removed line's place on base.
	was site
	// twin is the line of head that a removed line became, if any.
	twin site
	// function is where the function around the line starts on head. Its line is 0 outside any.
	function site
	// edit numbers the run of changed lines that this one belongs to.
	edit  int
	in    *sourceFile
	index int
	// lower is the text in lower case, without its indentation.
	lower                   string
	removed, moved, reached bool
	// cosmetic marks a line in which only names, spacing or a comment changed.
	cosmetic bool
}

func (l line) text() string { return l.in.redact(strings.TrimSpace(l.in.lines[l.index])) }

// cited is a line that exists on head, or else one of base that is marked as deleted.
func (l line) cited() report.Location {
	switch {
	case !l.removed:
		return l.at.location()
	case l.twin.line > 0:
		return l.twin.location()
	}
	deleted := report.Location{File: l.was.file, Line: l.was.line, Deleted: true}
	if l.at.line > 0 {
		deleted.Near = new(l.at.location())
	}
	return deleted
}

func (l line) inFunction() bool { return l.function.line > 0 }

// together reports whether two lines are part of one edit, or of one function.
func (l line) together(other line) bool {
	return l.edit == other.edit || l.inFunction() && l.function == other.function
}

// partOf reports whether two lines make one change: they are of one statement, or one edit deleted one of them.
func (l line) partOf(other line) bool {
	if l.removed || other.removed {
		return l.edit == other.edit || l.cited() == other.cited()
	}
	return l.in == other.in && l.in.statement(l.index+1) == other.in.statement(other.index+1)
}

// enclosing lists the lines that open the blocks around this one, the innermost first.
func (l line) enclosing() []string {
	var openers []string
	for _, i := range l.in.openers(l.index) {
		openers = append(openers, l.in.lower(i))
	}
	return openers
}

// repeated is the part of the line that runs for each item of a loop. What gives the loop its items runs once.
func (l line) repeated() string {
	opensBlock := func(text string) bool { return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "{") }
	var next string
	if l.index+1 < len(l.in.lines) {
		next = l.in.lower(l.index + 1)
	}
	comprehension := strings.HasPrefix(next, "for ") && strings.Contains(next, " in ") && !opensBlock(next)
	if comprehension || slices.ContainsFunc(l.enclosing(), loopStart.MatchString) {
		return l.lower
	}
	if at := callback.FindStringIndex(l.lower); at != nil {
		return l.lower[at[1]:]
	}
	switch at := loopStart.FindStringIndex(l.lower); {
	case at == nil || opensBlock(l.lower):
		return ""
	case at[0] == 0 && strings.HasSuffix(l.lower, ";"):
		return l.lower
	default:
		return l.lower[:at[0]]
	}
}

func (l line) inCoroutine() bool {
	return slices.ContainsFunc(l.enclosing(), func(opener string) bool { return strings.HasPrefix(opener, "async def ") })
}

// underLock looks back through the function for a lock that has not been released.
func (l line) underLock() bool {
	depth := l.in.depth(l.index)
	for i := l.index - 1; i >= max(l.index-reach, 0) && depth > 0; i-- {
		d := l.in.depth(i)
		if d < 0 || d > depth {
			continue
		}
		text := l.in.lower(i)
		// A block such as `with lock:` holds it only for the lines inside.
		block := strings.HasSuffix(text, ":") || strings.HasSuffix(text, "{")
		switch {
		case lockTaken.MatchString(text) && (!block || d < depth):
			return true
		case unlocked.MatchString(text) && !strings.HasPrefix(text, "defer "):
			return false
		}
		depth = d
	}
	return false
}
