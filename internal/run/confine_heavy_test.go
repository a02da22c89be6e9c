//go:build heavy && linux

package run

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

func confined(t *testing.T, options Options) Options {
	t.Helper()
	box, err := sandbox.Open(t.Context(), sandbox.Options{Hidden: []string{options.DataDir}})
	if err != nil {
		t.Fatal(err)
	}
	options.Sandbox, options.Scope = box, "shop"
	return options
}

func TestHeavyAWholeRunInTheSandbox(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key.pem")
	if err := os.WriteFile(key, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	recipe := "  postgres: true\n  build: test ! -e " + key + " && git log -1 && psql -c 'CREATE TABLE orders (id int)'\n" +
		"  seed: test ! -e " + key + " && psql -c 'INSERT INTO orders VALUES (1)'\n"
	options := withMode(t, "", "fails", recipe+withKey)

	expect(t, options, report.Error, "head does not build")
	result := expect(t, confined(t, options), report.Regression, "database is locked")
	if !strings.Contains(classesOf(result), "/orders regression errors") {
		t.Errorf("/orders did not regress by its errors:\n%s", result.Text())
	}
}

func TestHeavyDeployedSidesFromTheSandbox(t *testing.T) {
	healthy, failing := fixture(""), http.NewServeMux()
	failing.Handle("/", healthy)
	failing.HandleFunc("/orders", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	base, head := httptest.NewServer(healthy), httptest.NewServer(failing)
	defer base.Close()
	defer head.Close()
	policy := "target: {base: '" + base.URL + "', head: '" + head.URL + "'}\nendpoints: {always: GET /orders}\nload: {max_warmup: 1s}\n"
	expect(t, confined(t, committed(t, files{config.FileName: policy}, files{"touched": "yes"})), report.Regression, "/orders")
}

func TestHeavyNoCodeRunsWithoutASandbox(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	options := withMode(t, "", "", "  build: touch "+trace)
	options.Sandbox = sandbox.Refusing(errors.New("bubblewrap is not on PATH"))
	expect(t, options, report.Error, "refuses to run code", "bubblewrap is not on PATH")
	if _, err := os.Stat(trace); err == nil {
		t.Error("the build ran")
	}
}

func TestHeavyAForkGetsNoPrivateDownloads(t *testing.T) {
	build := `  build: 'mkdir -p "$GOCACHE"; [ -z "$TOKEN" ] || echo downloaded >"$GOCACHE/private"; ! grep -s downloaded "$GOCACHE/private" || [ -n "$TOKEN" ]'`
	options := confined(t, committed(t, files{config.FileName: "service:\n  start: exit 7\n" + build + "\nendpoints: {always: GET /}\n", "go.mod": "module shop"}, files{"touched": "yes"}))
	// With a go.mod, head waits for base to fill the caches.
	options.PullRequest, options.BuildEnviron = &PullRequest{Number: 1}, []string{"TOKEN=1"}
	expect(t, options, report.Error, "head does not start")

	// The build fails where it finds the download and has no token.
	options.BuildEnviron = nil
	expect(t, options, report.Error, "head does not build")
	options.PullRequest.Fork = true
	expect(t, options, report.Error, "head does not start")
}

func TestHeavyAnOutsideTokenURLIsExplained(t *testing.T) {
	options := withMode(t, "", "", "auth: {oauth2: {token_url: 'https://login.test/token', client_id: shop, client_secret: '${KEY}'}}")
	expect(t, confined(t, options), report.Error, "the server's sandbox keeps out of reach")
}
