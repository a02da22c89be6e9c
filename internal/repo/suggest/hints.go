package suggest

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const health = `(?:healthz?|health[-_]?check|readyz?|readiness|livez?|ping)`

var (
	healthPath = regexp.MustCompile(`^(?:/[\w.-]+)*/` + health + `/?$`)
	// probeURL is a container's health check, which has the route with all its prefixes.
	probeURL = regexp.MustCompile(`https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::[\w${}:-]+)?((?:/[\w.-]+)*/` + health + `/?)(?:["'\s]|$)`)
)

const noSpec = "No OpenAPI document was found. Unless the service serves one at a usual route, set openapi to its file or route."

// addSpecHints finds the spec, and the ready route in it or in a container's health check.
func (s *Guess) addSpecHints(ctx context.Context, d *declared) {
	p := s.project
	file, found := openapi.Find(p.repo.fsys, p.dir)
	switch {
	case found && !slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return !plainName.MatchString(part) }):
		s.openapi = strings.TrimPrefix(file, p.dir+"/")
		spec, _ := openapi.Read(ctx, p.repo.fsys, file) // a run reports a broken one
		for _, op := range spec.All() {
			if s.ready == "" && op.Method == "GET" && len(op.Security) == 0 && IsHealthRoute(op.Path) {
				s.ready = op.Path
			}
		}
	case !found && s.openapi == "" && !s.servesSpec:
		s.notes = append(s.notes, noSpec)
	}
	s.ready = cmp.Or(s.ready, capture(probeURL, d.docker.health), capture(probeURL, d.health))
}

// IsHealthRoute reports whether a path is named like one that says whether a service is ready.
func IsHealthRoute(path string) bool { return healthPath.MatchString(path) }

// readyRoute finds a health route that is registered on app itself. One on a sub-router has an
// unknown prefix, and a wrong route would keep the service from ever counting as ready.
func readyRoute(text, app string) string {
	return capture(regexp.MustCompile(`\b`+regexp.QuoteMeta(app)+`\.(?i:get|route|all|handle|handlefunc)\(\s*["'](?:GET )?((?:/[\w-]+)*/`+health+`/?)["']`), text)
}

// upperName matches the name of an environment variable where code may read it: in quotes, after
// process.env, or as a field of a settings class.
var upperName = regexp.MustCompile(`(?m)["'{]([A-Z][A-Z0-9_]+)["',:}]|\benv\.([A-Z][A-Z0-9_]+)|^    ([A-Z][A-Z0-9_]+): |[{,]\s*(PORT)\s*[=,}]`)

type names []string

func (p *project) variables() names {
	var found names
	for _, h := range p.searchAll(upperName) {
		found = append(found, h.value)
	}
	return p.withPrefix(found)
}

// settingsPrefix is what pydantic and Go's libraries for settings put before each variable's name.
var settingsPrefix = regexp.MustCompile(`env_prefix *= *["']([A-Za-z]\w*)_["']|(?:\benv\.New\(|\bPrefix: *)"([A-Z]+)_"|envconfig\.(?:Must)?Process\("(\w+)"`)

// withPrefix sorts the names, and adds those that matter to a guess as such a library would read them.
func (p *project) withPrefix(found names) names {
	if declared, ok := p.search(settingsPrefix); ok {
		prefix := strings.ToUpper(declared.value) + "_"
		for _, name := range found {
			matters := slices.ContainsFunc([]*regexp.Regexp{anyPortVariable, databaseURL, databasePart, redisPart, ownSecret}, func(pattern *regexp.Regexp) bool {
				return pattern.MatchString(name)
			})
			if matters && !strings.HasPrefix(name, prefix) {
				found = append(found, prefix+name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func (n names) find(pattern *regexp.Regexp) string {
	if i := slices.IndexFunc(n, pattern.MatchString); i >= 0 {
		return n[i]
	}
	return ""
}

var (
	portVariable    = regexp.MustCompile(`^(\w+_)?(APP|API|HTTP|SERVER|SERVICE|LISTEN|WEB)_PORT$`)
	addressVariable = regexp.MustCompile(`^((\w+_)?(APP|API|HTTP|SERVER|LISTEN|BIND)_)?(ADDR|ADDRESS|LISTEN)$`)
	otherProgram    = regexp.MustCompile(`DB|DATABASE|POSTGRES|SQL|REDIS|MAIL|SMTP|MONGO|METRICS|GRPC|PROXY`)
)

const listenOnPort = "Make the service listen on $PORT, or pass $PORT to it in start: each side gets its own."

// passPort reports whether the service takes its port from a variable, and sets that variable.
func (s *Guess) passPort(read names) bool {
	read = slices.DeleteFunc(slices.Clone(read), otherProgram.MatchString)
	switch port, address := read.find(portVariable), read.find(addressVariable); {
	case port != "":
		s.env = append(s.env, variable{port, "${PORT}"})
	case slices.Contains(read, "PORT"):
	case address != "":
		s.env = append(s.env, variable{address, "127.0.0.1:${PORT}"})
	default:
		return false
	}
	return true
}
