// Package suggest guesses a config from a repository's files, and mends a guess from the error that
// it gave. It runs nothing, and never reads .env.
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
	// Guesses has one entry for each service, or one to fill in when none was found.
	Guesses []*Guess
	// LeftOut are services that the config does not hold, and names in a comment.
	LeftOut []*Guess
}

// Found describes each service, as in "Python (FastAPI) in backend".
func (s Suggestion) Found() (found []string) {
	for _, guess := range s.Guesses {
		if guess.stack != "" {
			found = append(found, guess.String())
		}
	}
	return found
}

// Complete reports whether the commands are known, as far as that can be told without running them.
func (s Suggestion) Complete() bool {
	return !slices.ContainsFunc(s.Guesses, func(guess *Guess) bool { return len(guess.todo) > 0 })
}

// language recognises the services of one ecosystem.
type language struct {
	manifests  []string
	extensions []string
	// ownsNested says that a manifest below another is a module of the same build.
	ownsNested bool
	services   func(*project) []Guess
}

var languages = []language{
	{manifests: []string{"go.mod"}, extensions: []string{".go"}, services: goServices},
	{manifests: pythonManifests, extensions: []string{".py"}, services: pythonServices},
	{manifests: javaManifests, extensions: []string{".java", ".kt", ".properties", ".yml", ".yaml"}, ownsNested: true, services: javaServices},
	{manifests: []string{"package.json"}, extensions: []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".prisma"}, services: nodeServices},
	{manifests: []string{"Cargo.toml"}, extensions: []string{".rs", ".toml"}, ownsNested: true, services: rustServices},
	{manifests: []string{"Gemfile"}, extensions: []string{".rb", ".ru", ".yml"}, services: rubyServices},
	{manifests: []string{"composer.json"}, extensions: []string{".php", ".yaml"}, ownsNested: true, services: phpServices},
}

const maxServices = 8

// Suggest looks for services at the root and in folders below it. The guesses go on reading fsys as
// they are mended. Once ctx has ended they read no more files.
func Suggest(ctx context.Context, fsys fs.FS) Suggestion {
	repo := openRepository(ctx, fsys)
	var guesses []*Guess
	for _, lang := range languages {
		for _, p := range repo.projects(lang) {
			for _, guess := range lang.services(p) {
				guess.project = cmp.Or(guess.project, p)
				guesses = append(guesses, &guess)
			}
		}
	}
	if len(guesses) == 0 {
		guesses = []*Guess{{project: repo.whole()}}
	}
	slices.SortStableFunc(guesses, func(a, b *Guess) int { return cmp.Compare(a.project.dir, b.project.dir) })
	guesses, leftOut := guesses[:min(len(guesses), maxServices)], guesses[min(len(guesses), maxServices):]
	for _, guess := range guesses {
		declared := guess.project.readDeclared(ctx)
		guess.addCommands(declared)
		guess.addSettings(declared)
		guess.addSpecHints(ctx, declared)
		guess.RemoveDotenv(fsys)
		guess.expectDotenv()
		if slices.Contains(guess.todo, listenOnPort) {
			guess.editPort(`[1-9]\d{3,4}`, listenCall)
		}
	}
	return Suggestion{guesses, leftOut}
}

func (s *Guess) String() string { return strings.TrimSuffix(s.stack+" in "+s.project.dir, " in .") }

// Dir is the service's folder.
func (s *Guess) Dir() string { return s.project.dir }

func (s *Guess) folderName() string {
	if s.project.dir == "." {
		return "app"
	}
	return path.Base(s.project.dir)
}
