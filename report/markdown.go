package report

import (
	"slices"
	"sort"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// worstRows is how many rows are worth shortening a log or an analysis for.
const worstRows = 10

// Markdown returns the report as a GitHub comment of at most maxBytes, or of any length when
// maxBytes is 0. What does not fit is cut from the least important end, and the comment says so.
// No string of the report becomes a mention, a reference, a link, markup or a command.
func (r Report) Markdown(maxBytes int) string {
	g := group(r)
	render := func(space room) string {
		var m markdown
		if r.Verdict == Skipped && r.SuggestedConfig == "" && r.Log == "" && r.Sweep == nil {
			m.paragraph(r.skippedLine(g, space))
		} else {
			r.layOut(&m, g, space)
		}
		return m.String()
	}
	whole := render(unlimited)
	if maxBytes <= 0 || len(whole) <= maxBytes {
		return whole
	}
	allRows := strings.Count(whole, "\n")
	for _, least := range []room{{worstRows, maxBytes / 8}, {worstRows, maxBytes / 32}, {0, maxBytes / 32}} {
		with := func(extra int) string { return render(room{least.rows + extra, least.bytes}) }
		if len(with(0)) <= maxBytes {
			return with(sort.Search(allRows, func(extra int) bool { return len(with(extra+1)) > maxBytes }))
		}
	}
	return r.barest(maxBytes)
}

// AsPosted returns the report without the findings and the replies that Markdown leaves out, for
// showing to those who may read no more than the comment.
func (r Report) AsPosted() Report {
	posted := group(r).decidingReplies(r.Verdict)
	r.Findings, r.Endpoints = r.listedFindings(), slices.Clone(r.Endpoints)
	for i, e := range r.Endpoints {
		if e.Replies != posted {
			r.Endpoints[i].Replies = nil
		}
	}
	return r
}

// skippedLine says all there is to say of a skipped run in a single line.
func (r Report) skippedLine(g groups, space room) line {
	const named = 3
	_, symbol := r.Verdict.label()
	parts := []line{slices.Concat(icon(symbol), r.headline(g))}
	for _, e := range r.LeftOut[:min(len(r.LeftOut), named, space.rows)] {
		parts = append(parts, slices.Concat(name(keepStart(e.name(), space.bytes)), plain(": "), prose(keepStart(e.Reason, space.bytes))))
	}
	for _, note := range r.Notes[:min(len(r.Notes), named, space.rows)] {
		parts = append(parts, prose(keepStart(note, space.bytes)))
	}
	if more := len(r.Notes) - min(named, space.rows); more > 0 {
		parts = append(parts, plain(format.Count(more, "more note")))
	}
	if r.HeadCommit != "" {
		parts = append(parts, slices.Concat(plain("head "), commit(r.HeadCommit)))
	}
	return join(" · ", parts)
}

// barest returns as much of the headline as fits, with the commits if they fit too.
func (r Report) barest(maxBytes int) string {
	headline := r.Headline()
	for _, commits := range []line{r.commits(), nil} {
		for keep := len(headline); keep > 0; keep /= 2 {
			text := block(slices.Concat(plain(keepStart(headline, keep)+" "), commits)) + "\n"
			if len(text) <= maxBytes {
				return text
			}
		}
	}
	return ""
}

// markdown is a page in GitHub's dialect.
type markdown struct{ blocks []string }

func (m *markdown) String() string  { return strings.Join(m.blocks, "\n\n") + "\n" }
func (m *markdown) add(text string) { m.blocks = append(m.blocks, text) }

func (m *markdown) heading(l line)   { m.add("### " + inline(l)) }
func (m *markdown) paragraph(l line) { m.add(block(l)) }
func (m *markdown) footer(l line)    { m.add("<sub>" + inline(l) + "</sub>") }

func (m *markdown) list(items []line) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + block(item)
	}
	m.add(strings.Join(lines, "\n"))
}

func (m *markdown) table(columns []column, rows []row) {
	titles, rules := "|", "|"
	for _, c := range columns {
		titles += " " + c.title + " |"
		if c.numbers {
			rules += " --: |"
		} else {
			rules += " :-- |"
		}
	}
	var b strings.Builder
	b.WriteString(titles + "\n" + rules)
	for _, cells := range rows {
		b.WriteString("\n|")
		for _, cell := range cells {
			// A pipe ends a cell even inside a code span.
			b.WriteString(" " + strings.ReplaceAll(inline(cell), "|", `\|`) + " |")
		}
	}
	m.add(b.String())
}

func (m *markdown) verbatim(language, text string) {
	text = strings.Trim(clean(text), "\n")
	fence := longerBackticks(text, 3)
	m.add(fence + language + "\n" + text + "\n" + fence)
}

func (m *markdown) fold(title string, body func()) {
	m.add("<details><summary>" + title + "</summary>")
	body()
	m.add("</details>")
}
