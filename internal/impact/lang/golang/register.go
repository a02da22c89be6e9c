package golang

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

type router struct {
	*dialect
	node   *graph.Router
	parent *router
	// assumed is true for a router known only by its type, because whoever makes it was not followed.
	assumed bool
	// only lists the methods that a gorilla/mux subrouter is limited to.
	only []string
}

func newRouter(d *dialect) *router { return &router{dialect: d, node: &graph.Router{}} }

func assumedRouter(d *dialect) *router {
	r := newRouter(d)
	r.assumed = true
	return r
}

func (in *interpreter) defaultRouter() *router {
	if in.defaultMux == nil {
		in.defaultMux = newRouter(standard)
	}
	return in.defaultMux
}

// registration is a route, a mount or a use of middleware. Definitions do not exist until all of
// them are known, so they are recorded first and given to the graph afterwards, in the same order.
type registration struct {
	does    action // route, mount or use; nothing for a gorilla/mux route that has no handler yet
	router  *router
	child   *router
	methods []string
	path    value
	// operation is the method that implements an operation of the spec.
	operation *object
	// pieces run from the outermost statement inwards, and then to rows of tables.
	pieces []*piece
}

type registrations struct{ list []*registration }

func (in *interpreter) statement() *piece { return in.statements[len(in.statements)-1] }

func (in *interpreter) record(r *registration) *registration {
	in.list = append(in.list, r)
	return r
}

// claim makes pieces definitions of their own, and the code that led to them start-up code.
func (in *interpreter) claim(r *registration, statements []*piece, args []value) {
	// A bare call such as cli.Run() hands the routes nothing, and leads to much else besides them.
	for len(statements) > 1 && isBareCall(statements[0]) {
		statements = statements[1:]
	}
	r.pieces = slices.Clone(statements)
	for _, arg := range args {
		r.pieces = append(r.pieces, arg.from...)
	}
	for _, p := range r.pieces {
		p.cut = true
	}
	for _, f := range in.frames {
		f.decl.registers = true
	}
}

func isBareCall(p *piece) bool {
	statement, ok := p.node.(*ast.ExprStmt)
	if !ok {
		return false
	}
	call, ok := statement.X.(*ast.CallExpr)
	return ok && len(call.Args) == 0 && p.decl.def.Name == "main"
}

func (in *interpreter) callRouter(r *router, building *registration, name string, args []value) value {
	verb := r.methods[name]
	first := append(slices.Clip(args), value{})[0]
	switch verb.does {
	case route:
		in.addRoute(&registration{router: r, methods: []string{verb.method}, path: first}, args)
	case methodRoute:
		if len(args) > 1 {
			in.addRoute(&registration{router: r, methods: texts(args[:1]), path: args[1]}, args)
		}
	case pattern:
		return in.addPattern(r, first, args)
	case mount:
		in.addMount(r, first, args)
	case group:
		return value{router: in.addGroup(r, args)}
	case use:
		in.claim(in.record(&registration{does: use, router: r}), []*piece{in.statement()}, args)
	default:
		return in.build(r, building, verb.does, first, args)
	}
	return value{router: r}
}

func texts(values []value) (all []string) {
	for _, v := range values {
		if all = append(all, texts(v.list)...); v.list == nil {
			all = append(all, v.text)
		}
	}
	return all
}

func (in *interpreter) addRoute(r *registration, args []value) {
	in.record(r)
	in.setHandler(r, args)
}

// setHandler completes a route, or finds that its handler is a router, which sees the whole path.
func (in *interpreter) setHandler(r *registration, args []value) {
	for _, arg := range args {
		if child := arg.served(); child != nil && !child.assumed && !child.encloses(r.router) {
			in.mount(r.router, child, "", args)
			return
		}
	}
	r.does = route
	in.claim(r, in.statements, args)
}

// encloses is true for a router and those around it, which handlers are given to build links with.
func (r *router) encloses(other *router) bool {
	for depth := 0; other != nil && depth < maxCallDepth; other, depth = other.parent, depth+1 {
		if other == r {
			return true
		}
	}
	return false
}

func (in *interpreter) addPattern(r *router, pattern value, args []value) value {
	reg := &registration{router: r, methods: r.only, path: pattern}
	if method, rest, found := strings.Cut(pattern.text, " "); found && !strings.Contains(method, "/") {
		reg.methods, reg.path.text = []string{method}, strings.TrimSpace(rest)
	}
	if slash := strings.IndexByte(reg.path.text, '/'); slash > 0 && r.dialect == standard {
		reg.path.text = reg.path.text[slash:] // the pattern names a host
	}
	in.addRoute(reg, args)
	return value{building: reg}
}

