package account

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const password = "a throwaway"

type handlers map[string]http.HandlerFunc

// find serves the handlers and GET /api/me, which is open to the requests that admits accepts.
func find(t *testing.T, q Query, admits func(*http.Request) bool, routes handlers) Finding {
	t.Helper()
	routes["GET /api/me"] = func(w http.ResponseWriter, r *http.Request) {
		if !admits(r) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	mux := http.NewServeMux()
	for route, handler := range routes {
		mux.Handle(route, handler)
		method, path, _ := strings.Cut(route, " ")
		q.Routes = append(q.Routes, endpoint.Endpoint{Method: method, Path: path})
	}
	var oneAtATime sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		mux.ServeHTTP(w, r)
	}))
	defer server.Close()
	q.User = User{Name: "ann", Email: "ann@example.com", Password: "${P}"}
	return (&Service{URL: server.URL, Lookup: func(string) (string, bool) { return password, true }}).Find(t.Context(), q)
}

func hasToken(r *http.Request) bool { return r.Header.Get("Authorization") == "Token abc" }

func TestASignUpWithNoSpecLearnsFromRefusals(t *testing.T) {
	t.Parallel()
	var stored map[string]string
	read := func(r *http.Request) map[string]string {
		var body struct{ User map[string]string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		return body.User
	}
	found := find(t, Query{}, hasToken, handlers{
		"POST /api/users": func(w http.ResponseWriter, r *http.Request) {
			if user := read(r); user["firstName"] != "" {
				stored = user
			} else {
				http.Error(w, `{"errors": {"firstName": "is blank"}}`, http.StatusUnprocessableEntity)
			}
		},
		"POST /api/users/login": func(w http.ResponseWriter, r *http.Request) {
			if user := read(r); user["password"] == password && user["email"] == stored["email"] {
				fmt.Fprint(w, `{"user": {"token": "abc"}}`)
			} else {
				w.WriteHeader(http.StatusForbidden)
			}
		},
	})
	if auth := found.Auth; auth.Login == nil || auth.SignUp == nil || auth.Login.Token != "user.token" ||
		string(auth.Login.Body) != `{"user":{"email":"ann@example.com","password":"${P}"}}` || !strings.Contains(string(auth.SignUp.Body), `"firstName":"ann"`) {
		t.Errorf("found %+v", found)
	}
}

func TestBodiesComeFromTheSpec(t *testing.T) {
	t.Parallel()
	operation := `{post: {responses: {200: {description: ok}}, requestBody: {content: {application/json: {schema: %s}}}}}`
	document := fmt.Sprintf("openapi: 3.0.3\ninfo: {title: a, version: '1'}\npaths:\n  /register: "+operation+"\n  /signin: "+operation,
		`{required: [role, terms], properties: {login: {}, password: {}, bio: {}, role: {enum: [ROLE_UNSPECIFIED, ADMIN]}, terms: {type: boolean}}}`,
		`{properties: {withPassword: {allOf: [{properties: {login: {}, password: {}}}]}, withCode: {properties: {code: {}}}}}`)
	spec, err := openapi.Read(t.Context(), fstest.MapFS{"a.yaml": {Data: []byte(document)}}, "a.yaml")
	if err != nil {
		t.Fatal(err)
	}
	found := find(t, Query{Spec: spec}, hasToken, handlers{
		"POST /register": func(http.ResponseWriter, *http.Request) {},
		"POST /signin":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"accessToken": "abc"}`) },
	})
	if auth := found.Auth; auth.Login == nil || string(auth.Login.Body) != `{"withPassword":{"login":"ann","password":"${P}"}}` ||
		string(auth.SignUp.Body) != `{"login":"ann","password":"${P}","role":"ADMIN","terms":true}` {
		t.Errorf("found %+v", found)
	}
}

// form is a login page behind a CSRF token.
func form() handlers {
	return handlers{
		"GET /login": func(w http.ResponseWriter, _ *http.Request) {
			http.SetCookie(w, &http.Cookie{Name: "csrftoken", Value: "a+b"})
			fmt.Fprint(w, `<html><input value="a&#43;b" type="hidden" name="csrf">`)
		},
		"POST /login": func(w http.ResponseWriter, r *http.Request) {
			if csrf, err := r.Cookie("csrftoken"); err != nil || csrf.Value != r.FormValue("csrf") || r.FormValue("password") != password {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			http.Redirect(w, r, "/", http.StatusFound)
		},
	}
}

func TestAFormLoginPassesCSRF(t *testing.T) {
	t.Parallel()
	found := find(t, Query{UserExists: true}, func(r *http.Request) bool { return len(r.CookiesNamed("session")) == 1 }, form())
	if found.Auth.Login == nil || found.Auth.Login.Request.Path != "/login" || found.Auth.SignUp != nil {
		t.Errorf("found %+v", found)
	}
}

func TestALoginThatDoesNotOpenTheAPIGivesWayToBasic(t *testing.T) {
	t.Parallel()
	found := find(t, Query{UserExists: true}, func(r *http.Request) bool {
		user, given, _ := r.BasicAuth()
		return user == "ann" && given == password
	}, form())
	if found.Auth.Login != nil || found.Auth.Basic == nil || found.Auth.Basic.Password != "${P}" {
		t.Errorf("found %+v", found)
	}
}

func TestWhatStandsInTheWayIsNamed(t *testing.T) {
	t.Parallel()
	found := find(t, Query{}, hasToken, handlers{
		"POST /signup": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "by invitation only", http.StatusForbidden)
		},
	})
	if !strings.Contains(found.Obstacle, "GET /api/me asks for a login, and the sign-up POST /signup answered 403") || !strings.Contains(found.Obstacle, "by invitation only") {
		t.Errorf("found %+v", found)
	}
}

func TestASignUpThatBreaksTheServiceSaysMoreThanOneInTheWrongShape(t *testing.T) {
	t.Parallel()
	found := find(t, Query{}, hasToken, handlers{
		"POST /signup": func(w http.ResponseWriter, r *http.Request) {
			var body struct{ User map[string]string }
			if json.NewDecoder(r.Body).Decode(&body) != nil || body.User == nil {
				http.Error(w, "wrong shape", http.StatusBadRequest)
				return
			}
			http.Error(w, "no mail server", http.StatusInternalServerError)
		},
	})
	if !strings.Contains(found.Obstacle, "no mail server") {
		t.Errorf("found %+v", found)
	}
}

func TestAKnownUserWhoGetsFurtherIsPreferred(t *testing.T) {
	t.Parallel()
	known := []User{{Name: "gone", Email: "gone", Password: "wrong"}, {Name: "root", Email: "root", Password: "built-in"}}
	found := find(t, Query{Known: known}, func(r *http.Request) bool { return r.Header.Get("Authorization") != "" }, handlers{
		"POST /signup": func(http.ResponseWriter, *http.Request) {},
		"POST /login": func(w http.ResponseWriter, r *http.Request) {
			if name := r.FormValue("username"); name == "ann" || name == "root" {
				fmt.Fprintf(w, `{"token": %q}`, name)
			}
		},
		"GET /admin": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer root" {
				w.WriteHeader(http.StatusForbidden)
			}
		},
	})
	if auth := found.Auth; auth.SignUp != nil || auth.Login == nil || !strings.Contains(string(auth.Login.Body), "built-in") {
		t.Errorf("found %+v", found)
	}
}

func TestALibrarysLoginIsFoundWhenOnlyWritesAreGuarded(t *testing.T) {
	t.Parallel()
	pages := form()
	found := find(t, Query{UserExists: true}, func(*http.Request) bool { return true }, handlers{
		"GET /{unlisted}": func(w http.ResponseWriter, r *http.Request) { pages["GET /login"](w, r) },
		"POST /{unlisted}": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.NotFound(w, r)
				return
			}
			pages["POST /login"](w, r)
		},
		"POST /api/me": func(w http.ResponseWriter, r *http.Request) {
			if len(r.CookiesNamed("session")) == 0 || r.Header.Get("X-CSRFToken") != "a+b" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			w.WriteHeader(http.StatusBadRequest)
		},
	})
	if found.Auth.Login == nil || found.Auth.Login.Request.Path != "/login" {
		t.Errorf("found %+v", found)
	}
}

func TestASignUpWaitsForAServiceThatIsStillMakingItsTables(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 3 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	signUp := config.SignUp{Request: endpoint.Endpoint{Method: http.MethodPost, Path: "/users"}, Body: []byte("{}")}
	if err := (&Service{URL: server.URL}).SignUp(t.Context(), signUp); err != nil {
		t.Error(err)
	}
}

func TestATokenThatOpensNothingIsNamed(t *testing.T) {
	t.Parallel()
	found := find(t, Query{UserExists: true}, hasToken, handlers{
		"POST /login": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"token": "broken"}`) },
	})
	if !strings.Contains(found.Obstacle, "the login POST /login gave a token, with which it answered 401") {
		t.Errorf("found %+v", found)
	}
}

