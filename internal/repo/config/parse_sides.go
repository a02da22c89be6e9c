package config

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// readSides reads whichever of service, services and target the config has.
func readSides(top *section) ([]Service, *Target) {
	spec, one, several, deployed := top.get("openapi"), top.get("service"), top.get("services"), top.get("target")
	given := slices.DeleteFunc([]value{one, several, deployed}, func(v value) bool { return !v.given() })
	if len(given) > 1 {
		given[1].failf("cannot be used together with %s (line %d); keep one of them", given[0].key, given[0].line)
	}
	// All three are read whichever is given, so that an unknown key in any of them is reported.
	single := one.section()
	service, services, target := readService(single), readServices(several), readTarget(deployed.section())
	switch {
	case deployed.given():
		target.OpenAPI = cmp.Or(target.OpenAPI, readOpenAPI(spec, ""))
		return nil, &target
	case several.given():
		if spec.given() {
			spec.failf("with services, each one names its own spec; move this to services.NAME.openapi")
		}
		return services, nil
	}
	if !top.reader.partial {
		single.get("start").require("under `service:`, set `start:` to the command that serves on $PORT, or set `target:` for deployed sides; `loadgate init` writes a config")
	}
	if own := single.get("openapi"); spec.given() && own.given() {
		own.failf("openapi is already set on line %d; keep one of them", spec.line)
	}
	service.OpenAPI = cmp.Or(service.OpenAPI, relativeTo(service.Dir, readOpenAPI(spec, "")))
	return []Service{service}, nil
}

func readOpenAPI(v value, dir string) string {
	text := v.text()
	switch {
	case text == "":
		return ""
	case strings.Contains(text, "://"):
		v.failf("expected a file of the repository, or a route such as /openapi.json without the host: each side serves its own spec")
		return ""
	case strings.HasPrefix(text, "/"):
		return v.route()
	}
	return v.file(dir)
}

// relativeTo restates a spec's path from the repository's root as a path from dir.
func relativeTo(dir, spec string) string {
	relative, err := filepath.Rel(dir, spec)
	if spec == "" || err != nil { // a route has no relative form
		return spec
	}
	return filepath.ToSlash(relative)
}

var serviceName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

func readServices(v value) []Service {
	var services []Service
	for _, entry := range v.entries() {
		if !serviceName.MatchString(entry.name) {
			entry.failf("a service's name is made of letters, digits, dots, - and _")
		}
		if entry.node != nil && entry.node.Value != "" {
			entry.failf("services holds a section for each name; for one service, write `service:` instead")
			continue
		}
		s := entry.section()
		service := readService(s)
		service.Name = entry.name
		if !v.reader.partial {
			s.get("start").require("set it to the command that serves on $PORT")
		}
		services = append(services, service)
	}
	return services
}

func readService(s *section) Service {
	dir := s.get("dir").file("")
	service := Service{
		Dir:          dir,
		OpenAPI:      readOpenAPI(s.get("openapi"), dir),
		Build:        s.get("build").command(),
		Start:        s.get("start").command(),
		Ready:        s.get("ready").route(),
		Seed:         s.get("seed").command(),
		Test:         s.get("test").command(),
		Env:          readEnv(s.get("env")),
		Postgres:     s.get("postgres").flag(false),
		MySQL:        s.get("mysql").flag(false),
		Needs:        readNeeds(s.get("needs")),
		BuildTimeout: s.get("build_timeout").duration(15 * time.Minute),
		ReadyTimeout: s.get("ready_timeout").duration(time.Minute),
	}
	if service.Postgres && service.MySQL {
		s.get("mysql").failf("cannot be used together with postgres, since $DATABASE_URL names one database; keep one of them")
	}
	if auth := s.get("auth"); auth.node != nil {
		if own := readAuth(auth.section()); auth.given() {
			service.Auth = &own
		}
	}
	return service
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.:-]*$`)

func readEnv(v value) map[string]string {
	var env map[string]string
	for _, entry := range v.entries() {
		if !variableName.MatchString(entry.name) {
			v.reader.fail(entry.line, v.key, "a variable's name is made of letters, digits and _, as in `LOG_LEVEL: info`")
			continue
		}
		text := entry.template()
		if entry.name == "PORT" && !strings.Contains(text, "${") {
			entry.failf("loadgate sets PORT, to a free port for each side; remove it, and have the service listen on $PORT")
		}
		env = put(env, entry.name, text)
	}
	return env
}

var needName = regexp.MustCompile(`^[A-Za-z][\w-]{0,62}$`)

func readNeeds(v value) []Need {
	var needs []Need
	nameOf := map[string]string{}
	for _, entry := range v.entries() {
		variable := Need{Name: entry.name}.PortVariable()
		if !needName.MatchString(entry.name) {
			entry.failf("a need's name starts with a letter, and is made of letters, digits, - and _")
		} else if other, taken := nameOf[variable]; taken {
			entry.failf("its port would be $%s, as is that of %s; rename one", variable, other)
		}
		nameOf[variable] = entry.name
		needs = append(needs, Need{Name: entry.name, Command: entry.require("set it to the command that listens on $PORT").command()})
	}
	return needs
}

// PortVariable names the variable in which the service finds this need's port.
func (n Need) PortVariable() string {
	return strings.ToUpper(strings.ReplaceAll(n.Name, "-", "_")) + "_PORT"
}

func readTarget(s *section) Target {
	target := Target{
		Base:        readURL(s.need("base", "set it to the URL where the target branch is deployed")),
		Head:        readHeadURL(s.need("head", "set it to the URL where the pull request is deployed, such as https://pr-{number}.example.com")),
		OpenAPI:     readOpenAPI(s.get("openapi"), ""),
		Ready:       s.get("ready").route(),
		Environment: s.get("environment").template(),
		Wait:        s.get("wait").duration(10 * time.Minute),
	}
	for _, item := range s.get("methods").items() {
		if method := item.choice(endpoint.Methods()...); method != "" {
			target.Methods = append(target.Methods, method)
		}
	}
	return target
}

func readHeadURL(v value) string {
	if v.node == nil {
		return ""
	}
	// Without quotes, YAML reads {deployment} as a mapping with one key and no value.
	keys := v.node.Content
	unquoted := len(keys) == 2 && "{"+keys[0].Value+"}" == DeploymentURL && isNull(keys[1])
	if unquoted || strings.TrimSpace(v.node.Value) == DeploymentURL {
		return DeploymentURL
	}
	return readURL(v)
}

var placeholder = regexp.MustCompile(`\$?\{[^{}]*\}`)

// readURL checks as much of a URL as can be checked before it is filled in. It never quotes one,
// since it may hold a password.
func readURL(v value) string {
	text := strings.TrimSpace(v.template())
	for _, found := range placeholder.FindAllString(text, -1) {
		if found[0] != '$' && !slices.Contains(targetPlaceholders, found) {
			v.failf("the URL has an unknown placeholder; valid: %s, ${NAME} for a secret, and %s as the whole of head", strings.Join(targetPlaceholders, ", "), DeploymentURL)
			return ""
		}
	}
	if text != "" && !strings.HasPrefix(text, "${") && !isWebURL(placeholder.ReplaceAllString(text, "1")) {
		v.failf("expected a whole URL, such as https://staging.example.com")
	}
	return strings.TrimRight(text, "/")
}

var targetPlaceholders = []string{"{number}", "{sha}"}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// put adds to a map that stays nil while it is empty.
func put[V any](m map[string]V, key string, v V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = v
	return m
}
