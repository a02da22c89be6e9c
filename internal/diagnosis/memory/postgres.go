package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// InPostgres returns the memory of the repository with GitHub's id, in a migrated database.
func InPostgres(pool *pgxpool.Pool, repositoryID int64) *Store {
	return &Store{tables: postgresTables{pool, repositoryID}}
}

// AllInPostgres returns the memory of each repository that has one.
func AllInPostgres(ctx context.Context, pool *pgxpool.Pool) ([]*Store, error) {
	// This steps from one repository to the next in the index, where DISTINCT would read every row.
	rows, _ := pool.Query(ctx, `
		WITH RECURSIVE found (id) AS (
			SELECT min(repository_id) FROM memory_nodes
			UNION ALL SELECT (SELECT min(repository_id) FROM memory_nodes WHERE repository_id > id) FROM found WHERE id IS NOT NULL)
		SELECT id FROM found WHERE id IS NOT NULL`)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Store, error) {
		var id int64
		err := row.Scan(&id)
		return InPostgres(pool, id), err
	})
}

// findInPostgres returns the memory of the repository that was last called owner/name.
func findInPostgres(ctx context.Context, pool *pgxpool.Pool, repository string) (*Store, error) {
	var id int64
	err := pool.QueryRow(ctx, `
		SELECT repository_id FROM memory_nodes WHERE kind = $1 AND key = $2 ORDER BY (data ->> 'at')::timestamptz DESC LIMIT 1`,
		repositoryKind, strings.ToLower(name(repository))).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("the database remembers no run of %q; give the repository as OWNER/NAME", repository)
	} else if err != nil {
		return nil, fmt.Errorf("reading the server's memory: %w", err)
	}
	return InPostgres(pool, id), nil
}

type postgresTables struct {
	pool       *pgxpool.Pool
	repository int64
}

