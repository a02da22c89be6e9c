package diagnosis

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/report"
)

func TestLocalSourcesPassTheSharedSuite(t *testing.T) {
	facts := factsOf(report.Errors, waits, answers(500, "gone"), logLines("two\nlines"), counted(probe.Statement{Calls: pair(2, 51)}))
	facts.Local.DatabaseProblem = "it went away"
	var names []string
	for _, local := range LocalSources(facts) {
		names = append(names, local.Name())
		if reading := sourcetest.Run(t, sourcetest.Case{Source: local}); (len(reading.Gaps) > 0) != (local.Name() == fromPostgres) {
			t.Errorf("%s has the gaps %q", local.Name(), reading.Gaps)
		}
	}
	if !slices.Equal(names, []string{fromLoad, fromProcess, fromLogs, fromPostgres}) {
		t.Errorf("the sources are %q", names)
	}
}

func TestEveryRuleHasAdviceAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join("..", "..", "docs", "reading-a-report.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rules {
		if adviceFor[r.kind].investigate == "" || !pattern("`"+string(r.kind)+"`").Match(manual) {
			t.Errorf("%s lacks advice, or a row in the manual", r.kind)
		}
	}
}
