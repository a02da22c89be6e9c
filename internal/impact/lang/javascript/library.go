package javascript

import (
	"slices"
	"strings"
)

// callExternal interprets a call into a package.
func (f *frame) callExternal(callee value, s site) value {
	if result, ok := f.builtinFunction(callee.text, s); ok {
		return result
	}
	for _, adapter := range []func(*frame, value, site) (value, bool){expressCall, fastifyCall, nestCall, operationCall} {
		if result, ok := adapter(f, callee, s); ok {
			return result
		}
	}
	f.escapeAll(s.args)
	if slices.ContainsFunc(s.args, func(v value) bool { return v.has(isRouter) }) {
		f.serve() // http.createServer(app), or a serverless wrapper
	}
	f.meet(callee.lastName(), s)
	switch {
	case s.expr.op == opNew && !strings.HasSuffix(callee.text, "Schema"):
		return value{kind: external, text: callee.text + ".new"}
	case len(s.args) == 1 && s.args[0].kind == isClosure && s.expr.kids[0].is(opName) && wrappers[callee.packageName()]:
		return s.args[0]
	}
	return value{kind: foreign, text: callee.text, object: &object{items: s.args}}
}

var (
	wrappers   = set("express-async-handler express-async-wrap util")
	containers = set("Container container injector moduleRef app")
)

// libraryMethod recognises methods by name alone, on receivers that are not the repository's.
func (f *frame) libraryMethod(receiver value, name, on string, s site) (value, bool) {
	if name == "get" || name == "getOrThrow" {
		if setting, ok := f.lookUpSetting(on, s); ok {
			f.escapeAll(s.args)
			f.member(receiver, name, on)
			return setting, true
		}
	}
	if name == "emit" || name == "emitAsync" {
		f.depend(f.unit, f.channel("event "+s.arg(0).likelyText()))
	}
	if !receiver.vague() && receiver.kind != external && receiver.kind != isRouter {
		return value{}, false
	}
	if wanted := s.arg(0); (name == "get" || name == "resolve") && wanted.kind == isClass && containers[on] {
		return f.anyInstance(wanted.class, f.running), true
	}
	if receiver.kind != external {
		f.meet(name, s)
	}
	return value{}, false
}

// meet joins the two ends of what a package connects by name.
func (f *frame) meet(function string, s site) {
	name, exact := s.arg(0).exact()
	if !exact {
		return
	}
	switch {
	case function == "model" && len(s.args) > 1:
		f.depend(f.channel("model "+name), f.unit)
	case function == "model":
		f.depend(f.unit, f.channel("model "+name))
	case function == "AuthGuard":
		f.depend(f.unit, f.channel("strategy "+name))
	}
}
