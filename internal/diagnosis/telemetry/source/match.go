package source

import (
	"cmp"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// resolve finds a name among those that a source knows. One that is spelled otherwise, as orders-svc
// is for Orders, serves when it is the only such one.
func resolve(name string, known []string) (string, bool) {
	if slices.Contains(known, name) {
		return name, true
	}
	alike := slices.DeleteFunc(slices.Clone(known), func(k string) bool { return stem(name) == "" || stem(k) != stem(name) })
	if slices.Sort(alike); len(slices.Compact(alike)) == 1 {
		return alike[0], true
	}
	return "", false
}

var (
	roleSuffix  = regexp.MustCompile(`[-_. ](service|svc|api|server|app)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN]+`)
)

// stem drops a namespace, as Prometheus's job label has, a role and punctuation.
func stem(name string) string {
	return punctuation.ReplaceAllString(roleSuffix.ReplaceAllString(strings.ToLower(path.Base(name)), ""), "")
}

// Telling is how a source tells base from head. With no Field, it cannot.
type Telling struct {
	Field string
	// Values holds the field's values for Base and for Head.
	Values map[string][]string
}

// Tell picks the first field whose values name both sides, or else the first that names one.
func (q Query) Tell(fields []string, valuesOf map[string][]string) Telling {
	var best Telling
	for _, field := range fields {
		sides := map[string][]string{}
		for _, value := range valuesOf[field] {
			if side := q.SideOf(value); side != "" && !slices.Contains(sides[side], value) {
				sides[side] = append(sides[side], value)
			}
		}
		if len(sides) > len(best.Values) {
			best = Telling{Field: field, Values: sides}
		}
	}
	return best
}

// SideFields is the configured field for the side, or else the usual ones.
func (q Query) SideFields(usual ...string) []string { return FieldsOr(q.Fields.Side, usual...) }

// FieldsOr is the configured field alone, or else the usual ones.
func FieldsOr(configured string, usual ...string) []string {
	if configured != "" {
		return []string{configured}
	}
	return usual
}

// SideOf says which side a value names, by its name, its commit or its host. It is "" for a value
// that names neither, or both.
func (q Query) SideOf(value string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	switch base, head := value == Base || q.Base.goesBy(value), value == Head || q.Head.goesBy(value); {
	case base == head:
		return ""
	case base:
		return Base
	default:
		return Head
	}
}

var shortCommit = regexp.MustCompile(`[0-9a-f]{7,}`)

func (s Side) goesBy(value string) bool {
	if slices.ContainsFunc(shortCommit.FindAllString(value, -1), func(hex string) bool { return strings.HasPrefix(s.Commit, hex) }) {
		return true
	}
	host := strings.ToLower(s.Host)
	if name, _, err := net.SplitHostPort(host); err == nil {
		return value == host || value == name
	}
	name, _, _ := net.SplitHostPort(value)
	return host != "" && (value == host || name == host)
}

// Route recognises one endpoint's requests, by their path or by the route that a framework reports.
type Route struct {
	endpoint.Endpoint
	// Pattern matches the whole path, in the syntax that RE2, PCRE and Lucene share.
	Pattern string
	matcher *regexp.Regexp
}

// Covers reports whether the path, or a route's template, is this route's.
func (r Route) Covers(path string) bool { return r.matcher.MatchString(path) }

// Routes is in the order in which to try them.
type Routes []Route

var (
	parameter = regexp.MustCompile(`\{[^{}/]*\}`)
	special   = regexp.MustCompile(`[[:punct:]]`)
)

// Routes puts /orders/new before /orders/{id}.
func (q Query) Routes() Routes {
	var routes Routes
	for _, e := range q.Endpoints {
		literals := parameter.Split(strings.TrimSuffix(e.Path, "/"), -1)
		for i, literal := range literals {
			literals[i] = special.ReplaceAllStringFunc(literal, func(mark string) string {
				if strings.ContainsAny(mark, "/-_") {
					return mark
				}
				return `\` + mark
			})
		}
		pattern := strings.Join(literals, "[^/?]+") + "/?([?].*)?"
		if matcher, err := regexp.Compile("^" + pattern + "$"); err == nil {
			routes = append(routes, Route{Endpoint: e, Pattern: pattern, matcher: matcher})
		}
	}
	slices.SortStableFunc(routes, func(a, b Route) int { return cmp.Compare(strings.Count(a.Path, "{"), strings.Count(b.Path, "{")) })
	return routes
}

// Find names the endpoint of a request. With no method, the path must belong to one endpoint only.
func (routes Routes) Find(method, path string) (string, bool) {
	for _, route := range routes {
		switch {
		case path == "" || !route.Covers(path):
		case method == "":
			return route.String(), !routes.SharePath(route)
		case route.Method == endpoint.Any || strings.EqualFold(method, route.Method):
			return route.String(), true
		}
	}
	return "", false
}

// SharePath reports whether only the method tells the route from another.
func (routes Routes) SharePath(route Route) bool {
	return slices.ContainsFunc(routes, func(other Route) bool { return other.Pattern == route.Pattern && other.Method != route.Method })
}

// Identify finds the service among the values of the fields that may name it. An index in which none
// of them has a value holds one service only.
func (q Query) Identify(fields []string, valuesOf map[string][]string) (Identity, error) {
	for _, name := range q.Names {
		for _, field := range fields {
			if known, ok := resolve(name, valuesOf[field]); ok {
				return Identity{Service: known, Field: field}, nil
			}
		}
	}
	if q.Fields.Service != "" || slices.ContainsFunc(fields, func(field string) bool { return len(valuesOf[field]) > 0 }) {
		return Identity{}, ErrUnknownService
	}
	return Identity{}, nil
}
