package stats

import "github.com/loadgate/loadgate/report"

// judgeBudgets holds head to its absolute limits. A p95 is under its budget when at most 5% of the
// requests are over it, and that share has an interval like any other.
func (s *Series) judgeBudgets(rules Rules) []finding {
	var findings []finding
	if s.Budget.P50 > 0 {
		findings = append(findings, s.judgeBudget(BudgetP50, 0.5, func(r round) int { return r.overP50 }, rules))
	}
	if s.Budget.P95 > 0 {
		findings = append(findings, s.judgeBudget(BudgetP95, 0.05, func(r round) int { return r.overP95 }, rules))
	}
	return findings
}

func (s *Series) judgeBudget(by Measure, allowed float64, over func(round) int, rules Rules) finding {
	shares := s.column(
		func(p pair) bool { return p.head.Succeeded > 0 },
		func(p pair) float64 { return float64(over(p.head)) / float64(p.head.Succeeded) })
	if len(shares) < FewestPairs {
		return doubted(Evidence, false)
	}
	share := mean(shares)
	share.err = max(share.err, shareError(share.value, s.Head.Succeeded))

	const slack = 0.05
	switch {
	case share.low(rules.alarmAlpha()) > allowed:
		return regressed(by, report.Latency)
	case share.value <= allowed && share.high(rules.passAlpha()) < allowed+slack:
		return passed(by, false)
	default:
		return doubted(by, share.value > allowed)
	}
}
