//go:build heavy

package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/webhook"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// recordRequests runs the ordinary tests that talk to the stand-in for GitHub. Whether they pass is
// for `make test` to say; their output matters here only when a route goes unseen.
func recordRequests(t *testing.T) (requests []githubtest.Record, log string) {
	args := []string{"test", "-count=1", "-vet=off", "-p=1"}
	for line := range strings.Lines(output(t, command(t, "go", "list", "-f", "{{.ImportPath}} {{.TestImports}} {{.XTestImports}}", "./internal/..."))) {
		path, imports, _ := strings.Cut(line, " ")
		if strings.Contains(imports, "/internal/app/githubtest") && !strings.HasSuffix(path, "/githubtest") {
			args = append(args, path)
		}
	}
	dir, tests := t.TempDir(), command(t, "go", args...)
	tests.Env = append(tests.Environ(), githubtest.RecordVariable+"="+dir)
	out, _ := tests.CombinedOutput()
	return must(githubtest.ReadRecords(dir)), string(out[max(0, len(out)-4000):])
}

func TestHeavyRequestsFitGitHubsDescription(t *testing.T) {
	t.Parallel()
	d := readDescription(t)
	requests, log := recordRequests(t)
	reported := map[string]bool{}
	for _, r := range requests {
		if err := d.check(r); err != nil && !reported[r.Method+r.Path] {
			reported[r.Method+r.Path] = true
			t.Errorf("%s %s?%s %.300s\n%.600v", r.Method, r.Path, r.Query, r.Body, err)
		}
	}
	unseen := must(githubtest.UnusedRoutes(requests))
	for _, ofSetup := range []string{"/app-manifests/", "/app/hook/config"} {
		if !slices.ContainsFunc(requests, func(r githubtest.Record) bool { return strings.HasPrefix(r.Path, ofSetup) }) {
			unseen = append(unseen, ofSetup)
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no ordinary test called these, so they went unchecked:\n%s\n\n%s", strings.Join(unseen, "\n"), log)
	}
	t.Logf("checked %d requests to %d operations", len(requests), len(d.operations))

	const repo = "/repos/acme/orders"
	for says, r := range map[string]githubtest.Record{
		"no such operation":     {Method: "PUT", Path: repo + "/check-runs"},
		"parameter pull_number": {Method: "GET", Path: repo + "/pulls/seven"},
		"no parameter pagesize": {Method: "GET", Path: repo + "/issues/7/comments", Query: "pagesize=5"},
		"parameter filter":      {Method: "GET", Path: repo + "/commits/main/check-runs", Query: "filter=every"},
		"body is missing":       {Method: "POST", Path: repo + "/issues/7/comments"},
		"allowed values":        {Method: "POST", Path: repo + "/issues/comments/7/reactions", Body: `{"content": "wave"}`},
		"no field txt":          {Method: "PATCH", Path: repo + "/check-runs/7", Body: `{"output": {"summary": "", "txt": ""}}`},
	} {
		if err := d.check(r); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("the wrong request %+v got %.300v, want %q", r, err, says)
		}
	}
	if len(must(githubtest.UnusedRoutes(nil))) == 0 {
		t.Error("no route counts as unseen without any request")
	}
}

func TestHeavyReceiverTakesGitHubsRecordedPayloads(t *testing.T) {
	t.Parallel()
	store := must(store.Open(t.Context(), pgtest.URL(t)))
	defer store.Close()
	receiver := must(webhook.New("secret", store.Deliveries.Accept))
	var events []struct {
		Name     string
		Examples []map[string]json.RawMessage
	}
	readNodeModule(t, "@octokit/webhooks-examples/api.github.com/index.json", &events)

	sent, acted := 0, map[string]int{}
	deliver := func(event string, payload map[string]json.RawMessage) {
		sent++
		body := must(json.Marshal(payload))
		request := httptest.NewRequest(http.MethodPost, "/webhook", bytes.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("X-GitHub-Event", event)
		request.Header.Set("X-GitHub-Delivery", fmt.Sprint("recorded-", sent))
		request.Header.Set("X-Hub-Signature-256", githubtest.Sign("secret", body))
		reply := httptest.NewRecorder()
		receiver.ServeHTTP(reply, request)
		if reply.Code != http.StatusAccepted {
			t.Errorf("%s %s: %d %s", event, payload["action"], reply.Code, reply.Body)
		}
		if strings.HasPrefix(reply.Body.String(), "accepted") {
			acted[event]++
		}
	}
	for _, event := range events {
		for _, payload := range event.Examples {
			deliver(event.Name, payload)
			// Many were recorded from a repository's webhook. An App's always names its installation.
			if payload["installation"] == nil {
				payload["installation"] = json.RawMessage(`{"id": 1}`)
				deliver(event.Name, payload)
			}
		}
	}
	for _, event := range []string{"pull_request", "check_run", "check_suite", "deployment_status", "merge_group"} {
		if acted[event] == 0 {
			t.Errorf("no %s payload was acted on", event)
		}
	}
	t.Logf("sent %d payloads, and these were acted on: %v", sent, acted)
}
