package suggest

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// declared is what a repository says of how its service is run, outside its code.
type declared struct {
	docker dockerfile
	// command and health are compose's, for the service's own container.
	command, health string
	// compose holds that container's variables, and example those of .env.example and its kin.
	compose, example map[string]string
	// images run beside the service in production, and testImages in development or CI.
	images, testImages []string
	// hosts are the names by which containers reach each other.
	hosts []string
	// problems name the files that could not be read, and why.
	problems []string
}

var (
	composeFile   = regexp.MustCompile(`(?i)(^|/)((docker-)?compose[\w.-]*|[\w-]*compose/[\w.-]+)\.ya?ml$`)
	exampleFile   = regexp.MustCompile(`(?i)^(\.?env[._-](example|sample|template|dist|defaults)|\.?(example|sample)\.env)$`)
	dockerName    = regexp.MustCompile(`(?i)(^|[/.])(docker|container)file(\.[\w-]+)?$`)
	notProduction = regexp.MustCompile(`(?i)\b(dev|develop|development|test|tests|e2e|ci|debug|override)\b`)
	deployFolder  = regexp.MustCompile(`(?i)^(docker[\w-]*|compose|deploy\w*|packaging|contrib|scripts|infra|ops|containers?)/`)
)

func (p *project) readDeclared(ctx context.Context) *declared {
	d := &declared{}
	for _, file := range p.nearby(func(name string) bool { return exampleFile.MatchString(name) }) {
		if d.example == nil {
			d.try(p, file, func(text string) error {
				values, err := dotenv.UnmarshalWithLookup(neverFailing(text), unset)
				if err == nil {
					d.example = values
				}
				return err
			})
		}
	}
	const mostComposeFiles = 4
	files := p.nearby(composeFile.MatchString)
	for _, file := range files[:min(len(files), mostComposeFiles)] {
		if d.compose == nil {
			d.try(p, file, func(text string) error { return d.readCompose(ctx, p, file, text) })
		}
	}
	if files := p.nearby(dockerName.MatchString); len(files) > 0 {
		d.try(p, files[0], func(text string) error {
			d.docker = parseDockerfile(text)
			return nil
		})
	}
	d.readWorkflows(p.repo)
	return d
}

// nearby lists the regular files that may describe the project's deployment, the likeliest first: those
// in its folder or a folder for deploying, and then those at the repository's root.
func (p *project) nearby(matches func(name string) bool) []string {
	var own, above []string
	for _, file := range p.repo.files {
		name, inside := strings.CutPrefix(file, p.dir+"/")
		inside = inside || p.dir == "."
		switch {
		case inside && (!strings.Contains(name, "/") || deployFolder.MatchString(name)) && matches(name):
			own = append(own, file)
		case !inside && !strings.Contains(file, "/") && !dockerName.MatchString(file) && matches(file):
			above = append(above, file)
		}
	}
	files := append(own, above...)
	forProduction := slices.DeleteFunc(slices.Clone(files), notProduction.MatchString)
	return append(forProduction, slices.DeleteFunc(files, func(file string) bool { return !notProduction.MatchString(file) })...)
}

// try hands a file's text to parse, and notes why if that cannot be done.
func (d *declared) try(p *project, file string, parse func(text string) error) {
	if info, err := fs.Stat(p.repo.fsys, file); err == nil && info.Size() > maxFileBytes {
		d.problems = append(d.problems, fmt.Sprintf("%s was not read: it is over the limit of %d KB.", file, maxFileBytes>>10))
		return
	}
	data, err := fs.ReadFile(p.repo.fsys, file)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		d.problems = append(d.problems, fmt.Sprintf("%s was not read: %v.", file, err))
	} else if err := parse(string(data)); err != nil {
		// The parser's own words may quote a key from the file.
		d.problems = append(d.problems, strings.TrimSuffix(file+" was not read: its syntax is wrong at "+errorLine.FindString(err.Error()), " at ")+".")
	}
}

var (
	errorLine = regexp.MustCompile(`line \d+`)
	// required is ${NAME:?message}, which would fail the whole file for a variable that a guess never has.
	required = regexp.MustCompile(`\$\{(\w+):?\?[^}]*\}`)
	// defaulted is ${NAME-default}, whose default counts only when NAME is unset.
	defaulted = regexp.MustCompile(`\$\{(\w+)-`)
)

// unset answers every variable with nothing, so that none comes from this process's environment.
func unset(string) (string, bool) { return "", true }

// neverFailing rewrites the references that depend on whether a variable is set.
func neverFailing(text string) string {
	return defaulted.ReplaceAllString(required.ReplaceAllString(text, "$${$1}"), "$${$1:-")
}

