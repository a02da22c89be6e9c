package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A line is text that each form of the report escapes in its own way.
type line []span

type span struct {
	style style
	text  string
}

type style int

const (
	plainStyle     style = iota
	boldStyle            // only for the package's own words
	iconStyle            // left out of plain text
	nameStyle            // code in Markdown, bare in plain text
	quoteStyle           // code in Markdown, between backticks in plain text
	referenceStyle       // a pull request's number, which GitHub links
	linkStyle            // the package's own Markdown for a link, left out of plain text
)

func plain(text string) line { return line{{plainStyle, text}} }
func bold(text string) line  { return line{{boldStyle, text}} }
func icon(text string) line  { return line{{iconStyle, text + " "}} }
func name(text string) line  { return line{{nameStyle, oneLine(text)}} }

func reference(pull int) line { return line{{referenceStyle, "#" + strconv.Itoa(pull)}} }

// prose reads a sentence in which text between equal runs of backticks is a quotation.
func prose(text string) line {
	text = oneLine(text)
	var out line
	done := 0
	runs := backticks.FindAllStringIndex(text, -1)
	for i := 0; i < len(runs); i++ {
		open := runs[i]
		for j := i + 1; j < len(runs); j++ {
			if end := runs[j]; end[1]-end[0] == open[1]-open[0] {
				out = append(out,
					span{plainStyle, text[done:open[0]]},
					span{quoteStyle, strings.TrimSpace(text[open[1]:end[0]])})
				done, i = end[1], j
				break
			}
		}
	}
	return append(out, span{plainStyle, text[done:]})
}

func join(separator string, parts []line) line {
	var out line
	for i, part := range parts {
		if i > 0 {
			out = append(out, span{plainStyle, separator})
		}
		out = append(out, part...)
	}
	return out
}

func (l line) String() string {
	var b strings.Builder
	for _, s := range l {
		switch s.style {
		case iconStyle, linkStyle:
		case quoteStyle:
			b.WriteString("`" + s.text + "`")
		default:
			b.WriteString(s.text)
		}
	}
	return b.String()
}

var (
	backticks = regexp.MustCompile("`+")
	// terminalEscape matches colour and cursor sequences, and those that set a title or a link.
	terminalEscape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)`)
	lineEndings    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n")
)

// clean removes whatever could move a terminal's cursor or reorder the text around it.
func clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = terminalEscape.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, lineEndings.Replace(text))
}

func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// keepStart shortens text to about limit bytes.
func keepStart(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// keepEnd shortens a log to about limit bytes, on a line's boundary where there is one.
func keepEnd(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = strings.TrimRight(text[len(text)-limit:], "\n")
	if _, rest, ok := strings.Cut(text, "\n"); ok {
		return "…\n" + rest
	}
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return "…" + text
}
