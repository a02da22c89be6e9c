package javascript

import "github.com/loadgate/loadgate/internal/impact/graph"

// maxUnrolled bounds the turns of one loop over a known list.
const maxUnrolled = 2000

// hoist declares a block's names before it runs, so that a function can refer to what follows it.
func (f *frame) hoist(statements []*expr) {
	for _, statement := range statements {
		e, owner := statement, (*unit)(nil)
		if e.is(opUnit) {
			e, owner = e.kids[0], e.unit
		}
		if !e.is(opDeclare) {
			continue
		}
		e.kids[0].boundNames(func(name string) {
			// A type never hides the value of the same name.
			if f.scope.get(name) != nil && e.text == "type" {
				return
			}
			f.scope.put(name, f.hoisted(e, owner))
		})
	}
}

func (f *frame) hoisted(declaration *expr, owner *unit) *slot {
	s := &slot{value: value{kind: missing}, unit: owner}
	switch declaration.text {
	case "function":
		s.value = f.closure(declaration.kids[1].fn)
	case "import", "type":
		later := &frame{machine: f.machine, module: f.module, scope: f.scope, unit: owner}
		s.lazy = func() value { return later.eval(declaration.kids[1]) }
	}
	return s
}

func (f *frame) sequence(statements []*expr) {
	for _, statement := range statements {
		f.eval(statement)
	}
}

func (f *frame) block(e *expr) {
	outer := f.scope
	for _, statement := range e.kids {
		if statement.bare().is(opDeclare) {
			f.scope = &scope{parent: outer}
			f.hoist(e.kids)
			break
		}
	}
	f.sequence(e.kids)
	// A var outlives its block.
	for _, statement := range e.kids {
		if declaration := statement.bare(); declaration.is(opDeclare) && declaration.text == "var" {
			declaration.kids[0].boundNames(func(name string) {
				if outer.get(name) == nil {
					outer.put(name, f.scope.get(name))
				}
			})
		}
	}
	f.scope = outer
}

func (f *frame) declare(e *expr) {
	if e.text != "let" && e.text != "var" {
		return
	}
	v := value{kind: missing}
	if e.kids[1] != nil {
		v = f.eval(e.kids[1])
	}
	if e.kids[0].is(opName) {
		f.noteSetting(e.kids[0].text, v)
	}
	f.bind(e.kids[0], v, e.kids[1].name(), f.initialize)
}

func (f *frame) initialize(target *expr, v value) {
	if s := f.scope.get(target.text); s != nil {
		s.value = v
	} else {
		f.scope.put(target.text, &slot{value: v})
	}
}

// bind takes v apart as the pattern says. source is the name that v went by.
func (f *frame) bind(pattern *expr, v value, source string, set func(*expr, value)) {
	switch {
	case pattern == nil:
	case pattern.op == opDefault:
		f.bind(pattern.kids[0], f.join(v, f.eval(pattern.kids[1])), source, set)
	case pattern.op == opObject:
		for _, property := range pattern.kids {
			switch {
			case !property.is(opProperty):
				f.bind(property.kid(0), v, source, set)
			case property.kid(1) != nil:
				f.bind(property.kids[0], f.index(v, f.eval(property.kids[1]), source), "", set)
			default:
				f.bind(property.kids[0], f.member(v, property.text, source), property.text, set)
			}
		}
	case pattern.op == opArray:
		f.bindItems(pattern.kids, v, set)
	default:
		set(pattern, v)
	}
}

func (f *frame) bindItems(patterns []*expr, v value, set func(*expr, value)) {
	if v.kind != isArray {
		f.escape(v)
	}
	for i, pattern := range patterns {
		switch pattern = pattern.bare(); {
		case v.kind != isArray && pattern.is(opSpread):
			f.bind(pattern.kids[0], value{}, "", set)
		case v.kind != isArray:
			f.bind(pattern, value{}, "", set)
		case pattern.is(opSpread):
			f.bind(pattern.kids[0], arrayValue(v.items[min(i, len(v.items)):]), "", set)
		default:
			f.bind(pattern, argument(v.items, i), "", set)
		}
	}
}

func (f *frame) assign(target *expr, v value) {
	switch target = target.bare(); {
	case target.is(opName):
		s := f.scope.lookup(target.text)
		if s == nil {
			f.escape(v)
			return
		}
		f.depend(f.unit, s.unit)
		f.overwrite(s, v)
	case target.is(opMember):
		f.setMember(target, target.text, v)
	case target.is(opIndex):
		key, _ := f.eval(target.kids[1]).as(isText)
		if name, ok := key.exact(); ok {
			f.setMember(target, name, v)
			return
		}
		if holder := f.eval(target.kids[0]); holder.object != nil {
			holder.open = true
		}
		f.escape(v)
	}
}

