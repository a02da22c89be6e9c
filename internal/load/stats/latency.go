package stats

import (
	"math"
	"slices"

	"github.com/loadgate/loadgate/report"
)

// patience is how many pairs a verdict that is already certain may wait for a better description.
const patience = 40

func (s *Series) judgeLatency(rules Rules, failsLess bool, j *Judgement) []finding {
	if s.Alone {
		if s.Head.Succeeded < fewestRequests {
			return []finding{doubted(Evidence, false)}
		}
		return nil
	}
	typical := s.column(bothSucceeded, func(p pair) float64 { return p.head.typical - p.base.typical })
	if len(typical) < FewestPairs || min(s.Base.Succeeded, s.Head.Succeeded) < fewestRequests {
		if failsLess && s.Base.Succeeded < fewestRequests {
			return nil // Head mends an endpoint that has no latency to compare with.
		}
		return []finding{s.judgeFewPairs(typical, rules, j)}
	}

	// A head that serves requests which base failed does more work, and may be that much slower.
	extraWork := 1.0
	if failsLess {
		extraWork = s.Head.Share(s.Head.Succeeded) / s.Base.Share(s.Base.Succeeded)
	}
	return []finding{
		s.judgeTypical(s.steadier(typical), s.threshold(rules.Latency, 0.5, rules)+math.Log(extraWork), rules, j),
		s.judgeTail(s.threshold(rules.Tail, 0.95, rules)+math.Log(extraWork), rules, j),
	}
}

// steadier replaces the typical latencies' differences with the averages' where those are clearly
// steadier. When a service fills every core, the scheduler decides which requests wait, so the
// typical one varies from round to round while the total wait does not.
func (s *Series) steadier(typical []float64) []float64 {
	average := s.column(bothSucceeded, func(p pair) float64 { return p.head.average - p.base.average })
	if trimmedMean(average).err < 0.8*trimmedMean(typical).err {
		return average
	}
	return typical
}

// threshold is a relative one on the log scale, raised to the floor at that quantile of base.
func (s *Series) threshold(relative, q float64, rules Rules) float64 {
	if s.Floorless {
		return math.Log1p(relative)
	}
	return math.Log1p(max(relative, milliseconds(rules.Floor)/s.Base.latencies.quantile(q)))
}

// judgeFewPairs has too little for an interval, as when head is so slow that few rounds fit. A head
// that is several times slower in each pair, and in nearly every request, needs none.
func (s *Series) judgeFewPairs(differences []float64, rules Rules, j *Judgement) finding {
	if len(differences) == 0 {
		return doubted(Evidence, false)
	}
	least, bound := slices.Min(differences), passBound(s.threshold(rules.Latency, 0.5, rules))
	if len(differences) < 2 || least < max(bound, math.Log(3)) || s.Head.latencies.quantile(0.05) < s.Base.latencies.quantile(0.95) {
		return doubted(Evidence, least > bound)
	}
	j.Latency = &report.Change{Estimate: math.Expm1(mean(differences).value), Low: math.Expm1(least), High: math.Expm1(slices.Max(differences))}
	return regressed(Typical, report.Latency)
}

func (s *Series) judgeTypical(differences []float64, threshold float64, rules Rules, j *Judgement) finding {
	// The trimmed mean is blind to a head that is slow only now and then. The plain one is not.
	trimmed, plain := trimmedMean(differences), mean(differences)
	climb := rise(differences)
	alpha := rules.alarmAlpha()

	for _, change := range []estimate{trimmed, plain} {
		// A steady climb widens the interval of the mean, however far behind head already is.
		if exceeds(change, threshold, alpha) || change.value > threshold && s.grows(climb, threshold, alpha) {
			j.Latency = s.atMedian(change, alpha).ratio(alpha)
			return s.classifySlowdown(climb, threshold, rules, j)
		}
	}

	j.Latency = trimmed.ratio(rules.passAlpha())
	// Growth starts small, and a hint of it costs only more pairs.
	climbing := climb.value > threshold/2 && climb.value > climb.err && s.onlyHeadSlows(threshold/2)
	switch {
	case !rules.Last && (hints(plain, threshold) || plain.value > passBound(threshold) || climbing):
		return doubted(Typical, true)
	case !rules.ruledOut(trimmed, threshold):
		return doubted(Typical, hints(trimmed, threshold))
	// A speed-up is never confirmed on new processes, so it has to be beyond one process's luck.
	case exceeds(trimmed.negated(), passBound(threshold), alpha):
		return passed(Typical, s.Head.Share(s.Head.Failed()) <= s.Base.Share(s.Base.Failed())+rules.Errors)
	case !rules.Last && len(s.pairs) < patience && hints(trimmed.negated(), passBound(threshold)):
		return doubted(Typical, false)
	default:
		return passed(Typical, false)
	}
}

