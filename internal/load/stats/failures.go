package stats

import (
	"math"

	"github.com/loadgate/loadgate/report"
)

// whileServed leaves out the last pairs if no request succeeded in them. Once both sides have used up a quota
// they fail alike, which would water down what head alone failed before.
func (s *Series) whileServed() *Series {
	if s.Alone || s.Base.Succeeded+s.Head.Succeeded == 0 {
		return s
	}
	served := *s
	for last := s.pairs[len(s.pairs)-1]; last.base.Succeeded+last.head.Succeeded == 0; last = served.pairs[len(served.pairs)-1] {
		served.pairs = served.pairs[:len(served.pairs)-1]
		served.Base.forgetFailures(last.base.Counts)
		served.Head.forgetFailures(last.head.Counts)
	}
	return &served
}

func (c *Counts) forgetFailures(of Counts) {
	c.Throttled, c.TimedOut, c.Refused, c.Broken = c.Throttled-of.Throttled, c.TimedOut-of.TimedOut, c.Refused-of.Refused, c.Broken-of.Broken
}

func (s *Series) judgeFailures(rules Rules, j *Judgement) finding {
	s = s.whileServed()
	differences := s.column(s.bothAsked, func(p pair) float64 { return s.failureRate(p.head.Counts) - s.failureRate(p.base.Counts) })
	if len(differences) < 2 {
		return doubted(Evidence, s.Head.Failed() > s.Base.Failed())
	}
	base, head := s.failureRate(s.Base.Counts), s.failureRate(s.Head.Counts)
	excess := mean(differences)
	excess.err = max(excess.err, math.Hypot(shareError(base, s.Base.Requests()), shareError(head, s.Head.Requests())))
	if base > 0 || head > 0 {
		j.Errors = excess.share(rules.alarmAlpha())
	}

	enough := len(differences) >= FewestPairs && s.Head.Requests() >= fewestRequests
	switch {
	case enough && exceeds(excess, rules.Errors, rules.alarmAlpha()), excess.value > rules.Errors && s.onlyHeadFails():
		return regressed(Failures, s.failureClass(rules.Errors))
	case !enough:
		return doubted(Evidence, head > base+rules.Errors)
	case exceeds(excess.negated(), rules.Errors, rules.alarmAlpha()):
		return passed(Failures, true)
	case hints(excess, rules.Errors):
		return awaited(Failures)
	// The flakier base is, the less precisely any run can compare the two, so the bound widens.
	case head <= rules.Errors/2, excess.high(rules.passAlpha()) < passShare*rules.Errors+base/2:
		return passed(Failures, false)
	default:
		return doubted(Failures, false)
	}
}

func (s *Series) bothAsked(p pair) bool {
	return p.head.Requests() > 0 && (s.Alone || p.base.Requests() > 0)
}

// failureRate leaves refusals out for an endpoint with no base, where nothing shows whether the
// service or the generated request is at fault.
func (s *Series) failureRate(c Counts) float64 {
	if s.Alone {
		return c.Share(c.Failed() - c.Refused)
	}
	return c.Share(c.Failed())
}

// shareError is the least error that a share of n independent requests has.
func shareError(share float64, n int) float64 {
	return math.Sqrt(share * (1 - share) / float64(max(n, 1)))
}

// onlyHeadFails reports whether base has never failed while head failed in each of its latest
// rounds. It settles a broken head without the dozen pairs that an interval needs, which matters
// when each round waits for a time-out.
func (s *Series) onlyHeadFails() bool {
	const fewestFailures = 8
	streak := FewestPairs
	if s.Head.TimedOut == s.Head.Requests() {
		streak = 2
	} else if s.Head.TimedOut == s.Head.Failed() {
		streak = 3
	}
	if s.Base.Failed() > 0 || s.Head.Failed() < fewestFailures || len(s.pairs) < streak {
		return false
	}
	for _, p := range s.pairs[len(s.pairs)-streak:] {
		if !s.bothAsked(p) || s.failureRate(p.head.Counts) == 0 {
			return false
		}
	}
	return true
}

// failureClass is the first class whose own excess is over the threshold, or most of the whole.
func (s *Series) failureClass(threshold float64) report.Class {
	threshold = min(threshold, (s.failureRate(s.Head.Counts)-s.failureRate(s.Base.Counts))/2)
	applies := func(base, head int) bool {
		b, h := s.Base.Share(base), s.Head.Share(head)
		return h-b > threshold+2*shareError(b, s.Base.Requests())*math.Sqrt2
	}
	switch {
	case applies(s.Base.Throttled, s.Head.Throttled):
		return report.Throttling
	case applies(s.Base.TimedOut, s.Head.TimedOut):
		return report.Timeouts
	default:
		return report.Errors
	}
}
