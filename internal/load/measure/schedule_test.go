package measure

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/report"
)

func alike(count int, ms float64) []float64 { return slices.Repeat([]float64{ms}, count) }

// spread is latencies from 2 to 200 ms, even on the log scale.
func spread(count int) []float64 {
	latencies := make([]float64, count)
	for i := range latencies {
		latencies[i] = 2 * math.Pow(100, float64(i*37%count)/float64(count-1))
	}
	return latencies
}

func TestOneSlowEndpointAmongManyIsFoundAndTheRestPass(t *testing.T) {
	for _, c := range []struct {
		endpoints, runs int
		within          time.Duration
	}{{40, 10, 20 * time.Second}, {400, 1, 100 * time.Second}} {
		for seed := range uint64(c.runs) {
			s := newSimulator(seed, calm, alike(c.endpoints, 5)...)
			s.head.handle = slower(33, 1.25)
			if got := unpassed(s.run(t)); got != "/33 regression latency;" || s.took > c.within {
				t.Errorf("%d endpoints, seed %d: %q after %s", c.endpoints, seed, got, s.took)
			}
		}
	}
}

// unsettle makes an operation's latency jump about on both sides, by up to so much on the log scale.
func (s *simulator) unsettle(operation int, by float64) {
	jump := func(p *simulatedProcess, r *request) {
		if r.operation == operation && p.served[operation]%8 == 0 {
			p.luck[operation] = by * (2*s.random.Float64() - 1)
		}
	}
	s.base.handle, s.head.handle = jump, jump
}

func TestTimeThatOthersDidNotNeedGoesToTheNoisyEndpoint(t *testing.T) {
	s := newSimulator(1, calm, alike(20, 20)...)
	s.unsettle(7, 0.8)
	result := s.run(t)
	if noisy, quiet := result.Endpoints[7].Head.Requests, result.Endpoints[8].Head.Requests; unpassed(result) != "" || noisy < 5*quiet {
		t.Errorf("%q, with %d requests to the noisy endpoint and %d to a quiet one", unpassed(result), noisy, quiet)
	}
}

func TestEndpointThatNeverSettlesDoesNotTakeAllThatTheOthersLeft(t *testing.T) {
	s := newSimulator(1, calm, alike(100, 20)...)
	s.unsettle(7, 5)
	result := s.run(t)
	if got := unpassed(result); got != "/7 inconclusive too noisy;" || result.Endpoints[7].CausedByHead || s.took > 6*time.Minute {
		t.Errorf("%q after %s", got, s.took)
	}
}

func TestEndpointWhoseQuotaIsUsedUpDoesNotKeepTheRunWaiting(t *testing.T) {
	for _, broad := range []bool{true, false} {
		s := newSimulator(1, calm, alike(30, 5)...)
		for i := range s.Operations {
			s.Operations[i].Broad = broad
		}
		quota := func(p *simulatedProcess, r *request) {
			if r.operation == 20 && p.served[20] > 12 {
				r.status = 403
			}
		}
		s.base.handle, s.head.handle = quota, quota
		if got := unpassed(s.run(t)); got != "/20 inconclusive failing under load;" || s.took > 30*time.Second {
			t.Errorf("broad %v: %q after %s", broad, got, s.took)
		}
	}
}

func TestEveryEndpointIsLookedAtBeforeASmallSlowdownIsJudged(t *testing.T) {
	s := newSimulator(1, calm, alike(30, 5)...)
	for i := range s.Operations {
		s.Operations[i].Broad = true
	}
	s.Operations[20].First = true
	s.head.handle = func(_ *simulatedProcess, r *request) { r.ms *= map[int]float64{11: 0.3, 25: 2}[r.operation] + 1 }
	s.run(t)
	// The plain slowdown is followed up at once, and the smaller one after all have had their first pairs.
	order := slices.Compact(slices.Clone(s.played))
	if at := slices.Index(order, 29); s.played[0] != 20 || !slices.Equal(order[at:at+3], []int{29, 0, 1}) || s.pairsBefore(29, 25) < 10 || s.pairsBefore(29, 11) > 6 {
		t.Errorf("they were played in the order %v", s.played)
	}
}

