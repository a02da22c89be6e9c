package app

import (
	"net/http"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

// awaitLooks returns once the job that follows a proposal has been put off twice more.
func (tm *team) awaitLooks() {
	tm.t.Helper()
	looks := func() (n int) {
		tm.check(tm.db.QueryRow(tm.t.Context(), `SELECT coalesce(max((metadata ->> 'snoozes')::int), 0) FROM river_job WHERE kind = 'follow'`).Scan(&n))
		return n
	}
	before := looks()
	tm.await("two more looks at the checks", func() bool { return looks() >= before+2 })
}

func (tm *team) awaitFollowingEnded() {
	tm.t.Helper()
	tm.await("the following end", func() bool {
		return tm.count(`river_job WHERE kind = 'follow' AND state <> 'completed'`) == 0 && tm.count(`replies`) == 0
	})
}

func TestAFixsChecksAreReportedAcrossARestart(t *testing.T) {
	tm := &team{world: scripted(t)}
	tm.commit("topic", map[string]string{"infra/db.tfvars": "pool_size = 1\n"})
	run := tm.open()
	fix := tm.measuredFix(run.Head, map[string]string{"infra/db.tfvars": "pool_size = 16\n"})
	fix.Settings = []report.Setting{{Location: report.Location{File: "infra/db.tfvars", Line: 1}, Name: "pool_size", From: "1", To: "16"}}
	run.regress(fix)
	tm.expectChecks("failure")
	for range 2 {
		tm.command(1, "/loadtest fix", "is in #2", "`pool_size` at 16")
	}
	proposal := tm.expectProposal(run.Head)
	expectNoParts(t, proposal.Body+tm.git("", "log", "-1", proposal.Branch), "model")

	head := tm.git("", "rev-parse", proposal.Branch)
	tm.ReportStatus(head, "jenkins", "pending")
	tm.ReportCheck(head, "unit @everyone", "")
	tm.deliver(tm.OpenedByApp(proposal.Number))
	tm.nextWalk().finish(report.Pass)
	tm.expectChecks("failure", "in_progress", "success")
	tm.stop()
	tm.ReportCheck(head, "unit @everyone", "timed_out")
	tm.start()
	tm.awaitLooks()
	tm.expectReplies("is in #2", "is in #2")

	tm.ReportStatus(head, "jenkins", "success")
	tm.awaitFollowingEnded()
	tm.expectReplies("is in #2", "is in #2",
		"1 of 3 checks failed on the fix in #2, at `"+head[:7]+"`.\n\n- `unit @everyone`: timed out\n- `jenkins`: success\n- `loadgate`: success")

	tm.ReportCheck(head, "unit @everyone", "success")
	tm.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/status") {
			http.Error(w, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	tm.say(githubtest.Writer, "/loadtest fix")
	replies := tm.awaitReplies(5)
	expectParts(t, replies[3].Body+replies[4].Body, "All checks passed on the fix in #2", "Commit statuses are left out")
	tm.expectProposal(run.Head)
}

func TestAnIndexIsProposedAsAMigrationAndFollowedForALimitedTime(t *testing.T) {
	const create = "CREATE INDEX orders_customer ON orders (customer_id);\n"
	index := &report.Fix{
		SQL: create, Transactional: create, Undo: "DROP INDEX orders_customer;\n",
		Writes: []report.WriteCost{{Method: "POST", Path: "/orders", Without: report.Side{P50: 1}, With: report.Side{P50: 3}, Clear: true}},
	}
	tm := &team{world: scripted(t)}
	tm.open().regress(index)
	tm.expectChecks("failure")
	tm.command(1, "/loadtest fix", "cannot tell how this repository adds a migration", "```sql\n"+create+"```", "`POST /orders`", "+2")
	tm.expectNothingProposed()

	tm.commit("topic", map[string]string{"db/migrations/007_orders.sql": "CREATE TABLE orders (customer_id int);\n"})
	head, pushed := tm.push()
	tm.deliver(pushed)
	tm.nextWalk().regress(index)
	tm.expectChecks("failure", "failure")
	tm.command(1, "/loadtest fix", "is in #2")
	tm.measuredFix(head, map[string]string{"db/migrations/008_add_missing_index.sql": create})
	proposal := tm.expectProposal(head)
	expectParts(t, proposal.Body, "has not been run", "`POST /orders`")

	tm.ReportCheck(tm.git("", "rev-parse", proposal.Branch), "stuck", "")
	tm.exec(`UPDATE river_job SET args = jsonb_set(args, '{since}', to_jsonb(now() - interval '2 hours')) WHERE kind = 'follow'`)
	tm.awaitFollowingEnded()
	tm.expectReplies("cannot tell", "is in #2", "After 2 hours, checks have not finished")
}
