package config

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Values under these names say who or how, and prove nothing. Hiding them would only garble reports.
var (
	publicHeader = regexp.MustCompile(`(?i)^(accept(-.*)?|content-type|user-agent|host|origin|referer|cache-control|x-requested-with|x-forwarded-.*|.*-version)$`)
	publicField  = regexp.MustCompile(`(?i)^(user(_?name)?|e?-?mail|login|((first|last|full|display|nick)_?)?name|identifier|grant_?type|scopes?|client_?id|audience|realm|role|type|strategy|provider|remember.*)$`)
)

// Secrets lists the values that no output may show. Call it on an expanded Auth.
func (a Auth) Secrets() []string {
	secrets := append([]string{a.Bearer, a.APIKey}, a.Basic.secrets()...)
	for name, text := range a.Headers {
		if !publicHeader.MatchString(name) {
			secrets = append(append(secrets, text), credentialsIn(text)...)
		}
	}
	for _, text := range a.Cookies {
		secrets = append(secrets, text)
	}
	if grant := a.OAuth2; grant != nil {
		secrets = append(secrets, (&Basic{grant.ClientID, grant.ClientSecret}).secrets()...)
	}
	if a.Login != nil {
		secrets = slices.Concat(secrets, a.Login.Basic.secrets(), secretsInJSON(a.Login.Body))
	}
	if a.SignUp != nil {
		secrets = append(secrets, secretsInJSON(a.SignUp.Body)...)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

func (b *Basic) secrets() []string {
	if b == nil {
		return nil
	}
	pair := base64.StdEncoding.EncodeToString([]byte(b.Username + ":" + b.Password))
	if b.Password == "" { // the user name is then an API key
		return []string{b.Username, pair}
	}
	return []string{b.Password, pair}
}

var assignedValue = regexp.MustCompile(`="?([^\s",;&=][^\s",;&]*)`)

// credentialsIn finds the parts of "Bearer abc" or "id=abc; key=def" that a service may echo alone.
func credentialsIn(text string) []string {
	var parts []string
	if _, credential, ok := strings.Cut(text, " "); ok {
		parts = append(parts, strings.TrimSpace(credential))
	}
	for _, match := range assignedValue.FindAllStringSubmatch(text, -1) {
		parts = append(parts, match[1])
	}
	return parts
}

func secretsInJSON(data json.RawMessage) []string {
	var (
		object  jsonObject
		list    []json.RawMessage
		text    string
		number  json.Number
		secrets []string
	)
	switch {
	case json.Unmarshal(data, &object) == nil:
		for name, field := range object {
			if isContainer := field[0] == '{' || field[0] == '['; isContainer || !publicField.MatchString(name) {
				secrets = append(secrets, secretsInJSON(field)...)
			}
		}
	case json.Unmarshal(data, &list) == nil:
		for _, item := range list {
			secrets = append(secrets, secretsInJSON(item)...)
		}
	case json.Unmarshal(data, &text) == nil:
		secrets = []string{text}
	case json.Unmarshal(data, &number) == nil:
		secrets = []string{number.String()}
	}
	return secrets
}
