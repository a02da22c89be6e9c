package suggest

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

type packageJSON struct {
	Main            string            `json:"main"`
	PackageManager  string            `json:"packageManager"`
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`
}

func (m packageJSON) uses(packages ...string) bool {
	return slices.ContainsFunc(packages, func(name string) bool { return m.Dependencies[name]+m.DevDependencies[name] != "" })
}

var (
	nodeFrameworks = []struct{ dependency, name string }{
		{"@nestjs/core", "NestJS"}, {"fastify", "Fastify"}, {"express", "Express"}, {"koa", "Koa"}, {"@hapi/hapi", "hapi"}, {"hono", "Hono"},
	}
	nodeServer  = regexp.MustCompile(`\bcreateServer\(`)
	nodeListens = regexp.MustCompile(`\.listen\(`)
	nodeApp     = regexp.MustCompile(`(\w+)(?:: *\w+)? = (?:await )?(?:express|[Ff]astify|require\(["'](?:express|fastify)["']\))\(`)
	// supervised scripts watch files or detach, and so are not the process to measure.
	supervised     = regexp.MustCompile(`\b(nodemon|pm2|forever)\b|--watch`)
	nestSpec       = regexp.MustCompile(`SwaggerModule\.setup\(\s*["']/?([\w/-]+)["']`)
	prismaPostgres = regexp.MustCompile(`provider\s*=\s*"postgres`)
)

func nodeServices(p *project) []service {
	var manifest packageJSON
	if json.Unmarshal([]byte(p.read("package.json")), &manifest) != nil {
		return nil
	}
	stack, isServer := nodeStack(p, manifest)
	if !isServer {
		return nil
	}
	manager, install := nodeManager(p, manifest)
	s := service{stack: stack, build: install, start: nodeStart(p, manifest, manager)}
	if manifest.uses("prisma") {
		s.build, s.seed = andThen(s.build, "npx prisma generate"), "npx prisma migrate deploy"
	}
	for _, script := range []string{"migrate", "db:migrate", "migration:run"} {
		if manifest.Scripts[script] != "" {
			s.seed = manager + " run " + script
		}
	}
	if manifest.Scripts["build"] != "" {
		s.build = andThen(s.build, manager+" run build")
	}
	if app, ok := p.search(nodeApp); ok {
		s.ready = readyRoute(p.read(app.file), app.value)
	}
	if docs, ok := p.search(nestSpec); ok {
		s.openapi = "/" + strings.TrimSuffix(docs.value, "/") + "-json"
	}
	s.servesSpec = manifest.uses("@fastify/swagger", "@nestjs/swagger")

	read := p.variables()
	if s.start == "" {
		s.todo = append(s.todo, "Set start to the command that serves on $PORT.")
	} else if !s.passPort(read) && !strings.Contains(manifest.Scripts["start"], "fastify start") {
		s.todo = append(s.todo, listenOnPort)
	}
	_, prismaOnPostgres := p.search(prismaPostgres)
	s.addStores(read, prismaOnPostgres || manifest.uses("pg", "postgres", "pg-promise", "@fastify/postgres"))
	return []service{s}
}

// nodeStack tells a server from a front end or a library, which have a package.json too.
func nodeStack(p *project, manifest packageJSON) (string, bool) {
	_, listens := p.search(nodeListens)
	for _, framework := range nodeFrameworks {
		if manifest.Dependencies[framework.dependency] != "" {
			return "Node (" + framework.name + ")", listens || manifest.Scripts["start"] != ""
		}
	}
	_, creates := p.search(nodeServer)
	return "Node", creates && listens && !manifest.uses("react", "vue", "svelte", "vite", "@angular/core")
}

func nodeManager(p *project, manifest packageJSON) (manager, install string) {
	switch {
	case p.has("package-lock.json"):
		return "npm", "npm ci"
	case p.hasHereOrAbove("pnpm-lock.yaml"):
		return "pnpm", "pnpm install --frozen-lockfile"
	case p.hasHereOrAbove("yarn.lock") && (p.hasHereOrAbove(".yarnrc.yml") || cmp.Less("yarn@2", manifest.PackageManager)):
		return "yarn", "yarn install --immutable"
	case p.hasHereOrAbove("yarn.lock"):
		return "yarn", "yarn install --frozen-lockfile"
	}
	return "npm", "npm install"
}

func nodeStart(p *project, manifest packageJSON, manager string) string {
	for _, name := range []string{"start:prod", "start"} {
		if script := manifest.Scripts[name]; script != "" && !supervised.MatchString(script) {
			return manager + " run " + name
		}
	}
	if entry, ok := p.search(nodeListens); ok && strings.HasSuffix(entry.file, "js") {
		return "node " + shellWord(entry.file)
	}
	if builtEntry.MatchString(manifest.Main) {
		return "node " + manifest.Main
	}
	return ""
}

var builtEntry = regexp.MustCompile(`^[\w.][\w./-]*\.[mc]?js$`)
