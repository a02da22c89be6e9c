package python

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	// relations name another model, but loading a row does not load that model's rows.
	relations = words("relationship Relationship ForeignKey ForeignKeyField ManyToManyField OneToOneField")
	spawners  = words("Thread Timer Process create_task ensure_future add_job add_command add_typer add_periodic_task do submit set_defaults")
	savers    = words("save asave delete adelete create acreate get_or_create update_or_create full_clean is_valid")
)

// spawns reports whether a call hands its arguments to a thread, a scheduler or a command line.
func spawns(call *expr) bool {
	return call.is(callExpr) && (spawners[call.of.name()] || call.of.is(attrExpr) && strings.Contains(strings.ToLower(call.of.of.name()), "schedul"))
}

// user records the references of one definition.
type user struct {
	*linker
	from *graph.Def
	unit *unit
	// link is Refer or Spawn.
	link func(from, to *graph.Def)
	// related is true in a field that points at another model.
	related bool
	visited map[*binding]bool
}

func (l *linker) userOf(from *graph.Def, in *unit) *user {
	return &user{linker: l, from: from, unit: in, link: l.Refer}
}

// using makes a Def that stands for some expressions.
func (l *linker) using(exprs ...*expr) *graph.Def {
	u := l.userOf(&graph.Def{}, nil)
	u.useAll(exprs)
	return u.from
}

func (l *linker) referAll() {
	for _, f := range l.files {
		// A migration that has run is not run again when a model that it names changes.
		if isAlembicRevision(f) {
			continue
		}
		for _, unit := range f.units {
			u := l.userOf(&unit.def, unit)
			u.related = slices.ContainsFunc(unit.exprs, func(e *expr) bool { return e.is(callExpr) && relations[e.name()] })
			u.useAll(unit.exprs)
		}
	}
	for _, c := range l.classList {
		if isAlembicRevision(c.scope.file) {
			continue
		}
		u := l.userOf(&c.unit.def, c.unit)
		for _, base := range c.bases {
			if base.is(indexExpr) {
				u.useAll(base.args)
				base = base.of
			}
			u.touch(base, false)
		}
		l.referToProperties(c)
	}
}

func (u *user) useAll(exprs []*expr) {
	for _, e := range exprs {
		u.touch(e, true)
	}
}

// touch follows an expression. whole is false when only a member of its value is wanted.
func (u *user) touch(e *expr, whole bool) {
	if e == nil {
		return
	}
	switch e.kind {
	case nameExpr:
		u.reach(u.lookup(e), whole)
	case attrExpr:
		u.attribute(e, nil, whole)
	case callExpr:
		u.call(e)
	case stringExpr:
		u.named(e.text)
	default:
		u.readSetting(settingRead(e))
		u.touch(e.of, true)
		u.useAll(e.args)
	}
}

func (u *user) call(e *expr) {
	if owner := e.at.unit; owner != u.unit && owner.detached && u.unit != nil {
		if !u.registered[owner] {
			u.link(u.from, &owner.def)
		}
		return
	}
	u.readSetting(settingRead(e))
	if e.of.is(attrExpr) {
		u.attribute(e.of, e, true)
	} else {
		u.touch(e.of, true)
	}
	name := e.of.name()
	switch {
	case name == "getattr":
		u.dynamicAttribute(e)
	case capitalized(name) && (e.arg(1, "data") != nil || strings.HasSuffix(name, "Form") && len(e.args) > 0):
		for _, t := range u.eval(e.of).only(classThing) {
			if t.class.kind == formClass {
				u.link(u.from, u.writes(t.class))
			}
		}
	case spawns(e):
		defer func(link func(from, to *graph.Def)) { u.link = link }(u.link)
		u.link = u.Spawn
	}
	u.useAll(e.args)
}

func (u *user) reach(t target, whole bool) {
	if t.module != nil && whole && u.unit != nil && !u.registered[u.unit] {
		u.link(u.from, u.everything(t.module))
	}
	for _, b := range t.bindings {
		switch {
		case b.imported != nil:
			if u.link(u.from, &b.unit.def); u.enter(b) {
				u.reach(u.follow(b), whole)
				delete(u.visited, b)
			}
		case b.class != nil && whole && !u.related:
			u.referred[b.unit] = true
			u.link(u.from, u.whole(u.class(b.class)))
		case b.local():
			// A closure depends on the variables that it uses, not on all of the function around it.
			if b.unit != u.unit && u.enter(b) {
				u.touch(b.value, true)
			}
		case b.value == nil || !u.bound(b).has(routerThing):
			u.referred[b.unit] = u.referred[b.unit] || b.unit != u.unit
			u.link(u.from, &b.unit.def)
		}
	}
}

