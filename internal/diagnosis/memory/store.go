// Package memory keeps what one repository's runs and people have taught, as a small graph. All its
// rules are written once, over two kinds of tables: Postgres's on a server, and a file's in a terminal.
package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Store is one repository's memory. It is safe for concurrent use, by several processes too.
// Whatever is shaped like a credential is hidden before it is stored; callers hide the secrets that
// only they know.
type Store struct {
	tables tables
	// forgetAfter is zero unless the store expires what is old whenever it records a run.
	forgetAfter time.Duration
}

// tables give transactions. Those that write take turns.
type tables interface {
	transact(ctx context.Context, writes bool, work func(transaction) error) error
}

type transaction interface {
	// get leaves out the nodes that have no data.
	get(nodes []Node) (map[Node][]byte, error)
	// list is in the order of the keys.
	list(kind Kind) ([][]byte, error)
	// follow returns, for each start and relation in turn, up to limit edges, the newest first.
	follow(from []Node, relations []relation, limit int) ([]edge, error)
	// older returns up to limit edges from before the time, of those that start at a node of the kind.
	older(kind Kind, relations []relation, before time.Time, limit int) ([]edge, error)
	// searchLessons returns the lessons that may hold any of the phrases. Tables that can rank them
	// return only the best, up to limit.
	searchLessons(phrases []string, limit int) ([][]byte, error)
	// write removes the nodes whose data is nil, and the edges whose time is zero.
	write(nodes map[Node][]byte, edges map[edge]time.Time) error
}

type edge struct {
	from     Node
	relation relation
	to       Node
}

// graph is a transaction that holds writes back until the next read, and keeps its first error, after
// which reads find nothing and nothing is stored.
type graph struct {
	tx    transaction
	nodes map[Node][]byte
	edges map[edge]time.Time
	err   error
}

func (s *Store) read(ctx context.Context, work func(*graph)) error { return s.with(ctx, false, work) }

func (s *Store) update(ctx context.Context, work func(*graph)) error { return s.with(ctx, true, work) }

func (s *Store) with(ctx context.Context, writes bool, work func(*graph)) error {
	return s.tables.transact(ctx, writes, func(tx transaction) error {
		g := &graph{tx: tx, nodes: map[Node][]byte{}, edges: map[edge]time.Time{}}
		work(g)
		g.flush()
		return g.err
	})
}

func (g *graph) flush() (ok bool) {
	if g.err == nil && len(g.nodes)+len(g.edges) > 0 {
		g.err = g.tx.write(g.nodes, g.edges)
		clear(g.nodes)
		clear(g.edges)
	}
	return g.err == nil
}

func (g *graph) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *graph) link(from Node, r relation, to Node, at time.Time) { g.edges[edge{from, r, to}] = at }

func (g *graph) unlink(from Node, r relation, to Node) { g.link(from, r, to, time.Time{}) }

func (g *graph) follow(from []Node, relations []relation, limit int) (edges []edge) {
	if len(from) > 0 && g.flush() {
		edges, g.err = g.tx.follow(from, relations, limit)
	}
	return edges
}

func (g *graph) older(kind Kind, relations []relation, before time.Time, limit int) (edges []edge) {
	if g.flush() {
		edges, g.err = g.tx.older(kind, relations, before, limit)
	}
	return edges
}

func (g *graph) targets(from Node, r relation, limit int) []Node {
	var nodes []Node
	for _, e := range g.follow([]Node{from}, []relation{r}, limit) {
		nodes = append(nodes, e.to)
	}
	return nodes
}

// record is a node's data.
type record interface{ node() Node }

func (g *graph) put(r record) {
	data, err := json.Marshal(r)
	g.fail(err)
	g.nodes[r.node()] = data
}

func (g *graph) remove(n Node) { g.nodes[n] = nil }

// load keeps the order of the nodes, and leaves out those that have no data.
func load[T record](g *graph, nodes ...Node) []T {
	if len(nodes) == 0 || !g.flush() {
		return nil
	}
	found, err := g.tx.get(nodes)
	g.fail(err)
	var rows [][]byte
	for _, n := range nodes {
		if data, ok := found[n]; ok {
			rows = append(rows, data)
		}
	}
	return decode[T](g, rows)
}

func loadOne[T record](g *graph, n Node) (one T, ok bool) {
	if found := load[T](g, n); len(found) > 0 {
		return found[0], true
	}
	return one, false
}

func loadAll[T record](g *graph, kind Kind) []T {
	if !g.flush() {
		return nil
	}
	rows, err := g.tx.list(kind)
	g.fail(err)
	return decode[T](g, rows)
}

func decode[T record](g *graph, rows [][]byte) []T {
	records := make([]T, len(rows))
	for i, data := range rows {
		if err := json.Unmarshal(data, &records[i]); err != nil {
			g.fail(fmt.Errorf("a stored record is damaged: %w", err))
			return nil
		}
	}
	return records
}

// moment is at, or now when that is zero, as precisely as both kinds of tables keep it.
func moment(at time.Time) time.Time {
	if at.IsZero() {
		at = time.Now()
	}
	return at.UTC().Truncate(time.Microsecond)
}
