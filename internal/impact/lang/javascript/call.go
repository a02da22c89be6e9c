package javascript

import (
	"cmp"
	"regexp"
	"slices"
)

const (
	// maxDepth bounds the calls that are followed inside one another.
	maxDepth = 40
	// idleSteps is how long a function is followed, over all its calls, without touching a router.
	idleSteps = 5000
	// maxSteps ends the following of calls in a repository where even that does not.
	maxSteps = 30_000_000
)

// closure is a function together with what it captured.
type closure struct {
	fn     *function
	module *module
	scope  *scope
	this   value
	home   *class
	attribution
	// ran is true once a call was followed, and wanted once there is a call that was not.
	ran, wanted     bool
	probed, escaped bool
	// shared marks a Fastify plugin that works on its parent's instance.
	shared bool
	result value
}

// effort is what has been spent on one function.
type effort struct {
	idle, active int
	// ran is true once the function's routes have been registered by a real call.
	ran bool
}

func (m *machine) effortOn(fn *function) *effort {
	e := m.effort[fn]
	if e == nil {
		e = &effort{}
		m.effort[fn] = e
	}
	return e
}

func (f *frame) closure(fn *function) value {
	c := &closure{fn: fn, module: f.module, scope: f.scope, home: f.home, attribution: f.attribution}
	if fn.arrow {
		c.this = f.this
	}
	f.unprobed = append(f.unprobed, c)
	return value{kind: isClosure, object: &object{closure: c}}
}

func (m *machine) want(c *closure) {
	if !c.wanted && c.ran {
		m.unprobed = append(m.unprobed, c)
	}
	c.wanted = true
}

// site is a call, with its arguments evaluated.
type site struct {
	expr *expr
	args []value
	// declares is true when the call is all of a part.
	declares bool
}

func (s site) arg(i int) value { return argument(s.args, i) }

func (f *frame) call(e *expr) value {
	s := site{expr: e, declares: f.defining == e && f.unit.role == part}
	callee := e.kids[0]
	if callee.is(opSuper) {
		f.constructBase(f.home, f.this, f.list(e.kids[1:]))
		return value{}
	}
	if e.op == opNew || !callee.is(opMember) && !callee.is(opIndex) || callee.kids[0].is(opSuper) {
		target := f.eval(callee)
		s.args = f.list(e.kids[1:])
		return f.apply(target, s)
	}
	receiver, name := f.eval(callee.kids[0]), callee.text
	if callee.is(opIndex) {
		name = f.eval(callee.kids[1]).likelyText()
	}
	s.args = f.list(e.kids[1:])
	out := value{kind: missing}
	for _, option := range f.resolve(receiver).options() {
		out = f.join(out, f.callMethod(f.resolve(option), name, s))
	}
	return out
}

func (f *frame) callMethod(receiver value, name string, s site) value {
	on := s.expr.kids[0].kids[0].name()
	if result, ok := f.builtinMethod(receiver, name, s); ok {
		return result
	}
	if receiver.kind == isRouter && receiver.props.get(name) == nil {
		if result, ok := receiver.router.flavour.call(f, receiver, name, s); ok {
			return result
		}
	}
	if result, ok := f.libraryMethod(receiver, name, on, s); ok {
		return result
	}
	if s.expr.kids[0].is(opIndex) {
		// The key's default may be overridden, so unless it is certain any member may be meant.
		return f.apply(f.index(receiver, f.eval(s.expr.kids[0].kids[1]), on), s)
	}
	if receiver.vague() {
		f.noteUntraced(name, on, s)
	}
	method := f.member(receiver, name, on)
	if method.kind == missing {
		method = value{text: name, on: on}
	}
	return f.apply(method, s)
}

func (f *frame) apply(callee value, s site) value {
	switch callee = f.resolve(callee); callee.kind {
	case either:
		out := value{kind: missing}
		for _, option := range callee.items {
			out = f.join(out, f.apply(option, s))
		}
		return out
	case isClass:
		return f.instantiate(callee.class, s.args)
	case isClosure:
		if s.expr.op == opNew {
			return f.newFromFunction(callee, s.args)
		}
		if s.declares {
			f.escapeData(arrayValue(s.args))
		}
		return f.invoke(callee.closure, s.args, s.declares)
	case external:
		return f.callExternal(callee, s)
	}
	f.guessCall(callee)
	f.escapeAll(s.args)
	if callee.kind == foreign {
		return value{kind: foreign}
	}
	return value{}
}

func (f *frame) escapeAll(values []value) {
	for _, v := range values {
		f.escape(v)
	}
}

// newFromFunction makes an object of a class written as a function and its prototype.
func (f *frame) newFromFunction(constructor value, args []value) value {
	instance := newObject()
	instance.open, instance.escaped = true, true
	instance.inherits = []*slot{{value: f.member(constructor, "prototype", "")}}
	bound := *constructor.closure
	bound.this = instance
	if made := f.invoke(&bound, args, false); made.object != nil && made.kind != foreign {
		return made
	}
	return instance
}

// invoke follows a call at start-up, or one that involves a router. Any other call gets the result
// of the function's probe.
func (f *frame) invoke(c *closure, args []value, declares bool) value {
	matters := f.running || !f.quiet && (c.fn.createsRouter || slices.ContainsFunc(args, func(v value) bool { return v.has(isRouter) }))
	if matters && f.canFollow(c.fn) {
		return f.follow(c, args, declares)
	}
	f.escapeAll(args)
	f.want(c)
	switch {
	case f.loaded && !f.running:
		return f.probe(c)
	case len(args) == 1 && args[0].kind == isClosure:
		return args[0] // a wrapper, most likely
	}
	return f.enter(c).refine(value{}, c.fn.returns)
}

