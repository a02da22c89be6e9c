package javascript

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
)

// guessing matches members of unknown values with definitions by name.
type guessing struct {
	guesses []guess
	offers  map[string][]offer
	offered map[offerKey]bool
	// channels join code that meets through a string: an event, a model's name, a strategy.
	channels map[string]*unit
}

type guess struct {
	from *unit
	clue
}

type clue struct {
	name, on string
	// called is true when the member is certainly a function.
	called bool
	// foreign is true when the receiver came from a package, so it is at most a model of ours.
	foreign bool
}

type offer struct {
	unit *unit
	// owners are the names that a variable which holds the definition's object is likely to have.
	owners []string
	// holder, if set, must have escaped for an unknown value to be it.
	holder *object
	// model marks the method of an entity or a document, which a package may hand back.
	model bool
}

type offerKey struct {
	name   string
	unit   *unit
	holder *object
}

var (
	requestData = set("body query params headers cookies env")
	// frameworkObjects are the names that handlers give to what the framework passes them.
	frameworkObjects = set("res response reply req request console logger log")
	fastifyHolders   = set("fastify server app instance request req reply")
	// everydayMethods belong to built-in types and to query builders far more often than to a service.
	everydayMethods = set(`get set has add delete clear keys values entries find filter map forEach reduce some every push pop
		sort slice splice concat join split replace match test includes indexOf then catch finally send json status end on
		emit write read close create update save remove count exec execute query select where insert findOne findAll findById
		findMany findUnique findFirst findAndCount upsert destroy validate parse format log info error warn debug list
		limit search sign verify compare hash post put patch build run init start stop first all populate toString`)
)

func (f *frame) unknownMember(v value, name, on string) value {
	if s := f.decorations.get(name); s != nil && (fastifyHolders[on] || on == "") {
		return f.readSlot(s)
	}
	if requestData[on] {
		return value{kind: foreign}
	}
	found := value{text: name, on: on}
	if v.kind == foreign || frameworkObjects[on] {
		found.kind = foreign
	}
	if f.unit != nil {
		// What a registration reads is a handler.
		called := f.unit.role == part && f.running
		f.guesses = append(f.guesses, guess{f.unit, clue{name, on, called, found.kind == foreign}})
	}
	return found
}

func (f *frame) guessCall(callee value) {
	if f.unit != nil && callee.text != "" && callee.object == nil {
		f.guesses = append(f.guesses, guess{cmp.Or(callee.giver, f.unit), clue{callee.text, callee.on, true, callee.kind == foreign}})
	}
}

func (m *machine) offer(name string, o offer) {
	if o.unit.file != nil && o.unit.file.drawsPages() {
		return // no value on the server is a component's
	}
	if key := (offerKey{name, o.unit, o.holder}); !m.offered[key] {
		m.offered[key] = true
		m.offers[name] = append(m.offers[name], o)
	}
}

func (f *frame) offerMember(holder value, name string, v value, definer *unit) {
	if v.kind == isText || v.kind == isObjectLit || v.kind == isArray || v.kind == isInstance || v.kind == declared {
		return
	}
	o := offer{unit: definer, owners: owners(strings.TrimSuffix(definer.Name, "."+name), fileStem(definer.File)), holder: holder.object}
	if holder.kind == isInstance && v.kind == isClosure {
		o.holder = nil
	}
	f.offer(name, o)
}

func (m *machine) offerExports(mod *module) {
	names := owners(fileStem(mod.file.path))
	for i, s := range mod.named.props.slots {
		if s.unit != nil && s.value.kind == isClosure {
			m.offer(mod.named.props.keys[i], offer{unit: s.unit, owners: names, holder: mod.named.object})
		}
	}
}

// fileStem names a module as its importers would: user.service.js is userservice.
func fileStem(name string) string {
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	if stem == "index" {
		return path.Base(path.Dir(name))
	}
	return stem
}

func owners(names ...string) []string {
	for i, name := range names {
		names[i] = plainName(name)
	}
	return names
}

// plainName reduces createUsersRepository, usersRepo and users.repository to one spelling.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	for _, suffix := range []string{"instance", "impl", "schema", "model", "entity", "sitory"} {
		name = strings.TrimSuffix(name, suffix)
	}
	for _, prefix := range []string{"create", "make", "build"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return strings.ReplaceAll(name, "s", "")
}

func (m *machine) finishGuesses() {
	matched := map[clue]string{}
	for _, g := range m.guesses {
		if len(m.offers[g.name]) == 0 {
			continue
		}
		key, known := matched[g.clue]
		if !known {
			key = m.match(g.clue)
			matched[g.clue] = key
		}
		m.b.Guess(&g.from.Def, key)
	}
}

// match offers the definitions that a clue may mean, and returns the name they are offered under.
// A receiver named after one of their owners settles it.
func (m *machine) match(c clue) string {
	offers, on := m.offers[c.name], plainName(c.on)
	key, fits := c.name, func(o offer) bool { return o.holder == nil || o.holder.escaped }
	unmistakable := !everydayMethods[c.name] && (c.called || strings.ToLower(c.name) != c.name)
	switch {
	case on != "" && slices.ContainsFunc(offers, func(o offer) bool { return slices.Contains(o.owners, on) && (!c.foreign || o.model || unmistakable) }):
		key, fits = c.name+" on "+on, func(o offer) bool {
			return slices.ContainsFunc(o.owners, func(owner string) bool { return strings.HasSuffix(owner, on) })
		}
	case !unmistakable && (c.foreign || !c.called):
		key, fits = c.name+" of a model", func(o offer) bool { return o.model }
	}
	if done := (offerKey{name: key}); !m.offered[done] {
		m.offered[done] = true
		for _, o := range offers {
			if fits(o) {
				m.b.Offer(key, &o.unit.Def)
			}
		}
	}
	return key
}

func (m *machine) channel(name string) *unit {
	if m.channels[name] == nil {
		m.channels[name] = &unit{}
	}
	return m.channels[name]
}
