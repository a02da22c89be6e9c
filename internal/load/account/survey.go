package account

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

var (
	plainPath = regexp.MustCompile(`^(/[\w.-]*)+$`)
	// unsafeToProbe would end the session, or never end.
	unsafeToProbe = regexp.MustCompile(`(?i)log[-_]?out|sign[-_]?out|shutdown|stream|events|sse\b|pprof|oauth|oidc`)
)

// door is a kind of route by which a user gets in.
type door struct {
	// names are in the order in which routes are tried.
	names []*regexp.Regexp
	// usual are where libraries serve it, whose routes are in neither the code nor a spec.
	usual []string
}

var (
	loginDoor = &door{
		names: []*regexp.Regexp{
			regexp.MustCompile(`(?i)/(log[-_]?in|sign[-_]?in|access[-_]token|authenticate|(api-)?token-auth)/?$`),
			regexp.MustCompile(`(?i)/(tokens?|sessions?|auth|jwt(/create)?)/?$`),
		},
		usual: strings.Fields(`/api/token/ /auth/jwt/login /auth/jwt/create/ /auth/token/login/ /api/auth/sign-in/email /login /api/login
			/auth/login /api/auth/login /api-auth/login/ /accounts/login/ /admin/login/ /users/sign_in`),
	}
	signUpDoor = &door{
		names: []*regexp.Regexp{
			regexp.MustCompile(`(?i)/(register|registration|sign[-_]?up)/?$`),
			regexp.MustCompile(`(?i)/(users?|accounts?|setup)/?$`),
		},
		usual: strings.Fields(`/auth/register /auth/users/ /api/auth/sign-up/email /api/auth/register /register /signup /accounts/signup/`),
	}
)

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// plainPaths lists those that take the method and need no id.
func (f *finder) plainPaths(method string) (paths []string) {
	for _, route := range f.Routes {
		if (route.Method == method || route.Method == endpoint.Any) && plainPath.MatchString(route.Path) && !slices.Contains(paths, route.Path) {
			paths = append(paths, route.Path)
		}
	}
	return paths
}

// probe sends a GET, or a POST with an empty object.
func (f *finder) probe(ctx context.Context, route endpoint.Endpoint, header http.Header) reply {
	if route.Method == http.MethodGet {
		return f.get(ctx, route.Path, header)
	}
	header = header.Clone()
	header.Set("Content-Type", "application/json")
	return f.send(ctx, route, header, "{}")
}

// survey counts a redirect to a login page only where nothing is refused outright, since a service with
// pages and an API may guard them in different ways, and the API is what is measured.
func (f *finder) survey(ctx context.Context) {
	var redirected []endpoint.Endpoint
	paths := slices.DeleteFunc(f.plainPaths(http.MethodGet), unsafeToProbe.MatchString)
	step := 1 + len(paths)/mostProbes
	for i := 0; i < len(paths) && ctx.Err() == nil; i += step {
		route := endpoint.Endpoint{Method: http.MethodGet, Path: paths[i]}
		switch r := f.probe(ctx, route, nil); {
		case r.succeeded():
			f.Open = append(f.Open, paths[i])
		case isRefusal(r.status):
			f.Guarded = append(f.Guarded, route)
		case r.redirected():
			f.redirecting = append(f.redirecting, route)
			if loginDoor.names[0].MatchString(strings.Split(r.location, "?")[0]) {
				redirected = append(redirected, route)
			}
		}
	}
	if len(f.Guarded) == 0 {
		f.surveyWrites(ctx)
	}
	if len(f.Guarded) == 0 {
		f.Guarded = redirected
	}
}

// surveyWrites is for a service that anyone may read. It tries the lists that can be added to.
func (f *finder) surveyWrites(ctx context.Context) {
	for _, path := range f.plainPaths(http.MethodPost) {
		route := endpoint.Endpoint{Method: http.MethodPost, Path: path}
		if !slices.Contains(f.Open, path) || loginDoor.names[0].MatchString(path) || signUpDoor.names[0].MatchString(path) {
			continue
		}
		// A page's form is refused for its CSRF token, whoever sends it.
		if r := f.probe(ctx, route, http.Header{}); isRefusal(r.status) && !r.isHTML {
			f.Guarded = append(f.Guarded, route)
		}
	}
}

// routesTo lists the routes that take a POST and have one of the door's names, the shortest of each name first.
// A guarded service with none is asked for the usual ones.
func (f *finder) routesTo(ctx context.Context, d *door) []endpoint.Endpoint {
	found, known := f.doors[d]
	if known {
		return found
	}
	paths := f.plainPaths(http.MethodPost)
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, name := range d.names {
		for _, path := range paths {
			if route := (endpoint.Endpoint{Method: http.MethodPost, Path: path}); name.MatchString(path) && !slices.Contains(found, route) {
				found = append(found, route)
			}
		}
	}
	if len(found) == 0 && len(f.Guarded) > 0 {
		post := func(path string) endpoint.Endpoint { return endpoint.Endpoint{Method: http.MethodPost, Path: path} }
		unknown := f.probe(ctx, post("/no-such-route"), http.Header{}).status
		for _, path := range d.usual {
			if status := f.probe(ctx, post(path), http.Header{}).status; status != unknown && status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
				found = append(found, post(path))
			}
		}
	}
	f.doors[d] = found[:min(len(found), mostDoors)]
	return f.doors[d]
}

// opened counts the routes that the header opens, up to a number that is enough.
func (f *finder) opened(ctx context.Context, routes []endpoint.Endpoint, header http.Header, tries, enough int) (count int) {
	// The routes come from all over the list, since some may be for admins alone.
	for i := len(routes) - 1; i >= 0 && count < enough; i -= 1 + len(routes)/(tries+1) {
		r := f.probe(ctx, routes[i], header)
		// A write that is let in is still refused for its empty body.
		if r.succeeded() || routes[i].Method == http.MethodPost && (r.status == http.StatusUnprocessableEntity || r.status == http.StatusBadRequest) {
			count++
		}
	}
	return count
}
