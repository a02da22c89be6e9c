package memory

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/migrations"
	"github.com/loadgate/loadgate/report"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// opener returns the memory of a new repository, beside the others of its data folder or database.
type opener func(testing.TB) *Store

func inFile(t testing.TB) opener {
	dataDir := t.TempDir()
	return func(t testing.TB) *Store { return OpenLocal(dataDir, gittest.New(t).Dir) }
}

func inDatabase(t testing.TB) opener {
	pool := migrated(t, pgtest.URL(t))
	var repositories atomic.Int64
	return func(testing.TB) *Store { return InPostgres(pool, repositories.Add(1)) }
}

func migrated(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), url)
	check(t, err)
	t.Cleanup(pool.Close)
	check(t, migrations.Apply(t.Context(), pool))
	return pool
}

var stores = map[string]func(testing.TB) opener{"file": inFile, "postgres": inDatabase}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// subject is a store under test.
type subject struct {
	*Store
	*testing.T
	open opener
}

var (
	epoch = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	ticks atomic.Int64
)

func tick() time.Time { return epoch.Add(time.Duration(ticks.Add(1)) * time.Second) }

const orders = "POST /orders"

// run is a regression of POST /orders, by a change to orders.go.
func run(pull int, commit string, edits ...func(*Run)) Run {
	at := tick()
	r := Run{
		ID: at.String(), Origin: Origin{pull, commit}, At: at, Files: []string{"orders.go"}, DiffKnown: true, Threshold: Threshold{Relative: 0.05},
		Report: report.Report{
			Verdict: report.Regression, BaseCommit: "base",
			Cause:     fmt.Sprintf("979 log lines on head and none on base: saving order %d: database is locked", pull),
			Endpoints: []report.Endpoint{{Method: "POST", Path: "/orders", Verdict: report.Regression, Class: report.Errors}},
		},
	}
	for _, edit := range edits {
		edit(&r)
	}
	return r
}

func says(cause string) func(*Run) { return func(r *Run) { r.Report.Cause = cause } }

func logs(message string) func(*Run) { return says("9 log lines on head and none on base: " + message) }

func silent(r *Run) { r.Report.Cause = "" }

func slow(r *Run) { r.Report.Cause, r.Report.Endpoints[0].Class = "", report.Latency }

func forked(r *Run) { r.Fork = true }

func at(path string) func(*Run) { return func(r *Run) { r.Report.Endpoints[0].Path = path } }

func in(files ...string) func(*Run) { return func(r *Run) { r.Files = files } }

func after(commits ...string) func(*Run) {
	return func(r *Run) { r.Commits = append([]string{r.Commit}, commits...) }
}

func diagnosed(kind string) func(*Run) {
	return func(r *Run) { r.Report.Diagnosis = &report.Diagnosis{Kind: kind} }
}

func citing(file string) func(*Run) {
	return func(r *Run) {
		r.Report.Diagnosis = &report.Diagnosis{Locations: []report.Location{{File: file, Line: 1}}}
	}
}

func passes(change float64) func(*Run) {
	return func(r *Run) {
		e := &r.Report.Endpoints[0]
		r.Report.Verdict, r.Report.Cause, e.Verdict, e.Class = report.Pass, "", report.Pass, ""
		e.Latency = &report.Change{Estimate: change, Low: change - 0.01, High: change + 0.01}
	}
}

func (s subject) record(runs ...Run) {
	s.Helper()
	for _, r := range runs {
		check(s, s.Record(s.Context(), r))
	}
}

func queryOf(r Run) Query {
	return Query{Origin: r.Origin, Commits: r.Commits, Signatures: Signatures(r.Report, r.Files), Topic: Topic(r.Report.Cause)}
}

func (s subject) recall(r Run) []report.Precedent {
	s.Helper()
	matches, err := s.Recall(s.Context(), queryOf(r))
	check(s, err)
	return mapped(matches, Match.Precedent)
}

func mapped[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// only returns the one precedent of a new pull request's regression.
func (s subject) only() report.Precedent {
	s.Helper()
	found := s.recall(run(999, "new"))
	if len(found) != 1 {
		s.Fatalf("recalled %+v, want one", found)
	}
	return found[0]
}

func (s subject) teach(origin Origin, status LessonStatus, text string) Lesson {
	s.Helper()
	l, err := s.Teach(s.Context(), Lesson{ID: LessonID(text), Status: status, Text: text, Author: "writer", Origin: origin, At: tick()}, 0)
	check(s, err)
	return l
}

func (s subject) merge(pull int, commit string) {
	s.Helper()
	check(s, s.Merged(s.Context(), Merge{Origin: Origin{pull, commit}, Branch: "main", At: tick()}))
}

func (s subject) history() History {
	s.Helper()
	h, err := s.History(s.Context(), Endpoint{Name: orders})
	check(s, err)
	return h
}

func (s subject) exported() map[string]string {
	s.Helper()
	bundle, err := s.Export(s.Context())
	check(s, err)
	files := map[string]string{}
	for file, content := range bundle {
		files[file] = string(content)
	}
	return files
}

func together(count int, work func(i int)) {
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { work(i) })
	}
	group.Wait()
}
