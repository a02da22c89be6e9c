package golang

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// references is what resolving a declaration finds.
type references struct {
	refs    []reference
	guesses []mention
	strings []mention
	// spawned are the parts that run in the background, or as another command.
	spawned []span
	// handlers are the functions in it that take a request.
	handlers []span
	// stores are the places where a function is put in a field or a variable.
	stores []store
	// serves are the places that register routes or start a server.
	serves []token.Pos
	// unsupported names a web framework with no adapter that the declaration uses.
	unsupported string
}

type reference struct {
	pos    token.Pos
	target *graph.Def
	object *object
}

type store struct {
	span
	into *object
}

type mention struct {
	pos  token.Pos
	text string
}

// annotations are kept only for the few declarations that are interpreted.
type annotations struct {
	objects map[*ast.Ident]*object
	types   map[ast.Expr]*typ
	// locals are in the order of their declarations.
	locals []*object
	uses   map[*object][]token.Pos
	// stores are the places where a function is put in a local.
	stores []store
}

// resolver walks one declaration, tracking the types of its locals.
type resolver struct {
	*program
	file *file
	references
	// decl is nil when the walk is only to learn a type.
	decl     *declaration
	notes    *annotations
	scope    []*object
	receiver *object
}

// resolve finds a declaration's references, or, given notes, fills those in instead.
func (p *program) resolve(decl *declaration, notes *annotations) {
	r := &resolver{program: p, file: decl.file, notes: notes}
	if notes == nil {
		r.decl = decl
	}
	switch node := decl.node.(type) {
	case *ast.FuncDecl:
		if node.Recv != nil && len(node.Recv.List) > 0 {
			r.declareReceiver(node.Recv.List[0])
		}
		r.function(node.Type, node.Body)
	case *ast.ValueSpec:
		r.expr(node.Type)
		r.exprs(node.Values)
	}
	if notes == nil {
		decl.references = r.references
	}
}

func (r *resolver) declareReceiver(receiver *ast.Field) {
	t := r.evalType(r.file, receiver.Type, nil)
	if t != nil && t.named != nil {
		r.refs = append(r.refs, reference{pos: receiver.Pos(), target: t.named.def})
	}
	for _, name := range receiver.Names {
		r.receiver = r.declare(name, t, nil)
	}
}

func (r *resolver) function(signature *ast.FuncType, body *ast.BlockStmt) {
	defer r.leave(len(r.scope))
	r.expr(signature)
	for _, list := range []*ast.FieldList{signature.Params, signature.Results} {
		if list == nil {
			continue
		}
		for _, parameter := range list.List {
			t := r.evalType(r.file, parameter.Type, nil)
			if body != nil && t.isExternal() && requestTypes[t.external] {
				r.handlers = append(r.handlers, spanOf(body))
			}
			for _, name := range parameter.Names {
				r.declare(name, t, nil)
			}
		}
	}
	if body != nil {
		r.stmts(body.List)
	}
}

func (r *resolver) leave(size int) { r.scope = r.scope[:size] }

func (r *resolver) declare(name *ast.Ident, t *typ, by ast.Stmt) *object {
	o := &object{kind: local, name: name.Name, typ: t, typed: true, declaredBy: by}
	r.scope = append(r.scope, o)
	if r.notes != nil {
		r.notes.objects[name] = o
		r.notes.locals = append(r.notes.locals, o)
	}
	return o
}

func (r *resolver) lookup(name string) *object {
	for _, o := range slices.Backward(r.scope) {
		if o.name == name {
			return o
		}
	}
	return r.file.lookup(name)
}

func (r *resolver) stmts(list []ast.Stmt) {
	defer r.leave(len(r.scope))
	for _, stmt := range list {
		r.stmt(stmt)
	}
}

func (r *resolver) stmt(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case nil:
	case *ast.AssignStmt:
		r.assign(s)
	case *ast.DeclStmt:
		r.declareLocals(s)
	case *ast.LabeledStmt:
		r.stmt(s.Stmt)
	case *ast.BranchStmt:
	case *ast.GoStmt:
		r.spawned = append(r.spawned, spanOf(s.Call.Fun))
		r.expr(s.Call)
	case *ast.RangeStmt:
		r.rangeOver(s)
	case *ast.TypeSwitchStmt:
		r.typeSwitch(s)
	default:
		defer r.leave(len(r.scope))
		r.children(s)
	}
}

