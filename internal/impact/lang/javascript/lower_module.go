package javascript

import (
	"path"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

// wholeModule is the imported name of `import * as x` and of require().
const wholeModule = "*"

func (l *lowerer) importOf(module, name string) *expr {
	if last := len(l.file.imports) - 1; last < 0 || l.file.imports[last] != module {
		l.file.imports = append(l.file.imports, module)
	}
	if ext := path.Ext(module); ext != "" && !slices.Contains(extensions, ext) {
		l.current.Strings = append(l.current.Strings, module)
	}
	return node(opImport, module, node(opText, name))
}

func (l *lowerer) bindImport(localName string, n *syntax.Node, value func() *expr) *expr {
	e := l.unit(localName, inert, n, func() *expr { return node(opDeclare, "import", node(opName, localName), value()) })
	e.unit.Kind = graph.Import
	return e
}

func (l *lowerer) importStatement(n *syntax.Node) []*expr {
	module, clause := stringText(n.Get("source")), n.Find("import_clause")
	var out []*expr
	bind := func(localName *syntax.Node, name string) {
		if localName != nil {
			l.documenting[localName.Text] = module == "@nestjs/swagger"
			out = append(out, l.bindImport(localName.Text, localName, func() *expr { return l.importOf(module, name) }))
		}
	}
	if required := n.Find("import_require_clause"); required != nil {
		module = stringText(required.Get("source"))
		bind(required.Item(0), wholeModule)
		return out
	}
	if clause == nil {
		return []*expr{l.unit("", effect, n, func() *expr { return l.importOf(module, wholeModule) })}
	}
	bind(clause.Find("identifier"), "default")
	bind(clause.Find("namespace_import").Item(0), wholeModule)
	for _, specifier := range clause.Find("named_imports").Items() {
		bind(aliasOf(specifier), keyText(specifier.Get("name")))
	}
	return out
}

func aliasOf(specifier *syntax.Node) *syntax.Node {
	if alias := specifier.Get("alias"); alias != nil {
		return alias
	}
	return specifier.Get("name")
}

// requireDeclarator treats `const a = require("m").a` and `const {a, b} = require("m")` as imports.
func (l *lowerer) requireDeclarator(pattern, value *syntax.Node) []*expr {
	call := value
	for call.Is("member_expression") {
		call = call.Get("object")
	}
	if _, ok := requiredModule(call); !ok || l.split != splitAll {
		return nil
	}
	if pattern.Is("identifier") {
		return []*expr{l.bindImport(pattern.Text, pattern, func() *expr { return l.expr(value) })}
	}
	if !pattern.Is("object_pattern") || slices.ContainsFunc(pattern.Items(), func(item *syntax.Node) bool {
		return !item.Is("shorthand_property_identifier_pattern") && !item.Get("value").Is("identifier")
	}) {
		return nil
	}
	var out []*expr
	for _, item := range pattern.Items() {
		key, localName := item.Text, item.Text
		if item.Is("pair_pattern") {
			key, localName = keyText(item.Get("key")), item.Get("value").Text
		}
		out = append(out, l.bindImport(localName, item, func() *expr { return node(opMember, key, l.expr(value)) }))
	}
	return out
}

func requiredModule(n *syntax.Node) (string, bool) {
	if !n.Is("call_expression") || n.Get("function").String() != "require" || !n.Get("arguments").Item(0).Is("string") {
		return "", false
	}
	return stringText(n.Get("arguments").Item(0)), true
}

func (l *lowerer) exportStatement(n *syntax.Node) []*expr {
	isDefault := n.Find("default") != nil
	if declaration := n.Get("declaration"); declaration != nil {
		return exportDeclared(l.statement(declaration), isDefault)
	}
	if value := n.Get("value"); value.Is("class") {
		return exportDeclared([]*expr{l.classDeclaration("default", value)}, true)
	} else if value != nil {
		return exportDeclared([]*expr{l.definition(value.Get("name").String(), n, func() *expr {
			return node(opDeclare, "let", node(opName, "default"), l.structured(value))
		})}, true)
	}
	if n.Find("=") != nil {
		return []*expr{l.definition("", n, func() *expr {
			return node(opAssign, "", node(opMember, "exports", node(opName, "module")), l.structured(n.Item(0)))
		})}
	}
	return l.exportList(n)
}

func exportDeclared(declarations []*expr, isDefault bool) []*expr {
	out := declarations
	for _, declaration := range declarations {
		if declaration = declaration.bare(); !declaration.is(opDeclare) {
			continue
		}
		declaration.kids[0].boundNames(func(name string) {
			exported := name
			if isDefault {
				exported = "default"
			}
			out = append(out, node(opExport, exported, node(opName, name)))
		})
	}
	return out
}

// exportList binds each name like an import, so that pointing it elsewhere is a change.
func (l *lowerer) exportList(n *syntax.Node) []*expr {
	source := n.Get("source")
	var out []*expr
	export := func(as *syntax.Node, name string) {
		hidden := "export " + keyText(as)
		out = append(out, l.bindImport(hidden, n, func() *expr {
			if source == nil {
				return node(opName, name)
			}
			return l.importOf(stringText(source), name)
		}), node(opExport, keyText(as), node(opName, hidden)))
	}
	switch all, clause := n.Find("namespace_export"), n.Find("export_clause"); {
	case all != nil:
		export(all.Item(0), wholeModule)
	case clause != nil:
		for _, specifier := range clause.Items() {
			export(aliasOf(specifier), keyText(specifier.Get("name")))
		}
	case source != nil:
		out = append(out, node(opExportAll, l.importOf(stringText(source), wholeModule).text))
	}
	return out
}
