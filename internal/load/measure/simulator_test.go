package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// simulator stands for k6 and both sides. It runs on a fake clock, so that minutes of load on
// hundreds of endpoints take milliseconds.
type simulator struct {
	Test
	random *rand.Rand
	noise  noise
	// latencies are the operations' own, in milliseconds.
	latencies []float64
	// serial makes each side serve one request at a time, as a single worker does.
	serial     bool
	base, head *simulatedSide
	restarts   int
	// played lists the operation of each pair in which one was loaded alone.
	played []int
	// users lists, by operation, how many users each of those pairs had.
	users map[int][]int
	// took is how long the measurement lasted, and mixed how much of that was the mixed phase.
	took, mixed time.Duration
}

// noise is in standard deviations on the log scale.
type noise struct {
	// request is each request's own, and round is shared by a round's.
	request, round float64
	// crowd is what a round of several users varies beyond that.
	crowd float64
	// luck is what an operation keeps for as long as its process lives.
	luck float64
	// spells is the chance that a round starts a second in which its side takes twice as long.
	spells float64
}

var (
	// calm is like the zoo on an idle machine, moderate like a real service there, and rough like one on a shared machine.
	moderate = noise{request: 0.15, round: 0.04, luck: 0.01, spells: 0.0005}
	calm     = noise{request: 0.08, round: 0.02, luck: 0.005}
	rough    = noise{request: 0.3, round: 0.08, luck: 0.015, spells: 0.002}
)

// request is one that a simulated side serves. Its handler may change ms and status.
type request struct {
	operation int
	// beside lists the operations that are loaded at the same time.
	beside []rounds.Operation
	// users is how many the round has.
	users int
	// ms is work, which a serial side does for one request at a time. waitMS holds up no other request.
	ms, waitMS float64
	status     int
}

// simulatedSide is a Process.
type simulatedSide struct {
	handle func(*simulatedProcess, *request)
	*simulatedProcess
}

// simulatedProcess is what a restart resets.
type simulatedProcess struct {
	// served counts the requests of each operation, and total those of all.
	served        map[int]int
	total         int
	memory        uint64
	dead, stalled bool
	luck          map[int]float64
	slowUntil     time.Time
}

func (s *simulatedSide) restart() {
	s.simulatedProcess = &simulatedProcess{served: map[int]int{}, luck: map[int]float64{}, memory: 40 << 20}
}

func (s *simulatedSide) Exited() (string, bool)  { return "exited with status 2", s.dead }
func (s *simulatedSide) Memory() (uint64, error) { return s.memory, nil }
func (s *simulatedSide) LogTail() string         { return fmt.Sprint("dead: ", s.dead) }

// newSimulator has an operation GET /0, GET /1… for each latency, and the same code on both sides.
func newSimulator(seed uint64, n noise, latencies ...float64) *simulator {
	policy := config.DefaultPolicy()
	s := &simulator{random: rand.New(rand.NewPCG(seed, 1)), noise: n, latencies: latencies, users: map[int][]int{}, base: &simulatedSide{}, head: &simulatedSide{}}
	s.base.restart()
	s.head.restart()
	s.Test = Test{
		Load: policy.Load, Thresholds: policy.Thresholds, Seed: uint32(seed), Base: s.base, Head: s.head,
		Drain: func(context.Context) bool { return !s.base.stalled && !s.head.stalled },
		Restart: func(context.Context) error {
			s.restarts++
			s.base.restart()
			s.head.restart()
			time.Sleep(time.Second)
			return nil
		},
	}
	for i := range latencies {
		s.Operations = append(s.Operations, Operation{Endpoint: endpoint.Endpoint{Method: "GET", Path: fmt.Sprint("/", i)}, Index: i, Weight: 1})
		s.Operations[i].Lone = time.Duration(latencies[i] * float64(time.Millisecond))
	}
	return s
}

// slower makes one operation take so many times as long.
func slower(operation int, factor float64) func(*simulatedProcess, *request) {
	return func(_ *simulatedProcess, r *request) {
		if r.operation == operation {
			r.ms *= factor
		}
	}
}

// broadly marks every operation as picked for a broad change.
func (s *simulator) broadly() *simulator {
	for i := range s.Operations {
		s.Operations[i].Broad = true
	}
	return s
}

