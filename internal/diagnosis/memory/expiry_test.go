package memory

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/migrations"
	"github.com/loadgate/loadgate/report"
)

const (
	day     = 24 * time.Hour
	quarter = 90 * day
)

func (s subject) expireAt(now time.Time) {
	s.Helper()
	check(s, s.Expire(s.Context(), quarter, now))
}

func (s subject) has(lessonID string) bool {
	s.Helper()
	_, _, err := s.Lesson(s.Context(), lessonID)
	if !errors.Is(err, ErrNoLesson) {
		check(s, err)
	}
	return err == nil
}

func (s subject) edgesOf(kind Kind, key string) int {
	s.Helper()
	links, _, err := s.Related(s.Context(), Node{kind, key})
	check(s, err)
	return len(links)
}

func refused(pull int, edits ...func(*Run)) Run {
	return run(pull, "b1", append([]func(*Run){logs("connection refused"), at("/carts"), in("carts.go")}, edits...)...)
}

// testdata/earlier-version.zip holds what commit 6c62586 wrote to each kind of store in March 2025. Pull
// request 1 has a lesson and was merged. 2 has an unconfirmed cause and a draft.
func TestTheNinetyDaysStartAtTheUpgrade(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader("testdata/earlier-version.zip")
	check(t, err)
	t.Cleanup(func() { _ = archive.Close() })
	for kind, restore := range map[string]func(*testing.T, fs.FS) *Store{"file": restoreFile, "postgres": restoreDatabase} {
		t.Run(kind, func(t *testing.T) {
			s, upgrade, draft := subject{Store: restore(t, archive), T: t}, epoch.AddDate(2, 0, 0), LessonID("Perhaps the pool")
			before, precedent := s.exported(), s.only()
			s.expireAt(upgrade)
			s.expireAt(upgrade.Add(quarter - time.Hour))
			check(s, s.Expire(s.Context(), 0, upgrade.AddDate(9, 0, 0)))
			expect(s, "the export on day 89", s.exported(), before)
			expect(s, "the draft and the cause on day 89", s.has(draft) && len(s.recall(refused(9))) == 1, true)

			s.expireAt(upgrade.Add(quarter + time.Hour))
			expect(s, "the draft", s.has(draft), false)
			expect(s, "the unconfirmed cause", s.recall(refused(9)), nil)
			expect(s, "the edges", s.edgesOf(serviceKind, "")+s.edgesOf(fileKind, "orders.go")+s.edgesOf(pullRequestKind, "2")+s.edgesOf(dependencyKind, "postgres"), 0)
			expect(s, "the confirmed precedent", s.only(), precedent)
			expect(s, "the history", len(s.history().Points), 1)
			expect(s, "the lesson, by meaning", s.searched("is there mutex contention?", nil), []string{"The lock is held across the call"})
		})
	}
}

func restoreFile(t *testing.T, archive fs.FS) *Store {
	store := inFile(t)(t)
	path, err := store.tables.(*fileTables).find(t.Context())
	check(t, err)
	data, err := fs.ReadFile(archive, "memory.db")
	check(t, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	return store
}

func restoreDatabase(t *testing.T, archive fs.FS) *Store {
	const earlierMigrations = 4
	pool, err := pgxpool.New(t.Context(), pgtest.URL(t))
	check(t, err)
	t.Cleanup(pool.Close)
	queue, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	_, err = queue.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	check(t, err)
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	tables, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("../../../migrations"))
	check(t, err)
	_, err = tables.UpTo(t.Context(), earlierMigrations)
	check(t, err)
	for _, table := range []string{"memory_nodes", "memory_edges"} {
		check(t, pool.AcquireFunc(t.Context(), func(conn *pgxpool.Conn) error {
			rows, err := archive.Open(table)
			if err == nil {
				_, err = conn.Conn().PgConn().CopyFrom(t.Context(), rows, "COPY "+table+" FROM STDIN")
			}
			return err
		}))
	}
	s := subject{Store: InPostgres(pool, 1), T: t}
	expect(s, "a reader's search before the migration", len(s.searched("mutex", nil)), 1)
	check(t, migrations.Apply(t.Context(), pool))
	return s.Store
}

func forgetsOnlyTheOldAndUnconfirmed(s subject) {
	other := subject{s.open(s), s.T, s.open}
	other.record(refused(1))
	s.Store = s.ForgettingAfter(quarter)
	later := func(age time.Duration) func(*Run) { return func(r *Run) { r.At = r.At.Add(age) } }
	s.record(refused(1), refused(2), refused(3), refused(4))
	check(s, s.update(s.Context(), func(g *graph) {
		g.put(usageRecord{usage.Map{Edges: []usage.Edge{{Seen: epoch}, {Seen: epoch.Add(60 * day)}}}})
	}))
	check(s, s.Propose(s.Context(), Proposal{Number: 20, For: Origin{2, "b1"}}))
	s.merge(20, "f")
	draft, err := s.Teach(s.Context(), Lesson{ID: "d", Status: Draft, Text: "A recent draft", Origin: Origin{3, "b1"}, At: epoch.Add(60 * day)}, 0)
	check(s, err)
	s.record(refused(4, later(60*day)), run(5, "c", passes(0), later(100*day)))

	for pull, want := range map[int]bool{1: false, 2: true, 3: true, 4: true} {
		expect(s, fmt.Sprint("the cause of #", pull), s.edgesOf(pullRequestKind, fmt.Sprint(pull)) > 0, want)
	}
	expect(s, "the changes of the file", s.edgesOf(fileKind, "carts.go"), 1)
	swept, err := s.Usage(s.Context())
	check(s, err)
	expect(s, "the sweeps' edges", len(swept.Edges), 1)
	expect(s, "another repository's cause", len(other.recall(refused(9))), 1)
	expect(s, "the causes of a late lesson", s.teach(Origin{1, "b1"}, Confirmed, "Too late").CauseIDs, nil)

	_, err = s.Confirm(s.Context(), draft.ID, "writer")
	check(s, err)
	s.expireAt(time.Now().AddDate(50, 0, 0))
	expect(s, "what is left", mapped(s.recall(refused(9)), func(p report.Precedent) int { return p.PullRequest }), []int{3, 2})
}

func TestExpiryGetsPastABatchOfConfirmedCauses(t *testing.T) {
	t.Parallel()
	s := subject{Store: inFile(t)(t), T: t}
	s.expireAt(epoch)
	check(s, s.update(s.Context(), func(g *graph) {
		for i := range expiryBatch + 10 {
			c := Cause{ID: fmt.Sprintf("%05d", i), Origin: Origin{PullRequest: i + 1}, At: epoch}
			if i < expiryBatch {
				c.LessonIDs = []string{"l"}
			}
			g.addCause(c)
		}
	}))
	s.expireAt(epoch.Add(quarter + day))
	check(s, s.read(s.Context(), func(g *graph) { expect(s, "causes", len(loadAll[Cause](g, causeKind)), expiryBatch) }))
}
