package python

import (
	"slices"
	"strings"
)

// frame holds the values of a function's variables and calls during one particular call of it.
type frame struct {
	function *function
	bindings map[*binding]value
	calls    map[*expr]value
}

// maxFrames ends recursion, and bounds the cost of looking into calls.
const maxFrames = 3

// known returns where the values found in a scope are remembered.
func (l *linker) known(s *scope) *frame {
	for _, open := range slices.Backward(l.frames) {
		if open.function == s.enclosing() {
			return open
		}
	}
	return &l.shared
}

// during does work with a function's parameters bound to the arguments of one call, where otherwise
// they stand for those of every call.
func (l *linker) during(f *function, call *expr, work func()) {
	open := &frame{f, map[*binding]value{}, map[*expr]value{}}
	for _, b := range f.parameters {
		open.bindings[b] = l.argument(b, call).or(unknown)
	}
	l.frames = append(l.frames, open)
	work()
	l.frames = l.frames[:len(l.frames)-1]
}

func (f *function) takesSelf() bool { return f.owner != nil && f.decorator("staticmethod") == nil }

// argument evaluates what a call gives for a parameter.
func (l *linker) argument(b *binding, call *expr) value {
	position := b.position - 1
	if b.scope.function.takesSelf() {
		position--
	}
	switch arg := call.arg(position, b.name); {
	case position < 0 && call.of.is(attrExpr):
		return l.eval(call.of.of)
	case b.variadic:
		rest := &expr{kind: listExpr}
		for ; call.arg(position) != nil; position++ {
			rest.args = append(rest.args, call.arg(position))
		}
		return l.eval(rest)
	case arg != nil:
		return l.eval(arg)
	}
	return l.eval(b.value)
}

// maxPathHelperLines is the length of the longest function that is tried as a maker of paths.
const maxPathHelperLines = 15

// pathFrom evaluates a call such as versioned("/orders"), and returns nil for any other.
func (l *linker) pathFrom(f *function, call *expr) (paths value) {
	if f.unit.def.Last-f.unit.def.First > maxPathHelperLines || len(l.frames) >= maxFrames || f.returns == nil {
		return nil
	}
	if slices.ContainsFunc(l.eval(call.arg(0)).strings(), func(text string) bool { return strings.Contains(text, "/") }) {
		l.during(f, call, func() { paths = l.evalAll(f.returns).only(stringThing) })
	}
	return paths
}

func (l *linker) parameter(b *binding) value {
	f := b.scope.function
	if b.position == 1 && f.takesSelf() {
		if b.name == "cls" || f.decorator("classmethod") != nil {
			return value{{kind: classThing, class: l.class(f.owner)}}
		}
		return value{{kind: instanceThing, class: l.class(f.owner)}}
	}
	seen := unknown
	if b.value.name() == "Depends" && b.annotation == nil {
		seen = seen.or(l.eval(b.value))
	}
	if f.wires {
		passed := l.passed(b)
		if len(passed) == 0 {
			passed = l.eval(b.value)
		}
		seen = seen.or(passed)
	}
	return refine(l.typed(b.annotation), seen)
}

// passed finds what the callers of a function give for one of its parameters.
func (l *linker) passed(b *binding) value {
	var all value
	for _, call := range l.callers(b.scope.function) {
		all = all.or(l.argument(b, call))
	}
	return all
}

func (l *linker) callers(f *function) []*expr {
	switch {
	case f.owner != nil && f.name == "__init__":
		return l.callsNamed(f.owner.name)
	case f.owner != nil:
		// A method's receiver is often unknown, so its name has to do.
		return l.callsNamed(f.name)
	}
	return slices.DeleteFunc(slices.Clone(l.callsNamed(f.name)), func(call *expr) bool {
		return !slices.Contains(l.eval(call.of), thing{kind: functionThing, function: f})
	})
}

// callsNamed lists the calls of a name, under any alias that an import gives it.
func (l *linker) callsNamed(name string) []*expr {
	if l.callSites == nil {
		l.callSites = map[string][]*expr{}
		for _, f := range l.files {
			for _, call := range f.calls {
				called := call.of.name()
				if call.of.is(nameExpr) {
					if t := l.lookup(call.of); len(t.bindings) > 0 && t.bindings[0].imported != nil {
						called = t.bindings[0].imported.name
					}
				}
				l.callSites[called] = append(l.callSites[called], call)
			}
		}
	}
	return l.callSites[name]
}
