package traffic_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

func TestAServerErrorIsNotBlamedOnValuesAlone(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]bool{500: true, 422: false} {
		r := rig{spec: postSpec("{schema: {properties: {a: {type: string}}}}"), base: always(status), head: always(status)}
		remedy := r.validated(t).problem("POST /things").Remedy
		policyOf(t, remedy)
		if strings.Contains(remedy, "service.needs") != want || strings.Contains(remedy, `"POST /things" to endpoints.never`) != want {
			t.Errorf("the remedy for %d is:\n%s", status, remedy)
		}
	}
}

func TestALoginThatTheSpecLacksIsCorrected(t *testing.T) {
	t.Parallel()
	const login = `{post: {requestBody: {content: {application/json: {schema: {required: [password], properties: {password: {type: string}}}}}}}}`
	for _, test := range []struct{ paths, configured, want string }{
		{"/api/login: " + login, "POST /login", "POST /api/login"},
		{"/api/login: " + login + ", /enter: {post: {}}", "POST /enter", "POST /enter"},
		{"/things: {get: {}}", "POST /login", "POST /login"},
	} {
		policy := policyOf(t, "auth: {login: {request: "+test.configured+", body: {password: x}}}")
		plan, err := traffic.New(t.Context(), traffic.Input{Head: loadSpec(t, "paths: {"+test.paths+"}"), Policy: policy, Picks: picks(t, "GET /things")})
		if err != nil {
			t.Fatal(err)
		}
		if got := policyOf(t, plan.AuthRemedy).Auth.Login.Request.String(); got != test.want {
			t.Errorf("%s: the remedy names %s, want %s", test.configured, got, test.want)
		}
	}
}
