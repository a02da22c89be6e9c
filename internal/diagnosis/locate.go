package diagnosis

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// What each reason to suspect a line counts for. A line is named in the cause from `named` up.
const (
	inTrace, quoted, signed, reached, nearTrace, pointed, alone, named = 8, 5, 4, 3, 2, 2, 3, 3
)

type suspect struct {
	line
	score float64
	// linked says that more speaks for the line than that the endpoint reaches it.
	linked bool
}

// locate lists the lines that may be cited, which are code on head. A cause in the database cites none
// that has nothing to do with its statement, unless the change is so small that there is no other.
func (in *inquiry) locate(h *hypothesis, lines []line, change Change) []suspect {
	return slices.DeleteFunc(in.rank(h, lines, in.frames(change)), func(s suspect) bool { return s.Line == 0 || h.inDatabase && !s.linked })
}

// rank orders the lines by how well each fits the cause.
func (in *inquiry) rank(h *hypothesis, lines []line, frames []report.Location) []suspect {
	var subjects string
	for _, e := range h.evidence {
		if e.Source != fromDiff {
			subjects += strings.ToLower(e.Subject) + "\n"
		}
	}
	small := len(lines) <= 12 && !slices.ContainsFunc(lines, func(l line) bool { return l.File != lines[0].File })
	suspects := make([]suspect, len(lines))
	issues := func(line) float64 { return 0 }
	if h.inDatabase {
		issues = in.statementScorer(h)
	}
	for i, l := range lines {
		own := issues(l) + sum(
			when(small, alone), when(h.points.shows(l), pointed), when(spells(l, subjects), quoted),
			when(slices.ContainsFunc(h.signed, func(s line) bool { return s.in == l.in && s.index == l.index }), signed),
		)
		score := own + traceScore(l, frames) + in.likeness(l) + when(l.reached, reached)
		suspects[i] = suspect{l, score, own > pointed}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.score, a.score) })
	return suspects
}

func when(holds bool, score float64) float64 {
	if holds {
		return score
	}
	return 0
}

func sum(scores ...float64) (total float64) {
	for _, score := range scores {
		total += score
	}
	return total
}

// likeness breaks ties, towards an added call inside a function that is named after the endpoint.
func (in *inquiry) likeness(l line) float64 {
	around := strings.ToLower(l.File) + strings.Join(l.enclosing(), " ")
	namesake := slices.ContainsFunc(strings.Split(strings.ToLower(in.row.Path), "/"), func(segment string) bool {
		return len(segment) > 3 && !strings.Contains(segment, "{") && strings.Contains(around, strings.TrimSuffix(segment, "s"))
	})
	return sum(when(!l.removed, 0.3), when(l.in.depth(l.index) > 0, 0.3), when(strings.Contains(l.lower, "("), 0.1), when(namesake, 0.2))
}

func traceScore(l line, frames []report.Location) float64 {
	var score float64
	for depth, frame := range frames {
		switch distance := max(frame.Line-l.Line, l.Line-frame.Line); {
		case frame.File != l.File:
		case distance == 0 && !l.removed:
			return inTrace + 1/float64(depth+1)
		case distance <= 15:
			score = max(score, nearTrace+1/float64(distance+1))
		}
	}
	return score
}

// holes are where a string in the source ends, or has a value put in.
var holes = regexp.MustCompile("[\"'`?]|\\$?\\{[^}]*\\}|[$%:]\\w+|\\d+|\\\\n")

// spells reports whether the line holds a phrase of a statement or a message.
func spells(l line, subjects string) bool {
	return subjects != "" && strings.ContainsAny(l.lower, " ") && slices.ContainsFunc(holes.Split(l.lower, -1), func(phrase string) bool {
		phrase = strings.Join(strings.Fields(phrase), " ")
		return len(phrase) >= 10 && strings.Contains(phrase, " ") && strings.Contains(subjects, phrase)
	})
}

// frames are those of the dominant error's stack trace that lie in the repository, the innermost first.
func (in *inquiry) frames(change Change) []report.Location {
	var frames []report.Location
	for _, l := range in.seen.Lines {
		if !l.Alarming || !in.has(newError) || len(frames) > 0 {
			break
		}
		// The trace may hang on another line of the same failure, which then comes just as often.
		if quoted := in.seen.Lines[0].Head; 10*max(l.Head-quoted, quoted-l.Head) > quoted {
			continue
		}
		for _, frame := range l.Frames {
			if file := change.resolve(frame.File); file != "" {
				frames = append(frames, report.Location{File: file, Line: frame.Line})
			}
		}
	}
	return frames
}

// resolve finds the one file that a trace's path names. That may start at the service's folder, at
// a Java package, or at a Go module's name.
func (c Change) resolve(file string) string {
	var matches []string
	for _, known := range c.Paths {
		if known == file || known == path.Join(c.Dir, file) {
			return known
		}
		if strings.HasSuffix(known, "/"+file) || strings.HasSuffix(file, ".go") && strings.HasSuffix(file, "/"+strings.TrimPrefix(known, c.Dir+"/")) {
			matches = append(matches, known)
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

// raisedAt is the finding of the error's own place in the repository, or nil.
func (in *inquiry) raisedAt(change Change) *report.Finding {
	frames := in.frames(change)
	if len(frames) == 0 {
		return nil
	}
	text := "head's new error comes from " + quotePlace(frames[0])
	if len(frames) > 1 {
		text += ", called from " + quotePlace(frames[1])
	}
	return &report.Finding{Kind: "stack_trace", Source: fromLogs, Endpoint: in.name, Subject: place(frames[0]), Text: text}
}

// locationsOf lists the likeliest places: no two close together, and none far less likely than the first.
func locationsOf(suspects []suspect) []report.Location {
	const most, apart = 3, 4
	var locations []report.Location
	for _, s := range suspects {
		near := func(l report.Location) bool { return l.File == s.File && max(l.Line-s.Line, s.Line-l.Line) < apart }
		if len(locations) < most && s.score >= suspects[0].score-pointed && !slices.ContainsFunc(locations, near) {
			locations = append(locations, s.Location)
		}
	}
	return locations
}

func place(l report.Location) string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

func quotePlace(l report.Location) string { return format.Quote(place(l)) }
