package run

import (
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/repo/config"
)

var loginField = regexp.MustCompile(`(?i)(user|user_?name|e-?mail|login|identifier)$`)

// logins are the names that the config logs in with.
func logins(auth config.Auth, lookup func(string) (string, bool)) (names []string) {
	if auth.Basic != nil {
		names = append(names, auth.Basic.Username)
	}
	if auth.Login != nil {
		if auth.Login.Basic != nil {
			names = append(names, auth.Login.Basic.Username)
		}
		names = append(names, loginsIn("", gjson.ParseBytes(auth.Login.Body))...)
	}
	for i, name := range names {
		names[i], _ = config.Expand(name, lookup) // the login itself reports a missing variable
	}
	return names
}

func loginsIn(field string, value gjson.Result) (names []string) {
	if value.Type == gjson.String && loginField.MatchString(field) {
		return []string{value.Str}
	}
	if value.IsObject() {
		for key, member := range value.ForEach {
			names = append(names, loginsIn(key.Str, member)...)
		}
	}
	return names
}
