//go:build heavy

package app

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/internal/app/worker"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// pageState is a page for the browser to open.
type pageState struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Status int    `json:"status"`
	// Shows must be visible with nothing unfolded.
	Shows []string `json:"shows"`
}

// gallery is a server that has a run in each state.
type gallery struct {
	*team
	nextRun atomic.Pointer[worker.Walk]
	pages   []pageState
}

func pageStates(t *testing.T) []pageState {
	files := map[string]string{"openapi.json": oneRoute, ".loadgate.yml": "service: {build: seq 586; exit 1, start: ./app}\n"}
	g := &gallery{team: &team{world: newWorld(t, files), measurements: make(chan report.Endpoint, 1)}}
	g.environ = append(g.environ, "LOADGATE_PUBLIC_URL="+publicURL, "LOADGATE_WORKERS=1")
	g.walk = func(ctx context.Context, journal pipeline.Journal, options run.Options) (report.Report, error) {
		return (*g.nextRun.Load())(ctx, journal, options)
	}
	g.start()
	g.addHistory()
	g.addRealRuns()
	g.addResults()
	g.addRunsWithNoResult()
	return g.pages
}

// newest waits until the newest check is as wanted, and returns its run's address.
func (g *gallery) newest(state string) string {
	g.await("a check that is "+state, func() bool {
		states := g.states()
		return len(states) == g.count(`runs`) && states[len(states)-1] == state
	})
	checks := g.Checks()
	return strings.TrimPrefix(checks[len(checks)-1].DetailsURL, publicURL)
}

func (g *gallery) add(name, path string, shows ...string) {
	g.pages = append(g.pages, pageState{name, g.url + path, http.StatusOK, shows})
}

func (g *gallery) openWith(pull githubtest.Pull, changedFile string) (head string) {
	head = g.change(pull.Branch, changedFile)
	_, opened, err := g.Open(pull)
	g.check(err)
	g.deliver(opened)
	return head
}

func (g *gallery) addHistory() {
	g.nextRun.Store(new(worker.Walk(g.walkWithMeasurement)))
	for _, branch := range []string{"first", "second", "third"} {
		number, _ := g.propose(githubtest.Pull{Branch: branch}, "orders.go", ordersSlowerBy(0.04))
		g.close(number, true)
	}
	page, _ := g.expectPage(g.newest("success"), http.StatusOK)
	g.add("drift", "/runs/"+firstLink(g.t, page, "/history"), "Drift", "over 3 merged changes", "Open the run")
}

func (g *gallery) addRealRuns() {
	g.nextRun.Store(new(worker.Walk(run.Run)))
	g.openWith(githubtest.Pull{Branch: "docs"}, "docs/getting-started/installing-on-a-server-with-no-network.md")
	g.add("docs-only", g.newest("skipped"), "Skipped", "installing-on-a-server", "These are docs")
	g.openWith(githubtest.Pull{Branch: "broken"}, "server.rb")
	g.add("does-not-build", g.newest("failure"), "does not build", "Next:", "The last 40 of 586 lines")
}

func (g *gallery) addResults() {
	t := g.t
	g.nextRun.Store(new(worker.Walk(g.scriptedWalk)))
	end := func(facts webtest.Object, edit func(*report.Report)) (number int) {
		number = g.another()
		run := g.nextWalk()
		webtest.Walk(t, run.journal, facts, pipeline.Report)
		result := webtest.Get[report.Report](t, facts, "report")
		edit(&result)
		run.outcome <- outcome{result: result}
		return number
	}
	asIs := func(*report.Report) {}

	end(webtest.Leak(t), asIs)
	g.add("leak", g.newest("failure"), "+33.0 KB", "Memory over time", "onset, 2.0 s")
	end(webtest.Profiled(t), asIs)
	g.add("profiled", g.newest("failure"), "23.0 ms on head", "price", "Download head.pb.gz", "shop/tax.py:28 (deleted)")
	end(webtest.Crash(t), asIs)
	g.add("crash", g.newest("failure"), "Head answered 320 requests", "fatal: out of slots")
	end(webtest.Scaling(t), asIs)
	g.add("scaling", g.newest("failure"), "GET /items?limit=100", "Measured on 50,000 items", "Head's reply", "What was filled")
	end(webtest.Facts(t), func(r *report.Report) { webtest.MakeSweep(r, 100) })
	g.add("sweep", g.newest("failure"), "The sweep mapped 101 endpoints", "#41", "table, 101 endpoints", "regressed")
	end(webtest.Large(t, 2, 30), asIs)
	g.add("several-endpoints", g.newest("failure"), "things-11/{id}", "48 more")

	end(webtest.Facts(t), func(r *report.Report) {
		worst := r.Endpoints[0]
		r.Fix = &report.Fix{
			Patch:     "--- a/server.py\n+++ b/server.py\n@@ -43 +43 @@\n-    names = [name_of(item) for item in ids]\n+    names = names_of(ids)\n",
			Endpoints: []report.FixedEndpoint{{Method: worst.Method, Path: worst.Path, Base: worst.Base, Head: worst.Head, Fixed: worst.Base, Finding: "shows no slowdown above 4%"}},
		}
	})
	g.add("measured-fix", g.newest("failure"), "A measured fix", "names_of(ids)", "With the fix")

	end(webtest.Facts(t), func(r *report.Report) {
		*r = report.Report{Verdict: report.Inconclusive, Policy: r.Policy, Endpoints: []report.Endpoint{{
			Method: "GET", Path: "/me", Verdict: report.Inconclusive, Finding: "was not tested: both sides answered 401",
			Remedy: "auth:\n  headers: {Authorization: \"Bearer ${TOKEN}\"}",
		}}}
	})
	g.add("inconclusive", g.newest("neutral"), "Inconclusive", "Next: To test GET /me", "Bearer ${TOKEN}")

	number := end(webtest.Facts(t), asIs)
	g.newest("failure")
	g.deliver(g.Say(number, githubtest.Writer, "/loadtest accept the audit needs it"))
	g.add("accepted", g.newest("success"), "Accepted", "the audit needs it")

	end(webtest.Facts(t), asIs)
	g.pages = append(g.pages, pageState{"expired", g.url + g.newest("failure"), http.StatusNotFound, []string{"the run has expired", "/loadtest"}})
	g.exec(`UPDATE runs SET finished_at = finished_at - interval '31 days' WHERE position = (SELECT max(position) FROM runs)`)
}

func (g *gallery) addRunsWithNoResult() {
	head := g.openWith(githubtest.Pull{Branch: "fork", Fork: true}, "app.go")
	g.add("unapproved", g.newest("action_required"), "Needs approval", "/loadtest "+head)

	number := g.another()
	g.nextWalk()
	g.deliver(g.Say(number, githubtest.Writer, "/loadtest cancel"))
	g.add("cancelled", g.newest("cancelled"), "Cancelled", "has no result")

	g.another()
	g.nextWalk()
	g.another()
	g.add("queued", g.newest("queued"), "Queued", "Waiting for a worker")
}
