package javascript

import (
	"regexp"
	"slices"
)

type class struct {
	syntax *classSyntax
	module *module
	scope  *scope
	self   value
	base   *class
	// foreignBase is what it extends, when that is no class of the repository.
	foreignBase value
	// heirs extend it, implement it, or are provided in its place.
	heirs   []*class
	methods map[string]*member
	// overriders caches, by member, the heirs that define it.
	overriders map[string][]*class
	// first is the first instance made, and typical stands for an instance of it or of any heir.
	first, typical *object
	decorators     []value
	// memberDecorators is in the order of syntax.members.
	memberDecorators [][]value
}

func (f *frame) defineClass(syntax *classSyntax) value {
	c := &class{syntax: syntax, module: f.module, scope: f.scope, methods: map[string]*member{}, foreignBase: value{kind: missing}}
	c.self = value{kind: isClass, object: &object{class: c}}
	if syntax.extends != nil {
		base := f.eval(syntax.extends)
		if known, ok := base.as(isClass); ok {
			c.base, c.foreignBase = known.class, known.class.foreignBase
			c.base.heirs = append(c.base.heirs, c)
		} else if c.foreignBase = base; base.kind == missing {
			c.foreignBase = value{}
		}
	}
	for _, m := range syntax.members {
		if previous := c.methods[m.name]; previous != nil && !m.static {
			f.depend(previous.unit, m.unit) // a getter and its setter
		} else if !m.static {
			c.methods[m.name] = m
		}
	}
	if syntax.isInterface {
		return c.self
	}
	f.classes, f.unfinished = append(f.classes, c), append(f.unfinished, c)
	// Its own initialisers may name it.
	if s := f.scope.get(syntax.name); s != nil && s.value.kind == missing {
		s.value = c.self
	}
	f.initializeMembers(c, c.self, true)
	return c.self
}

func (f *frame) inClass(c *class, this value, u *unit) *frame {
	return &frame{
		machine: f.machine, module: c.module, scope: &scope{parent: c.scope}, this: this, home: c, unit: u,
		attribution: f.attribution, running: f.running, depth: f.depth + 1, callers: f.callers,
	}
}

// initializeMembers sets the static members of a class, or the fields of an instance.
func (f *frame) initializeMembers(c *class, this value, static bool) {
	for _, m := range c.syntax.members {
		if m.static != static || !static && (m.method || m.value.is(opFunction)) {
			continue
		}
		inner := f.inClass(c, this, m.unit)
		if m.value == nil && m.typ != nil {
			this.props.put(m.name, inner.typedSlot(m.typ, m.unit))
		} else if m.value != nil {
			v := inner.refine(inner.eval(m.value), m.typ)
			if v.kind == isClosure && m.value.is(opFunction) {
				v.closure.this, v.closure.wanted = this, true
			}
			this.props.put(m.name, &slot{value: v, unit: m.unit})
		}
	}
}

func (f *frame) instantiate(c *class, args []value) value {
	matters := f.running || slices.ContainsFunc(args, func(v value) bool { return v.has(isRouter) })
	if !matters || f.depth >= maxDepth || c.syntax.constructor != nil && !f.canFollow(c.syntax.constructor) {
		f.escapeAll(args)
		return f.anyInstance(c, false)
	}
	instance := value{kind: isInstance, object: &object{class: c}}
	if c.first == nil {
		c.first = instance.object
	}
	inner := f.inClass(c, instance, c.syntax.unit)
	inner.running = true
	inner.construct(c, instance, args)
	return instance
}

// anyInstance returns the instance that stands for all, as a container makes it: from the types of
// its constructor's parameters. atStartUp says that a container was really asked for it.
func (f *frame) anyInstance(c *class, atStartUp bool) value {
	if c.typical != nil {
		return value{kind: isInstance, object: c.typical}
	}
	c.typical = &object{class: c}
	instance := value{kind: isInstance, object: c.typical}
	inner := f.inClass(c, instance, c.syntax.unit)
	if inner.running = atStartUp; !atStartUp {
		inner.callers, inner.attribution = nil, attribution{quiet: c.first != nil, trial: c.syntax.constructor}
	}
	const manyParameters = 64
	inner.construct(c, instance, make([]value, manyParameters))
	return instance
}

func (f *frame) construct(c *class, this value, args []value) {
	constructor := c.syntax.constructor
	if constructor == nil {
		f.constructBase(c, this, args)
		return
	}
	if c.syntax.extends == nil {
		f.initializeMembers(c, this, false)
	}
	f.inClass(c, this, constructor.unit).run(constructor, args)
}

// constructBase is super(…), after which the class's own fields are set.
func (f *frame) constructBase(c *class, this value, args []value) {
	if c == nil || this.kind != isInstance {
		return
	}
	if c.base != nil {
		f.construct(c.base, this, args)
	} else {
		f.escapeAll(args)
	}
	f.initializeMembers(c, this, false)
}

func (f *frame) superMember(name string) value {
	if f.home != nil {
		if s := f.method(f.home.base, f.this, name); s != nil {
			return f.readSlot(s)
		}
	}
	return value{kind: external}
}

// method binds the method that c defines or inherits.
func (f *frame) method(c *class, this value, name string) *slot {
	for ; c != nil; c = c.base {
		if m := c.methods[name]; m != nil && m.value.is(opFunction) {
			inner := f.inClass(c, this, m.unit)
			inner.attribution = attribution{}
			v := inner.closure(m.value.fn)
			v.closure.this, v.closure.wanted = this, true
			f.probedMethods[m] = true
			return &slot{value: v, unit: m.unit}
		}
	}
	return nil
}

