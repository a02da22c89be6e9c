//go:build heavy

package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

func TestHeavyActionBuildsAndRunsLoadgate(t *testing.T) {
	t.Parallel()
	j := newJob(t, map[string]string{
		".loadgate.yml": "service: {start: ./missing}\nendpoints: {always: GET /orders}\ngate: false\n",
	}, map[string]string{"app.py": "print()"})
	var posted atomic.Value
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "GET /repos/acme/shop/pulls/7":
			fmt.Fprintf(w, `{"head":{"sha":%q}}`, j.head)
		case "POST /repos/acme/shop/issues/7/comments":
			posted.Store(string(must(io.ReadAll(r.Body))))
		}
	}))
	defer api.Close()
	j.env = []string{"GITHUB_API_URL=" + api.URL}
	j.run()
	if j.failed || j.exitCode != "2" {
		t.Fatalf("exit-code %q:\n%s%s", j.exitCode, j.log, j.summary)
	}
	expectParts(t, j.summary, j.head[:7])
	expectParts(t, fmt.Sprint(posted.Load()), j.head[:7])
}

func TestHeavyWorkflowsAndScriptsAreSound(t *testing.T) {
	t.Parallel()
	output(t, command(t, "actionlint", must(filepath.Glob(filepath.Join(root, ".github/workflows/*.yml")))...))
	scripts := append(must(filepath.Glob(filepath.Join(root, "scripts/*.sh"))), must(filepath.Glob(filepath.Join(root, "scripts/*/*.sh")))...)
	output(t, command(t, "shellcheck", append(scripts, "--external-sources", ".ci/run")...))

	manual := string(must(os.ReadFile(filepath.Join(root, "docs/running-the-app.md"))))
	example := command(t, "actionlint", "-")
	example.Stdin = strings.NewReader(regexp.MustCompile("(?s)```yaml\n(on:.*?)```").FindStringSubmatch(manual)[1])
	output(t, example)
}

func TestHeavyComposeTakesTheFilesOfSetup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	settings := "LOADGATE_GITHUB_PRIVATE_KEY_FILE=/on/the/host.pem\nLOADGATE_GITHUB_WEBHOOK_SECRET='two words'\n"
	check(t, os.WriteFile(filepath.Join(dir, "loadgate.env"), []byte(settings), 0o600))
	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Secrets     []struct{ Source, UID string }
			SecurityOpt []string `json:"security_opt"`
		}
	}
	text := output(t, command(t, "docker-compose", "--file", "compose.yaml", "--project-directory", dir, "config", "--format", "json"))
	check(t, json.Unmarshal([]byte(text), &project))
	service := project.Services["loadgate"]
	if service.Environment["LOADGATE_GITHUB_WEBHOOK_SECRET"] != "two words" ||
		service.Environment["LOADGATE_GITHUB_PRIVATE_KEY_FILE"] != "/run/secrets/"+service.Secrets[0].Source {
		t.Errorf("the server would get %v", service.Environment)
	}
	expectParts(t, string(must(os.ReadFile(filepath.Join(root, "Dockerfile")))), "\nUSER "+service.Secrets[0].UID+":")
	expectParts(t, string(must(os.ReadFile(filepath.Join(root, "scripts/check-image.sh")))), service.SecurityOpt...)
}
