package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// side is a simulated service: it answers the nth request with a status and a latency in ms.
type side func(random *rand.Rand, n int) (status int, ms float64)

func steady(ms float64) side {
	return func(random *rand.Rand, _ int) (int, float64) { return 200, ms * math.Exp(0.3*random.NormFloat64()) }
}

// sometimes answers a share of the requests as other does.
func (s side) sometimes(share float64, other side) side {
	return func(random *rand.Rand, n int) (int, float64) {
		if random.Float64() < share {
			return other(random, n)
		}
		return s(random, n)
	}
}

func answers(status int) side { return func(*rand.Rand, int) (int, float64) { return status, 0.05 } }

// machine is the noise that the sides share, and that each has of its own.
type machine struct {
	// drift is the step of a random walk that both sides follow, on the log scale.
	drift float64
	// mood is the spread of a noise that each process keeps from one round to the next.
	mood float64
	// bursts is the chance that a neighbour starts or stops, which doubles latency while it runs.
	bursts float64
}

var (
	quiet = machine{drift: 0.01, mood: 0.03}
	noisy = machine{drift: 0.05, mood: 0.06, bursts: 0.1}
)

const (
	roundRequests = 48
	mostPairs     = 200
)

// simulate judges as a run does: at growing intervals, until there is an answer or no more time.
func simulate(seed uint64, on machine, series Series, base, head side) (Judgement, int) {
	random := rand.New(rand.NewPCG(seed, 7))
	rules := Rules{Thresholds: config.DefaultPolicy().Thresholds, Endpoints: 3}
	var level, burst float64
	var moods [2]float64
	for pair, look := 1, 10; ; pair++ {
		var samples [2]Samples
		for _, i := range random.Perm(2) {
			level += on.drift * random.NormFloat64()
			if random.Float64() < on.bursts {
				burst = math.Ln2 - burst
			}
			moods[i] = 0.5*moods[i] + on.mood*math.Sqrt(0.75)*random.NormFloat64()
			for n := 0; n < roundRequests && (i == 1 || !series.Alone); n++ {
				if status, ms := []side{base, head}[i](random, pair*roundRequests+n); status == 200 {
					samples[i].Latencies = append(samples[i].Latencies, ms*math.Exp(level+burst+moods[i]))
				} else {
					samples[i].Failures = append(samples[i].Failures, status)
				}
			}
		}
		series.Add(samples[0], samples[1])
		if rules.Last = pair == mostPairs; pair == look || rules.Last {
			if j := series.Judge(rules); j.Verdict != report.Inconclusive || rules.Last {
				return j, pair
			}
			look = NextLook(pair)
		}
	}
}

func TestSameCodeRaisesNoAlarm(t *testing.T) {
	const runs = 300
	for name, c := range map[string]struct {
		on   machine
		both side
	}{
		"quiet":            {quiet, steady(5)},
		"drift and bursts": {noisy, steady(5)},
		"flaky":            {quiet, steady(5).sometimes(0.2, answers(500))},
		"rarely flaky":     {quiet, steady(5).sometimes(0.02, answers(503))},
		"p95 on a cliff":   {quiet, steady(5).sometimes(0.05, steady(20))},
	} {
		verdicts := map[report.Verdict]int{}
		improved := 0
		for seed := range uint64(runs) {
			j, _ := simulate(seed, c.on, Series{}, c.both, c.both)
			verdicts[j.Verdict]++
			if j.Improved {
				improved++
			}
		}
		t.Logf("%s: %v, %d improved", name, verdicts, improved)
		if verdicts[report.Regression] > runs/100 || improved > runs/100 || verdicts[report.Inconclusive] > runs/20 {
			t.Errorf("%s: %v and %d improved, in %d runs", name, verdicts, improved, runs)
		}
	}
}

