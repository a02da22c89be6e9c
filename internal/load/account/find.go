package account

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// These bound the requests that Find sends.
const (
	mostProbes  = 40
	mostChecks  = 4
	mostDoors   = 4
	mostLessons = 3
)

// MostlyOpen reports whether a service is worth measuring with no user, given how many routes need none and how many do.
func MostlyOpen(open, guarded int) bool { return open >= 9*guarded }

// Query is what is known before any request is sent.
type Query struct {
	// Routes are those of the spec and of the code. Spec may be nil.
	Routes []endpoint.Endpoint
	Spec   *openapi.Spec
	User   User
	// UserExists says that the service was started with that user.
	UserExists bool
	// Known are users that the service may have come with.
	Known []User
}

// Finding is how a service is got into.
type Finding struct {
	// Auth is empty when no login is needed, or none worked.
	Auth config.Auth
	// Open lists the paths that answer a GET from anyone, and Guarded the routes that ask for a login.
	Open    []string
	Guarded []endpoint.Endpoint
	// Obstacle says why no login worked, and is "" when one did or none is needed.
	Obstacle string
	// MostlyOpen says that the few guarded routes are the exception, in a service that has no login of its own.
	MostlyOpen bool
}

// Find sends a bounded number of requests to learn how to log in, and signs the user up if it has to.
func (s *Service) Find(ctx context.Context, q Query) Finding {
	f := finder{Service: s, Query: q, doors: map[*door][]endpoint.Endpoint{}}
	f.survey(ctx)
	if q.UserExists && f.logIn(ctx) || len(f.Guarded) == 0 && len(f.routesTo(ctx, loginDoor)) == 0 {
		return f.Finding
	}
	for _, route := range f.routesTo(ctx, signUpDoor) {
		if signUp := f.register(ctx, route); signUp != nil && f.logIn(ctx) {
			f.Auth.SignUp = signUp
			break
		}
	}
	if f.tryKnown(ctx); f.pass == nil && len(f.Guarded) > 0 {
		f.Obstacle = fmt.Sprintf("%s asks for a login, and %s", f.Guarded[0], cmp.Or(f.refusal, "no way to sign up was found"))
		f.MostlyOpen = MostlyOpen(len(f.Open), len(f.Guarded)) && len(f.routesTo(ctx, loginDoor)) == 0
	}
	return f.Finding
}

// tryKnown takes the first known user who gets further than the one in hand, as an admin does. They come
// after the sign-up, since wrong passwords may get the caller locked out.
func (f *finder) tryKnown(ctx context.Context) {
	if len(f.Known) == 0 {
		return
	}
	reach := func(f *finder) int {
		if f.pass == nil {
			return -1
		}
		return f.opened(ctx, f.Guarded, f.pass, len(f.Guarded), len(f.Guarded))
	}
	best := reach(f)
	for _, user := range f.Known {
		if best == len(f.Guarded) {
			return
		}
		other := *f
		other.User, other.Auth, other.pass = user, config.Auth{}, nil
		if other.logIn(ctx) && reach(&other) > best {
			f.Auth, f.pass = other.Auth, other.pass
			return
		}
	}
}

type finder struct {
	*Service
	Query
	Finding
	// refusal is the first that a sign-up or a login got, and broken says that it was the service's own failure.
	refusal string
	broken  bool
	// pass holds the headers that got the user in, or is nil.
	pass  http.Header
	doors map[*door][]endpoint.Endpoint
	// redirecting are the pages that send a stranger elsewhere.
	redirecting []endpoint.Endpoint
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
			// A body that breaks the service got further than one that it refused.
			if broke := r.status == 0 || r.status >= http.StatusInternalServerError; f.refusal == "" || broke && !f.broken {
				f.refusal, f.broken = fmt.Sprintf("the sign-up %s %s", route, r), broke
			}
			if r.isHTML || r.status >= http.StatusInternalServerError || !f.User.learn(body, r.body) {
				break
			}
		}
	}
	return nil
}

// logIn prefers a login to Basic, which has the service hash a password for every request.
func (f *finder) logIn(ctx context.Context) bool {
	basics := []*config.Basic{{Username: f.User.Name, Password: f.User.Password}}
	if f.User.Email != f.User.Name {
		basics = append(basics, &config.Basic{Username: f.User.Email, Password: f.User.Password})
	}
	for _, route := range f.routesTo(ctx, loginDoor) {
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
			f.Auth.Basic, f.pass = basic, f.basicHeader(basic)
			f.logInToPages(ctx)
			return true
		}
	}
	return false
}

// logInToPages adds the form login of a service whose API takes Basic, and whose pages want a session.
func (f *finder) logInToPages(ctx context.Context) {
	if len(f.redirecting) == 0 {
		return
	}
	for _, route := range f.routesTo(ctx, loginDoor) {
		op, _ := f.Spec.Lookup(route)
		for _, body := range f.User.loginBodies(op) {
			login := &config.Login{Request: route, Body: body.encoded()}
			session := cookieHeader(f.postForm(ctx, route, login.Body).cookies)
			if f.opened(ctx, f.redirecting, session, mostChecks, 1) > 0 && !f.opensForVisitor(ctx, route) {
				f.Auth.Login = login
				return
			}
		}
	}
}

// opensForVisitor reports whether the cookies that anyone gets with the form are enough to open a page.
func (f *finder) opensForVisitor(ctx context.Context, form endpoint.Endpoint) bool {
	form.Method = http.MethodGet
	cookies := f.send(ctx, form, nil, "").cookies
	return len(cookies) > 0 && f.opened(ctx, f.redirecting, cookieHeader(cookies), mostChecks, 1) > 0
}

// admits adopts a login if its reply holds a token or a cookie that opens a guarded route.
func (f *finder) admits(ctx context.Context, login *config.Login, r reply) bool {
	if !r.succeeded() && !r.redirected() {
		f.refusal = cmp.Or(f.refusal, fmt.Sprintf("the login %s %s", login.Request, r))
		return false
	}
	token, path := r.token()
	ways := waysToSend(token)
	// With no route to check it on, a page that sets a cookie may as well be a refusal.
	if len(r.cookies) > 0 && (len(f.Guarded) > 0 || r.succeeded() && !r.isHTML) {
		ways = append(ways, cookieHeader(r.cookies))
	}
	way := slices.IndexFunc(ways, func(header http.Header) bool { return len(f.Guarded) == 0 || f.opens(ctx, header) })
	if way < 0 {
		// This says more than the refusal of a body in the wrong shape.
		if token != "" {
			f.refusal = fmt.Sprintf("the login %s gave a token, with which it %s", login.Request, f.probe(ctx, f.Guarded[0], ways[0]))
		}
		return false
	}
	login.Token, f.Auth.Login, f.pass = path, login, ways[way]
	return true
}

func (f *finder) opens(ctx context.Context, header http.Header) bool {
	return f.opened(ctx, f.Guarded, header, mostChecks, 1) > 0
}

func (f *finder) basicHeader(basic *config.Basic) http.Header {
	password, _ := config.Expand(basic.Password, f.Lookup) // the run's own variable is always set
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(basic.Username+":"+password))}}
}
