package golang

import (
	"go/ast"
	"go/token"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// typ is as much of a type as resolving a selector takes. Pointers are left out, and nil is unknown.
type typ struct {
	// named is the declaration of one of the program's own types, and under is what it is defined as.
	named *object
	under *typ
	// external is "net/http.ServeMux" for a dependency's type.
	external  string
	members   map[string]*object
	order     []string
	embedded  []*object
	abstract  bool
	key, elem *typ
	callable  bool
	results   []*typ
}

// opaque is a built-in type, or some type of a dependency: its members are not the program's.
var opaque = &typ{external: "?"}

var basicTypes = words(`string bool byte rune error int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr float32 float64`)

// maxTypeDepth ends the search through types that are defined in a circle.
const maxTypeDepth = 8

// shape looks through named types.
func (t *typ) shape() *typ {
	for range maxTypeDepth {
		if t == nil || t.named == nil {
			return t
		}
		t = t.under
	}
	return nil
}

func (t *typ) isExternal() bool { return t != nil && t.external != "" }

// isCallable includes handlers and middleware, and whatever a dependency's function made.
func (t *typ) isCallable() bool {
	t = t.shape()
	return t != nil && (t.callable || t == opaque || strings.HasSuffix(t.external, "Func") || strings.HasSuffix(t.external, ".Handler") || t.elem.isCallableElement())
}

func (t *typ) isCallableElement() bool {
	return t.shape() != nil && t.shape().elem == nil && t.isCallable()
}

func (t *typ) element() *typ {
	if t = t.shape(); t == nil {
		return nil
	} else if t.isExternal() {
		return opaque
	}
	return t.elem
}

func (t *typ) result(index int) *typ {
	if t = t.shape(); t.isExternal() {
		return opaque
	} else if t == nil || index >= len(t.results) {
		return nil
	}
	return t.results[index]
}

func (p *program) externalType(name string) *typ {
	if p.external[name] == nil {
		p.external[name] = &typ{external: name}
	}
	return p.external[name]
}

// declareType makes a definition of each field, so that a new field changes only what uses the type whole.
func (p *program) declareType(f *file, spec *ast.TypeSpec) {
	o := &object{kind: typeName, name: spec.Name.Name, file: f, typeExpr: spec.Type, details: &details{whole: &graph.Def{}}}
	var holes []span
	if list := memberList(spec.Type); list != nil {
		holes = append(holes, spanOf(list))
	}
	o.def = f.define(o.name, spanOf(spec), holes...)
	if !spec.Assign.IsValid() {
		o.typ = &typ{named: o, members: map[string]*object{}}
	}
	p.b.Refer(o.whole, o.def)
	p.types = append(p.types, o)
	p.enter(f.pkg, o)
}

func memberList(expr ast.Expr) *ast.FieldList {
	switch e := expr.(type) {
	case *ast.StructType:
		return e.Fields
	case *ast.InterfaceType:
		return e.Methods
	}
	return nil
}

// typeOf works out an object's type when it is first needed, since declarations come in any order.
func (p *program) typeOf(o *object) *typ {
	if o.typed {
		return o.typ
	}
	o.typed = true
	switch {
	case o.kind == typeName && o.typ != nil:
		for _, method := range o.methods {
			if first := o.typ.members[method.name]; first != nil {
				p.b.Refer(first.def, method.def)
			} else {
				o.typ.members[method.name] = method
			}
		}
		o.typ.under = p.evalType(o.file, o.typeExpr, o)
	case o.typeExpr != nil:
		o.typ = p.evalType(o.file, o.typeExpr, nil)
	case o.value != nil:
		o.typ = (&resolver{program: p, file: o.file}).expr(o.value)
	}
	return o.typ
}

// evalType takes the type that expr defines as owner, or nil.
func (p *program) evalType(f *file, expr ast.Expr, owner *object) *typ {
	switch e := expr.(type) {
	case *ast.Ident:
		if o := f.lookup(e.Name); o != nil && o.kind == typeName {
			return p.typeOf(o)
		} else if basicTypes[e.Name] {
			return p.externalType(e.Name)
		}
	case *ast.SelectorExpr:
		switch from := f.imports[baseName(e.X)]; {
		case from == nil:
			return opaque
		case from.pkg == nil:
			return p.externalType(from.path + "." + e.Sel.Name)
		case from.pkg.scope[e.Sel.Name] != nil:
			return p.typeOf(from.pkg.scope[e.Sel.Name])
		}
	case *ast.StarExpr:
		return p.evalType(f, e.X, nil)
	case *ast.ParenExpr:
		return p.evalType(f, e.X, nil)
	case *ast.IndexExpr:
		return p.evalGeneric(f, e.X)
	case *ast.IndexListExpr:
		return p.evalGeneric(f, e.X)
	case *ast.ArrayType:
		return &typ{key: opaque, elem: p.evalType(f, e.Elt, nil)}
	case *ast.Ellipsis:
		return &typ{key: opaque, elem: p.evalType(f, e.Elt, nil)}
	case *ast.MapType:
		return &typ{key: p.evalType(f, e.Key, nil), elem: p.evalType(f, e.Value, nil)}
	case *ast.ChanType:
		elem := p.evalType(f, e.Value, nil)
		return &typ{key: elem, elem: elem}
	case *ast.FuncType:
		return p.evalSignature(f, e)
	case *ast.StructType, *ast.InterfaceType:
		return p.evalMembers(f, e, owner)
	}
	return nil
}

// evalGeneric treats a dependency's generic type as unknown, because it hands back the program's own.
func (p *program) evalGeneric(f *file, base ast.Expr) *typ {
	if t := p.evalType(f, base, nil); !t.isExternal() {
		return t
	}
	return nil
}

func (p *program) evalSignature(f *file, signature *ast.FuncType) *typ {
	t := &typ{callable: true}
	if signature.Results != nil {
		for _, result := range signature.Results.List {
			for range max(1, len(result.Names)) {
				t.results = append(t.results, p.evalType(f, result.Type, nil))
			}
		}
	}
	return t
}

func (p *program) evalMembers(f *file, expr ast.Expr, owner *object) *typ {
	t := &typ{members: map[string]*object{}}
	_, t.abstract = expr.(*ast.InterfaceType)
	if t.abstract && owner == nil {
		return nil
	}
	for _, member := range memberList(expr).List {
		names := member.Names
		if names == nil {
			names = []*ast.Ident{{Name: baseName(member.Type)}}
		}
		for _, name := range names {
			o := &object{kind: field, name: name.Name, file: f, typeExpr: member.Type, details: &details{owner: t}}
			if member.Tag != nil {
				o.tag = member.Tag.Value
			}
			if owner != nil {
				o.def = f.define(owner.name+"."+o.name, spanOf(member))
			}
			if member.Names == nil {
				t.embedded = append(t.embedded, o)
			} else if t.abstract {
				o.kind = function
			}
			t.members[o.name], t.order = o, append(t.order, o.name)
		}
	}
	return t
}

// member finds a field or a method. Failing that, outer is the dependency's type that may have it.
func (p *program) member(t *typ, name string, depth int) (found *object, outer *typ) {
	if t == nil || depth > maxTypeDepth {
		return nil, nil
	}
	if t.isExternal() {
		return nil, t
	}
	if o := t.members[name]; o != nil {
		return o, nil
	}
	if t.named != nil {
		return p.member(t.under, name, depth+1)
	}
	for _, embedded := range t.embedded {
		o, external := p.member(p.typeOf(embedded), name, depth+2)
		if o != nil {
			return o, nil
		}
		if outer == nil || dialectOf(external) != nil {
			outer = external
		}
	}
	return nil, outer
}

func isConversionTarget(expr ast.Expr) bool {
	switch ast.Unparen(expr).(type) {
	case *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.FuncType, *ast.InterfaceType:
		return true
	}
	return false
}

func isString(literal *ast.BasicLit) bool { return literal.Kind == token.STRING }
