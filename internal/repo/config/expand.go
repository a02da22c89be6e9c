package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// reference matches ${NAME}, and $${, which stands for a literal ${.
var reference = regexp.MustCompile(`\$\$\{|\$\{ *([A-Za-z_]\w*) *\}`)

// UnsetError names the ${NAME} references that have no value.
type UnsetError struct{ Names []string }

func (e *UnsetError) Error() string {
	subject, pronoun := "${"+e.Names[0]+"} is", "it"
	if len(e.Names) > 1 {
		subject, pronoun = "${"+strings.Join(e.Names, "}, ${")+"} are", "them"
	}
	return fmt.Sprintf("%s not set: in a terminal, export %[2]s; on the server, ask its operator to grant %[2]s to this repository as a secret", subject, pronoun)
}

// Expand fills in each ${NAME} of s. What it fills in is not expanded again. The error is an
// *UnsetError.
func Expand(s string, lookup func(string) (string, bool)) (string, error) {
	e := expander{lookup: lookup}
	s = e.text(s)
	return s, e.err()
}

// ExpandJSON is Expand inside each string of a JSON value, which stays valid whatever is filled in.
func ExpandJSON(data json.RawMessage, lookup func(string) (string, bool)) (json.RawMessage, error) {
	e := expander{lookup: lookup}
	data = e.json(data)
	return data, e.err()
}

// Expand returns a copy with every ${NAME} filled in.
func (a Auth) Expand(lookup func(string) (string, bool)) (Auth, error) {
	e := expander{lookup: lookup}
	a.Headers, a.Cookies = e.headers(a.Headers), e.headers(a.Cookies)
	a.Basic = e.basic(a.Basic)
	a.Bearer, a.APIKey = e.line(a.Bearer), e.line(a.APIKey)
	if grant := a.OAuth2; grant != nil {
		a.OAuth2 = &OAuth2{TokenURL: e.line(grant.TokenURL), ClientID: e.line(grant.ClientID), ClientSecret: e.line(grant.ClientSecret)}
		for _, scope := range grant.Scopes {
			a.OAuth2.Scopes = append(a.OAuth2.Scopes, e.line(scope))
		}
	}
	if a.Login != nil {
		login := *a.Login
		login.Request.Path, login.Body, login.Basic = e.line(login.Request.Path), e.json(login.Body), e.basic(login.Basic)
		a.Login = &login
	}
	if a.SignUp != nil {
		signUp := *a.SignUp
		signUp.Request.Path, signUp.Body = e.line(signUp.Request.Path), e.json(signUp.Body)
		a.SignUp = &signUp
	}
	if err := e.err(); err != nil {
		return Auth{}, fmt.Errorf("auth: %w", err)
	}
	return a, nil
}

// expander remembers every unset name, so that one error can list them all.
type expander struct {
	lookup func(string) (string, bool)
	unset  []string
}

func (e *expander) err() error {
	if len(e.unset) == 0 {
		return nil
	}
	slices.Sort(e.unset)
	return &UnsetError{Names: slices.Compact(e.unset)}
}

func (e *expander) text(s string) string {
	return reference.ReplaceAllStringFunc(s, func(found string) string {
		name := strings.Trim(found, "${} ")
		if name == "" {
			return "${"
		}
		if e.lookup != nil {
			if filled, ok := e.lookup(name); ok {
				return filled
			}
		}
		e.unset = append(e.unset, name)
		return found
	})
}

// line drops the line end that a secret read from a file often has, and that no header may hold.
func (e *expander) line(s string) string { return strings.TrimSpace(e.text(s)) }

func (e *expander) headers(headers map[string]string) map[string]string {
	headers = maps.Clone(headers)
	for name, text := range headers {
		headers[name] = e.line(text)
	}
	return headers
}

func (e *expander) basic(b *Basic) *Basic {
	if b == nil {
		return nil
	}
	return &Basic{Username: e.text(b.Username), Password: e.text(b.Password)}
}

var jsonStringLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func (e *expander) json(data json.RawMessage) json.RawMessage {
	if len(data) == 0 {
		return data
	}
	return jsonStringLiteral.ReplaceAllFunc(data, func(literal []byte) []byte {
		var s string
		if json.Unmarshal(literal, &s) != nil {
			return literal
		}
		return jsonString(e.text(s))
	})
}

var bareReference = regexp.MustCompile(`\$(\w*PORT|DATABASE_URL)\b|(^|\s)\$[A-Z][A-Z_]+$`)

// template reads text in which ${NAME} will be filled in, and refuses other tools' forms of it.
func (v value) template() string {
	text := v.verbatim()
	switch rest := reference.ReplaceAllString(text, ""); {
	case strings.Contains(rest, "${"):
		v.failf("a reference is written ${NAME}, with letters, digits and _ only, and no default; write $${ for a literal ${")
	case bareReference.MatchString(rest):
		warning := Mistake{File: v.reader.file, Line: v.line, Key: v.key, Message: "$NAME is not filled in here; write ${NAME} if you mean a variable"}
		v.reader.warnings = append(v.reader.warnings, warning.Error())
	}
	return text
}