// pairsBefore counts the pairs that an operation had before another had any.
func (s *simulator) pairsBefore(another, operation int) int {
	return len(where(s.played[:slices.Index(s.played, another)], func(played int) bool { return played == operation }))
}

func TestEndpointThatTheDiffReachesIsWatchedAsLongAmongMany(t *testing.T) {
	s := newSimulator(1, calm, alike(30, 5)...)
	for i := range s.Operations {
		s.Operations[i].Broad = i != 20
	}
	s.head.handle = func(p *simulatedProcess, r *request) {
		if r.operation == 20 && p.served[20] > 800 {
			r.status = 500
		}
	}
	if got := unpassed(s.run(t)); got != "/20 regression errors;" {
		t.Error(got)
	}
}

func TestEndpointLeftOutForTimeIsInconclusive(t *testing.T) {
	s := newSimulator(1, calm, alike(1001, 50)...)
	s.limitTo(time.Minute)
	result := s.run(t)
	last := result.Endpoints[1000]
	if strings.Count(unpassed(result), "inconclusive out of time") < 800 || last.CausedByHead || !strings.Contains(last.Finding, "the time ran out") || s.took > 70*time.Second {
		t.Errorf("after %s the last row is %+v", s.took, last)
	}
}

func TestRunEndsSoonAfterARegressionAndNamesWhatItLeft(t *testing.T) {
	s := newSimulator(1, calm, alike(1001, 5)...)
	s.head.handle = func(_ *simulatedProcess, r *request) {
		if r.operation%10 == 9 {
			r.ms += 200
		}
	}
	result := s.run(t)
	for i, row := range result.Endpoints {
		if row.Verdict == report.Pass && (i%10 == 9 || row.Head.Requests == 0) || row.Verdict == report.Regression && i%10 != 9 {
			t.Errorf("%s: %s", row.Path, row.Verdict)
		}
	}
	last := result.Endpoints[1000]
	if !strings.Contains(unpassed(result), "/9 regression") || last.CausedByHead || !strings.Contains(last.Finding, "the run had already failed") || s.took > 20*time.Second {
		t.Errorf("after %s the last row is %+v", s.took, last)
	}
}

func TestARegressionThatMayBeAcceptedHidesNoOther(t *testing.T) {
	s := newSimulator(1, calm, alike(300, 5)...)
	s.Thorough = true
	s.head.handle = func(_ *simulatedProcess, r *request) {
		if r.operation == 9 || r.operation == 290 {
			r.ms *= 3
		}
	}
	if got := unpassed(s.run(t)); !strings.Contains(got, "/9 regression") || !strings.Contains(got, "/290 regression") || strings.Contains(got, "inconclusive") {
		t.Error(got)
	}
}

func TestRunGoesOnWhenTheRegressionThatClosedItIsNotConfirmed(t *testing.T) {
	s := newSimulator(1, calm, alike(200, 5)...)
	s.head.handle = func(_ *simulatedProcess, r *request) {
		if r.operation == 9 && s.restarts == 0 || r.operation == 190 {
			r.ms *= 3
		}
	}
	if got := unpassed(s.run(t)); !strings.Contains(got, "/190 regression latency;") || strings.Contains(got, "/9 ") {
		t.Error(got)
	}
}

func TestUnevenEndpointWithCountedQueriesPassesOnAWiderBound(t *testing.T) {
	for counted, want := range map[bool]string{false: "/0 inconclusive varies too much", true: "/0 pass shows no slowdown above 1"} {
		s := newSimulator(1, noise{request: 0.3, round: 0.5}, 20)
		s.limitTo(20 * time.Second)
		if counted {
			s.Operations[0].Tables = []string{"tickets"}
		}
		expectRows(t, s.run(t), want)
	}
}

