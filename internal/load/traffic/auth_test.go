package traffic_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func securedSpec(scheme string) string {
	return "security: [{main: []}]\npaths: {/things: {get: {}}}\ncomponents: {securitySchemes: {main: " + scheme + "}}\n"
}

// guarded serves /things to those whom allowed lets in, and everything else with login.
func guarded(allowed func(*http.Request) bool, login http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/things":
			login(w, r)
		case allowed(r):
			reply(w, 200, []int{})
		default:
			reply(w, 401, object{"error": "who are you?"})
		}
	})
}

func header(name, want string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Header.Get(name) == want }
}

func cookie(name, want string) func(*http.Request) bool {
	return func(r *http.Request) bool { c, err := r.Cookie(name); return err == nil && c.Value == want }
}

const (
	bearerScheme = "{type: http, scheme: bearer}"
	plainLogin   = "{login: {request: POST /login, body: {user: demo, password: secret}}}"
)

func TestCredentials(t *testing.T) {
	t.Parallel()
	jsonLogin := func(body any) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if decode(r)["password"] != "secret" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			reply(w, 200, body)
		}
	}
	tests := map[string]struct {
		scheme, auth string
		allowed      func(*http.Request) bool
		login        http.HandlerFunc
	}{
		"headers":            {bearerScheme, "{headers: {X-Team: blue}}", header("X-Team", "blue"), nil},
		"basic":              {"{type: http, scheme: basic}", "{basic: {username: a, password: b}}", header("Authorization", "Basic YTpi"), nil},
		"cookies":            {bearerScheme, "{cookies: {sid: abc}}", cookie("sid", "abc"), nil},
		"key in header":      {"{type: apiKey, in: header, name: X-Key}", "{api_key: k1}", header("X-Key", "k1"), nil},
		"key in cookie":      {"{type: apiKey, in: cookie, name: key}", "{api_key: k1}", cookie("key", "k1"), nil},
		"key in query":       {"{type: apiKey, in: query, name: key}", "{api_key: 'k&1'}", func(r *http.Request) bool { return r.FormValue("key") == "k&1" }, nil},
		"token as a key":     {"{type: apiKey, in: header, name: X-Session}", plainLogin, header("X-Session", "t1"), jsonLogin(object{"token": "t1"})},
		"token's prefix":     {"{type: apiKey, in: header, name: Authorization}", plainLogin, header("Authorization", "Token t1"), jsonLogin(object{"key": "t1"})},
		"token's own header": {"{type: apiKey, in: header, name: Authorization}", plainLogin, header("X-Auth-Token", "t1"), jsonLogin(object{"token": "t1"})},
		"token's path": {
			bearerScheme, "{login: {request: POST /login, body: {password: secret}, token: a.b}}", header("Authorization", "Bearer t1"),
			jsonLogin(object{"token": "decoy", "a": object{"b": "t1"}}),
		},
		"client credentials": {
			"{type: oauth2, flows: {clientCredentials: {tokenUrl: 'https://id.invalid/oauth/token', scopes: {}}}}",
			"{oauth2: {client_id: app, client_secret: shh, scopes: [read, write]}}", header("Authorization", "Bearer t1"),
			func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/oauth/token" || r.FormValue("client_secret") != "shh" || r.FormValue("scope") != "read write" {
					w.WriteHeader(http.StatusBadRequest)
					return
				}
				reply(w, 200, object{"access_token": "t1"})
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := guarded(test.allowed, test.login)
			rig{spec: securedSpec(test.scheme), config: "auth: " + test.auth, base: service, head: service}.validated(t).succeeds()
		})
	}
}

func TestEachSideKeepsItsOwnCookies(t *testing.T) {
	t.Parallel()
	side := func(name string) http.Handler {
		return guarded(cookie("sid", name), func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || len(r.Cookies()) > 0 {
				t.Errorf("%s got %s %s with %v", name, r.Method, r.URL, r.Cookies())
			}
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: name, Secure: true, Path: "/"})
			http.Redirect(w, r, "/home", http.StatusSeeOther)
		})
	}
	rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: side("base"), head: side("head")}.validated(t).succeeds()
}

