package run

import (
	"testing"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

func TestVerdictIsAnnouncedOnlyOnceItIsSure(t *testing.T) {
	t.Parallel()
	measured := func(verdict report.Verdict) *state.Service {
		row := measure.Measured{Endpoint: report.Endpoint{Method: "GET", Path: "/a", Verdict: verdict}}
		return &state.Service{Picks: []state.Pick{{}}, Result: &measure.Result{Endpoints: []measure.Measured{row}}}
	}
	waiting := &state.Service{Name: "mail", Picks: []state.Pick{{}}}
	for want, services := range map[string][]*state.Service{
		"verdict: Pass: GET /a passed.":          {measured(report.Pass)},
		"verdict: Regression: GET /a regressed.": {measured(report.Regression), waiting},
		"":                                       {measured(report.Pass), waiting},
	} {
		var got string
		if announceVerdict(&state.Run{Services: services}, func(line string) { got = line }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
