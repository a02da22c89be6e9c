package java

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// program is the Java code of one commit.
type program struct {
	b *graph.Builder
	// byName may hold several classes of one name, from different modules.
	byName map[string][]*class
	facts  map[*class]*facts
	// startup runs whatever Spring runs when it starts.
	startup *graph.Def
}

// facts are what linking learns about a class.
type facts struct {
	// whole stands for a value of the class with everything that a serializer or JPA may use.
	whole   *graph.Def
	members map[string][]*member
	// lineage is the class, then its ancestors in the repository, nearest first.
	lineage []*class
	// foreign are its ancestors from dependencies, or from code generated during the build.
	foreign []foreignSuper
	found   map[string]*class
}

type foreignSuper struct {
	typeRef
	of *class
}

func link(b *graph.Builder, files []*file) {
	p := &program{b: b, byName: map[string][]*class{}, facts: map[*class]*facts{}, startup: &graph.Def{}}
	b.Serve(p.startup)
	var classes []*class
	for _, f := range files {
		for _, c := range f.classes {
			p.declare(c)
		}
		classes = append(classes, f.classes...)
	}
	for _, c := range classes {
		p.trace(p.facts[c], c)
	}
	routes := routes{program: p, settings: readSettings(b)}
	for _, c := range classes {
		p.linkClass(c)
		p.linkSpring(c)
		routes.declare(c)
	}
	p.linkOtherLanguages(classes)
}

func (p *program) declare(c *class) {
	name := strings.TrimPrefix(c.file.pkg+"."+c.name, ".")
	p.byName[name] = append(p.byName[name], c)
	f := &facts{whole: &graph.Def{}, members: map[string][]*member{}, found: map[string]*class{}}
	p.facts[c] = f
	p.b.Add(c.def)
	for _, m := range c.members {
		f.members[m.name] = append(f.members[m.name], m)
		p.b.Add(m.def)
	}
}

func (p *program) trace(f *facts, start *class) {
	f.lineage = []*class{start}
	for i := 0; i < len(f.lineage); i++ {
		c := f.lineage[i]
		for _, super := range c.supers {
			if parent := p.search(c, super.name, false); parent == nil {
				f.foreign = append(f.foreign, foreignSuper{super, c})
			} else if !slices.Contains(f.lineage, parent) {
				f.lineage = append(f.lineage, parent)
			}
		}
	}
}

// module is the folder that a source file's build file is in.
func module(path string) string {
	before, _, _ := strings.Cut("/"+path, "/src/")
	return before
}

