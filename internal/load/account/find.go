package account

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// These bound the requests that Find sends.
const (
	mostProbes  = 40
	mostChecks  = 4
	mostLogins  = 4
	mostSignUps = 4
	mostLessons = 3
)

var (
	plainPath = regexp.MustCompile(`^(/[\w.-]*)+$`)
	// Each list of patterns is in the order in which routes are tried.
	loginPaths = []*regexp.Regexp{
		regexp.MustCompile(`(?i)/(log[-_]?in|sign[-_]?in|access[-_]token|authenticate|(api-)?token-auth)/?$`),
		regexp.MustCompile(`(?i)/(tokens?|sessions?|auth|jwt(/create)?)/?$`),
	}
	signUpPaths = []*regexp.Regexp{
		regexp.MustCompile(`(?i)/(register|registration|sign[-_]?up)/?$`),
		regexp.MustCompile(`(?i)/(users?|accounts?|setup)/?$`),
	}
	// unsafeToProbe would end the session, or never end.
	unsafeToProbe = regexp.MustCompile(`(?i)log[-_]?out|sign[-_]?out|shutdown|stream|events|sse\b|pprof|oauth|oidc`)
)

// Query is what is known before any request is sent.
type Query struct {
	// Routes are those of the spec and of the code. Spec may be nil.
	Routes []endpoint.Endpoint
	Spec   *openapi.Spec
	User   User
	// UserExists says that the service was started with that user.
	UserExists bool
}

// Finding is how a service is got into.
type Finding struct {
	// Auth is empty when no login is needed, or none worked.
	Auth config.Auth
	// Open lists the routes that answer a GET from anyone, and Guarded those that ask for a login.
	Open, Guarded []string
	// Obstacle says why no login worked, and is "" when one did or none is needed.
	Obstacle string
}

// Find sends a bounded number of requests to learn how to log in, and signs the user up if it has to.
func (s *Service) Find(ctx context.Context, q Query) Finding {
	f := finder{Service: s, Query: q}
	f.survey(ctx)
	if q.UserExists && f.logIn(ctx) {
		return f.Finding
	}
	if len(f.Guarded) == 0 && len(f.matching(loginPaths, mostLogins)) == 0 {
		return f.Finding
	}
	for _, route := range f.matching(signUpPaths, mostSignUps) {
		if signUp := f.register(ctx, route); signUp != nil && f.logIn(ctx) {
			f.Auth.SignUp = signUp
			return f.Finding
		}
	}
	if len(f.Guarded) > 0 {
		f.Obstacle = fmt.Sprintf("GET %s asks for a login, and %s", f.Guarded[0], cmp.Or(f.refusal, "no way to sign up was found"))
	}
	return f.Finding
}

type finder struct {
	*Service
	Query
	Finding
	// refusal is the first that a sign-up or a login got.
	refusal string
}

// survey counts a redirect to a login page only where nothing is refused outright, since a service with
// pages and an API may guard them in different ways, and the API is what is measured.
func (f *finder) survey(ctx context.Context) {
	var paths, redirected []string
	for _, route := range f.Routes {
		if (route.Method == http.MethodGet || route.Method == endpoint.Any) && plainPath.MatchString(route.Path) && !unsafeToProbe.MatchString(route.Path) && !slices.Contains(paths, route.Path) {
			paths = append(paths, route.Path)
		}
	}
	step := 1 + len(paths)/mostProbes
	for i := 0; i < len(paths) && ctx.Err() == nil; i += step {
		switch r := f.get(ctx, paths[i], nil); {
		case r.succeeded():
			f.Open = append(f.Open, paths[i])
		case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
			f.Guarded = append(f.Guarded, paths[i])
		case r.redirected() && loginPaths[0].MatchString(strings.Split(r.location, "?")[0]):
			redirected = append(redirected, paths[i])
		}
	}
	if len(f.Guarded) == 0 {
		f.Guarded = redirected
	}
}