// overwrite keeps the old value as a possibility, since the assignment may not always happen.
func (f *frame) overwrite(s *slot, v value) {
	switch old := s.get(); {
	case v.kind == isText && f.dead:
	case v.kind == isText && old.kind == isText && f.running:
		s.value = v
	default:
		s.value = f.join(old, v)
	}
}

func (f *frame) setMember(target *expr, name string, v value) {
	holder := f.resolve(f.eval(target.kids[0]))
	var definer *unit
	if f.defining == target {
		definer = f.unit
	}
	if holder.object == nil || holder.kind == foreign || holder.kind == either {
		f.setUnseenMember(target, name, v, definer)
		return
	}
	if v.kind == isClosure && v.closure.this.kind == unknown && holder.object != f.module.self {
		v.closure.this, v.closure.wanted = holder, true
	}
	if definer != nil {
		f.offerMember(holder, name, v, definer)
	} else if holder.object != f.module.self {
		f.escapeData(v)
	}
	s := holder.props.get(name)
	switch {
	case s == nil, holder.object == f.module.self && s.unit == nil:
		holder.props.put(name, &slot{value: v, unit: definer})
		return
	case s.unit == nil || s.lazy != nil:
		f.depend(definer, s.unit)
		s.unit = definer
	default:
		f.depend(s.unit, definer)
	}
	if s.lazy != nil && !v.vague() {
		s.value, s.lazy = v, nil
	} else {
		f.overwrite(s, v)
	}
}

// setUnseenMember handles an assignment into what a package made, such as a Mongoose schema.
func (f *frame) setUnseenMember(target *expr, name string, v value, definer *unit) {
	f.escape(v)
	switch {
	case definer == nil:
	case v.kind == isClosure:
		f.offer(name, offer{unit: definer, owners: owners(target.root()), model: true})
		if calledByFramework[name] {
			f.amend(target)
		}
	default:
		f.amend(target)
		f.b.Load(&definer.parent.Def, &definer.Def)
	}
}

// amend charges a top-level statement such as schema.pre(…) to the variable that it alters.
func (f *frame) amend(e *expr) {
	if f.depth > 0 || f.unit == nil || f.unit.parent != f.module.file.top {
		return
	}
	s := f.scope.lookup(e.root())
	if s == nil {
		return
	}
	switch v := s.get(); v.kind {
	case isClass:
		f.depend(v.class.syntax.unit, f.unit)
	case isRouter, isClosure, isInstance, isObjectLit:
	default:
		if s.unit != nil && s.unit.Kind != graph.Import {
			f.depend(s.unit, f.unit)
		}
	}
}

// truth tells whether a condition is known to hold. It trusts only what is fixed at start-up.
func (f *frame) truth(condition *expr) (holds, known bool) {
	switch {
	case condition.is(opNot):
		holds, known = f.truth(condition.kids[0])
		return !holds, known
	case condition.is(opEqual):
		left, leftKnown := f.eval(condition.kids[0]).exact()
		right, rightKnown := f.eval(condition.kids[1]).exact()
		return (left == right) == (condition.text[0] == '='), leftKnown && rightKnown && f.running
	}
	return false, f.eval(condition).kind == missing && f.running && f.depth > 0
}

// branch reads code for its references even when it cannot run.
func (f *frame) branch(skipped bool, run func()) {
	quiet, dead := f.quiet, f.dead
	f.quiet, f.dead = quiet || skipped, dead || skipped
	run()
	f.quiet, f.dead = quiet, dead
}

func (f *frame) conditional(e *expr) {
	holds, known := f.truth(e.kids[0])
	f.branch(known && !holds, func() { f.eval(e.kids[1]) })
	f.branch(known && holds, func() { f.eval(e.kids[2]) })
}

func (f *frame) loop(e *expr) {
	collection := f.eval(e.kids[1])
	if e.text == "in" {
		collection = f.listMembers(collection, "keys")
	}
	outer := f.scope
	f.each(collection, func(item value) {
		f.scope = &scope{parent: outer}
		f.bind(e.kids[0], item, "", f.initialize)
		f.eval(e.kids[2])
	})
	f.scope = outer
}

// each visits the items of a list that is known at start-up, and otherwise one unknown item.
func (f *frame) each(collection value, visit func(value)) {
	list, ok := collection.as(isArray)
	if ok && f.running && len(list.items) > 0 && len(list.items) <= maxUnrolled && f.steps < maxSteps {
		for _, item := range list.items {
			visit(item)
		}
		return
	}
	f.escape(collection)
	f.branch(f.running && (ok && len(list.items) == 0 || collection.kind == missing), func() { visit(value{}) })
}
