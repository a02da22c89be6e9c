package git_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func TestWorkspaceOfAContainerJob(t *testing.T) {
	source := gittest.New(t)
	source.Commit(files{"api/a": "1"})
	source.Write(files{"api/a": "2"})

	// git's own switch for tests makes it see another owner, which otherwise takes root.
	program, err := exec.LookPath("git")
	must(t, err)
	bin := t.TempDir()
	script := "#!/bin/sh\ncase $PWD in " + source.Dir + "*) export GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1;; esac\nexec " + program + ` "$@"`
	must(t, os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	t.Setenv("GITHUB_WORKSPACE", t.TempDir())
	_, err = git.Open(t.Context(), source.Dir)
	wantError(t, err, "safe.directory")

	t.Setenv("GITHUB_WORKSPACE", source.Dir)
	repo := open(t, filepath.Join(source.Dir, "api"))
	commit, err := repo.Snapshot(t.Context(), "")
	must(t, err)
	out := t.TempDir()
	must(t, repo.Checkout(t.Context(), commit, out, nil))
	wantFile(t, out, "api/a", "2")
}

func TestTreeStopsReadingWhenCancelled(t *testing.T) {
	t.Parallel()
	source := gittest.New(t)
	source.Commit(files{"a": "1"})
	ctx, cancel := context.WithCancel(t.Context())
	tree, err := open(t, source.Dir).Tree(ctx, "HEAD")
	cancel()
	must(t, err)
	defer tree.Close()
	if _, err := tree.ReadFile("a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