func (f *frame) classMember(v value, name, on string) value {
	c := v.class
	s := v.props.get(name)
	for base := c.base; s == nil && v.kind == isClass && base != nil; base = base.base {
		s = base.self.props.get(name)
	}
	if v.kind == isClass && name == "prototype" {
		return f.anyInstance(c, false)
	}
	if s == nil && v.kind == isInstance {
		if s = f.method(c, v, name); s != nil {
			v.props.put(name, s)
		}
	}
	var overriders []*class
	if v.object == c.typical {
		overriders = c.overriding(name, f.loaded)
	}
	for _, heir := range overriders {
		f.depend(f.unit, heir.methods[name].unit)
	}
	switch {
	case s != nil:
		return f.readSlot(s)
	case len(overriders) > 0:
		return f.member(f.anyInstance(overriders[0], false), name, on)
	case c.syntax.isInterface:
		return f.interfaceMember(c, name, on)
	case c.foreignBase.kind == external, c.foreignBase.kind == foreign:
		return value{kind: external}
	}
	return f.unknownMember(value{}, name, on)
}

func (f *frame) interfaceMember(c *class, name, on string) value {
	lookup := &frame{machine: f.machine, module: c.module, scope: c.scope}
	for _, parent := range c.syntax.implements {
		if typ := lookup.eval(parent); typ.kind == isClass && typ.class != c && typ.class.methods[name] != nil {
			return f.member(f.anyInstance(typ.class, false), name, on)
		}
	}
	return f.unknownMember(value{}, name, on)
}

func (c *class) overriding(name string, cache bool) []*class {
	found, known := c.overriders[name]
	if known || len(c.heirs) == 0 {
		return found
	}
	seen := map[*class]bool{c: true}
	for queue := slices.Clone(c.heirs); len(queue) > 0; queue = queue[1:] {
		heir := queue[0]
		if seen[heir] {
			continue
		}
		seen[heir], queue = true, append(queue, heir.heirs...)
		for definer := heir; definer != nil && definer != c; definer = definer.base {
			if definer.methods[name] != nil {
				found = append(found, definer)
				break
			}
		}
	}
	if cache {
		if c.overriders == nil {
			c.overriders = map[string][]*class{}
		}
		c.overriders[name] = found
	}
	return found
}

// decorate reads a class's decorators and interfaces, once every module has run.
func (m *machine) decorate(c *class) {
	f := &frame{machine: m, module: c.module, scope: c.scope, running: true, depth: 1}
	for _, name := range c.syntax.implements {
		if typ := f.eval(name); typ.kind == isClass {
			typ.class.heirs = append(typ.class.heirs, c)
		}
	}
	f.unit = c.syntax.unit
	c.decorators = f.list(c.syntax.decorators)
	for _, member := range c.syntax.members {
		f.unit = member.unit
		c.memberDecorators = append(c.memberDecorators, f.list(member.decorators))
		if len(member.decorators) > 0 {
			f.eval(member.typ)
		}
		if member.value.is(opFunction) {
			f.decorateParameters(member)
		}
	}
	m.noteNestClass(c)
	m.unfilled = append(m.unfilled, func() { f.probeUnused(c) })
}

// decorateParameters ties a method to the classes that its parameters are validated against.
func (f *frame) decorateParameters(m *member) {
	for _, p := range m.value.fn.params {
		if f.unit = m.unit; p.field != nil {
			f.unit = p.field
		}
		if len(p.decorators) > 0 {
			f.list(p.decorators)
			f.eval(p.typ)
		}
	}
}

// probeUnused gives the methods that no code was seen to read an instance to be probed on.
func (f *frame) probeUnused(c *class) {
	this := value{kind: isInstance, object: c.first}
	if c.first == nil {
		this = f.anyInstance(c, false)
	}
	for _, m := range c.syntax.members {
		if m.static || m.name == "constructor" || !m.value.is(opFunction) || f.probedMethods[m] {
			continue
		}
		v := f.inClass(c, this, m.unit).closure(m.value.fn)
		v.closure.this = this
	}
}

var (
	// calledByFramework are methods that run, unseen, for whoever uses the class.
	calledByFramework = set(`canActivate intercept transform catch use validate handleRequest defaultMessage getRequest
		toJSON toString valueOf then serializeUser deserializeUser`)
	lifecycle      = regexp.MustCompile(`^(on(Module|Application)|beforeApplication|create\w+Options$)`)
	modelDecorator = regexp.MustCompile(`^(Before|After|Expose|Transform|Virtual|Column|Hook)`)
)

// finishClasses ties members to their class, and offers them to calls on unknown receivers.
func (m *machine) finishClasses() {
	for _, c := range m.classes {
		self, service := c.syntax.unit, isService(c.syntax.name)
		extendsPackage := c.foreignBase.kind != missing
		for i, member := range c.syntax.members {
			if member.unit == self {
				continue
			}
			decorators := c.memberDecorators[i]
			unseen := !m.read[member.unit] && len(decorators) == 0 && extendsPackage && !service
			m.b.Refer(&member.unit.Def, &self.Def)
			switch {
			case lifecycle.MatchString(member.name):
				m.b.Load(&self.Def, &member.unit.Def)
			case calledByFramework[member.name] && !service, unseen,
				slices.ContainsFunc(decorators, func(d value) bool { return modelDecorator.MatchString(d.lastName()) }):
				m.b.Refer(&self.Def, &member.unit.Def)
			}
			if member.value.is(opFunction) && !m.claimed[member.unit] {
				model := !service && (extendsPackage || len(c.decorators) > 0) || member.value.fn.getter
				m.offer(member.name, offer{unit: member.unit, owners: owners(c.syntax.name), model: model})
			}
		}
	}
}
