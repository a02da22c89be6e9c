package stats

import (
	"math"
	"slices"

	"github.com/loadgate/loadgate/report"
)

// excusing judges the series as if head were rid of as much of its slowdown as is excused. The
// judgement's figures are the true ones again.
func (s *Series) excusing(judge func(*Series) Judgement) Judgement {
	gaps := s.column(bothSucceeded, typicalGap)
	if s.Excused == 0 || len(gaps) == 0 {
		return judge(s)
	}
	shift := min(max(trimmedMean(gaps).value, 0), math.Log1p(s.Excused))
	rid := *s
	rid.pairs = slices.Clone(s.pairs)
	for i := range rid.pairs {
		head := &rid.pairs[i].head
		head.typical, head.median, head.tail, head.average = head.typical-shift, head.median-shift, head.tail-shift, head.average-shift
	}
	j := judge(&rid)
	restore := func(change float64) float64 { return (1+change)*math.Exp(shift) - 1 }
	for _, c := range []*report.Change{j.Latency, j.Tail} {
		if c != nil {
			*c = report.Change{Estimate: restore(c.Estimate), Low: restore(c.Low), High: restore(c.High)}
		}
	}
	return j
}
