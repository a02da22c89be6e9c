package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestAxisLabels(t *testing.T) {
	for want, values := range map[string][]float64{
		"0 50 100 150":      {13, 124},
		"0 0.1 0.2 0.3":     {0.3},
		"-5 0 5 10":         {-3, 9},
		"0 0.25 0.5 0.75 1": {0},
	} {
		var labels []string
		for _, tick := range roundAxis("", values).ticks(percentage) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%v is labelled %s, want %s", values, got, want)
		}
	}
}

func TestLineBreaksWhereNoRequestSucceeded(t *testing.T) {
	fine := measure.Moment{Tally: measure.Tally{Requests: 8}, P50: 10}
	failing := measure.Moment{Tally: measure.Tally{Requests: 8, Failures: 8}}
	m := measure.Measured{Timeline: []measure.Point{{Seconds: 2, Head: fine}, {Seconds: 4, Head: failing}, {Seconds: 6, Head: fine}}}
	c := latencyChart(m, &report.Finding{At: new(3.0)})
	if len(c.Lines) != 1 || c.Lines[0].Path != "M0 0h0M1000 0h0" || c.Onset.X != "25%" {
		t.Errorf("lines %+v, onset %+v", c.Lines, c.Onset)
	}
	if got := failureChart(m, nil).Lines[0].Path; got != "M0 1000h0L500 0L1000 1000" {
		t.Errorf("failures are drawn as %s", got)
	}
}

func TestOnsetIsTheEndpointsOwnDeparture(t *testing.T) {
	e := report.Endpoint{Service: "api", Method: "GET", Path: "/a", Verdict: report.Regression}
	onset := onsetOf(e, []report.Finding{
		{ID: "F1", Kind: "anomaly", Service: "other", Endpoint: "GET /a", At: new(1.0)},
		{ID: "F2", Kind: "anomaly", Service: "api", Endpoint: "GET /b", At: new(1.0)},
		{ID: "F3", Kind: "log_template", Service: "api", At: new(2.0)},
		{ID: "F4", Kind: "anomaly", Service: "api", Endpoint: "GET /a", At: new(9.0)},
		{ID: "F5", Kind: "anomaly", Service: "api", Endpoint: "GET /a", At: new(5.0)},
	})
	if onset.ID != "F5" {
		t.Errorf("the onset is %s", onset.ID)
	}
}

func TestMachineShowsThePathTaken(t *testing.T) {
	step := func(action pipeline.Action, outcome pipeline.Outcome) pipeline.Entry {
		return pipeline.Entry{Action: action, Seconds: 2, State: pipeline.State{Stage: action, Outcome: outcome}}
	}
	refused := step(pipeline.SelectMode, pipeline.Done)
	refused.Action, refused.Refused = pipeline.Report, "invalid_transition"
	m := newMachine([]pipeline.Entry{step(pipeline.SelectMode, pipeline.Done), refused, step(pipeline.ReadDiff, pipeline.Stopped)}, true, false)
	var got []string
	for _, s := range m.Steps {
		if s.State != "untaken" {
			got = append(got, string(s.Action)+" "+s.State)
		}
	}
	for _, e := range m.Edges {
		if e.Taken {
			got = append(got, string(e.From+">"+e.To))
		}
	}
	if want := []string{"select_mode done", "read_diff stopped", "analyze current", "select_mode>read_diff", "read_diff>analyze"}; !slices.Equal(got, want) || m.Total != 4 {
		t.Errorf("got %q in %g s", got, m.Total)
	}
}

func TestASkippedRunHasNoStoppedStep(t *testing.T) {
	ended := []pipeline.Entry{{Action: pipeline.SelectMode, State: pipeline.State{Stage: pipeline.SelectMode, Outcome: pipeline.Stopped}}}
	for skipped, want := range map[bool]string{true: "done", false: "stopped"} {
		if got := newMachine(ended, false, skipped).Steps[0].State; got != want {
			t.Errorf("skipped %t: the step is %s, want %s", skipped, got, want)
		}
	}
}

func TestHistoryMultipliesChangesWithinABranch(t *testing.T) {
	var history memory.History
	for i, branch := range []string{"main", "release", "main"} {
		history.Points = append(history.Points, memory.Point{
			Origin: memory.Origin{PullRequest: i + 1}, Branch: branch, Verdict: report.Pass, Latency: report.Change{Estimate: 0.1, Low: 0.05, High: 0.15},
		})
	}
	var page strings.Builder
	linkTo := func(number int) changeLinks {
		return changeLinks{Pull: pullURL("https://token@github.test/acme/shop.git", number)}
	}
	if err := render(&page, "history.html", newHistoryPage("acme/shop", history, linkTo)); err != nil {
		t.Fatal(err)
	}
	expectText(t, page.String(), "+21% over 2 merged changes", "+10% over 1 merged change.", "on release")
	if !strings.Contains(page.String(), `href="https://github.test/acme/shop/pull/3"`) {
		t.Error("no link to the pull request")
	}
}
