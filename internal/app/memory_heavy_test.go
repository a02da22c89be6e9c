//go:build heavy

package app

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
)

// TestHeavyRecallOfAMeasuredRegression uses real git, builds and k6 for two pull requests.
func TestHeavyRecallOfAMeasuredRegression(t *testing.T) {
	files := quickExample(t)
	files["runbooks/quotes.md"] = "---\nclass: [latency, growth]\n---\n# Slow quotes\n"
	tm := &team{world: measured(t, files)}
	regress := func(branch string) string {
		t.Helper()
		change := apptest.Lock()
		change[branch+".md"] = "Counts quotes.\n"
		head := tm.commit(branch, change)
		number, opened, err := tm.Open(githubtest.Pull{Branch: branch})
		tm.check(err)
		tm.deliver(opened)
		return tm.awaitReportOf(number, head)
	}
	expectParts(t, regress("first"), "Slow quotes, in `runbooks/quotes.md`")
	tm.command(1, "/loadtest learn the lock is held while the carrier answers", "Stored lesson")
	tm.command(1, "/loadtest ask which endpoint is slower?", "/api/")
	expectParts(t, regress("second"), "seen before in #1", "`shipping.go`", "the lock is held while the carrier answers")
}
