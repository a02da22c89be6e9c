package github

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/webhook"
)

func start(t *testing.T) (*githubtest.GitHub, *Repository) {
	t.Helper()
	fake, err := githubtest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	app, err := NewApp(githubtest.AppID, fake.PrivateKey(), fake.APIURL())
	if err != nil {
		t.Fatal(err)
	}
	return fake, app.Repository(webhook.Repository{
		ID: githubtest.RepositoryID, InstallationID: githubtest.InstallationID, FullName: githubtest.Repository,
	})
}

func TestTokenIsKeptUntilItIsRefused(t *testing.T) {
	fake, repo := start(t)
	t.Parallel()
	var tokens atomic.Int32
	var revoked atomic.Bool
	fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/access_tokens") {
			tokens.Add(1)
		} else if revoked.Load() {
			r.Header.Set("Authorization", "token revoked")
		}
		next.ServeHTTP(w, r)
	})
	for call, wantTokens := range []int32{1, 1, 1, 2} {
		revoked.Store(call == 2)
		writer, err := repo.CanWrite(t.Context(), githubtest.Writer)
		if refused := call == 2; writer == refused || (err != nil) != refused || tokens.Load() != wantTokens {
			t.Errorf("call %d: CanWrite = %v, %v after %d tokens, want %d", call, writer, err, tokens.Load(), wantTokens)
		}
	}
}

func TestNewTokenThatGetsA401IsTriedAgain(t *testing.T) {
	t.Parallel()
	fake, repo := start(t)
	head, err := fake.Commit("main", "First", nil)
	if err != nil {
		t.Fatal(err)
	}
	var tokens, calls atomic.Int32
	fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/access_tokens") {
			tokens.Add(1)
		} else if calls.Add(1) <= 2 {
			r.Header.Set("Authorization", "token unknown")
		}
		next.ServeHTTP(w, r)
	})
	if _, err := repo.CreateCheck(t.Context(), Check{Head: head, Status: "queued"}); err != nil || tokens.Load() != 1 || len(fake.Checks()) != 1 {
		t.Errorf("%d checks after %d tokens: %v", len(fake.Checks()), tokens.Load(), err)
	}
}

func TestTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	fake, repo := start(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/pulls/") {
			http.Redirect(w, r, other.URL, http.StatusMovedPermanently)
			return
		}
		next.ServeHTTP(w, r)
	})
	if _, err := repo.PullRequest(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "refusing a redirect") {
		t.Errorf("PullRequest: %v", err)
	}
}

func TestForkIsToldFromWhateverTheReplyHas(t *testing.T) {
	fake, repo := start(t)
	const whole = `{"id": 1001, "full_name": "acme/orders"}`
	for _, c := range []struct {
		head, base string
		fork       bool
	}{
		{whole, whole, false},
		{whole, `null`, false},
		{`{"id": 1001}`, `{"full_name": "acme/orders"}`, false},
		{`{"full_name": "Acme/Orders"}`, `{"id": 1001}`, false},
		{`{"full_name": "acme/renamed"}`, `{"full_name": "acme/renamed"}`, false},
		{`{"id": 2}`, `null`, true},
		{`{"full_name": "reader/orders"}`, `null`, true},
		{`{"id": 2, "full_name": "acme/orders"}`, whole, true},
		{`{"id": 1001, "full_name": "reader/orders"}`, whole, true},
		{`{}`, `{}`, true},
		{`null`, whole, true},
	} {
		fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/pulls/") {
				_, _ = w.Write([]byte(`{"state": "open", "head": {"repo": ` + c.head + `}, "base": {"repo": ` + c.base + `}}`))
				return
			}
			next.ServeHTTP(w, r)
		})
		if pull, err := repo.PullRequest(t.Context(), 1); err != nil || pull.Fork != c.fork {
			t.Errorf("head %s, base %s: Fork = %v, %v", c.head, c.base, pull.Fork, err)
		}
	}
}

func TestOwnCommentIsFoundWhenTheAppsNameIsNotOffered(t *testing.T) {
	fake, repo := start(t)
	for status, found := range map[int]bool{401: true, 403: true, 404: true, 405: true, 501: true, 502: false} {
		fake.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/app"):
				w.WriteHeader(status)
			case strings.HasSuffix(r.URL.Path, "/comments"):
				_, _ = w.Write([]byte(`[{"id": 7, "body": "marker", "user": {"type": "Bot"}}]`))
			default:
				next.ServeHTTP(w, r)
			}
		})
		if id, err := repo.FindComment(t.Context(), 1, "marker"); (id == 7) != found || (err == nil) != found {
			t.Errorf("after a %d: FindComment = %d, %v", status, id, err)
		}
	}
}
