package measure

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
)

// change alters a simulated service, and returns what the rows that do not pass should then say.
type change func(*simulator) (finds string)

func harmless(*simulator) string { return "" }

// oneSlower slows a different operation for each seed.
func oneSlower(factor float64) change {
	return func(s *simulator) string {
		operation := int(s.Seed*13+5) % len(s.Operations)
		s.head.handle = slower(operation, factor)
		return fmt.Sprintf("/%d regression", operation)
	}
}

func allSlower(factor float64) change {
	return func(s *simulator) string {
		s.head.handle = func(_ *simulatedProcess, r *request) { r.ms *= factor }
		return "regression"
	}
}

// subject makes a simulated service.
type subject func(seed uint64, n noise) *simulator

func reached(latencies ...float64) subject {
	return func(seed uint64, n noise) *simulator { return newSimulator(seed, n, latencies...) }
}

func varied(seed uint64, n noise) *simulator { return newSimulator(seed, n, spread(100)...).broadly() }

// service is a hundred endpoints behind one worker: most take 1 to 10 ms of it, and four hash a password.
func service(seed uint64, n noise) *simulator {
	latencies := spread(100)
	for i := range latencies {
		if latencies[i] = 1 + latencies[i]/22; i%25 == 7 {
			latencies[i] = 70
		}
	}
	s := newSimulator(seed, n, latencies...)
	s.serial = true
	return s.broadly()
}

// hashing is thirty endpoints behind one worker, each of which checks a password.
func hashing(seed uint64, n noise) *simulator {
	s := newSimulator(seed, n, alike(30, 45)...)
	s.serial = true
	return s.broadly()
}

// quick is sixty endpoints of under a millisecond, whose rounds vary far more when they queue.
func quick(seed uint64, n noise) *simulator {
	s := newSimulator(seed, n, alike(60, 0.7)...)
	s.serial = true
	s.noise.crowd = 0.25
	return s.broadly()
}

// jvm is a dozen endpoints whose speed differs from one start to the next, and from round to round.
func jvm(seed uint64, _ noise) *simulator {
	s := newSimulator(seed, noise{request: 0.3, round: 0.15, luck: 0.05}, alike(12, 4)...)
	s.LeastWarmup = 15 * time.Second
	return s.broadly()
}

// lottery has writers of a table take turns at a lock by sleeping, as SQLite's do, so that their latency is mostly chance.
// Head's are a little unluckier.
func lottery(s *simulator) string {
	handler := func(luck float64) func(*simulatedProcess, *request) {
		return func(_ *simulatedProcess, r *request) {
			if r.operation == 3 && r.users > 1 {
				r.waitMS = 20 * luck * math.Exp(1.2*s.random.NormFloat64())
			}
		}
	}
	s.base.handle, s.head.handle = handler(1), handler(1.08)
	return ""
}

// outcome sums up runs that differ in their seed.
type outcome struct {
	right, falseAlarms int
	median             time.Duration
}

func study(t *testing.T, runs int, of subject, n noise, alter change) outcome {
	t.Helper()
	var o outcome
	var seconds []float64
	for seed := range uint64(runs) {
		s := of(seed, n)
		finds := alter(s)
		got := unpassed(s.run(t))
		seconds = append(seconds, s.took.Seconds())
		switch {
		case got == finds, finds != "" && strings.Contains(got, finds):
			o.right++
		case strings.Contains(got, "regression"):
			o.falseAlarms++
		}
	}
	o.median = time.Duration(stats.Median(seconds) * float64(time.Second)).Round(time.Second / 10)
	return o
}

