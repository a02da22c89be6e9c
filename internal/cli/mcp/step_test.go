package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestActionTableMatchesTheEdgeTable(t *testing.T) {
	var reached []pipeline.Action
	description := describeStep()
	for _, edge := range pipeline.Edges() {
		reached = append(reached, edge.To)
		_, after, _ := strings.Cut(description, fmt.Sprintf("\n%s: ", edge.From))
		if line, _, _ := strings.Cut(after, "\n"); edge.From != "" && !strings.Contains(line, string(edge.To)) {
			t.Errorf("the description lacks the edge %+v", edge)
		}
	}
	slices.Sort(reached)
	if names := slices.Sorted(slices.Values(actionNames())); !slices.Equal(names, slices.Compact(reached)) {
		t.Errorf("the actions are %v, and the edges reach %v", names, reached)
	}
}

func TestRefusalsAreJournalledAndChangeNothing(t *testing.T) {
	t.Parallel()
	server, s := newServer(t), newShop(t, "README.md")
	c := connect(t, server)
	before := c.read("loadgate://state")
	selecting := func(inputs any) args { return args{"action": "select_mode", "inputs": inputs} }
	for seq, want := range []struct {
		arguments   args
		code, words string
	}{
		{args{"action": "run_test", "inputs": "{"}, invalidTransition, "allowed now: select_mode"},
		{args{"action": "splunk_preflight"}, invalidTransition, "preflight is not allowed"},
		{args{"action": "fork_at"}, unknownAction, "select_mode"},
		{args{"action": 7}, unknownAction, "select_mode"},
		{nil, unknownAction, "select_mode"},
		{selecting("{not json"), validationFailed, "JSON object"},
		{selecting([]int{1}), validationFailed, "JSON object"},
		{selecting(args{"repo_path": 7}), validationFailed, "must be a string"},
		{selecting(args{"repo": s.Dir}), validationFailed, "it takes repo_path, ref"},
		{selecting(args{"repo_path": "https://me:s3cr3t-word@example.com/shop"}), validationFailed, "folder of a git repository"},
		{selecting(nil), validationFailed, "not in a git repository"},
		{selecting(args{"repo_path": s.Dir, "ref": "mian"}), validationFailed, "such as change, main"},
		{selecting(args{"repo_path": s.Dir, "head": "--all"}), validationFailed, "head:"},
		{selecting(args{"repo_path": s.Dir, "splunk_index": "web | delete"}), validationFailed, "splunk_index"},
		{selecting(args{"repo_path": s.Dir, "intent": strings.Repeat("x", 1<<20)}), validationFailed, "under"},
		{args{"action": "select_mode", "repo_path": s.Dir}, validationFailed, "inside inputs"},
	} {
		h := c.call("step", want.arguments)
		if h.Error != want.code || !strings.Contains(h.Message, want.words) || h.Seq != seq || !slices.Equal(h.Next, []pipeline.Action{pipeline.SelectMode}) {
			t.Errorf("refusal %d is %+v, want %s with %q", seq, h, want.code, want.words)
		}
		if history := c.history(); len(history) != seq+1 || !history[seq].Refused || history[seq].RefusalReason != want.code {
			t.Errorf("refusal %d is not in the history: %+v", seq, history)
		}
	}
	if after := c.read("loadgate://state"); after != before {
		t.Errorf("the state went from %s to %s", before, after)
	}
	if stored := c.read("loadgate://runs/" + c.start(s).AppID); strings.Count(stored, `"refused":true`) != 16 || strings.Contains(stored, "s3cr3t") {
		t.Errorf("the stored run is %s", stored)
	}
}

func TestStepsSayWhatTheyFound(t *testing.T) {
	t.Parallel()
	server, s := newServer(t), newShop(t, "README.md")
	c := connect(t, server)
	inputs := fmt.Sprintf(`{"repo_path": %q, "intent": null, "target_base_url": "unused"}`, s.Dir)
	h := c.do("step", args{"action": "select_mode", "inputs": inputs}, pipeline.ReadDiff)
	if h.Result.BaseCommit != s.Git("rev-parse", "main") || h.Result.HeadCommit != s.Git("rev-parse", "HEAD") || len(h.Warnings) != 1 {
		t.Errorf("select_mode gave %+v", h)
	}
	taken := c.walkTo(pipeline.ValidateScript)
	if files := taken[pipeline.ReadDiff].Result.Files; !slices.Equal(files, []string{"README.md"}) {
		t.Errorf("read_diff found %v", files)
	}
	if picks := taken[pipeline.ExtractEndpoints].Result.Endpoints; len(picks) != 1 || picks[0].Path != "/orders" || picks[0].Reason == "" {
		t.Errorf("extract_endpoints found %+v", picks)
	}
	if scripts := taken[pipeline.Scaffold].Result.Scripts; len(scripts) != 1 || !strings.Contains(c.read(scripts[0].URI), "k6/http") {
		t.Errorf("scaffold found %+v", scripts)
	}

	c.do("reset_session", nil, pipeline.SelectMode)
	h = c.do("step", args{"action": "select_mode", "inputs": args{"repo_path": s.Dir, "head": "main", "intent": "feed the zebras"}}, pipeline.ParseIntent)
	taken = c.walkTo("")
	if end := taken[pipeline.Report].Report; end == nil || end.Verdict == report.Pass || h.Result.Mode != "intent" || taken[pipeline.ParseIntent].Result.Reason == "" {
		t.Errorf("the run gave %+v", taken)
	}
	if next := c.read("loadgate://next"); next != `{"valid_next_actions":[]}` {
		t.Errorf("at the end, next is %s", next)
	}
}

func TestResourcesAreTheSameByEveryWayIn(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	c := connect(t, server)
	if history := c.read("loadgate://history"); history != "[]" {
		t.Errorf("a new session's history is %s", history)
	}
	if stored, _ := os.ReadDir(server.DataDir); len(stored) > 0 {
		t.Errorf("a session that only looked stored %v", stored)
	}
	id := c.start(newShop(t, "README.md")).AppID
	var listed []resource
	check(t, json.Unmarshal([]byte(c.text("list_resources", nil)), &listed))
	if len(listed) != len(resources) {
		t.Errorf("list_resources gave %+v", listed)
	}
	for _, r := range listed {
		uri := r.URI + strings.Replace(r.Template, "{id}", id, 1)
		old := strings.Replace(uri, "loadgate:", "theodosia:", 1)
		want := c.read(uri)
		for _, got := range []string{c.read(old), c.text("read_resource", args{"uri": uri}), c.text("read_resource", args{"uri": old})} {
			if got != want || !json.Valid([]byte(got)) {
				t.Errorf("%s is %s, and also %s", uri, want, got)
			}
		}
	}
	for _, uri := range []string{"loadgate://nothing", "theodosia://nothing", "loadgate://runs/nothing", "loadgate://runs/..%2F.."} {
		_, err := c.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		result, toolErr := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "read_resource", Arguments: args{"uri": uri}})
		if err == nil || toolErr != nil || !result.IsError {
			t.Errorf("%s gave the errors %v and %v", uri, err, toolErr)
		}
	}
}
