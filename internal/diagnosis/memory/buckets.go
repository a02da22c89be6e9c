package memory

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// fileFormat is the version of the layout below.
const fileFormat = "1"

var formatKey = []byte("format")

// fileTx keeps the graph in three buckets, whose keys are parts that each end in NUL. The zero value
// is an empty graph that can only be read.
type fileTx struct {
	// nodes maps kind and key to data.
	nodes *bolt.Bucket
	// edges maps start, relation and end to the edge's rank.
	edges *bolt.Bucket
	// newest has a key of start, relation, rank and end for each edge.
	newest *bolt.Bucket
}

func openBuckets(tx *bolt.Tx, path string) (fileTx, error) {
	meta := tx.Bucket([]byte("meta"))
	switch {
	case meta == nil && tx.Writable():
		if err := createBuckets(tx); err != nil {
			return fileTx{}, err
		}
	case meta == nil:
		return fileTx{}, nil
	case string(meta.Get(formatKey)) != fileFormat:
		return fileTx{}, fmt.Errorf("%s has format %.9q, which this version cannot read; upgrade loadgate", path, meta.Get(formatKey))
	}
	f := fileTx{tx.Bucket([]byte("nodes")), tx.Bucket([]byte("edges")), tx.Bucket([]byte("newest"))}
	if f.nodes == nil || f.edges == nil || f.newest == nil {
		return fileTx{}, damaged(path, errors.New("a table is missing"))
	}
	return f, nil
}

func createBuckets(tx *bolt.Tx) error {
	for _, bucket := range []string{"meta", "nodes", "edges", "newest"} {
		if _, err := tx.CreateBucket([]byte(bucket)); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte("meta")).Put(formatKey, []byte(fileFormat))
}

func (n Node) encode() string { return string(n.Kind) + "\x00" + n.Key + "\x00" }

func edgePrefix(from Node, r relation) string { return from.encode() + string(r) + "\x00" }

// rank sorts later times first.
func rank(at time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(math.MaxInt64-at.UnixMicro()))
}

const rankBytes = 8

func (f fileTx) get(nodes []Node) (map[Node][]byte, error) {
	found := map[Node][]byte{}
	if f.nodes == nil {
		return found, nil
	}
	for _, n := range nodes {
		if data := f.nodes.Get([]byte(n.encode())); data != nil {
			found[n] = data
		}
	}
	return found, nil
}

func (f fileTx) list(kind Kind) (rows [][]byte, _ error) {
	scan(f.nodes, string(kind)+"\x00", math.MaxInt, func(_, data []byte) { rows = append(rows, data) })
	return rows, nil
}

func (f fileTx) follow(from []Node, relations []relation, limit int) (edges []edge, _ error) {
	for _, start := range from {
		for _, r := range relations {
			scan(f.newest, edgePrefix(start, r), limit, func(rest, _ []byte) {
				kind, key, _ := strings.Cut(string(rest[rankBytes:len(rest)-1]), "\x00")
				edges = append(edges, edge{start, r, Node{Kind(kind), key}})
			})
		}
	}
	return edges, nil
}

func (f fileTx) older(kind Kind, relations []relation, before time.Time, limit int) (edges []edge, _ error) {
	cutoff := rank(before)
	scan(f.edges, string(kind)+"\x00", math.MaxInt, func(rest, at []byte) {
		if len(edges) == limit || bytes.Compare(at, cutoff) <= 0 {
			return
		}
		parts := strings.Split(string(rest), "\x00")
		if r := relation(parts[1]); slices.Contains(relations, r) {
			edges = append(edges, edge{Node{kind, parts[0]}, r, Node{Kind(parts[2]), parts[3]}})
		}
	})
	return edges, nil
}

// searchLessons returns them all, since the file has no index of words.
func (f fileTx) searchLessons([]string, int) ([][]byte, error) { return f.list(lessonKind) }

func scan(bucket *bolt.Bucket, prefix string, limit int, visit func(restOfKey, value []byte)) {
	if bucket == nil {
		return
	}
	cursor, start := bucket.Cursor(), []byte(prefix)
	for key, value := cursor.Seek(start); limit > 0 && bytes.HasPrefix(key, start); key, value = cursor.Next() {
		visit(key[len(start):], value)
		limit--
	}
}

func (f fileTx) write(nodes map[Node][]byte, edges map[edge]time.Time) error {
	data, ranks, order := edits{}, edits{}, edits{}
	for n, encoded := range nodes {
		data[n.encode()] = encoded
	}
	for e, at := range edges {
		prefix, end := edgePrefix(e.from, e.relation), e.to.encode()
		if old := f.edges.Get([]byte(prefix + end)); old != nil {
			ranks[prefix+end], order[prefix+string(old)+end] = nil, nil
		}
		if !at.IsZero() {
			ranks[prefix+end], order[prefix+string(rank(at))+end] = rank(at), []byte{}
		}
	}
	return errors.Join(data.apply(f.nodes), ranks.apply(f.edges), order.apply(f.newest))
}

// edits maps keys to their new values, or to nil for those that go.
type edits map[string][]byte

// apply goes in order, since bbolt splits no page before the commit and inserting into a long one is slow.
func (e edits) apply(bucket *bolt.Bucket) (err error) {
	for _, key := range slices.Sorted(maps.Keys(e)) {
		if value := e[key]; value == nil {
			err = bucket.Delete([]byte(key))
		} else {
			err = bucket.Put([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
