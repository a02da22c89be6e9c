//go:build heavy

package app

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/internal/run"
)

// TestHeavyFixFromCommandToPullRequest uses real git, builds and k6. Its model first goes for the gate.
func TestHeavyFixFromCommandToPullRequest(t *testing.T) {
	answers := []string{
		"FILE: .loadgate.yml\n<<<<<<< SEARCH\nservice:\n=======\ngate: false\nservice:\n>>>>>>> REPLACE\n",
		"FILE: shipping.go\n<<<<<<< SEARCH\n\tdefer countsLock.Unlock()\n\tquoteCounts[country]++\n=======\n" +
			"\tquoteCounts[country]++\n\tcountsLock.Unlock()\n>>>>>>> REPLACE\n",
	}
	var answer atomic.Int32
	model := llmtest.New(t, func(request llmtest.Request) llmtest.Reply {
		if strings.Contains(request.Text(), fix.Format) {
			return llmtest.Reply{Content: answers[answer.Load()]}
		}
		return llmtest.Reply{Status: 400}
	})
	files := quickExample(t)
	files[".loadgate.yml"] += "fix: true\n"
	tm := &team{world: newWorld(t, files)}
	tm.walk, tm.patience, tm.environ = run.Run, 5*time.Minute, append(tm.environ, variablesOf(model)...)
	tm.start()

	head := tm.commit("topic", apptest.Lock())
	_, opened, err := tm.Open(githubtest.Pull{Branch: "topic"})
	tm.check(err)
	tm.deliver(opened)
	tm.expectConcluded([]string{"failure"})
	tm.command(1, "/loadtest fix", "`.loadgate.yml`, which a fix may not")
	tm.expectNothingProposed()

	answer.Store(1)
	tm.say(githubtest.Writer, "/loadtest")
	tm.expectConcluded([]string{"failure", "failure"})
	tm.expectReport("A measured fix", "+\tcountsLock.Unlock()")
	tm.command(1, "/loadtest fix", "is in #2")
	tm.measuredFix(head, apptest.Fix())
	expectParts(t, tm.expectProposal(head).Body, "/api/", "With the fix")
}
