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

func commitMessage(pullRequest int, head string) string {
	return fmt.Sprintf("%s\n\nA model wrote this patch, and loadgate measured %.7s again with it.\n", title(pullRequest), head)
}

func description(pullRequest int, head string, fix report.Fix) string {
	return fmt.Sprintf("A model wrote this patch for the regression in #%d, and loadgate measured `%.7s` again with it.\n\n%s\n\n"+
		"The sampled replies keep their statuses and their shape. Their values were not compared, so review the patch as you would any other. "+
		"Merging adds it to the branch of #%[1]d, which is then measured again.\n", pullRequest, head, figures(fix))
}

func announce(proposal github.Proposal, fix report.Fix) string {
	switch {
	case proposal.Open:
		return fmt.Sprintf("The measured fix is in #%d, a pull request against this branch.\n\n%s", proposal.Number, figures(fix))
	case proposal.Merged:
		return fmt.Sprintf("This fix was proposed in #%d, which was merged.", proposal.Number)
	default:
		return fmt.Sprintf("This fix was proposed in #%d, which was closed. Reopen it to use the fix.", proposal.Number)
	}
}

func figures(fix report.Fix) string {
	var b strings.Builder
	b.WriteString("| Endpoint | Base | Head | With the fix | Against base |\n| :-- | --: | --: | --: | :-- |\n")
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, e := range fix.Endpoints[:min(len(fix.Endpoints), mostRows)] {
		name := strings.TrimPrefix(e.Service+": "+e.Method+" "+e.Path, ": ")
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n",
			cell(report.Code(shorten(name, 150))), summary(e.Base), summary(e.Head), summary(e.Fixed), cell(report.Prose(shorten(e.Finding, 200))))
	}
	b.WriteString("\n")
	if more := len(fix.Endpoints) - mostRows; more > 0 {
		fmt.Fprintf(&b, "It helps %s. ", format.Count(more, "more endpoint"))
	}
	if fix.Tested {
		return b.String() + "The repository's tests pass with it."
	}
	return b.String() + "The repository's tests were not run, since `service.test` is not set."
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

// byHand follows a sentence on why there is no pull request with the patch, and how to apply it.
func byHand(why, head string, fix report.Fix) string {
	return fmt.Sprintf("%s\n\nA model wrote a patch, and loadgate measured `%.7s` again with it.\n\n%s\n\n%s\n", why, head, figures(fix), howToApply(fix.Patch))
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
