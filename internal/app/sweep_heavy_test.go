//go:build heavy

package app

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run"
)

// notes is the service in testdata/notes, on a real server.
type notes struct {
	*world
	source string
}

func newNotes(t *testing.T) *notes {
	t.Helper()
	packages := t.TempDir()
	if out, err := exec.Command("python3", "-m", "pip", "install", "--quiet", "--no-compile", "--target", packages, "flask==3.1.3").CombinedOutput(); err != nil {
		t.Fatalf("installing Flask: %v\n%s", err, out)
	}
	files := map[string]string{config.FileName: fmt.Sprintf(`service:
  start: exec python3 app.py
  needs: {prices: exec python3 -m http.server --bind 127.0.0.1 $PORT}
  env: {PYTHONPATH: %q, PRICES_URL: "http://127.0.0.1:${PRICES_PORT}"}
thresholds: {latency: 10%%, tail: 300%%, floor: 4ms}
load: {vus: 1}
data: {rows: 2000}
`, packages)}
	for _, name := range []string{"app.py", "openapi.yaml"} {
		text, err := os.ReadFile(filepath.Join("testdata", "notes", name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	n := &notes{newWorld(t, files), files["app.py"]}
	n.walk, n.patience = run.Run, 5*time.Minute
	n.environ = append(n.environ, "LOADGATE_PUBLIC_URL="+publicURL)
	_, err := n.Backdate("main", 8*24*time.Hour)
	n.check(err)
	n.start()
	return n
}

func (n *notes) edited(old, changed string) map[string]string {
	return map[string]string{"app.py": strings.Replace(n.source, old, changed, 1)}
}

// concluded does the work, and returns the check that comes of it.
func (n *notes) concluded(work func()) githubtest.Check {
	n.t.Helper()
	at := len(n.Checks())
	work()
	n.await("a conclusion", func() bool { return len(n.Checks()) > at && n.Checks()[at].Conclusion != "" })
	n.t.Log(n.Checks()[at].Output.Summary)
	return n.Checks()[at]
}

func (n *notes) propose(branch, old, changed string) githubtest.Check {
	n.t.Helper()
	return n.concluded(func() {
		n.commit(branch, n.edited(old, changed))
		_, opened, err := n.Open(githubtest.Pull{Branch: branch})
		n.check(err)
		n.deliver(opened)
	})
}

func (n *notes) pageOf(check githubtest.Check) string {
	page, _ := n.expectPage(strings.TrimPrefix(check.DetailsURL, publicURL), http.StatusOK)
	_, body, _ := strings.Cut(page, "</style>")
	body, _, _ = strings.Cut(body, `<section id="steps">`)
	return body
}

// Its steps are one repository's history.
func TestHeavySweepAndBlastRadius(t *testing.T) {
	n := newNotes(t)

	// No sweep has run. The write gets no slower, and the changed line holds no query.
	check := n.propose("raw", `state = "rendered"`, `state = "raw"`)
	expectParts(t, check.Conclusion+check.Output.Title, "failure", "GET /digest")
	expectParts(t, check.Output.Summary, "POST /notes changed, and writes the table notes")
	expectNoParts(t, check.Output.Summary, "/authors")
	expectParts(t, n.pageOf(check), `<div class="hub bad">`, "<code>GET /digest</code> <small>reads</small> <b>regressed</b>")

	// Two complete sweeps have missed a use.
	remembered := memory.InPostgres(n.db, githubtest.RepositoryID)
	stale := usage.Edge{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/authors"}, Use: usage.Use{Kind: usage.Reads, Name: "pen_names"}}
	for _, sighting := range []usage.Sighting{{Edges: []usage.Edge{stale}}, {Complete: true}, {Complete: true}} {
		_, err := remembered.RecordSweep(t.Context(), sighting)
		n.check(err)
	}
	n.commit("main", map[string]string{"app.py": "raise SystemExit('broken')\n" + n.source})
	check = n.concluded(n.aDayPasses)
	expectParts(t, check.Conclusion+check.Output.Summary, "neutral", "does not start", "incomplete, so it retired nothing", "reads `pen_names`")

	for i := range 10 {
		slower := n.edited("0.0400", fmt.Sprintf("%.4f", 0.04*math.Pow(1.03, float64(i+1))))
		_, err := n.Commit("main", fmt.Sprintf("Add to the report (#%d)", 101+i), slower)
		n.check(err)
	}
	check = n.concluded(n.aDayPasses)
	expectParts(t, check.Conclusion+check.Output.Title, "neutral", "Regression", "GET /report")
	_, retired, _ := strings.Cut(check.Output.Summary, "No longer used (1)")
	_, uses, _ := strings.Cut(retired, "What each endpoint uses")
	expectParts(t, check.Output.Summary, "mapped 6 endpoints", "11 changes ago", "#101 Add to the report", "#110 Add to the report")
	expectParts(t, retired, "`pen_names`")
	expectParts(t, uses, "`POST /notes` writes `notes`\n", "`GET /digest` reads `notes`\n", "`GET /authors` reads `authors`\n",
		"`GET /quote` needs `prices`\n", "`GET /offer` needs `prices`\n", "`GET /report` calls `mail.invalid`\n")
	expectParts(t, n.pageOf(check), "<b>mail.invalid</b>", "<code>GET /report</code> <small>calls</small> <b>regressed</b>", "<b>prices</b>")

	n.source = n.edited("0.0400", "0.0538")["app.py"]
	check = n.propose("call", "for=quote", "for=quotes")
	expectParts(t, check.Output.Summary, "GET /quote changed, and calls prices", "GET /offer")
	expectNoParts(t, check.Output.Summary, "/digest")
}
