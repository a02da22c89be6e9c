package cli

import (
	"bytes"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
)

func TestRunsShowPrintsAProfile(t *testing.T) {
	data := t.TempDir()
	t.Setenv("LOADGATE_DATA_DIR", data)
	show := func(facts webtest.Object, side string) (*pprof.Profile, error) {
		journal, err := filejournal.Create(data)
		if err != nil {
			t.Fatal(err)
		}
		webtest.Walk(t, journal, facts, pipeline.Report)
		var out bytes.Buffer
		cmd := runsShowCommand()
		cmd.SetOut(&out)
		cmd.SetErr(t.Output())
		cmd.SetArgs([]string{journal.ID(), "--profile", side})
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			return nil, err
		}
		return pprof.Parse(&out)
	}
	for side, samples := range map[string]int{"base": 3, "head": 5} {
		if got, err := show(webtest.Profiled(t), side); err != nil || len(got.Sample) != samples {
			t.Errorf("%s: got %v and %v", side, got, err)
		}
	}
	for side, want := range map[string]string{"head": "has no profile, since only a slowdown", "both": "takes base or head"} {
		if _, err := show(webtest.Facts(t), side); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", side, err)
		}
	}
}
