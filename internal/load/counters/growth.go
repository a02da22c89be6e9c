package counters

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/load/data"
)

// severalTimes is how much faster than base's head's work must grow to be a regression.
const severalTimes = 3

// growth is one count with little data, and with much.
type growth struct{ small, large float64 }

func (g growth) rise() float64 { return g.large - g.small }

// outgrows reports whether the count grows by at least the margin, several times faster than the
// other, and ends that far above it.
func (g growth) outgrows(other growth, margin float64) bool {
	return g.rise() >= max(margin, severalTimes*other.rise()) && g.large-other.large >= margin
}

// margins are how much more a statement must examine, in its database's unit, to count.
type margins struct {
	unit string
	// scan serves where the plan or the schema shows that an index is missing, and unexplained elsewhere.
	scan, unexplained float64
}

func marginsFor(kind data.Kind) margins {
	if kind == data.MySQL {
		return margins{"row", 100, 5000}
	}
	return margins{"block", 20, 500}
}

// sizes is an operation's work on one side. An operation that was counted once has the same at both.
type sizes struct {
	small, large Work
	catalog      data.Catalog
}

func calls(c Cost) float64    { return c.Calls }
func rows(c Cost) float64     { return c.Rows }
func examined(c Cost) float64 { return c.Examined }

// wasted leaves out the few blocks that it takes to find each returned row by an index.
func wasted(c Cost) float64 { return max(c.Examined-4*c.Rows, 0) }

func (s sizes) growth(of func(Cost) float64, include func(string) bool) growth {
	sum := func(w Work) (sum float64) {
		for fingerprint := range w.Statements {
			if include(fingerprint) {
				sum += of(w.costOf(fingerprint))
			}
		}
		return sum
	}
	return growth{sum(s.small), sum(s.large)}
}

func only(fingerprint string) func(string) bool {
	return func(other string) bool { return other == fingerprint }
}

// comparison is an operation's work on both sides.
type comparison struct {
	base, head sizes
	margins
	schemaChange
}

func (c comparison) reversed() comparison {
	return comparison{base: c.head, head: c.base, margins: c.margins}
}

// counterpart says what one of head's statements is held against. That is itself if base runs it too.
// Otherwise all that head alone runs is held against all that base alone runs, as a rewrite of it, and
// if base runs nothing of its own, the whole requests are compared.
func (c comparison) counterpart(fingerprint string) (onBase, onHead func(string) bool) {
	if c.base.large.runs(fingerprint) {
		return only(fingerprint), only(fingerprint)
	}
	if c.base.large.total(c.baseAlone).Calls == 0 {
		return all, all
	}
	return c.baseAlone, c.headAlone
}

func (c comparison) baseAlone(fingerprint string) bool { return !c.head.large.runs(fingerprint) }
func (c comparison) headAlone(fingerprint string) bool { return !c.base.large.runs(fingerprint) }

// added is how much more of a count a statement has on head, with much data.
func (c comparison) added(of func(Cost) float64, fingerprint string) float64 {
	return of(c.head.large.Statements[fingerprint].Cost) - of(c.base.large.Statements[fingerprint].Cost)
}

// suspects lists the statements that add to a count on head, the one that adds most first.
func (c comparison) suspects(of func(Cost) float64) []string {
	fingerprints := slices.DeleteFunc(slices.Sorted(maps.Keys(c.head.large.Statements)), func(f string) bool { return c.added(of, f) <= 0 })
	slices.SortStableFunc(fingerprints, func(a, b string) int { return cmp.Compare(c.added(of, b), c.added(of, a)) })
	return fingerprints
}

// heavier reports whether the request as a whole has clearly more of a count, so that the work has not
// just moved from one statement to another.
func (c comparison) heavier(of func(Cost) float64) bool {
	return of(c.head.large.total(all)) >= 1.3*of(c.base.large.total(all))
}

// priced is false when base runs a statement of unknown cost that head does not, which may be the dearest of all.
func (c comparison) priced() bool {
	for fingerprint, s := range c.base.large.Statements {
		if s.Unpriced && c.baseAlone(fingerprint) {
			return false
		}
	}
	return true
}
