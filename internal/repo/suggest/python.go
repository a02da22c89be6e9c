package suggest

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonManifests = []string{"pyproject.toml", "requirements.txt", "Pipfile", "setup.py", "manage.py"}

	fastAPIApp     = regexp.MustCompile(`(?m)^(\w+)(?: *: *\w+)? *= *(?:fastapi\.)?FastAPI\(`)
	flaskApp       = regexp.MustCompile(`(?m)^(\w+)(?: *: *\w+)? *= *(?:flask\.)?(?:API)?Flask\(`)
	fastAPIFactory = regexp.MustCompile(`(?m)^def (\w+)\(.*\n(?:(?:[ \t)].*)?\n)*?[ \t].*\bFastAPI\(`)
	flaskFactory   = regexp.MustCompile(`(?m)^def (\w+)\(.*\n(?:(?:[ \t)].*)?\n)*?[ \t].*\b(?:API)?Flask\(`)
	djangoApp      = regexp.MustCompile(`(?m)^(\w+) *= *get_wsgi_application\(`)
	fastAPISpec    = regexp.MustCompile(`openapi_url *= *["'](/[\w./-]+)["']`)
	lowerSetting   = regexp.MustCompile(`(?m)^    ((?:database|db|redis|postgres|admin|first_superuser)_\w+|secret_key): `)
)

// pythonApp is what a server imports.
type pythonApp struct {
	file, name string
	factory    bool
}

func pythonServices(p *project) []Guess {
	env := openPythonEnvironment(p)
	var s Guess
	if app, ok := findPythonApp(p, fastAPIApp, fastAPIFactory); ok {
		s = fastAPIService(p, env, app)
	} else if app, ok := findPythonApp(p, flaskApp, flaskFactory); ok {
		s = wsgiService(p, env, app, "Flask")
		// Flask's own commands find only app.py and wsgi.py by themselves.
		if target, root := app.locate(p); root == "" && !p.has(".flaskenv") && !p.has("app.py") && !p.has("wsgi.py") && env.mentions("flask.migrate") {
			s.set("FLASK_APP", target)
		}
	} else if app, ok := p.search(djangoApp); ok {
		s = wsgiService(p, env, pythonApp{file: app.file, name: app.value}, "Django")
	} else {
		return nil
	}
	s.seed = pythonMigration(p, env)
	s.addPackage = env.add
	s.userSeeds = pythonUserSeeds(p, env)
	read := p.variables()
	for _, setting := range p.searchAll(lowerSetting) {
		read = append(read, strings.ToUpper(setting.value))
	}
	if env.mentions("dj.database.url|django.environ") {
		read = append(read, "DATABASE_URL")
	}
	s.read = p.withPrefix(read)
	s.addDrivers(env.mentions("psycopg2?|asyncpg|pg8000"), env.mentions("mysqlclient|pymysql|aiomysql|asyncmy"))
	if s.stack == "Python (Django)" {
		s.chooseDjangoSettings(p)
	}
	if p.has(".flaskenv") {
		s.set("FLASK_DEBUG", "0")
	}
	for _, other := range env.otherInstalls {
		s.otherBuilds = append(s.otherBuilds, strings.Replace(s.build, env.install, other, 1))
	}
	return []Guess{s}
}

func findPythonApp(p *project, instance, factory *regexp.Regexp) (pythonApp, bool) {
	if app, ok := p.search(instance); ok {
		return pythonApp{file: app.file, name: app.value}, true
	}
	maker, ok := p.search(factory)
	if !ok {
		return pythonApp{}, false
	}
	if app, ok := p.search(regexp.MustCompile(`(?m)^(\w+)(?: *: *\w+)? *= *` + maker.value + `\(`)); ok {
		return pythonApp{file: app.file, name: app.value}, true
	}
	return pythonApp{file: maker.file, name: maker.value, factory: true}, true
}

