package otlp

import (
	"cmp"
	"math"
	"slices"
)

// interval is an inner span of a request.
type interval struct {
	start, end uint64
	depth      int
	used       *usage
}

// attribute adds each inner span to the request above it.
func (p *profiler) attribute() {
	requests := map[uint64][]interval{}
	for _, s := range p.spans {
		if s.inner == nil {
			continue
		}
		above, location, request, depth := s, s.inner.location, uint64(0), 0
		for ; depth < mostDepth && above.inner != nil; depth++ {
			i, found := p.index[above.parent]
			if !found {
				break
			}
			location, request, above = cmp.Or(location, above.inner.location), above.parent, p.spans[i]
		}
		if above.endpoint == nil {
			continue
		}
		used := cmp.Or(above.endpoint.operations[s.inner.operation], &usage{})
		used.count, used.location = used.count+1, cmp.Or(used.location, location)
		above.endpoint.operations[s.inner.operation] = used
		requests[request] = append(requests[request], interval{s.start, s.end, depth, used})
	}
	for _, intervals := range requests {
		shareTime(intervals)
	}
}

// shareTime gives each moment of a request to the open span that began last, so that a span is not
// blamed for what it waits on. It goes by the clock, since asynchronous code often gives a call the
// request as its parent, and not the span that waits for it.
func shareTime(intervals []interval) {
	slices.SortFunc(intervals, func(a, b interval) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(a.depth, b.depth))
	})
	var open []interval
	var now uint64
	for _, next := range append(intervals, interval{start: math.MaxUint64}) {
		for len(open) > 0 && now < next.start {
			last := open[len(open)-1]
			if until := min(last.end, next.start); until > now {
				last.used.ms, now = last.used.ms+float64(until-now)/1e6, until
			}
			if last.end <= now {
				open = open[:len(open)-1]
			}
		}
		open, now = append(open, next), next.start
	}
}
