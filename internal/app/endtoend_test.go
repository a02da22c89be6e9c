package app

import (
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run"
)

var update = flag.Bool("update", false, "rewrite the golden comments")

// TestFromWebhookToComment uses real git. Its steps are one pull request's history.
func TestFromWebhookToComment(t *testing.T) {
	t.Parallel()
	w := measured(t, quickExample(t))
	w.commit("topic", map[string]string{"README.md": "Orders and quotes.\n"})
	_, opened, err := w.Open(githubtest.Pull{Branch: "topic"})
	w.check(err)
	w.deliver(opened)
	checks := []string{"skipped"}
	w.expectConcluded(checks)
	w.expectGolden("docs-only")
	page := w.newestPage()
	expectParts(t, page, "<code>README.md</code>", "These are docs, tests or settings of tools")
	expectNoParts(t, page, `class="stopped"`)

	w.deliver(opened)
	w.say(githubtest.Reader, "/loadtest")
	w.say(githubtest.Writer, "> /loadtest\n\nWhat does that do?")
	w.expectChecks(checks...)
	w.say(githubtest.Writer, "/loadtest")
	checks = append(checks, "skipped")
	w.expectConcluded(checks)
	w.expectGolden("docs-only")

	w.say(githubtest.Writer, "/loadtest zebras @everyone")
	checks = append(checks, "skipped")
	w.expectConcluded(checks)
	w.expectReplies("`GET /api/")
}

func (w *world) newestPage() string {
	w.t.Helper()
	list, _ := w.expectPage("/runs", http.StatusOK, "Authorization", "Bearer "+operatorToken)
	page, _ := w.expectPage("/"+firstLink(w.t, list, "sig="), http.StatusOK)
	return page
}

func TestRepositoryWithNoConfigAndNoWayToStartIt(t *testing.T) {
	t.Parallel()
	w := measured(t, map[string]string{"Procfile": "web: sh serve\n", "serve": "echo 'error: no licence'; exit 1\n"})
	w.commit("topic", map[string]string{"serve": "echo 'error: still no licence'; exit 1\n"})
	_, opened, err := w.Open(githubtest.Pull{Branch: "topic"})
	w.check(err)
	w.deliver(opened)
	w.expectConcluded([]string{"skipped"})
	w.expectReport("Tried:", "no licence", "start: sh serve", "commit it as `.loadgate.yml`")
}

func measured(t *testing.T, files map[string]string) *world {
	t.Helper()
	w := newWorld(t, files)
	w.walk, w.patience = run.Run, 5*time.Minute
	w.environ = append(w.environ, "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	w.start()
	return w
}

// quickExample has thresholds that a busy machine's noise stays under.
func quickExample(t *testing.T) map[string]string {
	t.Helper()
	files, err := apptest.Files()
	if err != nil {
		t.Fatal(err)
	}
	files[config.FileName] += "thresholds: {latency: 100%, tail: 200%}\n"
	return files
}

// expectConcluded fails as soon as the newest check concludes otherwise than wanted.
func (w *world) expectConcluded(want []string) {
	w.t.Helper()
	last := len(want) - 1
	w.await("a conclusion", func() bool { return len(w.Checks()) > last && w.Checks()[last].Conclusion != "" })
	if check := w.Checks()[last]; check.Conclusion != want[last] {
		w.t.Fatalf("the check concluded %s, want %s:\n%s", check.Conclusion, want[last], check.Output.Summary)
	}
	w.expectChecks(want...)
}

var (
	commitID = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
	figure   = regexp.MustCompile(`[-+−]?\b\d+([.,]\d+)*( ?(%|×|µs\b|ms\b|s\b))?`)
	// unsteady matches what depends on the machine's speed or on k6's version: the diagnosis, the citations, and
	// which of an endpoint's requests came out worst.
	unsteady = regexp.MustCompile(`(?s)\*\*Cause:\*\*.*?(<details><summary>Why each)|The script rests on.*?(</details>)|<details><summary>What to do next.*?</details>\n\n|\?country=\w+`)
)

// expectGolden compares the comment with testdata/NAME.md, commits, figures and the unsteady parts aside.
func (w *world) expectGolden(name string) {
	w.t.Helper()
	checks := w.Checks()
	check := checks[len(checks)-1]
	summary, _, _ := strings.Cut(check.Output.Summary, "\nTo check that this run's journal")
	body := w.expectReport(check.Head[:7], summary).Body
	body = unsteady.ReplaceAllString(body, "$1$2")
	masked := figure.ReplaceAllString(commitID.ReplaceAllString(body, "N"), "N")

	file := filepath.Join("testdata", name+".md")
	if *update {
		w.check(os.WriteFile(file, []byte(masked), 0o644))
	}
	golden, err := os.ReadFile(file)
	w.check(err)
	if diff := cmp.Diff(string(golden), masked); diff != "" {
		w.t.Errorf("the comment differs from %s (-want +got; -update rewrites it):\n%s", file, diff)
	}
}