func (p *program) qualified(from *file, name string) *class {
	candidates := p.byName[strings.TrimPrefix(name, ".")]
	for _, c := range candidates {
		if module(c.file.path) == module(from.path) {
			return c
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return candidates[0]
}

// class resolves a type's name as it is written inside a class.
func (p *program) class(from *class, name string) *class {
	c, cached := p.facts[from].found[name]
	if !cached {
		c = p.search(from, name, true)
		p.facts[from].found[name] = c
	}
	return c
}

func (p *program) search(from *class, name string, inherited bool) *class {
	f := from.file
	for scope := from; scope != nil; scope = scope.outer {
		owners := []*class{scope}
		if inherited {
			owners = p.facts[scope].lineage
		}
		for _, owner := range owners {
			if c := p.qualified(f, owner.file.pkg+"."+owner.name+"."+name); c != nil {
				return c
			}
		}
	}
	first, _, _ := strings.Cut(name, ".")
	if i, found := f.imports[first]; found {
		return p.qualified(f, i.name+name[len(first):])
	}
	for _, pkg := range slices.Concat([]string{f.pkg}, f.wildcards, []string{""}) {
		if c := p.qualified(f, pkg+"."+name); c != nil {
			return c
		}
	}
	return nil
}

// members finds what a class has or inherits under a name. An overriding method hides the other.
func (p *program) members(c *class, name string, kind memberKind, arity int) (found []*member) {
	for _, owner := range p.facts[c].lineage {
		for _, m := range p.facts[owner].members[name] {
			if m.kind == kind && m.accepts(arity) && !slices.ContainsFunc(found, func(nearer *member) bool { return nearer.class != owner && sameParameters(nearer, m) }) {
				found = append(found, m)
			}
		}
		if kind == constructor {
			break
		}
	}
	return found
}

func sameParameters(a, b *member) bool {
	return slices.EqualFunc(a.parameters, b.parameters, func(a, b typeRef) bool { return lastName(a.name) == lastName(b.name) })
}

// overridden lists the methods in the repository that m overrides or implements.
func (p *program) overridden(c *class, m *member) (found []*member) {
	for _, ancestor := range p.facts[c].lineage {
		if ancestor == m.class || m.kind != method {
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(p.facts[ancestor].members[m.name]), func(other *member) bool {
			return other.kind != method || len(other.parameters) != len(m.parameters)
		})
		// With no exact match, the parameters are generic.
		if at := slices.IndexFunc(candidates, func(other *member) bool { return sameParameters(m, other) }); at >= 0 {
			candidates = candidates[at : at+1]
		}
		found = append(found, candidates...)
	}
	return found
}

func (p *program) linkClass(c *class) {
	whole := p.facts[c].whole
	p.linkCode(c, &c.code, true)
	p.b.Refer(whole, c.def)
	for _, ancestor := range p.facts[c].lineage[1:] {
		p.b.Refer(c.def, ancestor.def)
		p.b.Refer(whole, p.facts[ancestor].whole)
		if ancestor.annotations.has("JsonTypeInfo", "Inheritance") {
			p.b.Refer(p.facts[ancestor].whole, whole)
		}
		p.linkInherited(c, ancestor)
	}
	for _, m := range c.members {
		p.linkCode(c, &m.code, false)
		p.b.Refer(m.def, c.def)
		p.b.Offer(m.name, m.def)
		for _, abstract := range p.overridden(c, m) {
			p.b.Refer(abstract.def, m.def)
		}
		switch {
		case m.kind == initializer, c.isBean() && (m.kind == constructor || m.annotations.has("PostConstruct")):
			p.b.Refer(c.def, m.def)
		case !c.isBean() && (isProperty(m) || p.isCallback(c, m)):
			p.b.Refer(whole, m.def)
		}
	}
}

// linkInherited joins a class's interfaces to the methods that it inherits to satisfy them.
func (p *program) linkInherited(c, ancestor *class) {
	if !ancestor.isInterface {
		return
	}
	for _, abstract := range ancestor.members {
		for _, m := range p.members(c, abstract.name, method, len(abstract.parameters)) {
			if m.class != c && !m.empty {
				p.b.Refer(abstract.def, m.def)
			}
		}
	}
}

// isProperty finds what serializers, validators and JPA reach by reflection.
func isProperty(m *member) bool {
	switch {
	case m.kind == field:
		return !m.static || m.typ.name == lastName(m.class.name)
	case m.kind == constructor:
		return len(m.parameters) == 0 || m.annotations.has("JsonCreator") || m.class.isRecord
	case m.empty:
		return false
	}
	reflected := slices.ContainsFunc(m.annotations, func(a annotation) bool { return hasPrefix(a.name, "Json", "Pre", "Post", "Assert") })
	return reflected || !m.static && (len(m.parameters) == 0 && hasPrefix(m.name, "get", "is") || len(m.parameters) == 1 && hasPrefix(m.name, "set"))
}

// objectMethods may be called on any value, so they count as part of every use of their class.
var objectMethods = []string{"toString", "equals", "hashCode", "compareTo"}

// callbackTypes exist to be called by a library, so their methods count even without @Override.
var callbackTypes = regexp.MustCompile(`(Validator|[sS]erializer|Converter|Formatter|RowMapper|TypeHandler|Listener|Runner|` +
	`InitializingBean|Comparator|Runnable|Callable|Function|Supplier|Consumer|Predicate|Specification)$`)

// isCallback finds a method that overrides a dependency's, and so is called from outside.
func (p *program) isCallback(c *class, m *member) bool {
	if m.kind != method || m.empty {
		return false
	}
	overrides := m.annotations.has("Override") || m.public && !m.static && p.extends(c, callbackTypes)
	return slices.Contains(objectMethods, m.name) || overrides && len(p.facts[c].foreign) > 0 && len(p.overridden(c, m)) == 0
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// linkOtherLanguages falls back for whatever Kotlin, Scala or Groovy in the repository may call.
func (p *program) linkOtherLanguages(classes []*class) {
	words := map[string]bool{}
	for _, path := range p.b.Paths() {
		if extension := lastName(path); extension == "kt" || extension == "scala" || extension == "groovy" {
			for word := range graph.Words(string(p.b.ReadFile(path))) {
				words[word] = true
			}
		}
	}
	const what = "Kotlin, Scala or Groovy, which loadgate cannot analyse"
	for _, c := range classes {
		if !words[lastName(c.name)] {
			continue
		}
		p.b.Everywhere(p.facts[c].whole, what)
		for _, m := range c.members {
			if words[m.name] || m.kind == constructor {
				p.b.Everywhere(m.def, what)
			}
		}
	}
}
