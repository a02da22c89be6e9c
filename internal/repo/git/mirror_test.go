package git_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

const (
	token    = "installation-token"
	mainOnly = "refs/heads/main:refs/heads/main"
)

// serve offers the repository and its siblings over HTTP to whoever has the token.
func serve(t *testing.T, repo *gittest.Repo) (url string) {
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo.Dir), "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(repo.Dir)
}

func newMirror(t *testing.T) *git.Repo {
	mirror, err := git.Mirror(t.Context(), filepath.Join(t.TempDir(), "owner", "name.git"))
	must(t, err)
	return mirror
}

func TestRunsFetchIntoOneMirrorAtOnce(t *testing.T) {
	source := gittest.New(t)
	id := source.Commit(files{"a": "1"})
	url, dir := serve(t, source), t.TempDir()
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			mirror, err := git.Mirror(t.Context(), dir)
			if err == nil {
				err = mirror.Fetch(t.Context(), url, token, mainOnly)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	if got, err := open(t, dir).Resolve(t.Context(), "main"); got != id {
		t.Errorf("main is %s (%v), want %s", got, err, id)
	}
	if config := source.Git("config", "--file", filepath.Join(dir, "config"), "--list"); strings.Contains(config, "extraheader") || strings.Contains(config, token) {
		t.Errorf("the token was stored: %s", config)
	}
	err := open(t, dir).Fetch(t.Context(), url, "wrong-token", mainOnly)
	if err == nil || strings.Contains(err.Error(), "wrong-token") {
		t.Errorf("got %v, want a refusal without the token", err)
	}
}

func TestFetchGetsPastWhatEarlierFetchesLeft(t *testing.T) {
	source, mirror := gittest.New(t), newMirror(t)
	source.Commit(files{"a": "1"})
	must(t, mirror.Fetch(t.Context(), source.Dir, "", mainOnly, "main:refs/heads/release"))
	must(t, os.WriteFile(filepath.Join(mirror.Dir, "refs/heads/main.lock"), nil, 0o644))
	source.Git("commit", "--amend", "--message=Rewritten")
	must(t, mirror.Fetch(t.Context(), source.Dir, "", mainOnly, "main:refs/heads/release/2"))
	for _, branch := range []string{"main", "release/2"} {
		if got, err := mirror.Resolve(t.Context(), branch); got != source.Git("rev-parse", "HEAD") {
			t.Errorf("%s is %s (%v)", branch, got, err)
		}
	}
}

func TestPrivateSubmodulesTakeCredentialsFromTheEnvironment(t *testing.T) {
	app, lib, _ := withSubmodules(t)
	url, mirror := serve(t, app), newMirror(t)
	must(t, mirror.Fetch(t.Context(), url, token, mainOnly))
	wantError(t, mirror.Checkout(t.Context(), "main", t.TempDir(), []string{}), "give the build credentials")

	env := []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x:"+token)),
	}
	out := t.TempDir()
	must(t, mirror.Checkout(t.Context(), "main", out, env))
	wantFile(t, out, "vendor/lib/inner/inner.txt", "inner")

	app.Git("config", "--file=.gitmodules", "submodule.vendor/lib.url", lib.Dir)
	app.Commit(nil)
	must(t, mirror.Fetch(t.Context(), url, token, mainOnly))
	wantError(t, mirror.Checkout(t.Context(), "main", t.TempDir(), env), "transport 'file' not allowed")
}

func TestPrivateSubmoduleWithAnSSHURL(t *testing.T) {
	t.Parallel()
	app, lib, _ := withSubmodules(t)
	url, mirror := serve(t, app), newMirror(t)
	pointAt := func(address string) {
		app.Git("config", "--file=.gitmodules", "submodule.vendor/lib.url", address)
		app.Commit(nil)
		must(t, mirror.Fetch(t.Context(), url, token, mainOnly))
	}
	var asked []string
	revoked := 0
	withTokens := mirror.WithTokens(func(_ context.Context, url string) (string, func(), error) {
		asked = append(asked, url)
		return token, func() { revoked++ }, nil
	})

	pointAt("git@127.0.0.1:" + filepath.Base(lib.Dir))
	out := t.TempDir()
	must(t, withTokens.Checkout(t.Context(), "main", out, []string{"GIT_SSH_COMMAND=false"}))
	wantFile(t, out, "vendor/lib/inner/inner.txt", "inner")
	declared, err := mirror.SubmoduleURLs(t.Context(), "main")
	if err != nil || len(declared) != 1 || len(asked) != 2 || asked[0] != declared[0] || revoked != 2 {
		t.Errorf("declared %q (%v), asked for %q, revoked %d", declared, err, asked, revoked)
	}

	// This server would take the token, so a refusal shows that it got none.
	pointAt(serve(t, lib))
	wantError(t, withTokens.Checkout(t.Context(), "main", t.TempDir(), []string{}), "cannot fetch")
	if len(asked) != 2 {
		t.Errorf("a token was asked for another server: %q", asked)
	}
}

func TestDropRefs(t *testing.T) {
	t.Parallel()
	source, mirror := gittest.New(t), newMirror(t)
	source.Commit(files{"a": "1"})
	must(t, mirror.Fetch(t.Context(), source.Dir, "", mainOnly, "main:refs/pull/1/head", "main:refs/pull/12/head"))
	must(t, mirror.DropRefs(t.Context(), "refs/pull/", func(ref string) bool { return ref == "refs/pull/12/head" }))
	if got := source.Git("-C", mirror.Dir, "for-each-ref", "--format=%(refname)"); got != "refs/heads/main\nrefs/pull/12/head" {
		t.Errorf("the mirror has %q", got)
	}
}
