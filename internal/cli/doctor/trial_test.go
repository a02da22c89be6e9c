package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run"
)

func TestJudge(t *testing.T) {
	const logIn = "auth:\n  login:\n    request: \"GET /login\""
	op := func(path, problem, remedy string) run.TrialOperation {
		return run.TrialOperation{Endpoint: endpoint.Endpoint{Method: "GET", Path: path}, Problem: problem, Remedy: remedy}
	}
	works := op("/ok", "", "")
	for name, c := range map[string]struct {
		bearer     string
		operations []run.TrialOperation
		want       string
	}{
		"nothing sent": {"", nil, "FAIL requests: 0 of 0 operations succeeded"},
		"only the login wants credentials": {"", []run.TrialOperation{works, op("/login", "401", logIn)},
			"warn requests: 1 of 2 operations succeeded|warn requests: GET /login: 401"},
		"no credentials": {"", []run.TrialOperation{works, works, op("/a", "401", logIn), op("/b", "400", "requests:")},
			"FAIL login: 1 operation refused, such as GET /a: 401|warn requests: 2 of 4 operations succeeded"},
		"nearly all open": {"", append(slices.Repeat([]run.TrialOperation{works}, 9), op("/a", "401", logIn)),
			"warn login: 1 operation refused, such as GET /a: 401|warn requests: 9 of 10 operations succeeded"},
		"a missing role": {"token", []run.TrialOperation{works, works, op("/a", "403", logIn)},
			"warn login: 1 operation refused, such as GET /a: 403|warn requests: 2 of 3 operations succeeded"},
		"one remedy for two": {"", []run.TrialOperation{op("/a", "400", "x"), works, op("/b", "404", "y"), op("/c", "400", "x")},
			"warn requests: 1 of 4 operations succeeded|warn requests: GET /a: 400\nalso GET /c|warn requests: GET /b: 404"},
	} {
		var got []string
		check := Checkup{OnFinding: func(f Finding) { got = append(got, fmt.Sprintf("%s %s: %s", f.Status, f.Subject, f.Message)) }}
		check.judge(run.Trial{Spec: "openapi.yaml", Operations: c.operations}, config.Config{Policy: config.Policy{Auth: config.Auth{Bearer: c.bearer}}})
		if diff := cmp.Diff(strings.Split(c.want, "|"), got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", name, diff)
		}
	}
}

func TestAServerIsOKOnlyWhenTheServiceUsesIt(t *testing.T) {
	for want, server := range map[string]run.TrialServer{
		"ok mysql: the service api uses the database that was made for it":                                                   {Service: "api", Name: "mysql", Used: true},
		"FAIL postgres: the service never connected to the database that was made for it, and uses the SQLite file notes.db": {Name: "postgres", SQLite: []string{"notes.db"}},
	} {
		var got []string
		check := Checkup{OnFinding: func(f Finding) { got = append(got, fmt.Sprintf("%s %s: %s", f.Status, f.Subject, f.Message)) }}
		if check.judge(run.Trial{Spec: "openapi.yaml", Servers: []run.TrialServer{server}}, config.Config{}); got[0] != want {
			t.Errorf("got %q", got)
		}
	}
}
