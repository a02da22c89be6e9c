package diagnosis

import (
	"math"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
)

// metric is what a stack costs a request, in milliseconds or bytes.
type metric func(profile.Stack) float64

func cpuTime(s profile.Stack) float64   { return s.CPU }
func wallTime(s profile.Stack) float64  { return s.CPU + s.Wait }
func keptBytes(s profile.Stack) float64 { return s.Retained }

// cost is what some code costs a request on each side, with all that it calls.
type cost struct {
	base, head float64
	// variance is that of the difference, taking each count of observations as Poisson.
	variance float64
}

func (c cost) added() float64 { return c.head - c.base }

// sure reports whether head costs more by a margin that neither sampling nor a machine's drift would give.
func (c cost) sure() bool { return c.added() > 3*math.Sqrt(c.variance) && c.head >= 1.05*c.base }

func (c cost) plus(other cost) cost {
	return cost{c.base + other.base, c.head + other.head, c.variance + other.variance}
}

// call is a frame in the repository, placed on head.
type call struct {
	// at has no line for one of base's that was removed and has no twin.
	at, function site
	// changed marks an added or removed line, and existed an added one that has a twin on base.
	changed, existed bool
	frame            profile.Frame
	// callee names the function that it calls, if any.
	callee string
}

// route is a stack's calls in the repository, the outermost first. Only one side of its cost is set.
type route struct {
	calls []call
	cost
}

// costs is both sides' profiles, joined on head's lines.
type costs struct {
	routes []route
	total  cost
	// lines has the cost of each line that is on a route.
	lines map[site]cost
}

func (c Change) costsOf(base, head []profile.Stack, of metric) costs {
	existed, cosmetic := map[site]bool{}, map[site]bool{}
	for _, l := range c.lines {
		if l.twin.line > 0 {
			existed[l.twin], cosmetic[l.twin] = true, l.cosmetic
		}
	}
	joined := costs{lines: map[site]cost{}}
	for _, s := range base {
		joined.add(s, cost{base: of(s)}, func(was site) call {
			at, gone := c.fromBase(was)
			return call{at: at, function: c.functionFromBase(was), changed: gone && !cosmetic[at]}
		})
	}
	for _, s := range head {
		joined.add(s, cost{head: of(s)}, func(at site) call {
			return call{at: at, function: c.functionAt(at), changed: c.adds(at) && !cosmetic[at], existed: existed[at]}
		})
	}
	return joined
}

func (c *costs) add(s profile.Stack, amount cost, place func(site) call) {
	p := route{cost: amount}
	if p.variance = amount.added() * amount.added() / s.Observations; p.variance == 0 {
		return
	}
	seen := map[site]bool{}
	for i, frame := range s.Frames {
		if !profile.IsOwn(frame.File) || frame.Line == 0 {
			continue
		}
		next := place(site{frame.File, frame.Line})
		// That a signature was edited says nothing of the code in its function.
		if frame.Rough && (next.existed || amount.base > 0 && next.at.line > 0) {
			next.changed = false
		}
		if next.frame = frame; i+1 < len(s.Frames) {
			next.callee = s.Frames[i+1].Function
		}
		p.calls = append(p.calls, next)
		// A recursive call counts once.
		if next.at.line > 0 && !seen[next.at] {
			seen[next.at], c.lines[next.at] = true, c.lines[next.at].plus(p.cost)
		}
	}
	if len(p.calls) > 0 {
		c.routes, c.total = append(c.routes, p), c.total.plus(p.cost)
	}
}

// innermost is the index of the deepest call that matches, or -1.
func (p route) innermost(matches func(call) bool) int {
	for i := len(p.calls) - 1; i >= 0; i-- {
		if matches(p.calls[i]) {
			return i
		}
	}
	return -1
}

// heaviest is head's costliest route with a call that matches, up to the deepest such call.
func (c costs) heaviest(matches func(call) bool) []call {
	var calls []call
	most := 0.0
	for _, p := range c.routes {
		if at := p.innermost(matches); at >= 0 && p.head > most {
			calls, most = p.calls[:at+1], p.head
		}
	}
	return calls
}

// ofEdits is the cost of a function's changed lines. On base, that is the cost of the lines that they
// replace, wherever those stood. Older code that they only pass a request on to, as a new wrapper does,
// counts as base's too, as far as it is no dearer than it was.
func (c costs) ofEdits(change Change, function site) cost {
	var total cost
	passedOn := map[site]float64{}
	for _, p := range c.routes {
		at := p.innermost(func(k call) bool {
			return k.changed && (k.function == function || k.at.line > 0 && change.functionAt(k.at) == function)
		})
		if at < 0 {
			continue
		}
		if total = total.plus(p.cost); at+1 < len(p.calls) {
			passedOn[p.calls[at+1].at] += p.head
		}
	}
	var old float64
	for at, amount := range passedOn {
		if beneath := c.lines[at]; beneath.base > 0 {
			old += max(amount-max(beneath.added(), 0), 0)
		}
	}
	if old > total.base {
		total.base, total.variance = old, total.variance*(1+old/total.head)
	}
	return total
}

// dearestEdit is the function's changed line that gained most. A line that was rewritten past
// recognition is set against base's removed lines that made the same call.
func (c costs) dearestEdit(function site) site {
	type use struct {
		at     site
		callee string
	}
	uses, removed := map[use]float64{}, map[string]float64{}
	for _, p := range c.routes {
		if at := p.innermost(func(k call) bool { return k.changed && k.function == function }); at < 0 {
			continue
		} else if k := p.calls[at]; k.at.line == 0 {
			removed[k.callee] += p.base
		} else if p.head > 0 {
			uses[use{k.at, k.callee}] += p.head
		}
	}
	gained := map[site]float64{}
	for u, amount := range uses {
		gained[u.at] += amount - when(u.callee != "", min(amount, removed[u.callee]))
	}
	dearest, most := site{}, math.Inf(-1)
	for at, amount := range gained {
		if amount -= c.lines[at].base; amount > most || amount == most && at.line < dearest.line {
			dearest, most = at, amount
		}
	}
	return dearest
}
