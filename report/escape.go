package report

import (
	"regexp"
	"strings"
)

// Code returns text as a Markdown code span on one line, in which nothing becomes a mention, a
// link or markup. Empty text gives an empty string.
func Code(text string) string {
	text = oneLine(text)
	if text == "" {
		return ""
	}
	if strings.HasPrefix(text, "`") || strings.HasSuffix(text, "`") {
		text = " " + text + " "
	}
	ticks := longerBackticks(text, 1)
	return ticks + text + ticks
}

func longerBackticks(text string, atLeast int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}

var (
	// liveWord matches what GitHub would turn into a mention, reference, link, emoji, formula, tag,
	// table or command. It finds most of these after parsing, so a backslash would not stop them.
	liveWord = regexp.MustCompile("(?i)[@#$|`\\\\]|<.|\\]\\(|://|www\\.|gh-\\d|:[\\w+-]+:|&\\w+;|/loadtest")
	// markup matches the punctuation that a backslash does stop. An underscore inside a word is inert.
	markup = regexp.MustCompile(`[*~\[\]<]|\b_+|_+\b`)
	// blockStart matches the punctuation that would open a quote, a list or a rule at a line's start.
	blockStart = regexp.MustCompile(`^(?:[>=+-]|\d+[.)](?: |$))`)
)

// inline returns the line as Markdown in which only the package's own styles take effect.
func inline(l line) string {
	var b strings.Builder
	code := "" // held back, since the backticks of two spans that touch would run together
	for _, s := range quoteLiveWords(l) {
		if s.style == nameStyle || s.style == quoteStyle {
			code += s.text
			continue
		}
		if s.text == "" {
			continue
		}
		b.WriteString(Code(code))
		code = ""
		switch s.style {
		case boldStyle:
			b.WriteString("**" + s.text + "**")
		case linkStyle:
			b.WriteString(s.text)
		default:
			b.WriteString(markup.ReplaceAllStringFunc(s.text, backslashEach))
		}
	}
	return b.String() + Code(code)
}

// block is inline for text that starts a paragraph or a list item.
func block(l line) string {
	text := strings.TrimSpace(inline(l))
	if start := blockStart.FindString(text); start != "" {
		at := strings.IndexAny(start, ">=+-.)")
		return text[:at] + `\` + text[at:]
	}
	return text
}

func backslashEach(text string) string {
	return `\` + strings.Join(strings.Split(text, ""), `\`)
}

// quoteLiveWords turns the live words of plain spans into code, and leaves the rest as prose.
func quoteLiveWords(l line) line {
	var out line
	for _, s := range mergePlain(l) {
		if s.style != plainStyle || !liveWord.MatchString(s.text) {
			out = append(out, s)
			continue
		}
		for word := range strings.SplitAfterSeq(s.text, " ") {
			if !liveWord.MatchString(strings.TrimSuffix(word, " ")) {
				out = append(out, span{plainStyle, word})
				continue
			}
			rest := strings.TrimLeft(word, `("'`)
			core := strings.TrimRight(rest, ` )"'.,;:`)
			out = append(out,
				span{plainStyle, word[:len(word)-len(rest)]},
				span{nameStyle, core},
				span{plainStyle, rest[len(core):]})
		}
	}
	return out
}

// mergePlain joins neighbouring plain spans, so that a word is judged whole.
func mergePlain(l line) line {
	var out line
	for _, s := range l {
		switch last := len(out) - 1; {
		case s.text == "":
		case last >= 0 && s.style == plainStyle && out[last].style == plainStyle:
			out[last].text += s.text
		default:
			out = append(out, s)
		}
	}
	return out
}
