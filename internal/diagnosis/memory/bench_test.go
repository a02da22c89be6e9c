package memory

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/report"
)

var storedRuns = flag.Int("runs", 100_000, "how many runs BenchmarkRecall stores")

var storedLessons = flag.Int("lessons", 1000, "how many lessons it stores beside them")

// BenchmarkRecall stores the worst case: every run a regression of one endpoint, in a pull request of its
// own, with one error and one file. Of these, only the oldest has a lesson. Among them are regressions with
// the largest signature, which fill every cue of the widest query. A thousand more have lessons,
// which a reworded query ranks: by words, and by embeddings of 384 dimensions from a server that does no work.
func BenchmarkRecall(b *testing.B) {
	for _, kind := range []string{"file", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			store := stores[kind](b)(b)
			seed(b, store)
			seedLessons(b, store)
			reworded := queryOf(run(0, "new", logs("SQLITE_BUSY: unable to obtain write lock"), at("/carts"), in("carts.go")))
			embedded := reworded
			embedded.Embedder = embedderAt(b, llmtest.NewEmbeddings(b, slices.Repeat([]string{"^A"}, 383)...).URL)
			for name, query := range map[string]Query{"narrow": queryOf(run(0, "new")), "widest": queryOf(run(0, "new", wide)), "reworded": reworded, "embedded": embedded} {
				b.Run(name, func(b *testing.B) {
					// The first searches embed the lessons.
					for range 3 {
						_, err := store.Recall(b.Context(), query)
						check(b, err)
					}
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
		addRuns(b, &Store{tables: copyingTables{tables}})
		_, err = tables.pool.Exec(b.Context(), `SET LOCAL maintenance_work_mem = '512MB'; REINDEX TABLE memory_edges`)
		check(b, err)
	} else {
		addRuns(b, store)
	}
	_, err := store.Teach(b.Context(), Lesson{ID: "1", Status: Confirmed, Text: "The lock", Origin: Origin{PullRequest: 1}}, 0)
	check(b, err)
}

// seedLessons teaches the reworded set's lessons over and over, each with a regression of its own.
func seedLessons(b *testing.B, store *Store) {
	lessons := readRewordedSet(b, "reworded.yml").Lessons
	check(b, store.update(b.Context(), func(g *graph) {
		for i := range *storedLessons {
			l := lessons[i%len(lessons)]
			l.ID = fmt.Sprint(l.ID, i)
			l.teach(g, *storedRuns+1+i)
		}
	}))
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