func (u *user) enter(b *binding) bool {
	if u.visited[b] {
		return false
	}
	if u.visited == nil {
		u.visited = map[*binding]bool{}
	}
	u.visited[b] = true
	return true
}

// everything stands for a module that is handed around as a value.
func (l *linker) everything(m *module) *graph.Def {
	if m.all == nil && m.file != nil {
		m.all = &graph.Def{}
		for _, unit := range m.file.units {
			if !l.registered[unit] {
				l.Refer(m.all, &unit.def)
			}
		}
	}
	return m.all
}

// attribute follows `a.b`. call is the call of it, or nil.
func (u *user) attribute(e, call *expr, whole bool) {
	if isSuper(e.of) {
		u.referToMembers(u.from, u.inherited(e))
		return
	}
	u.touch(e.of, false)
	if savers[e.text] {
		if model := u.queried(e.of); model != nil {
			u.link(u.from, u.writes(model))
		}
	}
	receiver := u.eval(e.of)
	doubt := len(receiver) == 0
	for _, t := range receiver {
		switch t.kind {
		case moduleThing:
			u.reach(u.member(t.module, e.text), whole)
		case classThing, instanceThing:
			doubt = !u.classMember(t, e) || doubt
		case externalThing:
			if t.text == djangoSettings {
				u.readSetting(e.text)
			}
		case foreignThing:
			if lastPart(t.text) == "import_module" {
				u.guess(functionKey + e.text)
			}
			// A library's function may return anything, and so may its class if that is a proxy.
			name := lastPart(t.text)
			doubt = doubt || t.expr != nil && !capitalized(name) || hasAnySuffix(name, "Proxy", "LazyObject", "Field", "Key", "User", "Model")
		case unknownThing:
			doubt = true
		}
	}
	if doubt {
		u.guessMember(e, call)
	}
}

// classMember follows a member of a known class, and reports whether that is all it can be.
func (u *user) classMember(t thing, e *expr) (sure bool) {
	c, found := t.class, t.class.lookup(e.text)
	u.link(u.from, &c.unit.def)
	switch {
	case isSelf(e.of):
		u.referToMembers(u.from, found)
	case t.exact:
		u.link(u.from, u.resolved(c, e.text))
	case found != nil || c.isOverridden(e.text):
		u.link(u.from, u.dispatched(c, e.text))
	}
	if savers[e.text] && !isSelf(e.of) || e.text == "save" {
		u.link(u.from, u.writes(c))
	}
	// Model.objects and Schema.load() use all of the class.
	if t.kind == classThing && !u.related && c.kind != plainClass && c.kind != settingsClass && (found == nil || found[0].function == nil) {
		u.link(u.from, u.whole(c))
	}
	// A protocol's implementations need not extend it.
	return isSelf(e.of) || !c.extends("Protocol") || t.exact
}

// dynamicAttribute follows getattr: to one member when it is named, and otherwise to all that fit.
func (u *user) dynamicAttribute(call *expr) {
	object, name := call.arg(0), call.arg(1)
	if object == nil {
		return
	}
	if name.is(stringExpr) {
		u.attribute(&expr{kind: attrExpr, text: name.text, of: &expr{kind: eitherExpr, args: []*expr{object}}, at: call.at}, nil, true)
		return
	}
	prefix := ""
	if name.is(joinExpr) && name.args[0].is(stringExpr) {
		prefix = name.args[0].text
	}
	for _, t := range u.eval(object).only(classThing, instanceThing) {
		if t.class.kind != plainClass && t.class.kind != settingsClass && prefix == "" {
			continue
		}
		for _, member := range t.class.names {
			if strings.HasPrefix(member, prefix) {
				u.link(u.from, u.dispatched(t.class, member))
			}
		}
	}
}

// named follows a string that is the dotted name of a definition, as settings and task queues use.
func (u *user) named(text string) {
	if u.unit == nil || strings.IndexByte(text, '.') <= 0 || u.roots[firstPart(text)] == nil {
		return
	}
	from := u.modules[modulePath(u.unit.def.File)].file
	t := u.byDottedName(from, text)
	// "auth.login" is more likely the name of a route, as given to url_for.
	if t.bindings == nil || u.registered[t.bindings[0].unit] {
		return
	}
	link := u.link
	u.link = u.Spawn
	u.reach(t, true)
	for _, class := range u.valueOf(t).only(classThing) {
		if class.class.kind != modelClass && class.class.kind != viewClass {
			u.link(u.from, u.everyMember(class.class))
		}
	}
	u.link = link
}
