package golang

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// piece is a statement, or a row of a table, that may become a definition apart from the
// declaration around it. That keeps a new or edited route from looking like a change to start-up code.
type piece struct {
	span
	node ast.Node
	decl *declaration
	// cut is true once it is to be a definition.
	cut bool
	// mounts is true if it makes or mounts a router.
	mounts bool
	// locals are those that it declares for other pieces.
	locals []*object
	def    *graph.Def
	parent *piece
	holes  []span
}

func (in *interpreter) pieceAt(node ast.Node) *piece {
	decl := in.frame().decl
	if decl.pieces[node] == nil {
		decl.pieces[node] = &piece{span: spanOf(node), node: node, decl: decl}
	}
	return decl.pieces[node]
}

// layout is a declaration's cut pieces, sorted by where they begin, after one for the whole.
type layout []*piece

func layOut(decl *declaration) layout {
	l := layout{{span: spanOf(decl.node), def: decl.def}}
	for _, p := range decl.pieces {
		if p.node == decl.node {
			p.def = decl.def
		} else if p.cut {
			l = append(l, p)
		}
	}
	slices.SortFunc(l[1:], func(a, b *piece) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to)) })
	for i, p := range l[1:] {
		p.parent = l[i]
		for p.parent != l[0] && !p.parent.holds(p.from) {
			p.parent = p.parent.parent
		}
	}
	return l
}

// at returns the innermost piece that holds the position.
func (l layout) at(pos token.Pos) *piece {
	i, _ := slices.BinarySearchFunc(l, pos+1, func(p *piece, pos token.Pos) int { return cmp.Compare(p.from, pos) })
	p := l[max(i-1, 0)]
	for p != l[0] && !p.holds(pos) {
		p = p.parent
	}
	return p
}

// cutLocals also cuts out each declaration, such as `orders := NewOrders(db)`, that serves only pieces.
func cutLocals(decl *declaration) {
	declared := map[ast.Stmt][]*object{}
	for _, o := range decl.notes.locals {
		if o.declaredBy != nil && o.name != "_" && o.name != "err" {
			declared[o.declaredBy] = append(declared[o.declaredBy], o)
		}
	}
	l, cut := layOut(decl), []span{}
	for _, o := range slices.Backward(decl.notes.locals) {
		p := decl.pieces[o.declaredBy]
		if p == nil || p.locals != nil || declared[o.declaredBy] == nil {
			continue
		}
		p.locals = declared[o.declaredBy]
		around := l.at(p.from)
		usedAround := func(pos token.Pos) bool {
			// cut runs backwards through the file, as this loop does.
			i, _ := slices.BinarySearchFunc(cut, pos, func(s span, pos token.Pos) int { return cmp.Compare(pos, s.from) })
			return l.at(pos) == around && (i == len(cut) || !cut[i].holds(pos))
		}
		if !p.cut && !slices.ContainsFunc(p.locals, func(o *object) bool { return slices.ContainsFunc(decl.notes.uses[o], usedAround) }) {
			p.cut, cut = true, append(cut, p.span)
		}
	}
}

// connect gives the graph a declaration, its pieces and their references.
func (p *program) connect(decl *declaration) {
	if len(decl.pieces) > 0 {
		cutLocals(decl)
	}
	l := layOut(decl)
	p.definePieces(decl, l)
	// What starts the server is start-up code, whichever goroutine or command it runs in.
	spawned := slices.DeleteFunc(slices.Clone(decl.spawned), decl.wiresWithin)
	if p.gatewayMethods[decl.object] {
		decl.unsupported = ""
	}
	for _, ref := range decl.refs {
		if p.dispatches(decl, ref) {
			continue
		}
		if holdsAny(spawned, ref.pos) && !holdsAny(decl.handlers, ref.pos) {
			p.b.Spawn(l.at(ref.pos).def, ref.target)
		} else {
			p.b.Refer(l.at(ref.pos).def, ref.target)
		}
	}
	p.connectStores(decl, l)
	for _, guess := range decl.guesses {
		p.b.Guess(l.at(guess.pos).def, guess.text)
	}
	for _, literal := range decl.strings {
		def := l.at(literal.pos).def
		def.Strings = append(def.Strings, literal.text)
	}
	if decl.registers || len(decl.serves) > 0 || decl.unsupported != "" {
		p.b.Serve(decl.def)
	}
	if decl.registers || decl.def.Name == "main" {
		p.b.Load(decl.def, decl.file.pkg.loading)
	}
	if decl.unsupported != "" {
		p.b.Everywhere(decl.def, "code built on "+decl.unsupported+", whose routes loadgate cannot find")
	}
}