func (s *simulator) limitTo(maxDuration time.Duration) {
	s.Load.MaxDuration, s.Load.MaxDurationSet = maxDuration, true
}

func (s *simulator) run(t *testing.T) Result {
	t.Helper()
	var result Result
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var err error
		result, err = newMeasurement(s.Test, func(context.Context) (player, error) { return s, nil }).run(t.Context())
		if s.took = time.Since(began); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

func (s *simulator) Close() {}

func (s *simulator) Play(_ context.Context, op rounds.Operation, order rounds.Order) (rounds.Pair, error) {
	s.played = append(s.played, op.Index)
	order.Users = cmp.Or(order.Users, s.Load.VUs)
	s.users[op.Index] = append(s.users[op.Index], order.Users)
	order.PerUser = []int{order.Requests / order.Users}
	return s.play([]rounds.Operation{op}, order)[0], nil
}

func (s *simulator) PlayMixed(_ context.Context, ops []rounds.Operation, order rounds.Order) ([]rounds.Pair, error) {
	defer func(began time.Time) { s.mixed += time.Since(began) }(time.Now())
	return s.play(ops, order), nil
}

func (s *simulator) play(ops []rounds.Operation, order rounds.Order) []rounds.Pair {
	const overhead = 3 * time.Millisecond
	pairs := make([]rounds.Pair, len(ops))
	for _, name := range order.Sides {
		side := map[rounds.Side]*simulatedSide{rounds.Base: s.base, rounds.Head: s.head}[name]
		start, mood := time.Now(), s.noise.round*s.random.NormFloat64()
		if order.Users > 1 && s.noise.crowd > 0 {
			mood += s.noise.crowd * s.random.NormFloat64()
		}
		if s.random.Float64() < s.noise.spells {
			side.slowUntil = start.Add(time.Second)
		}
		if start.Before(side.slowUntil) {
			mood += math.Ln2
		}
		var took time.Duration
		for user := range order.Users {
			i := user % len(ops)
			var busy time.Duration
			round := pairs[i].On(name)
			for n := 0; n < order.PerUser[i] && busy < s.Load.Timeout; n++ {
				busy += s.serve(side, request{operation: ops[i].Index, beside: ops, users: order.Users}, mood, round)
			}
			took = max(took, busy)
		}
		for i := range pairs {
			round := pairs[i].On(name)
			round.Side, round.Start, round.Took, round.Stalled = name, start, took, round.TimedOut == round.Requests()
		}
		time.Sleep(took + overhead)
	}
	return pairs
}

func (s *simulator) serve(side *simulatedSide, r request, mood float64, round *rounds.Round) time.Duration {
	if side.served[r.operation]++; side.served[r.operation] == 1 {
		side.luck[r.operation] = s.noise.luck * s.random.NormFloat64()
	}
	side.total++
	r.status, r.ms = 200, s.latencies[r.operation]*math.Exp(mood+side.luck[r.operation]+s.noise.request*s.random.NormFloat64())
	if side.handle != nil {
		side.handle(side.simulatedProcess, &r)
	}
	if s.serial {
		// Each request waits for one of every other user's, and its own wait passes meanwhile.
		r.ms = max(r.ms*float64(r.users), r.ms+r.waitMS)
	} else {
		r.ms += r.waitMS
	}
	switch {
	case side.dead:
		round.Failures, r.ms = append(round.Failures, 0), 0.1
	case side.stalled:
		round.Failures, round.TimedOut = append(round.Failures, 0), round.TimedOut+1
		return s.Load.Timeout
	case r.status != 200:
		round.Failures = append(round.Failures, r.status)
	default:
		round.Latencies = append(round.Latencies, r.ms)
	}
	return time.Duration(r.ms * float64(time.Millisecond))
}

// unpassed sums up the rows that are no pass, or "" when all are.
func unpassed(result Result) string {
	var text string
	for _, row := range result.Endpoints {
		if row.Verdict != report.Pass {
			text += fmt.Sprintf("%s %s %s%s;", row.Path, row.Verdict, row.Class, row.Obstacle)
		}
	}
	return text
}
