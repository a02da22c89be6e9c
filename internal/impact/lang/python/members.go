package python

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// resolved stands for a member as this very class has it. A method refers to what `self.x` means in
// its own class; this adds what it means here, so an override does not affect the class's siblings.
func (l *linker) resolved(c *class, name string) *graph.Def {
	found := c.lookup(name)
	switch {
	case found == nil:
		return nil
	case len(found) == 1 && found[0].class == nil && (len(c.lineage) == 1 || !found[0].function.usesSelf()):
		return &found[0].unit.def
	case c.resolved[name] != nil:
		return c.resolved[name]
	}
	def := &graph.Def{}
	c.resolved[name] = def
	l.referToMembers(def, found)
	seen := []string{name}
	for i := 0; i < len(seen); i++ {
		for _, used := range l.referToOverrides(def, c, seen[i]) {
			if !slices.Contains(seen, used) {
				seen = append(seen, used)
			}
		}
	}
	return def
}

func (f *function) usesSelf() bool { return f != nil && len(f.selfUses)+len(f.superUses) > 0 }

// referToOverrides follows the uses of self and super() in every version of a method, where they mean
// something else in c than in the class that has the method. It returns the members used.
func (l *linker) referToOverrides(from *graph.Def, c *class, method string) (uses []string) {
	for i, ancestor := range c.lineage {
		for _, b := range ancestor.scope.names[method] {
			if !b.function.usesSelf() {
				continue
			}
			for _, used := range b.function.superUses {
				l.referToMembers(from, lookupIn(c.lineage[i+1:], used))
			}
			for _, used := range b.function.selfUses {
				if here := c.lookup(used); !slices.Equal(here, ancestor.lookup(used)) {
					l.referToMembers(from, here)
				}
			}
			uses = append(append(uses, b.function.selfUses...), b.function.superUses...)
		}
	}
	return uses
}

func (l *linker) referToMembers(from *graph.Def, members []*binding) {
	for _, b := range members {
		if b.class != nil {
			l.Refer(from, l.whole(l.class(b.class)))
		} else {
			l.Refer(from, &b.unit.def)
		}
	}
}

// dispatched stands for a member as the class, or any subclass, has it.
func (l *linker) dispatched(c *class, name string) *graph.Def {
	if len(c.subclasses) == 0 || !c.method(name).usesSelf() && !c.isOverridden(name) {
		return l.resolved(c, name)
	}
	def := c.overrides[name]
	if def == nil {
		def = &graph.Def{}
		c.overrides[name] = def
		l.Refer(def, l.resolved(c, name))
		for _, subclass := range c.subclasses {
			l.Refer(def, l.dispatched(subclass, name))
		}
	}
	return def
}
