package git_test

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func openTree(t testing.TB, repo *git.Repo) *git.Tree {
	tree, err := repo.Tree(t.Context(), "HEAD")
	must(t, err)
	t.Cleanup(func() { must(t, tree.Close()) })
	return tree
}

func TestTreeIsAFileSystem(t *testing.T) {
	source := gittest.New(t)
	must(t, os.Symlink("a/b/ü.txt", filepath.Join(source.Dir, "link")))
	source.Commit(files{"a/b/ü.txt": "deep", "a.txt": "", "a-b": "#!/bin/sh\n"})
	source.Write(files{"uncommitted": "x"})
	tree := openTree(t, open(t, source.Dir))
	must(t, fstest.TestFS(tree, "a/b/ü.txt", "a.txt", "a-b", "link"))
	if all := tree.Files(); len(all) != 4 || all[2].Size != 4 || !all[3].Symlink {
		t.Errorf("got %+v", all)
	}
	if _, err := tree.ReadFile("uncommitted"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}

func TestTreeFollowsLinksOnlyInsideItself(t *testing.T) {
	source := gittest.New(t)
	source.Write(files{"api/v1/spec": "inside", "api/other": "sibling"})
	for name, target := range (files{
		"current": "api/v1", "api/v1/up": "../other", "absolute": filepath.Join(source.Dir, "api/other"),
		"outside": "../" + filepath.Base(source.Dir) + "/api/other", "loop": "loop",
	}) {
		must(t, os.Symlink(target, filepath.Join(source.Dir, name)))
	}
	source.Commit(nil)
	tree := openTree(t, open(t, source.Dir))
	for name, want := range (files{"current/spec": "inside", "current/up": "sibling"}) {
		if got, err := tree.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
	for name, want := range (files{"absolute": "leads out", "outside": "leads out", "loop": "too many", "../x": "invalid"}) {
		_, err := tree.ReadFile(name)
		wantError(t, err, want)
	}
}

func TestTreeServesReadersAtOnce(t *testing.T) {
	tree := openTree(t, manyFiles(t, 100))
	var readers sync.WaitGroup
	for _, file := range tree.Files() {
		readers.Go(func() {
			want := "file " + strings.TrimPrefix(path.Base(file.Path), "f") + "\nadded\n"
			if got, err := tree.ReadFile(file.Path); string(got) != want {
				t.Errorf("%s holds %q (%v)", file.Path, got, err)
			}
		})
	}
	readers.Wait()
}

func BenchmarkReadWholeTree(b *testing.B) {
	repo := manyFiles(b, 30000)
	for b.Loop() {
		tree := openTree(b, repo)
		for _, file := range tree.Files() {
			_, err := tree.ReadFile(file.Path)
			must(b, err)
		}
	}
}
