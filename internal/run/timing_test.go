package run

import (
	"testing"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/state"
)

func TestANeighbourWhoseCountsShowAFaultIsMeasured(t *testing.T) {
	t.Parallel()
	s := &state.Service{}
	s.Counts = &counters.Result{Findings: []counters.Finding{{Operation: 1, Fault: &counters.Fault{}}}}
	got := withSuspicions(s, []measure.Operation{{Index: 0, Neighbour: true}, {Index: 1, Neighbour: true}})
	if !got[0].Neighbour || got[1].Neighbour {
		t.Errorf("got %+v", got)
	}
}

func TestAnOperationWhoseCountsDifferIsTimedFirst(t *testing.T) {
	t.Parallel()
	s := &state.Service{}
	s.Counts = &counters.Result{Findings: []counters.Finding{{Operation: 0}, {Operation: 1, Differs: true}}}
	if got := withSuspicions(s, []measure.Operation{{Index: 0}, {Index: 1}}); got[0].First || !got[1].First {
		t.Errorf("got %+v", got)
	}
}
