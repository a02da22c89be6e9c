package app

import (
	"net/http"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/report"
)

func TestALessonBecomesARunbookThatTheNextRunCites(t *testing.T) {
	tm := newTeam(t, map[string]string{"ops/runbooks/disk.md": "# Full disk\n"})
	first, _ := tm.propose(githubtest.Pull{Branch: "first"}, "orders.go", ordersSlowerBy(0.5))
	tm.command(first, "/loadtest runbook", "has no confirmed lesson", "/loadtest learn TEXT")
	tm.command(first, "/loadtest runbook nothing", "no confirmed lesson `nothing`")
	_, err := tm.storedMemory().Teach(t.Context(), memory.Lesson{ID: "abc", Status: memory.Draft, Text: "Perhaps", Origin: memory.Origin{PullRequest: first}}, 0)
	tm.check(err)
	tm.command(first, "/loadtest runbook abc", "is a draft")
	id := idIn(t, tm.command(first, "/loadtest learn The price list is read twice, fixes #7 @everyone"))
	file := "ops/runbooks/lesson-" + id + ".md"

	tm.Intercept(githubtest.ReadOnlyContents)
	tm.command(first, "/loadtest runbook", "no write access to contents", file, "```markdown\n---\n")
	tm.expectNothingProposed()
	// The branch is made and the pull request is refused, and then the target moves.
	tm.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls") {
			http.Error(w, `{"message": "Not now"}`, http.StatusUnprocessableEntity)
			return
		}
		next.ServeHTTP(w, r)
	})
	tm.command(first, "/loadtest runbook", "`Not now`")
	tm.Intercept(nil)
	tm.change("main", "other.go")
	for range 2 {
		tm.command(first, "/loadtest runbook", "#2 adds lesson `"+id+"`", file)
	}
	proposals := tm.Proposals()
	if len(proposals) != 1 || proposals[0].Base != "main" || tm.git("", "diff", "--name-only", "main..."+proposals[0].Branch) != file {
		t.Fatalf("proposals: %+v", proposals)
	}
	expectParts(t, proposals[0].Body, "fixes `#7` `@everyone`")

	tm.commit("main", map[string]string{file: tm.git("", "show", proposals[0].Branch+":"+file)})
	second, comment := tm.propose(githubtest.Pull{Branch: "second"}, "prices.go", ordersSlowerBy(0.5))
	expectParts(t, comment, file, "The price list is read twice")
	tm.command(second, "/loadtest runbook", "has no confirmed lesson", id)
	tm.command(second, "/loadtest runbook "+id, "in the runbooks already")

	tm.commit("main", map[string]string{".loadgate.yml": "runbooks: kb\n"})
	tm.command(second, "/loadtest learn It was the tax table")
	tm.command(second, "/loadtest runbook", "`kb/lesson-")
}

func TestALessonIsFoundInOtherWords(t *testing.T) {
	embeddings := llmtest.NewEmbeddings(t, "payment provider|card processor")
	tm := newTeam(t, map[string]string{}, grantsFile(t), "SHOP_KEY=granted-key", "LOADGATE_MODEL_URL="+embeddings.URL, "LOADGATE_EMBEDDING_MODEL=small")
	failing := func(path, message string) report.Endpoint {
		tm.cause.Store(new("250 log lines on head and none on base: " + message))
		return report.Endpoint{
			Method: "POST", Path: path, Verdict: report.Regression, Class: report.Errors, Finding: "fails",
			Base: report.Side{Requests: 500}, Head: report.Side{Requests: 500, ErrorRate: 0.5},
		}
	}
	const lesson = "We call the payment provider before we commit"
	first, _ := tm.propose(githubtest.Pull{Branch: "first"}, "orders.go", failing("/orders", "database is locked"))
	tm.command(first, "/loadtest learn "+lesson)
	_, comment := tm.propose(githubtest.Pull{Branch: "second"}, "carts.go", failing("/carts", "SQLITE_BUSY: cannot get the write lock"))
	expectParts(t, comment, "seen before in #1", lesson)
	third, comment := tm.propose(githubtest.Pull{Branch: "third"}, "users.go", failing("/users", "certificate has expired"))
	expectNoParts(t, comment, "seen before")

	const question = "/loadtest ask is the card processor to blame, with granted-key?"
	tm.command(third, question, lesson)
	expectNoParts(t, strings.Join(embeddings.Texts(), "\n"), "granted-key")
	embeddings.Fail(llmtest.Reply{Status: http.StatusNotFound})
	expectNoParts(t, tm.command(third, question, "From the run of"), lesson)
	tm.command(third, "/loadtest ask have we had mutex contention?", lesson)
}

func TestTheServerForgetsAllButWhatWasConfirmed(t *testing.T) {
	tm := newTeam(t, map[string]string{})
	first, _ := tm.propose(githubtest.Pull{Branch: "first"}, "orders.go", ordersSlowerBy(0.5))
	tm.command(first, "/loadtest learn The lock was held")
	second, _ := tm.propose(githubtest.Pull{Branch: "second"}, "orders.go", ordersSlowerBy(0.5))
	_, err := tm.storedMemory().Teach(t.Context(), memory.Lesson{ID: "abc", Status: memory.Draft, Text: "Perhaps", Origin: memory.Origin{PullRequest: second}}, 0)
	tm.check(err)
	if tm.count(`memory_nodes WHERE kind = 'cause'`) != 2 {
		t.Fatal("a cause is missing")
	}
	tm.stop()
	tm.environ = append(tm.environ, "LOADGATE_FORGET_AFTER=1s")
	tm.start()
	tm.await("the forgetting", func() bool {
		return tm.count(`memory_nodes WHERE kind = 'cause'`) == 1 && tm.count(`memory_edges WHERE relation IN ('serves', 'changes')`) == 0
	})
	tm.command(second, "/loadtest confirm abc", "has no draft")
	_, comment := tm.propose(githubtest.Pull{Branch: "third"}, "orders.go", ordersSlowerBy(0.5))
	expectParts(t, comment, "seen before in #1", "The lock was held")
	expectNoParts(t, comment, "seen before in #2")
}
