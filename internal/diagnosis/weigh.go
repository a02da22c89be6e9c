package diagnosis

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadgate/loadgate/report"
)

const (
	// leastConfidence is what a cause needs to be named.
	leastConfidence = 0.5
	// unprovenCap holds for a cause whose required evidence could not be had.
	unprovenCap = 0.6
	// mostConfidence leaves room for chance, since evidence that goes with a cause is no experiment.
	mostConfidence = 0.98
	signWeight     = 0.45
)

// symptom is what the verdict saw.
type symptom int

const (
	slow symptom = 1 << iota
	growing
	leaking
	failing
	refused
	silent
	dead
	// overloaded is failures of the sort that slowness leads to.
	overloaded
)

func (in *inquiry) symptoms() symptom {
	switch in.row.Class {
	case report.Crash:
		return dead
	case report.Throttling:
		return refused
	case report.Memory:
		return leaking
	case report.Growth:
		return growing
	case report.Latency, report.Scaling:
		return slow
	}
	switch {
	case in.has(unanswered):
		return silent | overloaded
	case in.has(saysPool, saysLock) || saysTimeout.MatchString(in.words):
		return failing | overloaded
	default:
		return failing
	}
}

// hypothesis is a rule with the evidence that was found for it.
type hypothesis struct {
	*rule
	confidence float64
	// evidence has the clue that gives the sentence first.
	evidence []weighed
	proven   bool
	// signed is the lines that show the rule's sign.
	signed []line
}

type weighed struct {
	report.Finding
	weight
}

// choose returns the cause to name, or else the one that came nearest. Either may be nil.
func (in *inquiry) choose(lines []line) (best, nearest *hypothesis) {
	symptoms := in.symptoms()
	if in.has(outgrows) && symptoms&(slow|growing|overloaded) != 0 {
		return in.weigh(in.countedRule(), lines), nil
	}
	for i := range rules {
		if rules[i].symptoms&symptoms == 0 {
			continue
		}
		switch h := in.weigh(&rules[i], lines); {
		case h == nil:
		case h.confidence < leastConfidence:
			if nearest == nil || h.confidence > nearest.confidence {
				nearest = h
			}
		case best == nil || h.standing() > best.standing():
			best = h
		}
	}
	return best, nearest
}

// standing puts a narrow cause that the diff suggests before a broad one that the diff does not.
func (h *hypothesis) standing() int {
	switch {
	case !h.proven:
		return 1
	case h.broad && len(h.signed) == 0:
		return 0
	default:
		return 2
	}
}

// weigh takes the clues as independent: each removes its share of the doubt that is left. It is nil
// for a cause that is ruled out.
func (in *inquiry) weigh(r *rule, lines []line) *hypothesis {
	h := &hypothesis{rule: r, evidence: in.found(r.required)}
	if h.proven = len(h.evidence) > 0; !h.proven && in.sees(r.needs) {
		return nil
	}
	if h.signed = r.sign.among(lines); !h.proven && len(h.signed) == 0 {
		return nil
	}
	supporting := in.found(r.supporting)
	slices.SortStableFunc(supporting, func(a, b weighed) int { return cmp.Compare(b.value, a.value) })
	for _, e := range supporting {
		if !slices.ContainsFunc(h.evidence, func(other weighed) bool { return other.Text == e.Text }) {
			h.evidence = append(h.evidence, e)
		}
	}
	if len(h.signed) > 0 {
		first := in.rank(h, h.signed, nil)
		h.evidence = slices.Insert(h.evidence, min(1, len(h.evidence)), weighed{r.sign.finding(first[0].line, in.name), weight{-1, signWeight}})
	}
	doubt := 1.0
	for _, e := range h.evidence {
		doubt *= 1 - e.value
	}
	h.confidence = min(1-doubt, mostConfidence)
	if !h.proven {
		h.confidence = min(h.confidence, unprovenCap)
	}
	// What the service says of itself is not outweighed by the look of the diff.
	if len(h.signed) == 0 && !in.has(saysPool) && len(r.rival.among(lines)) > 0 {
		h.confidence /= 2
	}
	h.confidence = math.Round(h.confidence*100) / 100
	return h
}

// found lists the clues that are there. Two that rest on one finding count once.
func (in *inquiry) found(weights []weight) []weighed {
	var found []weighed
	for _, w := range weights {
		f, ok := in.clues[w.clue]
		if ok && !slices.ContainsFunc(found, func(other weighed) bool { return other.Text == f.Text }) {
			found = append(found, weighed{f, w})
		}
	}
	return found
}
