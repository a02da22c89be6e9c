package githubtest

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var withoutGitConfig = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_DEFAULT_REF_FORMAT=files"}

// Commit writes files, by path, onto a branch. A new branch starts from main.
func (g *GitHub) Commit(branch, message string, files map[string]string) (sha string, err error) {
	ref := "refs/heads/" + branch
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit %s\ncommitter %s <%[2]s@example.com> now\ndata %d\n%s\n", ref, Writer, len(message), message)
	for _, parent := range []string{branch, "main"} {
		if sha, err := g.tip(parent); err == nil {
			fmt.Fprintf(&stream, "from %s\n", sha)
			break
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(files[path]), files[path])
	}
	if _, err := g.git(stream.String(), "fast-import", "--quiet", "--date-format=now"); err != nil {
		return "", err
	}
	return g.tip(branch)
}

// tip reads the ref's file, which is far cheaper than starting git.
func (g *GitHub) tip(branch string) (string, error) {
	ref, err := os.ReadFile(filepath.Join(g.gitDir(), "refs", "heads", branch))
	sha := strings.TrimSpace(string(ref))
	if err == nil {
		g.commits.Store(sha, true)
	}
	return sha, err
}

// hasCommit asks git only about a commit that it has not seen, since the whole API waits meanwhile.
func (g *GitHub) hasCommit(sha string) bool {
	if _, seen := g.commits.Load(sha); seen {
		return true
	}
	_, err := g.git("", "cat-file", "-e", "--end-of-options", sha+"^{commit}")
	return err == nil
}

func (g *GitHub) gitDir() string { return filepath.Join(g.dir, Repository+".git") }

func (g *GitHub) git(input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + g.gitDir()}, withoutGitConfig...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(output)), nil
}

// serveGit is stricter than GitHub: it takes only a token that can do nothing but read this
// repository, so that every fetch proves that it was given no more.
func (g *GitHub) serveGit(name string, id int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		g.mu.Lock()
		t := g.liveToken(password)
		g.mu.Unlock()
		if user != "x-access-token" || t == nil || !t.readsOnly(id) {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
			return
		}
		program, err := exec.LookPath("git")
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		backend := cgi.Handler{
			Path: program,
			Root: "/" + name + ".git",
			Args: []string{"http-backend"},
			Env:  append([]string{"GIT_PROJECT_ROOT=" + g.gitDir(), "GIT_HTTP_EXPORT_ALL=1"}, withoutGitConfig...),
		}
		backend.ServeHTTP(w, r)
	}
}