// atMedian restates a large slowdown as the median's, which the report shows beside it. A mean
// understates queueing, since the first requests of a round find no queue.
func (s *Series) atMedian(change estimate, alpha float64) estimate {
	const large = math.Ln2
	medians := trimmedMean(s.column(bothSucceeded, func(p pair) float64 { return p.head.median - p.base.median }))
	if change.low(alpha) > large && medians.low(alpha) > large {
		return medians
	}
	return change
}

// classifySlowdown tells growth from a constant slowdown, and waits while it cannot.
func (s *Series) classifySlowdown(climb estimate, threshold float64, rules Rules, j *Judgement) finding {
	switch {
	case s.grows(climb, threshold, lookAlpha):
		j.Growth = climb.ratio(lookAlpha)
		return regressed(Typical, report.Growth)
	case !rules.Last && len(s.pairs) < patience && climb.value > passBound(threshold) && climb.value > climb.err && s.onlyHeadSlows(threshold):
		return awaited(Typical)
	default:
		return regressed(Typical, report.Latency)
	}
}

func (s *Series) grows(climb estimate, threshold, alpha float64) bool {
	return climb.value > passBound(threshold) && climb.low(alpha) > 0 && s.onlyHeadSlows(threshold)
}

// onlyHeadSlows reports whether head's own latency climbs, and base's far less. The gap also widens
// when base is still warming up, or when both sides' data grows and head pays more for each row.
func (s *Series) onlyHeadSlows(threshold float64) bool {
	base := rise(s.column(bothSucceeded, func(p pair) float64 { return p.base.typical }))
	head := rise(s.column(bothSucceeded, func(p pair) float64 { return p.head.typical }))
	return head.value > threshold && base.value < head.value/2
}

func (s *Series) judgeTail(threshold float64, rules Rules, j *Judgement) finding {
	differences := s.column(bothSucceeded, func(p pair) float64 { return p.head.tail - p.base.tail })
	trimmed, plain := trimmedMean(differences), mean(differences)
	// A small round's p95 is nearly its maximum, so the p95 of all the requests has to agree.
	overall := math.Log(s.Head.latencies.quantile(0.95) / s.Base.latencies.quantile(0.95))

	for _, change := range []estimate{trimmed, plain} {
		if overall > threshold && exceeds(change, threshold, rules.alarmAlpha()) {
			j.Tail = change.ratio(rules.alarmAlpha())
			return regressed(Tail, report.Latency)
		}
	}

	j.Tail = trimmed.ratio(rules.passAlpha())
	suspect := overall > threshold && hints(plain, threshold)
	if suspect && !rules.Last || !rules.ruledOut(trimmed, threshold) {
		return doubted(Tail, suspect)
	}
	return passed(Tail, false)
}

// ruledOut reports whether the change is surely small enough to pass. While there is time, a repeat
// holds it to a tighter bound, since every repeat is another chance to pass a real slowdown.
func (r Rules) ruledOut(change estimate, threshold float64) bool {
	bound := passBound(threshold)
	if r.Repeat && !r.Last {
		bound = (threshold + bound) / 2
	}
	return change.high(r.passAlpha()) < bound
}

// passBound is the change that a pass rules out, on the log scale like the threshold.
func passBound(threshold float64) float64 { return math.Log1p(passShare * math.Expm1(threshold)) }
