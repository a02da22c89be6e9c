package python

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var (
	hookDecorator = regexp.MustCompile(`valid|serializer|computed|declared_attr|reconstructor|listen|observes|hook|^(pre|post|before|after)_`)
	modelHooks    = words("model_post_init model_dump model_validate dict json from_db get_queryset")
	writeHooks    = words("save asave delete adelete create update clean full_clean validate is_valid to_internal_value run_validation")
)

// whole stands for what naming a class depends on: its fields, and the methods that Python or a
// library calls unasked. Any other method counts only where it is called.
func (l *linker) whole(c *class) *graph.Def {
	if c.whole != nil {
		return c.whole
	}
	c.whole = l.joiner(&c.unit.def)
	if c.kind == viewClass {
		return c.whole
	}
	for _, name := range c.names {
		switch member := c.lookup(name)[0]; {
		case member.function == nil && member.class == nil && c.kind == settingsClass && name != "model_config":
			l.Load(c.whole, l.resolved(c, name))
		case member.function == nil, l.isHook(c, member.function):
			l.Refer(c.whole, l.resolved(c, name))
		}
	}
	return c.whole
}

func (l *linker) isHook(c *class, f *function) bool {
	switch {
	case l.registered[f.unit], f.name == "__repr__", c.runsOnWrite(f.name):
		return false
	case strings.HasPrefix(f.name, "__") && strings.HasSuffix(f.name, "__"), c.kind == drivenClass, c.kind == formClass:
		return true
	case c.kind == plainClass:
		return false
	case modelHooks[f.name], slices.Contains(f.superUses, f.name):
		return true
	case slices.ContainsFunc(f.decorators, func(d *expr) bool { return hookDecorator.MatchString(d.name()) }):
		return c.kind != settingsClass || !f.isProperty()
	}
	// What no code names may still be used by the library, a template or a serializer.
	return !l.mentioned[f.name] && (f.decorators != nil || l.packages["django"]) && f.decorator("staticmethod", "classmethod") == nil
}

func (c *class) runsOnWrite(method string) bool {
	return (c.kind == formClass || c.kind == modelClass) && (writeHooks[method] || hasAnyPrefix(method, "validate_", "clean_")) &&
		slices.ContainsFunc(c.foreign, func(name string) bool { return hasAnyPrefix(name, "django", "rest_framework") })
}

// writes stands for what runs when data is saved through a Django model, serializer, form or view.
func (l *linker) writes(c *class) *graph.Def {
	if c.writes != nil {
		return c.writes
	}
	c.writes = &graph.Def{}
	for _, name := range c.names {
		if c.runsOnWrite(name) {
			l.Refer(c.writes, l.resolved(c, name))
		}
		if c.kind == formClass || c.kind == viewClass && (c.method(name) == nil || hasAnyPrefix(name, "get_serializer", "get_form", "get_queryset")) {
			for _, member := range c.lookup(name) {
				l.Refer(c.writes, l.writtenThrough(member))
			}
		}
	}
	return c.writes
}

// writtenThrough stands for a write to the serializers and models that a member names.
func (l *linker) writtenThrough(member *binding) *graph.Def {
	if def, known := l.written[member]; known {
		return def
	}
	if member.value.keyword("read_only") != nil || member.function != nil && !strings.HasPrefix(member.name, "get_") {
		return nil
	}
	def := &graph.Def{}
	l.written[member] = def
	if member.class != nil {
		for _, inner := range member.class.members {
			l.Refer(def, l.writtenThrough(inner))
		}
	}
	for _, e := range member.unit.exprs {
		e.walk(func(e *expr) {
			if (e.is(nameExpr) || e.is(attrExpr)) && capitalized(e.text) {
				for _, t := range l.eval(e).only(classThing) {
					l.Refer(def, l.writes(t.class))
				}
			}
		})
	}
	return def
}

// everyMember stands for a class that a library is told of by name, and may use in any way.
func (l *linker) everyMember(c *class) *graph.Def {
	def := l.joiner(l.whole(c))
	for _, name := range c.names {
		l.Refer(def, l.resolved(c, name))
	}
	return def
}
