package git_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func modificationTimes(t *testing.T, dir string) map[string]time.Time {
	times := map[string]time.Time{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}))
	return times
}

func TestCheckoutLeavesTheUsersRepositoryAlone(t *testing.T) {
	source := gittest.New(t)
	source.Commit(files{"a": "1"})
	source.Git("tag", "-a", "-m", "release", "v1.0")
	id := source.Commit(files{"a": "2"})
	source.Write(files{"a": "unsaved work"})
	before := modificationTimes(t, source.Dir)

	out := t.TempDir()
	must(t, open(t, source.Dir).Checkout(t.Context(), id, out, nil))
	wantFile(t, out, "a", "2")
	if got, want := source.Git("-C", out, "describe", "--dirty"), "v1.0-1-g"+id[:7]; got != want {
		t.Errorf("git describe says %s, want %s", got, want)
	}
	if diff := cmp.Diff(before, modificationTimes(t, source.Dir)); diff != "" {
		t.Error(diff)
	}
	wantError(t, open(t, source.Dir).Checkout(t.Context(), id, out, nil), "not empty")
}

func TestCheckoutOfIncompleteClones(t *testing.T) {
	source := gittest.New(t)
	source.Git("config", "uploadpack.allowFilter", "true")
	source.Commit(files{"a": "1"})
	id := source.Commit(files{"a": "2"})
	for _, flag := range []string{"--depth=1", "--filter=blob:none"} {
		out := t.TempDir()
		must(t, open(t, clone(t, source, flag, "--no-checkout")).Checkout(t.Context(), id, out, nil))
		wantFile(t, out, "a", "2")
		source.Git("-C", out, "log")
	}
}

// withSubmodules makes app, which holds lib, which holds inner, each by a relative URL.
func withSubmodules(t *testing.T) (app, lib, inner *gittest.Repo) {
	app, lib, inner = gittest.New(t), gittest.New(t), gittest.New(t)
	inner.Commit(files{"inner.txt": "inner"})
	lib.Git("submodule", "add", "../"+filepath.Base(inner.Dir), "inner")
	lib.Commit(files{"lib.txt": "pinned"})
	app.Git("submodule", "add", "../"+filepath.Base(lib.Dir), "vendor/lib")
	app.Commit(nil)
	lib.Commit(files{"lib.txt": "newer"})
	return app, lib, inner
}

func TestCheckoutBringsSubmodules(t *testing.T) {
	app, lib, inner := withSubmodules(t)
	check := func(dir string) {
		out := t.TempDir()
		must(t, open(t, dir).Checkout(t.Context(), "HEAD", out, nil))
		wantFile(t, out, "vendor/lib/lib.txt", "pinned")
		wantFile(t, out, "vendor/lib/inner/inner.txt", "inner")
	}
	withoutStore := clone(t, app)
	check(withoutStore)

	app.Git("submodule", "update", "--init", "--recursive")
	must(t, os.RemoveAll(lib.Dir))
	must(t, os.RemoveAll(inner.Dir))
	check(app.Dir)
	wantError(t, open(t, withoutStore).Checkout(t.Context(), "HEAD", t.TempDir(), nil), "submodule vendor/lib: cannot fetch")
}
