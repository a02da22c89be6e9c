package suggest

import (
	"cmp"
	"encoding/json"
	"maps"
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
	Prisma          struct {
		Seed string `json:"seed"`
	} `json:"prisma"`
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
	supervised     = regexp.MustCompile(`\b(nodemon|pm2|forever|nx serve|ts-node-dev|tsx watch)\b|--watch`)
	nestSpec       = regexp.MustCompile(`SwaggerModule\.setup\(\s*["']/?([\w/-]+)["']`)
	fastifySpec    = regexp.MustCompile(`\broutePrefix: *["']((?:/[\w-]+)+)["']`)
	prismaProvider = regexp.MustCompile(`provider\s*=\s*"(postgres|mysql)`)
	// rebuilding is a start script that first builds again.
	rebuilding   = regexp.MustCompile(`^(?:(?:npm run|yarn|pnpm(?: run)?) build|tsc) *&& *(node [\w./ -]+)$`)
	outputFolder = regexp.MustCompile(`"(?:outputPath|outDir)": *"(?:\./)?(\w[\w/-]*)"`)
)

func nodeServices(p *project) []Guess {
	var manifest packageJSON
	if json.Unmarshal([]byte(p.read("package.json")), &manifest) != nil {
		return nil
	}
	stack, isServer := nodeStack(p, manifest)
	if !isServer {
		return nil
	}
	manager, install := nodeManager(p, manifest)
	s := Guess{stack: stack, build: install, mode: "NODE_ENV=production", otherStarts: nodeStarts(p, manifest, manager)}
	next(&s.start, &s.otherStarts)
	if manifest.uses("prisma") {
		s.build, s.seed = andThen(s.build, "npx prisma generate"), "npx prisma migrate deploy"
		s.otherSeeds = []string{"npx prisma db push --skip-generate"}
		s.set("CHECKPOINT_DISABLE", "1")
	}
	s.addNodeSeeds(manifest, manager)
	if manifest.Scripts["build"] != "" {
		s.build = andThen(s.build, manager+" run build")
	} else if manifest.uses("@nestjs/cli") {
		s.build = andThen(s.build, "npx nest build")
	}
	// A lock file may be out of date, or hold what this machine cannot install.
	s.otherBuilds = []string{strings.Replace(strings.ReplaceAll(s.build, manager+" run", "npm run"), install, "npm install --legacy-peer-deps", 1)}
	if app, ok := p.search(nodeApp); ok {
		s.ready = readyRoute(p.read(app.file), app.value)
	}
	if docs, ok := p.search(nestSpec); ok {
		s.openapi = "/" + strings.TrimSuffix(docs.value, "/") + "-json"
	}
	if docs, ok := p.search(fastifySpec); ok && manifest.uses("@fastify/swagger-ui") {
		s.openapi = docs.value + "/json"
	}
	s.servesSpec = manifest.uses("@fastify/swagger", "@nestjs/swagger")

	read := p.variables()
	if s.start == "" {
		s.todo = append(s.todo, "Set start to the command that serves on $PORT.")
	} else if !s.passPort(read) && !strings.Contains(manifest.Scripts["start"], "fastify start") {
		s.todo = append(s.todo, listenOnPort)
	}
	provider, _ := p.search(prismaProvider)
	s.read = read
	s.addDrivers(provider.value == postgres || manifest.uses("pg", "postgres", "pg-promise", "@fastify/postgres"),
		provider.value == mysql || manifest.uses("mysql", "mysql2", "mariadb", "@fastify/mysql"))
	return []Guess{s}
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

// nodeStarts lists the ways to start the service, the likeliest first.
func nodeStarts(p *project, manifest packageJSON, manager string) (starts []string) {
	for _, name := range []string{"start:prod", "start"} {
		if script := manifest.Scripts[name]; script != "" && !supervised.MatchString(script) {
			starts = append(starts, cmp.Or(capture(rebuilding, script), manager+" run "+name))
		}
	}
	if watched := capture(watchedEntry, manifest.Scripts["start"]); watched != "" {
		starts = append(starts, "node "+watched)
	}
	entry, listens := p.search(nodeListens)
	if listens && strings.HasSuffix(entry.file, "js") {
		starts = appendNew(starts, "node "+shellWord(entry.file))
	}
	if builtEntry.MatchString(manifest.Main) {
		starts = appendNew(starts, "node "+manifest.Main)
	}
	if folder := capture(outputFolder, p.read("project.json")+p.read("tsconfig.json")); folder != "" && strings.HasSuffix(entry.file, ".ts") {
		built := strings.TrimSuffix(entry.file, ".ts") + ".js"
		starts = appendNew(starts, "node "+shellWord(folder+"/"+strings.TrimPrefix(built, "src/")))
		starts = appendNew(starts, "node "+shellWord(folder+"/"+built))
	}
	return starts
}

var watchedEntry = regexp.MustCompile(`^(?:nodemon|node --watch) ([\w.][\w./-]*(?:\.[mc]?js|/www))$`)

var builtEntry = regexp.MustCompile(`^[\w.][\w./-]*\.[mc]?js$`)

var (
	migrationScript = regexp.MustCompile(`^((db|prisma|typeorm|knex|sequelize)[:-])?(migrate|migrations?[:-](run|up))([:-](up|latest|deploy|prod))?$`)
	nodeMigrators   = []struct{ dependency, command string }{
		{"sequelize-cli", "npx sequelize-cli db:migrate"}, {"knex", "npx knex migrate:latest"},
		{"drizzle-kit", "npx drizzle-kit push --force"}, {"node-pg-migrate", "npx node-pg-migrate up"},
	}
)

// addNodeSeeds prefers the project's own script for migrations, unless that is Prisma's, which may ask questions.
func (s *Guess) addNodeSeeds(manifest packageJSON, manager string) {
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		switch script := manager + " run " + name; {
		case userCommand.MatchString(name):
			s.userSeeds = append(s.userSeeds, script)
		case !migrationScript.MatchString(name):
		case s.seed == "":
			s.seed = script
		default:
			s.otherSeeds = append(s.otherSeeds, script)
		}
	}
	for _, migrator := range nodeMigrators {
		if manifest.uses(migrator.dependency) {
			s.otherSeeds = append(s.otherSeeds, migrator.command)
		}
	}
	if manifest.Prisma.Seed != "" {
		s.userSeeds = append(s.userSeeds, "npx prisma db seed")
	}
}
