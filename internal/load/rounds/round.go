// Package rounds sends requests to base and head through k6. Timing, comparing replies and counting
// queries are all the same act, a round, with different observers around it.
package rounds

import (
	"net/http"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Side is one of the two services.
type Side string

// The sides, by the names that traffic.js gives them.
const (
	Base Side = "base"
	Head Side = "head"
)

// Operation is one of a script's operations.
type Operation struct {
	endpoint.Endpoint
	// Index is its number in traffic.js.
	Index int
}

// Purpose tells observers what a round is for.
type Purpose int

// A Warmup round has the load of a Timed one, and does not count towards a verdict.
const (
	Untimed Purpose = iota
	Warmup
	Timed
)

// Bodies says which replies a round keeps.
type Bodies int

// FewBodies costs so little that a timed round can use it. To stay so, some rounds keep none.
const (
	NoBodies Bodies = iota
	FewBodies
	AllBodies
)

// Order says how to play. Its size is a number of requests and not a time, because the faster side
// would otherwise write more rows, and be blamed for reading them.
type Order struct {
	// Sides get the same requests, one side after the other.
	Sides   []Side
	Purpose Purpose
	// Together plays the sides' rounds at the same moment, which is for untimed rounds: they then share
	// the machine, and each took as long as the slower. Each side needs Users of the player's own.
	Together bool
	// Users send at once. Zero means all the player's.
	Users int
	// Single marks a timed round that has one user where the operation's others had all.
	Single bool
	// Requests is the number for each side, shared among the users.
	Requests int
	// PerUser replaces Requests in a mixed round: how many each user of an operation sends, in the order
	// of the operations.
	PerUser []int
	// Rate, in requests a second, makes the loop open. Zero sends each request after the last reply.
	Rate float64
	// Limit is how far into a round a request may still start. Zero means the player's Timeout.
	Limit  time.Duration
	Bodies Bodies
	// FreshConnections opens a connection for each request.
	FreshConnections bool
	// Repeatable sends the same requests as every other such order. It is for reads: a write would
	// repeat values that must be unique.
	Repeatable bool
}

// Turn names a round.
type Turn struct {
	Operation
	Side    Side
	Purpose Purpose
	Single  bool
}

// Round is what one side did with one operation's requests.
type Round struct {
	Turn
	Start time.Time
	Took  time.Duration
	stats.Samples
	// Failed holds a few of the failed replies, short and redacted.
	Failed []Reply
	// Kept holds the replies that Order.Bodies asked for. Redact them before they are shown.
	Kept []Reply
	// TimedOut counts the failures that waited for an answer in vain.
	TimedOut int
	// Stalled means that the side has stopped answering: every request timed out, or a set-up request did.
	Stalled bool
	// Problem says, in a redacted clause, why some requests were not sent.
	Problem string

	// resent is how many of the last Latencies belong to requests that seem to have been sent twice.
	resent int
}

// Requests is how many were sent.
func (r Round) Requests() int { return len(r.Latencies) + len(r.Failures) }

// Reply is the answer to one request. Status zero is no answer, and Body is then k6's reason.
type Reply struct {
	// Serial is equal for the same request on the two sides.
	Serial      int    `json:"serial"`
	Status      int    `json:"status"`
	ContentType string `json:"contentType"`
	Location    string `json:"location"`
	Body        string `json:"body"`
	// Dropped is the length of the end that Body lacks, when the reply is too long to keep.
	Dropped int `json:"dropped"`
	// Unread marks a body that might have filled k6's memory. Dropped is then its Content-Length, if any.
	Unread bool `json:"unread"`
	// Request is empty for an operation that a user's function sends.
	Request Request `json:"request"`
}

// Request is what was sent, less the credentials.
type Request struct {
	Method string `json:"method"`
	// Target is the path and the query.
	Target string `json:"target"`
	// Headers has a line for each.
	Headers string `json:"headers"`
	Body    string `json:"body"`
	// BodyLeftOut marks a body that is long, or not text.
	BodyLeftOut bool `json:"bodyLeftOut"`
}

// Succeeded reports whether the status is one of success. A redirect is.
func (r Reply) Succeeded() bool { return r.Status >= http.StatusOK && r.Status < http.StatusBadRequest }

// Size is the length of the whole body.
func (r Reply) Size() int { return len(r.Body) + r.Dropped }

// Pair is an operation's rounds. The round of a side that was not ordered is empty.
type Pair struct {
	Base, Head Round
	// Preparing is the time spent making the requests, which is in neither round.
	Preparing time.Duration
}

// On is a side's round.
func (p *Pair) On(side Side) *Round {
	if side == Base {
		return &p.Base
	}
	return &p.Head
}

// Observer is called around each round of Play. No request is under way during a call, and set-up
// requests are never inside a round, so what a side does between the two calls belongs to the
// round's operation.
type Observer interface {
	BeforeRound(Turn)
	AfterRound(Round)
}

// BodyReader is an observer that may want more of an operation's bodies than FewBodies keeps.
type BodyReader interface {
	WantsAllBodies(Operation) bool
}
