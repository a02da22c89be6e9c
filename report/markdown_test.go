package report_test

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"pgregory.net/rapid"

	"github.com/loadgate/loadgate/report"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

var hostile = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"@octocat", "@", "org/team", "#12", "#", "GH-12", "gh-", "12", "o/r#1", "https://example.com", "www.example.com", "www", ".",
		"a@example.com", "[x](y)", "![x](y)", "[x]: y", "[", "]", "(", ")", "[ ] ", "<img src=x>", "<", ">", "</details>", "<!--",
		"&#64;", "&commat;", "&", "`", "``", "```", "~~~", "~", "|", `\|`, `\`, "*", "**", "_", "__", "$x$", ":octocat:", ":",
		"/loadtest", "/LoadTest accept", "- ", "+", "---", "===", "1. ", "    ", " ", " ", ": ", "\n", "\n\n", "\r", "\t", "\x00",
		"\x1b[2J", "\u202e", "\u2028", "\u00a0", "\xff", "é", "語", "word",
	}), 1, 8).Draw(t, "pieces"), "")
})

// explain adds what follows from a regression, with no reference of the report's own, and returns its strings.
func explain(r *report.Report) []*string {
	e := explained()
	r.Diagnosis, r.Findings, r.Sources, r.Docs, r.Fix = e.Diagnosis, e.Findings, e.Sources, e.Docs, e.Fix
	r.SeenBefore, r.Runbooks, r.Drift, r.Accepted = e.SeenBefore, e.Runbooks, e.Drift, e.Accepted
	d, f, seen, book, a := r.Diagnosis, &r.Findings[0], &r.SeenBefore[0], &r.Runbooks[0], r.Accepted
	seen.PullRequest, r.Drift[0].PullRequests = 0, nil
	return []*string{
		&d.Locations[0].File, &d.Missing[0], &d.Investigate[0], &d.Questions[0], &f.Source, &f.Endpoint, &f.Text, &r.Findings[1].ID,
		&r.Sources[1].Name, &r.Sources[1].Problem, &r.Fix.Patch, &r.Fix.Endpoints[0].Path,
		&seen.Commit, &seen.Match, &seen.FixedBy, &seen.Lessons[0].Text, &seen.Lessons[0].Author,
		&book.Title, &book.File, &book.Match, &book.Summary, &r.Drift[0].Endpoint, &a.By, &a.Reason, &a.Regressions[0],
	}
}

func hostileReport(t *rapid.T) report.Report {
	r := regression()
	r.Verdict = rapid.SampledFrom([]report.Verdict{report.Regression, report.Pass, report.Inconclusive, report.Skipped, report.Error}).Draw(t, "verdict")
	r.CausedByHead = r.Verdict == report.Inconclusive && rapid.Bool().Draw(t, "caused by head")
	r.Notes = make([]string, 3)
	fields := []*string{
		&r.Log, &r.Cause, &r.Analysis, &r.Notes[0], &r.Notes[1], &r.Notes[2], &r.BaseCommit, &r.HeadCommit, &r.Command,
		&r.Method.K6, &r.LeftOut[0].Path, &r.LeftOut[0].Reason,
	}
	if rapid.Bool().Draw(t, "with a reason") {
		fields = append(fields, &r.Reason, &r.SuggestedConfig)
	}
	if rapid.Bool().Draw(t, "explained") {
		fields = append(fields, explain(&r)...)
	}
	for i := range r.Endpoints {
		e := &r.Endpoints[i]
		fields = append(fields, &e.Service, &e.Method, &e.Path, &e.Finding, &e.Reason, &e.Remedy, &e.Variant, &e.MeasuredOn, &e.Obstacle, &e.Curl)
		e.Replies = &report.Replies{}
		fields = append(fields, &e.Replies.Base, &e.Replies.Head)
	}
	for _, field := range fields {
		*field = hostile.Draw(t, "text")
	}
	return r
}

var (
	live     = regexp.MustCompile(`(?i)@\w|#\d|gh-\d|://|www\.|:\w+:|\$.*\$|/loadtest`)
	ownHTML  = regexp.MustCompile(`^(<details><summary>[\w ,()]+</summary>|</details>|</?sub>)\s*$`)
	ownBold  = regexp.MustCompile(`^([\d,]+ [a-z ]+|[+-][\d.]+(%| points)|Accepted|(Cause|The log ends with|A measured fix|Runbook|Drift|Next|Reveal|Investigate|Monitor|Escalate|Ask):)$`)
	ownTitle = regexp.MustCompile(`^### \S+ (Regression|Pass|Inconclusive|Skipped|Error)`)
)

func parse(source []byte) ast.Node {
	return goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
}

// visible returns the text directly in a node as a reader sees it, with a space for anything else.
func visible(n ast.Node, source []byte) string {
	var raw []byte
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if t, ok := child.(*ast.Text); ok {
			raw = append(raw, t.Value(source)...)
		} else {
			raw = append(raw, ' ')
		}
	}
	if n.Kind() == ast.KindCodeSpan {
		return string(raw)
	}
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(raw))))
}

