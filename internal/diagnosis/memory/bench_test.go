package memory

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/report"
)

var storedRuns = flag.Int("runs", 100_000, "how many runs BenchmarkRecall stores")

// BenchmarkRecall stores the worst case: every run a regression of one endpoint, in a pull request of its
// own, with one error and one file. The only lesson is on the oldest. Among them are regressions with
// the largest signature, which fill every cue of the widest query.
func BenchmarkRecall(b *testing.B) {
	for _, kind := range []string{"file", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			store := stores[kind](b)(b)
			seed(b, store)
			for name, query := range map[string]Query{"narrow": queryOf(run(0, "new")), "widest": queryOf(run(0, "new", wide))} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						matches, err := store.Recall(b.Context(), query)
						if err != nil || len(matches) != maxMatches || len(matches[0].Lessons) != 1 {
							b.Fatalf("recalled %+v, %v", matches, err)
						}
					}
				})
			}
		})
	}
}

func wide(r *Run) {
	diagnosed("lock")(r)
	for i := range maxFiles {
		r.Files = append(r.Files, fmt.Sprintf("file%d.go", i))
	}
	for _, class := range []report.Class{report.Errors, report.Growth, report.Latency} {
		for i := range maxEndpoints {
			r.Report.Endpoints = append(r.Report.Endpoints,
				report.Endpoint{Method: "GET", Path: fmt.Sprintf("/%s/%d", class, i), Verdict: report.Regression, Class: class})
		}
	}
}

func seed(b *testing.B, store *Store) {
	if tables, ok := store.tables.(postgresTables); ok {
		// Building the indexes once is much faster than keeping them up through a million rows.
		_, err := tables.pool.Exec(b.Context(), `UPDATE pg_index SET indisready = false WHERE indrelid = 'memory_edges'::regclass`)
		check(b, err)
		addRuns(b, &Store{copyingTables{tables}})
		_, err = tables.pool.Exec(b.Context(), `SET LOCAL maintenance_work_mem = '512MB'; REINDEX TABLE memory_edges`)
		check(b, err)
	} else {
		addRuns(b, store)
	}
	_, err := store.Teach(b.Context(), Lesson{ID: "1", Status: Confirmed, Text: "The lock", Origin: Origin{PullRequest: 1}}, 0)
	check(b, err)
}

func addRuns(b *testing.B, store *Store) {
	const batch, wideRuns = 25_000, 50
	for first := 1; first <= *storedRuns; first += batch {
		check(b, store.update(b.Context(), func(g *graph) {
			for pull := first; pull < first+batch && pull <= *storedRuns; pull++ {
				r := run(pull, "head")
				if pull%max(*storedRuns/wideRuns, 1) == 0 {
					wide(&r)
				}
				causes := r.causes()
				for i := range causes {
					if pull%3 == 0 {
						causes[i].Fix = &Fix{Origin: Origin{Commit: "later"}}
					}
				}
				g.addRun(r, causes)
			}
		}))
	}
}

// copyingTables store new rows with COPY, which is several times faster than the upserts of a real run.
type copyingTables struct{ postgresTables }

func (c copyingTables) transact(ctx context.Context, writes bool, work func(transaction) error) error {
	return c.postgresTables.transact(ctx, writes, func(tx transaction) error { return work(copyingTx{tx.(postgresTx)}) })
}

type copyingTx struct{ postgresTx }

func (c copyingTx) write(nodes map[Node][]byte, edges map[edge]time.Time) error {
	var nodeRows, edgeRows [][]any
	for n, data := range nodes {
		nodeRows = append(nodeRows, []any{c.repository, string(n.Kind), n.Key, data})
	}
	for e, at := range edges {
		edgeRows = append(edgeRows, []any{c.repository, string(e.from.Kind), e.from.Key, string(e.relation), string(e.to.Kind), e.to.Key, at})
	}
	_, nodesErr := c.tx.CopyFrom(c.ctx, pgx.Identifier{"memory_nodes"}, []string{"repository_id", "kind", "key", "data"}, pgx.CopyFromRows(nodeRows))
	_, edgesErr := c.tx.CopyFrom(c.ctx, pgx.Identifier{"memory_edges"},
		[]string{"repository_id", "from_kind", "from_key", "relation", "to_kind", "to_key", "at"}, pgx.CopyFromRows(edgeRows))
	return errors.Join(nodesErr, edgesErr)
}
