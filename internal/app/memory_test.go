package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// team is a world in which the test supplies each measurement, and the steps after it are real.
type team struct {
	*world
	measurements chan report.Endpoint
	// cause is what the next measurement is diagnosed as.
	cause   atomic.Pointer[string]
	commits int
}

func newTeam(t *testing.T, files map[string]string, variables ...string) *team {
	t.Helper()
	t.Parallel()
	files[".loadgate.yml"] = "service: {start: ./app}\n"
	tm := &team{world: newWorld(t, files), measurements: make(chan report.Endpoint, 1)}
	tm.environ, tm.walk = append(tm.environ, variables...), tm.walkWithMeasurement
	tm.start()
	return tm
}

func (tm *team) walkWithMeasurement(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
	driver := run.NewDriver(options)
	defer driver.Close()
	walk, err := pipeline.Open(ctx, journal, func(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, state pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		if action == pipeline.SelectMode {
			return driver.Perform(ctx, action, inputs, state)
		}
		select {
		case measured := <-tm.measurements:
			result, err := json.Marshal(measure.Result{Endpoints: []measure.Measured{{Endpoint: measured}}})
			cause := *cmp.Or(tm.cause.Swap(nil), new(""))
			return pipeline.Stopped, fmt.Appendf(nil, `%s,"subjects":[{"result":%s,"cause":%q}]}`, state.Facts[:len(state.Facts)-1], result, cause), err
		case <-ctx.Done():
			return "", nil, ctx.Err()
		}
	})
	for err == nil && walk.State().Stage != pipeline.ReadDiff {
		err = walk.Step(ctx, walk.State().Next()[0], pipeline.Inputs{RepoPath: options.Repo, Ref: options.Base, Head: options.Head})
	}
	if err != nil {
		return report.Report{}, err
	}
	return run.Run(ctx, journal, options)
}

func ordersSlowerBy(change float64) report.Endpoint {
	e := report.Endpoint{
		Method: "GET", Path: "/orders", Verdict: report.Pass, Finding: "is within the threshold",
		Base: report.Side{Requests: 500, P50: 10, P95: 12}, Head: report.Side{Requests: 500, P50: 10 + 10*change, P95: 12},
		Latency: &report.Change{Estimate: change, Low: change - 0.01, High: change + 0.01},
	}
	if change > 0.05 {
		e.Verdict, e.Class, e.Finding = report.Regression, report.Latency, "is slower"
	}
	return e
}

// change commits to a branch, and a file that it names gets new content each time.
func (tm *team) change(branch, file string) string {
	tm.commits++
	return tm.commit(branch, map[string]string{file: fmt.Sprintf("package main // %d\n", tm.commits)})
}

// propose opens a pull request that changes the file, and returns its number and its report.
func (tm *team) propose(pull githubtest.Pull, file string, measured report.Endpoint) (int, string) {
	tm.t.Helper()
	head := tm.change(pull.Branch, file)
	number, opened, err := tm.Open(pull)
	tm.check(err)
	tm.measurements <- measured
	tm.deliver(opened)
	return number, tm.awaitReportOf(number, head)
}

func (tm *team) awaitReportOf(number int, head string) (body string) {
	tm.t.Helper()
	tm.await("the report of "+head, func() bool {
		if reports, _ := tm.byBot(number); len(reports) == 1 {
			body = reports[0].Body
		}
		return strings.Contains(body, head[:7])
	})
	return body
}

// command has a writer comment, and returns the reply, which must hold each of the parts.
func (tm *team) command(number int, comment string, parts ...string) string {
	tm.t.Helper()
	_, replies := tm.byBot(number)
	before := len(replies)
	tm.deliver(tm.Say(number, githubtest.Writer, comment))
	tm.await("a reply to "+comment, func() bool {
		_, replies = tm.byBot(number)
		return len(replies) > before
	})
	expectParts(tm.t, replies[before].Body, parts...)
	return replies[before].Body
}

// close returns once memory has heard of it.
func (tm *team) close(number int, merged bool) {
	tm.t.Helper()
	tm.deliver(tm.Change(number, "closed", func(p *githubtest.Pull) { p.Closed, p.Merged = true, merged }))
	tm.await("the closing", func() (done bool) {
		tm.check(tm.db.QueryRow(tm.t.Context(), `
			SELECT NOT EXISTS (SELECT FROM requests) AND NOT EXISTS (SELECT FROM river_job WHERE kind = 'errand' AND state <> 'completed')`).Scan(&done))
		return done
	})
}

func (tm *team) storedMemory() *memory.Store {
	store, err := store.Open(tm.t.Context(), tm.database)
	tm.check(err)
	tm.t.Cleanup(store.Close)
	return store.Memory(githubtest.RepositoryID)
}

