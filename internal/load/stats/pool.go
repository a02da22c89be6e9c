package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loadgate/loadgate/report"
)

// The endpoints of one service share a machine and a runtime, so each says something about the others:
// how much a pair varies, and whether head is slower as a whole. Nothing here can raise an alarm.

const (
	// FewestPooledPairs is the least evidence for a pass that leans on other endpoints.
	FewestPooledPairs    = 2
	fewestPooledRequests = 10
	// ownPairs is how many it takes for a series to know its own spread.
	ownPairs = 10

	// A wide pass rules out so many times the threshold of the typical latency, and of the p95.
	wideShare, wideTailShare = 5.0, 4.0
)

// Noise is how much the difference within a pair varies, over many endpoints. The zero Noise is unknown.
type Noise struct{ typical, tail float64 }

// NoiseOf estimates it from the first pairs of each series, so that those which have had many do not outweigh the rest.
func NoiseOf(all []*Series) Noise {
	return Noise{typical: deviation(all, typicalGap), tail: deviation(all, tailGap)}
}

func typicalGap(p pair) float64 { return p.head.typical - p.base.typical }
func tailGap(p pair) float64    { return p.head.tail - p.base.tail }

// deviation goes by the steps between a series' pairs, which a real slowdown does not widen, and by
// their upper quartile, which a few bursts on the machine do not.
func deviation(all []*Series, gap func(pair) float64) float64 {
	// Three in four steps of a normal distribution are within so many standard deviations.
	const fewestSteps, stepsEach, normalQuartile = 8, 3, 1.15 * math.Sqrt2
	var steps []float64
	for _, s := range all {
		gaps := s.column(bothSucceeded, gap)
		for i := 1; i < len(gaps) && i <= stepsEach; i++ {
			steps = append(steps, math.Abs(gaps[i]-gaps[i-1]))
		}
	}
	if len(steps) < fewestSteps {
		return 0
	}
	slices.Sort(steps)
	return quantile(steps, 0.75) / normalQuartile
}

// moderated is the mean of a few values. Their own spread is blended with the usual deviation, as if
// that had been seen in some more pairs.
func moderated(values []float64, usual float64) estimate {
	const borrowed = 6
	own := trimmedMean(values)
	if usual == 0 || len(values) >= ownPairs {
		return own
	}
	variance := (borrowed*usual*usual/float64(len(values)) + own.freedom*own.err*own.err) / (borrowed + own.freedom)
	return estimate{own.value, math.Sqrt(variance), borrowed + own.freedom}
}

// PassEarly passes a series on the usual bounds, with fewer pairs than Judge needs to know their spread.
func (s *Series) PassEarly(rules Rules, noise Noise) (Judgement, bool) {
	j, passes := s.passWithin(rules, noise, passShare, passShare)
	// A head that looks faster gets the pairs that it takes to say so.
	return j, passes && j.Latency.Estimate > -passShare*rules.Latency
}

// PassWidely passes a series that does not look slower, and that rules out a large slowdown though not a small one.
func (s *Series) PassWidely(rules Rules, noise Noise) (_ Judgement, passes bool) {
	j := s.excusing(func(s *Series) (j Judgement) {
		j, passes = s.passWithin(rules, noise, wideShare, wideTailShare)
		return j
	})
	return j, passes
}

