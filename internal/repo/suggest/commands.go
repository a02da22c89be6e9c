package suggest

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	procfileWeb     = regexp.MustCompile("(?m)^web: *([ -_a-~]+)$")
	procfileRelease = regexp.MustCompile("(?m)^release: *([ -_a-~]+)$")
	portArgument    = regexp.MustCompile(`(--port[= ]|-p |(?:--bind|-b|--listen|--addr|--http|-S)[= ]\S*:)\d{2,5}\b`)
	// setUpLine is a line of an entry script that prepares the service's data.
	setUpLine  = regexp.MustCompile(`(?m)^(?:python3? +)?((?:\./)?manage\.py +(?:\w+)(?: +--[\w-]+)*) *$`)
	folderLine = regexp.MustCompile(`(?m)^\s*mkdir +(?:-p +)?((?:\./)?\w[\w/-]*) *$`)
	harmless   = regexp.MustCompile(`(?m)^\s*#.*|/dev/\w+`)
)

// addCommands adds the commands that the repository declares, after those that its language suggests.
func (s *Guess) addCommands(d *declared) {
	p, docker := s.project, d.docker
	container := func(command string) string { return docker.start(strings.TrimSpace(docker.entrypoint + " " + command)) }
	procfile := p.read("Procfile")
	if build := s.inOwnEnvironment(docker.build()); build != s.build {
		s.otherBuilds = appendNew(s.otherBuilds, build)
	}
	if s.stack == "" {
		s.otherBuilds = appendNew(s.otherBuilds, p.install())
		next(&s.build, &s.otherBuilds)
	}
	// Declared commands expect the project's packages on PATH.
	inEnvironment := func(command string) string {
		if command != "" && p.first(pythonManifests...) != "" {
			return `export PATH="$PWD/.venv/bin:$PATH" && ` + command
		}
		return command
	}
	for _, start := range []string{strings.TrimSpace(capture(procfileWeb, procfile)), container(cmp.Or(d.command, docker.command)), docker.start(cmp.Or(d.command, docker.command))} {
		script := p.scriptOf(start)
		s.addSetUp(script)
		// A script that names absolute paths was written for the image's system, and must not run on this one.
		if script = harmless.ReplaceAllString(script, ""); start != "" && !elsewhere.MatchString(start+" "+script) && !absolutePath.MatchString(script) {
			s.otherStarts = appendNew(s.otherStarts, inEnvironment(onOwnPort(start, docker.port)))
		}
	}
	s.otherStarts = slices.DeleteFunc(s.otherStarts, func(start string) bool { return start == s.start })
	if release := capture(procfileRelease, procfile); !elsewhere.MatchString(release) {
		s.otherSeeds = appendNew(s.otherSeeds, inEnvironment(strings.TrimSpace(release)))
	}
	if s.start == "" && next(&s.start, &s.otherStarts) {
		s.todo = nil
	}
	switch {
	case s.stack != "":
	case s.start == "":
		s.build = ""
		s.todo = []string{"Set start to the command that serves on $PORT, and build to the one that must run before it."}
	case procfileWeb.MatchString(procfile):
		s.stack = "a Procfile"
	default:
		s.stack = "a Dockerfile"
	}
}

var barePip = regexp.MustCompile(`(^|&& )(python3? -m )?pip3? install`)

// inOwnEnvironment keeps a Dockerfile's pip out of the machine's Python, and adds the server that the guess starts.
func (s *Guess) inOwnEnvironment(build string) string {
	if !barePip.MatchString(build) {
		return build
	}
	build = andThen(makeVenv, ". .venv/bin/activate", build)
	if server := capture(pythonServer, s.start); server != "" {
		build = andThen(build, "pip install -q "+server)
	}
	return build
}

// install gets the packages of a project whose framework was not recognised.
func (p *project) install() string {
	var manifest packageJSON
	switch {
	case p.first(pythonManifests...) != "":
		return openPythonEnvironment(p).install
	case p.has("Gemfile"):
		return "bundle install"
	case json.Unmarshal([]byte(p.read("package.json")), &manifest) == nil:
		manager, install := nodeManager(p, manifest)
		if manifest.Scripts["build"] != "" {
			return andThen(install, manager+" run build")
		}
		return install
	}
	return ""
}

// scriptOf is the text of the shell script that a command runs, if it runs one.
func (p *project) scriptOf(command string) string {
	for _, word := range strings.Fields(command) {
		if slices.Contains(p.repo.files, path.Join(p.dir, word)) {
			if text := p.read(word); path.Ext(word) == ".sh" || shellScript.MatchString(text) {
				return text
			}
		}
	}
	return ""
}

var shellScript = regexp.MustCompile(`^#!.*\b(ba)?sh\b`)

// addSetUp takes from an entry script the folders that it makes, and Django's commands that it runs.
func (s *Guess) addSetUp(script string) {
	for _, match := range folderLine.FindAllStringSubmatch(script, -1) {
		s.folders = appendNew(s.folders, match[1])
	}
	python, _, isDjango := strings.Cut(s.seed, " manage.py ")
	var steps []string
	for _, match := range setUpLine.FindAllStringSubmatch(script, -1) {
		steps = append(steps, python+" "+match[1])
	}
	if seed := andThen(steps...); isDjango && seed != s.seed && strings.Contains(seed+" ", " migrate ") {
		s.otherSeeds, s.seed = appendNew(s.otherSeeds, s.seed), seed
	}
}

func onOwnPort(command, exposed string) string {
	command = portArgument.ReplaceAllString(command, "${1}$$PORT")
	if exposed != "" {
		command = regexp.MustCompile(`([\s:=])`+regexp.QuoteMeta(exposed)+`\b`).ReplaceAllString(command, "${1}$$PORT")
	}
	return strings.ReplaceAll(command, "0.0.0.0", "127.0.0.1")
}

// next moves on to the first of the other candidates, if there is one.
func next(current *string, others *[]string) bool {
	if len(*others) == 0 {
		return false
	}
	*current, *others = (*others)[0], (*others)[1:]
	return true
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
