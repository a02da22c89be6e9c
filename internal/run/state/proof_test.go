package state

import (
	"fmt"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

var usualLoad = config.Load{VUs: 8, MaxDuration: time.Minute, MaxWarmup: time.Minute}

// counted is a service with an operation for each finding.
func counted(findings ...counters.Finding) *Service {
	s := &Service{Script: Script{Plan: &traffic.Plan{}}, Result: &measure.Result{}}
	for i := range findings {
		findings[i].Operation = i
		s.Plan.Operations = append(s.Plan.Operations, traffic.Operation{Endpoint: endpoint.Endpoint{Method: "GET", Path: fmt.Sprint("/", i)}, Sound: true})
	}
	s.Counts = &counters.Result{Findings: findings}
	return s
}

func addsQueries(queries float64, took time.Duration) counters.Finding {
	return counters.Finding{Fault: &counters.Fault{}, Head: counters.Cost{Calls: queries}, Took: took}
}

func leftToTime(s *Service) string {
	var indexes []int
	for i, op := range s.Plan.Operations {
		if op.Problem == nil {
			indexes = append(indexes, i)
		}
	}
	return fmt.Sprint(indexes)
}

func TestAfterAProofOnlyWhatIsQuickIsTimed(t *testing.T) {
	t.Parallel()
	quick, slow := counters.Finding{Took: time.Millisecond}, counters.Finding{Took: time.Second}
	for name, c := range map[string]struct {
		s     *Service
		timed string
		users int
	}{
		"no proof":            {counted(quick, slow), "[0 1]", 8},
		"the gravest of two":  {counted(addsQueries(9, time.Millisecond), addsQueries(99, time.Millisecond), quick, slow, counters.Finding{}), "[1 2]", 8},
		"a slow fault":        {counted(quick, addsQueries(99, 300*time.Millisecond)), "[1]", 2},
		"a fault of a second": {counted(addsQueries(99, time.Second)), "[0]", 1},
		"a fault of seconds":  {counted(addsQueries(99, 5*time.Second)), "[]", 1},
	} {
		c.s.CutShort(usualLoad)
		load := c.s.TimingLoad(usualLoad)
		if got := leftToTime(c.s); got != c.timed || load.VUs != c.users || (load == usualLoad) == c.s.Counts.Proven() {
			t.Errorf("%s: times %s under %+v", name, got, load)
		}
	}
}

func TestWhatWasNotTimedIsNoPassAndKeepsItsFault(t *testing.T) {
	t.Parallel()
	s := counted(counters.Finding{}, addsQueries(9, time.Minute), addsQueries(99, time.Minute), counters.Finding{})
	s.Plan.Operations[3].Sound = false
	if s.CutShort(usualLoad); leftToTime(s) != "[3]" {
		t.Errorf("times %s, want the one that head refuses", leftToTime(s))
	}
	s.ApplyCounts()
	var rows []string
	for _, row := range s.Result.Endpoints {
		rows = append(rows, fmt.Sprint(row.Path, " ", row.Verdict, " ", row.Class, row.Obstacle))
	}
	if got := fmt.Sprintf("%q", rows); got != `["/2 regression scaling" "/1 regression scaling" "/0 inconclusive left once the run had failed"]` {
		t.Errorf("got %s", got)
	}
	if got := leftToTime(s); got != "[0 1 2 3]" {
		t.Errorf("a later measurement would have %s", got)
	}
}
