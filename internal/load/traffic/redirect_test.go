package traffic_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func redirects(to func(*http.Request) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", to(r))
		w.WriteHeader(http.StatusFound)
	})
}

func TestWhichRedirectsAreRefusals(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		location string
		status   int
	}{
		"/secure":        {"https://HOST/secure?a=1", 421},
		"/moved":         {"//www.example.invalid/moved", 421},
		"/again":         {"http://HOST/again?page=1", 302},
		"/relative":      {"/relative", 302},
		"/short":         {"https://example.invalid/long", 302},
		"/authors":       {"/login", 401},
		"/lessons":       {"/login", 401},
		"/catalog-index": {"/login", 401},
		"/auth/start":    {"/login", 302},
		"/ssoStart":      {"/login", 302},
		"/sign-up":       {"/login", 302},
	}
	r, want := rig{spec: "paths:\n"}, map[string]int{}
	for path, c := range cases {
		r.spec += "  " + path + ": {get: {}}\n"
		want["GET "+path] = c.status
	}
	r.base = redirects(func(r *http.Request) string { return strings.Replace(cases[r.URL.Path].location, "HOST", r.Host, 1) })
	r.head = r.base
	got := map[string]int{}
	for _, one := range r.planned(t).drive() {
		got[one.Name] = one.Status
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAServiceThatOnlyRedirectsIsNotTested(t *testing.T) {
	t.Parallel()
	service := redirects(func(r *http.Request) string { return "https://example.invalid" + r.RequestURI })
	problem := rig{spec: "paths: {/things: {get: {}}}", base: service, head: service}.validated(t).problem("GET /things")
	if problem == nil || !strings.Contains(problem.Message, "a 302 redirect to the same path at https://example.invalid") {
		t.Fatalf("got %+v", problem)
	}
	if policyOf(t, problem.Remedy).Auth.Headers["X-Forwarded-Proto"] != "https" {
		t.Errorf("remedy:\n%s", problem.Remedy)
	}
}

func TestCreatedRowsAreNotedUnlessTheyAreCredentials(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, 201, object{"id": 1}) })
	spec := "paths: {/authors: {post: {}}, /keywords: {post: {}}, /monkeys: {post: {}}, /apikeys: {post: {}}, /accessTokens: {post: {}}, /oauth2/codes: {post: {}}}"
	created := rig{spec: spec, base: service, head: service}.validated(t).plan.Base.Created
	slices.Sort(created)
	if diff := cmp.Diff([]string{"authors 1", "keywords 1", "monkeys 1"}, slices.Compact(created)); diff != "" {
		t.Error(diff)
	}
}

func TestARedirectBackToAPathThatFailsIsNoRepair(t *testing.T) {
	t.Parallel()
	service := http.NewServeMux()
	service.Handle("GET /tags/{$}", http.NotFoundHandler())
	problem := rig{picks: picks(t, "GET /tags/"), base: service, head: service}.validated(t).problem("GET /tags/")
	if problem == nil || !strings.Contains(problem.Message, "404") {
		t.Errorf("got %+v", problem)
	}
}
