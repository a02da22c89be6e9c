// Package source is the interface that every telemetry source has, with what their readings share.
package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// Source is somewhere that knows what the sides did under the test. Both calls may be repeated, end
// with their context, and return only redacted and bounded text. Package sourcetest checks that.
type Source interface {
	Name() string
	// Preflight checks that the source answers, and finds what it calls the service.
	Preflight(context.Context, Query) (Identity, error)
	// Read returns what it holds for the window, given the Identity from Preflight in the query.
	Read(context.Context, Query) (Reading, error)
}

// Query describes one service's test.
type Query struct {
	// Names are what the service may be called, the likeliest first.
	Names    []string
	Identity Identity
	// Start and End are the first request and the last answer.
	Start, End time.Time
	Base, Head Side
	Endpoints  []endpoint.Endpoint
	// Index and Fields are the repository's choices, already checked against the operator's limits.
	Index  string
	Fields config.Fields
	// SPL is a user's own search, for Splunk.
	SPL string
}

// Side holds what a source may know one side by.
type Side struct {
	Commit string
	// Host may have a port.
	Host string
	// Sent is k6's own count of requests, and Failed of those that got no success status.
	Sent, Failed int
}

// Identity is how a source knows the service.
type Identity struct {
	// Service is empty for a source that holds one service and does not name it.
	Service string `json:"service,omitempty"`
	// Field is the field or label that holds Service.
	Field string `json:"field,omitempty"`
	// Detail is a clause on the source itself, such as its version.
	Detail string `json:"detail,omitempty"`
}

// Reading is what a source holds for the window.
type Reading struct {
	// Traffic is nil for a source that does not count requests.
	Traffic *Traffic
	// Findings are those that Traffic does not hold. They have no ids.
	Findings []report.Finding
	// Gaps are clauses that say what is missing from the reading, and why.
	Gaps []string
	// Late means that the source knows that it has more to come.
	Late bool
}

// Kinds of finding that sources give.
const (
	KindSource       = "source"
	KindTraffic      = "traffic"
	KindEndpoint     = "endpoint_traffic"
	KindTimeline     = "timeline"
	KindError        = "log_template"
	KindAnomaly      = "anomaly"
	KindDisagreement = "disagreement"
	KindDependency   = "dependency"
	KindQueries      = "queries"
	KindSpanCount    = "span_count"
	KindSpanTime     = "span_time"
	KindContext      = "context"
)

// Absent is the error of a source that answers, and has nothing on the service. Its data may be late.
type Absent string

func (a Absent) Error() string { return string(a) }

// ErrUnknownService is for a source that has other services only.
const ErrUnknownService = Absent("it knows no service by this one's name; set `telemetry.service` to what it is called there")

// Lasting is an error that trying again will not mend, such as a refused token.
type Lasting struct{ error }

func (l Lasting) Unwrap() error { return l.error }

// Lastingf formats a Lasting error.
func Lastingf(format string, args ...any) error { return Lasting{fmt.Errorf(format, args...)} }

// IsLasting reports whether trying again is pointless.
func IsLasting(err error) bool { return errors.As(err, new(Lasting)) }

// Seconds widens the window to whole seconds, since many logs have no finer time. To is excluded.
func (q Query) Seconds() (from, to int64) { return q.Start.Unix(), q.End.Unix() + 1 }

// Lookback is how far before the test a source is searched for the service's name.
const Lookback = 15 * time.Minute

// At is a moment in seconds from the first request.
func (q Query) At(moment time.Time) *float64 { return new(max(moment.Sub(q.Start).Seconds(), 0)) }
