package python

import (
	"context"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

var pythonGrammar = syntax.NewGrammar(grammar.Language())

type parser struct {
	file  *file
	at    *site
	order int32
	// apart holds the nodes that count towards a unit of their own, or towards none.
	apart map[*syntax.Node]bool
	guard guard
}

// guard stands for the conditions and loops around a statement. At the top level and in a class
// they have no unit: each statement under them takes their hash and their expressions.
type guard struct {
	conditional bool
	// script is true under `if __name__ == "__main__"`.
	script bool
	hash   uint64
	exprs  []*expr
}

func parse(ctx context.Context, path string, src []byte) (*file, error) {
	f := &file{path: path, module: modulePath(path), attributes: set{}}
	f.top = &scope{file: f}
	p := parser{file: f, at: &site{scope: f.top}, apart: map[*syntax.Node]bool{}}
	return f, pythonGrammar.Read(ctx, src, p.block)
}

func (p *parser) inFunction() bool { return p.at.scope.function != nil }

func (p *parser) block(n *syntax.Node) {
	if n == nil {
		return
	}
	for _, statement := range n.Children {
		if statement.Named {
			p.statement(statement)
		}
	}
}

func (p *parser) statement(n *syntax.Node) {
	switch n.Kind {
	case "import_statement", "import_from_statement":
		p.apart[n] = true
		p.importStatement(n)
	case "function_definition", "class_definition", "decorated_definition":
		p.apart[n] = true
		p.definition(n)
	case "if_statement", "for_statement", "while_statement", "try_statement", "with_statement", "match_statement":
		p.compound(n)
	case "pass_statement":
		p.apart[n] = true
	default:
		switch {
		case isDocstring(n):
			p.apart[n] = true
		case p.inFunction():
			p.simple(n)
		default:
			p.topLevel(n)
		}
	}
}

func isDocstring(n *syntax.Node) bool {
	return n.Kind == "expression_statement" && len(n.Children) == 1 &&
		n.Children[0].Is("string", "concatenated_string") && n.Children[0].Find("interpolation") == nil
}

// within runs read with a new unit for the node, and then hashes what read did not set apart.
func (p *parser) within(n *syntax.Node, name string, read func(*unit)) {
	outer := p.at
	u := &unit{def: graph.Def{Name: name, File: p.file.path, First: n.First, Last: n.Last}, outer: outer.unit}
	u.exprs = append(u.exprs, p.guard.exprs...)
	p.file.units = append(p.file.units, u)
	p.at = &site{u, outer.scope}
	read(u)
	u.def.Hash = syntax.Hash(p.isApart, n) ^ p.guard.hash
	p.at = outer
}

// isApart is asked about every node, so it looks up only calls and statements.
func (p *parser) isApart(n *syntax.Node) bool {
	return (n.Kind == "call" || n.Parent.Kind == "block") && p.apart[n]
}

// qualified gives a name as it is shown in chains.
func (p *parser) qualified(name string) string {
	if class := p.at.scope.class; class != nil {
		return class.unit.def.Name + "." + name
	}
	return name
}

func (p *parser) bind(b *binding) *binding {
	s := p.at.scope
	if s.names == nil {
		s.names = map[string][]*binding{}
	}
	b.scope, b.order, b.always = s, p.order, !p.guard.conditional
	if b.unit == nil {
		b.unit = p.at.unit
	}
	p.order++
	s.names[b.name] = append(s.names[b.name], b)
	if s.class != nil {
		s.class.members = append(s.class.members, b)
	}
	return b
}

// keep adds an expression to those that the current unit evaluates.
func (p *parser) keep(e *expr) *expr {
	if e != nil {
		p.at.unit.exprs = append(p.at.unit.exprs, e)
	}
	return e
}

// topLevel reads a simple statement of a module or a class, which is a unit of its own.
func (p *parser) topLevel(n *syntax.Node) {
	p.apart[n] = true
	target := n.Item(0).Get("left")
	if n.Kind == "type_alias_statement" {
		target = n.Item(0).Item(0)
	}
	declares := n.Item(0).Is("assignment", "augmented_assignment", "type") && !target.Is("attribute", "subscript")
	name := ""
	if declares && target.Is("identifier") {
		name = p.qualified(target.Text)
	}
	p.within(n, name, func(u *unit) {
		u.runs = !declares && !p.guard.script
		if right := n.Item(0).Get("right"); declares && p.at.scope.class == nil && right.Is("call") && opensResource(right.Get("function").String()) {
			u.def.Kind = graph.Setup
		}
		p.simple(n)
	})
}

// opensResource recognises the making of a pool or a client, whose settings concern every route.
func opensResource(callee string) bool {
	name := strings.ToLower(lastPart(callee))
	return hasAnySuffix(name, "engine", "pool", "client", "sessionmaker", "scoped_session", "connect", "redis", "database", "sqlalchemy", "from_url")
}

func (p *parser) compound(n *syntax.Node) {
	outer := p.guard
	defer func() { p.guard = outer }()
	p.guard.conditional = true
	if p.inFunction() {
		p.clauses(n)
		return
	}
	p.apart[n] = true
	if strings.Contains(n.Get("condition").String(), "__main__") {
		p.guard.script = true
	}
	// The header's expressions need a unit while they are read, though it joins no graph.
	at := p.at
	p.at = &site{&unit{}, at.scope}
	p.clauses(n)
	p.at = at
}

// clauses reads a compound statement: its header, its blocks, and its further clauses.
func (p *parser) clauses(n *syntax.Node) {
	for _, child := range n.Children {
		switch {
		case !child.Named, n.Kind == "for_statement" && child.Field == "right":
		case child.Kind == "block" && n.Kind != "match_statement":
			p.guarded(n, child)
		case child.Kind == "block", strings.HasSuffix(child.Kind, "_clause") && child.Kind != "with_clause" && child.Kind != "if_clause":
			p.clauses(child)
		case n.Kind == "for_statement" && child.Field == "left":
			p.assign(child, &expr{kind: elementExpr, of: p.keep(p.expression(n.Get("right")))}, nil)
		default:
			p.keep(p.expression(child))
		}
	}
}

func (p *parser) guarded(clause, block *syntax.Node) {
	outer := p.guard
	if !p.inFunction() {
		header := clause
		if strings.HasSuffix(clause.Kind, "_clause") {
			header = clause.Parent
		}
		p.guard.hash = 31*outer.hash + syntax.HashText(clause.Kind) + syntax.Hash(func(n *syntax.Node) bool { return n.Kind == "block" }, header, clause)
		p.guard.exprs = slices.Concat(outer.exprs, p.at.unit.exprs)
	}
	p.block(block)
	p.guard = outer
}
