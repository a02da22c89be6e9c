package golang

import (
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strings"
)

// evalTable evaluates what a loop ranges over, following a call that returns it.
func (in *interpreter) evalTable(expr ast.Expr) value {
	if call, ok := expr.(*ast.CallExpr); ok {
		return in.call(call, true)
	}
	return in.eval(expr)
}

func (in *interpreter) arguments(e *ast.CallExpr) []value {
	args := make([]value, 0, len(e.Args))
	for i, argument := range e.Args {
		if v := in.eval(argument); e.Ellipsis.IsValid() && i == len(e.Args)-1 && v.list != nil {
			args = append(args, v.list...)
		} else {
			args = append(args, v)
		}
	}
	return args
}

func (in *interpreter) call(e *ast.CallExpr, follow bool) value {
	notes := in.frame().decl.notes
	var callee value
	var from *object
	if selector, ok := e.Fun.(*ast.SelectorExpr); !ok {
		callee = in.eval(e.Fun)
	} else if from = in.importOf(selector.X); from != nil {
		callee = in.evalSelector(selector)
	} else {
		owner, member := in.eval(selector.X), notes.objects[selector.Sel]
		if r := in.routerCalled(owner, member, notes.types[selector.X]); r != nil && r.methods[selector.Sel.Name].does != nothing {
			return in.callRouter(r, owner.building, selector.Sel.Name, in.arguments(e))
		}
		callee = in.selectFrom(owner, selector.Sel.Name, member)
	}
	args := in.arguments(e)
	if isOgenServer(callee.function) {
		return in.registerOperations(args)
	}
	result, followed := in.invoke(callee, args, follow)
	if !followed && callee.function == nil {
		result = in.callLibrary(from, baseName(e.Fun), args)
	}
	if !followed && !result.known() {
		result = in.passThrough(append(args, callee), notes.types[e])
	}
	if t := notes.types[e]; t != nil && t.named != nil && result.named == nil && t.shape() != nil && !t.shape().abstract {
		result.named = t.named
	}
	return result
}

// isOgenServer recognises committed ogen code, whose router is a switch over the bytes of the path.
func isOgenServer(fn *object) bool {
	return fn != nil && fn.name == "NewServer" && fn.def != nil && path.Base(fn.def.File) == "oas_server_gen.go"
}

// routerCalled returns the router that a method call is on: directly, through an interface, or embedded.
func (in *interpreter) routerCalled(owner value, member *object, static *typ) *router {
	switch {
	case member != nil && (member.decl != nil || member.kind == field):
		return nil
	case owner.building != nil:
		return owner.building.router
	case owner.router != nil:
		return owner.router
	case dialectOf(static) != nil:
		return assumedRouter(dialectOf(static))
	}
	if owner.named != nil {
		static = owner.named.typ
	}
	if shape := static.shape(); shape != nil && member == nil {
		for _, embedded := range shape.embedded {
			if dialectOf(in.typeOf(embedded)) != nil {
				return in.selectFrom(owner, embedded.name, embedded).router
			}
		}
	}
	return nil
}

// invoke runs the callee if it may matter to routing.
func (in *interpreter) invoke(callee value, args []value, follow bool) (result value, followed bool) {
	if callee.literal != nil {
		recursive := len(in.frames) > maxCallDepth/2 && slices.Contains(in.frames, callee.frame)
		if recursive || takesHandler(callee.literal.Type) && !callee.frame.decl.wiresWithin(spanOf(callee.literal)) {
			return value{}, false
		}
		return in.callLiteral(callee.literal, callee.frame, args), true
	}
	if callee.function == nil {
		return value{}, false
	}
	var receiver value
	if callee.receiver != nil {
		receiver = *callee.receiver
	}
	for _, target := range append([]*object{callee.function}, callee.function.implementations...) {
		if target.decl != nil && (follow || in.matters(target, args)) {
			v := in.callDeclaration(target.decl, receiver, args)
			v.list, v.keys = slices.Concat(result.list, v.list), slices.Concat(result.keys, v.keys)
			result, followed = v.or(result), true
		}
	}
	return result, followed
}

// maxHelperLines is the length up to which a function is run just to learn a string or a struct.
const maxHelperLines = 30