// formService has a login form at formPath, behind a CSRF check. refuse answers a post that fails it.
func formService(formPath string, refuse http.HandlerFunc) http.Handler {
	signedIn := func(r *http.Request) bool {
		return cookie("sid", "made-up")(r) && cookie("app_csrftoken", "c1")(r) && r.Header.Get("X-CSRFToken") == "c1"
	}
	return guarded(signedIn, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet && r.URL.Path == formPath:
			http.SetCookie(w, &http.Cookie{Name: "app_csrftoken", Value: "c1", Path: "/"})
			loginForm(w, r)
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.PostFormValue("csrf") == "a&b" && r.PostFormValue("password") == "secret" && r.PostFormValue("other") == "" &&
			cookie("app_csrftoken", "c1")(r) && r.Header.Get("Origin") == "http://"+r.Host:
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "made-up", Path: "/"})
			http.Redirect(w, r, "/home", http.StatusFound)
		default:
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "anonymous", Path: "/"})
			refuse(w, r)
		}
	})
}

func loginForm(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, `<html><form><input type=hidden name=other value=1></form><form><input type=hidden name=csrf value="a&amp;b"><input type=password></form>`)
}

func TestALoginFormBehindACSRFCheck(t *testing.T) {
	t.Parallel()
	for name, service := range map[string]http.Handler{
		"forbids":        formService("/login", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }),
		"redirects back": formService("/login", http.RedirectHandler("/login?error", http.StatusFound).ServeHTTP),
		"shows it again": formService("/", loginForm),
		"redirects to the front page": formService("/", func(w http.ResponseWriter, r *http.Request) {
			http.SetCookie(w, &http.Cookie{Name: "visitor", Value: "1"})
			http.Redirect(w, r, "/", http.StatusFound)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig{spec: "paths: {/things: {get: {}}, /login: {post: {}}}", config: "auth: " + plainLogin, base: service, head: service}.validated(t).succeeds()
		})
	}
	t.Run("a wrong password", func(t *testing.T) {
		t.Parallel()
		service, auth := formService("/login", loginForm), "auth: "+strings.Replace(plainLogin, "secret", "wrong", 1)
		problem := rig{spec: "paths: {/things: {get: {}}}", config: auth, base: service, head: service}.validated(t).problem("GET /things")
		if problem == nil || !strings.Contains(problem.Message, "led back to its form") {
			t.Errorf("got %+v", problem)
		}
	})
}

// issuer gives tokens that last for some requests, and may revoke the older ones.
type issuer struct {
	sync.Mutex
	uses    map[string]int
	life    int
	revokes bool
	refusal int
	logins  int
}

func (s *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case r.URL.Path == "/login":
		if s.logins++; s.revokes || s.uses == nil {
			s.uses = map[string]int{}
		}
		token = fmt.Sprint("token-", s.logins)
		s.uses[token] = s.life
		reply(w, 200, object{"token": token})
	case s.uses[token] > 0:
		s.uses[token]--
	default:
		w.WriteHeader(s.refusal)
	}
}

func TestRenewalIsNoError(t *testing.T) {
	t.Parallel()
	for name, newIssuer := range map[string]func() *issuer{
		"expiry as 401":         func() *issuer { return &issuer{life: 4, refusal: 401} },
		"expiry as 403":         func() *issuer { return &issuer{life: 4, refusal: 403} },
		"a login revokes older": func() *issuer { return &issuer{life: 1e6, refusal: 401, revokes: true} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base := newIssuer()
			rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: base, head: newIssuer(), users: 4, count: 15, pause: 0.002}.planned(t).succeeds()
			if base.logins <= 4 {
				t.Errorf("%d logins: no token was renewed", base.logins)
			}
		})
	}
}

func TestUsersCanShareOneLogin(t *testing.T) {
	t.Parallel()
	base, head := &issuer{life: 1e6, refusal: 401, revokes: true}, &issuer{life: 1e6, refusal: 401, revokes: true}
	rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: base, head: head, users: 4, shareLogin: true}.planned(t).succeeds()
	if base.logins != 1 || head.logins != 1 {
		t.Errorf("%d and %d logins, want one a side", base.logins, head.logins)
	}
}

