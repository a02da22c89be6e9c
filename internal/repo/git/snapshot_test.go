package git_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

// allButObjects reads every file of a work tree and its repository.
func allButObjects(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, ".git/objects/") {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestSnapshotHoldsTheWorkTreeAndTouchesNothing(t *testing.T) {
	made := gittest.New(t)
	head := made.Commit(map[string]string{"edited": "1", "staged": "1", "removed": "1", ".gitignore": "*.log\n"})
	repo, err := git.Open(t.Context(), made.Dir)
	if err != nil {
		t.Fatal(err)
	}
	data := filepath.Join(made.Dir, "data")
	if clean, err := repo.Snapshot(t.Context(), data); err != nil || clean != head {
		t.Errorf("a clean work tree gives %s, error %v; want HEAD", clean, err)
	}

	made.Write(map[string]string{"staged": "2", "forced.log": "2"})
	made.Git("add", "--force", "staged", "forced.log")
	made.Write(map[string]string{"edited": "2", "staged": "3", "new/file name": "2", "ignored.log": "2", "data/runs/journal": "2"})
	made.Remove("removed")
	made.Git("init", "--quiet", "nested")
	made.Git("config", "core.splitIndex", "true")
	before := allButObjects(t, made.Dir)

	commit, err := repo.Snapshot(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(before, allButObjects(t, made.Dir)); diff != "" {
		t.Errorf("the repository was touched:\n%s", diff)
	}
	want := "M\tedited\nA\tforced.log\nA\tnew/file name\nD\tremoved\nM\tstaged"
	if got := made.Git("diff", "--no-renames", "--name-status", commit+"^", commit); got != want || made.Git("show", commit+":staged") != "3" {
		t.Errorf("the snapshot changes\n%s\nwant\n%s", got, want)
	}
	if again, err := repo.Snapshot(t.Context(), data); err != nil || again != commit {
		t.Errorf("the same changes give %s and then %s, error %v", commit, again, err)
	}
}

func TestDefaultBranchIsTheRemotesWhereThereIsOne(t *testing.T) {
	made := gittest.New(t)
	made.Commit(map[string]string{"file": "1"})
	made.Git("branch", "--move", "feature")
	repo, err := git.Open(t.Context(), made.Dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := repo.DefaultBranch(t.Context()); !errors.Is(err, git.ErrNoDefaultBranch) {
		t.Errorf("error = %v", err)
	}
	for _, step := range []struct{ command, want string }{
		{"branch master", "master"},
		{"update-ref refs/remotes/origin/master HEAD", "origin/master"},
		{"symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable", "origin/master"},
		{"update-ref refs/remotes/origin/stable HEAD", "origin/stable"},
	} {
		made.Git(strings.Fields(step.command)...)
		if got, err := repo.DefaultBranch(t.Context()); err != nil || got != step.want {
			t.Errorf("after git %s: %q, error %v; want %q", step.command, got, err, step.want)
		}
	}
}