// passWithin passes a series whose changes are surely below these multiples of their thresholds.
func (s *Series) passWithin(rules Rules, noise Noise, share, tailShare float64) (Judgement, bool) {
	j := Judgement{Verdict: report.Pass, By: Typical}
	gaps, tails := s.column(bothSucceeded, typicalGap), s.column(bothSucceeded, tailGap)
	if len(gaps) < FewestPooledPairs || min(s.Base.Succeeded, s.Head.Succeeded) < fewestPooledRequests || !s.onlyLatencyIsOpen(rules, &j) {
		return Judgement{}, false
	}
	if len(gaps) >= ownPairs {
		gaps = s.steadier(gaps)
	}
	within := func(values []float64, usual, threshold, share float64, noisy bool) (*report.Change, bool) {
		change, lean, slower := moderated(values, usual), threshold, passBound(threshold)
		bound := math.Log1p(share * math.Expm1(threshold))
		// A change that stays about as large as the threshold may go either way, and would never be settled.
		if len(values) >= patience || rules.Last {
			lean = (threshold + slower) / 2
		}
		if noisy {
			lean, slower = bound, bound
		}
		// The plain mean shows a head that is slow only now and then.
		plain := mean(values)
		steady := plain.value < slower && !hints(plain, lean)
		return change.ratio(errorBudget), steady && change.value < lean && change.high(errorBudget) < bound
	}
	var typicalPasses, tailPasses bool
	j.Latency, typicalPasses = within(gaps, noise.typical, s.threshold(rules.Latency, 0.5, rules), share, rules.Noisy)
	j.Tail, tailPasses = within(tails, noise.tail, s.threshold(rules.Tail, 0.95, rules), tailShare, false)
	return j, typicalPasses && tailPasses
}

// Doubt is the log of how much better the pairs fit a slowdown at the bound of a pass than no change.
// It says where more pairs should go, and raises no alarm.
func (s *Series) Doubt(rules Rules, noise Noise) float64 {
	gaps := s.column(bothSucceeded, typicalGap)
	if len(gaps) < FewestPooledPairs {
		return 0
	}
	const leastErr = 1e-3
	change, bound := moderated(gaps, noise.typical), passBound(s.threshold(rules.Latency, 0.5, rules))
	return bound * (change.value - bound/2) / math.Pow(max(change.err, leastErr), 2)
}

// Shortfall is how many times its present pairs the series needs to tell a slowdown at the bound of a pass from none.
func (s *Series) Shortfall(rules Rules) float64 {
	gaps := s.column(bothSucceeded, typicalGap)
	if len(gaps) < FewestPairs {
		return 0
	}
	const errorsInBound = 6
	return math.Pow(errorsInBound*trimmedMean(s.steadier(gaps)).err/passBound(s.threshold(rules.Latency, 0.5, rules)), 2)
}

// onlyLatencyIsOpen reports whether the failures and the budgets are in order.
func (s *Series) onlyLatencyIsOpen(rules Rules, j *Judgement) bool {
	findings := s.judgeBudgets(rules)
	if s.Base.Failed()+s.Head.Failed() > 0 {
		findings = append(findings, s.judgeFailures(rules, j))
	}
	return !slices.ContainsFunc(findings, func(f finding) bool { return f.verdict != report.Pass || f.improved })
}

// PassTogether reports whether the pairs of all the series, taken as one, rule out what a usual pass does.
func PassTogether(all []*Series, rules Rules) bool {
	threshold := math.Log1p(rules.Latency)
	var gaps []float64
	for _, s := range all {
		// The floor raises a very quick endpoint's threshold, so its changes count for that much less.
		scale := threshold / s.threshold(rules.Latency, 0.5, rules)
		gaps = append(gaps, condensed(s.column(bothSucceeded, func(p pair) float64 { return scale * typicalGap(p) }))...)
	}
	return len(gaps) >= FewestPairs && trimmedMean(gaps).high(lookAlpha) < passBound(threshold)
}

// condensed averages runs of values where there are many. An endpoint that looked slower has had most pairs,
// which should sharpen its part in the pool, and not outweigh the others'.
func condensed(values []float64) []float64 {
	runs := make([]float64, min(len(values), 2*ownPairs))
	for i := range runs {
		runs[i] = stat.Mean(values[i*len(values)/len(runs):(i+1)*len(values)/len(runs)], nil)
	}
	return runs
}

// PassBound is the relative slowdown that a usual pass rules out.
func (r Rules) PassBound() float64 { return passShare * r.Latency }