func TestTooLittleTimeIsInconclusive(t *testing.T) {
	s := newSimulator(1, calm, alike(3, 300)...)
	s.limitTo(time.Second)
	result := s.run(t)
	expectRows(t, result, "/0 inconclusive has too few samples", "/1 inconclusive has too few samples", "/2 inconclusive was not measured: the time ran out")
	if slices.ContainsFunc(result.Endpoints, func(row Measured) bool { return row.CausedByHead }) {
		t.Errorf("head is blamed in %+v", result.Endpoints)
	}
}

func TestGrossSlowdownNeedsFewPairsAndIsNotLeftOut(t *testing.T) {
	s := newSimulator(1, calm, 20, 20)
	s.limitTo(2 * time.Second)
	s.Load.MaxWarmup, s.head.handle = time.Second, slower(1, 50)
	expectRows(t, s.run(t), "/0", "/1 regression latency")
}

func TestHeadThatAloneCannotBeMeasuredIsTheCause(t *testing.T) {
	s := newSimulator(1, calm, 20)
	s.limitTo(time.Second)
	s.head.handle = slower(0, 100)
	if row := s.run(t).Endpoints[0]; row.Verdict != report.Inconclusive || !row.CausedByHead {
		t.Errorf("a head too slow for two pairs gave %+v", row)
	}

	for _, isNew := range []bool{true, false} {
		s := newSimulator(1, calm, 5)
		refuse := func(_ *simulatedProcess, r *request) { r.status = 422 }
		s.Operations[0].New, s.base.handle, s.head.handle = isNew, refuse, refuse
		if row := s.run(t).Endpoints[0]; row.Verdict != report.Inconclusive || row.CausedByHead != isNew || row.Obstacle != "failing under load" {
			t.Errorf("new = %v: %+v", isNew, row)
		}
	}
}

func TestAThousandEndpointsAllPassAndFitASmallJournal(t *testing.T) {
	s := newSimulator(1, calm, alike(1000, 30)...)
	result := s.run(t)
	journal, err := json.Marshal(result)
	if got := unpassed(result); err != nil || got != "" || len(result.Endpoints) != 1000 || len(journal) > 1<<20 {
		t.Errorf("%q in %d rows and %d bytes: %v", got, len(result.Endpoints), len(journal), err)
	}
}

func TestClearRegressionComesSoonButAPassIsWatched(t *testing.T) {
	s := newSimulator(1, calm, 3, 9, 4)
	s.head.handle = slower(2, 3)
	if got := unpassed(s.run(t)); got != "/2 regression latency;" || s.took > shortestWatch {
		t.Errorf("%q after %s", got, s.took)
	}
	s = newSimulator(1, calm, 3, 9, 4)
	if got := unpassed(s.run(t)); got != "" || s.took-s.mixed < shortestWatch || s.took > shortestWatch*3/2 {
		t.Errorf("%q after %s", got, s.took)
	}
}

func TestPauseOfTheMachineDoesNotShortenTheWatch(t *testing.T) {
	requests := func(pause time.Duration) int {
		s, paused := newSimulator(1, calm, 4), false
		s.base.handle = func(p *simulatedProcess, _ *request) {
			if p.total > 600 && !paused {
				paused = true
				time.Sleep(pause)
			}
		}
		return s.run(t).Endpoints[0].Head.Requests
	}
	if usual, paused := requests(0), requests(4*time.Second); paused < usual*3/4 {
		t.Errorf("%d requests with a pause, and %d without", paused, usual)
	}
}

func TestSmallSlowdownIsConfirmedOnRestartedProcesses(t *testing.T) {
	for lasting, want := range map[bool]string{false: "/0 pass", true: "/0 regression latency"} {
		s := newSimulator(1, calm, 20)
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if lasting || s.restarts == 0 {
				r.ms *= 1.2
			}
		}
		result := s.run(t)
		expectRows(t, result, want)
		if finding := result.Endpoints[0].Finding; !result.Method.Restarted || strings.Contains(finding, "not confirmed") == lasting {
			t.Errorf("restarted: %v; finding: %s", result.Method.Restarted, finding)
		}
	}
}

