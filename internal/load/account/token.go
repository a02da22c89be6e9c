package account

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// token finds the token in a login's reply. Its path is "" where a run finds it by itself.
func (r reply) token() (token, path string) {
	var body object
	_ = json.Unmarshal([]byte(r.body), &body) // a page holds no token
	token, path = tokenIn(body, 0)
	for _, name := range []string{"Authorization", "X-Auth-Token", "X-Access-Token", "Access-Token"} {
		token = cmp.Or(token, strings.TrimPrefix(r.header.Get(name), "Bearer "))
	}
	return cmp.Or(token, jwt.FindString(strings.Trim(r.body, "\"\r\n"))), path
}

// waysToSend lists the headers that may carry a token. They are the ways that a run tries.
func waysToSend(token string) (ways []http.Header) {
	if token == "" {
		return nil
	}
	for _, prefix := range []string{"Bearer ", "Token ", "", "JWT "} {
		ways = append(ways, http.Header{"Authorization": {prefix + token}})
	}
	return append(ways, http.Header{"X-Access-Token": {token}, "X-Auth-Token": {token}, "Auth-Token": {token}, "X-Token": {token}, "Token": {token}})
}

var jwt = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]+$`)

func isAccessJWT(name, text string) bool {
	return jwt.MatchString(text) && !strings.Contains(strings.ToLower(name), "refresh")
}

var tokenField = regexp.MustCompile(`(?i)^(access_?token|token|jwt|id_?token|auth_?token|key|access)$`)

// tokenIn finds a token in a reply, and its dotted path.
func tokenIn(body object, depth int) (token, path string) {
	names := slices.Sorted(maps.Keys(body))
	for _, name := range names {
		if text, ok := body[name].(string); ok && text != "" && (tokenField.MatchString(name) || isAccessJWT(name, text)) {
			return text, name
		}
	}
	for _, name := range names {
		if inner, ok := body[name].(map[string]any); ok && depth < 2 && word.FindString(name) == name {
			if token, path := tokenIn(inner, depth+1); token != "" {
				return token, name + "." + path
			}
		}
	}
	return "", ""
}
