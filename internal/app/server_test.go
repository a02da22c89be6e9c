package app

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

func (w *world) get(path string) (status int, body string) {
	w.t.Helper()
	return w.fetch(w.url + path)
}

func (w *world) metrics() string {
	w.t.Helper()
	_, page := w.fetch(w.metricsURL + "/metrics")
	return page
}

func (w *world) fetch(url string) (status int, body string) {
	w.t.Helper()
	response, err := http.Get(url)
	w.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.check(err)
	return response.StatusCode, string(text)
}

func TestRoutes(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression)
	w.expectChecks("failure")
	for path, want := range map[string]string{
		"/healthz": "ok",
		"/readyz":  "ok",
	} {
		if status, body := w.get(path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("GET %s: %d %q, want %q", path, status, body, want)
		}
	}
	expectParts(t, w.metrics(), "loadgate_queue_age_seconds")
	for _, path := range []string{"/metrics", "/runs/1", "/runs/00000000-0000-0000-0000-000000000000"} {
		if status, _ := w.get(path); status != http.StatusNotFound {
			t.Errorf("GET %s: %d, want 404", path, status)
		}
	}
	response, err := http.Post(w.url+"/webhook", "application/json", strings.NewReader("{}"))
	w.check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("an unsigned delivery got %s", response.Status)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	github, err := githubtest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer github.Close()
	for _, variable := range []string{
		"LOADGATE_GITHUB_APP_ID=Iv1.hunter2",
		"LOADGATE_GITHUB_PRIVATE_KEY_FILE=",
		"LOADGATE_GITHUB_PRIVATE_KEY_FILE=-----BEGIN hunter2",
		"LOADGATE_GITHUB_PRIVATE_KEY_FILE=" + os.DevNull,
		"LOADGATE_GITHUB_WEBHOOK_SECRET= ",
		"LOADGATE_GITHUB_API_URL=github.test",
		"LOADGATE_PUBLIC_URL=loadgate.test",
		"LOADGATE_PUBLIC_URL=https://me:hunter2@loadgate.test",
		"LOADGATE_WORKERS=-1",
		"LOADGATE_ROLE=boss",
		"LOADGATE_WORKER_TOKEN=hunter2",
		"LOADGATE_OWNERS=acme/orders",
		"LOADGATE_OWNERS=,",
		"LOADGATE_RETENTION=30",
		"LOADGATE_RETENTION=-1d",
		"LOADGATE_REMOVAL_GRACE=soon",
		"LOADGATE_CACHE_LIMIT=5",
		"LOADGATE_LOG_FORMAT=xml",
		"LOADGATE_GRANTS_FILE=missing.yml",
	} {
		name, _, _ := strings.Cut(variable, "=")
		_, err := ReadSettings(append(github.Environ(), variable), t.TempDir())
		if err == nil || !strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", variable, err)
		}
	}
}

func TestMissingProgramsAreRefusedAtStart(t *testing.T) {
	settings, err := ReadSettings(newWorld(t, nil).environ, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ variable, want string }{{"LOADGATE_K6", "k6"}, {"PATH", "git is not on PATH"}} {
		t.Setenv(c.variable, t.TempDir())
		if err := New(settings, slog.New(slog.DiscardHandler)).Run(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with a bad %s: %v", c.variable, err)
		}
	}
}

func TestMetricsAreOnLoopbackByDefault(t *testing.T) {
	w := scripted(t, "LOADGATE_METRICS_LISTEN=")
	first := w.metricsURL
	w.start()
	if !strings.HasPrefix(first, "http://127.0.0.1:") || !strings.HasPrefix(w.metricsURL, "http://127.0.0.1:") {
		t.Errorf("two servers have their metrics at %s and %s", first, w.metricsURL)
	}
	expectParts(t, w.metrics(), "loadgate_database_up 1")
}
