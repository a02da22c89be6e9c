package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// leastShare is how much of the profiles' difference some code must explain to be named.
const leastShare = 0.3

// blame is the code in which the profiles find head's added cost.
type blame struct {
	hotspot
	// share is its part of the slowdown or the leak, and 0 when that is not known.
	share float64
	// places are the changed lines behind it, the costliest first. There may be none.
	places []report.Location
}

// hotspot is a line of head that costs more than it did, with the calls that lead to it. The last is its own.
type hotspot struct {
	calls []call
	cost
}

func (h hotspot) call() call { return h.calls[len(h.calls)-1] }

// within reports whether the other's function is among the callers of this one.
func (h hotspot) within(other hotspot) bool {
	return slices.ContainsFunc(h.calls[:len(h.calls)-1], func(k call) bool { return k.function == other.call().function })
}

// blame compares the sides' profiles. It is nil when there are none, or when nothing in them surely
// explains a good share of what was measured. shows is what the cause looks like in a diff, and may be nil.
func (in *inquiry) blame(change Change, lines []line, shows *sign) *blame {
	taken := in.Profiles
	if !taken.Taken() || taken.Operation != in.row.Operation {
		return nil
	}
	base, head, err := taken.Stacks()
	if err != nil {
		return nil
	}
	// whole is the least that the slowdown is taken to be, and least what a cause must add to explain it.
	by := func(of metric, whole, least float64) *blame {
		joined := change.costsOf(base, head, of)
		// A sampler misses a good part of short waits, so less is asked of what only the clock saw.
		found := joined.blame(change, lines, shows, max(least, leastShare*joined.total.added(), leastShare/2*whole))
		whole = max(whole, joined.total.added())
		if found != nil {
			found.share = min(found.added()/max(whole, 1e-9), 1)
		}
		return found
	}
	if in.row.Class == report.Memory {
		if found := by(keptBytes, 0, 0.1*in.row.Leak); found != nil {
			// Resident memory grows faster than the heap, but not this much: most of the leak is then out of the profiler's sight.
			if found.added() < in.row.Leak/3 {
				found.share = 0
			}
			return found
		}
		// Of a buffer outside the heap, a profiler sees only the handle. That proves a line only if it is one that keeps things.
		found := by(keptBytes, 0, 0)
		if found == nil || citedAmong(retained.among(lines), found.places) == nil {
			return nil
		}
		found.share = 0
		return found
	}
	// Work that takes longer makes every other request wait, so its waits would point everywhere.
	if in.has(moreCPU) && !in.has(outgrows, repeatedQuery, slowerQuery) {
		if found := by(cpuTime, in.seen.CPU.Added(), 0.2*in.seen.CPU.Added()); found != nil {
			return found
		}
	}
	return by(wallTime, (taken.Head.Latency-taken.Base.Latency)/float64(max(taken.Users, 1)), 0.1*in.seen.Mean.Added()/in.users())
}

// blame prefers a changed line that gained at least so much, to unchanged code that did.
func (c costs) blame(change Change, lines []line, shows *sign, least float64) *blame {
	unchanged := c.unchangedHotspots(least)
	edited := c.editedHotspots(change, least)
	if len(edited) == 0 {
		if len(unchanged) == 0 {
			return nil
		}
		found := &blame{hotspot: unchanged[0]}
		if within := change.editsWithin(found.call(), lines); len(within) > 0 {
			found.places = soleLine(within, shows)
		} else if cause, via, _ := change.behind(unchanged, lines, shows); cause != nil {
			found.hotspot, found.places = via, []report.Location{cause.cited()}
		}
		return found
	}
	// A changed line that did this work before may only lead to code that a setting has made dearer.
	if first := edited[0]; first.call().existed || first.base >= 0.1*first.head {
		beneath := slices.DeleteFunc(unchanged, func(h hotspot) bool { return !h.within(first) })
		if cause, via, strength := change.behind(beneath, lines, nil); strength >= decides {
			return &blame{hotspot: via, places: []report.Location{cause.cited()}}
		}
	}
	found := &blame{hotspot: edited[0]}
	for _, h := range edited {
		found.places = append(found.places, h.call().at.location())
	}
	switch k := found.call(); {
	case k.frame.Rough:
		found.places = soleLine(change.editsWithin(k, lines), shows)
	case k.existed && shows == retained:
		// What an older line allocates is leaked by the new one that keeps it.
		onRoute := slices.DeleteFunc(shows.among(lines), func(l line) bool {
			return !slices.ContainsFunc(found.calls, func(caller call) bool { return caller.function == l.function })
		})
		if keeper := soleLine(onRoute, nil); keeper != nil {
			found.places = keeper
		}
	}
	return found
}

// editsWithin lists the changed lines that a frame with no line may stand for: those of its function, and of
// the functions that it names, which the runtime may have inlined. It is empty for a frame that has a line.
func (c Change) editsWithin(k call, lines []line) []line {
	if !k.frame.Rough {
		return nil
	}
	named := c.surroundingsOf(k).usedByFunction
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool {
		return !l.inFunction() || l.in.startsFunction(l.index) || l.function != k.function && !anyOf(c.influenceOf(l).functionName, named)
	})
}

