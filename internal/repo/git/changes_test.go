package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func lines(first, last int) []git.LineRange { return []git.LineRange{{First: first, Last: last}} }

func TestChanges(t *testing.T) {
	const odd = "ü \"ber\"\t\n-.go"
	moved := strings.Repeat("a line that stays\n", 20)
	source := gittest.New(t)
	base := source.Commit(files{
		"becomes-link": "x\n", "edited": "1\n2\n3\n4\n5\n", "gone": "bye\nbye\n", "image": "\x00\x01",
		"mode": "m\n", "old-name": moved, odd: "a\n",
	})
	source.Remove("gone", "old-name", "becomes-link")
	must(t, os.Symlink("edited", filepath.Join(source.Dir, "becomes-link")))
	must(t, os.Chmod(filepath.Join(source.Dir, "mode"), 0o755))
	must(t, os.Mkdir(filepath.Join(source.Dir, "module"), 0o755))
	source.Git("update-index", "--add", "--cacheinfo", "160000,"+base+",module")
	head := source.Commit(files{
		"edited": "1\n3\n4\ndiff --git a/x b/x\n@@ -9 +9 @@\n5\n", "empty": "", "image": "\x00\x02",
		"long": strings.Repeat("x", 64<<10-1) + "diff --git a/x b/x", "new-name": moved + "more\n", odd: "b\n",
	})

	got, err := open(t, source.Dir).Changes(t.Context(), base, head)
	must(t, err)
	want := []git.Change{
		{OldPath: "becomes-link", NewPath: "becomes-link", Symlink: true, Removed: lines(1, 1), Added: lines(1, 1)},
		{OldPath: "edited", NewPath: "edited", Removed: lines(2, 2), Added: lines(4, 5)},
		{NewPath: "empty"},
		{OldPath: "gone", Removed: lines(1, 2)},
		{OldPath: "image", NewPath: "image", Binary: true},
		{NewPath: "long", Added: lines(1, 1)},
		{OldPath: "mode", NewPath: "mode"},
		{NewPath: "module", Submodule: true},
		{OldPath: "old-name", NewPath: "new-name", Added: lines(21, 21)},
		{OldPath: odd, NewPath: odd, Removed: lines(1, 1), Added: lines(1, 1)},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if none, err := open(t, source.Dir).Changes(t.Context(), head, head); len(none) != 0 || err != nil {
		t.Errorf("a commit differs from itself: %v, %v", none, err)
	}
}

// manyFiles commits count files and then adds a line to each, without writing them to disk.
func manyFiles(t testing.TB, count int) *git.Repo {
	source := gittest.New(t)
	var stream strings.Builder
	for _, extra := range []string{"", "added\n"} {
		stream.WriteString("commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\ndata 0\n")
		for i := range count {
			text := fmt.Sprintf("file %d\n%s", i, extra)
			fmt.Fprintf(&stream, "M 100644 inline d%d/f%d\ndata %d\n%s\n", i%100, i, len(text), text)
		}
	}
	source.Write(files{"stream": stream.String()})
	source.Git("-c", "alias.load=!git fast-import --quiet <stream", "load")
	return open(t, source.Dir)
}

func TestChangesOfFiveThousandFiles(t *testing.T) {
	changes, err := manyFiles(t, 5000).Changes(t.Context(), "main~1", "main")
	if len(changes) != 5000 {
		t.Fatalf("got %d changes (%v)", len(changes), err)
	}
	for _, change := range changes {
		if !cmp.Equal(change.Added, lines(2, 2)) {
			t.Fatalf("got %+v", change)
		}
	}
}

func BenchmarkChanges(b *testing.B) {
	repo := manyFiles(b, 5000)
	for b.Loop() {
		_, err := repo.Changes(b.Context(), "main~1", "main")
		must(b, err)
	}
}
