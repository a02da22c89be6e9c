//go:build heavy

package app

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/web"
	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/pipeline"
)

// Set LOADGATE_TEST_SCREENSHOTS to a folder to keep a picture of each page that the browser checks.
func TestHeavyPagesInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil || os.Getenv("LOADGATE_TEST_NODE_MODULES") == "" {
		t.Fatal("chromium or LOADGATE_TEST_NODE_MODULES is missing: run `make test-heavy`")
	}
	w := scripted(t, "LOADGATE_PUBLIC_URL="+publicURL, "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	run, facts := w.open(), webtest.Facts(t)
	webtest.Walk(t, run.journal, facts, pipeline.ValidateScript)
	run.OnStep(pipeline.RunTest)
	file := filepath.Join(t.TempDir(), "run.html")
	states, err := json.Marshal(pageStates(t))
	w.check(err)

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "testdata/browser.mjs", chromium, w.url+w.pagePath(), file, webtest.HostileLine, operatorToken, string(states))
	node.Stderr = t.Output()
	requests, err := node.StdoutPipe()
	w.check(err)
	w.check(node.Start())
	// The browser says when it is ready for the run to go on.
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		switch lines.Text() {
		case "measure":
			webtest.Walk(t, run.journal, facts, pipeline.RunTest)
			run.OnStep(pipeline.Preflight)
		case "finish":
			webtest.Walk(t, run.journal, facts, pipeline.Report)
			records, err := run.journal.Records(ctx)
			w.check(err)
			var page strings.Builder
			w.check(web.WriteRun(&page, run.RunID, "shop", records))
			w.check(os.WriteFile(file, []byte(page.String()), 0o600))
			run.outcome <- outcome{result: webtest.Report(t)}
		}
	}
	w.check(node.Wait())
}