// editedHotspots has the dearest changed line of each function whose changes cost that much more, the
// dearest first.
func (c costs) editedHotspots(change Change, least float64) []hotspot {
	var functions []site
	ofEdits := map[site]cost{}
	for _, p := range c.routes {
		for _, k := range p.calls {
			if _, known := ofEdits[k.function]; k.changed && p.head > 0 && !known {
				functions, ofEdits[k.function] = append(functions, k.function), c.ofEdits(change, k.function)
			}
		}
	}
	var found []hotspot
	for _, function := range functions {
		dearest := c.dearestEdit(function)
		h := hotspot{c.heaviest(func(k call) bool { return k.at == dearest }), ofEdits[function]}
		// Code that was only moved into a new function leaves its caller's changed lines no dearer.
		cheapCaller := slices.ContainsFunc(h.calls, func(k call) bool { return k.changed && ofEdits[k.function].added() < least })
		if len(h.calls) > 0 && h.sure() && !cheapCaller {
			found = append(found, h)
		}
	}
	inner := slices.DeleteFunc(slices.Clone(found), func(h hotspot) bool {
		return slices.ContainsFunc(found, func(other hotspot) bool { return c.outranks(other, h) })
	})
	slices.SortStableFunc(inner, func(a, b hotspot) int { return cmp.Compare(b.added(), a.added()) })
	return inner
}

// outranks reports whether one hotspot says better than another where the cost comes from. A callee does if
// it has most of its caller's cost, unless it is older code that a new line has begun to call.
func (c costs) outranks(one, other hotspot) bool {
	newCallOfOldCode := func(caller, callee hotspot) bool { return callee.call().existed && caller.base == 0 }
	switch {
	case len(one.calls) > len(other.calls) && one.within(other):
		return !newCallOfOldCode(other, one) && one.added() >= 0.6*min(other.added(), max(c.total.added(), 0))
	case len(other.calls) > len(one.calls) && other.within(one):
		return newCallOfOldCode(one, other)
	default:
		return false
	}
}

// unchangedHotspots lists the unchanged lines that cost that much more, the innermost first.
func (c costs) unchangedHotspots(least float64) []hotspot {
	var found []hotspot
	for at, amount := range c.lines {
		if amount.added() < least || !amount.sure() {
			continue
		}
		if h := (hotspot{c.heaviest(func(k call) bool { return k.at == at }), amount}); !h.call().changed {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b hotspot) int {
		return cmp.Or(len(b.calls)-len(a.calls), cmp.Compare(b.added(), a.added()), a.call().at.line-b.call().at.line)
	})
	return found
}

// direct reports whether the cost is in a changed line, or in what that calls.
func (b *blame) direct() bool { return b != nil && b.call().changed }

// finding states the cost, and the changed line behind it. A leak's size is the endpoint's to give.
func (b *blame) finding(in *inquiry) report.Finding {
	at := b.call().at.location()
	subject := "the line " + plainPlace(at)
	if b.call().frame.Rough {
		subject = "the function at " + plainPlace(at)
	}
	if name := b.name(); name != "" {
		subject = format.Quote(name+"()") + " at " + plainPlace(at)
	}
	onBase, share := "none", fmt.Sprintf("%.0f%%", 100*b.share)
	if b.base >= 0.005 {
		onBase = format.MS(b.base)
	}
	text, unit := fmt.Sprintf("%s takes %s a request on head and %s on base: %s of the slowdown", subject, format.MS(b.head), onBase, share), "ms a request"
	if in.row.Class == report.Memory {
		text, unit = subject+" allocates memory that head never frees", "bytes a request"
		if b.share > 0 {
			text += ": " + share + " of the leak"
		}
	}
	if len(b.places) > 0 && b.places[0] != at {
		text += ", from the change at " + plainPlace(b.places[0])
	}
	return in.noteOn(place(at), "profile", fromProfile, probe.Pair{Base: b.base, Head: b.head}, unit, text)
}

// name is that of the function, or of the one around it when it is a lambda or a comprehension.
func (h hotspot) name() string {
	for _, k := range slices.Backward(h.calls) {
		if name := k.frame.Name(); name != "" && k.function == h.call().function {
			return name
		}
	}
	return ""
}

// kind is the cause that the profiles alone show.
func (b *blame) kind(in *inquiry) Kind {
	switch {
	case in.row.Class == report.Memory:
		return MemoryLeak
	case b.computes(in.Profiles):
		return CPUWork
	default:
		return AddedWait
	}
}

// computes reports whether head spends more of the line's time running than waiting.
func (b *blame) computes(taken *profile.Capture) bool {
	_, head, _ := taken.Stacks() // They were read once already.
	var running, waiting float64
	for _, s := range head {
		if slices.Contains(s.Frames, b.call().frame) {
			running, waiting = running+s.CPU, waiting+s.Wait
		}
	}
	return running > waiting
}
