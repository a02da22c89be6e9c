package golang

import (
	"go/ast"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// value is what the interpreter knows about an expression. The zero value is unknown.
type value struct {
	// text is a string. Unless exact, an unknown beginning, usually a configured prefix, is missing.
	text  string
	exact bool

	router *router
	// building is a gorilla/mux route that further calls refine.
	building *registration

	// function, with its receiver, or literal, with its frame, is something to call.
	function *object
	receiver *value
	literal  *ast.FuncLit
	frame    *frame

	// named is the dynamic type, when it is one of the program's own.
	named      *object
	fields     map[string]value
	keys, list []value

	// from lists the rows of tables, and the wrapping statements, that the value came through.
	from []*piece
}

func text(s string) value { return value{text: s, exact: true} }

func (v value) isText() bool { return v.exact || v.text != "" }

func (v value) known() bool {
	return v.isText() || v.router != nil || v.function != nil || v.literal != nil || v.named != nil || v.fields != nil || v.list != nil
}

// or chooses between the values of two branches.
func (v value) or(other value) value {
	if !v.known() || v.exact && v.text == "" && other.known() || v.router == nil && other.router != nil {
		return other
	}
	return v
}

// maxSize bounds a value that the code keeps doubling.
const maxSize = 10_000

func (v value) isTooLarge() bool { return len(v.text)+len(v.list)+len(v.from) > maxSize }

func concat(a, b value) value {
	if !b.exact && (a.text != "" || b.text == "") && !strings.HasSuffix(a.text, " ") {
		return value{}
	}
	return value{text: a.text + b.text, exact: a.exact && b.exact, from: slices.Concat(a.from, b.from)}
}

// served returns the router behind a handler: the value itself, or one that its struct holds.
func (v value) served() *router {
	if v.router != nil {
		return v.router
	}
	for _, name := range slices.Sorted(maps.Keys(v.fields)) {
		if r := v.fields[name].router; r != nil {
			return r
		}
	}
	return nil
}

func (in *interpreter) eval(expr ast.Expr) value {
	if v := in.evalUnbounded(expr); !v.isTooLarge() {
		return v
	}
	return value{}
}

func (in *interpreter) evalUnbounded(expr ast.Expr) value {
	f := in.frame()
	switch e := expr.(type) {
	case *ast.BasicLit:
		if s, err := strconv.Unquote(e.Value); err == nil && isString(e) {
			return text(s)
		}
		return value{}
	case *ast.Ident:
		return in.read(f.decl.notes.objects[e])
	case *ast.SelectorExpr:
		return in.evalSelector(e)
	case *ast.CallExpr:
		return in.call(e, false)
	case *ast.CompositeLit:
		return in.evalComposite(e)
	case *ast.FuncLit:
		if f.decl.wiresWithin(spanOf(e)) && !slices.Contains(f.closures, e) {
			f.closures = append(f.closures, e)
		}
		return value{literal: e, frame: f}
	case *ast.ParenExpr:
		return in.eval(e.X)
	case *ast.StarExpr:
		return in.eval(e.X)
	case *ast.UnaryExpr:
		return in.eval(e.X)
	case *ast.TypeAssertExpr:
		return in.eval(e.X)
	case *ast.IndexExpr:
		if v := in.eval(e.X); v.function != nil {
			return v
		}
	case *ast.BinaryExpr:
		if left, right := in.eval(e.X), in.eval(e.Y); e.Op == token.ADD {
			return concat(left, right)
		}
	}
	return value{}
}

func (in *interpreter) read(o *object) value {
	switch {
	case o == nil:
	case o.kind == function:
		return value{function: o}
	case o.kind == variable:
		return in.global(o)
	case o.kind == local:
		locals := in.frame().locals
		if d := dialectOf(o.typ); d != nil && locals[o].router == nil && locals[o].building == nil {
			locals[o] = value{router: assumedRouter(d)}
		}
		return locals[o]
	}
	return value{}
}

// global evaluates a package's variable, or a field of an unknown instance, when it is first read.
func (in *interpreter) global(o *object) value {
	if v, done := in.stored[o]; done {
		return v
	}
	in.stored[o] = value{}
	// Whoever happens to read it first has no part in the routes that its initialiser registers.
	statements := in.statements
	in.statements = nil
	var v value
	if o.value != nil {
		v = in.evalIn(o.decl, o.value)
		o.decl.interpreted = true
	}
	if t := in.typeOf(o); !v.known() && dialectOf(t) != nil {
		v = value{router: assumedRouter(dialectOf(t))}
	} else if v.text == "" && t.shape().isExternal() && t.shape().external == "string" {
		v = v.or(in.setting(o))
	}
	in.statements = statements
	in.stored[o] = in.stored[o].or(v)
	return in.stored[o]
}

func (in *interpreter) evalIn(decl *declaration, expr ast.Expr) (v value) {
	in.within(in.newFrame(decl), func() {
		in.statements = append(in.statements, in.pieceAt(decl.node))
		v = in.eval(expr)
		in.statements = in.statements[:len(in.statements)-1]
	})
	return v
}

// setting finds the default of a configured string: in the field's tag, or the only value assigned.
func (in *interpreter) setting(o *object) (found value) {
	tag, _ := strconv.Unquote(o.tag)
	for _, key := range []string{"default", "envDefault", "env-default"} {
		if s, ok := reflect.StructTag(tag).Lookup(key); ok {
			return text(s)
		}
	}
	for _, a := range o.assigned {
		if v := in.evalIn(a.in, a.value); v.exact && v.text != "" {
			if found.exact && found.text != v.text {
				return value{}
			}
			found = text(v.text)
		}
	}
	return found
}

func (in *interpreter) evalSelector(e *ast.SelectorExpr) value {
	objects := in.frame().decl.notes.objects
	member := objects[e.Sel]
	if from := in.importOf(e.X); from != nil {
		switch method, isMethod := strings.CutPrefix(e.Sel.Name, "Method"); {
		case member != nil:
			return in.read(member)
		case from.path == "net/http" && isMethod:
			return text(strings.ToUpper(method))
		case from.path == "net/http" && e.Sel.Name == "DefaultServeMux":
			return value{router: in.defaultRouter()}
		case from.path == "github.com/labstack/echo" && echo.methods[e.Sel.Name].does == route:
			return text(e.Sel.Name)
		}
		return value{}
	}
	return in.selectFrom(in.eval(e.X), e.Sel.Name, member)
}

func (in *interpreter) selectFrom(owner value, name string, member *object) value {
	if owner.named != nil && (member == nil || member.kind == function) {
		if dynamic, _ := in.member(owner.named.typ, name, 0); dynamic != nil {
			member = dynamic
		}
	}
	v, set := owner.fields[name]
	switch {
	case member != nil && member.kind == function:
		v = value{function: member, receiver: &owner}
	case member == nil && owner.router != nil:
		v = owner // gin's Engine.RouterGroup
	case member != nil && !v.known() && (!set || dialectOf(in.typeOf(member)) != nil):
		if v = in.global(member); owner.fields != nil && v.exact && member.tag == "" {
			v = value{} // another instance's setting
		}
	}
	v.from = slices.Concat(owner.from, v.from)
	return v
}

func (in *interpreter) importOf(expr ast.Expr) *object {
	if name, ok := expr.(*ast.Ident); ok {
		if o := in.frame().decl.notes.objects[name]; o != nil && o.kind == imported {
			return o
		}
	}
	return nil
}

func (in *interpreter) evalComposite(e *ast.CompositeLit) value {
	t := in.frame().decl.notes.types[e]
	if d := dialectOf(t); d != nil {
		return value{router: newRouter(d)}
	}
	_, slice := e.Type.(*ast.ArrayType)
	if shape := t.shape(); slice || shape != nil && shape.key != nil {
		return in.evalRows(e)
	}
	v := value{fields: map[string]value{}}
	if t != nil {
		v.named = t.named
	}
	order := fieldOrder(t.shape())
	for i, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			v.fields[baseName(pair.Key)] = in.eval(pair.Value)
			if key, ok := pair.Key.(*ast.Ident); ok && v.fields[key.Name].router != nil {
				in.store(in.frame().decl.notes.objects[key], v.fields[key.Name])
			}
		} else if i < len(order) {
			v.fields[order[i]] = in.eval(element)
		}
	}
	return v
}

func fieldOrder(t *typ) []string {
	if t == nil {
		return nil
	}
	return t.order
}

// evalRows marks each element as the origin of what is read from it, in case it describes a route.
func (in *interpreter) evalRows(e *ast.CompositeLit) value {
	v := value{list: []value{}}
	for _, element := range e.Elts {
		row := in.pieceAt(element)
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			v.keys, element = append(v.keys, in.eval(pair.Key)), pair.Value
		}
		item := in.eval(element)
		if !item.isText() {
			item.from = append(slices.Clip(item.from), row)
		}
		v.list = append(v.list, item)
	}
	return v
}