// liveParts lists whatever in a comment is neither text nor the report's own structure.
func liveParts(comment string) (found []string) {
	source := []byte(comment)
	openFolds := 0
	_ = ast.Walk(parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		ok := true
		switch n := n.(type) {
		case *ast.CodeSpan, *ast.FencedCodeBlock:
			return ast.WalkSkipChildren, nil
		case *ast.HTMLBlock:
			html := n.Lines().Value(source)
			ok = ownHTML.Match(html)
			openFolds += strings.Count(string(html), "<details>") - strings.Count(string(html), "</details>")
		case *ast.RawHTML:
			ok = ownHTML.Match(n.Segments.Value(source))
		case *ast.Emphasis:
			ok = ownBold.MatchString(visible(n, source))
		case *ast.Heading:
			ok = n.PreviousSibling() == nil && n.Parent().Kind() == ast.KindDocument && ownTitle.MatchString(comment)
		case *ast.List:
			ok = !n.IsOrdered() && n.Parent().Kind() == ast.KindDocument
		case *gfm.Table:
			first := visible(n.FirstChild().FirstChild(), source)
			ok = first == "Endpoint" || first == "Id"
		case *ast.Document, *ast.Paragraph, *ast.Text, *ast.TextBlock, *ast.ListItem, *gfm.TableHeader, *gfm.TableRow, *gfm.TableCell:
		default:
			ok = false
		}
		if !ok {
			found = append(found, n.Kind().String())
		}
		found = append(found, live.FindAllString(visible(n, source), -1)...)
		return ast.WalkContinue, nil
	})
	if openFolds != 0 {
		found = append(found, "an open fold")
	}
	return found
}

func TestLivePartsSeesUnescapedText(t *testing.T) {
	for _, comment := range []string{`\@octocat`, "&#35;12", "[a](b)", "<b>x</b>", "*a*", "> a", "a\n# b", "<details><summary>A</summary>\n\n```\n</details>"} {
		if len(liveParts(comment)) == 0 {
			t.Errorf("%q passed as text", comment)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	check(t, func(t *rapid.T) {
		r := hostileReport(t)
		for _, limit := range []int{0, rapid.IntRange(1, 4000).Draw(t, "limit")} {
			comment := r.Markdown(limit)
			if found := liveParts(comment); len(found) > 0 {
				t.Fatalf("%q came alive in:\n%s", found, comment)
			}
			if !utf8.ValidString(comment) || limit > 0 && len(comment) > limit {
				t.Fatalf("invalid, or over %d bytes: %q", limit, comment)
			}
			if r.Verdict == report.Skipped && r.SuggestedConfig+r.Log == "" && strings.Count(comment, "\n") > 1 {
				t.Fatalf("a skipped run takes more than a line: %q", comment)
			}
		}
		if strings.ContainsFunc(r.Text()+r.Headline(), func(c rune) bool { return c != '\n' && unicode.IsControl(c) || c == '\u202e' }) {
			t.Fatalf("control characters in %q", r.Text())
		}
	})
}

func TestHostilePathKeepsItsCell(t *testing.T) {
	check(t, func(t *rapid.T) {
		e := slower
		e.Path = hostile.Draw(t, "path")
		source := []byte(measured(report.Regression, e).Markdown(0))
		table := parse(source).FirstChild().NextSibling().NextSibling()
		if got := visible(table.LastChild().FirstChild().NextSibling(), source); got != "latency (p50)" {
			t.Fatalf("the second cell is %q in:\n%s", got, source)
		}
	})
}

func TestCode(t *testing.T) {
	for in, want := range map[string]string{
		"GET /a": "`GET /a`", "a`b": "``a`b``", "``": "``` `` ```", "a\r\n\n@b\x1b[0m": "`a @b`", " ": "",
	} {
		if got := report.Code(in); got != want {
			t.Errorf("Code(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestOrdinaryProseIsLeftAlone(t *testing.T) {
	const note = "Raise load.max_duration (now 60s): p95 is > 200 ms & rising, at store.go:42 → `GET /a`."
	if comment := (report.Report{Notes: []string{note}}).Markdown(0); !strings.Contains(comment, note) {
		t.Errorf("the note was changed:\n%s", comment)
	}
}

func TestLargeReportKeepsTheWorstRows(t *testing.T) {
	const limit, regressed = 65000, 900
	r := measured(report.Regression)
	for i := range 1000 {
		e := slower
		if i >= regressed {
			e = steady
		}
		e.Path = fmt.Sprintf("/商品/%d/", i)
		r.Endpoints = append(r.Endpoints, e)
	}
	r.Log = strings.Repeat("語 ``` noise\n", 20000) + "the last line"
	comment := r.Markdown(limit)
	if len(comment) > limit || len(comment) < limit-200 {
		t.Errorf("%d bytes, for a limit of %d", len(comment), limit)
	}
	shown := strings.Count(comment, "🔴")
	for _, want := range []string{
		"🔴 `GET /商品/0/`", fmt.Sprintf("/%d/`", shown-1), fmt.Sprintf("%d more changed endpoints cut", regressed-shown),
		"100 more endpoints cut", "900 regressed", "the last line", r.Command, headCommit[:7],
	} {
		if !strings.Contains(comment, want) {
			t.Errorf("the comment lacks %q", want)
		}
	}
	if found := liveParts(comment); len(found) > 0 {
		t.Errorf("cutting left %q", found)
	}
}
