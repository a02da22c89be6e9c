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

// What each reason to suspect a line counts for. A line is cited from `enough` up.
const (
	inTrace, quoted, signed, nearTrace, enough, pointed, reached = 8, 5, 4, 3, 3, 2, 1
)

type suspect struct {
	line
	// proof is what ties the line to the cause. leaning only chooses among lines that belong together.
	proof, leaning float64
	// named says that the line holds the cause's own words, as several lines that build one query do.
	named bool
}

// locate gives the line that the text of the diff ties to the cause, where that leaves no doubt.
func (in *inquiry) locate(h *hypothesis, lines []line, change Change) []report.Location {
	if first := soleSuspect(in.rank(h, lines, change.traced(in.frames(change))), enough); first != nil {
		return []report.Location{first.cited()}
	}
	only := change.onlyEdit(lines)
	if found := soleLine(only, h.sign); found != nil {
		return found
	}
	return soleLine(only, h.points)
}

// soleLine is the one statement among the lines, or else the one that shows the sign, which may be nil.
func soleLine(lines []line, shows *sign) []report.Location {
	for _, among := range [][]line{lines, shows.among(lines)} {
		if len(among) > 0 && !slices.ContainsFunc(among, func(l line) bool { return !l.partOf(among[0]) }) {
			return []report.Location{among[0].cited()}
		}
	}
	return nil
}

func sortSuspects(suspects []suspect) {
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.proof+b.leaning, a.proof+a.leaning) })
}

// soleSuspect is the line with the most proof. It is nil if that is too little, or if another has about as much.
func soleSuspect(suspects []suspect, least float64) *suspect {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(s suspect) bool { return s.proof < least })
	sortSuspects(suspects)
	rival := func(s suspect) bool {
		first := suspects[0]
		return s.proof > first.proof-0.5 && !s.partOf(first.line) && (!first.named || !s.together(first.line))
	}
	if len(suspects) == 0 || slices.ContainsFunc(suspects, rival) {
		return nil
	}
	return &suspects[0]
}

// onlyEdit is the change's one small edit, which is then the cause since nothing else can be. New
// variables that the edit uses count as part of it. It is nil when there is more.
func (c Change) onlyEdit(lines []line) []line {
	const mostInEdit, mostWithDeclarations = 12, 100
	if c.partial || len(lines) > mostWithDeclarations {
		return nil
	}
	serves := map[int]bool{}
	for i, l := range lines {
		if i > 0 && lines[i-1].edit == l.edit {
			continue
		}
		names := defines(l.lower)
		declares := !slices.ContainsFunc(lines, func(other line) bool { return other.edit == l.edit && (other.removed || other.inFunction()) })
		serves[l.edit] = declares && slices.ContainsFunc(lines, func(other line) bool {
			return other.edit != l.edit && slices.ContainsFunc(tokensOf(other.lower), func(name string) bool { return slices.Contains(names, name) })
		})
	}
	rest := slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return serves[l.edit] })
	if len(rest) == 0 || len(rest) > mostInEdit || slices.ContainsFunc(rest, func(l line) bool { return !l.together(rest[0]) }) {
		return nil
	}
	return rest
}

// rank orders the lines by how well each fits the cause. frames are those of an error's stack trace.
func (in *inquiry) rank(h *hypothesis, lines []line, frames []call) []suspect {
	var subjects string
	if in.fails() {
		subjects = strings.ToLower(in.clues[newChatter].Subject) + "\n" // A last word before a death need not look like an error.
	}
	for _, e := range h.evidence {
		if e.Source != fromDiff {
			subjects += strings.ToLower(e.Subject) + "\n"
		}
	}
	issues := func(line) float64 { return 0 }
	if h.inDatabase {
		issues = in.statementScorer(h)
	}
	suspects := make([]suspect, len(lines))
	for i, l := range lines {
		shows := slices.ContainsFunc(h.signed, func(s line) bool { return s.in == l.in && s.index == l.index })
		hinted := h.points.shows(l) || shows && h.sign.vague
		naming := issues(l) + when(spells(l, subjects), quoted)
		proof := naming + traceScore(l, frames) + when(shows && !h.sign.vague, signed)
		// The line that takes a lock outweighs those that stand under it.
		proof += when(shows && lockTaken.MatchString(l.lower), 1)
		// A hint or the tracer's word proves nothing, but adds to what does.
		if proof >= pointed {
			proof += when(hinted, pointed)
		}
		suspects[i] = suspect{l, proof + when(proof >= enough && l.reached, reached), when(hinted, 0.2) + l.leaning(), naming >= pointed}
	}
	sortSuspects(suspects)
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

// leaning is towards an added call inside a block.
func (l line) leaning() float64 {
	return sum(when(!l.removed, 0.06), when(l.in.depth(l.index) > 0, 0.06), when(strings.Contains(l.lower, "("), 0.02))
}

func (c Change) traced(frames []report.Location) []call {
	calls := make([]call, len(frames))
	for i, frame := range frames {
		at := site{frame.File, frame.Line}
		calls[i] = call{at: at, function: c.functionAt(at)}
	}
	return calls
}

// traceScore is for a line of the stack trace, or else one in the function where the error arose.
func traceScore(l line, frames []call) float64 {
	for depth, frame := range frames {
		if !l.removed && l.at == frame.at {
			return inTrace + 2/float64(depth+1)
		}
	}
	return when(len(frames) > 0 && l.inFunction() && l.function == frames[0].function, nearTrace)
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

func place(l report.Location) string { return fmt.Sprintf("%s:%d", l.File, l.Line) }

func quotePlace(l report.Location) string { return format.Quote(place(l)) + deletedMark(l) }

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// plainPlace needs no quotation marks unless the file's name could be taken for something else.
func plainPlace(l report.Location) string {
	if plainPath.MatchString(l.File) {
		return place(l) + deletedMark(l)
	}
	return quotePlace(l)
}

func deletedMark(l report.Location) string {
	if l.Deleted {
		return " (deleted)"
	}
	return ""
}