func holdsAny(spans []span, pos token.Pos) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return s.holds(pos) })
}

// connectStores lets whoever uses a field or a variable reach the functions that are put in it.
func (p *program) connectStores(decl *declaration, l layout) {
	stores := decl.stores
	if len(l) > 1 {
		stores = slices.Concat(stores, decl.notes.stores)
	}
	if len(stores) == 0 {
		return
	}
	refs := slices.SortedStableFunc(slices.Values(decl.refs), func(a, b reference) int { return cmp.Compare(a.pos, b.pos) })
	for _, s := range stores {
		// A piece already leads to just the routes that it is for.
		if in := l.at(s.from); in != l[0] && (s.into.kind != local || in.from == s.from) {
			continue
		}
		if s.into.def == nil {
			s.into.def = &graph.Def{Name: s.into.name, Kind: graph.Setup}
			for _, pos := range decl.notes.uses[s.into] {
				if user := l.at(pos); user != l.at(s.from) {
					p.b.Refer(user.def, s.into.def)
				}
			}
		}
		first, _ := slices.BinarySearchFunc(refs, s.from, func(r reference, pos token.Pos) int { return cmp.Compare(r.pos, pos) })
		for _, ref := range refs[first:] {
			if !s.holds(ref.pos) {
				break
			}
			p.b.Refer(s.into.def, ref.target)
		}
	}
}

func (p *program) definePieces(decl *declaration, l layout) {
	if len(l) == 1 {
		return
	}
	for _, part := range l[1:] {
		part.parent.holes = append(part.parent.holes, part.span)
	}
	decl.def.Hash = decl.file.define("", l[0].span, l[0].holes...).Hash
	for _, part := range l[1:] {
		part.def = decl.file.define("", part.span, part.holes...)
		p.b.Add(part.def)
		if len(part.locals) > 0 && !part.mounts {
			part.def.Name = part.locals[0].name
			if !holdsFunction(part.node) {
				part.def.Kind = graph.Setup
			}
		}
		// A statement that wires still runs as part of its function, whether or not a route needs it.
		if part.locals != nil {
			p.b.Load(part.parent.def, part.def)
		}
	}
	for _, part := range l[1:] {
		for _, o := range part.locals {
			for _, pos := range decl.notes.uses[o] {
				if user := l.at(pos); !part.mounts && user != l[0] {
					p.b.Refer(user.def, part.def)
				}
			}
		}
	}
}

// fewPaths is how many paths a statement may register directly and still count as their handler.
const fewPaths = 3

func (rs *registrations) emit(b *graph.Builder) {
	rs.markShared()
	for _, r := range rs.list {
		var defs []*graph.Def
		for _, p := range r.pieces {
			defs = append(defs, p.def)
		}
		switch r.does {
		case route:
			r.emitRoute(b, defs)
		case mount:
			b.Mount(r.router.node, r.child.node, graph.Mount{Prefix: r.path.text, With: defs})
		case use:
			for _, def := range defs {
				b.Use(r.router.node, graph.Middleware{Def: def, OnlyLater: r.router.ordered})
			}
		default:
		}
		// If it turns out to wrap no route, the routes were not all found.
		if r.does != route {
			for _, def := range defs {
				b.Serve(def)
			}
		}
	}
}

// markShared makes set-up code of the statements that lead to many routes.
func (rs *registrations) markShared() {
	paths := map[*piece]int{}
	for _, r := range rs.list {
		for i, p := range r.pieces {
			if r.does != route || p.def == nil {
				continue
			}
			if paths[p]++; paths[p] > fewPaths || paths[p] > 1 && i < len(r.pieces)-1 {
				p.def.Kind = graph.Setup
			}
		}
	}
}

func (r *registration) emitRoute(b *graph.Builder, defs []*graph.Def) {
	if r.operation != nil {
		b.Route(r.router.node, graph.Route{OperationID: r.operation.name, Handlers: append([]*graph.Def{r.operation.def}, defs...)})
		return
	}
	if !r.path.isText() {
		for i, def := range defs {
			if def.Kind != graph.Setup || i == len(defs)-1 {
				b.Everywhere(def, "a route whose path is not known until the service runs")
			}
		}
		return
	}
	// The route is declared by the innermost piece that is its alone.
	own := defs[len(defs)-1]
	for _, def := range defs {
		if def.Kind != graph.Setup {
			own = def
		}
	}
	methods := r.methods
	if len(methods) == 0 {
		methods = []string{""}
	}
	for _, method := range methods {
		b.Route(r.router.node, graph.Route{
			Method: method, Path: r.path.text, KeepSlash: r.router.keepsSlash, Handlers: defs, File: own.File, Line: own.First,
		})
	}
}
