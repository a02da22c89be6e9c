package endpoint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Methods lists the HTTP methods that an endpoint can have, beside Any.
func Methods() []string {
	return []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "TRACE", "CONNECT", "QUERY"}
}

// Parse reads one endpoint, such as "post /orders/{id}". The method may be in any case.
func Parse(s string) (Endpoint, error) {
	pattern, err := ParsePattern(s)
	if err != nil {
		return Endpoint{}, err
	}
	switch {
	case strings.Contains(pattern.Path, "*"):
		return Endpoint{}, fmt.Errorf("%q has a wildcard, but must name one endpoint", s)
	case pattern.Method == Any && !strings.EqualFold(strings.Fields(s)[0], Any):
		return Endpoint{}, fmt.Errorf("%q needs a method, as in \"POST %s\"", s, pattern.Path)
	}
	return Endpoint(pattern), nil
}

// ParsePattern reads "METHOD /path", "* /path" or a path alone, which stands for every method.
func ParsePattern(s string) (Pattern, error) {
	words := strings.Fields(s)
	if len(words) == 1 && slices.Contains(Methods(), strings.ToUpper(words[0])) {
		return Pattern{}, fmt.Errorf("%q has no path; write \"%s /**\" for every path", s, strings.ToUpper(words[0]))
	}
	if len(words) == 1 {
		words = []string{Any, words[0]}
	}
	if len(words) != 2 {
		return Pattern{}, errors.New(`expected one method and one path, such as "GET /orders/{id}"`)
	}
	method, err := parseMethod(words[0])
	if err != nil {
		return Pattern{}, err
	}
	path, err := parsePath(words[1])
	if err != nil {
		return Pattern{}, err
	}
	return Pattern{Method: method, Path: path}, nil
}

func parseMethod(word string) (string, error) {
	method := strings.ToUpper(word)
	if method == "*" || method == Any {
		return Any, nil
	}
	if !slices.Contains(Methods(), method) {
		return "", fmt.Errorf("%q is not an HTTP method; use one of %s, or * for all", word, strings.Join(Methods(), ", "))
	}
	return method, nil
}

// routerParameter is a whole segment in a router's own spelling: :id, <id> or <int:id>.
var routerParameter = regexp.MustCompile(`^(?::(\w+)|<(?:\w+:)?(\w+)>)$`)

// parsePath never quotes a URL or a query, since either may hold a credential.
func parsePath(path string) (string, error) {
	switch {
	case path == "*" || path == "**":
		return "/**", nil
	case strings.Contains(path, "://"):
		return "", errors.New("expected a path such as /orders, without the scheme and the host")
	case strings.Contains(path, "?"):
		return "", errors.New("a path has no ? or query; * and ** are the only wildcards")
	case strings.HasPrefix(path, "**/"):
		path = "/" + path
	case !strings.HasPrefix(path, "/"):
		return "", fmt.Errorf("the path %q must start with a slash: %q", path, "/"+path)
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = routerParameter.ReplaceAllString(segment, "{$1$2}")
	}
	return strings.Join(segments, "/"), nil
}
