package web

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	noValue         = "–"
	mostLogBytes    = 16_000
	mostScriptBytes = 200_000
)

// span is a stretch of a sentence: plain, a quotation, or the id of a finding.
type span struct {
	Text           string
	Code, Citation bool
}

var (
	quoteOrID      = regexp.MustCompile("`[^`]+`|\\[F\\d+\\]|\\bF\\d+\\b")
	plainWord      = regexp.MustCompile(`^[a-z]+ `)
	terminalEscape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)
)

// prose splits a sentence at its quotations, and at the ids that findings holds.
func prose(text string, findings map[string]report.Finding) []span {
	text = terminalEscape.ReplaceAllString(text, "")
	var spans []span
	done := 0
	for _, at := range quoteOrID.FindAllStringIndex(text, -1) {
		match := text[at[0]:at[1]]
		next := span{Text: strings.Trim(match, "`"), Code: true}
		if match[0] != '`' {
			next = span{Text: strings.Trim(match, "[]"), Citation: true}
			if _, known := findings[next.Text]; !known {
				continue
			}
		}
		spans, done = append(spans, span{Text: text[done:at[0]]}, next), at[1]
	}
	return append(spans, span{Text: text[done:]})
}

// capitalized leaves alone a sentence that starts with a name, such as a file's or a service's.
func capitalized(sentence string) string {
	if plainWord.MatchString(sentence) {
		return strings.ToUpper(sentence[:1]) + sentence[1:]
	}
	return sentence
}

// logText is the end of a log, without its colours.
func logText(text string) string {
	text = terminalEscape.ReplaceAllString(text, "")
	if len(text) <= mostLogBytes {
		return text
	}
	end := strings.ToValidUTF8(text[len(text)-mostLogBytes:], "")
	return fmt.Sprintf("[The last %s of %s lines]\n…%s", lineCount(end), lineCount(text), end)
}

// startOf cuts a script that is over the limit, and says so.
func startOf(script string, limit int) string {
	if len(script) <= limit {
		return script
	}
	start := strings.ToValidUTF8(script[:limit], "")
	return fmt.Sprintf("// The first %s of %s lines. `loadgate runs show RUN --script` prints them all.\n%s…", lineCount(start), lineCount(script), start)
}

func lineCount(text string) string {
	return format.Thousands(strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1)
}

type diffLine struct{ Class, Text string }

func diffLines(patch string) []diffLine {
	var lines []diffLine
	for text := range strings.Lines(patch) {
		line := diffLine{Text: text}
		switch {
		case strings.HasPrefix(text, "+++ "), strings.HasPrefix(text, "--- "), strings.HasPrefix(text, "@@"):
			line.Class = "quiet"
		case text[0] == '+':
			line.Class = "added"
		case text[0] == '-':
			line.Class = "removed"
		}
		lines = append(lines, line)
	}
	return lines
}

func milliseconds(ms float64) string {
	if ms <= 0 {
		return noValue
	}
	return format.MS(ms)
}

func seconds(s float64) string {
	switch {
	case s < 0.001:
		return "< 1 ms"
	case s < 0.9995:
		return fmt.Sprintf("%.0f ms", s*1000)
	case s < 120:
		return fmt.Sprintf("%.1f s", s)
	default:
		return fmt.Sprintf("%.0f min", s/60)
	}
}

// failed never rounds some failures to none, or most to all.
func failed(s report.Side) string {
	switch {
	case s.Requests == 0:
		return noValue
	case s.ErrorRate > 0 && s.ErrorRate < 0.001:
		return "< 0.1%"
	case s.ErrorRate > 0.99 && s.ErrorRate < 1:
		return "> 99%"
	default:
		return format.Percent(s.ErrorRate)
	}
}

func utc(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// badge is a state in a word, with a sign that tells it from the others without colour.
type badge struct{ Tone, Sign, Word string }

var (
	queuedBadge     = badge{"idle", "…", "Queued"}
	runningBadge    = badge{"busy", "›", "Running"}
	cancelledBadge  = badge{"idle", "–", "Cancelled"}
	unapprovedBadge = badge{"unsure", "!", "Needs approval"}
	unfinishedBadge = badge{"idle", "–", "Unfinished"}
)

func verdictBadge(verdict report.Verdict) badge {
	switch verdict {
	case report.Pass:
		return badge{"good", "✓", "Pass"}
	case report.Regression:
		return badge{"bad", "✕", "Regression"}
	case report.Skipped:
		return badge{"idle", "–", "Skipped"}
	case report.Error:
		return badge{"bad", "!", "Error"}
	default:
		return badge{"unsure", "?", "Inconclusive"}
	}
}