func (r *resolver) children(parent ast.Node) {
	ast.Inspect(parent, func(node ast.Node) bool {
		if node == parent {
			return true
		}
		switch n := node.(type) {
		case *ast.Field:
			r.expr(n.Type)
		case ast.Expr:
			r.expr(n)
		case ast.Stmt:
			r.stmt(n)
		default:
			return true
		}
		return false
	})
}

// valueTypes resolves the right side of an assignment to that many names.
func (r *resolver) valueTypes(values []ast.Expr, count int) []*typ {
	types := make([]*typ, max(count, len(values)))
	if len(values) == 1 && count > 1 {
		if call, ok := ast.Unparen(values[0]).(*ast.CallExpr); ok {
			callee := r.call(call)
			for i := range types {
				types[i] = callee.result(i)
			}
			r.note(call, types[0])
			return types
		}
	}
	for i, value := range values {
		types[i] = r.expr(value)
	}
	return types
}

func (r *resolver) assign(s *ast.AssignStmt) {
	types := r.valueTypes(s.Rhs, len(s.Lhs))
	for i, target := range s.Lhs {
		if name, ok := target.(*ast.Ident); ok && s.Tok == token.DEFINE {
			r.noteLocal(r.declare(name, types[i], s), s)
			continue
		} else if ok {
			r.noteLocal(r.lookup(name.Name), s)
		}
		before := len(r.refs)
		r.expr(target)
		if len(r.refs) > before && len(s.Lhs) == len(s.Rhs) {
			if o := r.refs[len(r.refs)-1].object; o != nil && o.name == baseName(target) {
				r.noteAssignment(o, s.Rhs[i])
			}
		}
	}
}

// maxAssignments bounds the search for a setting's value.
const maxAssignments = 4

func (r *resolver) noteAssignment(o *object, value ast.Expr) {
	if o.def != nil && r.typeOf(o).isCallable() {
		r.stores = append(r.stores, store{spanOf(value), o})
	}
	if r.decl != nil && len(o.assigned) < maxAssignments {
		o.assigned = append(o.assigned, assignment{r.decl, value})
	}
}

func (r *resolver) noteLocal(o *object, assignment ast.Stmt) {
	if r.notes != nil && o != nil && o.kind == local && (o.typ == nil || o.typ.isCallable()) {
		r.notes.stores = append(r.notes.stores, store{spanOf(assignment), o})
	}
}

func (r *resolver) declareLocals(s *ast.DeclStmt) {
	group, ok := s.Decl.(*ast.GenDecl)
	if !ok {
		return
	}
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			r.expr(spec.Type)
			r.declare(spec.Name, nil, nil)
		case *ast.ValueSpec:
			types := r.valueTypes(spec.Values, len(spec.Names))
			r.expr(spec.Type)
			for i, name := range spec.Names {
				if spec.Type != nil {
					types[i] = r.evalType(r.file, spec.Type, nil)
				}
				r.noteLocal(r.declare(name, types[i], s), s)
			}
		}
	}
}

func (r *resolver) rangeOver(s *ast.RangeStmt) {
	defer r.leave(len(r.scope))
	over := r.expr(s.X)
	types := []*typ{nil, over.element()}
	if shape := over.shape(); shape != nil {
		types[0] = shape.key
	}
	for i, target := range []ast.Expr{s.Key, s.Value} {
		if name, ok := target.(*ast.Ident); ok && s.Tok == token.DEFINE {
			r.declare(name, types[i], nil)
		} else {
			r.expr(target)
		}
	}
	r.stmts(s.Body.List)
}

func (r *resolver) typeSwitch(s *ast.TypeSwitchStmt) {
	defer r.leave(len(r.scope))
	r.stmt(s.Init)
	r.stmt(s.Assign)
	for _, stmt := range s.Body.List {
		clause, ok := stmt.(*ast.CaseClause)
		if !ok {
			continue
		}
		size := len(r.scope)
		r.exprs(clause.List)
		if assign, ok := s.Assign.(*ast.AssignStmt); ok && len(clause.List) == 1 {
			r.declare(&ast.Ident{Name: baseName(assign.Lhs[0])}, r.evalType(r.file, clause.List[0], nil), nil)
		}
		r.stmts(clause.Body)
		r.leave(size)
	}
}
