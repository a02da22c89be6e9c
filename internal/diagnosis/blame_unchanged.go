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
	around := make([]surroundings, len(hotspots))
	for i, h := range hotspots {
		around[i] = c.surroundingsOf(h.call())
	}
	suspects, vias := make([]suspect, len(lines)), map[site]hotspot{}
	for i, l := range lines {
		affects, closest := c.influenceOf(l), 0.0
		for k, h := range hotspots {
			if tie := around[k].tie(affects); tie > closest {
				closest, vias[l.at] = tie, h
			}
		}
		suspects[i] = suspect{l, closest + when(closest > 0 && shows.shows(l), 1), when(!l.removed, 0.1), false}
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
	if s.topLevel == nil {
		s.topLevel = map[string][]string{}
		for i := range s.lines {
			if s.depth(i) > 4 || s.function(i+1) > 0 {
				continue
			}
			for _, name := range defines(s.lower(i)) {
				s.topLevel[name] = append(s.topLevel[name], tokensOf(s.lower(i))...)
			}
		}
	}
	names := map[string]bool{}
	for _, text := range code {
		for _, name := range tokensOf(text) {
			names[name] = true
			for _, behind := range s.topLevel[name] {
				names[behind] = true
			}
		}
	}
	return names
}

func anyOf(names []string, among map[string]bool) bool {
	return slices.ContainsFunc(names, func(name string) bool { return among[name] })
}

// influence is what a changed line can affect, as far as its text shows.
type influence struct {
	line
	// statement is where its statement starts on head, and continues says that this is on an earlier line.
	statement site
	continues bool
	// defined is the names that it or its statement sets, and functionName that of the function around it.
	defined, functionName []string
}

func (c Change) influenceOf(l line) influence {
	start := l.in.statement(l.index + 1)
	of := influence{line: l, statement: site{l.at.file, start}, continues: start <= l.index, defined: append(defines(l.lower), defines(l.in.lower(start-1))...)}
	if l.removed {
		of.statement, _ = c.fromBase(site{l.was.file, start})
	}
	if function := l.in.function(l.index + 1); function > 0 {
		of.functionName = defines(l.in.lower(function - 1))
	}
	return of
}

func (s surroundings) tie(l influence) float64 {
	switch {
	case l.statement.line > 0 && l.statement == s.statement, !l.inFunction() && anyOf(l.defined, s.used), !l.removed && slices.Contains(s.openers, l.at):
		return decides
	case !l.inFunction():
		return when(anyOf(l.defined, s.usedByFunction), feeds)
	case l.function != s.function:
		return when(anyOf(l.functionName, s.used), nearby)
	case (!l.removed || l.continues) && anyOf(l.defined, s.used):
		return feeds + 0.5
	case l.removed && l.twin.line == 0:
		return feeds
	default:
		return nearby
	}
}