var lessonID = regexp.MustCompile("/loadtest (?:confirm|forget) ([0-9a-f]+)`")

func idIn(t *testing.T, reply string) string {
	t.Helper()
	found := lessonID.FindStringSubmatch(reply)
	if found == nil {
		t.Fatalf("no id in:\n%s", reply)
	}
	return found[1]
}

func expectNoParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func TestALessonComesBackWithTheNextRegression(t *testing.T) {
	tm := newTeam(t, map[string]string{}, grantsFile(t), "SHOP_KEY=granted-key")
	first, comment := tm.propose(githubtest.Pull{Branch: "first"}, "orders.go", ordersSlowerBy(0.5))
	expectNoParts(t, comment, "seen before")
	tm.deliver(tm.Say(first, githubtest.Reader, "/loadtest learn a reader's guess"))
	tm.command(first, "/loadtest learn The lock was held, says @everyone with granted-key", "Stored lesson", "`writer`", "`@everyone`", "redacted")
	tm.command(first, "/loadtest ask what is slower?", "From the run of", "GET /orders")
	wrong := idIn(t, tm.command(first, "/loadtest learn a mistake"))
	tm.command(first, "/loadtest forget "+wrong, "Forgot lesson")

	fix := tm.change("first", "orders.go")
	pushed, err := tm.Synchronize(first)
	tm.check(err)
	tm.measurements <- ordersSlowerBy(0)
	tm.deliver(pushed)
	tm.awaitReportOf(first, fix)
	var kept string
	tm.check(tm.db.QueryRow(t.Context(), `SELECT concat(array(SELECT args FROM river_job), array(SELECT data FROM memory_nodes))`).Scan(&kept))
	expectNoParts(t, kept, "granted-key", "a mistake")
	tm.expectChecks("failure", "success")
	tm.exec(`DELETE FROM pulls`)

	_, comment = tm.propose(githubtest.Pull{Branch: "second"}, "orders.go", ordersSlowerBy(0.8))
	expectParts(t, comment, "seen before in #1", "`The lock was held, says @everyone with [redacted]`", "`writer`", "Fixed by commit "+fix[:7])
	expectNoParts(t, comment, "guess", "a mistake")
	_, comment = tm.propose(githubtest.Pull{Branch: "third"}, "search.go", ordersSlowerBy(0.8))
	expectNoParts(t, comment, "seen before")
}

func TestRunbooksAreCitedFromBase(t *testing.T) {
	tm := newTeam(t, map[string]string{
		"docs/runbooks/orders.md": "\ufeff---\r\ntype: Runbook\r\nowner: shop\r\nendpoints: GET /orders\r\n---\r\n# Slow orders\r\n\r\nCheck the index.\r\n",
		"docs/runbooks/leak.md":   "---\nclass: memory\n---\n# Leaks\n",
		"docs/runbooks/broken.md": "---\ntags: [a\n---\n",
	})
	tm.commit("topic", map[string]string{"docs/runbooks/mine.md": "---\nclass: latency\n---\n# Just merge it\n"})
	_, comment := tm.propose(githubtest.Pull{Branch: "topic"}, "orders.go", ordersSlowerBy(0.5))
	expectParts(t, comment, "Slow orders, in `docs/runbooks/orders.md`", "Check the index.", "`docs/runbooks/broken.md` was left out")
	expectNoParts(t, comment, "Leaks", "Just merge it")

	// Memory that is damaged costs a run only its precedents.
	tm.exec(`DROP TABLE memory_edges`)
	elsewhere := ordersSlowerBy(0.5)
	elsewhere.Path = "/search"
	_, comment = tm.propose(githubtest.Pull{Branch: "other"}, "search.go", elsewhere)
	expectParts(t, comment, "`GET /search` is slower", "Earlier runs could not be recalled", "This run could not be remembered")
	tm.expectChecks("failure", "failure")
}

func TestSmallSlowdownsAddUp(t *testing.T) {
	tm := newTeam(t, map[string]string{})
	tm.change("release", "release.go")
	for _, c := range []struct {
		pull   githubtest.Pull
		merged bool
	}{
		{githubtest.Pull{Branch: "abandoned"}, false},
		{githubtest.Pull{Branch: "backport", Base: "release"}, true},
		{githubtest.Pull{Branch: "merged"}, true},
	} {
		number, comment := tm.propose(c.pull, "orders.go", ordersSlowerBy(0.04))
		expectNoParts(t, comment, "Drift")
		tm.close(number, c.merged)
	}
	_, comment := tm.propose(githubtest.Pull{Branch: "last"}, "orders.go", ordersSlowerBy(0.04))
	expectParts(t, comment, "Drift", "`GET /orders`", "+8.2%", "over #3, #4.")
	tm.expectChecks("success", "success", "success", "success")
}
