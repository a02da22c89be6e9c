package counters

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Kind names a way in which work grows with the data. It becomes the report's diagnosis.kind.
type Kind string

// The faults.
const (
	NPlusOne      Kind = "n_plus_one"
	MissingIndex  Kind = "missing_index"
	AppPaging     Kind = "paging_in_application"
	UnboundedList Kind = "unbounded_list"
	CommitPerRow  Kind = "commit_per_row"
	SlowQuery     Kind = "slow_query"
)

// Fault is work that grows with the data on head alone, or several times faster there.
type Fault struct {
	Kind Kind `json:"kind"`
	// Clause follows the endpoint's name: "runs 1 query on base; 1 + 1 for each row on head".
	Clause string `json:"clause"`
	// Statement is the fingerprint of the one that does the work. It is empty where statements cannot be seen.
	Statement string `json:"statement"`
	// Base and Head are the count that grows, with much data, and Unit is its name in the plural.
	Base float64 `json:"base"`
	Head float64 `json:"head"`
	Unit string  `json:"unit"`
	// Index is the one that a MissingIndex needs, and Lack says why it does not serve.
	Index *Index `json:"index,omitempty"`
	Lack  Lack   `json:"lack,omitempty"`
}

// fault tries causes before their effects: a list without its limit also runs more queries, and a
// query per row also examines more.
func (c comparison) fault() *Fault {
	mended := c.reversed()
	// Fewer queries are bought with wider ones, so whether the trade pays is left to the timing.
	if mended.queryPerRow() != nil {
		return nil
	}
	for _, find := range []func() *Fault{c.tooManyRows, c.commitPerRow, c.queryPerRow} {
		if fault := find(); fault != nil {
			return fault
		}
	}
	if mended.tooManyRows() != nil {
		return nil
	}
	return c.tooMuchExamined()
}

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

// repeatsForAFullPage finds a query per row that cannot grow, because a seed had filled the page already.
func (c comparison) repeatsForAFullPage(fingerprint string) bool {
	const shortestPage = 10
	head, items := c.head.large, c.head.large.ReplyItems
	if items < shortestPage || head.Statements[fingerprint].Calls != items || head.total(all).Calls < c.base.large.total(all).Calls+items-2 {
		return false
	}
	repeats := func(s Statement) bool { return s.Calls >= items }
	fetchesPage := func(s Statement) bool { return s.Calls == 1 && s.Rows >= items }
	return !slices.ContainsFunc(slices.Collect(maps.Values(c.base.large.Statements)), repeats) &&
		slices.ContainsFunc(slices.Collect(maps.Values(head.Statements)), fetchesPage)
}

