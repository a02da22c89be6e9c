package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestPlanInterleavesAndResumes(t *testing.T) {
	counts := map[suite]*int{same: new(6), small: new(2)}
	jobs, err := plan([]string{"same", "small"}, counts, []result{{Suite: same, Index: 0}, {Suite: faults, Index: 1}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, j := range jobs {
		got = append(got, j.subject.Name()+map[bool]string{true: "+noise"}[j.noisy])
	}
	want := "go-same+noise go-ten-percent-wait node-same node-same+noise python-same node-ten-percent-cpu python-same+noise"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if _, err := plan([]string{"fualts"}, counts, nil); err == nil {
		t.Error("an unknown suite was accepted")
	}
}

func TestResultsSurviveAnUnfinishedLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.jsonl")
	if err := os.WriteFile(path, []byte(`{"suite":"same","index":0}`+"\n"+`{"suite":"sa`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := appendResult(path, result{Suite: same, Index: 1}); err != nil {
		t.Fatal(err)
	}
	got, err := readResults(path)
	if err != nil || len(got) != 2 || got[1].Index != 1 {
		t.Errorf("got %v, %v; want runs 0 and 1", got, err)
	}
}

func TestBaselineFailsAboveTenPercentOnAnyEndpoint(t *testing.T) {
	base := plainRun{P95: [3]float64{10, 10, 10}}
	for head, want := range map[[3]float64]report.Verdict{{10.9, 5, 10}: report.Pass, {5, 5, 11.1}: report.Regression} {
		if got := baselineVerdict(base, plainRun{P95: head}); got != want {
			t.Errorf("%v: got %s, want %s", head, got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	judged := func(verdict report.Verdict) report.Report {
		return report.Report{
			Verdict:   verdict,
			Endpoints: []report.Endpoint{{Base: report.Side{Requests: 2000}, Head: report.Side{Requests: 2000}}},
			Method:    &report.Method{SetupSeconds: 2, LoadSeconds: 5, WarmupSeconds: 1, DiagnosisSeconds: 0.25},
		}
	}
	got := summarize(results{
		{Suite: faults, Kind: "leak", WallSeconds: 8, Report: judged(report.Regression)},
		{Suite: faults, Index: 1, Case: "go-crash", Kind: "crash", WallSeconds: 8, Report: judged(report.Pass), Miss: "pass instead of regression", CauseMiss: "named no cause"},
		{Suite: same, WallSeconds: 8, Report: judged(report.Pass)},
		{Suite: same, Noisy: true, WallSeconds: 10, Report: judged(report.Inconclusive)},
		{Suite: baseline, Index: 2, WallSeconds: 60, Report: report.Report{Verdict: report.Regression}, Miss: "alarm"},
		{Suite: throughput, BareRate: 1250, Report: judged(report.Inconclusive)},
		{Suite: wide40, WallSeconds: 30, PeakBytes: 70e6, Report: judged(report.Regression)},
		{Suite: wide40, WallSeconds: 40, PeakBytes: 60e6, Report: judged(report.Regression)},
		{Suite: memory, AskedSeconds: shortSeconds, PeakBytes: 40e6},
		{Suite: memory, AskedSeconds: longSeconds, PeakBytes: 80e6},
	})
	for _, want := range []string{
		"class | 1 of 2, over 2 kinds |  |",
		"slowdown found | not measured |  |",
		"False alarms on the same code | 0 of 2 | 1 of 1 |",
		"blaming head | 0 of 2 |",
		"quiet | 0 of 1 |",
		"neighbour | 1 of 1 |",
		"zoo | 6.00 s (longest 6.00 s) | 60.0 s |",
		"| 1.00 s (longest 3.00 s) |",
		"| 80% (1000) | 1250 |",
		"| 40 MB in 15 s, 80 MB in 150 s |",
		"rest passed | 2 of 2, in a median of 33.00 s (longest 38.00 s) and at most 70 MB |",
		"Misses:\n\n- faults 1, go-crash, 6.0 s: pass instead of regression, but named no cause\n",
		"Faults with the right cause | 1 of 2 |",
		"| 0.25 s (longest 0.25 s) |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the summary lacks %q:\n%s", want, got)
		}
	}
}
