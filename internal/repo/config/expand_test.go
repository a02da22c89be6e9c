package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
)

func lookupIn(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		text, ok := values[name]
		return text, ok
	}
}

func TestExpand(t *testing.T) {
	got, err := Expand("${A}-${ A }-$A-$${A}-$$-${EMPTY}-${B}", lookupIn(map[string]string{"A": "1", "B": "${A}", "EMPTY": ""}))
	equal(t, nil, err)
	equal(t, "1-1-$A-${A}-$$--${A}", got)

	_, err = Expand("${A}", nil)
	equal(t, "${A} is not set: in a terminal, export it; on the server, ask its operator to grant it to this repository as a secret", fmt.Sprint(err))
}

func TestAuthExpandKeepsJSONValidAndTheOriginalUntouched(t *testing.T) {
	text := readFile(t, "testdata/full.yml")
	auth := mustParse(t, text).Auth
	got, err := auth.Expand(lookupIn(map[string]string{"API_KEY": "key\n", "TOKEN": "tok", "PASSWORD": "a\"b\\\n\",\"admin\":\"1"}))
	equal(t, nil, err)
	var body map[string]string
	equal(t, nil, json.Unmarshal(got.Login.Body, &body))
	equal(t, map[string]string{"username": "demo", "password": "a\"b\\\n\",\"admin\":\"1"}, body)
	equal(t, []string{"key", "key", "tok"}, []string{got.Headers["X-Api-Key"], got.APIKey, got.Bearer})
	equal(t, mustParse(t, text).Auth, auth)
}

const oauth2Auth = `auth: {oauth2: {token_url: /oauth/token, client_id: ci, client_secret: "${CLIENT_SECRET}", scopes: read write}}`

func TestOAuth2IsReadAndExpanded(t *testing.T) {
	got, err := mustParse(t, minimal+oauth2Auth).Auth.Expand(lookupIn(map[string]string{"CLIENT_SECRET": "cs"}))
	equal(t, nil, err)
	equal(t, &OAuth2{"/oauth/token", "ci", "cs", []string{"read", "write"}}, got.OAuth2)
}

func TestAuthExpandNamesEveryUnsetVariable(t *testing.T) {
	_, err := mustParse(t, readFile(t, "testdata/full.yml")).Auth.Expand(lookupIn(map[string]string{"TOKEN": "x"}))
	var unset *UnsetError
	if !errors.As(err, &unset) {
		t.Fatalf("got %v", err)
	}
	equal(t, []string{"API_KEY", "PASSWORD"}, unset.Names)
}

func TestSecretsAreTheValuesThatProveIdentity(t *testing.T) {
	auth := mustParse(t, minimal+`
auth:
  headers: {Authorization: Token t1, Accept: application/json, Cookie: sid=t2}
  cookies: {a: t3}
  basic: {username: u, password: t4}
  bearer: t5
  api_key: t6
  login: {request: POST /a, body: {user: {email: a@example.com, password: t7}, pin: 1234, remember: true}}
`).Auth
	equal(t, []string{"1234", "Token t1", "dTp0NA==", "sid=t2", "t1", "t2", "t3", "t4", "t5", "t6", "t7"}, auth.Secrets())
}