func TestSlowdownThatTheCountsProveIsNotMeasuredAgain(t *testing.T) {
	s := newSimulator(1, calm, 20)
	s.Operations[0].Faulty = true
	s.head.handle = func(_ *simulatedProcess, r *request) { r.ms *= 1.2 }
	if expectRows(t, s.run(t), "/0 regression latency"); s.restarts > 0 {
		t.Errorf("%d restarts", s.restarts)
	}
}

func TestSlowStartOfHeadsRaisesNoAlarm(t *testing.T) {
	s := newSimulator(1, calm, 5)
	s.head.handle = func(p *simulatedProcess, r *request) {
		if s.restarts == 0 && p.total < 900 {
			r.ms *= 1.6
		}
	}
	if got := unpassed(s.run(t)); got != "" {
		t.Error(got)
	}
}

func TestSlowSpellOfHeadsRaisesNoAlarmAmongManyEndpoints(t *testing.T) {
	s := newSimulator(1, calm, alike(20, 5)...)
	s.head.handle = func(_ *simulatedProcess, r *request) {
		if r.operation == 9 && s.restarts == 0 {
			r.ms *= 3
		}
	}
	if got := unpassed(s.run(t)); got != "" || s.restarts != 1 {
		t.Errorf("%q after %d restarts", got, s.restarts)
	}
}

func TestRefusalsOfABroadPickMustShowAgainOnFreshData(t *testing.T) {
	for want, lasts := range map[string]bool{"": false, "/3 regression errors;": true} {
		s := newSimulator(1, calm, alike(20, 5)...).broadly()
		s.head.handle = func(_ *simulatedProcess, r *request) {
			if r.operation == 3 && (lasts || s.restarts == 0) {
				r.status = 404
			}
		}
		if got := unpassed(s.run(t)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAChangeThatReachesEveryEndpointIsMeasuredInFullOnlyWhereItIsNearest(t *testing.T) {
	// Every endpoint reads a table that has changed, and the diff leads to the last alone.
	simulate := func(handle func(*simulatedProcess, *request)) (Result, *simulator) {
		s := newSimulator(1, moderate, alike(150, 30)...).broadly()
		for i := range s.Operations {
			s.Operations[i].First, s.Operations[i].Lone, s.Operations[i].Broad = i < 149, 30*time.Millisecond, i < 149
		}
		s.serial, s.head.handle = true, handle
		return s.run(t), s
	}
	result, s := simulate(nil)
	if got := unpassed(result); got != "" || s.took > 8*time.Minute || result.Method.Pooled > 150-17 {
		t.Errorf("unchanged: %q after %s, with %d pooled", got, s.took, result.Method.Pooled)
	}
	for operation, factor := range map[int]float64{149: 1.12, 100: 1.3} {
		if result, _ := simulate(slower(operation, factor)); result.Endpoints[operation].Verdict != report.Regression {
			t.Errorf("/%d at %v times: %+v", operation, factor, result.Endpoints[operation].Endpoint)
		}
	}
}

func TestARareFailureShowsOnTheFurthestOfManyEndpointsThatTheDiffReaches(t *testing.T) {
	s := newSimulator(1, calm, alike(60, 30)...)
	for i := range s.Operations {
		s.Operations[i].Lone = 30 * time.Millisecond
	}
	s.head.handle = func(p *simulatedProcess, r *request) {
		if r.operation == 59 && p.served[59] > 40 && p.served[59]%10 == 0 {
			r.status = 500
		}
	}
	if result := s.run(t); result.Endpoints[59].Verdict != report.Regression {
		t.Errorf("%+v", result.Endpoints[59].Endpoint)
	}
}
