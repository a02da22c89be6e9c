package webhook_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/webhook"
)

const (
	secret = "s3cret"
	sha    = "0123456789abcdef0123456789abcdef01234567"
	origin = `"installation": {"id": 7}, "repository": {"id": 9, "full_name": "acme/orders"}`
	pull   = `"pull_request": {"number": 3, "head": {"sha": "` + sha + `"}}, ` + origin
)

func signed(event, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("X-GitHub-Event", event)
	r.Header.Set("X-GitHub-Delivery", "d-1")
	r.Header.Set("X-Hub-Signature-256", githubtest.Sign(secret, []byte(body)))
	return r
}

func with(r *http.Request, header, value string) *http.Request {
	r.Header.Set(header, value)
	return r
}

func post(t *testing.T, r *http.Request, storeErr error) (status int, stored []webhook.Delivery) {
	t.Helper()
	handler, err := webhook.New(secret, func(_ context.Context, d webhook.Delivery) (bool, error) {
		stored = append(stored, d)
		return false, storeErr
	})
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w.Code, stored
}

func TestEvents(t *testing.T) {
	comment := func(action, issue, userType string) string {
		return `{"action": "` + action + `", "issue": {"number": 3` + issue + `}, ` + origin +
			`, "comment": {"id": 5, "body": "/loadtest", "user": {"login": "someone", "type": "` + userType + `"}}}`
	}
	const onPull = `, "pull_request": {}`
	for _, c := range []struct {
		event, body string
		want        webhook.Kind
	}{
		{"pull_request", `{"action": "opened", ` + pull + `}`, webhook.Pushed},
		{"pull_request", `{"action": "synchronize", ` + pull + `}`, webhook.Pushed},
		{"pull_request", `{"action": "reopened", ` + pull + `}`, webhook.Renewed},
		{"pull_request", `{"action": "ready_for_review", ` + pull + `}`, webhook.Renewed},
		{"pull_request", `{"action": "edited", "changes": {"base": {"ref": {"from": "x"}}}, ` + pull + `}`, webhook.Renewed},
		{"pull_request", `{"action": "edited", "changes": {"title": {"from": "x"}}, ` + pull + `}`, ""},
		{"pull_request", `{"action": "unlabeled", ` + pull + `}`, webhook.Relabeled},
		{"pull_request", `{"action": "closed", ` + pull + `}`, webhook.Closed},
		{"merge_group", `{"action": "checks_requested", "merge_group": {"head_sha": "` + strings.Repeat("b", 40) + `"}, ` + pull + `}`, webhook.Pushed},
		{"merge_group", `{"action": "destroyed", "merge_group": {"head_sha": "` + strings.Repeat("b", 40) + `"}, ` + pull + `}`, webhook.Closed},
		{"pull_request", `{"action": "assigned", ` + pull + `}`, ""},
		{"pull_request", `{"action": "opened", "pull_request": {"number": 3}}`, ""},
		{"issue_comment", comment("created", onPull, "User"), webhook.Commanded},
		{"issue_comment", comment("edited", onPull, "User"), ""},
		{"issue_comment", comment("created", "", "User"), ""},
		{"issue_comment", comment("created", onPull, "Bot"), ""},
		{"issue_comment", comment("deleted", onPull, "Bot"), webhook.CommentDeleted},
		{"check_run", `{"action": "rerequested", "check_run": {"head_sha": "` + sha + `"}, ` + origin + `}`, webhook.Rerequested},
		{"check_suite", `{"action": "rerequested", "check_suite": {"head_sha": "` + sha + `"}, ` + origin + `}`, webhook.Rerequested},
		{"check_suite", `{"action": "requested", "check_suite": {"head_sha": "` + sha + `"}, ` + origin + `}`, ""},
		{"deployment_status", `{"deployment": {"sha": "` + sha + `"}, ` + origin + `}`, webhook.Deployed},
		{"ping", `{"zen": "Keep it simple."}`, ""},
		{"not_invented_yet", `{"action": 5}`, ""},
	} {
		status, stored := post(t, signed(c.event, c.body), nil)
		if status != http.StatusAccepted || len(stored) != 1 || stored[0].Kind != c.want || stored[0].ID != "d-1" {
			t.Errorf("%s %s: status %d, stored %+v; want kind %q", c.event, c.body, status, stored, c.want)
		}
	}
}

