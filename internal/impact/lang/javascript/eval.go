package javascript

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

func (f *frame) eval(e *expr) value {
	if e == nil {
		return value{}
	}
	f.b.StopIfCancelled()
	f.steps++
	switch e.op {
	case opName:
		return f.variable(e.text)
	case opText:
		return textValue(e.text)
	case opConcat:
		return f.concat(e)
	case opThis:
		return f.this
	case opMember:
		if e.kids[0].is(opSuper) {
			return f.superMember(e.text)
		}
		return f.member(f.eval(e.kids[0]), e.text, e.kids[0].name())
	case opIndex:
		return f.index(f.eval(e.kids[0]), f.eval(e.kids[1]), e.kids[0].name())
	case opCall, opNew:
		return f.call(e)
	case opObject:
		return f.object(e)
	case opArray:
		return arrayValue(f.list(e.kids))
	case opFunction:
		return f.closure(e.fn)
	case opClass:
		return f.defineClass(e.class)
	case opEither:
		return f.choice(e)
	case opAwait:
		return f.eval(e.kids[0])
	case opTyped:
		return f.refine(f.eval(e.kids[0]), e.kids[1])
	case opAssign:
		v := f.eval(e.kids[1])
		f.bind(e.kids[0], v, e.kids[1].name(), f.assign)
		return v
	case opUnit:
		return f.within(e)
	case opImport:
		return f.importName(e.text, e.kids[0].text)
	}
	return f.execute(e)
}

// execute interprets what has no value worth knowing.
func (f *frame) execute(e *expr) value {
	switch e.op {
	case opDeclare:
		f.declare(e)
	case opBlock:
		f.block(e)
	case opIf:
		f.conditional(e)
	case opLoop:
		f.loop(e)
	case opReturn:
		f.returns(e.kids[0])
	case opEqual, opNot:
		f.sequence(e.kids)
	case opExport, opExportAll:
	default:
		if e.text == "meta_property" {
			return value{kind: external, text: "import.meta"}
		}
		if e.text == "null" || e.text == "undefined" {
			return value{kind: missing}
		}
		for _, kid := range e.kids {
			f.escape(f.eval(kid))
		}
	}
	return value{}
}

func (f *frame) returns(e *expr) {
	if e == nil {
		return
	}
	v := f.eval(e)
	f.escapeData(v)
	if !f.dead || v.kind != isText {
		f.result = f.join(f.result, v)
	}
}

func (f *frame) within(e *expr) value {
	outer, defining, content := f.unit, f.defining, e.kids[0]
	f.unit, f.defining = e.unit, content
	if content.is(opAssign) {
		f.defining = content.kids[0]
	}
	v := f.eval(content)
	switch {
	case e.unit.role == job:
		f.escape(v)
		v = value{}
	case e.unit.role == part && (content.is(opObject) || content.is(opArray)):
		f.markRow(&v)
	case e.unit.Name == "" && content.is(opCall) && !f.claimed[e.unit] && outer == nil:
		f.amend(content)
	}
	f.unit, f.defining = outer, defining
	return v
}

// markRow lets a route find the row of the table that declared it.
func (f *frame) markRow(v *value) {
	f.escapeData(*v)
	v.row = f.unit
	for i := range v.items {
		v.items[i].row = f.unit
	}
}

var globals = set(`Object Array JSON Math Date Promise Map Set WeakMap WeakSet String Number Boolean RegExp Error Symbol
	Reflect Buffer URL URLSearchParams Intl console process require import window document`)

func (f *frame) variable(name string) value {
	if s := f.scope.lookup(name); s != nil {
		return f.get(s)
	}
	switch name {
	case "module":
		return value{kind: isObjectLit, object: f.module.self}
	case "exports":
		return f.module.exports().value
	case "__dirname":
		return textValue(path.Dir("/" + f.module.file.path))
	case "__filename":
		return textValue("/" + f.module.file.path)
	}
	if globals[name] {
		return value{kind: external, text: name}
	}
	return value{}
}

// maxText keeps a loop that appends to a string from filling memory.
const maxText = 400

func (f *frame) concat(e *expr) value {
	var text strings.Builder
	for _, kid := range e.kids {
		piece := f.eval(kid)
		f.escape(piece)
		text.WriteString(piece.likelyText())
	}
	if text.Len() > maxText {
		return textValue(hole)
	}
	return textValue(text.String())
}

func (f *frame) choice(e *expr) value {
	if e.text != "?" {
		left, right := f.eval(e.kids[0]), f.eval(e.kids[1])
		if text, exact := left.exact(); e.text == "&&" || e.text == "||" && exact && text == "" {
			return right
		}
		return f.join(left, right)
	}
	holds, known := f.truth(e.kids[2])
	yes, no := f.eval(e.kids[0]), f.eval(e.kids[1])
	if known && !holds {
		yes, no = no, yes
	}
	if known && yes.kind == isText {
		return yes
	}
	return f.join(yes, no)
}

