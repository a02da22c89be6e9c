package javascript

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// builtinMethod interprets the language's own methods, as far as start-up code leans on them.
func (f *frame) builtinMethod(receiver value, name string, s site) (value, bool) {
	switch {
	case name == "bind" && (receiver.kind == isClosure || receiver.vague()):
		f.guessCall(receiver)
		f.escapeAll(s.args[min(1, len(s.args)):])
		return receiver, true
	case name == "call" && receiver.kind == isClosure && len(s.args) > 0:
		bound := *receiver.closure
		bound.this, bound.probed = s.args[0], false
		if !f.running {
			return f.invoke(receiver.closure, s.args[1:], false), true
		}
		return f.invoke(&bound, s.args[1:], false), true
	case name == "then" && s.arg(0).kind == isClosure && f.running:
		f.escapeAll(s.args[1:])
		return f.invoke(s.args[0].closure, []value{receiver}, false), true
	case receiver.kind == isText:
		f.escapeAll(s.args)
		return textMethod(receiver.text, name, s), true
	case receiver.kind == isArray, receiver.kind == missing && name == "forEach":
		return f.arrayMethod(receiver, name, s), true
	}
	return value{}, false
}

func textMethod(text, name string, s site) value {
	first, exact := s.arg(0).exact()
	switch name {
	case "toLowerCase":
		return textValue(strings.ToLower(text))
	case "toUpperCase":
		return textValue(strings.ToUpper(text))
	case "trim", "toString":
		return textValue(strings.TrimSpace(text))
	case "replace":
		if exact {
			return textValue(strings.Replace(text, first, s.arg(1).likelyText(), 1))
		}
		// A pattern with nothing in its place strips an extension or a stray slash.
		if replacement, known := s.arg(1).exact(); known && replacement == "" {
			return textValue(strings.TrimSuffix(text, path.Ext(text)))
		}
	case "split":
		if exact && first != "" {
			var pieces []value
			for piece := range strings.SplitSeq(text, first) {
				pieces = append(pieces, textValue(piece))
			}
			return arrayValue(pieces)
		}
	case "slice", "substring":
		from, fromErr := strconv.Atoi(first)
		to, toErr := strconv.Atoi(s.arg(1).text)
		if to < 0 {
			to += len(text)
		} else if len(s.args) == 1 {
			to, toErr = len(text), nil
		}
		if fromErr == nil && toErr == nil && 0 <= from && from <= to && to <= len(text) {
			return textValue(text[from:to])
		}
	}
	return value{kind: foreign}
}

func (f *frame) arrayMethod(list value, name string, s site) value {
	switch callback := s.arg(0); {
	case !f.running:
	case (name == "forEach" || name == "map" || name == "flatMap") && callback.kind == isClosure:
		var results []value
		f.each(list, func(item value) { results = append(results, f.invoke(callback.closure, []value{item, {}}, false)) })
		if name == "flatMap" {
			results = flatten(results...)
		}
		return arrayValue(results)
	case name == "filter", name == "sort", name == "reverse":
		f.escapeAll(s.args)
		return list
	case name == "concat", name == "flat":
		return arrayValue(flatten(append([]value{list}, s.args...)...))
	case name == "push" && len(list.items) < maxUnrolled:
		list.items = append(slices.Clip(list.items), s.args...)
		f.escapeData(arrayValue(s.args))
		return value{}
	case name == "join" && len(list.items) < maxOptions:
		return textValue(strings.Join(likelyTexts(list.items), s.arg(0).likelyText()))
	}
	f.escape(list)
	f.escapeAll(s.args)
	return value{}
}

func likelyTexts(values []value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.likelyText()
	}
	return texts
}

// builtinFunction interprets the functions of Node.js with which code finds and joins its parts.
func (f *frame) builtinFunction(name string, s site) (value, bool) {
	first := s.arg(0)
	switch strings.Replace(name, ".posix", "", 1) {
	case "require", "import":
		return f.importComputed(first.likelyText()), true
	case "Object.freeze", "Object.seal", "Promise.resolve", "Promise.all", "url.fileURLToPath", "url.pathToFileURL":
		return first, true
	case "Object.keys", "Object.values", "Object.entries":
		return f.listMembers(first, name[len("Object."):]), true
	case "Object.assign":
		return f.merge(s)
	case "path.join", "path.resolve":
		return textValue(path.Join(likelyTexts(s.args)...)), true
	case "process.cwd":
		return textValue("/"), true
	case "URL":
		return textValue(path.Join(path.Dir(s.arg(1).likelyText()), first.likelyText())), len(s.args) == 2
	case "path.dirname":
		return textValue(path.Dir(first.likelyText())), true
	case "path.basename":
		return textValue(strings.TrimSuffix(path.Base(first.likelyText()), s.arg(1).text)), true
	case "path.extname":
		return textValue(path.Ext(first.likelyText())), true
	case "path.parse":
		base, parsed := path.Base(first.likelyText()), newObject()
		parsed.props.put("name", &slot{value: textValue(strings.TrimSuffix(base, path.Ext(base)))})
		parsed.open = true
		return parsed, true
	case "fs.readdirSync", "fs.promises.readdir", "fs/promises.readdir":
		return f.listFolder(first.likelyText())
	}
	return value{}, false
}

func (f *frame) merge(s site) (value, bool) {
	target := s.arg(0)
	if target.kind != isObjectLit && target.kind != isInstance {
		return value{}, false
	}
	for _, source := range s.args[1:] {
		f.copyMembers(target, source)
		f.escapeData(source)
	}
	return target, true
}

// listMembers gives an object's keys, values or entries. A member's definition goes with it as its
// row, so that a table of routes keyed by path keeps its rows apart.
func (f *frame) listMembers(v value, what string) value {
	o, ok := v.as(isObjectLit)
	if !ok || !f.running || o.open || len(o.inherits) > 0 {
		f.escape(v)
		return value{}
	}
	var items []value
	for i, name := range o.props.keys {
		s := o.props.slots[i]
		key, member := textValue(name), s.get()
		if key.row = s.unit; member.row == nil {
			member.row = s.unit
		}
		f.listed = append(f.listed, listing{f.unit, s.unit})
		items = append(items, map[string]value{"keys": key, "values": member, "entries": arrayValue([]value{key, member})}[what])
	}
	return arrayValue(items)
}

// listFolder lists the modules and folders in a folder, less the module that asks.
func (f *frame) listFolder(folder string) (value, bool) {
	prefix := folderPrefix(folder)
	var names []string
	for _, mod := range f.modulesUnder(folder) {
		if name, _, _ := strings.Cut(mod.file.path[len(prefix):], "/"); mod != f.module && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	items := make([]value, len(names))
	for i, name := range names {
		items[i] = textValue(name)
	}
	return arrayValue(items), len(items) > 0 && f.running
}
