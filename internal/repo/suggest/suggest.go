// Package suggest suggests a config from a repository's files. It runs none of them.
package suggest

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Suggestion is a first config for a repository.
type Suggestion struct {
	// YAML is the text of .loadgate.yml. What is left to do stands in it as comments.
	YAML string
	// Complete says that the commands are known, so that the config is worth trying as it is.
	Complete bool
	// Found describes each service, as in "Python (FastAPI) in backend".
	Found []string
}

// service is what was learnt about one service. Empty fields are left out of the config.
type service struct {
	name, dir, stack            string
	build, start, seed          string
	openapi, ready              string
	postgres, redis, servesSpec bool
	// slowStart marks a service that can need more than the default ready_timeout on a small machine.
	slowStart bool
	env       []variable
	// login is the likely login request, such as "POST /login".
	login string
	// todo is what the user must do before the config can work; notes may or may not matter.
	todo, notes []string
}

type variable struct{ name, value string }

// language recognises the services of one ecosystem.
type language struct {
	manifests  []string
	extensions []string
	// ownsNested says that a manifest below another is a module of the same build.
	ownsNested bool
	services   func(*project) []service
}

var languages = []language{
	{manifests: []string{"go.mod"}, extensions: []string{".go"}, services: goServices},
	{manifests: pythonManifests, extensions: []string{".py"}, services: pythonServices},
	{manifests: javaManifests, extensions: []string{".java", ".kt", ".properties", ".yml", ".yaml"}, ownsNested: true, services: javaServices},
	{manifests: []string{"package.json"}, extensions: []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".prisma"}, services: nodeServices},
}

const maxServices = 8

// Suggest looks for Go, Python, Java and Node services, at the root and in folders below it. When
// it finds none, the suggestion is a config to fill in. Once ctx has ended it reads no more files.
func Suggest(ctx context.Context, fsys fs.FS) Suggestion {
	repo := openRepository(ctx, fsys)
	var services []service
	for _, lang := range languages {
		for _, p := range repo.projects(lang) {
			for _, s := range lang.services(p) {
				s.dir = p.dir
				p.addSpecHints(ctx, &s)
				services = append(services, s)
			}
		}
	}
	if len(services) == 0 {
		services = []service{unknownService(ctx, repo)}
	}
	slices.SortStableFunc(services, func(a, b service) int { return cmp.Compare(a.dir, b.dir) })
	services = services[:min(len(services), maxServices)]

	suggestion := Suggestion{YAML: render(services), Complete: true}
	for _, s := range services {
		suggestion.Complete = suggestion.Complete && len(s.todo) == 0
		if s.stack != "" {
			suggestion.Found = append(suggestion.Found, strings.TrimSuffix(s.stack+" in "+s.dir, " in ."))
		}
	}
	return suggestion
}

func unknownService(ctx context.Context, repo *repository) service {
	s := service{dir: "."}
	p := &project{repo: repo, dir: "."}
	if s.start = p.procfileCommand(); s.start == "" {
		s.todo = []string{"Set start to the command that serves on $PORT, and build to the one that must run before it."}
	}
	p.addSpecHints(ctx, &s)
	return s
}

func (s service) folderName() string {
	if s.dir == "." {
		return "app"
	}
	return path.Base(s.dir)
}
