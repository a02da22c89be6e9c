package counters

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// fewestRepeats is the growth in calls that a page of rows shows, and that no branch of a request explains.
const fewestRepeats = 4

func (c comparison) queryPerRow() *Fault {
	base, head := c.base.growth(calls, all), c.head.growth(calls, all)
	for _, fingerprint := range c.suspects(calls) {
		own := c.head.growth(calls, only(fingerprint))
		// An ORM loads the children of a long list in a few batches.
		batched := own.large*50 < c.head.large.ReplyItems && keyList.MatchString(fingerprint)
		grows := own.rise() >= fewestRepeats && head.outgrows(base, fewestRepeats)
		if !batched && (grows || c.repeatsForAFullPage(fingerprint)) {
			clause := fmt.Sprintf("runs %s on base; %s", queries(base.large), c.head.formula())
			return &Fault{Kind: NPlusOne, Clause: clause, Statement: fingerprint, Base: base.large, Head: head.large, Unit: "queries"}
		}
	}
	return nil
}

// extraQueries is zero unless head adds the same few queries at both sizes, and each reads next to nothing.
func (c comparison) extraQueries() int {
	base, head := c.base.growth(calls, all), c.head.growth(calls, all)
	extra, added := head.large-base.large, c.head.large.total(all).Plus(c.base.large.total(all), -1)
	if extra < 1 || extra >= fewestRepeats || head.rise() != base.rise() || added.Rows > fewestRows || added.Examined > extra*c.scan {
		return 0
	}
	return int(extra)
}

// repeatsForAFullPage finds a query per row that cannot grow, because a seed, or the requests that prepared
// the test, had filled the page already.
func (c comparison) repeatsForAFullPage(fingerprint string) bool {
	const shortestPage = 10
	head, items := c.head.large, c.head.large.ReplyItems
	if items < shortestPage || math.Mod(head.Statements[fingerprint].Calls, items) != 0 || head.total(all).Calls < c.base.large.total(all).Calls+items-2 {
		return false
	}
	repeats := func(s Statement) bool { return s.Calls >= items }
	fetchesPage := func(s Statement) bool { return s.Calls == 1 && s.Rows >= items }
	// Where base has a query per row too, a longer page alone adds queries.
	return (c.base.large.ReplyItems >= items || !slices.ContainsFunc(slices.Collect(maps.Values(c.base.large.Statements)), repeats)) &&
		slices.ContainsFunc(slices.Collect(maps.Values(head.Statements)), fetchesPage)
}

// formula describes head's queries as a constant and a number for each row, where they fit that.
func (s sizes) formula() string {
	total := s.growth(calls, all)
	if s.large.Unfinished {
		return count(total.large) + " on head before the request timed out"
	}
	var repeated float64
	lengths := []float64{s.large.ReplyItems}
	for _, fingerprint := range slices.Sorted(maps.Keys(s.large.Statements)) {
		if statement := s.large.Statements[fingerprint]; statement.Calls >= fewestRepeats {
			repeated += statement.Calls
		} else {
			lengths = append(lengths, statement.Rows)
		}
	}
	for _, length := range lengths {
		if each := math.Round(repeated / length); length >= fewestRepeats && each >= 1 && math.Abs(repeated-each*length) <= 1 {
			return fmt.Sprintf("%s + %s for each row on head", count(max(total.large-each*length, 0)), count(each))
		}
	}
	return fmt.Sprintf("%s on head, up from %s with less data", count(total.large), count(total.small))
}

func (c comparison) commitPerRow() *Fault {
	base, head := growth{c.base.small.Commits, c.base.large.Commits}, growth{c.head.small.Commits, c.head.large.Commits}
	if !head.outgrows(base, fewestRepeats) {
		return nil
	}
	for _, fingerprint := range slices.Sorted(maps.Keys(c.head.large.Statements)) {
		// A background job's commits have no statement of the request to go with them.
		if writes(fingerprint) && c.head.growth(calls, only(fingerprint)).rise() >= head.rise()/2 {
			clause := fmt.Sprintf("makes %s on base; 1 for each row on head, %s in all", format.Count(int(base.large), "commit"), count(head.large))
			return &Fault{Kind: CommitPerRow, Clause: clause, Statement: fingerprint, Base: base.large, Head: head.large, Unit: "commits"}
		}
	}
	return nil
}