func (in *interpreter) matters(fn *object, args []value) bool {
	signature, _ := fn.typeExpr.(*ast.FuncType)
	result := in.typeOf(fn).result(0)
	switch {
	case fn.decl.wires, dialectOf(result) != nil:
		return true
	case slices.ContainsFunc(args, func(v value) bool { return v.served() != nil }):
		return signature != nil && !takesHandler(signature)
	case fn.def.Last-fn.def.First > maxHelperLines || result.shape() == nil || in.helperDepth() > 2:
		return false
	case result.shape().external == "string":
		return true
	}
	// A constructor that is handed a prefix, or a table of routes.
	return slices.ContainsFunc(args, func(v value) bool { return strings.HasPrefix(v.text, "/") }) ||
		result.element() != nil && result.element().named != nil && len(args) == 0
}

// helperDepth counts the calls since the last one that wires.
func (in *interpreter) helperDepth() (depth int) {
	for _, f := range slices.Backward(in.frames) {
		if f.decl.wires {
			break
		}
		depth++
	}
	return depth
}

// takesHandler recognises middleware, which wraps a router and adds no routes to it.
func takesHandler(signature *ast.FuncType) bool {
	return slices.ContainsFunc(signature.Params.List, func(parameter *ast.Field) bool {
		name := baseName(parameter.Type)
		_, qualified := parameter.Type.(*ast.SelectorExpr)
		return qualified && (name == "Handler" || name == "HandlerFunc")
	})
}

// passThrough models a call that is not followed. Given a router, it is taken to wrap it.
func (in *interpreter) passThrough(inputs []value, result *typ) (v value) {
	for _, input := range inputs {
		v.from = append(v.from, input.from...)
		if v.router == nil && input.router != nil && (result == nil || result.named == nil) {
			v.router = input.router
			v.from = append(v.from, in.statement())
		}
	}
	return v
}

var (
	formatVerb    = regexp.MustCompile(`%[sv]`)
	readsSettings = regexp.MustCompile(`(?i)env|default|^(String|Or)$`)
)

// callLibrary models the built-in functions and those of dependencies. from is nil unless the call
// is through an import.
func (in *interpreter) callLibrary(from *object, name string, args []value) value {
	full := name
	if from != nil {
		full = from.path + "." + name
	}
	if d := constructors[full]; d != nil {
		return value{router: newRouter(d)}
	}
	if len(args) == 0 {
		return value{}
	}
	switch full {
	case "net/http.Handle", "net/http.HandleFunc":
		return in.callRouter(in.defaultRouter(), nil, name, args)
	case "net/http.StripPrefix":
		return in.stripPrefix(args)
	case "append":
		return value{list: slices.Concat(args[0].list, args[1:])}
	case "string":
		return args[0]
	case "fmt.Sprintf":
		return sprintf(args[0].text, args[1:])
	case "path.Join", "net/url.JoinPath":
		joined := args[0]
		for _, part := range args[1:] {
			joined = concat(concat(joined, text("/")), part)
		}
		if joined.text != "" {
			joined.text = path.Clean(joined.text)
		}
		return joined
	case "strings.TrimSuffix", "strings.TrimRight":
		args[0].text = strings.TrimSuffix(args[0].text, args[len(args)-1].text)
		return args[0]
	}
	if name == "NewStrictHandler" || name == "NewStrictHandlerWithOptions" {
		return args[0]
	}
	if from != nil && isGeneratedRegistration(from, name) {
		return in.registerOperations(args)
	}
	if at := slices.IndexFunc(args, func(v value) bool { return strings.HasPrefix(v.text, "/") }); at > 0 && readsSettings.MatchString(name) {
		return args[at]
	}
	return value{}
}

func sprintf(format string, args []value) value {
	parts := formatVerb.Split(format, -1)
	if len(parts) != len(args)+1 || format == "" {
		return value{}
	}
	result := text(parts[0])
	for i, arg := range args {
		if result.text != "" && !arg.isText() && !strings.HasSuffix(result.text, " ") {
			return value{}
		}
		result = concat(concat(result, arg), text(parts[i+1]))
	}
	return result
}
