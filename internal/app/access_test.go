package app

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/report"
)

// granting returns the variable that gives the repository a grant, written in YAML.
func granting(t *testing.T, grant string) (variable string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "grants.yml")
	if err := os.WriteFile(file, []byte("repositories:\n  "+githubtest.Repository+": "+grant), 0o600); err != nil {
		t.Fatal(err)
	}
	return "LOADGATE_GRANTS_FILE=" + file
}

func TestMirrorsPasswordNeedsABuildGrant(t *testing.T) {
	w := scripted(t, granting(t, "{secrets: {KEY: k}}"), "PIP_INDEX_URL=https://ci:hunter2@mirror.test/simple")
	if run := w.open(); !slices.Contains(run.Environ, "PIP_INDEX_URL=https://mirror.test/simple") {
		t.Error("the run lacks the mirror, or got its password")
	}
}

func TestDependabotRunsWithoutSecretsUntilItIsApproved(t *testing.T) {
	w := scripted(t, granting(t, "{secrets: {API_KEY: granted}}"))
	_, opened := w.draft(githubtest.Pull{Author: "dependabot[bot]"})
	w.deliver(opened)
	w.nextWalk().finish(report.Error)
	w.expectChecks("failure")

	askForKey := func(want string) *walk {
		t.Helper()
		run := w.nextWalk()
		if key, _ := run.Secret("API_KEY"); key != want || run.PullRequest.Fork != (want == "") {
			t.Errorf("API_KEY = %q, want %q, as %+v", key, want, run.PullRequest)
		}
		return run
	}
	head, pushed := w.push()
	w.deliver(pushed)
	askForKey("").finish(report.Error)
	w.expectChecks("failure", "action_required")
	w.expectReport("Dependabot", "/loadtest "+head, "then gets the secrets")

	w.say(githubtest.Writer, "/loadtest "+head)
	askForKey("granted").finish(report.Pass)
	w.expectChecks("failure", "action_required", "success")

	_, pushed = w.push()
	w.deliver(pushed)
	askForKey("").finish(report.Skipped)
	w.expectChecks("failure", "action_required", "success", "skipped")
}

func TestDependabotsBranchGetsNoSecretsWhoeverProposesIt(t *testing.T) {
	w := scripted(t, granting(t, "{secrets: {API_KEY: granted}}"))
	w.commit("dependabot/npm/left-pad", nil)
	_, opened, err := w.Open(githubtest.Pull{Branch: "dependabot/npm/left-pad", Author: githubtest.Reader})
	w.check(err)
	w.deliver(opened)
	if _, granted := w.nextWalk().Secret("API_KEY"); granted {
		t.Error("the run got the secret")
	}
}

func TestDependabotsFailedBuildWaitsForItsCredentials(t *testing.T) {
	w := unstarted(t)
	w.commit("main", map[string]string{".loadgate.yml": "service: {start: ./app}\ngate: false\n"})
	w.environ = append(w.environ, granting(t, "{build: {NPM_TOKEN: npm}}"))
	w.start()
	_, opened := w.draft(githubtest.Pull{Author: "dependabot[bot]"})
	w.deliver(opened)
	run := w.nextWalk()
	if len(run.BuildEnviron) > 0 {
		t.Errorf("the build got %v", run.BuildEnviron)
	}
	run.finish(report.Inconclusive)
	w.expectChecks("neutral")
	w.expectReport("Waiting for approval")
}

// withSubmodule adds the installation's other repository to a branch, under an SSH URL.
func (w *world) withSubmodule(branch string) {
	w.t.Helper()
	library := w.commit("library", map[string]string{"hello.txt": "from the library"})
	parent := w.commit(branch, map[string]string{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = git@127.0.0.1:" + githubtest.Library + ".git\n"})
	w.git("commit refs/heads/"+branch+"\ncommitter w <w@example.com> now\ndata 0\nfrom "+parent+"\nM 160000 "+library+" lib\n",
		"fast-import", "--quiet", "--date-format=now")
}

func TestPrivateSubmoduleIsFetchedOnAKeylessWorker(t *testing.T) {
	w := scripted(t, "LOADGATE_ROLE=receiver", "LOADGATE_WORKER_TOKEN="+workerToken)
	w.commit("main", map[string]string{
		"openapi.json":  oneRoute,
		".loadgate.yml": "service: {build: cat lib/hello.txt; exit 1, start: ./app}\nendpoints: {always: GET /orders}\n",
	})
	w.withSubmodule("main")
	w.Intercept(refusingNewTokens())
	_, opened := w.draft(githubtest.Pull{})
	w.deliver(opened)
	w.walk, w.environ = run.Run, asWorker(w.environ, w.url)
	w.start()
	w.expectConcluded([]string{"failure"})
	w.expectReport("from the library")
	if n := w.LiveGitTokens(); n != 0 {
		t.Errorf("%d tokens outlived their fetches", n)
	}
}

func TestSubmoduleTokenIsOnlyForWhatWritersAndTheOperatorName(t *testing.T) {
	for name, c := range map[string]struct {
		branch, grant string
		pull          githubtest.Pull
		token         bool
	}{
		"added by head": {"topic", "{}", githubtest.Pull{}, false},
		"granted":       {"topic", "{submodules: [acme/*]}", githubtest.Pull{}, true},
		"for a bot":     {"main", "{}", githubtest.Pull{Author: "dependabot[bot]"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := scripted(t, granting(t, c.grant))
			w.withSubmodule(c.branch)
			_, opened := w.draft(c.pull)
			w.deliver(opened)
			url := strings.TrimSuffix(w.APIURL(), "api/v3/") + githubtest.Library + ".git"
			if token, _, err := w.nextWalk().SubmoduleToken(t.Context(), url); (token != "") != c.token || err != nil {
				t.Errorf("got a token: %t; %v", token != "", err)
			}
		})
	}
}

// refusingNewTokens answers 401 to the first two uses of each installation token.
func refusingNewTokens() githubtest.Interceptor {
	var uses sync.Map
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if _, password, ok := r.BasicAuth(); ok {
			token = password
		}
		if n, _ := uses.LoadOrStore(token, new(atomic.Int32)); strings.HasPrefix(token, "ghs_") && n.(*atomic.Int32).Add(1) <= 2 {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}
