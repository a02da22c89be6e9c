package javascript

import (
	"cmp"
	"path"
	"strconv"
	"strings"
)

// member reads v.name. on is the name that v went by.
func (f *frame) member(v value, name, on string) value {
	// A loop over a table, or a factory of handlers, is shared by routes that have nothing else in common.
	reader := f.unit
	if !f.running {
		v.row = nil
	}
	f.unit = cmp.Or(v.row, v.giver, reader)
	found := f.lookUp(v, name, on)
	f.unit, found.row, found.giver = reader, cmp.Or(v.row, found.row), v.giver
	return found
}

func (f *frame) lookUp(v value, name, on string) value {
	switch v = f.resolve(v); v.kind {
	case either:
		out := value{kind: missing}
		for _, option := range v.items {
			out = f.join(out, f.member(option, name, on))
		}
		return out
	case external:
		return f.externalMember(v, name)
	case isText, isArray:
		return value{kind: foreign}
	case isInstance, isClass:
		return f.classMember(v, name, on)
	case isObjectLit, isClosure, isRouter:
		return f.ownMember(v, name, on)
	}
	return f.unknownMember(v, name, on)
}

func (f *frame) ownMember(v value, name, on string) value {
	if s := f.findSlot(v.object, name, 0); s != nil {
		return f.readSlot(s)
	}
	switch {
	case v.kind == isClosure && name == "prototype":
		prototype := newObject()
		prototype.open, prototype.escaped = true, true
		v.props.put(name, &slot{value: prototype})
		return prototype
	case v.kind == isRouter:
		return f.unknownMember(value{}, name, "fastify")
	case name == "default":
		return v
	}
	found := f.unknownMember(value{}, name, on)
	if !v.open && v.kind == isObjectLit && f.running {
		return value{kind: missing}
	}
	return found
}

func (f *frame) findSlot(o *object, name string, depth int) *slot {
	const maxBarrels = 8
	if s := o.props.get(name); s != nil || depth > maxBarrels {
		return s
	}
	for _, inherited := range o.inherits {
		if parent := inherited.get(); parent.kind == isObjectLit {
			if s := f.findSlot(parent.object, name, depth+1); s != nil {
				return s
			}
		}
	}
	return nil
}

// readSlot reads a member, through its getter if it has one.
func (f *frame) readSlot(s *slot) value {
	v := f.get(s)
	if v.kind == isClosure && v.closure.fn.getter {
		return f.invoke(v.closure, nil, false)
	}
	return v
}

func (f *frame) externalMember(v value, name string) value {
	switch {
	case name == "default":
		return v
	case v.text == "process.env":
		return f.environment(name)
	case v.text == "import.meta" && name == "dirname":
		return textValue(path.Dir("/" + f.module.file.path))
	case v.text == "import.meta" && (name == "url" || name == "filename"):
		return textValue("/" + f.module.file.path)
	case strings.Count(v.text, ".") > 3:
		return v
	}
	return value{kind: external, text: v.text + "." + name}
}

// index reads v[key]. With a key that is not known, it may be any member.
func (f *frame) index(v, key value, on string) value {
	name, exact := key.exact()
	position, err := strconv.Atoi(name)
	switch {
	case exact && v.kind == isArray && err == nil && f.running:
		return argument(v.items, position)
	case exact && v.kind != isArray:
		return f.member(v, name, on)
	}
	v = f.resolve(v)
	f.escape(v)
	if v.kind == isInstance || v.kind == isClass {
		for _, m := range v.class.syntax.members {
			f.depend(f.unit, m.unit)
		}
	}
	return value{}
}

// escape records that code which is not followed may use all of v.
func (f *frame) escape(v value) { f.release(f.unit, v, true) }

// escapeData is escape, but for methods: their callers are found by name instead.
func (f *frame) escapeData(v value) { f.release(f.unit, v, false) }

func (m *machine) release(by *unit, v value, methodsToo bool) {
	by = cmp.Or(v.giver, by)
	switch v.kind {
	case either:
		for _, option := range v.items {
			m.release(by, option, methodsToo)
		}
	case isClosure:
		m.want(v.closure)
		if methodsToo && !v.closure.escaped {
			v.closure.escaped = true
			m.unfilled = append(m.unfilled, func() { m.release(v.closure.fn.unit, m.probe(v.closure), true) })
		}
	case isObjectLit, isArray:
		v.escaped = true
		m.depend(by, m.contents(v.object, methodsToo))
	}
}

// contents returns a unit that depends on the object's members. They are listed late, since the
// object may still gain some.
func (m *machine) contents(o *object, methodsToo bool) *unit {
	joint := &o.data
	if methodsToo {
		joint = &o.whole
	}
	if *joint != nil || o.isFlat() {
		return *joint
	}
	all := &unit{}
	*joint = all
	m.unfilled = append(m.unfilled, func() {
		for _, slots := range [][]*slot{o.props.slots, o.inherits} {
			for _, s := range slots {
				v := s.get()
				if methodsToo || !v.has(isClosure) && !v.has(isRouter) {
					m.depend(all, s.unit)
				}
				m.release(all, v, methodsToo)
			}
		}
		for _, item := range o.items {
			m.release(all, item, methodsToo)
		}
	})
	return all
}

// isFlat is true of most literals: nothing in them is defined elsewhere, so they need no unit.
func (o *object) isFlat() bool {
	leadsOn := func(v value) bool {
		return v.kind == isObjectLit || v.kind == isArray || v.kind == isClosure || v.kind == either
	}
	for _, s := range o.props.slots {
		if s.unit != nil || s.lazy != nil || leadsOn(s.value) {
			return false
		}
	}
	for _, item := range o.items {
		if leadsOn(item) {
			return false
		}
	}
	return len(o.inherits) == 0
}
