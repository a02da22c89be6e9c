package counters

import (
	"math"

	"github.com/loadgate/loadgate/internal/text/format"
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

// Fault is a count that more rows drive up on head, while base's stays level or rises far less.
type Fault struct {
	Kind Kind `json:"kind"`
	// Clause follows the endpoint's name: "runs 1 query on base; 1 + 1 for each row on head".
	Clause string `json:"clause"`
	// Statement is the fingerprint of the one that does the work. It is empty where statements cannot be seen.
	Statement string `json:"statement"`
	// NewNames are its names that no statement of base's has, with spaces between. They help to find its line.
	NewNames string `json:"new_names,omitempty"`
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
	if c.head.large.Unfinished {
		// With no reply, nothing shows what became of too many rows.
		if c.tooManyRows() != nil {
			return nil
		}
		return c.queryPerRow()
	}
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

// eased leaves out a query per row that head has removed: a page bounds it, so the timing of a full page tells all.
func (c comparison) eased() bool {
	mended := c.reversed()
	return mended.queryPerRow() == nil && (mended.tooManyRows() != nil || mended.tooMuchExamined() != nil)
}

func count(value float64) string { return format.Thousands(int(math.Round(value))) }

func queries(number float64) string {
	if number == 1 {
		return "1 query"
	}
	return count(number) + " queries"
}
