package deploy

import (
	"encoding/json"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func jobWithStandIn(t *testing.T) *job {
	t.Parallel()
	j := newJob(t, map[string]string{"app": "1"}, map[string]string{"app": "2"})
	j.env = []string{"PATH=" + filepath.Join(root, "test/deploy/testdata/bin") + ":" + os.Getenv("PATH"), "LOADGATE_K6="}
	return j
}

func (j *job) expectCommits(base, head string) {
	j.t.Helper()
	j.run()
	if j.failed {
		j.t.Fatal(j.log)
	}
	expectParts(j.t, j.summary, "--base="+base+"\n", "--head="+head+"\n")
}

func TestActionTestsThePullRequestsHeadInAShallowClone(t *testing.T) {
	j := jobWithStandIn(t)
	intent := "\"; touch pasted; $(touch pasted)\n--help"
	j.values["inputs.intent"] = intent
	j.expectCommits(j.tip, j.head)
	expectParts(t, j.summary, "merge-base="+j.mergeBase, "number=7\n", "--intent="+intent+"\n")
	if strings.Contains(j.summary+j.log, "ghs_") {
		t.Errorf("the token got out:\n%s%s", j.summary, j.log)
	}
	_, stopped, _ := strings.Cut(j.log, "::stop-commands::")
	word, stopped, _ := strings.Cut(stopped, "\n")
	stopped, _, resumed := strings.Cut(stopped, "\n::"+word+"::\n")
	if !resumed || !strings.Contains(stopped, "the service said this") {
		t.Errorf("the runner would obey the service:\n%s", j.log)
	}
}

func TestActionFindsTheBaseOfOtherEvents(t *testing.T) {
	t.Run("merge group", func(t *testing.T) {
		j := jobWithStandIn(t)
		j.on("merge_group", map[string]string{"github.event.merge_group.base_sha": j.head, "github.event.merge_group.base_ref": "refs/heads/main"})
		j.expectCommits(j.tip, j.values["github.sha"])
	})
	t.Run("push", func(t *testing.T) {
		j := jobWithStandIn(t)
		j.on("push", map[string]string{"github.event.before": j.mergeBase, "github.sha": j.tip})
		j.expectCommits(j.mergeBase, j.tip)
	})
	t.Run("first push of a branch", func(t *testing.T) {
		j := jobWithStandIn(t)
		j.on("push", map[string]string{"github.event.before": strings.Repeat("0", 40), "github.sha": j.head})
		j.expectCommits(j.tip, j.head)
	})
	t.Run("inputs", func(t *testing.T) {
		j := jobWithStandIn(t)
		j.origin.Git("tag", "v1", j.mergeBase)
		j.on("workflow_dispatch", map[string]string{"inputs.base": "v1", "inputs.head": "HEAD"})
		j.expectCommits(j.mergeBase, j.values["github.sha"])
	})
}

// serveOrigin makes the origin a private repository over HTTP.
func (j *job) serveOrigin() {
	t := j.t
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + j.origin.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "ghs_jobtoken" || len(r.Header.Values("Authorization")) != 1 {
			http.NotFound(w, r)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	j.values["github.server_url"] = server.URL
	output(t, command(t, "git", "-C", j.workspace, "remote", "set-url", "origin", server.URL+"/.git"))
	output(t, command(t, "git", "-C", j.workspace, "config", "http."+server.URL+"/.extraheader", "AUTHORIZATION: basic left-by-checkout"))
}

func TestActionFetchesAPrivateRepositoryWithOneToken(t *testing.T) {
	j := jobWithStandIn(t)
	j.serveOrigin()
	j.expectCommits(j.tip, j.head)
}

func TestActionWorksInAContainerJob(t *testing.T) {
	j := jobWithStandIn(t)
	j.serveOrigin()
	// With this, git acts as it does in a container, where another user owns the workspace.
	j.env = append(j.env, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	j.expectCommits(j.tip, j.head)
}

func TestActionCommentsOrFallsBackToTheSummary(t *testing.T) {
	for name, c := range map[string]struct{ from, readOnly, says string }{
		"own branch":    {"acme/shop", "", "posted: comment --pull=7 --head="},
		"fork":          {"stranger/shop", "1", "::notice title=loadgate::A fork's job may not comment"},
		"no permission": {"acme/shop", "1", "pull-requests: write"},
	} {
		t.Run(name, func(t *testing.T) {
			j := jobWithStandIn(t)
			j.values["github.event.pull_request.head.repo.full_name"], j.env = c.from, append(j.env, "READ_ONLY="+c.readOnly)
			j.expectCommits(j.tip, j.head)
			expectParts(t, j.log, c.says)
		})
	}
}

func TestActionInstallsTheDatabaseThatIsAskedFor(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"block":   {".loadgate.yml", "service:\r\n  mysql:  True\r\n  # postgres: true\r\n", "mysql"},
		"UTF-16":  {".loadgate.yml", "\xff\xfe" + strings.Join(strings.Split("service: {postgres: true, mysql: false}", ""), "\x00") + "\x00", "postgres"},
		"compose": {"docker-compose.yml", "services:\n  db: {image: 'mariadb:11'}", "mysql"},
		"driver":  {"api/package.json", `{"dependencies": {"pg": "8", "ioredis": "5"}}`, "postgres redis"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, map[string]string{"app": "1"}, map[string]string{c.file: c.text})
			// The action's copy has an installer that only says what it was asked for.
			copied := t.TempDir()
			check(t, os.CopyFS(copied+"/scripts", os.DirFS(root+"/scripts")))
			check(t, os.WriteFile(copied+"/scripts/install-tools.sh", []byte(`echo "installing: $*."`), 0o600))
			j.env = []string{"PATH=" + filepath.Join(root, "test/deploy/testdata/bin") + ":" + os.Getenv("PATH"), "GITHUB_ACTION_PATH=" + copied}
			j.expectCommits(j.tip, j.head)
			expectParts(t, j.log, "installing: k6 "+c.want+".")
			if guesses := c.file != ".loadgate.yml"; strings.Contains(j.log, "installing: bubblewrap.") != guesses {
				t.Errorf("only a guess needs the sandbox:\n%s", j.log)
			}
		})
	}
}

