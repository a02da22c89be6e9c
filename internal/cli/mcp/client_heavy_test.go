//go:build heavy

package mcp_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/audit/audittest"
	"github.com/loadgate/loadgate/internal/cli"
)

// Under the name loadgate, the test binary is the program, which spares a second build.
func init() {
	if filepath.Base(os.Args[0]) == "loadgate" {
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
}

func TestHeavyOfficialClientWalksRewindsAndResumes(t *testing.T) {
	if os.Getenv("LOADGATE_TEST_NODE_MODULES") == "" {
		t.Fatal("LOADGATE_TEST_NODE_MODULES is not set: run `make test-heavy`")
	}
	program := filepath.Join(t.TempDir(), "loadgate")
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, program)
	}
	if err != nil {
		t.Fatal(err)
	}
	repo := audittest.Repo(t)
	repo.Git("switch", "--quiet", "main")
	repo.Commit(map[string]string{".loadgate.yml": `openapi: openapi.json
service:
  start: touch "$STARTED/$$" && exec node server.js
  env: {STARTED: "${STARTED}"}
endpoints: {always: GET /orders}
load: {max_warmup: 1s}
`})
	repo.Git("rebase", "--quiet", "main", "change")

	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
			defer cancel()
			node := exec.CommandContext(ctx, "node", "testdata/client.mjs", transport, program, repo.Dir)
			node.Env = append(os.Environ(), "LOADGATE_DATA_DIR="+t.TempDir(), "STARTED="+t.TempDir(), "LOADGATE_DATABASE_URL=", "LOADGATE_MACHINE_LOCK=")
			node.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			node.Cancel = func() error { return syscall.Kill(-node.Process.Pid, syscall.SIGTERM) }
			node.WaitDelay = 10 * time.Second
			if output, err := node.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}
