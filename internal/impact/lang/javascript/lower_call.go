package javascript

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/syntax"
)

func set(words string) map[string]bool {
	out := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		out[word] = true
	}
	return out
}

var (
	verbs = set("get post put patch delete head options all")
	// registrars are the other methods whose calls may change what a router serves.
	registrars = set(`use route param register addHook addSchema decorate decorateRequest decorateReply forRoutes
		useGlobalGuards useGlobalPipes useGlobalInterceptors useGlobalFilters setErrorHandler setNotFoundHandler`)
	routerMakers = set("express Router fastify Fastify NestFactory.create express.Router")
	schedulers   = set("setInterval setTimeout setImmediate schedule scheduleJob CronJob Cron Worker process define")
	entryKeys    = set("path url route prefix")
)

func unawaited(n *syntax.Node) *syntax.Node {
	if n.Is("await_expression") {
		return n.Item(0)
	}
	return n
}

// isPart reports whether a call looks enough like a registration to be a unit of its own. Only
// linking can tell whether it is one, and a mistake here costs nothing but a unit.
func isPart(n *syntax.Node) bool {
	if !n.Is("call_expression") {
		return false
	}
	callee, arguments := n.Get("function"), n.Get("arguments")
	first, second := arguments.Item(0), arguments.Item(1)
	method := callee.Get("property").String()
	switch {
	case first == nil || !arguments.Is("arguments"):
		return false
	case registrars[method], verbs[method] && (second != nil || isPart(callee.Get("object"))):
		return true
	case callee.Is("subscript_expression"):
		return second != nil
	}
	return second != nil && isPath(first) || arguments.Item(2) != nil && isPath(second) || hasKey(first, "handler") || hasKey(second, "handler")
}

func isPath(n *syntax.Node) bool {
	return n.Is("string", "template_string") && strings.HasPrefix(stringText(n), "/")
}

func hasKey(n *syntax.Node, key string) bool {
	return n.Is("object") && slices.ContainsFunc(n.Children, func(item *syntax.Node) bool { return keyText(propertyKey(item)) == key })
}

// entry lowers an item of a list, as a unit if it looks like a row of a route table.
func (l *lowerer) entry(n *syntax.Node) *expr {
	isRow := n.Is("array") && (isPath(n.Item(0)) || isPath(n.Item(1))) ||
		n.Is("object") && slices.ContainsFunc(n.Children, func(item *syntax.Node) bool { return entryKeys[keyText(propertyKey(item))] })
	if isRow {
		return l.unit("", part, n, func() *expr { return l.expr(n) })
	}
	return l.expr(n)
}

func (l *lowerer) call(n *syntax.Node) *expr {
	if module, ok := requiredModule(n); ok {
		return l.importOf(module, wholeModule)
	}
	if !isPart(n) {
		return l.plainCall(n)
	}
	u := l.begin("", part, n)
	if property := n.Get("function").Get("property"); property != nil {
		u.First = property.First
	}
	call := l.plainCall(n)
	l.end(u, func(h *hasher) {
		h.add(call)
		if n.Parent.Is("await_expression") {
			h.word("await")
		}
	})
	// The links of a.get(x).post(y) stand side by side.
	if previous := call.kids[0].kid(0); previous.is(opUnit) {
		previous.unit.parent, previous.unit.continued = u.parent, true
	}
	if l.fn != nil && looksLikeRouting(call) {
		l.fn.registersOn = append(l.fn.registersOn, call.root())
	}
	return &expr{op: opUnit, unit: u, kids: []*expr{call}}
}

func looksLikeRouting(call *expr) bool {
	return registrars[call.name()] || verbs[call.name()] && len(call.kids) > 2 || call.kids[0].is(opIndex)
}

func (l *lowerer) plainCall(n *syntax.Node) *expr {
	out, callee, arguments := node(opCall, ""), n.Get("function"), n.Get("arguments")
	if n.Is("new_expression") {
		out.op, callee = opNew, n.Get("constructor")
	}
	if callee.Is("import") {
		out.kids = append(out.kids, node(opName, "import"))
	} else {
		out.kids = append(out.kids, l.expr(callee))
	}
	if l.fn != nil && len(callee.String()) < 20 && routerMakers[callee.String()] {
		l.fn.createsRouter = true
	}
	if arguments.Is("template_string") {
		out.kids = append(out.kids, l.expr(arguments))
		return out
	}
	name := out.name()
	for _, argument := range arguments.Items() {
		switch {
		case name == "forRoutes":
			out.kids = append(out.kids, l.entry(argument))
		case schedulers[name] && (isFunction(argument) || argument.Is("identifier", "member_expression")):
			out.kids = append(out.kids, l.unit("", job, argument, func() *expr { return l.expr(argument) }))
		default:
			out.kids = append(out.kids, l.expr(argument))
		}
	}
	return out
}