func TestActionFailsByExitCodeAndPolicy(t *testing.T) {
	type stored struct {
		Report *report.Report `json:"report,omitempty"`
	}
	under := func(policy report.Policy) stored {
		return stored{&report.Report{Policy: policy, Log: "\n    \"policy\": {\n\"gate\": false"}}
	}
	gated, strict, reporting := under(report.Policy{Gate: true}), under(report.Policy{Gate: true, Strict: true}), under(report.Policy{Strict: true})
	byHead := func(gate bool) stored {
		return stored{&report.Report{CausedByHead: true, Policy: report.Policy{Gate: gate}}}
	}
	gated.Report.Endpoints = []report.Endpoint{{CausedByHead: true}} // Only the run's own mark counts.
	for name, c := range map[string]struct {
		run                stored
		code, strict, says string
		fails              bool
	}{
		"regression":              {gated, "1", "", "Head regressed", true},
		"regression with no gate": {reporting, "1", "", "::warning title=loadgate::Head regressed", false},
		"error with no report":    {stored{}, "2", "", "ended in an error", true},
		"inconclusive":            {gated, "3", "", "::warning", false},
		"caused by head":          {byHead(true), "3", "false", "::error title=loadgate::Head's own change", true},
		"caused by head, no gate": {byHead(false), "3", "", "::warning title=loadgate::Head's own change", false},
		"strict input":            {gated, "3", "true", "inconclusive", true},
		"strict config":           {strict, "3", "", "inconclusive", true},
		"input over config":       {strict, "3", "false", "::warning", false},
	} {
		t.Run(name, func(t *testing.T) {
			j := jobWithStandIn(t)
			j.env = append(j.env, "CODE="+c.code, "DETAILS="+string(must(json.MarshalIndent(c.run, "", "  "))))
			j.values["inputs.strict"] = c.strict
			j.run()
			if j.failed != c.fails || j.exitCode != c.code || !strings.Contains(j.log, c.says) || j.summary == "" {
				t.Errorf("failed: %v, exit-code: %s, summary: %q, log:\n%s", j.failed, j.exitCode, j.summary, j.log)
			}
		})
	}
}

func TestActionCutsAHugeSummary(t *testing.T) {
	j := jobWithStandIn(t)
	j.env = append(j.env, "ROWS=100000")
	j.expectCommits(j.tip, j.head)
	if len(j.summary) > 1<<20 || !strings.HasSuffix(j.summary, "a row of the report\n") || !strings.Contains(j.summary, "cut to fit") {
		t.Errorf("%d bytes, which end in %q", len(j.summary), j.summary[len(j.summary)-40:])
	}
}

func TestActionNamesMistakes(t *testing.T) {
	for _, c := range []struct{ name, value, says string }{
		{"github.event_name", "pull_request_target", "Use the pull_request event"},
		{"inputs.base", "--upload-pack=echo", "The base --upload-pack=echo is no branch"},
		{"inputs.path", "elsewhere", "Run actions/checkout first"},
		{"inputs.strict", "yes", "must be true or false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := jobWithStandIn(t)
			j.values[c.name] = c.value
			if j.run(); !j.failed || j.summary != "" || !strings.Contains(j.log, c.says) {
				t.Errorf("failed: %v, log:\n%s", j.failed, j.log)
			}
		})
	}
}
