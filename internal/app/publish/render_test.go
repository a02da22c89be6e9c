package publish

import (
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestConclusions(t *testing.T) {
	policies := []report.Policy{{Gate: true}, {Gate: true, Strict: true}, {}, {Strict: true}}
	for verdict, want := range map[report.Verdict][]string{
		report.Pass:         {"success", "success", "success", "success"},
		report.Skipped:      {"skipped", "skipped", "skipped", "skipped"},
		report.Regression:   {"failure", "failure", "neutral", "neutral"},
		report.Error:        {"failure", "failure", "neutral", "neutral"},
		report.Inconclusive: {"neutral", "failure", "neutral", "neutral"},
	} {
		for i, policy := range policies {
			if got := conclusionOf(report.Report{Verdict: verdict, Policy: policy}); got != want[i] {
				t.Errorf("%s under %+v concludes %s, want %s", verdict, policy, got, want[i])
			}
		}
	}
}

func TestInconclusiveThatHeadCausedBlocks(t *testing.T) {
	for policy, want := range map[report.Policy]string{
		{Gate: true}: "action_required", {Gate: true, Strict: true}: "failure", {}: "neutral", {Strict: true}: "neutral",
	} {
		r := report.Report{Verdict: report.Inconclusive, CausedByHead: true, Policy: policy}
		if got := conclusionOf(r); got != want {
			t.Errorf("under %+v it concludes %s, want %s", policy, got, want)
		}
		if r.Accepted = new(report.Acceptance); conclusionOf(r) != "success" {
			t.Errorf("once accepted under %+v, it concludes %s", policy, conclusionOf(r))
		}
	}
}
