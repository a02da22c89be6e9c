package golang

import (
	"go/ast"
	"go/token"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// program is the Go code of one commit.
type program struct {
	b            *graph.Builder
	declarations []*declaration
	types        []*object
	// importable finds a package by its import path.
	importable map[string]*pkg
	external   map[string]*typ
	// receivers lists the types that declare a method of each name.
	receivers map[string][]*object
	// bySignature groups the methods of a very common name, each group as one abstract method.
	bySignature map[string]map[string]*object
	// gatewayMethods are the methods of generated services, and their implementations.
	gatewayMethods map[*object]bool
}

type pkg struct {
	name, dir string
	scope     map[string]*object
	// loading stands for what runs when the package is linked into a program.
	loading *graph.Def
}

type file struct {
	*source
	pkg        *pkg
	imports    map[string]*object
	dotImports []*pkg
}

type objectKind uint8

const (
	variable objectKind = iota // or a constant
	local
	field
	function // or a method, of an interface too
	typeName
	imported
)

// object is something with a name.
type object struct {
	kind objectKind
	name string
	file *file
	def  *graph.Def
	decl *declaration
	// typeExpr and value are the declared type and the initial value, when there are any.
	typeExpr, value ast.Expr
	typ             *typ
	typed           bool
	// declaredBy is the statement that declares a local.
	declaredBy ast.Stmt
	*details
}

// details holds what locals, the most numerous objects, do not need.
type details struct {
	// whole stands for a type with all of its fields, as encoding a value of it would use them.
	whole   *graph.Def
	methods []*object
	// owner is the interface that an abstract method is declared in.
	owner *typ
	// implementations are those of an abstract method.
	implementations []*object
	// assigned lists what is stored in a field or a package's variable anywhere in the program.
	assigned []assignment
	tag      string
	// path and pkg are an import's; pkg is nil for a dependency.
	path string
	pkg  *pkg
	// missing is true for an import from within the module that the commit lacks.
	missing bool
	// framework names an import that is a web framework with no adapter.
	framework string
}

type assignment struct {
	in    *declaration
	value ast.Expr
}

// declaration is a function or a package's variable: code in which names are resolved.
type declaration struct {
	*object
	node ast.Node
	references
	wiring
}

// guessKey confines the guesses for an unexported name to its package.
func guessKey(f *file, name string) string {
	if token.IsExported(name) {
		return name
	}
	return f.pkg.dir + "." + name
}

// baseName returns T for *T, T[A] and pkg.T.
func baseName(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return baseName(e.X)
	case *ast.ParenExpr:
		return baseName(e.X)
	case *ast.IndexExpr:
		return baseName(e.X)
	case *ast.IndexListExpr:
		return baseName(e.X)
	}
	return ""
}

func (f *file) lookup(name string) *object {
	if o := f.imports[name]; o != nil {
		return o
	}
	if o := f.pkg.scope[name]; o != nil {
		return o
	}
	for _, other := range f.dotImports {
		if o := other.scope[name]; o != nil {
			return o
		}
	}
	return nil
}