// locate gives the app as module:name, and the folder to import it from when that is not the project's.
func (a pythonApp) locate(p *project) (target, root string) {
	root = path.Dir(a.file)
	for root != "." && p.has(path.Join(root, "__init__.py")) {
		root = path.Dir(root)
	}
	// A package needs no __init__.py, so also go by how the app imports its neighbours.
	top, _, _ := strings.Cut(a.file, "/")
	text, inPackage := p.read(a.file), root != path.Dir(a.file)
	if root == "." || strings.Contains(text, "from "+top+".") || (!inPackage && strings.Contains(text, "from .")) {
		root = ""
	}
	module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(a.file, root+"/"), ".py"), "/__init__")
	return strings.ReplaceAll(module, "/", ".") + ":" + a.name, root
}

func fastAPIService(p *project, env pythonEnvironment, app pythonApp) Guess {
	target, root := app.locate(p)
	start := env.python + " -m uvicorn " + shellWord(target) + " --port $PORT --no-access-log"
	if app.factory {
		start += " --factory"
	}
	if root != "" {
		start += " --app-dir " + shellWord(root)
	}
	s := Guess{stack: "Python (FastAPI)", build: env.install, start: start, servesSpec: true}
	if !env.mentions(`uvicorn|fastapi\[(standard|all)`) {
		s.build = andThen(s.build, env.add+" uvicorn")
	}
	s.ready, s.openapi = readyRoute(p.read(app.file), app.name), capture(fastAPISpec, p.read(app.file))
	return s
}

func wsgiService(p *project, env pythonEnvironment, app pythonApp, framework string) Guess {
	target, root := app.locate(p)
	if target = shellWord(target); app.factory {
		target = "'" + strings.Trim(target, "'") + "()'"
	}
	s := Guess{
		stack:      "Python (" + framework + ")",
		build:      env.install,
		start:      env.python + " -m gunicorn " + target + " --bind 127.0.0.1:$PORT --threads 8",
		ready:      readyRoute(p.read(app.file), app.name),
		servesSpec: env.mentions("apifairy|apiflask|flasgger|flask.(smorest|restx|openapi3)|drf.(spectacular|yasg)|django.ninja"),
	}
	if root != "" {
		s.start += " --pythonpath " + shellWord(root)
	}
	if !env.mentions("gunicorn") {
		s.build = andThen(s.build, env.add+" gunicorn")
	}
	return s
}

func pythonMigration(p *project, env pythonEnvironment) string {
	switch manage := p.first("manage.py", "src/manage.py"); {
	case manage != "" && strings.Contains(p.read(manage), "django"):
		return env.python + " " + manage + " migrate"
	case p.has("alembic.ini") && p.has("app/initial_data.py"):
		return andThen(env.python+" -m alembic upgrade head", env.python+" -m app.initial_data")
	case p.has("alembic.ini"):
		return env.python + " -m alembic upgrade head"
	case p.has("migrations/alembic.ini") && env.mentions("flask.migrate"):
		return env.python + " -m flask db upgrade"
	}
	return ""
}

var flaskCommand = regexp.MustCompile(`@\w+\.cli\.command\((?:["']([\w-]+)["'].*|\)\s*def (\w+))`)

