package state

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

func TestTheCountsAmendTheTimingsVerdict(t *testing.T) {
	t.Parallel()
	tickets := endpoint.Endpoint{Method: "GET", Path: "/tickets"}
	faulty := counters.Finding{Fault: &counters.Fault{Clause: "runs more"}, MeasuredOn: "50,000 tickets"}
	empty := counters.Finding{NearlyEmpty: true, MeasuredOn: "2 tickets", Tables: []string{"tickets"}}
	for name, c := range map[string]struct {
		timed                        report.Verdict
		class                        report.Class
		found                        counters.Finding
		touchesQuery                 bool
		unused, lostIndexOn, problem string
		verdict                      report.Verdict
		wantClass, wantWords         string
	}{
		"a fault within the threshold":    {timed: report.Pass, found: faulty, verdict: report.Regression, wantClass: "scaling", wantWords: "runs more"},
		"a fault in the noise":            {timed: report.Inconclusive, found: faulty, verdict: report.Regression, wantClass: "scaling"},
		"growth that no repeat confirmed": {timed: report.Regression, class: report.Growth, found: faulty, verdict: report.Regression, wantClass: "scaling"},
		"an earlier class":                {timed: report.Regression, class: report.Latency, found: faulty, verdict: report.Regression, wantClass: "latency"},
		"a changed query on no data":      {timed: report.Pass, found: empty, touchesQuery: true, verdict: report.Inconclusive, wantWords: "only 2 tickets"},
		"a lost index on no data":         {timed: report.Pass, found: empty, lostIndexOn: "tickets", verdict: report.Inconclusive},
		"another change on no data":       {timed: report.Pass, found: empty, lostIndexOn: "users", verdict: report.Pass},
		"counters that broke":             {timed: report.Pass, problem: "the connection ended", verdict: report.Inconclusive, wantWords: "could not be counted"},
		"other work, not counted":         {timed: report.Pass, found: counters.Finding{Missed: true, Differs: true}, verdict: report.Inconclusive, wantWords: "could not be counted"},
		"a flaky endpoint's same work":    {timed: report.Pass, found: counters.Finding{Missed: true}, verdict: report.Pass},
		"a database that is not used":     {timed: report.Pass, unused: "Postgres", verdict: report.Inconclusive, wantWords: "never used the Postgres"},
	} {
		s := Service{Picks: []Pick{{Endpoint: tickets, TouchesQuery: c.touchesQuery}}}
		s.Counting = Counting{Counts: &counters.Result{Findings: []counters.Finding{c.found}, Problem: c.problem}, UnusedServer: c.unused}
		if c.lostIndexOn != "" {
			s.Counts.LostIndexes = []counters.Index{{Table: c.lostIndexOn, Columns: []string{"code"}}}
		}
		s.Result = &measure.Result{Endpoints: []measure.Measured{{Endpoint: report.Endpoint{Method: "GET", Path: "/tickets", Verdict: c.timed, Class: c.class}}}}
		s.ApplyCounts()
		row := s.Result.Endpoints[0]
		if row.Verdict != c.verdict || string(row.Class) != c.wantClass || !strings.Contains(row.Finding, c.wantWords) || row.CausedByHead ||
			row.MeasuredOn != c.found.MeasuredOn {
			t.Errorf("%s: got %+v", name, row.Endpoint)
		}
		if listed := strings.Contains(strings.Join(s.Result.Notes, ""), "index on `"+c.lostIndexOn+" (code)`"); listed != (c.lostIndexOn != "") {
			t.Errorf("%s: the notes are %q", name, s.Result.Notes)
		}
	}
}

func TestAFixThatPaysOnlyOnMoreDataRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		eased  bool
		slower float64
		want   report.Verdict
	}{{true, 0.4, report.Inconclusive}, {true, 3, report.Regression}, {false, 0.4, report.Regression}} {
		s := counted(counters.Finding{}, counters.Finding{Eased: c.eased})
		s.Result.Endpoints = []measure.Measured{{Endpoint: report.Endpoint{
			Verdict: report.Regression, Class: report.Latency, Latency: &report.Change{Low: c.slower - 0.1, Estimate: c.slower},
		}}, {Operation: 1}} // another request to the same endpoint
		if s.ApplyCounts(); s.Result.Endpoints[0].Verdict != c.want {
			t.Errorf("%+v: got %+v", c, s.Result.Endpoints[0].Endpoint)
		}
	}
}
