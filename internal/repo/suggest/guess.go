package suggest

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// The run's own variables for what a throwaway service must be given, but need not keep.
const (
	ThrowawayPassword = "${THROWAWAY_PASSWORD}"
	throwawaySecret   = "${THROWAWAY_SECRET}"
)

// The throwaway user.
const (
	UserName  = "loadgate"
	UserEmail = "loadgate@example.com"
)

// Guess is the best config known for one service, with the candidates that have not been tried.
type Guess struct {
	project     *project
	name, stack string

	build, start, seed                   string
	otherBuilds, otherStarts, otherSeeds []string
	// dotenvs are removed, emptied are made anew, and then before is run, ahead of the build. folders are made after it.
	dotenvs, emptied, before, folders []string
	// copied are the examples that before makes files of settings from.
	copied []string
	// mode holds assignments for the start alone, since a build in production mode lacks its tools.
	mode string
	// addPackage is the command that installs one more Python package.
	addPackage string
	// createUser is a command that makes the first users, after the seed, and userSeeds are others that may.
	createUser string
	userSeeds  []string
	helpers    []helper

	openapi, ready string
	// drivers are the database servers that the manifest has a client for, and database the one in use.
	drivers           []string
	database          string
	redis, servesSpec bool
	// buildsOnTables marks a service whose compiler checks its queries against the database.
	buildsOnTables bool
	// slowStart marks a service that can need more than the default ready_timeout on a small machine.
	slowStart bool
	env       []variable
	// read are the variables that the code or the repository's files name.
	read     names
	hasAdmin bool
	django   djangoSettings
	auth     config.Auth

	// todo is what the user must do before the config can work; notes may or may not matter.
	todo, notes []string
	// mended holds the changes that were made, so that none is made twice.
	mended []string
	// portTries counts the variables that were tried for the port.
	portTries int
}

// helper is a program that is built if a seed runs it, since a seed has no network to build with.
type helper struct{ program, build string }

type variable struct{ name, value string }

// CanStart reports whether there is a command to try.
func (s *Guess) CanStart() bool { return s.start != "" }

// HasAdmin reports whether the config makes a first user, with UserName, UserEmail and ThrowawayPassword.
func (s *Guess) HasAdmin() bool { return s.hasAdmin }

// Ready is the likeliest route to tell that the service is ready, or "".
func (s *Guess) Ready() string { return s.ready }

// Seen is what a running service showed of itself.
type Seen struct {
	Ready string
	// Spec is the file or the route of its OpenAPI document, or "".
	Spec string
	Auth config.Auth
}

// Confirm replaces what was only guessed by what was seen.
func (s *Guess) Confirm(seen Seen) {
	s.ready, s.auth, s.todo = seen.Ready, seen.Auth, nil
	if strings.HasPrefix(seen.Spec, "/") || strings.HasPrefix(s.openapi, "/") {
		s.openapi = seen.Spec
	}
	if seen.Spec != "" {
		s.notes = slices.DeleteFunc(s.notes, func(note string) bool { return note == noSpec })
	}
}

// Clone is a copy that later changes leave alone.
func (s *Guess) Clone() *Guess {
	clone := *s
	clone.env, clone.notes = slices.Clone(s.env), slices.Clone(s.notes)
	return &clone
}

// Ask puts a question at the top of the service's config, in place of any other.
func (s *Guess) Ask(question string) { s.todo = []string{question} }

// Withhold keeps the start command out of the config, which then cannot be run until someone has read the question.
func (s *Guess) Withhold() {
	s.todo, s.start = append(s.todo, "Then set start to: "+strings.Join(strings.Fields(s.startCommand()), " ")), ""
}

// Notes say what the guess had to leave out.
func (s *Guess) Notes() []string {
	return slices.DeleteFunc(slices.Clone(s.notes), func(note string) bool { return note == noSpec })
}

// set gives a variable its value, and reports whether that is a change.
func (s *Guess) set(name, value string) bool {
	i := slices.IndexFunc(s.env, func(v variable) bool { return v.name == name })
	if i < 0 {
		s.env = append(s.env, variable{name, value})
		return true
	}
	changed := s.env[i].value != value
	s.env[i].value = value
	return changed
}

func (s *Guess) isSet(name string) bool {
	return slices.ContainsFunc(s.env, func(v variable) bool { return v.name == name })
}

func (s *Guess) buildCommand() string {
	withArguments := func(command string, arguments []string) string {
		if len(arguments) == 0 {
			return ""
		}
		return command + " " + strings.Join(arguments, " ")
	}
	build := s.onTables(s.build)
	for _, h := range s.helpers {
		if strings.Contains(s.seed+s.createUser+s.start, h.program) {
			build = andThen(build, h.build)
		}
	}
	return andThen(withArguments("rm -f", slices.Concat(s.dotenvs, s.emptied)), withArguments("touch", s.emptied), andThen(s.before...), build, s.wrapDjangoSettings(), withArguments("mkdir -p", s.folders))
}

func (s *Guess) startCommand() string {
	if s.start == "" {
		return ""
	}
	return strings.TrimSpace(s.mode + " " + s.start)
}
