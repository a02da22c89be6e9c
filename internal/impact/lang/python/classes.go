package python

import (
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// classKind decides which of a class's members a library may use without the repository naming them.
type classKind uint8

const (
	plainClass classKind = iota
	// settingsClass has fields that are read one at a time.
	settingsClass
	// modelClass holds data: a library reads its fields, and calls few of its methods.
	modelClass
	// formClass is a serializer or a form, some of whose methods run only on a write.
	formClass
	// toolClass extends a library's manager or repository, which the application calls, not the library.
	toolClass
	// drivenClass extends any other class of a library, which may call any of its methods.
	drivenClass
	// viewClass serves routes, each with some of its members.
	viewClass
)

type class struct {
	*classDef
	kind classKind
	// lineage starts with the class itself, and goes on in the order in which members are looked up.
	lineage    []*class
	subclasses []*class
	// foreign names the libraries' classes that the lineage extends.
	foreign []string

	whole, writes, shared *graph.Def
	resolved, overrides   map[string]*graph.Def
	// names lists the members of the whole lineage, each once, and byName finds them.
	names  []string
	byName map[string][]*binding
	// overridden remembers the answers of isOverridden.
	overridden set
}

var inertBases = words("object ABC Generic Protocol Enum IntEnum StrEnum str int Exception NamedTuple TypedDict")

func (l *linker) indexClasses() {
	for _, f := range l.files {
		for _, def := range f.classes {
			c := l.class(def)
			l.classList = append(l.classList, c)
			for _, word := range nameWords(c.name) {
				l.classByWord[word] = append(l.classByWord[word], c)
				if c.kind == modelClass && !c.extends("BaseModel") {
					l.tablesByWord[word] = append(l.tablesByWord[word], c)
				}
			}
		}
	}
}

// nameWords splits a name in either convention into singular words in lower case.
func nameWords(name string) []string {
	var spaced strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i+1 < len(name) && unicode.IsLower(rune(name[i+1])) || r == '_' {
			spaced.WriteByte(' ')
		}
		if r != '_' {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	parts := strings.Fields(spaced.String())
	for i, word := range parts {
		parts[i] = strings.TrimSuffix(strings.Replace(word, "repository", "repo", 1), "s")
	}
	return parts
}

func (l *linker) class(def *classDef) *class {
	if c := l.classes[def]; c != nil {
		return c
	}
	c := &class{classDef: def, resolved: map[string]*graph.Def{}, overrides: map[string]*graph.Def{}, overridden: set{}}
	c.lineage = []*class{c}
	l.classes[def] = c
	for _, base := range def.bases {
		bases := l.eval(base)
		for _, t := range bases {
			switch {
			case t.kind == classThing && !slices.Contains(t.class.lineage, c):
				c.extend(t.class)
			case t.kind == externalThing || t.kind == foreignThing:
				c.foreign = append(c.foreign, t.text)
			case !bases.has(classThing):
				c.foreign = append(c.foreign, base.name())
			}
		}
	}
	c.flatten()
	c.kind = c.classify()
	return c
}

// extend approximates Python's method resolution order: a shared ancestor keeps its last place.
func (c *class) extend(base *class) {
	base.subclasses = append(base.subclasses, c)
	for _, ancestor := range base.lineage {
		clear(ancestor.overridden)
	}
	c.lineage = append(slices.DeleteFunc(c.lineage, func(known *class) bool { return slices.Contains(base.lineage, known) }), base.lineage...)
	for _, name := range base.foreign {
		if !slices.Contains(c.foreign, name) {
			c.foreign = append(c.foreign, name)
		}
	}
}

func (c *class) extends(suffixes ...string) bool {
	return slices.ContainsFunc(c.foreign, func(name string) bool { return hasAnySuffix(name, suffixes...) })
}

func (c *class) classify() classKind {
	driven := slices.ContainsFunc(c.foreign, func(name string) bool { return !inertBases[lastPart(name)] })
	switch {
	case c.extends("Settings"), !driven && c.scope.parent.class == nil && isSettingsName(c.name):
		return settingsClass
	case c.extends("Model", "Base", "declarative_base", "Document", "AbstractUser", "AbstractBaseUser"), c.lookup("__tablename__") != nil:
		return modelClass
	case c.extends("Serializer", "Form"):
		return formClass
	case c.extends("Manager", "QuerySet", "Query", "Repository", "Service", "Client", "Cache", "Error", "Exception") && driven:
		return toolClass
	case driven:
		return drivenClass
	}
	return plainClass
}

func isSettingsName(name string) bool {
	return hasAnySuffix(name, "Config", "Settings", "Configuration")
}

// lookup finds a member. A property and its setter are two bindings of one name.
func (c *class) lookup(name string) []*binding { return c.byName[name] }

func lookupIn(lineage []*class, name string) []*binding {
	for _, c := range lineage {
		if found := c.scope.names[name]; found != nil {
			return found
		}
	}
	return nil
}

// inherited finds the member in `super().name`.
func (l *linker) inherited(e *expr) []*binding {
	if method := e.at.scope.method(); method != nil {
		return lookupIn(l.class(method.owner).lineage[1:], e.text)
	}
	return nil
}

func (c *class) flatten() {
	c.byName = map[string][]*binding{}
	for _, ancestor := range c.lineage {
		for _, b := range ancestor.members {
			if c.byName[b.name] == nil {
				c.byName[b.name] = ancestor.scope.names[b.name]
				c.names = append(c.names, b.name)
			}
		}
	}
}

// isOverridden reports whether a member is something else in any subclass.
func (c *class) isOverridden(name string) bool {
	if len(c.subclasses) == 0 {
		return false
	}
	answer, known := c.overridden[name]
	if !known {
		answer = slices.ContainsFunc(c.subclasses, func(sub *class) bool {
			return !slices.Equal(sub.lookup(name), c.lookup(name)) || sub.assigned[name] != nil || sub.isOverridden(name)
		})
		c.overridden[name] = answer
	}
	return answer
}

// method returns the member of this name if it is a function.
func (c *class) method(name string) *function {
	if found := c.lookup(name); found != nil {
		return found[0].function
	}
	return nil
}

func (l *linker) memberValue(t thing, name string) value {
	var v value
	for _, b := range t.class.lookup(name) {
		if b.function != nil && b.function.isProperty() {
			v = v.or(l.result(b.function))
		} else {
			v = v.or(l.bound(b))
		}
	}
	for _, ancestor := range t.class.lineage {
		for _, b := range ancestor.assigned[name] {
			v = v.or(l.bound(b))
		}
	}
	if len(v) == 0 || !t.exact && !v.has(functionThing) && t.class.isOverridden(name) {
		v = v.or(unknown)
	}
	return v
}

// setting evaluates a class attribute that configures a library.
func (l *linker) setting(c *class, name string) value {
	return l.valueOf(target{bindings: c.lookup(name)})
}
