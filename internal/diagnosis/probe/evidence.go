package probe

import (
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/load/counters"
)

// Evidence is what the probe saw, with its text redacted. It is journalled.
type Evidence struct {
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Peak is the most that each side's processes held. It is nil for deployed sides.
	Peak *Holdings `json:"peak,omitempty"`
	// Postgres is true when the sides had a database of loadgate's.
	Postgres bool `json:"postgres,omitempty"`
	// LogProblem and DatabaseProblem are clauses that say why those gave less than they should.
	LogProblem      string `json:"log_problem,omitempty"`
	DatabaseProblem string `json:"database_problem,omitempty"`
	// Seconds is the time that watching and gathering took.
	Seconds float64 `json:"seconds"`
}

// Of is the evidence on an endpoint, such as "GET /orders". It is empty when there is none.
func (e *Evidence) Of(name string) Endpoint {
	if at := slices.IndexFunc(e.Endpoints, func(e Endpoint) bool { return e.Name == name }); at >= 0 {
		return e.Endpoints[at]
	}
	return Endpoint{Name: name}
}

// Pair is one figure on both sides.
type Pair struct {
	Base float64 `json:"base"`
	Head float64 `json:"head"`
}

// Added is how much more head has.
func (p Pair) Added() float64 { return p.Head - p.Base }

// Paired is a figure that was compared round by round.
type Paired struct {
	Pair
	// Agreement is the share of the pairs of rounds in which head's was the greater.
	Agreement float64 `json:"agreement"`
}

// Trend is head's figure at the start of the run and at its end.
type Trend struct {
	Early float64 `json:"early"`
	Late  float64 `json:"late"`
}

// Holdings is bytes of memory, threads and open files.
type Holdings struct {
	Memory  Pair `json:"memory"`
	Threads Pair `json:"threads"`
	Files   Pair `json:"files"`
}

// Endpoint is what one endpoint's requests cost. Times are in milliseconds, and a figure that could
// not be had is zero.
type Endpoint struct {
	Name     string `json:"name"`
	Requests Pair   `json:"requests"`
	Failures Pair   `json:"failures,omitzero"`
	// Fastest is a round's quickest success. All users start together, so it has waited for no other.
	Fastest Paired `json:"fastest,omitzero"`
	Median  Paired `json:"median,omitzero"`
	Mean    Paired `json:"mean,omitzero"`
	// Rate is the successes a second.
	Rate Paired `json:"rate,omitzero"`

	// CPU and the fields down to LogBytes are for a request. Reads counts system calls.
	CPU       Paired `json:"cpu,omitzero"`
	CPUTrend  Trend  `json:"cpu_trend,omitzero"`
	Reads     Paired `json:"reads,omitzero"`
	ReadBytes Paired `json:"read_bytes,omitzero"`
	LogBytes  Paired `json:"log_bytes,omitzero"`
	// Gained is what the processes came to hold in the endpoint's rounds.
	Gained Holdings `json:"gained,omitzero"`

	// Lines and Logged are read only for an endpoint that regressed. Logged is the SQL in the logs.
	Lines    []logs.NewLine `json:"lines,omitempty"`
	Logged   *Queries       `json:"logged,omitempty"`
	Counted  *Queries       `json:"counted,omitempty"`
	Database *Connections   `json:"database,omitempty"`
}

// failing is head's failures, or 0 when it has no more than base.
func (e Endpoint) failing() float64 {
	if e.Failures.Added() <= 0 {
		return 0
	}
	return e.Failures.Head
}

// Queries is the statements that a request runs.
type Queries struct {
	Calls Pair `json:"calls"`
	MS    Pair `json:"ms,omitzero"`
	// Statements are those that head runs more often or for longer.
	Statements []Statement `json:"statements,omitempty"`
	Blocks     Pair        `json:"blocks,omitzero"`
	Rows       Pair        `json:"rows,omitzero"`
	BlockTrend Trend       `json:"block_trend,omitzero"`
}

// Statement is what one statement costs a request.
type Statement struct {
	Text   string `json:"text"`
	Calls  Pair   `json:"calls"`
	MS     Pair   `json:"ms,omitzero"`
	Rows   Pair   `json:"rows,omitzero"`
	Blocks Pair   `json:"blocks,omitzero"`
	// Scan is set when head's plan reads a whole table and base's does not.
	Scan *counters.Scan `json:"scan,omitempty"`
}

// Connections is what the database's connections did under the endpoint's load.
type Connections struct {
	// Used is how many served a round.
	Used Pair `json:"used"`
	// Watched is false when they were looked at too seldom for the fields after it.
	Watched bool `json:"watched,omitempty"`
	// Held is how many were idle in a transaction at a time, and Waiting how many waited for a lock.
	Held    Pair   `json:"held,omitzero"`
	Waiting Pair   `json:"waiting,omitzero"`
	Waiter  string `json:"waiter,omitempty"`
}