func (in *interpreter) addMount(r *router, prefix value, args []value) {
	if len(args) < 2 {
		return
	}
	switch child := args[1].served(); {
	case child == nil:
		in.addRoute(&registration{router: r, path: concat(prefix, text("/*"))}, args)
	case child.dialect == chi:
		in.mount(r, child, prefix.text, args)
	default:
		in.mount(r, child, "", args)
	}
}

// mount takes nil args when the mount is only a way to join two routers, and no statement is to blame.
func (in *interpreter) mount(parent, child *router, prefix string, args []value) {
	child.parent = parent
	reg := in.record(&registration{does: mount, router: parent, child: child, path: text(prefix)})
	if args != nil {
		in.claim(reg, []*piece{in.statement()}, args)
		in.statement().mounts = true
	}
}

func (in *interpreter) addGroup(r *router, args []value) *router {
	child := newRouter(r.dialect)
	in.mount(r, child, append(slices.Clip(args), value{})[0].text, append([]value{}, args...))
	for _, arg := range args {
		if takesRouter(arg) {
			in.invoke(arg, []value{{router: child}}, true)
		}
	}
	return child
}

func takesRouter(v value) bool {
	var signature *ast.FuncType
	if v.literal != nil {
		signature = v.literal.Type
	} else if v.function != nil {
		signature, _ = v.function.typeExpr.(*ast.FuncType)
	}
	return signature != nil && signature.Params.NumFields() == 1 && baseName(signature.Params.List[0].Type) == "Router"
}

// build applies one call of a gorilla/mux chain.
func (in *interpreter) build(r *router, reg *registration, does action, first value, args []value) value {
	if reg == nil {
		reg = in.record(&registration{router: r, methods: r.only, path: text("")})
	}
	switch does {
	case matchPath:
		reg.path = concat(reg.path, first)
	case matchMethods:
		reg.methods = texts(args)
	case handle:
		in.setHandler(reg, append(args, reg.path))
	case subrouter:
		child := newRouter(gorilla)
		child.only = reg.methods
		in.mount(r, child, reg.path.text, []value{})
		return value{router: child}
	default:
		if reg.path.exact && reg.path.text == "" && reg.methods == nil {
			return value{router: r} // such as NewRouter().StrictSlash(true)
		}
	}
	return value{building: reg}
}

func (in *interpreter) stripPrefix(args []value) value {
	child := args[len(args)-1].served()
	if child == nil {
		return value{}
	}
	outer := newRouter(standard)
	in.mount(outer, child, args[0].text, args)
	return value{router: outer}
}

// registerOperations stands in for generated code that the repository does not hold: every method of
// the server that looks like a handler may be an operation of the spec.
func (in *interpreter) registerOperations(args []value) value {
	outer, prefix := newRouter(standard), ""
	for _, arg := range args {
		if r := arg.served(); r != nil && arg.named == nil {
			outer = r
		}
		prefix += arg.text + arg.fields["BaseURL"].text
	}
	r := newRouter(outer.dialect)
	in.mount(outer, r, prefix, nil)
	for _, arg := range args {
		for _, method := range in.methodsOf(arg.named, 0) {
			if token.IsExported(method.name) && isOperation(method) {
				in.claim(in.record(&registration{does: route, router: r, operation: method}), in.statements, nil)
			}
		}
	}
	return value{router: outer}
}

func (in *interpreter) methodsOf(named *object, depth int) []*object {
	if named == nil || depth > maxTypeDepth {
		return nil
	}
	methods := slices.Clone(named.methods)
	if shape := in.typeOf(named).shape(); shape != nil {
		for _, embedded := range shape.embedded {
			if t := in.typeOf(embedded); t != nil {
				methods = append(methods, in.methodsOf(t.named, depth+2)...)
			}
		}
	}
	return methods
}

func isOperation(method *object) bool {
	signature, ok := method.typeExpr.(*ast.FuncType)
	if !ok || signature.Params.NumFields() == 0 || method.name == "ServeHTTP" {
		return false
	}
	first := baseName(signature.Params.List[0].Type)
	return first == "ResponseWriter" || first == "Context"
}
