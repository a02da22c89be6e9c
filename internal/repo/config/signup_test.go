package config

import (
	"slices"
	"strings"
	"testing"
)

func TestSignUpIsFilledInAndKeptFromADeployedService(t *testing.T) {
	t.Parallel()
	const auth = "auth:\n  signup: {request: post /users, body: {full_name: Demo, password: \"${P}\"}}\n"
	c, err := Parse(FileName, []byte("service: {start: app}\n"+auth))
	if err != nil {
		t.Fatal(err)
	}
	filled, err := c.Auth.Expand(func(string) (string, bool) { return "hunter22", true })
	if err != nil || filled.SignUp.Request.String() != "POST /users" || !slices.Equal(filled.Secrets(), []string{"hunter22"}) {
		t.Errorf("got %+v with the secrets %q, and %v", filled.SignUp, filled.Secrets(), err)
	}
	_, err = Parse(FileName, []byte("target: {base: 'https://a.example.com', head: 'https://b.example.com'}\n"+auth))
	if err == nil || !strings.Contains(err.Error(), "never makes users") {
		t.Errorf("got %v", err)
	}
}
