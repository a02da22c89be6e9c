package app

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/report"
)

// testdata/earlier-version.zip holds the rows and the data folder that commit 6c62586 wrote for a small
// Python service. Pull request 1 regressed, was accepted and has a lesson; 2 is a fork's and waits for
// approval; 3 was measured, and its server was stopped before the analysis. The folder also has a
// terminal's run of the first change.
const (
	earlierMigrations = 4
	earlierLink       = "/runs/1afca860-70f8-4a22-a494-34da196ddc13?sig=9031a3d5d01532e87d1e9c934e477b7d"
)

func (w *world) restoreEarlierVersion() {
	w.t.Helper()
	ctx := w.t.Context()
	archive, err := zip.OpenReader("testdata/earlier-version.zip")
	w.check(err)
	defer archive.Close()
	data, err := fs.Sub(archive, "data")
	w.check(err)
	w.check(os.CopyFS(w.dataDir, data))
	rows, err := fs.ReadFile(archive, "rows.sql")
	w.check(err)

	w.database = pgtest.URL(w.t)
	w.environ = append(w.environ, "LOADGATE_DATABASE_URL="+w.database)
	w.db, err = pgxpool.New(ctx, w.database)
	w.check(err)
	w.t.Cleanup(w.db.Close)
	queue, err := rivermigrate.New(riverpgxv5.New(w.db), nil)
	w.check(err)
	_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	w.check(err)
	db := stdlib.OpenDBFromPool(w.db)
	defer db.Close()
	tables, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("../../migrations"))
	w.check(err)
	_, err = tables.UpTo(ctx, earlierMigrations)
	w.check(err)
	// The rows are in the order of their tables' names, so foreign keys are not checked.
	w.exec(`DELETE FROM link_key; SET LOCAL session_replication_role = replica;` + string(rows))
}

func TestDataOfAnEarlierVersionOpensWhole(t *testing.T) {
	tm, ctx := &team{world: unstarted(t)}, t.Context()
	tm.restoreEarlierVersion()
	mirror := filepath.Join(tm.dataDir, "mirrors", "1001.git")
	tm.git("", "fetch", "--quiet", mirror, "+main:main", "refs/pull/1/head:slow", "refs/pull/3/head:slower")
	tm.commit("fork", nil)
	for _, pull := range []githubtest.Pull{{Branch: "slow"}, {Branch: "fork", Fork: true}, {Branch: "slower"}} {
		_, _, err := tm.Open(pull)
		tm.check(err)
	}
	tm.exec(`INSERT INTO memory_nodes VALUES (7, 'repository', 'acme/long-gone', '{}')`)
	remembered := tm.count(`memory_nodes`)

	// The fixture grows older than any retention.
	tm.walk, tm.environ = run.Run, append(tm.environ, "LOADGATE_RETENTION=0")
	tm.start()
	tm.expectChecks("failure")
	expectParts(t, tm.Comments(3)[0].Body, "GET /orders", "seen before in #1", "the handler sleeps")
	page, _ := tm.expectPage(earlierLink, http.StatusOK)
	expectParts(t, page, "worth it", "Latency over time")
	expectNoParts(t, page, "damaged")
	tm.await("the grace period begin for a repository that only memory knows", func() bool { return tm.count(`repositories WHERE id = 7 AND removed_at IS NOT NULL`) == 1 })
	if tm.count(`memory_nodes`) < remembered || tm.count(`runs WHERE status = 'unapproved'`) != 1 || tm.count(`repositories WHERE removed_at IS NULL`) != 1 {
		t.Error("the upgrade lost something, or takes the repository for removed")
	}
	tm.expectJournalsIntact("", "acme/orders", "acme/orders", "acme/orders")

	clone := gittest.New(t)
	// A terminal's memory is filed under its repository's folder, and that one had no branch checked out.
	fileOf := func(folder string) string {
		return filepath.Join(tm.dataDir, "memory", fmt.Sprintf("%.8x.db", sha256.Sum256([]byte(folder+"/.git "))))
	}
	folder, err := filepath.EvalSymlinks(clone.Dir)
	tm.check(errors.Join(err, os.Rename(fileOf("/srv/orders"), fileOf(folder))))
	if services, err := memory.OpenLocal(tm.dataDir, clone.Dir).Services(ctx); err != nil || len(services) != 1 {
		t.Errorf("the terminal's memory has the services %+v: %v", services, err)
	}

	tm.stop()
	tm.walk = tm.scriptedWalk
	tm.start()
	tm.say(githubtest.Writer, "/loadtest")
	tm.nextWalk().finish(report.Regression, regressing(1, "/orders"))
	tm.expectChecks("failure", "success")
}

// expectJournalsIntact takes the repository of each stored run, which is empty for a terminal's.
func (w *world) expectJournalsIntact(want ...string) {
	w.t.Helper()
	archive := audit.Archive{DataDir: w.dataDir, DatabaseURL: w.database}
	defer archive.Close()
	runs, err := archive.Runs(w.t.Context(), 0)
	w.check(err)
	var repositories []string
	for _, stored := range runs {
		journal, err := archive.Load(w.t.Context(), stored)
		w.check(err)
		entries, err := journal.Entries()
		w.check(err)
		if len(entries) > 0 {
			view, err := run.Inspect(audit.Latest(entries).State)
			if !journal.Verify(audit.Anchor{}).Intact || err != nil || view.Report.Verdict != report.Regression {
				w.t.Errorf("run %s is damaged, or has the verdict %q: %v", stored.ID, view.Report.Verdict, err)
			}
		}
		repositories = append(repositories, stored.Repository)
	}
	if slices.Sort(repositories); !slices.Equal(repositories, want) {
		w.t.Errorf("the runs are of %q, want %q", repositories, want)
	}
}
