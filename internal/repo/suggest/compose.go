package suggest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
)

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
