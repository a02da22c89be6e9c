package python

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	// offRequest decorators make a function a command or a job.
	offRequest = words("command group callback task shared_task periodic_task scheduled_job job repeat_every actor cron shell_context_processor")
	// timers run it in the server's own process, where a task queue has workers of its own.
	timers    = words("scheduled_job repeat_every repeat_at repeat every cron crontab loop")
	listeners = words("receiver listens_for connect connect_via listen")
)

// findCallbacks links the code that is handed to something by a decorator or a top-level statement.
func (l *linker) findCallbacks() {
	for _, f := range l.files {
		for _, function := range f.functions {
			l.decorated(&function.declaration, &function.unit.def)
			if l.runsInBackground(function) {
				l.Spawn(l.loaded(l.moduleOf(f)), &function.unit.def)
			}
		}
		for _, c := range f.classes {
			if len(c.decorators) > 0 {
				l.decorated(&c.declaration, l.whole(l.class(c)))
			}
		}
		for _, u := range f.units {
			if u.changes != nil && !l.registered[u] && !slices.ContainsFunc(u.exprs, spawns) {
				l.belongsTo(u.changes, &u.def)
			}
		}
		for _, call := range f.calls {
			if call.of.is(attrExpr) && listeners[call.of.text] && len(call.args) > 1 {
				l.listens(call, l.using(call.args...))
			}
		}
	}
}

// runsInBackground reports whether the process runs the function beside its requests, though nothing names it.
func (l *linker) runsInBackground(f *function) bool {
	return f.name == "run" && f.owner != nil && l.class(f.owner).extends("Thread") ||
		slices.ContainsFunc(f.decorators, func(e *expr) bool { return timers[e.name()] || spawns(e) })
}

func (d *declaration) runsOffRequest() bool {
	return slices.ContainsFunc(d.decorators, func(e *expr) bool { return offRequest[e.name()] })
}

func (l *linker) decorated(d *declaration, def *graph.Def) {
	if l.registered[d.unit] || d.runsOffRequest() {
		return
	}
	for _, decorator := range d.decorators {
		callee, name := decorator.callee(), decorator.name()
		if listeners[name] && !l.listens(decorator, def) {
			l.Everywhere(def, "a signal's receiver")
		}
		// `@auth.verify_password` registers and `@cache.memoize` wraps. What is only wrapped has callers.
		registers := !l.referred[d.unit] && d.scope.parent.class == nil ||
			hasAnyPrefix(name, "verify_", "register") || hasAnySuffix(name, "_loader", "_handler")
		if registers && callee.is(attrExpr) {
			l.belongsTo(callee.of, def)
		}
		for _, t := range l.eval(callee).only(functionThing) {
			for _, container := range t.function.stores {
				l.belongsTo(container, def)
			}
		}
	}
	if outer := d.scope.parent.function; outer != nil && (len(d.decorators) > 0 || !l.referred[d.unit]) {
		l.Refer(&outer.unit.def, def)
	}
}

// listens ties a signal's receiver to the models that it listens to, and reports whether there are any.
func (l *linker) listens(call *expr, receiver *graph.Def) bool {
	models := l.eval(call.keyword("sender")).or(l.eval(call.arg(0))).only(classThing)
	for _, t := range models {
		if call.keyword("sender") != nil {
			l.Refer(l.writes(t.class), receiver)
		} else {
			l.Refer(l.whole(t.class), receiver)
		}
	}
	// A signal of the repository's own is a variable, which its senders name.
	signal := call.arg(0)
	if call.name() == "connect" {
		signal = call.callee().of
	}
	return l.belongsTo(signal, receiver) || len(models) > 0
}

// belongsTo makes def part of the top-level variable, function or class that an expression names.
func (l *linker) belongsTo(e *expr, def *graph.Def) (found bool) {
	var t target
	switch {
	case e.is(nameExpr):
		t = l.lookup(e)
	case e.is(attrExpr):
		modules := l.eval(e.of).only(moduleThing)
		if len(modules) == 0 {
			return l.belongsTo(e.of, def)
		}
		t = l.member(modules[0].module, e.text)
	}
	for _, b := range l.origins(t, 0) {
		if !b.local() && !l.bound(b).has(routerThing) {
			l.Refer(&b.unit.def, def)
			found = true
		}
	}
	return found
}

// maxImportDepth ends a cycle of modules that import a name from each other.
const maxImportDepth = 16

// origins follows imports to the bindings that they lead to.
func (l *linker) origins(t target, depth int) []*binding {
	var found []*binding
	for _, b := range t.bindings {
		if b.imported == nil {
			found = append(found, b)
		} else if depth < maxImportDepth {
			found = append(found, l.origins(l.follow(b), depth+1)...)
		}
	}
	return found
}
