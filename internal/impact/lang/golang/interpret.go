package golang

import (
	"go/ast"
	"go/token"
	"slices"
)

const (
	maxCallDepth = 24
	// maxSteps bounds the statements that one entry point may run.
	maxSteps = 2_000_000
)

// interpreter runs wiring code over values that are known only in part. It takes every branch, and
// goes round a loop once for each element that it knows, or else once.
type interpreter struct {
	*program
	registrations
	// stored holds packages' variables, and the last router put in each field of any instance.
	stored map[*object]value
	frames []*frame
	// statements are the simple statements that are under way, outermost first.
	statements []*piece
	steps      int
	defaultMux *router
}

// frame is one call of a declaration. Its function literals share it.
type frame struct {
	decl   *declaration
	locals map[*object]value
	result value
	// closures are the literals that wire and have not been called yet.
	closures []*ast.FuncLit
}

func (in *interpreter) runRoot(decl *declaration) {
	in.steps = 0
	if decl.kind == function {
		in.callDeclaration(decl, value{}, nil)
	} else {
		in.global(decl.object)
	}
}

func (in *interpreter) newFrame(decl *declaration) *frame {
	in.annotate(decl)
	return &frame{decl: decl, locals: map[*object]value{}}
}

func (in *interpreter) frame() *frame { return in.frames[len(in.frames)-1] }

// within runs work in a frame, then the wiring literals that were handed to code that is not followed.
func (in *interpreter) within(f *frame, work func()) {
	if len(in.frames) >= maxCallDepth {
		in.b.Limit("route set-up that is nested too deeply to follow")
		return
	}
	reentered := slices.Contains(in.frames, f)
	in.frames = append(in.frames, f)
	work()
	for !reentered && len(f.closures) > 0 {
		in.callLiteral(f.closures[0], f, nil)
	}
	in.frames = in.frames[:len(in.frames)-1]
}

func (in *interpreter) callDeclaration(decl *declaration, receiver value, args []value) value {
	fn, ok := decl.node.(*ast.FuncDecl)
	if !ok || fn.Body == nil || slices.ContainsFunc(in.frames, func(f *frame) bool { return f.decl == decl }) {
		return value{}
	}
	f := in.newFrame(decl)
	in.within(f, func() {
		decl.interpreted = true
		in.bind(fn.Recv, []value{receiver})
		in.bind(fn.Type.Params, args)
		in.block(fn.Body.List)
		if results := fn.Type.Results; results.NumFields() > 0 && len(results.List[0].Names) > 0 {
			f.result = f.result.or(f.locals[decl.notes.objects[results.List[0].Names[0]]])
		}
	})
	return f.result
}

func (in *interpreter) callLiteral(literal *ast.FuncLit, f *frame, args []value) (result value) {
	f.closures = slices.DeleteFunc(f.closures, func(l *ast.FuncLit) bool { return l == literal })
	in.within(f, func() {
		outer := f.result
		f.result = value{}
		in.bind(literal.Type.Params, args)
		in.block(literal.Body.List)
		result, f.result = f.result, outer
	})
	return result
}

func (in *interpreter) bind(parameters *ast.FieldList, args []value) {
	if parameters == nil {
		return
	}
	f := in.frame()
	for _, parameter := range parameters.List {
		_, variadic := parameter.Type.(*ast.Ellipsis)
		for i := range max(1, len(parameter.Names)) {
			var v value
			if variadic {
				v = value{list: args}
			} else if len(args) > 0 {
				v, args = args[0], args[1:]
			}
			if i < len(parameter.Names) {
				f.locals[f.decl.notes.objects[parameter.Names[i]]] = v
			}
		}
	}
}

func (in *interpreter) block(list []ast.Stmt) {
	for _, stmt := range list {
		in.run(stmt)
	}
}

