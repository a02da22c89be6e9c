package golang

import (
	"go/ast"
	"go/token"
	"slices"
)

// wiring is a declaration's part in setting up the server.
type wiring struct {
	// wires is true if it registers routes or listens, or refers to something that does.
	wires bool
	// wiringAt lists the places where it does so.
	wiringAt         []token.Pos
	callers, callees []*declaration
	interpreted      bool
	// registers is true if a route, a mount or middleware was registered while it ran.
	registers bool
	notes     *annotations
	pieces    map[ast.Node]*piece
}

// interpret runs the wiring code from the top down, starting with the programs' entry points. A
// function that they do not call runs only if it leads to routes that have not been seen: that finds
// what a dependency injector calls, and passes over unused variants that would repeat routes.
func (p *program) interpret() *registrations {
	wired := p.markWiring()
	in := &interpreter{program: p, stored: map[*object]value{}}
	var queue []*declaration
	queued := map[*declaration]bool{}
	add := func(decls []*declaration, admit func(*declaration) bool) {
		for _, decl := range decls {
			if !queued[decl] && admit(decl) {
				queued[decl], queue = true, append(queue, decl)
			}
		}
	}
	isEntry := func(d *declaration) bool { return d.def.Name == "init" || d.def.Name == "main" }
	for _, admit := range []func(*declaration) bool{
		func(d *declaration) bool { return d.def.Name == "init" },
		isEntry,
		func(d *declaration) bool { return len(d.callers) == 0 },
		func(*declaration) bool { return true },
	} {
		for add(wired, admit); len(queue) > 0; queue = queue[1:] {
			decl := queue[0]
			if !decl.interpreted && (isEntry(decl) || leadsToUnseen(decl, map[*declaration]bool{})) {
				in.runRoot(decl)
			}
			add(decl.callees, func(*declaration) bool { return true })
		}
	}
	return &in.registrations
}

func leadsToUnseen(decl *declaration, visited map[*declaration]bool) bool {
	if visited[decl] || decl.interpreted {
		return false
	}
	visited[decl] = true
	return len(decl.serves) > 0 || slices.ContainsFunc(decl.callees, func(d *declaration) bool { return leadsToUnseen(d, visited) })
}

// markWiring returns the declarations that wire, in source order.
func (p *program) markWiring() []*declaration {
	type use struct {
		by  *declaration
		pos token.Pos
	}
	users, abstracts := map[*object][]use{}, map[*object][]*object{}
	var queue []*declaration
	for _, decl := range p.declarations {
		for _, ref := range decl.refs {
			if o := ref.object; o != nil && (o.kind == function || o.kind == variable) {
				if users[o] == nil && len(o.implementations) <= maxCandidates {
					for _, implementation := range o.implementations {
						abstracts[implementation] = append(abstracts[implementation], o)
					}
				}
				users[o] = append(users[o], use{decl, ref.pos})
			}
		}
		if decl.wiringAt = slices.Clip(decl.serves); len(decl.serves) > 0 {
			decl.wires, queue = true, append(queue, decl)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		callee := queue[0]
		if callee.kind == variable && !holdsFunction(callee.node) {
			continue // a package's router: using it is not in itself wiring
		}
		for _, o := range append(abstracts[callee.object], callee.object) {
			for _, u := range users[o] {
				u.by.wiringAt, u.by.callees = append(u.by.wiringAt, u.pos), append(u.by.callees, callee)
				callee.callers = append(callee.callers, u.by)
				if !u.by.wires {
					u.by.wires, queue = true, append(queue, u.by)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.declarations), func(d *declaration) bool { return !d.wires })
}

func holdsFunction(node ast.Node) (found bool) {
	ast.Inspect(node, func(n ast.Node) bool {
		_, literal := n.(*ast.FuncLit)
		found = found || literal
		return !found
	})
	return found
}

func (d *declaration) wiresWithin(part span) bool { return slices.ContainsFunc(d.wiringAt, part.holds) }

func (p *program) annotate(decl *declaration) {
	if decl.notes == nil {
		decl.notes = &annotations{objects: map[*ast.Ident]*object{}, types: map[ast.Expr]*typ{}, uses: map[*object][]token.Pos{}}
		decl.pieces = map[ast.Node]*piece{}
		p.resolve(decl, decl.notes)
	}
}
