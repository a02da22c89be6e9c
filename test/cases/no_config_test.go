//go:build heavy

package cases

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// members is a service whose books are for those who have signed up. It first calls an address that
// is written into its code.
func members(outside string, seconds float64) string {
	return app(fmt.Sprintf(`
import json, urllib.request
try:
	urllib.request.build_opener(urllib.request.ProxyHandler({})).open(%q, timeout=5)
except OSError:
	pass
users = []
def handle(request):
	if request.path == "/signup":
		users.append(json.loads(request.body)["password"])
		return Reply({}, 201)
	if request.path == "/login":
		return Reply({"token": "let-in"}) if json.loads(request.body).get("password") in users else Reply({}, 401)
	if not users or request.headers.get("Authorization") != "Bearer let-in":
		return Reply({}, 401)
	time.sleep(%g)
	return Reply(["a book"])
`, outside, seconds))
}

// runWithNoConfig takes the first step with one driver and the rest with another, as a resumed run does.
func runWithNoConfig(t *testing.T, base, head files) report.Report {
	t.Helper()
	repo := gittest.New(t)
	options := run.Options{
		Repo: repo.Dir, Base: repo.Commit(base), Head: repo.Commit(head), DataDir: t.TempDir(), Environ: os.Environ(),
		PullRequest: &run.PullRequest{Number: 1},
	}
	journal, err := filejournal.Create(options.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	first := run.NewDriver(options)
	begun, err := pipeline.Open(t.Context(), journal, first.Perform)
	if err == nil {
		err = begun.Step(t.Context(), pipeline.SelectMode, pipeline.Inputs{RepoPath: repo.Dir, Ref: options.Base, Head: options.Head})
	}
	if first.Close(); err != nil {
		t.Fatal(err)
	}
	facts, err := state.Read(begun.State())
	if err != nil || facts.Policy.Gate {
		t.Fatalf("a run with no config may block the pull request: %v", err)
	}
	result, err := run.Run(t.Context(), journal, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestHeavyARepositoryWithNoConfigIsMeasured(t *testing.T) {
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the guessed service left its network") }))
	defer outside.Close()
	base := files{
		"Procfile": "web: python3 server.py\n", "server.py": server, "app.py": members(outside.URL, 0),
		"openapi.yaml": spec("GET /books", "POST /signup", "POST /login"),
	}
	result := runWithNoConfig(t, base, files{"app.py": members(outside.URL, 0.05), "Procfile": "web: false\n"})
	if result.Verdict != report.Regression || !strings.Contains(result.SuggestedConfig, "request: POST /signup") ||
		!strings.Contains(result.Text(), `"password":"${THROWAWAY_PASSWORD}"`) {
		t.Errorf("got:\n%s", result.Text())
	}
}

func TestHeavyAFailedSearchIsSkippedAndDocsNeedNone(t *testing.T) {
	base := files{"Procfile": "web: python3 app.py\n", "app.py": "raise SystemExit('error: no licence')"}
	result := runWithNoConfig(t, maps.Clone(base), files{"app.py": "pass"})
	if text := result.Text(); result.Verdict != report.Skipped || !strings.Contains(text, "no licence") || !strings.Contains(text, "Tried:") {
		t.Errorf("got:\n%s", text)
	}
	result = runWithNoConfig(t, base, files{"README.md": "Books"})
	if result.Verdict != report.Skipped || result.SuggestedConfig != "" || result.Log != "" {
		t.Errorf("got:\n%s", result.Text())
	}
}

func TestHeavyAChangeToAServiceThatCannotStartIsNoPass(t *testing.T) {
	const serve = "require('http').createServer((_, response) => response.end()).listen(process.env.PORT, '127.0.0.1');"
	base := files{"shop/package.json": "{}", "shop/a.js": serve, "mail/package.json": "{}", "mail/a.js": "throw Error('no licence');" + serve}
	result := runWithNoConfig(t, base, files{"mail/a.js": serve})
	if result.Verdict != report.Inconclusive || !strings.Contains(result.Reason, "Node in mail, which was not started") ||
		!strings.Contains(result.SuggestedConfig, "# Node in mail is not in this config") {
		t.Errorf("got:\n%s", result.Text())
	}
}
