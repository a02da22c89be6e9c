package counters

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

const (
	// replayLimit stops a statement, whose cost is then what it has read so far.
	replayLimit  = 2 * time.Second
	longestValue = 16 << 20
	// quickReplayMS is the most that a statement may take and still be timed twice.
	quickReplayMS = 50
)

// replica is a copy of a SQLite database on which the service's statements are run again. They come
// from untrusted code, so each is a single query, is rolled back, and can open no other file.
type replica struct {
	dir  *proc.TempDir
	db   *sql.DB
	conn *sql.Conn
	// costs remembers the calls that have been replayed.
	costs map[string]Cost
}

func newReplica(ctx context.Context, original data.Database) (*replica, error) {
	dir, err := proc.NewTempDir()
	if err != nil {
		return nil, err
	}
	r := &replica{dir: dir, costs: map[string]Cost{}}
	if err := r.open(ctx, original); err != nil {
		r.close()
		return nil, fmt.Errorf("copy %s: %w", filepath.Base(original.Path), err)
	}
	return r, nil
}

func (r *replica) open(ctx context.Context, original data.Database) error {
	path := filepath.Join(r.dir.Path, "copy.db")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), backUp(ctx, original.DB, path)); err != nil {
		return err
	}
	opened, err := data.OpenSQLite(path)
	if err != nil {
		return err
	}
	r.db = opened.DB
	if r.conn, err = r.db.Conn(ctx); err != nil {
		return err
	}
	_, attachErr := sqlite.Limit(r.conn, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	_, lengthErr := sqlite.Limit(r.conn, sqlite3.SQLITE_LIMIT_LENGTH, longestValue)
	// Reading the schema now keeps its pages out of the first statement's cost.
	_, err = r.conn.ExecContext(ctx, "PRAGMA synchronous = OFF; SELECT count(*) FROM sqlite_schema")
	return errors.Join(attachErr, lengthErr, err)
}

// backUp copies page by page, so that the copy's blocks are the original's.
func backUp(ctx context.Context, db *sql.DB, path string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driverConn any) error {
		backup, err := driverConn.(interface {
			NewBackup(string) (*sqlite.Backup, error)
		}).NewBackup(path)
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
}

// replayable allows one statement that reads or changes rows. The driver would run all that follow a
// semicolon, so one inside a string is refused too.
func replayable(sql string) bool {
	verb := sqltext.Verb(sqltext.Fingerprint(sql))
	return slices.Contains([]string{"select", "with", "update", "delete"}, verb) && !strings.Contains(strings.TrimRight(sql, "; \t\r\n"), ";")
}

// replay gives a call's rows, blocks and time, and no count of calls. It is not ok for one that needs
// another database, or a function that only the service has.
func (r *replica) replay(ctx context.Context, call sample) (cost Cost, ok bool) {
	if sqltext.Verb(call.SQL) == "insert" {
		return Cost{}, true // It finds nothing, and would mostly collide with the row that it made.
	}
	key := fmt.Sprint(call)
	if known, ok := r.costs[key]; ok || !replayable(call.SQL) {
		return known, ok
	}
	if _, err := r.conn.ExecContext(ctx, "BEGIN"); err != nil {
		return Cost{}, false
	}
	defer r.conn.ExecContext(ctx, "ROLLBACK") //nolint:errcheck // An interrupted statement has rolled back already.
	limited, cancel := context.WithTimeout(ctx, replayLimit)
	defer cancel()
	r.takeBlocks()
	began := time.Now()
	if cost.Rows, ok = r.countRows(limited, call); !ok && limited.Err() == nil {
		return Cost{}, false
	}
	cost.MS, cost.Examined = time.Since(began).Seconds()*1000, r.takeBlocks()
	// One pause of the machine must not pass for the statement's cost.
	if began = time.Now(); cost.MS < quickReplayMS && !writes(sqltext.Fingerprint(call.SQL)) {
		r.countRows(limited, call)
		cost.MS = min(cost.MS, time.Since(began).Seconds()*1000)
	}
	r.costs[key] = cost
	return cost, true
}

func (r *replica) countRows(ctx context.Context, call sample) (count float64, ok bool) {
	rows, err := r.conn.QueryContext(ctx, call.SQL, call.Args...)
	if err != nil {
		return 0, false
	}
	defer rows.Close()
	for (count == 0 || !call.first) && rows.Next() {
		count++
	}
	return count, rows.Err() == nil
}

// takeBlocks returns how many pages have been asked for since it was last called.
func (r *replica) takeBlocks() (blocks float64) {
	_ = r.conn.Raw(func(driverConn any) error { // Status fails only for a counter that does not exist.
		for _, counter := range []sqlite.DBStatusOp{sqlite.DBStatusCacheHit, sqlite.DBStatusCacheMiss} {
			pages, _, _ := driverConn.(sqlite.DBStatus).Status(counter, true)
			blocks += float64(pages)
		}
		return nil
	})
	return blocks
}

// wholeTable is a step of a plan that reads every row, if only to build an index for this one query.
var wholeTable = regexp.MustCompile(`^SCAN (\S+)|^SEARCH (\S+) USING AUTOMATIC`)

func (r *replica) scans(ctx context.Context, call Call) (scans []Scan, ok bool) {
	if !replayable(call.SQL) {
		return nil, false
	}
	rows, err := r.conn.QueryContext(ctx, "EXPLAIN QUERY PLAN "+call.SQL, call.Args...)
	if err != nil {
		return nil, false
	}
	defer rows.Close()
	var unused int
	var step string
	for rows.Next() && rows.Scan(&unused, &unused, &unused, &step) == nil {
		if match := wholeTable.FindStringSubmatch(step); match != nil {
			scans = append(scans, Scan{Table: match[1] + match[2]})
		}
	}
	return scans, rows.Err() == nil
}

func (r *replica) close() {
	if r.conn != nil {
		_ = r.conn.Close()
	}
	if r.db != nil {
		_ = r.db.Close()
	}
	_ = r.dir.Remove()
}
