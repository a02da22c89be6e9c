// Package audit finds, shows and verifies stored runs, local ones and a server's alike.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
)

// ErrUnknownRun is the error of an id that names no run, or more than one.
var ErrUnknownRun = errors.New("unknown run")

// Archive is the runs in a data folder and in a server's database, which it opens when first needed.
// It is for one goroutine at a time, and must be closed.
type Archive struct {
	DataDir string
	// DatabaseURL is empty for the server's own Postgres under DataDir, if there is one.
	DatabaseURL string

	database *store.Auditor
	release  func()
}

// Run is a stored run, whose journal Load reads.
type Run struct {
	ID string
	// Repository is owner/name, and is empty for a local run.
	Repository string
	created    time.Time
	// One of these is set.
	file *filejournal.Journal
	row  *store.AuditedRun
}

// Journal is a run with its records.
type Journal struct {
	Run
	records []pipeline.Record
	// unreadable is set when the records stop short of what is stored.
	unreadable *pipeline.DamageError
	anchor     Anchor
}

// Close disconnects, and stops a Postgres that the archive started.
func (a *Archive) Close() {
	if a.database != nil {
		a.database.Close()
	}
	if a.release != nil {
		a.release()
	}
	a.database, a.release = nil, nil
}

// Runs lists the newest runs, or all with a limit of zero. With an error, it returns those it found.
func (a *Archive) Runs(ctx context.Context, limit int) ([]Run, error) {
	local, localErr := a.localRuns("")
	served, servedErr := a.serverRuns(ctx, "", limit)
	runs := slices.Concat(local, served)
	slices.SortStableFunc(runs, func(a, b Run) int { return b.created.Compare(a.created) })
	if limit > 0 {
		runs = runs[:min(limit, len(runs))]
	}
	return runs, errors.Join(localErr, servedErr)
}

// Find loads the one run whose id is, or begins with, the given one.
func (a *Archive) Find(ctx context.Context, id string) (*Journal, error) {
	if id = strings.TrimSpace(id); id == "" {
		return nil, fmt.Errorf("%w: the id is empty; `loadgate runs list` shows the ids", ErrUnknownRun)
	}
	runs, err := a.localRuns(id)
	if err != nil {
		return nil, err
	}
	if whole := slices.IndexFunc(runs, func(r Run) bool { return r.ID == id }); whole >= 0 {
		return a.Load(ctx, runs[whole])
	}
	if strings.Trim(id, "0123456789abcdefABCDEF-") == "" {
		served, err := a.serverRuns(ctx, id, 2)
		if err != nil {
			return nil, err
		}
		runs = append(runs, served...)
	}
	switch len(runs) {
	case 0:
		return nil, fmt.Errorf("%w %.80q in %s: `loadgate runs list` shows the ids; for a server's runs, set its LOADGATE_DATABASE_URL or LOADGATE_DATA_DIR", ErrUnknownRun, id, a.places())
	case 1:
		return a.Load(ctx, runs[0])
	default:
		return nil, fmt.Errorf("%w: %q begins several ids, such as %s and %s; give more of it", ErrUnknownRun, id, runs[0].ID, runs[1].ID)
	}
}

func (a *Archive) places() string {
	if a.DatabaseURL != "" {
		return a.DataDir + " or the database"
	}
	return a.DataDir
}

// Load reads a run's journal. Damage is no error here: Verify names it.
func (a *Archive) Load(ctx context.Context, run Run) (*Journal, error) {
	j := &Journal{Run: run}
	var err error
	if run.row != nil {
		j.anchor = Anchor{run.row.JournalLength, run.row.JournalHash}
		j.records, err = a.database.Records(ctx, run.ID)
		return j, err
	}
	// The anchor comes first, since a live run may add to the journal between the two reads.
	var anchorErr error
	j.anchor.Length, j.anchor.Hash, anchorErr = run.file.Anchor()
	j.records, err = run.file.Records(ctx)
	if errors.As(err, &j.unreadable) || errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if anchorErr != nil {
		j.unreadable = cmp.Or(j.unreadable, &pipeline.DamageError{Seq: len(j.records), Problem: "may have been cut off, since the anchor is damaged: " + anchorErr.Error()})
	}
	return j, err
}

func (a *Archive) localRuns(prefix string) ([]Run, error) {
	journals, err := filejournal.List(a.DataDir)
	var runs []Run
	for _, journal := range journals {
		if strings.HasPrefix(journal.ID(), prefix) {
			runs = append(runs, Run{ID: journal.ID(), created: journal.Created(), file: &journal})
		}
	}
	return runs, err
}

func (a *Archive) serverRuns(ctx context.Context, prefix string, limit int) ([]Run, error) {
	if err := a.connect(ctx); err != nil || a.database == nil {
		return nil, err
	}
	rows, err := a.database.Runs(ctx, prefix, limit)
	if err != nil {
		return nil, fmt.Errorf("listing the server's runs: %w", err)
	}
	var runs []Run
	for _, row := range rows {
		runs = append(runs, Run{ID: row.ID, Repository: row.Repository, created: row.CreatedAt, row: &row})
	}
	return runs, nil
}

func (a *Archive) connect(ctx context.Context) (err error) {
	own := filepath.Join(a.DataDir, "postgres")
	switch {
	case a.database != nil:
	case a.DatabaseURL != "":
		if a.database, err = store.OpenAuditor(ctx, a.DatabaseURL); err != nil {
			return fmt.Errorf("LOADGATE_DATABASE_URL: %w", err)
		}
	case pgserver.Exists(own):
		var url string
		if url, a.release, err = pgserver.Attach(ctx, own, "loadgate"); err == nil {
			a.database, err = store.OpenAuditor(ctx, url)
		}
		if err != nil {
			a.Close()
			return fmt.Errorf("opening the server's own Postgres in %s: %w", own, err)
		}
	}
	return nil
}
