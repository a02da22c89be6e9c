// Package gittest makes real git repositories for tests.
package gittest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Repo is a repository in a temporary folder. Its methods end the test when they fail.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes an empty repository on the branch main.
func New(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	repo := &Repo{Dir: dir, t: t}
	repo.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return repo
}

// Commit writes files, commits the whole work tree and returns the commit's id.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Git("rev-parse", "HEAD")
}

// Import adds a commit to main for each snapshot, which lists all of that commit's files. It leaves the
// work tree alone, and takes a fraction of Commit's time.
func (r *Repo) Import(snapshots ...map[string]string) {
	r.t.Helper()
	var stream bytes.Buffer
	for _, files := range snapshots {
		stream.WriteString("commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\ndata 0\ndeleteall\n")
		for name, text := range files {
			fmt.Fprintf(&stream, "M 644 inline %q\ndata %d\n%s\n", name, len(text), text)
		}
	}
	r.run(&stream, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
}

// Write puts files in the work tree. One that starts with #! is made executable.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, text := range files {
		path := filepath.Join(r.Dir, name)
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Remove deletes files or folders from the work tree, for the next Commit to record.
func (r *Repo) Remove(paths ...string) {
	r.t.Helper()
	for _, name := range paths {
		if err := os.RemoveAll(filepath.Join(r.Dir, name)); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Git runs git with a fixed identity and none of the user's config, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.run(nil, args...)
}

func (r *Repo) run(stdin io.Reader, args ...string) string {
	r.t.Helper()
	settings := []string{"-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.Command("git", append(settings, args...)...) // also runs in clean-ups, after the test's context ends
	cmd.Dir, cmd.Stdin = r.Dir, stdin
	cmd.Env = append(
		slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}
