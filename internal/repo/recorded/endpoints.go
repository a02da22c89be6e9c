package recorded

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Endpoints lists those that the requests show a service to have.
func Endpoints(requests []Request) []endpoint.Endpoint {
	var all []endpoint.Endpoint
	seen := map[string]bool{}
	for _, r := range requests {
		if e := (endpoint.Endpoint{Method: r.Method, Path: r.Path}); !r.Elsewhere && !seen[e.Key()] {
			seen[e.Key()] = true
			all = append(all, e)
		}
	}
	slices.SortFunc(all, endpoint.Compare)
	return all
}

// ByEndpoint gives each request to the endpoint that it fits best, by Endpoint.Key. A request may lack the
// start of the path, which a variable such as {{baseUrl}} often holds, or have a gateway's prefix before it.
func ByEndpoint(requests []Request, endpoints []endpoint.Endpoint) map[string][]Request {
	templates := make([][]string, len(endpoints))
	for i, e := range endpoints {
		templates[i] = segments(e.Path)
	}
	grouped, chosen := map[string][]Request{}, map[endpoint.Endpoint]string{}
	for _, r := range requests {
		asked := endpoint.Endpoint{Method: r.Method, Path: r.Path}
		if _, known := chosen[asked]; !known {
			chosen[asked] = ""
			best, path := 0, segments(r.Path)
			for i, e := range endpoints {
				if score := fit(path, templates[i]); score > best && (e.Method == r.Method || e.Method == endpoint.Any) {
					best, chosen[asked] = score, endpoint.Endpoint{Method: r.Method, Path: e.Path}.Key()
				}
			}
		}
		if key := chosen[asked]; key != "" {
			grouped[key] = append(grouped[key], r)
		}
	}
	return grouped
}

// fit compares two paths from their ends, and is 0 when they differ. A whole match beats any other, and then
// the one with more fixed segments.
func fit(path, template []string) int {
	const whole = 1000
	shared, score := min(len(path), len(template)), 0
	for i := 1; i <= shared; i++ {
		switch want := template[len(template)-i]; {
		case want == path[len(path)-i] && !isParameter(want):
			score++
		case !isParameter(want):
			return 0
		}
	}
	switch {
	case len(path) == len(template):
		return whole + score
	case slices.ContainsFunc(path[:len(path)-shared], isParameter), slices.ContainsFunc(template[:len(template)-shared], isParameter):
		return 0
	}
	return score
}

// PathValue is what the request has in place of a template's parameter. It is empty when that was an id.
func (r Request) PathValue(template, name string) string {
	path, wanted := segments(r.Path), segments(template)
	at := slices.Index(wanted, "{"+name+"}")
	if from := at + len(path) - len(wanted); at >= 0 && from >= 0 && !isParameter(path[from]) && !isCredential(name) && !personalName.MatchString(fold(name)) {
		return path[from]
	}
	return ""
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func isParameter(segment string) bool { return strings.Contains(segment, "{") }
