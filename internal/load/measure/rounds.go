package measure

import (
	"math"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	baseSide = "base"
	headSide = "head"

	// closedRound is short, so that both rounds of a pair meet the same machine.
	closedRound = 50 * time.Millisecond
	// grace is how much longer than it should k6 may take over an order.
	grace = 30 * time.Second
)

// round is what one side did in its half of a pair.
type round struct {
	stats.Samples
	replies []Reply
	started time.Time
	took    time.Duration
}

func (r round) requests() int { return len(r.Latencies) + len(r.Failures) }

// pace is the time by which later rounds are sized. A round that waited for an answer in vain sets
// none: a smaller one would wait as long, and show less.
func (r round) pace() time.Duration {
	if slices.Contains(r.Failures, 0) {
		return 0
	}
	return r.took
}

// pair is a round on each side, with the same requests.
type pair struct {
	base, head round
	preparing  time.Duration
	// problem says why some requests could not be prepared.
	problem string
}

// openRound is long, so that a queue can build, but leaves time for enough pairs.
func openRound(load config.Load) time.Duration { return min(time.Second, load.MaxDuration/16) }

// users is how many k6 users the load needs. An open loop gets enough to keep its rate while
// answers take half a second.
func users(load config.Load) int {
	const most = 128
	return max(load.VUs, min(int(math.Ceil(load.Rate/2)), most))
}

// player plays pairs of rounds. A round is a number of requests, not a length of time: the faster
// side would otherwise write more rows, and be blamed for reading them.
type player struct {
	*conductor
	load     config.Load
	redactor *redact.Redactor
	observer Observer
	// serial numbers the requests, and is never used twice.
	serial int
}

// play prepares the requests for the sides, and then sends them to one side after the other.
func (p *player) play(op Operation, sides []string, size roundSize, warmup bool) (pair, error) {
	users := len(p.orders)
	total, expected := size.perUser*users, size.expected()
	if p.load.Rate > 0 {
		total = max(int(p.load.Rate*openRound(p.load).Seconds()), min(p.load.VUs, 4))
		expected = time.Duration(float64(total) / p.load.Rate * float64(time.Second))
	}
	perUser := (total + users - 1) / users
	first := p.serial
	p.serial += perUser * users

	// Set-up may need a few requests for each one that is timed.
	began := time.Now()
	results, err := p.ask(func(user int) order {
		return order{Kind: "prepare", Sides: sides, Operation: op.Index, Serial: first + user*perUser, Count: (total + users - 1 - user) / users}
	}, 4*grace+10*p.load.Timeout)
	if err != nil {
		return pair{}, err
	}
	played := pair{preparing: time.Since(began)}
	for _, r := range results {
		if played.problem == "" && r.Problem != "" {
			played.problem = p.redactor.String(r.Problem)
		}
	}

	limit := time.Second + 3*expected
	for _, side := range sides {
		fired, err := p.fire(op, side, limit, warmup)
		if err != nil {
			return pair{}, err
		}
		if side == baseSide {
			played.base = fired
		} else {
			played.head = fired
		}
	}
	return played, nil
}

// fire plays one side's round. The observer works outside the time that the round is said to take.
func (p *player) fire(op Operation, side string, limit time.Duration, warmup bool) (round, error) {
	if p.observer != nil {
		p.observer.BeforeRound(op.Endpoint, side, warmup)
	}
	started := time.Now()
	results, err := p.ask(func(user int) order { return p.fireOrder(op.Index, side, user, limit) }, grace+limit+4*p.load.Timeout)
	if err != nil {
		return round{}, err
	}
	fired := p.merge(results, started)
	if p.observer != nil {
		p.observer.AfterRound(Round{Endpoint: op.Endpoint, Side: side, Start: started, Took: fired.took, Samples: fired.Samples, Replies: fired.replies})
	}
	return fired, nil
}

func (p *player) fireOrder(operation int, side string, user int, limit time.Duration) order {
	o := order{
		Kind: "fire", Sides: []string{side}, Operation: operation,
		TimeoutMS: float64(p.load.Timeout.Milliseconds()), LimitMS: float64(limit.Milliseconds()),
	}
	if p.load.Rate > 0 {
		o.FirstMS = float64(user) * 1000 / p.load.Rate
		o.EveryMS = float64(len(p.orders)) * 1000 / p.load.Rate
	}
	return o
}

func (p *player) merge(results []result, started time.Time) round {
	merged := round{started: started, took: time.Since(started)}
	for _, r := range results {
		merged.Latencies = append(merged.Latencies, r.Latencies...)
		merged.Failures = append(merged.Failures, r.Failures...)
		if r.Reply != nil {
			merged.replies = append(merged.replies, Reply{r.Reply.Status, p.redactor.String(r.Reply.Body)})
		}
	}
	return merged
}

// roundSize is how many requests each user sends in a closed-loop round.
type roundSize struct {
	perUser int
	// perRequest is the time that the slower side has lately taken for each.
	perRequest time.Duration
}

func (s roundSize) expected() time.Duration { return time.Duration(s.perUser) * s.perRequest }

// after sizes the next rounds from the pair just played.
func (s roundSize) after(played pair) roundSize {
	const most = 1000
	// Set-up is not timed, so it may take several times as long before it makes the rounds smaller.
	latest := max(played.base.pace(), played.head.pace(), played.preparing/8) / time.Duration(s.perUser)
	if latest <= 0 {
		return s
	}
	// Falling at once and rising slowly keeps a burst on the machine from shrinking the rounds.
	if s.perRequest == 0 || latest < s.perRequest {
		s.perRequest = latest
	} else {
		s.perRequest += (latest - s.perRequest) / 3
	}

	length := closedRound
	// With requests this quick, k6 sets the pace, and the pause between rounds is worth spreading.
	if s.perRequest < closedRound/32 {
		length *= 2
	}
	wanted := min(int(length/s.perRequest), 8*s.perUser, most)
	// With one request each, the users never queue behind one another for long.
	if s.perRequest < 4*closedRound {
		wanted = max(wanted, 2)
	}
	// The size bears on latency under contention, so it changes only when it is well off.
	if wanted*3 > s.perUser*4 || wanted*3 < s.perUser*2 {
		s.perUser = max(wanted, 1)
	}
	return s
}
