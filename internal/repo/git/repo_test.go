package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

type files = map[string]string

func open(t testing.TB, dir string) *git.Repo {
	t.Helper()
	repo, err := git.Open(t.Context(), dir)
	must(t, err)
	return repo
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func clone(t *testing.T, source *gittest.Repo, flags ...string) string {
	dir := filepath.Join(t.TempDir(), "clone")
	source.Git(append(append([]string{"clone", "--quiet"}, flags...), "file://"+source.Dir, dir)...)
	return dir
}

func TestOpenFindsEveryKindOfRepository(t *testing.T) {
	source := gittest.New(t)
	first := source.Commit(files{"api/a.go": "1\n"})
	second := source.Commit(files{"api/a.go": "2\n"})
	linked := filepath.Join(t.TempDir(), "linked")
	source.Git("worktree", "add", "--detach", linked, first)

	subFolder := filepath.Join(source.Dir, "api")
	for dir, want := range map[string]string{subFolder: second, linked: first, clone(t, source, "--bare"): second} {
		repo := open(t, dir)
		if got, err := repo.Resolve(t.Context(), "HEAD"); got != want {
			t.Errorf("HEAD of %s is %s (%v), want %s", dir, got, err, want)
		}
		changes, err := repo.Changes(t.Context(), first, second)
		if len(changes) != 1 || changes[0].NewPath != "api/a.go" {
			t.Errorf("changes in %s: %v, %v", dir, changes, err)
		}
		out := t.TempDir()
		must(t, repo.Checkout(t.Context(), second, out, nil))
		wantFile(t, out, "api/a.go", "2\n")
	}
	if got := open(t, subFolder).Dir; got != source.Dir {
		t.Errorf("Dir is %s, want the root", got)
	}
}

func TestOpenExplainsWhatIsNotARepository(t *testing.T) {
	_, err := git.Open(t.Context(), t.TempDir())
	wantError(t, err, "not in a git repository")
	_, err = git.Open(t.Context(), filepath.Join(t.TempDir(), "missing"))
	wantError(t, err, "not a folder")
	t.Setenv("PATH", t.TempDir())
	_, err = git.Open(t.Context(), t.TempDir())
	wantError(t, err, "install git")
}

func TestResolve(t *testing.T) {
	source := gittest.New(t)
	_, err := open(t, source.Dir).Resolve(t.Context(), "HEAD")
	wantError(t, err, "no commits yet")

	id := source.Commit(files{"a": ""})
	source.Git("tag", "-a", "-m", "release", "v1")
	source.Git("branch", "develop")
	repo := open(t, clone(t, source))
	for _, rev := range []string{"v1", "main", "@{upstream}", id[:8], ":/Change"} {
		if got, err := repo.Resolve(t.Context(), rev); got != id {
			t.Errorf("%s is %q (%v), want %s", rev, got, err, id)
		}
	}
	for rev, want := range map[string]string{
		"nope": `unknown revision "nope"`, "develop": `did you mean "origin/develop"`, "HEAD:a": "unknown revision",
		"main..main": "unknown revision", strings.Repeat("1", 40): "unknown revision",
		"--all": "not a revision", "^main": "not a revision", "": "not a revision",
	} {
		_, err := repo.Resolve(t.Context(), rev)
		wantError(t, err, want)
	}
}

func TestMergeBase(t *testing.T) {
	source := gittest.New(t)
	fork := source.Commit(files{"a": "1"})
	source.Git("switch", "-c", "topic")
	source.Commit(files{"b": "1"})
	source.Git("switch", "--orphan", "pages")
	source.Commit(files{"c": "1"})
	source.Git("switch", "main")
	source.Commit(files{"a": "2"})

	repo := open(t, source.Dir)
	if got, err := repo.MergeBase(t.Context(), "main", "topic"); got != fork {
		t.Errorf("got %s (%v), want %s", got, err, fork)
	}
	_, err := repo.MergeBase(t.Context(), "main", "pages")
	wantError(t, err, "no history in common")

	shallow := open(t, clone(t, source, "--depth=1", "--no-single-branch"))
	_, err = shallow.MergeBase(t.Context(), "main", "origin/topic")
	wantError(t, err, "git fetch --unshallow")
	_, err = shallow.Resolve(t.Context(), "HEAD~1")
	wantError(t, err, "git fetch --unshallow")
}

func TestTheUsersSetUpChangesNothing(t *testing.T) {
	source := gittest.New(t)
	base := source.Commit(files{"a.go": "1\n2\n3\n", ".gitattributes": "*.go -diff filter=upper\n"})
	head := source.Commit(files{"a.go": "one\n2\nthree\n"})
	home := gittest.New(t)
	home.Write(files{
		"hooks/reference-transaction": "#!/bin/sh\nexit 1\n",
		".gitconfig": "[core]\nautocrlf=true\nhooksPath=" + home.Dir + "/hooks\n[color]\nui=always\n" +
			"[diff]\nexternal=false\nnoprefix=true\ncontext=9\ninterHunkContext=9\n[filter \"upper\"]\nsmudge=tr a-z A-Z\n",
	})
	t.Setenv("HOME", home.Dir)
	t.Setenv("GIT_DIR", filepath.Join(home.Dir, ".git"))
	t.Setenv("GIT_EXTERNAL_DIFF", "false")
	t.Setenv("GIT_DIFF_OPTS", "--unified=9")

	repo := open(t, source.Dir)
	changes, err := repo.Changes(t.Context(), base, head)
	if len(changes) != 1 || len(changes[0].Added) != 2 {
		t.Errorf("got %+v (%v), want two changed lines", changes, err)
	}
	out := t.TempDir()
	must(t, repo.Checkout(t.Context(), head, out, nil))
	wantFile(t, out, "a.go", "one\n2\nthree\n")
}