// formula describes head's queries as a constant and a number for each row, where they fit that.
func (s sizes) formula() string {
	total := s.growth(calls, all)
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

var (
	limited = regexp.MustCompile(`(?i)\blimit \?|\bfetch (first|next)\b`)
	// keyList fetches the children of rows that another statement has chosen, and so is bounded by those.
	keyList = regexp.MustCompile("(?i)(id|key|name|slug|code|\\))[\"`]? ?(in ?\\(+(\\?|values)|= ?any ?\\()")
)

// tooManyRows finds a statement that fetches all there is. The reply tells what became of the rows.
func (c comparison) tooManyRows() *Fault {
	const margin, beyondAnyPage = 50, 1000
	if !c.priced() || !c.heavier(rows) {
		return nil
	}
	for _, fingerprint := range c.suspects(rows) {
		own := c.head.growth(rows, only(fingerprint))
		if writes(fingerprint) || own.rise() < margin || c.head.large.Statements[fingerprint].Calls >= fewestRepeats {
			continue
		}
		onBase, onHead := c.counterpart(fingerprint)
		bounded := limited.MatchString(fingerprint) && own.large < beyondAnyPage || keyList.MatchString(fingerprint)
		outgrows := c.head.growth(rows, onHead).outgrows(c.base.growth(rows, onBase), margin)
		if outgrows && !bounded || c.lostItsLimit(fingerprint) {
			return c.rowsFault(fingerprint)
		}
	}
	return nil
}

// lostItsLimit reports whether the statement replaces one that read fewer rows of the same table, up
// to a limit. Beside a long page, the rows of this test may be too few to have grown several times faster.
func (c comparison) lostItsLimit(fingerprint string) bool {
	for earlier, s := range c.base.large.Statements {
		at := limited.FindStringIndex(earlier)
		if at == nil || !c.baseAlone(earlier) || limited.MatchString(fingerprint) || c.head.large.Statements[fingerprint].Rows < 1.3*s.Rows {
			continue
		}
		if earlier[:at[0]] == fingerprint+" " || !keyList.MatchString(fingerprint) && firstTable(earlier) == firstTable(fingerprint) {
			return true
		}
	}
	return false
}

func firstTable(fingerprint string) string {
	if tables := sqltext.Tables(fingerprint); len(tables) > 0 {
		return tables[0].Name
	}
	return ""
}

func (c comparison) rowsFault(fingerprint string) *Fault {
	base, head := c.base.large, c.head.large
	fault := &Fault{Statement: fingerprint, Base: base.total(all).Rows, Head: head.total(all).Rows, Unit: "rows"}
	fetches := fmt.Sprintf("fetches %s on base; %s on head", format.Count(int(fault.Base), "row"), count(fault.Head))
	if head.ReplyBytes >= 1.5*base.ReplyBytes && head.ReplyBytes-c.head.small.ReplyBytes >= fault.Head-fault.Base {
		fault.Kind = UnboundedList
		fault.Clause = fmt.Sprintf("%s, and its reply grows with the data, to %s against %s", fetches, format.Bytes(head.ReplyBytes), format.Bytes(base.ReplyBytes))
	} else {
		fault.Kind, fault.Clause = AppPaging, fetches+", which grows with the data though the reply does not"
	}
	return fault
}

// longerReply finds a list with no limit where the statements cannot be seen. It must be longer than a page would be.
func (c comparison) longerReply() *Fault {
	const longestUsualPage = 200
	base, head := growth{c.base.small.ReplyItems, c.base.large.ReplyItems}, growth{c.head.small.ReplyItems, c.head.large.ReplyItems}
	if base.large == 0 || head.large <= longestUsualPage || !head.outgrows(base, fewestRepeats) {
		return nil
	}
	clause := fmt.Sprintf("returns %s on base; %s on head, which grows with the data", format.Count(int(base.large), "item"), count(head.large))
	return &Fault{Kind: UnboundedList, Clause: clause, Base: base.large, Head: head.large, Unit: "items"}
}

func (c comparison) tooMuchExamined() *Fault {
	if !c.priced() || !c.heavier(examined) {
		return nil
	}
	for _, fingerprint := range c.suspects(examined) {
		onBase, onHead := c.counterpart(fingerprint)
		base, head := c.base.growth(examined, onBase), c.head.growth(examined, onHead)
		if head.large < 1.5*base.large || c.added(examined, fingerprint) < max(c.scan, (head.large-base.large)/10) {
			continue
		}
		fault := &Fault{Kind: MissingIndex, Statement: fingerprint, Base: c.base.large.total(all).Examined, Head: c.head.large.total(all).Examined, Unit: c.unit + "s"}
		fault.Clause = fmt.Sprintf("examines %s on base; %s on head", format.Count(int(fault.Base), c.unit), count(fault.Head))
		// A scan grows with its table, whether or not there was a smaller one to compare.
		if index, lack := c.neededIndex(fingerprint, onBase); index != nil && head.large >= severalTimes*base.large {
			fault.Index, fault.Lack = index, lack
			fault.Clause += ", for want of an index on " + format.Quote(fault.Index.String())
			return fault
		}
		if c.head.growth(wasted, onHead).outgrows(c.base.growth(wasted, onBase), c.unexplained) {
			fault.Kind, fault.Clause = SlowQuery, fault.Clause+", up from "+count(c.head.small.total(all).Examined)+" with less data"
			return fault
		}
	}
	return nil
}

func count(value float64) string { return format.Thousands(int(math.Round(value))) }

func queries(number float64) string {
	if number == 1 {
		return "1 query"
	}
	return count(number) + " queries"
}
