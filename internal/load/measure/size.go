package measure

import (
	"cmp"
	"math"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// closedRound is short, so that both rounds of a pair meet the same machine, and a clear result
// comes soon.
const closedRound = 25 * time.Millisecond

// openRound is long, so that a queue can build, but leaves time for enough pairs.
func openRound(load config.Load) time.Duration { return min(time.Second, load.MaxDuration/16) }

// Users is how many k6 users the load needs. An open loop gets enough to keep its rate while
// answers take half a second.
func Users(load config.Load) int {
	const most = 128
	return max(load.VUs, min(int(math.Ceil(load.Rate/2)), most))
}

// roundSize is how many requests each user sends in a closed-loop round.
type roundSize struct {
	perUser int
	// perRequest is the time that the slower side has lately taken for each.
	perRequest time.Duration
	// pairs counts those played so far.
	pairs int
	// frugal is for one of many operations, whose rounds add up.
	frugal bool
	// brief is for one of many pooled operations. Each gets few pairs, and a short one shows more for its time.
	brief bool
	// single is for rounds of one user, and queued for those in which base's requests queue as it is.
	single, queued bool
	// mostUsers, unless zero, is how many take part where all of them would wait too long.
	mostUsers int
}

// usersWithinTimeout is how many users a service that takes one request at a time would answer in half the
// timeout. It is zero when all may take part, and for a budget, which is for the load that the config names.
func (op Operation) usersWithinTimeout(load config.Load) int {
	if load.Rate > 0 || op.Budget != (config.Budget{}) || op.Lone == 0 {
		return 0
	}
	if users := max(int(load.Timeout/2/op.Lone), 2); users < load.VUs {
		return users
	}
	return 0
}

// order asks for rounds of this size, or of the rate's in an open loop.
func (s roundSize) order(load config.Load) rounds.Order {
	users := cmp.Or(s.mostUsers, Users(load))
	if s.single {
		users = 1
	}
	requests, expected := s.perUser*users, time.Duration(s.perUser)*s.perRequest
	if load.Rate > 0 {
		requests = max(int(load.Rate*openRound(load).Seconds()), min(load.VUs, 4))
		expected = time.Duration(float64(requests) / load.Rate * float64(time.Second))
	}
	return rounds.Order{Users: users, Single: s.single, Requests: requests, Rate: load.Rate, Limit: time.Second + 3*expected}
}

// after sizes the next rounds from the pair just played.
func (s roundSize) after(played rounds.Pair) roundSize {
	s.pairs++
	// Set-up is not timed, so it may take several times as long before it makes the rounds smaller.
	latest := max(pace(played.Base), pace(played.Head), played.Preparing/8) / time.Duration(s.perUser)
	if latest <= 0 {
		return s
	}
	// Falling at once and rising slowly keeps a burst on the machine from shrinking the rounds.
	if s.perRequest == 0 || latest < s.perRequest {
		s.perRequest = latest
	} else {
		s.perRequest += (latest - s.perRequest) / 3
	}
	// The size bears on latency under contention, so it changes only when it is well off.
	if wanted := min(s.wanted(), 8*s.perUser); wanted*3 > s.perUser*4 || wanted*3 < s.perUser*2 {
		s.perUser = wanted
	}
	return s
}

func (s roundSize) wanted() int {
	const (
		most = 1000
		// tailRequests is how many of each user's requests give a round a p95 that is not just its slowest.
		tailRequests = 4
		// quick requests keep k6 so busy that the pauses between rounds are worth spreading, once
		// the operation has stayed in doubt for manyPairs.
		quick, manyPairs = 2 * time.Millisecond, 60
		briefPairs       = 10
	)
	if s.brief && s.pairs < briefPairs {
		return min(max(int(closedRound/2/s.perRequest), 1), most)
	}
	length := closedRound
	if s.perRequest < quick && s.pairs > manyPairs {
		length *= 6
	}
	wanted := max(int(length/s.perRequest), min(int(2*closedRound/s.perRequest), tailRequests))
	// With one request each, the users never queue behind one another for long.
	if !s.frugal && !s.single && !s.queued && s.perRequest < 8*closedRound {
		wanted = max(wanted, 2)
	}
	return min(max(wanted, 1), most)
}

// pace is the time by which later rounds are sized. A round with a time-out sets none: a smaller
// one would wait as long, and show less.
func pace(r rounds.Round) time.Duration {
	if r.TimedOut > 0 {
		return 0
	}
	return r.Took
}
