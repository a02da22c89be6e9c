package counters

import (
	"fmt"
	"testing"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func TestScreeningGoesBeyondTheSuspectsOnlyOnceOneHasAFault(t *testing.T) {
	t.Parallel()
	operations := []rounds.Operation{
		{Index: 1, Endpoint: endpoint.Endpoint{Method: "POST", Path: "/users"}},
		{Index: 2, Endpoint: endpoint.Endpoint{Method: "GET", Path: "/users"}},
		listTickets[0],
		{Index: 3, Endpoint: listTickets[0].Endpoint}, // a variant
	}
	for name, c := range map[string]struct {
		added               ran
		screening, thorough bool
		want                string
	}{
		"a constant query":                 {oneUser, true, false, "[0]"},
		"a query per row":                  {tagsOfOne, true, false, "[0 2 1]"},
		"a fault that may be accepted":     {tagsOfOne, false, true, "[0 2 3 1]"},
		"a constant query, in a full pass": {oneUser, false, false, "[0 2 3 1]"},
	} {
		small, large := passes(runs(100, onePage), runs(100, onePage, c.added))
		a := newAgenda(Test{Operations: operations, Earlier: small, Screening: c.screening, Thorough: c.thorough})
		var counted []int
		for _, op := range a.operations {
			if !a.skips(op) {
				counted = append(counted, op.Index)
				a.review(op, large)
			}
		}
		if got := fmt.Sprint(counted); got != c.want {
			t.Errorf("%s: counted %s, want %s", name, got, c.want)
		}
	}
}
