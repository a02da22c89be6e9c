package mcp

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/audit/audittest"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestForkAndResetAppendOneMarkerEach(t *testing.T) {
	t.Parallel()
	c := connect(t, newServer(t))
	id := c.start(newShop(t, "README.md")).AppID
	started := c.read("loadgate://state")
	c.walkTo(pipeline.ExtractEndpoints)
	c.call("step", args{"action": "report"})
	c.do("reset_session", nil, pipeline.SelectMode)

	for code, arguments := range map[string][]args{
		unknownSeq:       {{"seq": 4}, {"seq": -1}, {"seq": 0, "sequence_id": 99}},
		forkToRefusal:    {{"seq": 2}},
		forkToMarker:     {{"seq": 3}},
		validationFailed: {nil, {"seq": 0.5}, {"seq": 0, "sequence_id": "first"}},
	} {
		for _, given := range arguments {
			if h := c.call("fork_at", given); h.Error != code || !slices.Equal(h.ValidSeqs, []int{0, 1}) || h.Next[0] != pipeline.SelectMode {
				t.Errorf("fork_at %v gave %+v, want %s", given, h, code)
			}
		}
	}
	c.do("fork_at", args{"seq": "1", "sequence_id": nil}, pipeline.ExtractEndpoints)
	c.do("fork_at", args{"seq": 1, "sequence_id": 0}, pipeline.ReadDiff)
	if state := c.read("loadgate://state"); state != started {
		t.Errorf("the state is %s, want %s", state, started)
	}
	var actions []string
	for _, step := range c.history() {
		actions = append(actions, string(step.Action))
	}
	if want := "select_mode read_diff report reset_session fork_at fork_at"; strings.Join(actions, " ") != want {
		t.Errorf("the history is %v, want %s", actions, want)
	}

	// A reset at the end of a journal does not hide the run before it.
	c.do("reset_session", nil, pipeline.SelectMode)
	c.do("fork_from_past", args{"app_id": id, "sequence_id": -1}, pipeline.ReadDiff)
}

func TestRunOfTheFirstFormatResumes(t *testing.T) {
	t.Parallel()
	server, repo := newServer(t), audittest.Repo(t)
	past := audittest.Local(t, server.DataDir)
	stored, err := os.ReadFile(past.Path)
	check(t, err)
	c := connect(t, server)
	for want, arguments := range map[string]args{
		"give repo_path":   {"app_id": audittest.ID, "sequence_id": 1},
		"lacks the run's":  {"app_id": audittest.ID, "repo_path": newShop(t, "README.md").Dir},
		"out of range":     {"app_id": audittest.ID, "sequence_id": 9},
		"partition_key of": {"app_id": audittest.ID, "partition_key": "acme/shop"},
		"unknown run":      {"app_id": "nothing"},
		"give app_id":      nil,
	} {
		if h := c.call("fork_from_past", arguments); h.Error == "" || !strings.Contains(h.Message, want) {
			t.Errorf("fork_from_past %v gave %+v, want %q", arguments, h, want)
		}
	}

	c.do("fork_from_past", args{"app_id": audittest.ID, "sequence_id": 5, "partition_key": ""}, pipeline.Preflight)
	c.do("step", args{"action": "splunk_preflight"}, pipeline.Correlate)
	c.do("step", args{"action": "correlate", "inputs": args{"splunk_spl": "index=web"}}, pipeline.DetectAnomalies)
	if end := c.walkTo("")[pipeline.Report].Report; end.Verdict != report.Regression || !strings.Contains(end.Cause, "database is locked") {
		t.Errorf("the resumed run reports:\n%s", end.Text())
	}

	// The clone's place is journalled, so a second restart need not be told again.
	id := c.do("fork_from_past", args{"app_id": audittest.ID, "sequence_id": 1, "repo_path": repo.Dir}, pipeline.ExtractEndpoints).AppID
	later := connect(t, server)
	later.do("fork_from_past", args{"app_id": id}, pipeline.ExtractEndpoints)
	later.walkTo(pipeline.ValidateScript)
	if history := later.history(); !history[0].Marker || history[0].From.Run != id || history[1].Action != pipeline.ExtractEndpoints {
		t.Errorf("the history is %+v", history)
	}

	if now, err := os.ReadFile(past.Path); err != nil || string(now) != string(stored) {
		t.Errorf("the past run was changed; error %v", err)
	}
	check(t, os.WriteFile(past.Path, []byte(strings.Replace(string(stored), "regression", "pass", 1)), 0o600))
	if h := c.call("fork_from_past", args{"app_id": audittest.ID}); h.Error != damagedPastRun || !strings.Contains(h.Message, "entry 5") {
		t.Errorf("an edited run gave %+v", h)
	}
}

func TestServersRunResumesInAClone(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	server.DatabaseURL, server.Repo = pgtest.URL(t), audittest.Repo(t).Dir
	id := audittest.Served(t, server.DatabaseURL)
	c := connect(t, server)
	if h := c.call("fork_from_past", args{"app_id": id, "partition_key": "acme/other"}); h.Error != unknownPastRun {
		t.Errorf("another repository's key gave %+v", h)
	}
	c.do("fork_from_past", args{"app_id": id, "sequence_id": 1, "partition_key": audittest.Repository}, pipeline.ExtractEndpoints)
	c.do("step", args{"action": "extract_endpoints"}, pipeline.DocLookup)
}