func TestChangesAreFoundAndNamed(t *testing.T) {
	const runs = 100
	growing := func(random *rand.Rand, n int) (int, float64) { return steady(5*(1+float64(n)/600))(random, n) }
	slowlyGrowing := func(random *rand.Rand, n int) (int, float64) { return steady(5*(1+float64(n)/2000))(random, n) }
	creeping := func(random *rand.Rand, n int) (int, float64) { return steady(5*(1+float64(n)/12000))(random, n) }
	slowSpells := func(random *rand.Rand, n int) (int, float64) {
		if n/roundRequests%6 == 0 {
			return steady(50)(random, n)
		}
		return steady(5)(random, n)
	}
	const pass, regression = report.Pass, report.Regression
	for name, c := range map[string]struct {
		on         machine
		series     Series
		base, head side
		want       Judgement
		least      int
	}{
		"+10%":                {quiet, Series{}, steady(5), steady(5.5), Judgement{Verdict: regression, Class: report.Latency}, 97},
		"+10% beside bursts":  {noisy, Series{}, steady(5), steady(5.5), Judgement{Verdict: regression, Class: report.Latency}, 90},
		"+50% beside bursts":  {noisy, Series{}, steady(5), steady(7.5), Judgement{Verdict: regression, Class: report.Latency}, 97},
		"+2%":                 {quiet, Series{}, steady(5), steady(5.1), Judgement{Verdict: pass}, 95},
		"under the floor":     {quiet, Series{}, steady(0.1), steady(0.115), Judgement{Verdict: pass}, 90},
		"-30%":                {quiet, Series{}, steady(5), steady(3.5), Judgement{Verdict: pass, Improved: true}, 97},
		"tail only":           {quiet, Series{}, steady(5), steady(4.5).sometimes(0.1, steady(16)), Judgement{Verdict: regression, Class: report.Latency}, 95},
		"slow now and then":   {quiet, Series{}, steady(5), slowSpells, Judgement{Verdict: regression, Class: report.Latency}, 90},
		"growth":              {quiet, Series{}, steady(5), growing, Judgement{Verdict: regression, Class: report.Growth}, 95},
		"slow growth":         {quiet, Series{}, steady(5), slowlyGrowing, Judgement{Verdict: regression, Class: report.Growth}, 90},
		"creeping growth":     {machine{}, Series{}, steady(5), creeping, Judgement{Verdict: regression, Class: report.Growth}, 55},
		"both grow":           {quiet, Series{}, growing, growing, Judgement{Verdict: pass}, 97},
		"5% errors":           {quiet, Series{}, steady(5), steady(5).sometimes(0.05, answers(500)), Judgement{Verdict: regression, Class: report.Errors}, 98},
		"flakier":             {quiet, Series{}, steady(5).sometimes(0.1, answers(500)), steady(5).sometimes(0.25, answers(500)), Judgement{Verdict: regression, Class: report.Errors}, 97},
		"fast failures":       {quiet, Series{}, steady(5), steady(2).sometimes(0.6, answers(400)), Judgement{Verdict: regression, Class: report.Errors}, 100},
		"throttled and slow":  {quiet, Series{}, steady(5), steady(9).sometimes(0.3, answers(429)), Judgement{Verdict: regression, Class: report.Throttling}, 100},
		"no answer":           {quiet, Series{}, steady(5), answers(0), Judgement{Verdict: regression, Class: report.Timeouts}, 100},
		"504":                 {quiet, Series{}, steady(5), steady(5).sometimes(0.2, answers(504)), Judgement{Verdict: regression, Class: report.Timeouts}, 100},
		"mended":              {quiet, Series{}, answers(500), steady(5), Judgement{Verdict: pass, Improved: true}, 100},
		"mended, so busier":   {quiet, Series{}, steady(5).sometimes(0.5, answers(500)), steady(8), Judgement{Verdict: pass, Improved: true}, 100},
		"both refuse":         {quiet, Series{}, answers(401), answers(401), Judgement{Verdict: report.Inconclusive}, 100},
		"new and well":        {quiet, Series{Alone: true}, nil, steady(500), Judgement{Verdict: pass}, 100},
		"new and failing":     {quiet, Series{Alone: true}, nil, steady(5).sometimes(0.1, answers(500)), Judgement{Verdict: regression, Class: report.Errors}, 100},
		"new and refusing":    {quiet, Series{Alone: true}, nil, answers(422), Judgement{Verdict: report.Inconclusive}, 100},
		"over its p95 budget": {quiet, Series{Budget: config.Budget{P95: 6 * time.Millisecond}}, steady(5), steady(5), Judgement{Verdict: regression, Class: report.Latency}, 97},
		"over its p50 budget": {quiet, Series{Budget: config.Budget{P50: 4 * time.Millisecond}}, steady(5), steady(5), Judgement{Verdict: regression, Class: report.Latency}, 97},
		"within its budgets":  {quiet, Series{Budget: config.Budget{P50: 8 * time.Millisecond, P95: 15 * time.Millisecond}}, steady(5), steady(5), Judgement{Verdict: pass}, 98},
	} {
		right, pairs := 0, 0
		for seed := range uint64(runs) {
			j, n := simulate(seed, c.on, c.series, c.base, c.head)
			if pairs += n; j.Verdict == c.want.Verdict && j.Class == c.want.Class && j.Improved == c.want.Improved {
				right++
			}
		}
		t.Logf("%s: right in %d of %d runs, after %d pairs on average", name, right, runs, pairs/runs)
		if right < c.least {
			t.Errorf("%s: right in %d of %d runs, want at least %d", name, right, runs, c.least)
		}
	}
}