const maxOptions = 6

// join returns a value that may be a or b. What does not fit escapes, and an unknown stands for it.
func (f *frame) join(a, b value) value {
	if a.kind == missing {
		return b
	}
	options := slices.Clip(a.options())
	for _, option := range b.options() {
		same := func(v value) bool {
			return v.kind == option.kind && (v.vague() || v.kind == isText || v.object == option.object && v.text == option.text)
		}
		if option.kind == isText && len(options) == 1 && options[0].kind == isText && options[0].text != option.text {
			options = append(options, value{}) // no longer exact
		}
		if option.kind == missing || slices.ContainsFunc(options, same) {
			continue
		}
		if len(options) >= maxOptions {
			f.escape(option)
			option = value{}
		}
		if len(options) <= maxOptions {
			options = append(options, option)
		}
	}
	if len(options) == 1 {
		return options[0]
	}
	return value{kind: either, object: &object{items: options}}
}

func (f *frame) list(items []*expr) []value {
	out := make([]value, 0, len(items))
	for _, item := range items {
		if !item.is(opSpread) {
			out = append(out, f.eval(item))
			continue
		}
		spread := f.eval(item.kids[0])
		if list, ok := spread.as(isArray); ok && len(out)+len(list.items) <= maxUnrolled {
			out = append(out, list.items...)
		} else if spread.kind != missing {
			f.escape(spread)
			out = append(out, value{})
		}
	}
	return out
}

func (f *frame) object(e *expr) value {
	o := newObject()
	for _, item := range e.kids {
		outer, definer := f.unit, (*unit)(nil)
		if item.is(opUnit) {
			definer, f.unit, item = item.unit, item.unit, item.kids[0]
		}
		if item.is(opProperty) {
			f.property(o, item, definer)
		} else {
			f.copyMembers(o, f.eval(item.kid(0)))
		}
		f.unit = outer
	}
	return o
}

func (f *frame) property(o value, e *expr, definer *unit) {
	key, v := e.text, f.eval(e.kids[0])
	if computed := e.kid(1); computed != nil {
		var exact bool
		if key, exact = f.eval(computed).exact(); !exact {
			key, o.open = hole+strconv.Itoa(len(o.props.keys)), true
		}
	}
	if v.kind == isClosure && v.closure.this.kind == unknown {
		v.closure.this, v.closure.wanted = o, v.closure.wanted || e.kids[0].is(opFunction)
	}
	if definer != nil {
		f.offerMember(o, key, v, definer)
	}
	if key == "$ref" && v.kind == isText {
		id, _, _ := strings.Cut(v.text, "#")
		f.depend(f.unit, f.channel("schema "+id))
	}
	f.noteSetting(key, v)
	o.props.put(key, &slot{value: v, unit: definer})
}

// copyMembers is a spread: the copy's members keep their definitions.
func (f *frame) copyMembers(into, from value) {
	for _, source := range from.options() {
		if source.kind != isObjectLit {
			into.open = into.open || source.kind != missing
			f.escape(source)
			continue
		}
		for i, key := range source.props.keys {
			copied := *source.props.slots[i]
			into.props.put(key, &copied)
		}
		into.inherits, into.open = append(into.inherits, source.inherits...), into.open || source.open
		source.escaped = true
	}
}

// refine falls back on a declared type when the value itself is not known.
func (f *frame) refine(v value, typ *expr) value {
	if typ == nil || !v.vague() {
		return v
	}
	return value{kind: declared, object: &object{typed: f.typedSlot(typ, nil)}}
}

// typedSlot holds an instance of a type. The slot's unit, if any, comes to depend on the class.
func (f *frame) typedSlot(typ *expr, owner *unit) *slot {
	later := &frame{machine: f.machine, module: f.module, scope: f.scope, unit: owner}
	return &slot{unit: owner, lazy: func() value { return later.instanceOf(later.eval(typ)) }}
}

// carriesOurs are the packages whose objects, such as a request, gain members from the repository's code.
var carriesOurs = set("express express-serve-static-core fastify http mongoose sequelize")

func (f *frame) instanceOf(typ value) value {
	out := value{kind: missing}
	for _, option := range typ.options() {
		switch option.kind {
		case isClass:
			out = f.join(out, f.anyInstance(option.class, false))
		case external:
			if carriesOurs[option.packageName()] {
				out = f.join(out, value{kind: foreign})
			} else {
				out = f.join(out, value{kind: external})
			}
		default:
			out = f.join(out, value{})
		}
	}
	return out
}

func (f *frame) resolve(v value) value {
	if v.kind == declared {
		return v.typed.get()
	}
	return v
}