func TestTokenIsRenewedBeforeItExpires(t *testing.T) {
	t.Parallel()
	var logins atomic.Int32
	service := guarded(header("Authorization", "Bearer t1"), func(w http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		reply(w, 200, object{"access_token": "t1", "expires_in": 0.25})
	})
	rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: service, head: service, pause: (150 * time.Millisecond).Seconds()}.planned(t).succeeds()
	if logins.Load() < 4 {
		t.Errorf("%d logins, want a renewal on each side", logins.Load())
	}
}

func TestAHeadThatRefusesEveryTokenIsSeen(t *testing.T) {
	t.Parallel()
	head := &issuer{refusal: 401}
	r := rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: &issuer{life: 1e6}, head: head, count: 100}.validated(t)
	for _, one := range r.drive() {
		if (one.Status == 401) != (one.Side == "head") {
			t.Fatalf("%s answered %d", one.Side, one.Status)
		}
	}
	if head.logins > 50 {
		t.Errorf("%d logins for 100 requests", head.logins)
	}
}

func TestNothingGoesToAnotherHost(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another host got %s", r.URL) }))
	defer other.Close()
	service := http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)
	spec := fmt.Sprintf(`servers: [{url: %q}]
paths: {/things: {get: {}, post: {}}, '/things/{id}': {delete: {}}, %q: {get: {}}}
components: {securitySchemes: {main: {type: oauth2, flows: {clientCredentials: {tokenUrl: %q, scopes: {}}}}}}
`, other.URL, strings.TrimPrefix(other.URL, "http:"), other.URL+"/token")
	rig{spec: spec, config: "auth: {oauth2: {client_id: a, client_secret: b}}", base: service, head: service}.validated(t).drive()
}

func TestAnIdentityProviderGetsOnlyTheClientsCredentials(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "shh" || r.Header.Get("X-Team") != "" {
			t.Errorf("the provider got %v", r.Header)
		}
		reply(w, 200, object{"access_token": "t1"})
	}))
	defer provider.Close()
	service := guarded(header("Authorization", "Bearer t1"), nil)
	auth := fmt.Sprintf("auth: {headers: {X-Team: blue}, oauth2: {token_url: %q, client_id: app, client_secret: shh}}", provider.URL)
	rig{spec: securedSpec(bearerScheme), config: auth, base: service, head: service}.validated(t).succeeds()
}

func TestPresentAndEarlierTokensAreScrubbed(t *testing.T) {
	t.Parallel()
	side := func() http.Handler {
		var logins atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/login":
				reply(w, 200, object{"token": fmt.Sprint("token-", logins.Add(1))})
			case logins.Load() == 1:
				w.WriteHeader(http.StatusUnauthorized)
			default:
				http.Error(w, "token-1 became token-2", http.StatusInternalServerError)
			}
		})
	}
	for _, one := range (rig{spec: securedSpec(bearerScheme), config: "auth: " + plainLogin, base: side(), head: side()}).planned(t).drive() {
		if want := "[redacted] became [redacted]\n"; one.Scrubbed != want {
			t.Fatalf("got %q, want %q", one.Scrubbed, want)
		}
	}
}

func TestAnOperationThatStopsWorkingOnceItsTokenStyleIsFoundDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	side := func() http.Handler {
		var admitted atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Authorization") != "Token abc":
				w.WriteHeader(http.StatusUnauthorized)
			case admitted.Add(1) > 2:
				w.WriteHeader(http.StatusGone)
			}
		})
	}
	r := rig{spec: "paths: {/things: {get: {}}}", config: "auth: {bearer: abc}", base: side(), head: side()}.validated(t)
	if tried := len(r.plan.Operations); tried != 1 || r.plan.Head.TokenStyle == 0 {
		t.Errorf("%d operations, in the token style %d", tried, r.plan.Head.TokenStyle)
	}
}