// pythonUserSeeds finds Django's and Flask's commands, and scripts, that are named as if they made users.
func pythonUserSeeds(p *project, env pythonEnvironment) (seeds []string) {
	for _, file := range p.sources {
		switch name := strings.TrimSuffix(path.Base(file), ".py"); {
		case !userCommand.MatchString(name) || strings.Contains(file, " "):
		case strings.Contains(file, "management/commands/"):
			seeds = append(seeds, env.python+" manage.py "+name)
		default:
			seeds = append(seeds, env.python+" -m "+strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", "."))
		}
	}
	for _, command := range p.searchAll(flaskCommand) {
		if userCommand.MatchString(command.value) {
			seeds = append(seeds, env.python+" -m flask "+command.value)
		}
	}
	return seeds
}

// pythonEnvironment holds the commands of the project's package manager. Each keeps its virtual
// environment inside the checkout, so that base and head never share one.
type pythonEnvironment struct {
	install, add, python string
	manifests            string
	// otherInstalls are tried when install fails.
	otherInstalls []string
}

func openPythonEnvironment(p *project) pythonEnvironment {
	const python = ".venv/bin/python"
	requirements := p.first("requirements.prod.txt", "requirements-prod.txt", "requirements/production.txt", "requirements/prod.txt", "requirements.txt", "requirements/base.txt")
	env := pythonEnvironment{python: python, add: python + " -m pip install -q"}
	for _, name := range append([]string{requirements, "requirements/base.txt"}, pythonManifests...) {
		env.manifests += p.read(name) + "\n"
	}
	switch {
	case p.hasHereOrAbove("uv.lock"):
		env.install, env.add, env.python = "uv sync --frozen --no-dev", "uv pip install", "uv run --no-sync python"
		env.otherInstalls = []string{"uv sync --frozen"}
	case p.has("poetry.lock") || strings.Contains(env.manifests, "[tool.poetry"):
		env.install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root --only main"
		env.otherInstalls = []string{andThen(makeVenv, env.add+" .")}
	case p.has("Pipfile") && requirements == "":
		env.install = "PIPENV_VENV_IN_PROJECT=1 pipenv install"
	case requirements != "":
		env.install = andThen(makeVenv, env.add+" -r "+requirements)
	default:
		env.install = andThen(makeVenv, env.add+" .")
	}
	return env
}

func (e pythonEnvironment) mentions(packages string) bool {
	return regexp.MustCompile(`(?im)^[^#\n]*\b(` + packages + `)\b`).MatchString(e.manifests)
}

const makeVenv = "python3 -m venv .venv"

var (
	pythonServer = regexp.MustCompile(` -m (gunicorn|uvicorn) `)
	otherPython  = regexp.MustCompile(`(?i)requires? a different Python`)
)

// choosePython leaves it to uv to find, or fetch, a Python that the project accepts.
func (s *Guess) choosePython(t Trouble) string {
	if t.Step != Building || !otherPython.MatchString(t.Output) || !strings.Contains(s.build, makeVenv) {
		return ""
	}
	s.build = strings.Replace(s.build, makeVenv, "uv venv --seed .venv", 1)
	return "with the Python that it asks for"
}

var (
	uncompiledPackage = regexp.MustCompile(`(?i)failed (building wheel|to build)|could not build wheels|originates from the build backend`)
	pythonOfItsTime   = regexp.MustCompile(`(?m)^(?:FROM +(?:\S+/)?python:|python-|(?:requires-)?python(?:_version)? *= *"[\^~>=]*)?(3\.\d+)\b`)
)

// takeOlderPython is for pinned packages that have no wheel for the Python that is installed, and do not compile with it.
func (s *Guess) takeOlderPython(t Trouble) string {
	var declared string
	// Only some hosts read runtime.txt, so it goes stale unnoticed.
	for _, file := range []string{".python-version", "Dockerfile", "pyproject.toml", "Pipfile", "runtime.txt"} {
		declared += s.project.read(file) + "\n"
	}
	version := capture(pythonOfItsTime, declared)
	if t.Step != Building || !strings.HasPrefix(s.stack, "Python") || version == "" || !uncompiledPackage.MatchString(t.Output) || strings.Contains(s.build, "uv ") {
		return ""
	}
	// Poetry and Pipenv take an environment that is already there. The variable lets uv see pyenv's versions.
	s.build = andThen("PYENV_VERSION="+version+" uv venv --seed --python "+version+" .venv", strings.TrimPrefix(s.build, makeVenv+" && "))
	return "with Python " + version
}

var (
	missingModule = regexp.MustCompile(`No module named '(\w+)'|Error loading (\w+) (?:or psycopg )?module`)
	// optionalPackages gives the package of each module that projects leave to an extra or to their image. No
	// other name is installed, since a module's name on the index may be anyone's.
	optionalPackages = map[string]string{
		"psycopg2": "psycopg2-binary", "psycopg": "'psycopg[binary]'", "asyncpg": "asyncpg", "MySQLdb": "mysqlclient",
		"pymysql": "pymysql", "aiosqlite": "aiosqlite", "greenlet": "greenlet", "pkg_resources": "'setuptools<81'",
	}
)

func (s *Guess) addPythonPackage(t Trouble) string {
	for _, match := range slices.Backward(missingModule.FindAllStringSubmatch(t.Output, -1)) {
		name := optionalPackages[match[1]+match[2]]
		if step := s.addPackage + " " + name; name != "" && s.addPackage != "" && !strings.Contains(s.build, step) {
			s.build = andThen(s.build, step)
			return "installing " + name
		}
	}
	return ""
}
