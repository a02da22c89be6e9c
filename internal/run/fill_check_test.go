package run

import (
	"fmt"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/state"
)

func TestAFewBrokenOperationsDoNotCostTheOthersTheirRows(t *testing.T) {
	t.Parallel()
	// The change is known to reach only the first of twenty.
	f := &filling{s: &state.Service{Script: state.Script{Plan: &traffic.Plan{}}}, before: map[int]trial{}}
	var all []harm
	for i := range 20 {
		e := endpoint.Endpoint{Method: "GET", Path: fmt.Sprint("/", i)}
		f.s.Plan.Operations = append(f.s.Plan.Operations, traffic.Operation{Endpoint: e})
		f.s.Picks = append(f.s.Picks, state.Pick{Endpoint: e, Broad: i > 0})
		f.before[i], all = trial{works: true}, append(all, harm{operation: i, failed: true})
	}
	f.s.Plan.Operations = append(f.s.Plan.Operations, traffic.Operation{Endpoint: f.s.Plan.Operations[0].Endpoint, Variant: "tag=…"},
		traffic.Operation{Endpoint: f.s.Plan.Operations[1].Endpoint, Variant: "limit=100"})
	f.distrusted = map[int]bool{15: true, 16: true, 17: true, 18: true}
	f.uses = map[int][]string{0: {"tickets"}, 1: {"tags"}}
	if got := fmt.Sprint(f.focus()); got != "[tickets]" {
		t.Errorf("most rows go to %s", got)
	}
	for name, c := range map[string]struct {
		harms             []harm
		refills, unusable bool
	}{
		"no harm":                 {},
		"two others fail":         {harms: all[1:3]},
		"and a variant of one":    {harms: []harm{all[1], all[2], {operation: 21, failed: true}}},
		"four others fail again":  {harms: all[15:19]},
		"five others fail":        {harms: all[1:6], refills: true},
		"the reached one fails":   {harms: all[:1], refills: true},
		"a variant of it fails":   {harms: []harm{{operation: 20, failed: true}}},
		"another one is too slow": {harms: []harm{{operation: 1, excess: 4}}, refills: true},
		"most of them fail":       {harms: all[:11], refills: true, unusable: true},
	} {
		if refills, err := len(f.worthRefilling(c.harms)) > 0, f.unusable(c.harms); refills != c.refills || (err != nil) != c.unusable {
			t.Errorf("%s: refills %v, and in the end %v", name, refills, err)
		}
	}
}

func TestOneOfManyEndpointsHasItsTablesHeldBackOnlyOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reached                      int
		isNew, distrusted, wasShrunk bool
		harm                         harm
		refills                      bool
	}{
		"it fails again":                   {reached: 20, distrusted: true, harm: harm{failed: true}},
		"it is still slow":                 {reached: 20, wasShrunk: true, harm: harm{excess: 2}},
		"it still stalls a side":           {reached: 20, wasShrunk: true, harm: harm{excess: stalledExcess}, refills: true},
		"it was slow, and now fails":       {reached: 20, wasShrunk: true, harm: harm{failed: true}, refills: true},
		"it is new, and fails again":       {reached: 20, isNew: true, distrusted: true, harm: harm{failed: true}, refills: true},
		"it is all that the diff leads to": {reached: 1, distrusted: true, harm: harm{failed: true}, refills: true},
	} {
		f := &filling{s: &state.Service{Script: state.Script{Plan: &traffic.Plan{}}}, before: map[int]trial{}, distrusted: map[int]bool{0: c.distrusted}}
		for i := range 20 {
			e := endpoint.Endpoint{Method: "GET", Path: fmt.Sprint("/", i)}
			f.s.Plan.Operations = append(f.s.Plan.Operations, traffic.Operation{Endpoint: e, New: c.isNew})
			f.s.Picks, f.before[i] = append(f.s.Picks, state.Pick{Endpoint: e, Broad: i >= c.reached}), trial{works: true}
		}
		if c.wasShrunk {
			f.excesses = map[int]float64{0: 9}
		}
		if refills := len(f.worthRefilling([]harm{c.harm})) > 0; refills != c.refills {
			t.Errorf("%s: refills %v", name, refills)
		}
	}
}

func TestManyFailedWritesWaitForTheFullTables(t *testing.T) {
	t.Parallel()
	for writes, postponed := range map[int]bool{2: false, 9: true} {
		failed := func(method string) traffic.Operation {
			return traffic.Operation{Endpoint: endpoint.Endpoint{Method: method}, Problem: &traffic.Problem{}}
		}
		plan := &traffic.Plan{Operations: []traffic.Operation{failed("GET")}}
		for range writes {
			plan.Operations = append(plan.Operations, failed("POST"))
		}
		read, write := plan.Operations[0].Problem, plan.Operations[1].Problem
		resume := postponeFailedWrites(plan)
		if read.Final || write.Final != postponed {
			t.Errorf("%d writes: passes over the read %v, and the write %v", writes, read.Final, write.Final)
		}
		if resume(); write.Final {
			t.Errorf("%d writes: never tried again", writes)
		}
	}
}

func TestTablesShrinkAgainOnlyWhereThatCanHelp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		variant        string
		earlier, now   float64
		shrinksFurther bool
	}{
		"the cut halved the cost":          {earlier: 8, now: 2, shrinksFurther: true},
		"a page that is a little too dear": {earlier: 2, now: 2},
		"the largest page":                 {variant: "limit=1000", earlier: 7, now: 7},
		"a list that the cut missed":       {earlier: 7, now: 7, shrinksFurther: true},
	} {
		plan := &traffic.Plan{Operations: []traffic.Operation{{Variant: c.variant}}}
		f := &filling{s: &state.Service{Script: state.Script{Plan: plan}}, excesses: map[int]float64{0: c.earlier}}
		if got := f.shrinkingHelps(0, c.now); got != c.shrinksFurther {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
