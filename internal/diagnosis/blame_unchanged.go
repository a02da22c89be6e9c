package diagnosis

import "slices"

// How closely a changed line is tied to an unchanged one that has become dearer.
const (
	// nearby is any other edit in its function, or in a function that it uses.
	nearby = 1
	// feeds is a removal from its function, a local value that it uses, or a setting that its function uses.
	feeds = 2
	// decides is another line of its statement, the loop or condition around it, or a setting that it uses itself.
	decides = 3
)

// behind finds the change that made unchanged code dearer, such as a constant, a loop's bound or a
// cache that is gone, and the hotspot that it is tied to. It is nil unless one edit is tied more
// closely than all others.
func (c Change) behind(hotspots []hotspot, lines []line, shows *sign) (cause *line, via hotspot, strength float64) {
	suspects := make([]suspect, len(lines))
	vias := map[site]hotspot{}
	for i, l := range lines {
		suspects[i].line = l
	}
	for _, h := range hotspots {
		around := c.surroundingsOf(h.call())
		for i, l := range lines {
			if tie := around.tie(c, l); tie > suspects[i].proof {
				suspects[i].proof, vias[l.at] = tie, h
			}
		}
	}
	for i, s := range suspects {
		suspects[i].proof += when(s.proof > 0 && shows.shows(s.line), 1)
		suspects[i].leaning = when(!s.removed, 0.1)
	}
	first := soleSuspect(suspects, nearby)
	if first == nil {
		return nil, hotspot{}, 0
	}
	// A setting or a dependency can reach code in ways that its text does not show.
	if first.proof < feeds && (c.partial || slices.ContainsFunc(lines, func(l line) bool { return !l.inFunction() && !l.together(first.line) })) {
		return nil, hotspot{}, 0
	}
	return &first.line, vias[first.at], first.proof
}

// surroundings is what an unchanged line depends on, as far as its text shows.
type surroundings struct {
	function, statement site
	// openers are the blocks around it, within its function.
	openers []site
	// used holds the names in the line and its openers, and usedByFunction those in all of its function.
	used, usedByFunction map[string]bool
}

func (c Change) surroundingsOf(k call) surroundings {
	around := surroundings{function: k.function}
	file := c.onHead(k.at.file)
	if k.at.line > len(file.lines) {
		return around
	}
	around.statement = site{k.at.file, file.statement(k.at.line)}
	var own []string
	for i := around.statement.line - 1; i < len(file.lines) && (i < k.at.line || file.statement(i+1) == around.statement.line); i++ {
		own = append(own, file.lower(i))
	}
	for _, i := range file.openers(k.at.line - 1) {
		if i+1 > k.function.line {
			around.openers, own = append(around.openers, site{k.at.file, i + 1}), append(own, file.lower(i))
		}
	}
	around.used, around.usedByFunction = file.namesBehind(own), file.namesBehind(file.body(k.function.line))
	return around
}

// namesBehind holds the names in some code, and those in the file's top-level definitions of them, so that
// a pool leads to the constant that sizes it.
func (s *sourceFile) namesBehind(code []string) map[string]bool {
	names, indirect := map[string]bool{}, []string{}
	for _, text := range code {
		for _, name := range tokensOf(text) {
			names[name] = true
		}
	}
	for i := range s.lines {
		if s.depth(i) <= 4 && anyOf(defines(s.lower(i)), names) && s.function(i+1) == 0 {
			indirect = append(indirect, tokensOf(s.lower(i))...)
		}
	}
	for _, name := range indirect {
		names[name] = true
	}
	return names
}

func anyOf(names []string, among map[string]bool) bool {
	return slices.ContainsFunc(names, func(name string) bool { return among[name] })
}

func (s surroundings) tie(c Change, l line) float64 {
	start := l.in.statement(l.index + 1)
	names, statement := append(defines(l.lower), defines(l.in.lower(start-1))...), site{l.at.file, start}
	if l.removed {
		statement, _ = c.fromBase(site{l.was.file, start})
	}
	switch {
	case statement.line > 0 && statement == s.statement, !l.inFunction() && anyOf(names, s.used), !l.removed && slices.Contains(s.openers, l.at):
		return decides
	case !l.inFunction():
		return when(anyOf(names, s.usedByFunction), feeds)
	case l.function != s.function:
		return when(anyOf(defines(l.in.lower(l.in.function(l.index+1)-1)), s.used), nearby)
	case (!l.removed || start <= l.index) && anyOf(names, s.used):
		return feeds + 0.5
	case l.removed && l.twin.line == 0:
		return feeds
	default:
		return nearby
	}
}
