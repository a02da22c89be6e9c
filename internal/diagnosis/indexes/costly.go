package indexes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/load/counters"
)

// slack is the number of blocks or rows that two counts may differ by for no reason worth an index.
const slack = 15

// FarMore reports whether head examines clearly more than base.
func FarMore(head, base float64) bool { return head > 1.5*base+slack }

// Examined is what all of a request's statements read.
func Examined(work counters.Work) (sum float64) {
	for _, statement := range work.Statements {
		sum += statement.Examined
	}
	return sum
}

// Costly is a statement of one operation that reads far more on head than on base.
type Costly struct {
	Operation   int
	Fingerprint string
}

// CostlyIn lists the costly statements of the operations, the worst first.
func CostlyIn(pass counters.Pass, operations []int) (costly []Costly) {
	for _, operation := range operations {
		for _, fingerprint := range slices.Sorted(maps.Keys(pass.Head.Work[operation].Statements)) {
			if c := (Costly{operation, fingerprint}); !c.CuredIn(pass) {
				costly = append(costly, c)
			}
		}
	}
	slices.SortStableFunc(costly, func(a, b Costly) int { return cmp.Compare(b.ExcessIn(pass), a.ExcessIn(pass)) })
	return costly
}

// In is the statement as head ran it in a pass.
func (c Costly) In(pass counters.Pass) counters.Statement {
	return pass.Head.Work[c.Operation].Statements[c.Fingerprint]
}

// onBase is what base examined in the same statement or, when it runs none such, in those that head has given up.
func (c Costly) onBase(pass counters.Pass) (examined float64) {
	base := pass.Base.Work[c.Operation].Statements
	if same, ok := base[c.Fingerprint]; ok {
		return same.Examined
	}
	for fingerprint, statement := range base {
		if _, kept := pass.Head.Work[c.Operation].Statements[fingerprint]; !kept {
			examined += statement.Examined
		}
	}
	return examined
}

// ExcessIn is how much more than base the statement examined in a pass.
func (c Costly) ExcessIn(pass counters.Pass) float64 { return c.In(pass).Examined - c.onBase(pass) }

// CuredIn reports whether the statement examined about as little as base, in a pass that saw it.
func (c Costly) CuredIn(pass counters.Pass) bool {
	return c.In(pass).Calls > 0 && !FarMore(c.In(pass).Examined, c.onBase(pass))
}

// Worsened reports whether an operation examines far more after than before, or is no longer counted.
func Worsened(before, after counters.Pass) bool {
	for operation, work := range before.Head.Work {
		if now, counted := after.Head.Work[operation]; !counted || FarMore(Examined(now), max(Examined(work), Examined(after.Base.Work[operation]))) {
			return true
		}
	}
	return false
}

// Mended reports whether an operation has lost three quarters of what it examined beyond base.
func Mended(before, after counters.Pass, operation int) bool {
	excess := func(pass counters.Pass) float64 {
		return Examined(pass.Head.Work[operation]) - Examined(pass.Base.Work[operation])
	}
	_, counted := after.Head.Work[operation]
	return counted && excess(before) > slack && excess(after) <= excess(before)/4
}
