package counters

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// Work is what one request costs.
type Work struct {
	Usage
	// ReplyBytes is the reply's size, and ReplyItems the length of its longest JSON array.
	ReplyBytes, ReplyItems float64
	// Scans has the tables that each costly statement reads whole.
	Scans map[string][]Scan
	Took  time.Duration
	// Unfinished says that the request timed out, so that its counts are the least that it costs.
	Unfinished bool
}

// total adds up the statements that pass the test.
func (w Work) total(include func(fingerprint string) bool) (sum Cost) {
	for fingerprint := range w.Statements {
		if include(fingerprint) {
			sum = sum.Plus(w.costOf(fingerprint), 1)
		}
	}
	return sum
}

func (w Work) costOf(fingerprint string) Cost {
	cost := w.Statements[fingerprint].Cost
	if writes(fingerprint) {
		cost.Rows = 0 // Postgres counts the rows that were changed.
	}
	return cost
}

func all(string) bool { return true }

func (w Work) runs(fingerprint string) bool { return w.Statements[fingerprint].Calls > 0 }

func (w Work) without(background map[string]bool) Work {
	w.Statements = maps.Clone(w.Statements)
	for fingerprint, s := range w.Statements {
		if background[fingerprint] {
			delete(w.Statements, fingerprint)
			if writes(fingerprint) {
				w.Commits = max(w.Commits-s.Calls, 0)
			}
		}
	}
	return w
}

func sameCalls(a, b Work) bool {
	return maps.EqualFunc(a.Statements, b.Statements, func(x, y Statement) bool { return x.Calls == y.Calls })
}

// alike reports whether head runs base's statements, and does not do clearly more in them or in its reply.
func alike(base, head Work, m margins) bool {
	onBase, onHead := base.total(all), head.total(all)
	return sameCalls(base, head) && onHead.Rows <= 1.3*onBase.Rows && onHead.Examined <= 1.3*onBase.Examined+m.scan &&
		head.ReplyItems <= 1.3*base.ReplyItems && head.Commits <= base.Commits
}

// typicalWork leaves out what only a minority of the requests did, such as filling a cache, touching a
// session, or meeting a scheduler's query.
func typicalWork(requests []Work) Work {
	typical := Work{
		Usage:      Usage{Statements: map[string]Statement{}, Commits: lowMedian(requests, func(w Work) float64 { return w.Commits })},
		ReplyBytes: lowMedian(requests, func(w Work) float64 { return w.ReplyBytes }),
		ReplyItems: lowMedian(requests, func(w Work) float64 { return w.ReplyItems }),
		Took:       time.Duration(lowMedian(requests, func(w Work) float64 { return float64(w.Took) })),
		Unfinished: requests[0].Unfinished,
	}
	for _, request := range requests {
		for fingerprint, s := range request.Statements {
			costs := make([]Cost, len(requests))
			for i, other := range requests {
				costs[i] = other.Statements[fingerprint].Cost
			}
			if s.Cost = typicalCost(costs); s.Calls > 0 {
				typical.Statements[fingerprint] = s
			}
		}
	}
	return typical
}

func typicalCost(costs []Cost) Cost {
	return Cost{
		Calls: lowMedian(costs, func(c Cost) float64 { return c.Calls }), MS: lowMedian(costs, func(c Cost) float64 { return c.MS }),
		Rows: lowMedian(costs, func(c Cost) float64 { return c.Rows }), Examined: lowMedian(costs, func(c Cost) float64 { return c.Examined }),
	}
}

// lowMedian is always a value that was seen, and the smaller of two.
func lowMedian[T any](items []T, of func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// longestArray is of a JSON body, which may have been cut short.
func longestArray(body string) (longest float64) {
	const object = -1
	decoder := json.NewDecoder(strings.NewReader(body))
	// open has the length so far of each array that is being read.
	open := []float64{object}
	for {
		token, err := decoder.Token()
		if err != nil {
			return longest
		}
		innermost := len(open) - 1
		if token == json.Delim(']') || token == json.Delim('}') {
			open = open[:innermost]
			continue
		}
		if open[innermost] != object {
			open[innermost]++
			longest = max(longest, open[innermost])
		}
		switch token {
		case json.Delim('['):
			open = append(open, 0)
		case json.Delim('{'):
			open = append(open, object)
		}
	}
}
