// Package probe watches the two sides from outside while they are measured: their processes, their
// output and their databases. It works between rounds, and does the same for both sides.
package probe

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Subject is a side that loadgate started.
type Subject interface {
	PIDs() []int
	LogPath() string
	// Dir is the root of its checkout.
	Dir() string
	// ConnectDatabase gives nil when it has no database.
	ConnectDatabase(context.Context) (*pgx.Conn, error)
}

const (
	// closeLooks is how many of an endpoint's first rounds all get a close look. Later ones get ever fewer.
	closeLooks = 12
	// allowance is the time after which an endpoint gets no more than fewestLooks.
	allowance   = 500 * time.Millisecond
	fewestLooks = 3
)

// Probe is a rounds.Observer. It must be closed.
type Probe struct {
	ctx        context.Context
	redactor   *redact.Redactor
	base, head side
	// endpoints are in the order in which they were first loaded.
	endpoints []*record
	byName    map[string]*record
	current   turn
	spent     time.Duration
}

// side is the instruments on one side. They are nil for a deployed one.
type side struct {
	dir      string
	process  *processes
	output   *output
	database *database
}

// record is all the rounds of one endpoint.
type record struct {
	name       string
	base, head track
	// looks says for each pair whether it gets a close look. The side that plays first decides for both.
	looks []bool
	// single says whether its figures come from the rounds of a single user, or from the others.
	single bool
}

// track is one endpoint's rounds on one side.
type track struct {
	rounds   []round
	gained   gauges
	database databaseTally
}

// round is what one round cost. Times are in milliseconds.
type round struct {
	at                    time.Time
	warmup, single        bool
	requests, succeeded   float64
	took                  float64
	fastest, median, mean float64
	logBytes              float64
	// used is valid when metered, and blocks when counted.
	used             usage
	blocks           float64
	metered, counted bool
}

// turn is the round under way.
type turn struct {
	*side
	*track
	warmup, closely bool
}

// New starts watching. A side that loadgate did not start is nil, and is known by its replies alone.
func New(ctx context.Context, base, head Subject, redactor *redact.Redactor) *Probe {
	return &Probe{ctx: ctx, redactor: redactor, byName: map[string]*record{}, base: newSide(base), head: newSide(head)}
}

func newSide(subject Subject) side {
	if subject == nil {
		return side{}
	}
	return side{
		dir: subject.Dir(), process: &processes{list: subject.PIDs},
		output: openOutput(subject.LogPath()), database: &database{connect: subject.ConnectDatabase},
	}
}

// BeforeRound takes the readings that the round starts from.
func (p *Probe) BeforeRound(next rounds.Turn) {
	defer p.charge(time.Now())
	r, warmup := p.record(next.String()), next.Purpose != rounds.Timed
	t := turn{side: &p.head, track: &r.head, warmup: warmup}
	if next.Side == rounds.Base {
		t.side, t.track = &p.base, &r.base
	}
	number := len(t.rounds)
	if number == len(r.looks) {
		r.looks = append(r.looks, number < fewestLooks || p.spent < allowance && number%(1<<bits.Len(uint(number/closeLooks))) == 0)
	}
	t.closely = r.looks[number]
	p.current = t
	if t.process == nil {
		return
	}
	if t.closely {
		t.side.database.begin(p.ctx, warmup)
	}
	t.output.mark("", false)
	t.process.begin()
}

// AfterRound books what the side did to the round's endpoint.
func (p *Probe) AfterRound(played rounds.Round) {
	defer p.charge(time.Now())
	t := p.current
	r := newRound(played, t.warmup)
	if t.process != nil {
		r.used, r.metered = t.process.end(&t.gained, t.closely)
		r.logBytes = float64(t.output.mark(played.String(), len(played.Failures) > 0))
		if t.closely {
			r.blocks, r.counted = t.side.database.end(p.ctx, r.requests, &t.track.database)
		}
	}
	t.rounds = append(t.rounds, r)
}

func newRound(played rounds.Round, warmup bool) round {
	r := round{
		at: played.Start, warmup: warmup, single: played.Single, took: played.Took.Seconds() * 1000,
		requests: float64(len(played.Latencies) + len(played.Failures)), succeeded: float64(len(played.Latencies)),
	}
	if r.succeeded > 0 {
		r.fastest, r.median, r.mean = slices.Min(played.Latencies), stats.Median(played.Latencies), mean(played.Latencies)
	}
	return r
}

func (p *Probe) record(name string) *record {
	if p.byName[name] == nil {
		p.byName[name] = &record{name: name}
		p.endpoints = append(p.endpoints, p.byName[name])
	}
	return p.byName[name]
}

// UseSingleUser takes an endpoint's figures from its rounds of a single user, in which it regressed.
func (p *Probe) UseSingleUser(name string) { p.record(name).single = true }

func (p *Probe) charge(since time.Time) { p.spent += time.Since(since) }

// Close lets go of the logs and the databases. It may be called twice.
func (p *Probe) Close() {
	for _, s := range []side{p.base, p.head} {
		if s.process != nil {
			s.output.close()
			s.database.close(p.ctx)
		}
	}
}
