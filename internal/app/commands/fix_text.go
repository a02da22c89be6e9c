package commands

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// These keep a reply under GitHub's limit of 65,536 characters.
const (
	mostPatchBytes = 20_000
	mostRows       = 12
)

// title and commitMessage hold no one's text, and no word that would close the pull request they name.
func title(pullRequest int) string {
	return fmt.Sprintf("Mend the load regression in #%d", pullRequest)
}

func commitMessage(head string, fix report.Fix) string {
	what := "A model wrote this patch"
	if fix.SQL != "" {
		what = "This adds a missing index"
	} else if len(fix.Settings) > 0 {
		what = "This changes a setting"
	}
	return fmt.Sprintf("%s, and loadgate measured %.7s again with it.", what, head)
}

func description(pullRequest int, head string, fix report.Fix) string {
	caution := "The sampled replies keep their statuses and their shape. Their values were not compared, so review the patch as you would any other."
	if fix.SQL != "" {
		caution = "The SQL was measured, and this migration has not been run. On Postgres, an index blocks writes to its table while it is built, unless the statement says `CONCURRENTLY`."
	}
	return fmt.Sprintf("This is for the regression in #%d, and was measured on `%.7s`.\n\n%s\n\n%s "+
		"Merging adds it to the branch of #%[1]d, which is then measured again. loadgate merges nothing, and applies nothing to your infrastructure.\n",
		pullRequest, head, figures(fix), caution)
}

func announce(proposal github.Proposal, fix report.Fix) string {
	switch {
	case proposal.Open:
		return fmt.Sprintf("The measured fix is in #%d, a pull request against this branch. The result of its checks will follow here.\n\n%s", proposal.Number, figures(fix))
	case proposal.Merged:
		return fmt.Sprintf("This fix was proposed in #%d, which was merged.", proposal.Number)
	default:
		return fmt.Sprintf("This fix was proposed in #%d, which was closed. Reopen it to use the fix.", proposal.Number)
	}
}

func figures(fix report.Fix) string {
	var b strings.Builder
	b.WriteString("| Endpoint | Base | Head | With the fix | Against base |\n| :-- | --: | --: | --: | :-- |\n")
	for _, e := range fix.Endpoints[:min(len(fix.Endpoints), mostRows)] {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n",
			endpointCell(e.Service, e.Method, e.Path), summary(e.Base), summary(e.Head), summary(e.Fixed), cell(report.Prose(shorten(e.Finding, 200))))
	}
	if len(fix.Writes) > 0 {
		b.WriteString("\n| Writing endpoint | Head, one user | With the fix | Cost |\n| :-- | --: | --: | --: |\n")
	}
	for _, w := range fix.Writes[:min(len(fix.Writes), mostRows)] {
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", endpointCell(w.Service, w.Method, w.Path), summary(w.Without), summary(w.With), w.Added())
	}
	b.WriteString("\n")
	if more := len(fix.Endpoints) - mostRows; more > 0 {
		fmt.Fprintf(&b, "It helps %s. ", format.Count(more, "more endpoint"))
	}
	return b.String() + report.Prose(fix.Summary())
}

func cell(markdown string) string { return strings.ReplaceAll(markdown, "|", `\|`) }

func endpointCell(service, method, path string) string {
	return cell(report.Code(shorten(strings.TrimPrefix(service+": "+method+" "+path, ": "), 150)))
}

func summary(side report.Side) string {
	var parts []string
	if side.P50 > 0 {
		parts = append(parts, "p50 "+format.MS(side.P50), "p95 "+format.MS(side.P95))
	}
	if side.ErrorRate > 0 {
		parts = append(parts, format.Percent(side.ErrorRate)+" failed")
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// byHand follows a sentence on why there is no pull request with the fix, and how to apply it.
func byHand(why, head string, fix report.Fix) string {
	how := howToApply(fix.Patch)
	if fix.SQL != "" {
		how = fenced("sql", asLines(fix.SQL))
	}
	return fmt.Sprintf("%s\n\nThe fix was measured on `%.7s`.\n\n%s\n\n%s\n", why, head, figures(fix), how)
}

func howToApply(diff string) string {
	if len(diff) > mostPatchBytes {
		return "The patch is too long for a comment. It is `fix.patch` in the run's JSON report."
	}
	// A comment's text loses its carriage returns, and other such characters would not be seen.
	unseen := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(diff, unseen) {
		return "Save it as `fix.patch`, and run `git apply fix.patch` in the repository's root.\n\n" + fenced("diff", diff)
	}
	visible := strings.Map(func(r rune) rune {
		if unseen(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(diff, "\r\n", "\n"))
	script := "base64 -d <<'END' | git apply\n"
	for line := range slices.Chunk([]byte(diff), 57) {
		script += base64.StdEncoding.EncodeToString(line) + "\n"
	}
	return fenced("diff", visible) + "\n\nA comment cannot hold the patch's exact bytes, such as its line ends. To apply it, run this in the repository's root:\n\n" +
		fenced("sh", script+"END\n")
}

// fenced takes text that ends with a newline.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + fence
}
