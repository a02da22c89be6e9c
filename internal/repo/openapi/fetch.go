package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// Some frameworks build the document on the first request, which can take many seconds.
	fetchTimeout = 60 * time.Second
	maxRedirects = 5
)

// usualRoutes is where frameworks serve their document, the commonest first.
var usualRoutes = []string{
	"/openapi.json", "/v3/api-docs", "/api-json", "/docs-json", "/api/schema/", "/apispec.json",
	"/swagger/doc.json", "/openapi.yaml", "/swagger.json", "/api/openapi.json", "/api/v1/openapi.json",
	"/documentation/json", "/docs/json", "/api/docs-json", "/swagger-json", "/api-docs-json", "/api-docs",
	"/api-docs.json", "/v2/api-docs", "/api/v3/api-docs", "/schema/", "/api/v1/schema/", "/openapi",
	"/openapi.yml", "/swagger.yaml", "/q/openapi", "/swagger/v1/swagger.json", "/openapi/v1.json",
	"/apispec_1.json", "/api/swagger.json", "/api/v1/swagger.json", "/api/openapi.yaml", "/v1/openapi.json",
	"/docs/openapi.json", "/docs/swagger.json", "/docs/doc.json", "/api-docs/openapi.json",
	"/api-docs/swagger.json", "/schema/openapi.json", "/swagger/?format=openapi",
}

// errTooSlow ends Discover, which would otherwise wait as long for every route.
var errTooSlow = errors.New("the service did not answer in time")

// Fetch reads the document that the service at baseURL serves at route. Neither a redirect nor a
// $ref leads to another host.
func Fetch(ctx context.Context, baseURL, route string, header http.Header) (*Spec, error) {
	from, err := newServed(ctx, baseURL, header)
	if err != nil {
		return nil, err
	}
	route = "/" + strings.TrimLeft(route, "/")
	data, err := from.read(route)
	if err != nil {
		return nil, fmt.Errorf("cannot read the OpenAPI document at %s: %w", withoutQuery(route), err)
	}
	return from.load(route, data)
}

// Discover tries the routes where frameworks serve their document, and then the same under the
// folders of each hint, which is a path that the service is known to serve, such as its ready
// route. The error is ErrNotFound when no route holds a document.
func Discover(ctx context.Context, baseURL string, header http.Header, hints ...string) (*Spec, error) {
	from, err := newServed(ctx, baseURL, header)
	if err != nil {
		return nil, err
	}
	failure := fmt.Errorf("%w at the usual routes, such as %s; set `openapi:` to its file or its route", ErrNotFound, usualRoutes[0])
	for _, route := range routesToTry(hints) {
		data, err := from.read(route)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errTooSlow):
			return nil, fmt.Errorf("%w at %s: %w", ErrNotFound, route, err)
		case err != nil || !declaresVersion(data):
			continue
		}
		spec, err := from.load(route, data)
		if err == nil {
			return spec, nil
		}
		if errors.Is(failure, ErrNotFound) && !errors.Is(err, errNotDocument) {
			failure = err
		}
	}
	return nil, failure
}

func routesToTry(hints []string) []string {
	// A context path is seldom more than two segments long.
	const deepest = 2
	routes := slices.Clone(usualRoutes)
	for _, hint := range hints {
		folders := strings.Split(path.Dir(path.Clean("/"+withoutQuery(hint))), "/")[1:]
		for i := range min(len(folders), deepest) {
			for _, route := range usualRoutes {
				if route = "/" + strings.TrimLeft(strings.Join(folders[:i+1], "/")+route, "/"); !slices.Contains(routes, route) {
					routes = append(routes, route)
				}
			}
		}
	}
	return routes
}

func withoutQuery(route string) string {
	bare, _, _ := strings.Cut(route, "?")
	return bare
}

// served is a running service as a source. It lives for one call, whose context it holds.
type served struct {
	ctx     context.Context
	baseURL string
	header  http.Header
}

func newServed(ctx context.Context, baseURL string, header http.Header) (served, error) {
	if u, err := url.Parse(baseURL); err != nil || u.Host == "" {
		return served{}, errors.New("the service's address is not a URL; write it as http://host:port")
	}
	return served{ctx, strings.TrimSuffix(baseURL, "/"), header}, nil
}

// load names the document without the route's query, which may hold a key.
func (s served) load(route string, data []byte) (*Spec, error) {
	route = withoutQuery(route)
	return load(s.ctx, s, route, data, path.Dir(route))
}

func (s served) locate(from, target string) (string, error) {
	if rest, ok := strings.CutPrefix(target, s.baseURL+"/"); ok {
		target = "/" + rest
	}
	switch {
	case urlScheme.MatchString(target):
		return "", errRemote
	case strings.HasPrefix(target, "/"):
		return path.Clean(target), nil
	}
	return path.Join(path.Dir(from), target), nil
}

func (s served) read(route string) ([]byte, error) {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.baseURL+route, nil)
	if err != nil {
		return nil, fmt.Errorf("it is not a route: %w", withoutURL(err))
	}
	request.Header.Set("Accept", "application/json, application/vnd.oai.openapi+json, application/yaml;q=0.9, */*;q=0.8")
	for name, values := range s.header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host) // The client ignores the header itself.
	// An idle connection would hold a worker of a single-threaded server.
	request.Close = true
	client := http.Client{Timeout: fetchTimeout, CheckRedirect: stayOnHost}
	response, err := client.Do(request)
	if err != nil {
		return nil, noAnswer(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	if err != nil {
		return nil, noAnswer(err)
	}
	return data, nil
}

func noAnswer(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errTooSlow
	}
	return fmt.Errorf("the service did not answer: %w", withoutURL(err))
}

func stayOnHost(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Host = via[0].Host
	return nil
}

// withoutURL drops the address from an error, since it may hold credentials.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

type statusError int

func (s statusError) Is(target error) bool {
	return target == fs.ErrNotExist && s == http.StatusNotFound
}

func (s statusError) Error() string {
	answer := fmt.Sprintf("the service answered %d %s", int(s), http.StatusText(int(s)))
	switch {
	case s == http.StatusUnauthorized || s == http.StatusForbidden:
		return answer + "; give credentials under `auth.headers`, or set `openapi:` to a file"
	case s >= 300 && s < 400:
		return answer + ", and a redirect to another host or in a circle is not followed; set `openapi:` to the final route or to a file"
	}
	return answer + "; set `openapi:` to the route that serves the document, or to a file"
}
