//go:build heavy

package cases

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
)

func TestHeavyTryingAConfigTakesNoLoginPageForASuccess(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"server.py": server, "openapi.yaml": spec("GET /books", "GET /unread"), "app.py": app(`
def handle(request):
	return Reply(b"", 302, {"Location": "/"}) if request.path == "/unread" else Reply([{"id": 1}])
`)})
	trial := try(t, repo)
	if len(trial.Operations) != 2 {
		t.Fatalf("tried %+v", trial.Operations)
	}
	for _, op := range trial.Operations {
		if strings.Contains(op.Problem, "a redirect to `/`") != (op.Path == "/unread") {
			t.Errorf("%s: %q", op.Endpoint, op.Problem)
		}
	}
}

func try(t *testing.T, repo *gittest.Repo) run.Trial {
	t.Helper()
	settings, err := config.Parse(config.FileName, []byte(coarse))
	if err != nil {
		t.Fatal(err)
	}
	trial, err := run.Try(t.Context(), run.Options{Repo: repo.Dir, DataDir: t.TempDir(), Environ: os.Environ()}, settings)
	if err != nil {
		t.Fatal(err)
	}
	return trial
}

// Both init and doctor try a config through run.Try, which asks for every operation.
func TestHeavyTryingAConfigSendsNothingWithSideEffects(t *testing.T) {
	t.Parallel()
	sent := filepath.Join(t.TempDir(), "sent")
	repo := gittest.New(t)
	repo.Commit(files{
		"server.py": server, "openapi.yaml": spec("GET /books", "POST /admin/restore", "POST /forgot-password", "POST /feeds/refresh"),
		"app.py": app(`
def handle(request):
	print(request.command, request.path, file=open("` + sent + `", "a"))
	return Reply([{"id": 1}])
`),
	})
	trial := try(t, repo)
	requests, _ := os.ReadFile(sent)
	if len(trial.LeftOut) != 3 || !strings.Contains(string(requests), "GET /books") || strings.Contains(string(requests), "POST") {
		t.Errorf("left out %v, and sent:\n%s", trial.LeftOut, requests)
	}
}
