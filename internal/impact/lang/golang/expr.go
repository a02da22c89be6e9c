package golang

import (
	"cmp"
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

func words(text string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		members[word] = true
	}
	return members
}

var (
	// genericPackages hand back the types that they are given.
	genericPackages = words(`slices maps cmp iter sync github.com/samber/lo github.com/samber/do golang.org/x/exp/slices golang.org/x/exp/maps`)
	// schedulers are the dependencies' functions and methods that run their argument later.
	schedulers = words(`Go AfterFunc AddFunc AddJob NewTask`)
	// commandFields hold what a command of cobra or urfave/cli does.
	commandFields = words(`Run RunE Action`)
)

func (r *resolver) exprs(list []ast.Expr) {
	for _, expr := range list {
		r.expr(expr)
	}
}

// expr records an expression's references and returns its type.
func (r *resolver) expr(expr ast.Expr) *typ {
	if expr == nil {
		return nil
	}
	return r.note(expr, r.infer(expr))
}

func (r *resolver) note(expr ast.Expr, t *typ) *typ {
	if r.notes != nil && t != nil {
		r.notes.types[expr] = t
	}
	return t
}

func (r *resolver) infer(expr ast.Expr) *typ {
	switch e := expr.(type) {
	case *ast.Ident:
		o := r.lookup(e.Name)
		if o != nil && o == r.receiver && o.typ != nil && o.typ.named != nil {
			r.refs = append(r.refs, reference{pos: e.Pos(), target: o.typ.named.whole})
		}
		return r.use(e, o)
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil && isString(e) && graph.MayNameFile(text) {
			r.strings = append(r.strings, mention{e.Pos(), text})
		}
		return opaque
	case *ast.SelectorExpr:
		return r.selector(e)
	case *ast.CallExpr:
		return r.call(e).result(0)
	case *ast.CompositeLit:
		return r.composite(e, nil)
	case *ast.FuncLit:
		r.function(e.Type, e.Body)
		return r.evalSignature(r.file, e.Type)
	case *ast.ParenExpr:
		return r.expr(e.X)
	case *ast.StarExpr:
		return r.expr(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.ARROW {
			return r.expr(e.X).element()
		}
		return r.expr(e.X)
	case *ast.BinaryExpr:
		defer r.expr(e.Y)
		return r.expr(e.X)
	case *ast.IndexExpr:
		t := r.expr(e.X)
		r.expr(e.Index)
		if shape := t.shape(); shape != nil && shape.results != nil {
			return t
		}
		return t.element()
	case *ast.SliceExpr:
		r.exprs([]ast.Expr{e.Low, e.High, e.Max})
		return r.expr(e.X)
	case *ast.TypeAssertExpr:
		r.exprs([]ast.Expr{e.X, e.Type})
		return r.evalType(r.file, e.Type, nil)
	}
	r.children(expr)
	return nil
}

func (r *resolver) use(name *ast.Ident, o *object) *typ {
	if o == nil {
		return nil
	}
	if r.notes != nil {
		r.notes.objects[name] = o
		r.notes.uses[o] = append(r.notes.uses[o], name.Pos())
	}
	switch {
	case o.kind == typeName:
		r.refs = append(r.refs, reference{name.Pos(), o.whole, o})
	case o.def != nil:
		r.refs = append(r.refs, reference{name.Pos(), o.def, o})
	}
	return r.typeOf(o)
}

func (r *resolver) selector(e *ast.SelectorExpr) *typ {
	var on *typ
	if name, ok := e.X.(*ast.Ident); ok {
		o := r.lookup(name.Name)
		on = r.note(name, r.use(name, o))
		if o == nil {
			return opaque // a package whose name is not the end of its path
		} else if o.kind == imported {
			return r.qualified(o, e.Sel)
		}
	} else {
		on = r.expr(e.X)
	}
	found, outer := r.member(on, e.Sel.Name, 0)
	if found != nil {
		return r.use(e.Sel, found)
	}
	if d := dialectOf(outer); d != nil && d.methods[e.Sel.Name].does != nothing {
		r.serves = append(r.serves, e.Pos())
		return &typ{results: []*typ{outer}}
	}
	if outer != nil && token.IsExported(e.Sel.Name) {
		if listeners[outer.external+"."+e.Sel.Name] {
			r.serves = append(r.serves, e.Pos())
		}
		return opaque
	}
	r.guesses = append(r.guesses, mention{e.Sel.Pos(), guessKey(r.file, e.Sel.Name)})
	return nil
}

func (r *resolver) qualified(from *object, name *ast.Ident) *typ {
	if from.pkg != nil && from.pkg.scope[name.Name] != nil {
		return r.use(name, from.pkg.scope[name.Name])
	}
	full := from.path + "." + name.Name
	if from.framework != "" || grpcServer[full] {
		r.unsupported = cmp.Or(from.framework, from.path)
	}
	if d := constructors[full]; d != nil {
		r.serves = append(r.serves, name.Pos())
		return &typ{results: []*typ{r.externalType(d.types[0])}}
	}
	if listeners[full] || isGeneratedRegistration(from, name.Name) {
		r.serves = append(r.serves, name.Pos())
	}
	if from.pkg != nil || from.missing || genericPackages[from.path] {
		return nil
	}
	return r.externalType(full)
}

// call returns the type of what is called.
func (r *resolver) call(e *ast.CallExpr) *typ {
	before := len(r.refs)
	callee := r.expr(e.Fun)
	name := baseName(e.Fun)
	converts := len(r.refs) > before && r.refs[len(r.refs)-1].object.isType(name)
	if (callee == nil || callee.isExternal()) && schedulers[name] {
		r.spawned = append(r.spawned, span{e.Lparen, e.Rparen})
	}
	var first *typ
	for i, argument := range e.Args {
		if t := r.expr(argument); i == 0 {
			first = t
		}
	}
	_, plain := e.Fun.(*ast.Ident)
	switch builtin := plain && callee == nil; {
	case converts, isConversionTarget(e.Fun):
		return &typ{results: []*typ{r.evalType(r.file, e.Fun, nil)}}
	case builtin && (name == "new" || name == "make") && len(e.Args) > 0:
		return &typ{results: []*typ{r.evalType(r.file, e.Args[0], nil)}}
	case builtin && name == "append":
		return &typ{results: []*typ{first}}
	}
	return callee
}

func (o *object) isType(name string) bool { return o != nil && o.kind == typeName && o.name == name }

// composite takes the type that an enclosing literal implies.
func (r *resolver) composite(e *ast.CompositeLit, t *typ) *typ {
	if e.Type != nil {
		r.expr(e.Type)
		t = r.evalType(r.file, e.Type, nil)
	}
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			r.compositeKey(t, pair)
			element = pair.Value
		}
		if inner, ok := element.(*ast.CompositeLit); ok {
			r.note(inner, r.composite(inner, t.element()))
		} else {
			r.expr(element)
		}
	}
	return t
}

func (r *resolver) compositeKey(t *typ, pair *ast.KeyValueExpr) {
	name, plain := pair.Key.(*ast.Ident)
	switch shape := t.shape(); {
	case plain && shape != nil && shape.members[name.Name] != nil:
		r.use(name, shape.members[name.Name])
		r.noteAssignment(shape.members[name.Name], pair.Value)
	case plain && shape.isExternal():
		if commandFields[name.Name] {
			r.spawned = append(r.spawned, spanOf(pair.Value))
		}
		// The type may be a map, whose keys are constants.
		if o := r.lookup(name.Name); o != nil && o.kind == variable {
			r.use(name, o)
		}
	default:
		r.expr(pair.Key)
	}
}