func (in *interpreter) run(stmt ast.Stmt) {
	in.b.StopIfCancelled()
	if in.steps++; in.steps > maxSteps {
		in.b.Limit("route set-up that is too intricate to follow")
		return
	}
	switch s := stmt.(type) {
	case *ast.BlockStmt:
		in.block(s.List)
	case *ast.LabeledStmt:
		in.run(s.Stmt)
	case *ast.IfStmt:
		in.run(s.Init)
		if !in.isFalse(s.Cond) {
			in.run(s.Body)
		}
		in.run(s.Else)
	case *ast.ForStmt:
		in.run(s.Body)
	case *ast.RangeStmt:
		in.loop(s)
	case *ast.SwitchStmt:
		in.run(s.Init)
		in.run(s.Body)
	case *ast.TypeSwitchStmt:
		in.run(s.Body)
	case *ast.CaseClause:
		in.block(s.Body)
	case *ast.ExprStmt, *ast.AssignStmt, *ast.DeclStmt, *ast.ReturnStmt, *ast.GoStmt:
		in.statements = append(in.statements, in.pieceAt(s))
		in.runSimple(s)
		in.statements = in.statements[:len(in.statements)-1]
	}
}

// isFalse sees through `if r == nil { r = NewRouter() }` and `if prefix != "" { … }`.
func (in *interpreter) isFalse(condition ast.Expr) bool {
	comparison, ok := condition.(*ast.BinaryExpr)
	if !ok {
		in.eval(condition)
		return false
	}
	left, right := in.eval(comparison.X), in.eval(comparison.Y)
	if left.exact && right.exact && (comparison.Op == token.EQL || comparison.Op == token.NEQ) && right.text == "" && left.text != "" {
		return comparison.Op == token.EQL
	}
	return comparison.Op == token.EQL && baseName(comparison.Y) == "nil" && left.router != nil && !left.router.assumed
}

func (in *interpreter) runSimple(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.ExprStmt:
		in.eval(s.X)
	case *ast.GoStmt:
		in.eval(s.Call)
	case *ast.ReturnStmt:
		for _, result := range s.Results {
			in.frame().result = in.frame().result.or(in.eval(result))
		}
	case *ast.AssignStmt:
		for i, expr := range s.Rhs[:min(len(s.Rhs), len(s.Lhs))] {
			v := in.eval(expr)
			if s.Tok == token.ADD_ASSIGN {
				v = concat(in.eval(s.Lhs[i]), v)
			}
			in.assign(s.Lhs[i], v, s.Tok == token.DEFINE)
		}
	case *ast.DeclStmt:
		ast.Inspect(s, func(node ast.Node) bool {
			spec, ok := node.(*ast.ValueSpec)
			if ok {
				for i, expr := range spec.Values[:min(len(spec.Values), len(spec.Names))] {
					in.assign(spec.Names[i], in.eval(expr), true)
				}
			}
			return !ok
		})
	}
}

// assign keeps a known value rather than an unknown one: the known one is usually the default.
func (in *interpreter) assign(target ast.Expr, v value, declares bool) {
	f := in.frame()
	switch t := target.(type) {
	case *ast.Ident:
		if o := f.decl.notes.objects[t]; o == nil || o.kind != local {
			in.store(o, v)
		} else if declares || v.known() || !f.locals[o].known() {
			f.locals[o] = v
		}
	case *ast.SelectorExpr:
		if owner := in.eval(t.X); owner.fields != nil && v.known() {
			owner.fields[t.Sel.Name] = v
		}
		in.store(f.decl.notes.objects[t.Sel], v)
	}
}

func (in *interpreter) store(o *object, v value) {
	if o == nil || !v.known() || o.kind == field && v.router == nil {
		return
	}
	if before := in.stored[o].router; before != nil && before.assumed && v.router != nil {
		in.mount(v.router, before, "", nil)
	}
	in.stored[o] = v
}

func (in *interpreter) loop(s *ast.RangeStmt) {
	if !in.frame().decl.wiresWithin(spanOf(s)) && in.frame().decl.wires && !in.mentionsRouter(s.Body) {
		return
	}
	over := in.evalTable(s.X)
	if len(over.list) == 0 {
		over.list = []value{{}}
	}
	for i, element := range over.list {
		var key value
		if i < len(over.keys) {
			key = over.keys[i]
		}
		element.from = slices.Concat(over.from, element.from)
		in.assign(s.Key, key, true)
		in.assign(s.Value, element, true)
		in.run(s.Body)
	}
}

// mentionsRouter finds a loop that registers through an interface or a function value.
func (in *interpreter) mentionsRouter(node ast.Node) (found bool) {
	f := in.frame()
	ast.Inspect(node, func(n ast.Node) bool {
		if name, ok := n.(*ast.Ident); ok {
			o := f.decl.notes.objects[name]
			found = found || o != nil && (f.locals[o].router != nil || dialectOf(o.typ) != nil)
		}
		return !found
	})
	return found
}
