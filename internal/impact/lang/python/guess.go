package python

import (
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// Guesses of a module's function and of a model's property are kept apart from those of methods.
const (
	functionKey = "def "
	propertyKey = "property "
)

var (
	// builtinMethods are nearly always called on strings, containers, files and loggers.
	builtinMethods = words("items keys values append extend insert pop setdefault copy clear sort index join split strip " +
		"lower upper replace format startswith endswith encode decode read write info debug warning error exception")
	// commonMethods are as often a library's as the repository's.
	commonMethods = words("get update add remove delete save create filter all first count exists execute commit close refresh query json dict")
	// libraryObjects are the usual names of what a library hands over.
	libraryObjects = words("session request response header arg form kwarg environ param query queryset object filter " +
		"data payload json cookie config context cursor conn serializer meta cache redi")
)

// hint is a member's name, and the last word in the name of what it is read from.
type hint struct{ word, member string }

func (u *user) guess(key string) {
	u.guessed[key] = true
	u.Guess(u.from, key)
}

// guessMember follows a member of something whose class is unknown, to every member of that name.
// Too many things have a get or a save for that, so for those the receiver's name narrows the choice:
// `order.save()` means the classes with Order in their name, if there are any.
func (u *user) guessMember(e, call *expr) {
	if builtinMethods[e.text] || commonMethods[e.text] {
		word := ""
		if parts := nameWords(e.of.name()); len(parts) > 0 {
			word = parts[len(parts)-1]
		}
		likely := u.likely(hint{word, e.text})
		if word == "serializer" || word == "form" {
			likely = nil
		}
		u.link(u.from, likely)
		readsDict := e.text == "get" && call.arg(0).is(stringExpr)
		if likely != nil || builtinMethods[e.text] || readsDict || libraryObjects[word] || u.queried(e.of) != nil {
			return
		}
	}
	if call == nil || len(call.args) > maxCounted || slices.ContainsFunc(call.args, func(arg *expr) bool { return arg.is(elementExpr) }) {
		u.guess(e.text)
	} else {
		u.guess(callKey(e.text, len(call.args)))
	}
}

// A call with up to maxCounted arguments matches only the methods that take as many.
const maxCounted = 9

func callKey(name string, arguments int) string { return name + "/" + strconv.Itoa(arguments) }

// offer answers the guesses of a member, of which takes says how many arguments it may be called with.
func (l *linker) offer(name string, takes func(int) bool, member func() *graph.Def) {
	if !l.mentioned[name] && !l.guessed[name] {
		return
	}
	if l.guessed[name] {
		l.Offer(name, member())
	}
	for count := range maxCounted + 1 {
		if key := callKey(name, count); l.guessed[key] && takes(count) {
			l.Offer(key, member())
		}
	}
}

// likely stands for the member in the classes that a hint suggests, and is nil when there are none.
func (l *linker) likely(h hint) *graph.Def {
	def, known := l.hinted[h]
	if known {
		return def
	}
	var members []*graph.Def
	for _, c := range l.classByWord[h.word] {
		if c.kind == modelClass && savers[h.member] && l.packages["django"] {
			members = append(members, l.writes(c))
		}
		if c.kind != viewClass && c.kind != formClass && c.method(h.member) != nil && !l.registered[c.method(h.member).unit] {
			members = append(members, l.dispatched(c, h.member))
		}
	}
	if members != nil {
		def = l.joiner(members...)
	}
	l.hinted[h] = def
	return def
}

// referToProperties lets a schema's field lead to the property of that name, which a library reads.
func (l *linker) referToProperties(c *class) {
	if c.kind == plainClass && c.name != "Meta" || c.kind == settingsClass || c.kind == viewClass {
		return
	}
	models := l.serialized(c)
	for _, member := range c.members {
		if member.function != nil || member.class != nil {
			continue
		}
		names := []string{member.name}
		if member.name == "fields" {
			names = l.elements(l.bound(member)).strings()
		} else if source := member.value.keyword("source", "attribute"); source.is(stringExpr) {
			names = []string{lastPart(source.text), firstPart(source.text)}
		}
		for _, name := range names {
			for _, model := range models {
				if f := model.method(name); f != nil {
					l.Refer(&member.unit.def, l.dispatched(model, name))
				}
			}
			if models == nil || member.value.keyword("source", "attribute") != nil {
				l.userOf(&member.unit.def, member.unit).guess(propertyKey + name)
			}
		}
	}
}

// serialized returns the model that a schema, or its Meta, is declared to be of, or else the tables
// that share a word of its name: OrderRead is read from an Order.
func (l *linker) serialized(c *class) []*class {
	name := c.name
	if meta := c.lookup("Meta"); meta != nil && meta[0].class != nil {
		c = l.class(meta[0].class)
	}
	if models := l.setting(c, "model").only(classThing); len(models) == 1 {
		return []*class{models[0].class}
	}
	var tables []*class
	for _, word := range nameWords(name) {
		tables = append(tables, l.tablesByWord[word]...)
	}
	return tables
}

// offerMembers answers the guesses that were made.
func (l *linker) offerMembers() {
	for _, c := range l.classList {
		if c.kind == modelClass && l.packages["django"] {
			l.offer("save", func(int) bool { return true }, func() *graph.Def { return l.writes(c) })
		}
		for _, member := range c.members {
			f := member.function
			if c.kind == viewClass || l.registered[member.unit] || f == nil && c.kind != settingsClass {
				continue
			}
			if c.kind != formClass || !commonMethods[member.name] {
				takes := func(count int) bool { return f == nil || f.accepts(count) }
				l.offer(member.name, takes, func() *graph.Def { return l.dispatched(c, member.name) })
			}
			if f != nil && f.isProperty() && c.kind == modelClass && l.guessed[propertyKey+member.name] {
				l.Offer(propertyKey+member.name, l.dispatched(c, member.name))
			}
		}
	}
	for _, f := range l.files {
		for _, function := range slices.DeleteFunc(slices.Clone(f.functions), func(fn *function) bool { return fn.scope.parent != f.top }) {
			if l.guessed[functionKey+function.name] && !l.registered[function.unit] {
				l.Offer(functionKey+function.name, &function.unit.def)
			}
		}
	}
}