// matching lists the routes that take a POST and have one of the names, the shortest of each name first.
func (f *finder) matching(patterns []*regexp.Regexp, most int) (found []endpoint.Endpoint) {
	routes := slices.SortedStableFunc(slices.Values(f.Routes), func(a, b endpoint.Endpoint) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	for _, pattern := range patterns {
		for _, route := range routes {
			post := endpoint.Endpoint{Method: http.MethodPost, Path: route.Path}
			if (route.Method == post.Method || route.Method == endpoint.Any) && plainPath.MatchString(route.Path) && pattern.MatchString(route.Path) && !slices.Contains(found, post) {
				found = append(found, post)
			}
		}
	}
	return found[:min(len(found), most)]
}

func (f *finder) register(ctx context.Context, route endpoint.Endpoint) *config.SignUp {
	op, _ := f.Spec.Lookup(route)
	for _, body := range f.User.signUpBodies(op) {
		for range mostLessons {
			signUp := config.SignUp{Request: route, Body: body.encoded()}
			r, made := f.signUp(ctx, signUp)
			if made {
				f.refusal = ""
				return &signUp
			}
			f.refusal = cmp.Or(f.refusal, fmt.Sprintf("the sign-up %s %s", route, r))
			if r.isHTML || r.status >= http.StatusInternalServerError || !f.User.learn(body, r.body) {
				break
			}
		}
	}
	return nil
}

// logIn prefers a login to Basic, which has the service hash a password for every request.
func (f *finder) logIn(ctx context.Context) bool {
	basics := []*config.Basic{{Username: f.User.Name, Password: f.User.Password}, {Username: f.User.Email, Password: f.User.Password}}
	for _, route := range f.matching(loginPaths, mostLogins) {
		op, _ := f.Spec.Lookup(route)
		for _, body := range f.User.loginBodies(op) {
			login := &config.Login{Request: route, Body: body.encoded()}
			if f.admits(ctx, login, f.postJSON(ctx, route, login.Body)) || f.admits(ctx, login, f.postForm(ctx, route, login.Body)) {
				return true
			}
		}
		for _, basic := range basics {
			if f.admits(ctx, &config.Login{Request: route, Basic: basic}, f.send(ctx, route, f.basicHeader(basic), "")) {
				return true
			}
		}
	}
	for _, basic := range basics {
		if len(f.Guarded) > 0 && f.opens(ctx, f.basicHeader(basic)) {
			f.Auth.Basic = basic
			return true
		}
	}
	return false
}

// admits adopts a login if its reply holds a token or a cookie that opens a guarded route.
func (f *finder) admits(ctx context.Context, login *config.Login, r reply) bool {
	if !r.succeeded() && !r.redirected() {
		f.refusal = cmp.Or(f.refusal, fmt.Sprintf("the login %s %s", login.Request, r))
		return false
	}
	var body object
	_ = json.Unmarshal([]byte(r.body), &body) // a page holds no token
	token, path := tokenIn(body, 0)
	token = cmp.Or(token, strings.TrimPrefix(r.header.Get("Authorization"), "Bearer "))
	var ways []http.Header
	for _, prefix := range []string{"Bearer ", "Token ", "", "JWT "} {
		if token != "" {
			ways = append(ways, http.Header{"Authorization": {prefix + token}})
		}
	}
	// With no route to check it on, a page that sets a cookie may as well be a refusal.
	if len(r.cookies) > 0 && (len(f.Guarded) > 0 || r.succeeded() && !r.isHTML) {
		ways = append(ways, cookieHeader(r.cookies))
	}
	if !slices.ContainsFunc(ways, func(header http.Header) bool { return len(f.Guarded) == 0 || f.opens(ctx, header) }) {
		return false
	}
	login.Token, f.Auth.Login = path, login
	return true
}

// opens tries guarded routes from all over the list, since some may be for admins alone.
func (f *finder) opens(ctx context.Context, header http.Header) bool {
	for i := len(f.Guarded) - 1; i >= 0; i -= 1 + len(f.Guarded)/(mostChecks+1) {
		if f.get(ctx, f.Guarded[i], header).succeeded() {
			return true
		}
	}
	return false
}

func (f *finder) basicHeader(basic *config.Basic) http.Header {
	password, _ := config.Expand(basic.Password, f.Lookup) // the run's own variable is always set
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(basic.Username+":"+password))}}
}
