package suggest

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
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
	files := slices.Concat(own, above)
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
