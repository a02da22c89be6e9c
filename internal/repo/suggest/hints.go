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
	probeURL   = regexp.MustCompile(`https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::[\w${}]+)?((?:/[\w.-]+)*/` + health + `/?)["'\s]`)
	loginPath  = regexp.MustCompile(`(?i)^(?:/[\w.-]+)*/(?:log[-_]?in|sign[-_]?in|sessions?|tokens?|access[-_]token|authenticate)/?$`)
	loginRoute = regexp.MustCompile(`(?i)(?:post|postmapping|route|path|handle|handlefunc)\(\s*["'](?:POST )?([\w/-]*\b(?:login|sign-?in|tokens?)(?:/access-token)?/?)["']`)
)

// addSpecHints finds the spec, and through it the ready route and the login.
func (p *project) addSpecHints(ctx context.Context, s *service) {
	file, found := openapi.Find(p.repo.fsys, p.dir)
	switch {
	case found && !slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return !plainName.MatchString(part) }):
		s.openapi = strings.TrimPrefix(file, p.dir+"/")
		if spec, err := openapi.Read(ctx, p.repo.fsys, file); err == nil {
			s.learnFrom(spec)
		}
	case !found && s.openapi == "" && !s.servesSpec:
		s.notes = append(s.notes, "No OpenAPI document was found. Unless the service serves one at a usual route, set openapi to its file or route.")
	}
	s.ready = cmp.Or(s.ready, capture(probeURL, p.read("Dockerfile")))
	if route, ok := p.search(loginRoute); ok && s.login == "" {
		s.login = "POST /" + strings.TrimPrefix(route.value, "/")
	}
}

func (s *service) learnFrom(spec *openapi.Spec) {
	for _, op := range spec.Operations {
		switch {
		case s.ready == "" && op.Method == "GET" && len(op.Security) == 0 && healthPath.MatchString(op.Path):
			s.ready = op.Path
		case s.login == "" && op.Method == "POST" && loginPath.MatchString(op.Path):
			s.login = op.String()
		}
	}
}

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
	slices.Sort(found)
	return slices.Compact(found)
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
func (s *service) passPort(read names) bool {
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

var (
	databaseVariable = regexp.MustCompile(`^(\w+_)?(DATABASE|DB|POSTGRES(QL)?|PG)_(URL|URI|DSN|SOURCE|CONN(ECTION)?(_STRING)?)$|^DSN$`)
	redisVariable    = regexp.MustCompile(`^(\w+_)?REDIS_(URL|URI)$`)
)

// addStores gives the service its databases, where the code shows how it is told about them.
func (s *service) addStores(read names, usesPostgres bool) {
	read = slices.DeleteFunc(slices.Clone(read), func(name string) bool { return strings.Contains(name, "TEST") })
	if s.postgres = usesPostgres; usesPostgres && !slices.Contains(read, "DATABASE_URL") {
		if name := read.find(databaseVariable); name != "" {
			s.env = append(s.env, variable{name, "${DATABASE_URL}"})
		} else {
			s.passDatabaseParts(read)
		}
	}
	if name := read.find(redisVariable); name != "" {
		s.redis = true
		s.env = append(s.env, variable{name, "redis://127.0.0.1:${REDIS_PORT}"})
	}
}

var databasePart = regexp.MustCompile(`^(?:DATABASE|DB|POSTGRES(?:QL)?|PG)_(\w+)$`)

// libpqNames maps how projects name the parts of a connection to the variables that a run sets.
var libpqNames = map[string]string{
	"HOST": "PGHOST", "SERVER": "PGHOST", "PORT": "PGPORT", "USER": "PGUSER", "USERNAME": "PGUSER",
	"PASSWORD": "PGPASSWORD", "PASS": "PGPASSWORD", "NAME": "PGDATABASE", "DB": "PGDATABASE", "DATABASE": "PGDATABASE",
}

func (s *service) passDatabaseParts(read names) {
	before := len(s.env)
	for _, name := range read {
		if source, ok := libpqNames[capture(databasePart, name)]; ok {
			s.env = append(s.env, variable{name, "${" + source + "}"})
		}
	}
	if len(s.env) == before {
		s.notes = append(s.notes, "Each side's database is at $DATABASE_URL; pass it to the service under env if it reads another variable.")
	}
}

var procfileWeb = regexp.MustCompile("(?m)^web: *([ -_a-~]+)$")

func (p *project) procfileCommand() string {
	return strings.TrimSpace(capture(procfileWeb, p.read("Procfile")))
}