func (p postgresTables) transact(ctx context.Context, writes bool, work func(transaction) error) error {
	begin := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if writes {
		begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	}
	// Every read walks an index for a few rows. Statistics, missing or skewed by one busy node,
	// would have the planner sort all of that node's edges, or compile the query first.
	begin += "; SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error {
		if writes {
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('memory', $1))`, p.repository); err != nil {
				return err
			}
		}
		return work(postgresTx{ctx, tx, p.repository})
	})
}

type postgresTx struct {
	ctx        context.Context
	tx         pgx.Tx
	repository int64
}

// columns holds nodes as two arrays, for unnest.
type columns struct{ kinds, keys []string }

func (c *columns) add(nodes ...Node) {
	for _, n := range nodes {
		c.kinds, c.keys = append(c.kinds, string(n.Kind)), append(c.keys, n.Key)
	}
}

func (p postgresTx) get(nodes []Node) (map[Node][]byte, error) {
	var wanted columns
	wanted.add(nodes...)
	rows, _ := p.tx.Query(p.ctx, `
		SELECT wanted.kind, wanted.key, data FROM unnest($2::text[], $3::text[]) AS wanted (kind, key),
		LATERAL (SELECT data FROM memory_nodes WHERE repository_id = $1 AND kind = wanted.kind AND key = wanted.key LIMIT 1) AS found`,
		p.repository, wanted.kinds, wanted.keys)
	found := map[Node][]byte{}
	var n Node
	var data []byte
	_, err := pgx.ForEachRow(rows, []any{&n.Kind, &n.Key, &data}, func() error {
		found[n], data = data, nil
		return nil
	})
	return found, err
}

func (p postgresTx) list(kind Kind) ([][]byte, error) {
	rows, _ := p.tx.Query(p.ctx, `SELECT data FROM memory_nodes WHERE repository_id = $1 AND kind = $2 ORDER BY key`, p.repository, kind)
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}

func (p postgresTx) follow(from []Node, relations []relation, limit int) ([]edge, error) {
	var starts columns
	var along []string
	for _, n := range from {
		for _, r := range relations {
			starts.add(n)
			along = append(along, string(r))
		}
	}
	rows, _ := p.tx.Query(p.ctx, `
		SELECT position, to_kind, to_key
		FROM unnest($2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS start (kind, key, relation, position),
		LATERAL (
			SELECT to_kind, to_key, at FROM memory_edges
			WHERE repository_id = $1 AND from_kind = start.kind AND from_key = start.key AND relation = start.relation
			ORDER BY at DESC, to_kind, to_key LIMIT $5) AS newest
		ORDER BY position, at DESC, to_kind, to_key`,
		p.repository, starts.kinds, starts.keys, along, limit)
	var edges []edge
	var position int
	var kind, key string
	_, err := pgx.ForEachRow(rows, []any{&position, &kind, &key}, func() error {
		at := position - 1
		edges = append(edges, edge{from[at/len(relations)], relations[at%len(relations)], Node{Kind(kind), key}})
		return nil
	})
	return edges, err
}

func (p postgresTx) older(kind Kind, relations []relation, before time.Time, limit int) ([]edge, error) {
	rows, _ := p.tx.Query(p.ctx, `
		SELECT from_key, relation, to_kind, to_key FROM memory_edges
		WHERE repository_id = $1 AND from_kind = $2 AND relation = ANY($3) AND at < $4 LIMIT $5`,
		p.repository, kind, each(relations, func(r relation) string { return string(r) }), before, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (edge, error) {
		e := edge{from: Node{Kind: kind}}
		err := row.Scan(&e.from.Key, &e.relation, &e.to.Kind, &e.to.Key)
		return e, err
	})
}

// searchLessons finds a lesson by its own words, or by those of a cause that it explains.
func (p postgresTx) searchLessons(phrases []string, limit int) ([][]byte, error) {
	// A reader migrates nothing, so it may meet a database that has no words yet.
	var searchable bool
	err := p.tx.QueryRow(p.ctx, `SELECT to_regclass('memory_nodes_searchable') IS NOT NULL`).Scan(&searchable)
	if err != nil {
		return nil, err
	} else if !searchable {
		return p.list(lessonKind)
	}
	rows, _ := p.tx.Query(p.ctx, `
		SELECT data FROM (
			SELECT id FROM memory_nodes, websearch_to_tsquery('english', $2) AS query,
			jsonb_array_elements_text(coalesce(data -> 'lesson_ids', jsonb_build_array(key))) AS id
			WHERE repository_id = $1 AND words IS NOT NULL AND words @@ query
			GROUP BY id ORDER BY sum(ts_rank(words, query)) DESC, id LIMIT $3) AS best,
		LATERAL (SELECT data FROM memory_nodes WHERE repository_id = $1 AND kind = $4 AND key = best.id LIMIT 1) AS lesson`,
		p.repository, strings.Join(phrases, " or "), limit, lessonKind)
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}

func (p postgresTx) write(nodes map[Node][]byte, edges map[edge]time.Time) error {
	var stored, from, to columns
	var data, along []string
	var times []time.Time
	batch := &pgx.Batch{}
	for n, encoded := range nodes {
		if encoded == nil {
			batch.Queue(`DELETE FROM memory_nodes WHERE repository_id = $1 AND kind = $2 AND key = $3`, p.repository, n.Kind, n.Key)
			continue
		}
		stored.add(n)
		data = append(data, string(encoded))
	}
	for e, at := range edges {
		if at.IsZero() {
			batch.Queue(`
				DELETE FROM memory_edges
				WHERE repository_id = $1 AND from_kind = $2 AND from_key = $3 AND relation = $4 AND to_kind = $5 AND to_key = $6`,
				p.repository, e.from.Kind, e.from.Key, e.relation, e.to.Kind, e.to.Key)
			continue
		}
		from.add(e.from)
		to.add(e.to)
		along, times = append(along, string(e.relation)), append(times, at)
	}
	batch.Queue(`
		INSERT INTO memory_nodes (repository_id, kind, key, data)
		SELECT $1, kind, key, data::jsonb FROM unnest($2::text[], $3::text[], $4::text[]) AS node (kind, key, data)
		ON CONFLICT (repository_id, kind, key) DO UPDATE SET data = excluded.data`,
		p.repository, stored.kinds, stored.keys, data)
	batch.Queue(`
		INSERT INTO memory_edges (repository_id, from_kind, from_key, relation, to_kind, to_key, at)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::timestamptz[])
		ON CONFLICT (repository_id, from_kind, from_key, relation, to_kind, to_key) DO UPDATE SET at = excluded.at`,
		p.repository, from.kinds, from.keys, along, to.kinds, to.keys, times)
	return p.tx.SendBatch(p.ctx, batch).Close()
}
