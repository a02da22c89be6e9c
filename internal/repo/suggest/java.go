package suggest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	javaManifests = []string{"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}

	springApplication = regexp.MustCompile(`(?m)^@SpringBootApplication\b`)
	springProperty    = regexp.MustCompile(`(?m)^ *([\w.-]+) *[=:] *(.*?) *$`)
	springDefault     = regexp.MustCompile(`\$\{[\w.-]+:([^}]*)\}`)
	plainRoute        = regexp.MustCompile(`^(/[\w.-]+)+$`)
	otherDatabase     = regexp.MustCompile(`h2|hsql|derby|sqlite|mysql|mariadb`)
)

// javaServices falls back on the machine's Maven or Gradle, since a wrapper may lack its jar or be unable to download.
func javaServices(p *project) []Guess {
	services := findJavaServices(p)
	for i, s := range services {
		if build := withoutWrapper.Replace(s.build); build != s.build {
			services[i].otherBuilds = []string{build}
		}
	}
	return services
}

var withoutWrapper = strings.NewReplacer("./mvnw", "mvn", "./gradlew", "gradle")

func findJavaServices(p *project) []Guess {
	var modules []string
	for _, app := range p.searchAll(springApplication) {
		if module, _, ok := strings.Cut(app.file, "src/main/"); ok && !asideFolder.MatchString(module) && !strings.Contains(module, " ") {
			modules = appendNew(modules, path.Clean(module))
		}
	}
	var services []Guess
	apart := standApart(p, modules)
	for _, module := range modules {
		services = append(services, springService(p, module, apart))
	}
	if len(services) > 0 {
		return services
	}
	switch manifests, out := javaBuildFiles(p, "."), javaOutput(p); {
	case strings.Contains(manifests, "io.quarkus"):
		return []Guess{{
			stack: "Java (Quarkus)", build: javaBuild(p, ".", "assemble"), servesSpec: strings.Contains(manifests, "openapi"),
			start: "java -Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port=$PORT -jar " + strings.TrimSuffix(out, "/libs") + "/quarkus-app/quarkus-run.jar",
		}}
	case p.has("src/main") && !strings.Contains(manifests, "android"):
		return []Guess{{stack: "Java", build: javaBuild(p, ".", "assemble"), start: "java -jar " + out + "/*.jar", todo: []string{listenOnPort}}}
	}
	return nil
}

// standApart reports whether the modules are several services that share no other. Each then gets its own folder
// as dir, and so only its own routes. Beside a library it keeps the root, so that the library's build file counts.
func standApart(p *project, modules []string) bool {
	return len(modules) > 1 && !slices.Contains(modules, ".") && !slices.ContainsFunc(p.sources, func(file string) bool {
		module, _, isMain := strings.Cut(file, "src/main/")
		return isMain && !slices.Contains(modules, path.Clean(module))
	})
}

func javaBuildFiles(p *project, module string) string {
	var text strings.Builder
	for _, name := range javaManifests {
		text.WriteString(p.read(path.Join(module, name)))
	}
	return text.String()
}

func javaOutput(p *project) string {
	if p.has("pom.xml") {
		return "target"
	}
	return "build/libs"
}

func javaBuild(p *project, module, gradleTask string) string {
	if p.has("pom.xml") {
		command := cmp.Or(p.first("./mvnw"), "mvn") + " -q -B -DskipTests package"
		if module != "." {
			command += " -am -pl " + module
		}
		return command
	}
	if module != "." {
		gradleTask = ":" + strings.ReplaceAll(module, "/", ":") + ":" + gradleTask
	}
	return cmp.Or(p.first("./gradlew"), "gradle") + " --no-daemon -q " + gradleTask
}

