// Package audittest provides a stored run for tests: a regression, journalled before journals had
// anchors or markers. It must stay readable, so never write it again.
package audittest

import (
	"bytes"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// The run's id in a data folder, its repository on a server, and the length of its journal.
const (
	ID         = "20261225-150213-vigcns"
	Repository = "acme/shop"
	Length     = 9
)

var (
	//go:embed testdata/first-format.jsonl
	journal []byte
	//go:embed testdata/shop.fast-import
	history []byte
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Local puts the run in a data folder, as it was written.
func Local(t testing.TB, dataDir string) filejournal.Journal {
	t.Helper()
	path := filepath.Join(dataDir, "runs", ID, "journal.jsonl")
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, journal, 0o600))
	return filejournal.Journal{Path: path}
}

// Records returns the run's journal.
func Records(t testing.TB) []pipeline.Record {
	t.Helper()
	records, err := Local(t, t.TempDir()).Records(t.Context())
	check(t, err)
	return records
}

// Repo makes a repository with the run's commits, on the branches main and change.
func Repo(t testing.TB) *gittest.Repo {
	t.Helper()
	repo := gittest.New(t)
	load := exec.CommandContext(t.Context(), "git", "--git-dir", filepath.Join(repo.Dir, ".git"), "fast-import", "--quiet")
	load.Stdin = bytes.NewReader(history)
	check(t, load.Run())
	repo.Git("checkout", "--quiet", "--force", "change")
	return repo
}

// Served stores the run in a database as a worker does, and returns its id there.
func Served(t testing.TB, databaseURL string) (id string) {
	t.Helper()
	ctx := t.Context()
	db, err := store.Open(ctx, databaseURL)
	check(t, err)
	defer db.Close()
	conn, err := pgx.Connect(ctx, databaseURL)
	check(t, err)
	defer conn.Close(ctx)
	check(t, conn.QueryRow(ctx, `
		WITH pull AS (
			INSERT INTO pulls (repository_id, number, installation_id, repository, clone_url)
			SELECT 1, count(*) + 1, 1, $1, '' FROM pulls RETURNING id)
		INSERT INTO runs (pull_id, delivery_id, status, head_sha) SELECT id, '', 'queued', '' FROM pull RETURNING id::text`, Repository).Scan(&id))
	lease, ok, err := db.Queue.Claim(ctx, id, time.Hour)
	if !ok {
		t.Fatalf("the run cannot be claimed: %v", err)
	}
	for _, record := range Records(t) {
		check(t, lease.Append(ctx, record))
	}
	check(t, lease.Finish(ctx, func(store.Change) (report.Report, error) { return report.Report{Verdict: report.Regression}, nil }))
	return id
}
