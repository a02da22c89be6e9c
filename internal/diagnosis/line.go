package diagnosis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// sourceFile is one version of a changed file.
type sourceFile struct {
	lines  []string
	redact func(string) string
}

// line is a changed line. Its surroundings are read from indentation, which serves every language.
type line struct {
	// Location is on head. For a removed line it is the nearest code, and has no Line when there is none.
	report.Location
	in    *sourceFile
	index int
	// lower is the text in lower case, without its indentation.
	lower                   string
	removed, moved, reached bool
}

func newLine(in *sourceFile, index int, at report.Location) line {
	return line{Location: at, in: in, index: index, lower: in.lower(index)}
}

func (s *sourceFile) lower(index int) string {
	text := strings.TrimSpace(s.lines[index])
	return strings.ToLower(text[:min(len(text), longestLine)])
}

// depth is negative for a blank line.
func (s *sourceFile) depth(index int) int {
	text := strings.TrimRight(s.lines[index], " \t\r")
	if text == "" {
		return -1
	}
	return len(text) - len(strings.TrimLeft(text, " \t"))
}

func (l line) text() string { return l.in.redact(strings.TrimSpace(l.in.lines[l.index])) }

var trivia = regexp.MustCompile(`^(//|#|/\*|\*|--|"""|(import|from|package|using)\s|"[\w./-]+"$|(const|let|var) .*= require\(|[^a-z0-9]*$)`)

func (l line) trivial() bool { return trivia.MatchString(l.lower) }

// codeNear is the number of the line of code that is nearest to a place, or 0.
func (s *sourceFile) codeNear(number int) int {
	for distance := range reach {
		for _, near := range []int{number + distance, number - distance} {
			if near >= 1 && near <= len(s.lines) && !trivia.MatchString(s.lower(near-1)) {
				return near
			}
		}
	}
	return 0
}

// reach bounds how far a line's surroundings are read.
const reach = 80

// enclosing lists the lines that open the blocks around this one, the innermost first.
func (l line) enclosing() []string {
	var openers []string
	depth := l.in.depth(l.index)
	for i := l.index - 1; i >= max(l.index-reach, 0) && depth > 0; i-- {
		if d := l.in.depth(i); d >= 0 && d < depth {
			openers, depth = append(openers, l.in.lower(i)), d
		}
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
