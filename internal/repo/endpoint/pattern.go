package endpoint

import (
	"strings"
)

// Pattern is a set of endpoints. In Path, * stands for any text within one segment and ** for any
// text at all. Everything else is literal, except that parameters match whatever their names, and
// a trailing slash makes no difference.
type Pattern struct {
	// Method is Any for every method.
	Method string
	Path   string
}

func (p Pattern) String() string {
	if p.Method == Any {
		return "* " + p.Path
	}
	return p.Method + " " + p.Path
}

// Match reports whether some request to e falls under the pattern. A route that takes any method
// therefore matches "DELETE /**"; ask Covers before dropping such a route.
func (p Pattern) Match(e Endpoint) bool {
	return (p.Method == Any || e.Method == Any || p.Method == e.Method) && p.matchPath(e.Path)
}

// Covers reports whether every request to e falls under the pattern.
func (p Pattern) Covers(e Endpoint) bool {
	return (p.Method == Any || p.Method == e.Method) && p.matchPath(e.Path)
}

// Literal returns the one endpoint that a pattern with a method and no wildcard names.
func (p Pattern) Literal() (Endpoint, bool) {
	if p.Method == Any || p.Method == "" || strings.Contains(p.Path, "*") {
		return Endpoint{}, false
	}
	return Endpoint(p), true
}

// MarshalText writes the pattern as the config spells it, and the zero Pattern as nothing.
func (p Pattern) MarshalText() ([]byte, error) {
	if p == (Pattern{}) {
		return nil, nil
	}
	return []byte(p.String()), nil
}

// UnmarshalText reads what MarshalText wrote.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*p = Pattern{}
		return nil
	}
	*p, err = ParsePattern(string(text))
	return err
}

func (p Pattern) matchPath(path string) bool {
	if p.Path == "" {
		return false
	}
	pattern, path := comparablePath(p.Path), comparablePath(path)
	return Glob(pattern, path)
}

func comparablePath(path string) string {
	return strings.TrimSuffix(parameter.ReplaceAllString(path, "{}"), "/")
}

// Glob matches a slash-separated path against a pattern whose only wildcards are * and **. A **
// that is a whole segment also matches no segment, so /admin/** covers /admin itself.
func Glob(pattern, path string) bool {
	// reached[i] says that the pattern read so far can match path[:i]. Tracking every position at
	// once keeps the time linear in the pattern, however many stars it has.
	reached := make([]bool, len(path)+1)
	reached[0] = true
	for pattern != "" {
		switch {
		case pattern == "/**" || strings.HasPrefix(pattern, "/**/"):
			skipSegments(reached, path)
			pattern = pattern[len("/**"):]
		case strings.HasPrefix(pattern, "**"):
			skipText(reached, path, true)
			pattern = strings.TrimLeft(pattern, "*")
		case pattern[0] == '*':
			skipText(reached, path, false)
			pattern = pattern[1:]
		default:
			for i := len(path); i > 0; i-- {
				reached[i] = reached[i-1] && path[i-1] == pattern[0]
			}
			reached[0] = false
			pattern = pattern[1:]
		}
	}
	return reached[len(path)]
}

func skipText(reached []bool, path string, acrossSlashes bool) {
	for i := range len(path) {
		if reached[i] && (acrossSlashes || path[i] != '/') {
			reached[i+1] = true
		}
	}
}

func skipSegments(reached []bool, path string) {
	skipping := false
	for i := range len(path) {
		skipping = skipping || (reached[i] && path[i] == '/')
		reached[i+1] = reached[i+1] || skipping
	}
}
