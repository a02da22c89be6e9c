package app

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
)

const oneRoute = `{"openapi": "3.0.0", "info": {"title": "Orders", "version": "1"}, "paths": {"/orders": {"get": {"responses": {"200": {"description": "ok"}}}}}}`

func TestCodeRunsInASandboxOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		variable, says string
	}{
		"confined": {"LOADGATE_SANDBOX_MEMORY=", "built without the server's files"},
		"refused":  {"LOADGATE_SANDBOX_MEMORY=plenty", "LOADGATE_SANDBOX_MEMORY"},
	} {
		t.Run(name, func(t *testing.T) {
			w := unstarted(t)
			secret := filepath.Join(w.dataDir, "secret")
			w.check(os.WriteFile(secret, nil, 0o644))
			w.commit("main", map[string]string{
				"openapi.json":  oneRoute,
				"build.sh":      "test -e '" + secret + "' || echo \"built without the server's files\"; exit 1",
				".loadgate.yml": "service: {build: sh build.sh, start: ./app}\nendpoints: {always: GET /orders}\n",
			})
			w.walk, w.environ = run.Run, append(w.environ, "LOADGATE_SANDBOX=", c.variable)
			w.start()
			_, opened := w.draft(githubtest.Pull{})
			w.deliver(opened)
			w.expectConcluded([]string{"failure"})
			w.expectReport(c.says)
		})
	}
}

func TestSandboxIsToldOfTheFilesThatSetupWrote(t *testing.T) {
	settings, _, _ := parseSettings([]string{"LOADGATE_GITHUB_PRIVATE_KEY_FILE=/opt/tools/loadgate.pem"}, "/data")
	got := settings.confinement("host=db")
	if want := []string{"/data", "/opt/tools/loadgate.pem", "/opt/tools/loadgate.env"}; !slices.Equal(got.Hidden, want) || got.DataDir != "/data" {
		t.Errorf("the hidden files are %v, want %v; the data folder is %q", got.Hidden, want, got.DataDir)
	}
}

func TestSandboxIsToldOfTheServersFilesAndPorts(t *testing.T) {
	grants := grantsFile(t)
	settings, err := ReadSettings(asWorker([]string{grants, "SHOP_KEY=x", "LOADGATE_DATABASE_URL=set"}, "http://receiver:8081"), "/data")
	if err != nil {
		t.Fatal(err)
	}
	got := settings.confinement("host=/run/postgresql,standby port=5433,5434", &net.TCPAddr{Port: 8080}, &net.TCPAddr{Port: 9810})
	slices.Sort(got.ClosedPorts)
	if want := []int{5433, 5434, 8080, 8081, 9810}; !slices.Equal(slices.Compact(got.ClosedPorts), want) {
		t.Errorf("the closed ports are %v, want %v", got.ClosedPorts, want)
	}
	_, file, _ := strings.Cut(grants, "=")
	if want := []string{"/data", file, "/run/postgresql/.s.PGSQL.5433"}; !slices.Equal(got.Hidden, want) {
		t.Errorf("the hidden files are %v, want %v", got.Hidden, want)
	}
}
