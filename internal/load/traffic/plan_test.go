package traffic_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

func TestWhatIsLeftOut(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"GET /logout":                     "log the test out",
		"POST /auth/sign-out":             "log the test out",
		"DELETE /v1/sessions/current":     "log the test out",
		"POST /oauth/revoke":              "log the test out",
		"POST /auth/refresh":              "replace the test's credentials",
		"PUT /api/tokens":                 "replace the test's credentials",
		"PATCH /users/me/password":        "change a password",
		"POST /reset-password/":           "change a password",
		"DELETE /users/me":                "delete or disable the logged-in account",
		"POST /account/deactivate":        "delete or disable the logged-in account",
		"PUT /me/email":                   "rename the logged-in account",
		"DELETE /orders":                  "delete seeded data",
		"POST /login/test-token":          "",
		"POST /password-recovery/{email}": "send mail",
		"POST /charts/{id}/refresh":       "",
		"POST /api/reports/refresh":       "",
		"DELETE /tokens/{id}":             "",
		"PUT /me":                         "",
		"GET /sessions":                   "",
	} {
		input := traffic.Input{Picks: picks(t, name)}
		plan, err := traffic.New(t.Context(), input)
		if err != nil {
			t.Fatal(err)
		}
		if got := plan.LeftOut; (want == "") != (got == nil) || got != nil && !strings.Contains(got[0].Reason, want) {
			t.Errorf("%s: left out %#v, want %q", name, got, want)
		}
		input.Picks[0].Requested = true
		if plan, _ = traffic.New(t.Context(), input); len(plan.Operations) != 1 {
			t.Errorf("%s is left out though the config names it", name)
		}
	}
}

func TestSeededRowsAreNeverDeleted(t *testing.T) {
	t.Parallel()
	spec := loadSpec(t, `paths: {/users: {post: {}}, /owners: {get: {}}, '/owners/{id}': {delete: {parameters: [{name: id, in: path, example: 1}]}}}`)
	plan, err := traffic.New(t.Context(), traffic.Input{Head: spec, Picks: picks(t, "DELETE /owners/{id}")})
	if err != nil {
		t.Fatal(err)
	}
	problem := plan.Operations[0].Problem
	if problem == nil || policyOf(t, problem.Remedy).RequestFor(plan.Operations[0].Endpoint).Function != "deleteOwners" {
		t.Errorf("got %+v", problem)
	}
}

func TestTemplatesOfEntangledSchemasStaySmall(t *testing.T) {
	t.Parallel()
	ref := func(i int) object { return object{"$ref": fmt.Sprint("#/components/schemas/S", i%30)} }
	all := object{}
	for i := range 30 {
		properties := object{}
		for j := range 30 {
			properties[fmt.Sprint("p", j)] = object{"oneOf": []object{ref(j), {"type": "array", "items": ref(j + 1)}}}
		}
		all[fmt.Sprint("S", i)] = object{"properties": properties, "required": []string{"p1", "p2"}, "anyOf": []object{ref(i), {"type": "object"}}}
	}
	text, _ := json.Marshal(object{
		"openapi": "3.0.3", "components": object{"schemas": all},
		"paths": object{"/a": object{"post": object{"requestBody": object{"content": object{"application/json": object{"schema": ref(0)}}}}}},
	})
	plan, err := traffic.New(t.Context(), traffic.Input{Base: loadSpec(t, string(text)), Head: loadSpec(t, string(text)), Picks: picks(t, "POST /a")})
	if err != nil {
		t.Fatal(err)
	}
	if size := len(plan.Script()); size > 1<<20 || len(plan.Recipes) != 1 {
		t.Errorf("the script has %d bytes and %d recipes", size, len(plan.Recipes))
	}
}