func TestPagesGetAFormLoginBesideTheAPIsBasic(t *testing.T) {
	t.Parallel()
	routes := form()
	showForm := routes["GET /login"]
	delete(routes, "GET /login")
	routes["GET /{$}"] = showForm
	routes["GET /settings"] = func(w http.ResponseWriter, r *http.Request) {
		if len(r.CookiesNamed("session")) == 0 {
			http.Redirect(w, r, "/", http.StatusFound)
		}
	}
	found := find(t, Query{UserExists: true}, func(r *http.Request) bool {
		_, given, _ := r.BasicAuth()
		return given == password
	}, routes)
	if found.Auth.Basic == nil || found.Auth.Login == nil || found.Auth.Login.Request.Path != "/login" {
		t.Errorf("found %+v", found.Auth)
	}
}

func TestATokenIsFoundUnderAnyNameAndSentInAHeaderOfItsOwn(t *testing.T) {
	t.Parallel()
	const token = "eyJa.b.c"
	for reply, path := range map[string]string{`{"data": "eyJa.b.c", "a_refresh": "eyJa.x.y"}`: "data", token: ""} {
		found := find(t, Query{UserExists: true}, func(r *http.Request) bool { return r.Header.Get("X-Access-Token") == token }, handlers{
			"POST /login": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) },
		})
		if login := found.Auth.Login; login == nil || login.Token != path {
			t.Errorf("%s: found %+v", reply, found)
		}
	}
}
