package config

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func readAuth(s *section) Auth {
	auth := Auth{
		Headers: readHeaders(s.get("headers")),
		Cookies: readHeaders(s.get("cookies")),
		Basic:   readBasic(s.get("basic").section()),
		Bearer:  strings.TrimSpace(s.get("bearer").template()),
		APIKey:  strings.TrimSpace(s.get("api_key").template()),
		OAuth2:  readOAuth2(s.get("oauth2").section()),
		Login:   readLogin(s.get("login").section()),
		SignUp:  readSignUp(s.get("signup").section()),
	}
	if auth.OAuth2 != nil && auth.Login != nil {
		login := s.get("login")
		s.get("oauth2").failf("cannot be used together with %s (line %d), since requests carry one token; keep the one whose token the service takes", login.key, login.line)
	}
	return auth
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// readHeaders also reads cookies, whose names follow the same rule.
func readHeaders(v value) map[string]string {
	var headers map[string]string
	for _, entry := range v.entries() {
		if !headerName.MatchString(entry.name) {
			v.reader.fail(entry.line, v.key, "a name has a space or another character that HTTP forbids; write `Name: value`")
			continue
		}
		if entry.node == nil {
			entry.failf(`has no value; put quotes around one that starts with # or &, and write "" for an empty one`)
		}
		text := strings.TrimSpace(entry.template())
		if strings.ContainsAny(text, "\r\n") {
			entry.failf("the value must be on one line")
		}
		headers = put(headers, entry.name, text)
	}
	return headers
}

func readBasic(s *section) *Basic {
	basic := Basic{
		Username: s.need("username", "set it beside the password").template(),
		Password: s.get("password").template(),
	}
	if !s.given() {
		return nil
	}
	return &basic
}

func readOAuth2(s *section) *OAuth2 {
	tokenURL := s.get("token_url")
	grant := OAuth2{
		TokenURL:     strings.TrimSpace(tokenURL.template()),
		ClientID:     s.need("client_id", "set it to the OAuth2 client's id").template(),
		ClientSecret: s.need("client_secret", `set it to the client's secret, as in "${CLIENT_SECRET}"`).template(),
	}
	for _, item := range s.get("scopes").items() {
		grant.Scopes = append(grant.Scopes, strings.Fields(item.template())...)
	}
	if u := grant.TokenURL; u != "" && u[0] != '/' && u[0] != '$' && !isWebURL(placeholder.ReplaceAllString(u, "1")) {
		tokenURL.failf("expected a path such as /oauth/token, or a whole URL")
	}
	if !s.given() {
		return nil
	}
	return &grant
}

func readLogin(s *section) *Login {
	login := Login{
		Request: readEndpoint(s.need("request", "set it to the endpoint that logs in, such as POST /v1/sessions")),
		Body:    s.get("body").body(),
		Basic:   readBasic(s.get("basic").section()),
		Token:   strings.TrimPrefix(s.get("token").text(), "$."),
	}
	if !s.given() {
		return nil
	}
	return &login
}

func readSignUp(s *section) *SignUp {
	signUp := SignUp{
		Request: readEndpoint(s.need("request", "set it to the endpoint that makes a user, such as POST /api/users")),
		Body:    s.get("body").body(),
	}
	if !s.given() {
		return nil
	}
	return &signUp
}

func readEndpoint(v value) endpoint.Endpoint {
	text := v.text()
	if text == "" {
		return endpoint.Endpoint{}
	}
	e, err := endpoint.Parse(text)
	if err != nil {
		v.failf("%v", err)
	} else if e.Method == endpoint.Any {
		v.failf("needs one method, such as POST")
	}
	return e
}
