package service

import (
	"io"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func signingUp(spec Spec, path, body string) Spec {
	spec.SignUp = &config.SignUp{Request: endpoint.Endpoint{Method: "POST", Path: path}, Body: []byte(body)}
	return spec
}

func TestTheUserIsMadeOnceAndSurvivesSnapshots(t *testing.T) {
	t.Parallel()
	// The service runs a body as a script, and a JSON string is the name of one.
	spec := newSpec(t, config.Service{Build: "chmod +x add", Seed: sqlite("app.db", "CREATE TABLE users (id)")},
		files{"add": "#!/bin/sh\n" + sqlite("app.db", "INSERT INTO users VALUES (1)")})
	side := started(t, signingUp(spec, "/", `"./add"`))
	users := sqlite("app.db", "SELECT count(*) FROM users")
	wantIn(t, side, users, "1")
	must(t, side.Restart(t.Context()))
	wantIn(t, side, users, "1")
	must(t, side.Snapshot(t.Context()))
	must(t, side.Restart(t.Context()))
	wantIn(t, side, users, "1")
}

func TestAUserInMemoryIsMadeAtEveryStart(t *testing.T) {
	t.Parallel()
	side := started(t, signingUp(newSpec(t, config.Service{}, files{"a": ""}), "/items", "{}"))
	must(t, side.Snapshot(t.Context()))
	response, err := prober.Get(side.URL() + "/items")
	must(t, err)
	defer response.Body.Close()
	if users, _ := io.ReadAll(response.Body); string(users) != "1" {
		t.Errorf("the service has %s users", users)
	}
}

func TestARefusedSignUpIsAFailure(t *testing.T) {
	t.Parallel()
	failure := failureOf(t, signingUp(newSpec(t, config.Service{}, files{"a": ""}), "/no/such/route", "{}"))
	if failure.Stage != StageSignUp || !strings.Contains(failure.Message, "POST /no/such/route answered 40") {
		t.Errorf("got %+v", failure)
	}
}
