package openapi

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxHops ends a chain of references that lead only to each other.
const maxHops = 64

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// reference returns the $ref of a node that is a reference. A property that is called $ref is not one.
func reference(n *node) *node {
	if ref := n.get("$ref"); ref.is(kindString) {
		return ref
	}
	return nil
}

// follow returns what n stands for: n itself, the end of its references, or nil when they dangle.
func (l *loader) follow(n *node) *node {
	hops := 0
	return l.followCounting(n, &hops)
}

func (l *loader) followCounting(n *node, hops *int) *node {
	for ref := reference(n); ref != nil; ref = reference(n) {
		if *hops++; *hops > maxHops {
			l.warn(ref, "$ref %q leads only to other references, in a circle; point it at a definition", ref.text)
			return nil
		}
		n = l.target(ref, hops)
	}
	return n
}

// withSiblings is follow, but keeps the keys that stand beside each $ref on the way. The nearest wins.
func (l *loader) withSiblings(n *node) *node {
	end := l.follow(n)
	var own []member
	for step := n; reference(step) != nil; step = l.target(reference(step), new(0)) {
		if own = inherit(own, step); end == nil {
			break
		}
	}
	if own = slices.DeleteFunc(own, func(m member) bool { return m.key == "$ref" }); len(own) == 0 {
		return end
	}
	return &node{kind: kindMapping, file: n.file, line: n.line, members: inherit(own, end)}
}

// target takes one step along a reference.
func (l *loader) target(ref *node, hops *int) *node {
	location, fragment := splitReference(ref.word())
	in := ref.file
	if location != "" {
		if found := l.nearMiss(ref, location, fragment, hops); found != nil {
			return found
		}
		if in = l.open(ref, location); in == nil {
			return nil
		}
	}
	found := l.point(in, fragment, hops)
	if found == nil {
		found = in.lookupName(fragment)
	}
	if found == nil && location == "" && in != l.root {
		// Files that are meant to be bundled refer to the main file's components as their own.
		found = l.point(l.root, fragment, hops)
	}
	if found == nil {
		l.warn(ref, "$ref %q points at nothing, so that part is left open; correct the name or add the definition", ref.text)
	}
	return found
}

// nearMiss finds the target of a reference that looks like a file's name and is not one: a schema's
// $id, a pointer without its #, or a bare name.
func (l *loader) nearMiss(ref *node, location, fragment string, hops *int) *node {
	switch {
	case fragment != "":
		return nil
	case strings.HasPrefix(location, "/components/"), strings.HasPrefix(location, "/definitions/"):
		return l.point(ref.file, location, hops)
	case hasDocumentExtension(location) && !urlScheme.MatchString(location):
		return nil
	}
	return cmp.Or(ref.file.lookupName(location), schemaSection(l.root.root).get(location))
}

func schemaSection(root *node) *node {
	return cmp.Or(root.get("components").get("schemas"), root.get("definitions"))
}

func splitReference(ref string) (location, fragment string) {
	location, fragment, _ = strings.Cut(ref, "#")
	return strings.ReplaceAll(unescape(location), `\`, "/"), fragment
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// canonical spells a reference the same from whichever file it is made.
func (l *loader) canonical(ref *node) string {
	location, fragment := splitReference(ref.word())
	name := ref.file.name
	if location != "" {
		if name, _ = l.source.locate(name, location); name == "" {
			return ref.word()
		}
	}
	if name != l.root.name {
		return strings.TrimSuffix(name+"#"+fragment, "#")
	}
	if schema, ok := strings.CutPrefix(fragment, "/definitions/"); ok {
		return "#/components/schemas/" + schema
	}
	return "#" + fragment
}

func (l *loader) open(ref *node, location string) *file {
	name, err := l.source.locate(ref.file.name, location)
	switch f, seen := l.files[name]; {
	case errors.Is(err, errRemote):
		l.warn(ref, "$ref %q %v and is not followed, so that part is left open; copy the file into the repository", withoutCredentials(ref.text), err)
		return nil
	case err != nil:
		l.refuse(ref.problem("$ref %q %v; copy the file into the repository and refer to it by a relative path", ref.text, err))
		return nil
	case seen || l.fatal != nil:
		return f
	case len(l.files) >= maxFiles:
		l.refuse(ref.problem("the document refers to more than the limit of %d files; bundle it into fewer", maxFiles))
		return nil
	}
	l.files[name] = nil
	l.spec.Files = append(l.spec.Files, name)
	data, err := l.source.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		l.warn(ref, "$ref %q names %s, which does not exist, so that part is left open; correct the path or commit the file", ref.text, name)
		return nil
	} else if err != nil {
		l.refuse(ref.problem("$ref %q cannot be read: %v", ref.text, err))
		return nil
	}
	if l.files[name], err = parse(name, data, &l.used); err != nil {
		l.refuse(err)
	}
	return l.files[name]
}

func withoutCredentials(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "(a URL)"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

// point evaluates a JSON pointer, through any references on its way.
func (l *loader) point(in *file, pointer string, hops *int) *node {
	n := in.root
	if pointer = strings.TrimPrefix(pointer, "/"); pointer == "" {
		return n
	}
	for token := range strings.SplitSeq(pointer, "/") {
		next := child(n, token)
		if next == nil {
			next = child(l.followCounting(n, hops), token)
		}
		n = next
	}
	return n
}

func child(n *node, token string) *node {
	if i, err := strconv.Atoi(token); err == nil && n.is(kindList) && i >= 0 && i < len(n.members) {
		return n.members[i].value
	}
	return cmp.Or(n.get(pointerEscapes.Replace(unescape(token))), n.get(token))
}

// lookupName finds a schema by $anchor or $id, or by a pointer that was right before its schema was
// pasted into the document, such as #/$defs/Order.
func (f *file) lookupName(name string) *node {
	if f.named == nil {
		f.named = map[string]*node{}
		f.collectNames(f.root)
	}
	return f.named[name]
}

func (f *file) collectNames(n *node) {
	if n == nil {
		return
	}
	for _, m := range n.members {
		switch m.key {
		case "$anchor", "$id":
			f.named[m.value.word()] = n
		case "$defs", "definitions":
			for _, definition := range m.value.entries() {
				f.named["/"+m.key+"/"+definition.key] = definition.value
			}
		}
		f.collectNames(m.value)
	}
}