// readCompose follows no env_file, include or extends, so that nothing but this one text is read.
func (d *declared) readCompose(ctx context.Context, p *project, file, text string) (err error) {
	// The loader takes shapes on trust that its schema, which older files do not meet, would have checked.
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	details := types.ConfigDetails{Environment: types.Mapping{}, ConfigFiles: []types.ConfigFile{{Filename: file, Content: []byte(composeVersion.ReplaceAllString(text, ""))}}}
	model, err := loader.LoadModelWithContext(ctx, details, func(o *loader.Options) {
		o.SetProjectName("guess", true)
		o.SkipValidation, o.SkipInterpolation, o.SkipNormalization, o.SkipDefaultValues = true, true, true, true
		o.SkipExtends, o.SkipInclude, o.SkipResolveEnvironment, o.ResolvePaths = true, true, true, false
	})
	if err != nil {
		return err
	}
	var parsed struct {
		Services map[string]container `yaml:"services"`
	}
	if err := loader.Transform(model, &parsed); err != nil {
		return err
	}
	own, bestScore := "", 0
	for _, name := range slices.Sorted(maps.Keys(parsed.Services)) {
		d.hosts = append(d.hosts, name)
		if score := parsed.Services[name].likeness(p, name); score > bestScore {
			own, bestScore = name, score
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parsed.Services)) {
		switch c := parsed.Services[name]; {
		case name == own || c.Build != nil || c.Image == "" || c.Image == parsed.Services[own].Image:
		case own == "" || notProduction.MatchString(file) || len(c.Profiles) > 0:
			d.testImages = append(d.testImages, d.substitute(c.Image))
		default:
			d.images = append(d.images, d.substitute(c.Image))
		}
	}
	if own != "" {
		d.adopt(parsed.Services[own])
	}
	return nil
}

// composeVersion is obsolete, and would have the loader print a warning.
var composeVersion = regexp.MustCompile(`(?m)^version:.*$`)

// container is the part of a compose service that a guess uses. The rest may still hold ${NAME} where
// a number belongs.
type container struct {
	Image       string                  `yaml:"image"`
	Build       *composeBuild           `yaml:"build"`
	Command     types.ShellCommand      `yaml:"command"`
	Environment types.MappingWithEquals `yaml:"environment"`
	Profiles    []string                `yaml:"profiles"`
	Healthcheck struct {
		Test types.HealthCheckTest `yaml:"test"`
	} `yaml:"healthcheck"`
}

type composeBuild struct {
	Context    string `yaml:"context"`
	Dockerfile string `yaml:"dockerfile"`
}

var helperName = regexp.MustCompile(`(?i)worker|celery|beat|cron|migrat|prestart|init|setup|test|front|client|proxy`)

// likeness is above zero for a container that may be the project's service.
func (c container) likeness(p *project, name string) (score int) {
	if standIn(c.Image) != "" {
		return 0
	}
	if c.Build != nil {
		score += 4
		if p.dir != "." && strings.Contains(c.Build.Context+"/"+c.Build.Dockerfile, p.dir) {
			score += 8
		}
	}
	if image := capture(imageName, c.Image); image != "" && strings.EqualFold(image, p.name()) {
		score += 6
	}
	for variable := range c.Environment {
		if p.mentions(variable) {
			score += 4
			break
		}
	}
	if helperName.MatchString(name) {
		score /= 3
	}
	return score
}

var manifestName = regexp.MustCompile(`(?m)^module \S*?([\w.-]+?)(?:/v\d+)?$|^\s*"?name"? *[=:] *"(?:[@\w-]+/)?([\w.-]+)"`)

// name is what the project's manifest calls it, which a published image is usually named after.
func (p *project) name() string {
	return capture(manifestName, p.read(p.first("go.mod", "pyproject.toml", "Cargo.toml", "composer.json", "package.json")))
}

func (d *declared) adopt(c container) {
	d.compose = map[string]string{}
	for name, value := range c.Environment {
		d.compose[name] = d.substitute(*cmp.Or(value, new("${"+name+"}")))
	}
	d.command, d.health = d.substitute(joinWords(c.Command)), d.substitute(strings.Join(c.Healthcheck.Test, " "))
}

// substitute fills in ${NAME} from the example file, where compose would from .env.
func (d *declared) substitute(text string) string {
	text, _ = template.Substitute(neverFailing(text), func(name string) (string, bool) { return d.example[name], true })
	return text
}

// readWorkflows adds the images of GitHub Actions' service containers.
func (d *declared) readWorkflows(repo *repository) {
	const folder, mostFiles = ".github/workflows", 40
	entries, _ := fs.ReadDir(repo.fsys, folder)
	for _, entry := range entries[:min(len(entries), mostFiles)] {
		var workflow struct {
			Jobs map[string]struct {
				Services map[string]struct{ Image string }
			}
		}
		if entry.Type().IsRegular() {
			_ = yaml.Unmarshal([]byte(repo.read(path.Join(folder, entry.Name()))), &workflow) // what it did read serves
		}
		for _, job := range workflow.Jobs {
			for _, service := range job.Services {
				d.testImages = append(d.testImages, service.Image)
			}
		}
	}
}