func TestFormBodyReadsLikeJSON(t *testing.T) {
	body := `{"action": "opened", ` + pull + `}`
	form := with(signed("pull_request", "payload="+url.QueryEscape(body)), "Content-Type", "application/x-www-form-urlencoded")
	want := webhook.Delivery{
		ID: "d-1", Event: "pull_request", Kind: webhook.Pushed, PullRequest: 3, Commit: sha,
		Repository: webhook.Repository{ID: 9, InstallationID: 7, FullName: "acme/orders"},
	}
	for _, r := range []*http.Request{form, signed("pull_request", body)} {
		if _, stored := post(t, r, nil); len(stored) != 1 || stored[0] != want {
			t.Errorf("stored %+v, want %+v", stored, want)
		}
	}
}

func TestRepositoryWithoutAnIDGetsOneFromItsName(t *testing.T) {
	idOf := func(name string) int64 {
		body := strings.Replace(`{"action": "opened", `+pull+`}`, `"id": 9, "full_name": "acme/orders"`, `"full_name": "`+name+`"`, 1)
		status, stored := post(t, signed("pull_request", body), nil)
		if len(stored) != 1 {
			t.Fatalf("%s: status %d", name, status)
		}
		return stored[0].Repository.ID
	}
	orders, again, shop := idOf("acme/orders"), idOf("Acme/Orders"), idOf("acme/shop")
	if orders >= 0 || shop >= 0 || orders != again || orders == shop {
		t.Errorf("the ids are %d, %d and %d", orders, again, shop)
	}
}

func TestRefusals(t *testing.T) {
	opened := `{"action": "opened", ` + pull + `}`
	for name, c := range map[string]struct {
		request *http.Request
		want    int
	}{
		"no signature":    {with(signed("pull_request", opened), "X-Hub-Signature-256", ""), http.StatusUnauthorized},
		"another secret":  {with(signed("pull_request", opened), "X-Hub-Signature-256", githubtest.Sign("other", []byte(opened))), http.StatusUnauthorized},
		"not hex":         {with(signed("pull_request", opened), "X-Hub-Signature-256", "sha256=zz"), http.StatusUnauthorized},
		"broken JSON":     {signed("pull_request", opened[:20]), http.StatusBadRequest},
		"broken, unknown": {signed("star", "{"), http.StatusBadRequest},
		"wrong shape":     {signed("pull_request", `[1]`), http.StatusBadRequest},
		"short SHA":       {signed("pull_request", strings.Replace(opened, sha, "abc", 1)), http.StatusBadRequest},
		"no delivery id":  {with(signed("pull_request", opened), "X-GitHub-Delivery", ""), http.StatusBadRequest},
		"too large":       {signed("ping", strings.Repeat(" ", 25<<20)+"{}"), http.StatusRequestEntityTooLarge},
	} {
		if status, stored := post(t, c.request, nil); status != c.want || len(stored) != 0 {
			t.Errorf("%s: status %d, stored %v; want %d and nothing stored", name, status, stored, c.want)
		}
	}
}

func TestDeliveryThatIsNotStoredIsNotAcknowledged(t *testing.T) {
	if status, _ := post(t, signed("ping", "{}"), errors.New("down")); status != http.StatusServiceUnavailable {
		t.Errorf("status %d, want 503", status)
	}
}

func TestEmptySecretIsRefused(t *testing.T) {
	if _, err := webhook.New(" ", nil); err == nil {
		t.Error("New took an empty secret")
	}
}