func TestBroadChangeToALargeServiceIsJudgedSoon(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		noise  noise
		alter  change
		within time.Duration
	}{
		"harmless":                 {calm, harmless, 55 * time.Second},
		"harmless, rough":          {rough, harmless, 4 * time.Minute},
		"one 15% slower":           {calm, oneSlower(1.15), time.Minute},
		"all 10% slower, moderate": {moderate, allSlower(1.1), 3 * time.Minute},
		"one 25% slower, rough":    {rough, oneSlower(1.25), 4 * time.Minute},
		"one three times as slow":  {calm, oneSlower(3), 25 * time.Second},
	} {
		const runs = 4
		if o := study(t, runs, service, c.noise, c.alter); o.right < runs || o.median > c.within {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestPassInAPoolClaimsNoMoreThanItShowed(t *testing.T) {
	t.Parallel()
	result := service(1, rough).run(t)
	wide := 0
	for _, row := range result.Endpoints {
		if row.Latency.High >= 0.1 {
			wide++
		}
		// The floor is a threshold of its own for the quickest.
		if row.Latency.High >= 5*max(0.05, 0.1/row.Base.P50) || !strings.Contains(row.Finding, "no slowdown above "+ceiling(row.Latency, 0.05)) {
			t.Errorf("%s %s, with %+v", row.Path, row.Finding, row.Latency)
		}
	}
	if m := result.Method; wide == 0 || m.Pooled < wide || m.PooledBound != 0.1 {
		t.Errorf("%d rows have a wide bound, and the method is %+v", wide, m)
	}
}

func TestOnlyABroadPickPassesInAPool(t *testing.T) {
	t.Parallel()
	s := newSimulator(1, rough, alike(20, 5)...).broadly()
	s.Operations[12].Broad, s.Operations[15].First = false, true
	rows := s.run(t).Endpoints
	if rows[12].Latency.High >= 0.1 || rows[15].Latency.High >= 0.1 {
		t.Errorf("the one that the diff reaches has %+v, and the one whose counts differ %+v", rows[12].Latency, rows[15].Latency)
	}
}

// TestAccuracy allows no false alarm. With -v and a larger -study, it says how often the method is right, and how soon.
func TestAccuracy(t *testing.T) {
	t.Parallel()
	three, forty := reached(3, 9, 4), reached(alike(40, 5)...)
	for _, c := range []struct {
		name  string
		of    subject
		alter change
	}{
		{"3 reached, harmless", three, harmless},
		{"3 reached, one +10%", three, oneSlower(1.1)},
		{"40 reached, harmless", forty, harmless},
		{"40 reached, one +10%", forty, oneSlower(1.1)},
		{"40 reached, one +25%", forty, oneSlower(1.25)},
		{"3 queueing, harmless", queueing(17, 9, 4), harmless},
		{"3 queueing, one +10%", queueing(17, 9, 4), oneSlower(1.1)},
		{"3 queueing, one waits +10%", queueing(17, 9, 4), oneWaits(0.1)},
		{"100 broad, one waits +50%", service, oneWaits(0.5)},
		{"30 slow, harmless", hashing, harmless},
		{"30 slow, one +10%", hashing, oneSlower(1.1)},
		{"30 slow, one +25%", hashing, oneSlower(1.25)},
		{"30 slow, one waits +50%", hashing, oneWaits(0.5)},
		{"60 quick, harmless", quick, harmless},
		{"60 quick, one +25%", quick, oneSlower(1.25)},
		{"60 quick, one +50%", quick, oneSlower(1.5)},
		{"60 quick, one waits +200%", quick, oneWaits(2)},
		{"100 varied, harmless", varied, harmless},
		{"100 broad, harmless", service, harmless},
		{"100 broad, all +10%", service, allSlower(1.1)},
		{"100 broad, one +10%", service, oneSlower(1.1)},
		{"100 broad, one +25%", service, oneSlower(1.25)},
		{"100 broad, one +200%", service, oneSlower(3)},
	} {
		t.Run(c.name, func(t *testing.T) {
			for i, n := range []noise{calm, moderate, rough} {
				o := study(t, *studyRuns, c.of, n, c.alter)
				t.Logf("%-8s right in %d of %d, %d false alarms, median %s", []string{"calm", "moderate", "rough"}[i], o.right, *studyRuns, o.falseAlarms, o.median)
				if o.falseAlarms > 0 {
					t.Fail()
				}
			}
		})
	}
}

var studyRuns = flag.Int("study", 1, "how many simulated runs TestAccuracy makes of each case")

func TestTheUnluckiestEndpointOfABuildRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	const runs = 20
	if o := study(t, runs, service, calm, oneSlower(1.06)); o.right+o.falseAlarms > 0 {
		t.Errorf("%d of %d runs failed", o.right+o.falseAlarms, runs)
	}
	if o := study(t, runs, service, calm, allSlower(1.065)); o.right < runs {
		t.Errorf("a slowdown of all the endpoints was found in %d of %d runs", o.right, runs)
	}
}

func TestOneNoisyEndpointThatLeansSlowerDoesNotKeepABroadChangeWaiting(t *testing.T) {
	t.Parallel()
	const runs = 20
	twenty := func(seed uint64, n noise) *simulator { return newSimulator(seed, n, alike(20, 1.5)...).broadly() }
	if o := study(t, runs, twenty, calm, lottery); o.right < runs || o.median > 40*time.Second {
		t.Errorf("%+v", o)
	}
}

func TestTheLuckOfAJVMsStartsRaisesNoAlarmOnABroadChange(t *testing.T) {
	t.Parallel()
	const runs = 30
	if o := study(t, runs, jvm, calm, harmless); o.falseAlarms > 0 || o.right < runs*9/10 {
		t.Errorf("harmless: %+v", o)
	}
	if o := study(t, runs, jvm, calm, oneSlower(1.5)); o.right < runs {
		t.Errorf("one slower: %+v", o)
	}
}

func TestASingleUserSettlesVeryQuickBroadPicksSoon(t *testing.T) {
	t.Parallel()
	const runs = 5
	contends := func(s *simulator) string {
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if r.operation == 30 && r.users > 1 {
				r.ms *= 2
			}
		}
		return "/30 regression"
	}
	for name, alter := range map[string]change{"harmless": harmless, "one slower": oneSlower(1.3), "one waits": oneWaits(2), "one contends": contends} {
		if o := study(t, runs, quick, calm, alter); o.right < runs || o.median > 40*time.Second {
			t.Errorf("%s: %+v", name, o)
		}
	}
}
