package java

import (
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

var classKinds = []string{
	"class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration",
}

func parse(ctx context.Context, path string, src []byte) (*file, error) {
	root, err := parser.Parse(ctx, src)
	f := &file{path: path, imports: map[string]imported{}}
	for _, node := range root.Items() {
		name := node.Find("scoped_identifier", "identifier").String()
		switch {
		case node.Is("package_declaration"):
			f.pkg = name
		case node.Is("import_declaration") && node.Find("asterisk") != nil:
			f.wildcards = append(f.wildcards, name)
		case node.Is("import_declaration"):
			def := f.define(lastName(name), node, syntax.HashText(name))
			def.Kind = graph.Import
			f.imports[def.Name] = imported{name, def}
		case node.Is(classKinds...):
			f.addClass(node, nil)
		}
	}
	return f, err
}

func (f *file) define(name string, node *syntax.Node, hash uint64) *graph.Def {
	return &graph.Def{Name: name, File: f.path, First: node.First, Last: node.Last, Hash: hash}
}

func (f *file) addClass(node *syntax.Node, outer *class) {
	c := &class{file: f, outer: outer, name: node.Get("name").String(), isInterface: node.Is("interface_declaration")}
	if outer != nil {
		c.name = outer.name + "." + c.name
	}
	f.classes = append(f.classes, c)
	body := node.Get("body")
	header := slices.DeleteFunc(slices.Clone(node.Children), func(n *syntax.Node) bool { return n == body })
	c.def = f.define(c.name, node, syntax.Hash(nil, header...))
	c.summarise(node, header...)
	if c.annotations.has("RestController", "Controller") {
		// Implementing one more generated interface adds routes, and changes none.
		c.def.Hash = syntax.Hash(nil, slices.DeleteFunc(header, func(n *syntax.Node) bool { return n.Is("super_interfaces") })...)
	}
	if c.isInterface {
		c.def.Strings = append(c.def.Strings, c.name+".xml") // where MyBatis keeps its queries
	}
	c.isRecord = node.Is("record_declaration")
	c.abstract = c.isInterface || node.Find("modifiers").Find("abstract") != nil
	for _, clause := range []*syntax.Node{node.Find("superclass"), node.Find("super_interfaces", "extends_interfaces").Item(0)} {
		for _, super := range clause.Items() {
			c.supers = append(c.supers, typeOf(super))
		}
	}
	for _, component := range node.Get("parameters").Items() {
		c.addField(component, component, component)
	}
	nodes := append(body.Items(), body.Find("enum_body_declarations").Items()...)
	injected := c.injections(nodes)
	for _, n := range nodes {
		c.addMember(n, injected)
	}
}

func (c *class) addMember(node *syntax.Node, injected injections) {
	switch {
	case node.Is(classKinds...):
		c.file.addClass(node, c)
	case node.Is("field_declaration", "constant_declaration"):
		for _, declarator := range node.Children {
			if declarator.Field == "declarator" {
				parameter := injected.parameters[declarator.Get("name").String()]
				c.addField(node, declarator, node.Find("modifiers"), node.Get("type"), declarator, parameter)
			}
		}
	case node.Is("enum_constant"):
		m := c.addField(node, node, node)
		m.typ, m.static = typeRef{name: lastName(c.name)}, true
	case node.Is("method_declaration", "annotation_type_element_declaration"):
		c.add(method, node.Get("name").String(), node, syntax.Hash(nil, node), node)
	case node.Is("constructor_declaration", "compact_constructor_declaration"):
		c.addConstructor(node, injected)
	case node.Is("static_initializer", "block"):
		c.add(initializer, "initializer", node, syntax.Hash(nil, node), node)
	}
}

func (c *class) addField(node, declarator *syntax.Node, parts ...*syntax.Node) *member {
	m := c.add(field, declarator.Get("name").String(), node, syntax.Hash(nil, parts...), parts...)
	m.value = (&scanner{code: &code{def: &graph.Def{}}}).expr(declarator.Get("value"))
	return m
}

func (c *class) addConstructor(node *syntax.Node, injected injections) {
	isInjection := func(n *syntax.Node) bool { return injected.nodes[n] }
	if len(injected.nodes) > 0 && !slices.ContainsFunc(node.Get("body").Items(), func(n *syntax.Node) bool { return !isInjection(n) }) {
		return
	}
	c.add(constructor, "new", node, syntax.Hash(isInjection, node), node)
}

func (c *class) add(kind memberKind, name string, node *syntax.Node, hash uint64, parts ...*syntax.Node) *member {
	modifiers := node.Find("modifiers")
	m := &member{
		kind: kind, class: c, name: name, typ: typeOf(node.Get("type")), empty: node.Get("body") == nil,
		public: c.isInterface || modifiers.Find("public") != nil, static: modifiers.Find("static") != nil,
	}
	m.def = c.file.define(c.name+"."+name, node, hash)
	for _, parameter := range node.Get("parameters").Items() {
		if m.variadic = parameter.Is("spread_parameter"); !parameter.Is("receiver_parameter") {
			m.parameters = append(m.parameters, typeOf(parameter.Get("type")))
		}
	}
	m.summarise(node, parts...)
	c.members = append(c.members, m)
	return m
}

// injections are the `this.orders = orders` of a bean's constructor. They count as part of the
// field, so that a new dependency changes only the methods that use it.
type injections struct {
	parameters map[string]*syntax.Node
	nodes      map[*syntax.Node]bool
}

func (c *class) injections(members []*syntax.Node) injections {
	found := injections{map[string]*syntax.Node{}, map[*syntax.Node]bool{}}
	for _, node := range members {
		if !c.isBean() || !node.Is("constructor_declaration") {
			continue
		}
		for _, statement := range node.Get("body").Items() {
			left, right := statement.Item(0).Get("left"), statement.Item(0).Get("right")
			for _, parameter := range node.Get("parameters").Items() {
				if left.Get("object").Is("this") && parameter.Get("name").String() == right.String() {
					found.parameters[left.Get("field").String()] = parameter
					found.nodes[parameter], found.nodes[statement] = true, true
				}
			}
		}
	}
	return found
}

// summarise takes the annotations from the declaration, and the uses from its parts.
func (c *code) summarise(declaration *syntax.Node, parts ...*syntax.Node) {
	s := &scanner{code: c}
	for _, part := range parts {
		s.expr(part)
	}
	slices.Sort(c.types)
	c.types = slices.Clone(slices.Compact(c.types))
	for _, node := range declaration.Find("modifiers").Items() {
		c.annotations = append(c.annotations, annotationOf(node))
	}
}

func annotationOf(node *syntax.Node) annotation {
	a := annotation{name: lastName(node.Get("name").String())}
	s := &scanner{code: &code{def: &graph.Def{}}}
	for _, argument := range node.Get("arguments").Items() {
		key := "value"
		if argument.Is("element_value_pair") {
			key, argument = argument.Get("key").String(), argument.Get("value")
		}
		values := []*syntax.Node{argument}
		if argument.Is("element_value_array_initializer") {
			values = argument.Items()
		}
		if a.arguments == nil {
			a.arguments = map[string][]*expr{}
		}
		for _, value := range values {
			a.arguments[key] = append(a.arguments[key], s.expr(value))
		}
	}
	return a
}

func typeOf(node *syntax.Node) typeRef {
	switch {
	case node.Is("generic_type"):
		t := typeOf(node.Item(0))
		for _, argument := range node.Find("type_arguments").Items() {
			t.arguments = append(t.arguments, typeOf(argument))
		}
		return t
	case node.Is("array_type"):
		return typeRef{"[]", []typeRef{typeOf(node.Get("element"))}}
	case node.Is("annotated_type", "wildcard"):
		return typeOf(node.Item(len(node.Items()) - 1))
	}
	return typeRef{name: strings.Join(strings.Fields(node.String()), "")}
}