func (f *frame) canFollow(fn *function) bool {
	const maxRecursion = 6
	if f.steps >= maxSteps || f.depth >= maxDepth && f.running {
		f.b.Limit("start-up code that is too intricate to follow")
	}
	e := f.effortOn(fn)
	return f.depth < maxDepth && e.idle < idleSteps && e.active < maxRecursion && f.steps < maxSteps
}

func (m *machine) enter(c *closure) *frame {
	return &frame{
		machine: m, module: c.module, scope: &scope{parent: c.scope}, this: c.this, home: c.home, unit: c.fn.unit,
		depth: 1, result: value{kind: missing},
	}
}

func (f *frame) follow(c *closure, args []value, declares bool) value {
	inner := f.enter(c)
	inner.running, inner.attribution, inner.depth, inner.callers = true, f.attribution, f.depth+1, f.callers
	if declares {
		inner.callers = append(slices.Clip(f.callers), f.unit)
	}
	if c.fn.makesHandler() {
		args = slices.Clone(args)
		for i := range args {
			args[i].giver = cmp.Or(args[i].giver, f.unit)
		}
	}
	c.ran = true
	return inner.run(c.fn, args)
}

// makesHandler is true of a function such as validate(schema), which returns one that registers nothing.
func (fn *function) makesHandler() bool {
	if fn.urgency() > 0 || len(fn.body.kids) == 0 {
		return false
	}
	last := fn.body.kids[len(fn.body.kids)-1]
	made := last.kid(0).bare()
	if made.is(opCall) {
		made = made.kid(1) // inside a wrapper
	}
	return last.is(opReturn) && made.is(opFunction) && made.fn.urgency() == 0
}

// run interprets a function's body with these arguments, and accounts for the effort.
func (f *frame) run(fn *function, args []value) value {
	e, steps, touched := f.effortOn(fn), f.steps, f.touched
	e.ran = e.ran || !f.quiet && f.trial != fn
	e.active++
	f.bindParameters(fn, func(i int) value { return argument(args, i) }, args)
	f.eval(fn.body)
	e.active--
	if f.touched == touched {
		e.idle += f.steps - steps
	}
	return f.refine(f.result, fn.returns)
}

func (f *frame) bindParameters(fn *function, arg func(int) value, rest []value) {
	for i, p := range fn.params {
		if p.pattern.is(opSpread) {
			list := value{}
			if f.running {
				list = arrayValue(slices.Clone(rest[min(i, len(rest)):]))
			}
			f.bind(p.pattern.kids[0], list, "", f.initialize)
			continue
		}
		v := arg(i)
		if v.kind != missing || !f.running || p.field != nil {
			v = f.refine(v, p.typ)
		}
		f.bind(p.pattern, v, "", f.initialize)
		if p.field != nil && f.this.object != nil {
			p.pattern.boundNames(func(name string) { f.this.props.put(name, &slot{value: f.scope.get(name).value, unit: p.field}) })
		}
	}
}

// probe interprets a function once with no caller, and returns what it would return.
func (m *machine) probe(c *closure) value {
	if c.probed {
		return c.result
	}
	c.probed = true
	if m.nestsTooDeep(c.fn) {
		return value{}
	}
	m.probing = append(m.probing, c.fn)
	defer func() { m.probing = m.probing[:len(m.probing)-1] }()
	f := m.enter(c)
	f.attribution = m.trialOf(c.fn, c.attribution)
	f.bindParameters(c.fn, func(i int) value { return f.assumeRouter(c.fn, i) }, nil)
	f.eval(c.fn.body)
	if c.result = f.refine(f.result, c.fn.returns); c.result.kind == missing {
		c.result = value{}
	}
	return c.result
}

// nestsTooDeep ends a function that makes a new closure of itself each time, as a constructor that calls new on itself does.
func (m *machine) nestsTooDeep(fn *function) bool {
	const mostOfOne, mostInAll = 3, 2000
	if len(m.probing) >= mostInAll {
		m.b.Limit("calls that nest too deeply to follow")
		return true
	}
	nested := 0
	for _, outer := range m.probing {
		if outer == fn {
			nested++
		}
	}
	return nested >= mostOfOne
}

func (m *machine) trialOf(fn *function, outer attribution) attribution {
	e := m.effort[fn]
	outer.quiet = outer.quiet || e != nil && e.ran
	if outer.trial == nil || fn.urgency() > 0 {
		outer.trial = fn
	}
	return outer
}

var (
	fastifyName = regexp.MustCompile(`(?i)fastify|^instance$`)
	routerName  = regexp.MustCompile(`(?i)(^(app|application|server|routes?|express)|router)$`)
)

// assumeRouter takes a parameter for a router when nothing calls the function and it registers
// routes on it, as with the plugin that fastify-cli starts.
func (f *frame) assumeRouter(fn *function, i int) value {
	p := fn.params[i]
	if !p.pattern.is(opName) || !slices.Contains(fn.registersOn, p.pattern.text) {
		return value{}
	}
	var router value
	switch name, typ := p.pattern.text, p.typ.name(); {
	case fastifyName.MatchString(name), fastifyName.MatchString(typ):
		router = f.newRouter(fastifyFlavour{}, true)
	case typ == "INestApplication":
		return value{}
	case routerName.MatchString(name), routerName.MatchString(typ):
		router = f.newRouter(expressFlavour{}, true)
	default:
		return value{}
	}
	router.router.assumed = true
	return router
}