func TestServiceThatFillsEveryCoreIsJudgedByItsTotalWait(t *testing.T) {
	for work, want := range map[float64]report.Verdict{1: report.Pass, 1.2: report.Regression} {
		random := rand.New(rand.NewPCG(1, 1))
		// Each round waits as long in all, and the scheduler shares that out more or less unfairly.
		saturated := func(ms float64) Samples {
			var samples Samples
			for unfair := 0.9 * random.Float64(); len(samples.Latencies) < roundRequests; {
				samples.Latencies = append(samples.Latencies, ms*(1-unfair), ms*(1+unfair))
			}
			return samples
		}
		var series Series
		for range 25 {
			series.Add(saturated(10), saturated(10*work))
		}
		if j := series.Judge(Rules{Thresholds: config.DefaultPolicy().Thresholds}); j.Verdict != want {
			t.Errorf("%v times the work: %+v, with %+v", work, j, j.Latency)
		}
	}
}

func TestIntervalCoversTheTrueChange(t *testing.T) {
	const runs = 200
	missed := 0
	for seed := range uint64(runs) {
		if j, _ := simulate(seed, quiet, Series{}, steady(5), steady(6.5)); j.Latency.Low > 0.3 || j.Latency.High < 0.3 {
			missed++
		}
	}
	if missed > runs/50 {
		t.Errorf("%d of %d intervals miss the true +30%%", missed, runs)
	}
}

func TestPassIsCheaperAmongManyAndDearerInARepeat(t *testing.T) {
	pairsToPass := func(rules Rules) int {
		rules.Thresholds = config.DefaultPolicy().Thresholds
		var series Series
		for series.Judge(rules).Verdict != report.Pass {
			// Head is 3% slower, give or take 8%.
			head := 5 * []float64{0.95, 1.11}[series.Pairs()%2]
			series.Add(Samples{Latencies: slices.Repeat([]float64{5}, 8)}, Samples{Latencies: slices.Repeat([]float64{head}, 8)})
		}
		return series.Pairs()
	}
	many, usual, repeat := pairsToPass(Rules{Many: true}), pairsToPass(Rules{}), pairsToPass(Rules{Repeat: true})
	if many >= usual || usual >= repeat {
		t.Errorf("it took %d pairs among many, %d as a rule and %d in a repeat", many, usual, repeat)
	}
}

func TestTooLittleEvidenceIsNeverAPass(t *testing.T) {
	var series Series
	round := Samples{Latencies: []float64{5, 5, 5, 5, 5, 5, 5, 5}}
	for pairs := range FewestPairs {
		if j := series.Judge(Rules{Thresholds: config.DefaultPolicy().Thresholds, Last: true}); j.Verdict != report.Inconclusive || j.By != Evidence {
			t.Errorf("after %d pairs: %+v", pairs, j)
		}
		series.Add(round, round)
	}
}

func TestAQuotaThatBothSidesUseUpDoesNotHideWhatHeadFailedBefore(t *testing.T) {
	var series Series
	for range 20 {
		series.Add(Samples{Latencies: slices.Repeat([]float64{5}, 20)}, Samples{Latencies: slices.Repeat([]float64{5}, 16), Failures: []int{500, 500, 500, 500}})
	}
	refused := Samples{Failures: slices.Repeat([]int{403}, 20)}
	for range 1000 {
		series.Add(refused, refused)
	}
	if j := series.Judge(Rules{Thresholds: config.DefaultPolicy().Thresholds}); j.Verdict != report.Regression || j.Class != report.Errors {
		t.Errorf("got %+v", j)
	}
}
