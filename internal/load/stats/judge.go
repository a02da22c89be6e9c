package stats

import (
	"math"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

const (
	// errorBudget is the chance of a wrong answer that a run's looks and endpoints share.
	errorBudget = 0.01
	// looks is how many looks the budget is divided among. They are spaced by NextLook, and a few
	// more do no harm, since successive looks share most of their data.
	looks = 10
	// hintAlpha is the weak evidence that keeps an endpoint under test, and decides nothing.
	hintAlpha = 0.025

	// A change fails when it is estimated above the threshold and is surely above alarmShare of
	// it. It passes when it is surely below passShare of it. The overlap lets every run end.
	alarmShare = 0.4
	passShare  = 2.0

	// FewestPairs is the least evidence for a verdict on latency.
	FewestPairs    = 5
	fewestRequests = 20
)

// NextLook is the number of pairs at which to judge again, after a look at this many.
func NextLook(pairs int) int { return pairs + max(pairs*2/5, 1) }

// Rules are what a series is judged by.
type Rules struct {
	config.Thresholds
	// Endpoints is how many endpoints share the error budget.
	Endpoints int
	// Many means that the endpoint is one of so many that each must be cheap to pass.
	Many bool
	// Repeat means that the endpoint has been found slower before, so a pass takes more evidence.
	Repeat bool
	// Last means that no more pairs will come, so a mere hint no longer delays a verdict.
	Last bool
	// Noisy means that a small slowdown would take too long to show or to rule out. A wide pass then allows for one.
	Noisy bool
}

// alarmAlpha is shared among the endpoints, since any one of them can fail the run.
func (r Rules) alarmAlpha() float64 { return lookAlpha / float64(max(r.Endpoints, 1)) }

const lookAlpha = errorBudget / looks

// passAlpha is the chance that one look passes an endpoint which is right at the bound of a pass. It
// is higher among many, since a run passes only when the noisiest of them has.
func (r Rules) passAlpha() float64 {
	if r.Many {
		return errorBudget
	}
	return lookAlpha
}

// Measure names what decided a verdict, or what is still in doubt.
type Measure int

// The measures.
const (
	// Evidence means that there are too few successful requests to say anything.
	Evidence Measure = iota
	Failures
	Typical
	Tail
	BudgetP50
	BudgetP95
)

// Judgement is what a series shows so far.
type Judgement struct {
	Verdict  report.Verdict
	Class    report.Class
	By       Measure
	Improved bool
	// Suspect marks an inconclusive series that leans towards a regression.
	Suspect               bool
	Latency, Tail, Errors *report.Change
	// Growth is how much further head fell behind between the first pair and the last.
	Growth *report.Change
}

// finding is one measure's part of a judgement.
type finding struct {
	verdict           report.Verdict
	class             report.Class
	by                Measure
	improved, suspect bool
	// waiting marks a doubt about a class that comes before the other findings', which wait for it.
	waiting bool
}

func passed(by Measure, improved bool) finding {
	return finding{verdict: report.Pass, by: by, improved: improved}
}

func regressed(by Measure, class report.Class) finding {
	return finding{verdict: report.Regression, by: by, class: class}
}

func doubted(by Measure, suspect bool) finding {
	return finding{verdict: report.Inconclusive, by: by, suspect: suspect}
}

func awaited(by Measure) finding {
	return finding{verdict: report.Inconclusive, by: by, suspect: true, waiting: true}
}

// Judge says what the pairs so far show.
func (s *Series) Judge(rules Rules) Judgement {
	return s.excusing(func(s *Series) Judgement { return s.judge(rules) })
}

func (s *Series) judge(rules Rules) Judgement {
	var j Judgement
	failures := s.judgeFailures(rules, &j)
	findings := append([]finding{failures}, s.judgeLatency(rules, failures.improved, &j)...)
	findings = append(findings, s.judgeBudgets(rules)...)

	decisive := passed(Typical, false)
	for _, f := range findings {
		if weight(f) > weight(decisive) {
			decisive = f
		}
	}
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.waiting }); i >= 0 && failures.verdict != report.Regression && !rules.Last {
		decisive = findings[i]
	}
	j.Verdict, j.Class, j.By = decisive.verdict, decisive.class, decisive.by
	j.Improved, j.Suspect = decisive.improved, decisive.suspect
	return j
}

// Suspicion says how much worse head looks, in multiples of a threshold: above 1, a regression would
// follow if the pairs so far were typical. It ranks endpoints from a few pairs, and decides nothing.
func (s *Series) Suspicion(rules Rules) float64 {
	const finest = 1e-6
	// Where base fails now and then, a few requests differ by chance.
	base := s.failureRate(s.Base.Counts)
	chance := math.Hypot(shareError(base, s.Base.Requests()), shareError(base, s.Head.Requests()))
	failures := (s.failureRate(s.Head.Counts) - base - 2*chance) / max(rules.Errors, finest)
	if s.Base.Succeeded == 0 || s.Head.Succeeded == 0 {
		return failures
	}
	typical := Median(s.column(bothSucceeded, func(p pair) float64 { return p.head.typical - p.base.typical }))
	tail := Median(s.column(bothSucceeded, func(p pair) float64 { return p.head.tail - p.base.tail }))
	return max(failures, typical/max(s.threshold(rules.Latency, 0.5, rules), finest), tail/max(s.threshold(rules.Tail, 0.95, rules), finest))
}

// weight orders findings by which one speaks for the endpoint. Among equals the first does.
func weight(f finding) int {
	switch {
	case f.verdict == report.Regression:
		return 4
	case f.suspect:
		return 3
	case f.verdict == report.Inconclusive:
		return 2
	case f.improved:
		return 1
	default:
		return 0
	}
}

// exceeds reports whether e is above the threshold, and surely above alarmShare of it.
func exceeds(e estimate, threshold, alpha float64) bool {
	return e.value > threshold && e.low(alpha) > alarmShare*threshold
}

// hints reports whether e is above the threshold, on evidence too weak to act on.
func hints(e estimate, threshold float64) bool {
	return e.value > threshold && e.low(hintAlpha) > 0
}
