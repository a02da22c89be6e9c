package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// branch is a repository in a terminal, whose runs get canned measurements.
type branch struct {
	*gittest.Repo
	t       *testing.T
	memory  *memory.Store
	commits int
}

func newBranch(t *testing.T) *branch {
	repo := gittest.New(t)
	repo.Commit(files{".loadgate.yml": "service: {start: ./app}\n"})
	return &branch{Repo: repo, t: t, memory: memory.OpenLocal(t.TempDir(), repo.Dir)}
}

func (b *branch) commitAndRun(base string, slowdown float64) report.Report {
	b.t.Helper()
	b.commits++
	b.Commit(files{"orders.go": fmt.Sprint("package main // ", b.commits), "README.md": fmt.Sprint(b.commits)})
	driver, facts := selected(b.t, Options{Repo: b.Dir, Base: base, Memory: b.memory, RunID: fmt.Sprint(b.commits)})
	e := report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Pass, Latency: &report.Change{Estimate: slowdown, Low: slowdown - 0.01, High: slowdown + 0.01}}
	if slowdown > 0.05 {
		e.Verdict, e.Class = report.Regression, report.Latency
	}
	s := &state.Service{Result: &measure.Result{Endpoints: []measure.Measured{{Endpoint: e}}}}
	s.SourceNames = map[string]string{"splunk": "orders-api"}
	facts.Services = []*state.Service{s}
	facts = perform(b.t, driver, facts, pipeline.Analyze, pipeline.Inputs{})
	return *perform(b.t, driver, facts, pipeline.Report, pipeline.Inputs{}).Report
}

func TestATerminalRecallsACommitAndItsFix(t *testing.T) {
	t.Parallel()
	b := newBranch(t)
	first := b.commitAndRun("HEAD~", 0.5)
	fixed := b.commitAndRun("HEAD~2", 0)
	again := b.commitAndRun("HEAD~", 0.5)
	text := strings.Join(strings.Fields(again.Text()), " ")
	for _, want := range []string{"seen before in " + first.HeadCommit[:7], "file (`orders.go`)", "commit " + fixed.HeadCommit[:7] + ", which passed"} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q:\n%s", want, text)
		}
	}
	if names, _ := b.memory.Names(t.Context(), ""); names["splunk"] != "orders-api" {
		t.Errorf("names: %v", names)
	}
}

func TestATerminalAddsUpTheSlowdownsThatBaseHolds(t *testing.T) {
	t.Parallel()
	b := newBranch(t)
	first := b.commitAndRun("HEAD~", 0.04)
	if second := b.commitAndRun("HEAD~", 0.04); len(second.Drift) != 1 || second.Verdict != report.Pass {
		t.Errorf("two slowdowns in a row: %s, %+v", second.Verdict, second.Drift)
	}
	b.Git("switch", "--detach", first.BaseCommit)
	if apart := b.commitAndRun("HEAD~", 0.04); len(apart.Drift) > 0 {
		t.Errorf("on a branch without them: %+v", apart.Drift)
	}
}