func springService(p *project, module string, apart bool) Guess {
	manifests, settings := javaBuildFiles(p, module), springSettings(p, module)
	archive := "*.jar"
	if strings.Contains(manifests, "<packaging>war<") {
		archive = "*.war"
	}
	s := Guess{
		stack:     "Java (Spring Boot)",
		slowStart: true,
		build:     javaBuild(p, module, "bootJar"),
		start:     "java -jar " + path.Join(module, javaOutput(p), archive) + " --server.address=127.0.0.1 --server.port=$PORT",
	}
	if module != "." {
		s.name = path.Base(module)
	}
	if apart {
		s.project, s.start = p.part(module), strings.Replace(s.start, "-jar "+module+"/", "-jar ", 1)
		s.build = "(cd " + strings.Repeat("../", strings.Count(module, "/")) + ".. && " + s.build + ")"
	}
	context := settings.route("server.servlet.context-path", settings.route("spring.webflux.base-path", ""))
	// Spring Security may guard the health route, and a management port moves it.
	if strings.Contains(manifests, "starter-actuator") && !strings.Contains(manifests, "security") && settings["management.server.port"] == "" {
		s.ready = context + settings.route("management.endpoints.web.base-path", "/actuator") + "/health"
	}
	if settings["management.server.port"] != "" {
		s.start += " --management.server.address=127.0.0.1 --management.server.port=0"
	}
	if strings.Contains(manifests, "springdoc") {
		s.openapi = context + settings.route("springdoc.api-docs.path", "/v3/api-docs")
	}
	if strings.Contains(manifests, "starter-data-redis") {
		s.read = append(p.variables(), "SPRING_DATA_REDIS_HOST", "SPRING_DATA_REDIS_PORT", "SPRING_REDIS_HOST", "SPRING_REDIS_PORT")
	}
	chosen := settings["spring.datasource.url"] + settings["spring.profiles.active"]
	if strings.Contains(manifests, "org.postgresql") && !otherDatabase.MatchString(chosen) && (chosen != "" || !strings.Contains(manifests, "h2database")) {
		s.database = postgres
		s.env = append(s.env,
			variable{"SPRING_DATASOURCE_URL", "jdbc:postgresql://${PGHOST}:${PGPORT}/${PGDATABASE}"},
			variable{"SPRING_DATASOURCE_USERNAME", "${PGUSER}"},
			variable{"SPRING_DATASOURCE_PASSWORD", "${PGPASSWORD}"})
	} else if scheme := urlScheme.FindString(springDefault.ReplaceAllString(settings["spring.datasource.url"], "$1")); standIn(capture(urlScheme, scheme)) == mysql {
		s.database = mysql
		s.env = append(s.env,
			variable{"SPRING_DATASOURCE_URL", s.databaseURLWith(scheme)},
			variable{"SPRING_DATASOURCE_USERNAME", "${MYSQL_USER}"},
			variable{"SPRING_DATASOURCE_PASSWORD", "${MYSQL_PASSWORD}"})
	}
	return s
}

// settings holds Spring's properties by their dotted names.
type settings map[string]string

func springSettings(p *project, module string) settings {
	found := settings{}
	base := path.Join(module, "src/main/resources/application")
	found.read(p, base)
	for profile := range strings.SplitSeq(springDefault.ReplaceAllString(found["spring.profiles.active"], "$1"), ",") {
		found.read(p, base+"-"+strings.TrimSpace(profile))
	}
	return found
}

func (s settings) read(p *project, base string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(p.read(base+".yml")+p.read(base+".yaml")), &document) == nil && len(document.Content) > 0 {
		s.flatten("", document.Content[0])
	}
	for _, match := range springProperty.FindAllStringSubmatch(p.read(base+".properties"), -1) {
		s[match[1]] = match[2]
	}
}

func (s settings) flatten(name string, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		s[strings.ReplaceAll(name[min(1, len(name)):], "contextPath", "context-path")] = node.Value
	}
	for i := 1; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		s.flatten(name+"."+node.Content[i-1].Value, node.Content[i])
	}
}

// route reads a path with no trailing slash, taking the default of ${NAME:default}.
func (s settings) route(name, fallback string) string {
	route := strings.TrimSuffix(springDefault.ReplaceAllString(s[name], "$1"), "/")
	if s[name] == "" || (route != "" && !plainRoute.MatchString(route)) {
		return fallback
	}
	return route
}
