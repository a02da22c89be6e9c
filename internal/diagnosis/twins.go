package diagnosis

import (
	"cmp"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/git"
)

// pairLines finds the line of head that each removed line became, so that its cost on base can be set
// against that on head. It also marks the lines that only moved, or changed only in their looks.
func (c Change) pairLines() {
	tokens := make([][]string, len(c.lines))
	for i, l := range c.lines {
		tokens[i] = tokensOf(l.lower)
	}
	pairs := c.likeliestPairs(tokens)
	renamed := map[[2]string]bool{}
	for _, p := range pairs {
		if before, after := defines(c.lines[p.removed].lower), defines(c.lines[p.added].lower); len(before) == len(after) {
			for i := range before {
				renamed[[2]string{before[i], after[i]}] = true
			}
		}
	}
	for _, p := range pairs {
		before, after := &c.lines[p.removed], &c.lines[p.added]
		moved := before.lower == after.lower
		cosmetic := before.edit == after.edit && before.in.depth(before.index) == after.in.depth(after.index) &&
			slices.EqualFunc(tokens[p.removed], tokens[p.added], func(a, b string) bool { return a == b || renamed[[2]string{a, b}] })
		before.twin, c.twins[before.was] = after.at, after.at
		before.moved, after.moved, before.cosmetic, after.cosmetic = moved, moved, cosmetic, cosmetic
	}
	for i, l := range c.lines {
		if l.removed {
			c.lines[i].function = c.functionFromBase(l.was)
		}
	}
}

// linePair holds two indexes into a Change's lines.
type linePair struct {
	removed, added int
	likeness       float64
}

// likeliestPairs pairs lines that are equal anywhere in the diff, or alike within one edit. No line is in two pairs.
func (c Change) likeliestPairs(tokens [][]string) []linePair {
	var pairs []linePair
	for r, before := range c.lines {
		for a, after := range c.lines {
			if !before.removed || after.removed || before.edit != after.edit && before.lower != after.lower {
				continue
			}
			if likeness := overlap(tokens[r], tokens[a]); likeness >= 0.55 {
				pairs = append(pairs, linePair{r, a, likeness + when(before.edit == after.edit, 0.02) + when(before.at.file == after.at.file, 0.01)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b linePair) int { return cmp.Compare(b.likeness, a.likeness) })
	taken := map[int]bool{}
	return slices.DeleteFunc(pairs, func(p linePair) bool {
		if taken[p.removed] || taken[p.added] {
			return true
		}
		taken[p.removed], taken[p.added] = true, true
		return false
	})
}

// overlap is the share of two lines' characters that are in tokens of both.
func overlap(a, b []string) float64 {
	var shared, all int
	for _, sides := range [][2][]string{{a, b}, {b, a}} {
		for _, t := range sides[0] {
			if all += len(t); slices.Contains(sides[1], t) {
				shared += len(t)
			}
		}
	}
	return float64(shared) / float64(max(all, 1))
}

// fromBase is the line of head that one of base's became. For a line that was removed, gone is true, and
// the line is 0 unless it has a twin.
func (c Change) fromBase(was site) (at site, gone bool) {
	change, changed := c.byOldPath[was.file]
	if !changed {
		return was, false
	}
	if covers(change.Removed, was.line) {
		return c.twins[was], true
	}
	return site{change.NewPath, placeOnHead(was.line, change)}, false
}

func covers(ranges []git.LineRange, number int) bool {
	return slices.ContainsFunc(ranges, func(r git.LineRange) bool { return r.First <= number && number <= r.Last })
}

// adds reports whether a line of head is added code, even in a diff that is too large to be read whole.
func (c Change) adds(at site) bool {
	return covers(c.byNewPath[at.file].Added, at.line) && c.onHead(at.file).codeNear(at.line) == at.line
}

// functionAt is where the function around a line of head starts.
func (c Change) functionAt(at site) site { return site{at.file, c.onHead(at.file).function(at.line)} }

// functionFromBase is where the function around a line of base starts on head. Its line is 0 for one that is gone.
func (c Change) functionFromBase(was site) site {
	start := site{was.file, c.onBase(was.file).function(was.line)}
	if start.line == 0 {
		return start
	}
	at, gone := c.fromBase(start)
	if !gone || at.line > 0 {
		return at
	}
	// A signature that was rewritten has no twin, but keeps its name.
	name := defines(c.onBase(was.file).lower(start.line - 1))
	for _, l := range c.lines {
		if !l.removed && l.at == l.function && l.at.file == c.byOldPath[was.file].NewPath && len(name) > 0 && slices.Equal(defines(l.lower), name) {
			return l.at
		}
	}
	return site{file: was.file}
}
