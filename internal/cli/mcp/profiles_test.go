package mcp

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
)

func TestProfilesAreAResourceOfTheirOwn(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	journal, err := filejournal.Create(server.DataDir)
	check(t, err)
	webtest.Walk(t, journal, webtest.Profiled(t), pipeline.Report)
	c := connect(t, server)

	var taken profile.Capture
	check(t, json.Unmarshal([]byte(c.read("loadgate://runs/"+journal.ID()+"/profiles")), &taken))
	if base, head, err := taken.Stacks(); err != nil || len(base) != 3 || len(head) != 5 {
		t.Errorf("got %v, %v and %v", base, head, err)
	}
	if strings.Contains(c.read("loadgate://runs/"+journal.ID()), `"pprof"`) {
		t.Error("the run's own resource holds the profiles")
	}
}
