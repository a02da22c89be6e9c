// Package search finds a config that works for a repository with none: it builds and starts each
// guess, and mends it from the error, a bounded number of times.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/repo/suggest"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/text/format"
)

// These bound the work on each service.
const (
	mostTries  = 12
	mostBuilds = 5
)

// Request names the commit to search.
type Request struct {
	Grants sides.Grants
	Repo   *git.Repo
	Commit string
	// Head, unless nil, holds another commit that the config will be used for. Only the names of its
	// .env files are looked at.
	Head fs.FS
	// Reuse takes what an earlier search proved for the same commit.
	Reuse bool
}

// Result is what the search came to.
type Result struct {
	// Config holds the services that were seen to work or, when none was, the last guesses.
	Config string
	Works  bool
	// Found describes the services that were recognised.
	Found []string
	// Question is what could not be settled, or "". A config that works may leave one too.
	Question string
	// Tried has a line for each try, and Log the output of the failure that Question is about.
	Tried []string
	Log   string
	Notes []string
	// Started holds the folders of the config's services, and Unstarted the services that it lacks.
	Started   []string
	Unstarted []Unstarted
}

// Unstarted is a service for which no config was found.
type Unstarted struct{ Name, Dir, Question string }

// Missed lists the unstarted services that a changed file may belong to: all but those for which a service
// that did start has a nearer claim on it.
func (r Result) Missed(files []string) []Unstarted {
	claim := func(dir, file string) int {
		if dir != "." && strings.HasPrefix(file, dir+"/") {
			return len(dir)
		}
		return 0
	}
	return slices.DeleteFunc(slices.Clone(r.Unstarted), func(u Unstarted) bool {
		return !slices.ContainsFunc(files, func(file string) bool {
			return !slices.ContainsFunc(r.Started, func(dir string) bool {
				return claim(dir, file) > claim(u.Dir, file) || dir == "." && u.Dir != "." && claim(u.Dir, file) == 0
			})
		})
	})
}

// Run searches. Its error is for a fault of the machine; a search that finds nothing has none.
func Run(ctx context.Context, request Request) (Result, error) {
	tree, err := request.Repo.Tree(ctx, request.Commit)
	if err != nil {
		return Result{}, err
	}
	defer tree.Close()
	suggestion := suggest.Suggest(ctx, tree)
	for _, guess := range suggestion.Guesses {
		if request.Head != nil {
			guess.RemoveDotenv(request.Head)
		}
	}
	proof := proofOf(request, suggestion.YAML())
	if result, found := proof.read(); found && request.Reuse {
		request.Grants.Progress("using the config that an earlier run proved for this base")
		return result, nil
	}
	result, err := proveAll(ctx, request, suggestion)
	// What failed is tried again, since it may have been the network's fault or a missing tool's.
	if err == nil && result.Works && len(result.Unstarted) == len(suggestion.LeftOut) {
		proof.keep(result)
	}
	return result, err
}

func proveAll(ctx context.Context, request Request, suggestion suggest.Suggestion) (Result, error) {
	result := Result{Found: suggestion.Found()}
	working := suggest.Suggestion{LeftOut: slices.Clone(suggestion.LeftOut)}
	for _, guess := range suggestion.LeftOut {
		question := fmt.Sprintf("Only the first %d services are tried: add it to the config.", len(suggestion.Guesses))
		result.Unstarted = append(result.Unstarted, Unstarted{guess.String(), guess.Dir(), question})
	}
	for i, guess := range suggestion.Guesses {
		p := prover{Request: request, guess: guess}
		if err := p.prove(ctx); err != nil {
			return Result{}, err
		}
		result.Tried = append(result.Tried, p.tried...)
		result.Notes = append(result.Notes, guess.Notes()...)
		if result.Question == "" {
			result.Question, result.Log = p.question, p.log
		}
		if p.best != nil {
			working.Guesses, result.Started = append(working.Guesses, p.best), append(result.Started, guess.Dir())
			continue
		}
		suggestion.Guesses[i] = cmp.Or(p.stuck, guess)
		suggestion.Guesses[i].Ask(p.question)
		if p.reachesOut {
			suggestion.Guesses[i].Withhold()
		}
		working.LeftOut = append(working.LeftOut, guess)
		result.Unstarted = append(result.Unstarted, Unstarted{guess.String(), guess.Dir(), p.question})
	}
	if result.Works = len(working.Guesses) > 0; result.Works {
		suggestion = working
	}
	result.Config = suggestion.YAML()
	return result, ctx.Err()
}

// prover tries one service's guesses.
type prover struct {
	Request
	guess *suggest.Guess
	pair  *sides.Pair
	code  *routes

	// best is the last guess that was seen to work, or nil.
	best          *suggest.Guess
	tried         []string
	question, log string
	// stuckAt is the step of the failure that the question is about, once no rule could mend one.
	stuckAt *suggest.Step
	// stuck is the guess that failed there.
	stuck *suggest.Guess
	// reachesOut means that it failed there for want of another machine.
	reachesOut bool
	// lacksTables means that the present guess started, on a database with no tables.
	lacksTables bool
}

func (p *prover) prove(ctx context.Context) error {
	if !p.guess.CanStart() {
		p.question = "Which command starts the service on $PORT? Nothing in the repository says so: set it as `start`."
		return nil
	}
	cfg, err := p.guess.Config()
	if err != nil {
		return err
	}
	commits := policy.Commits{Tip: p.Commit, Base: p.Commit, Head: p.Commit}
	workspace := sides.NewWorkspace(p.Grants, &change.Change{Repo: p.Repo, Commits: commits, Settings: policy.Alone(cfg)})
	defer workspace.Close()
	p.pair = workspace.Pair("")

	for how, tries, builds := "the first guess", 0, 0; how != "" && tries < mostTries && builds < mostBuilds; tries++ {
		if cfg, err = p.guess.Config(); err != nil {
			return err
		}
		label := fmt.Sprintf("%s, %s", p.guess, how)
		p.Grants.Progress("trying " + label)
		recipe := cfg.Services[0]
		recipe.Ready = "" // a wrong route would cost the whole ready_timeout
		p.lacksTables = false
		built, err := p.pair.TryGuess(ctx, recipe)
		// A build that lacks its tool ends at once, and so does not count.
		if failure, _ := errors.AsType[*service.Failure](err); built && (failure == nil || suggest.MissingProgram(failure.Log) == "") {
			builds++
		}
		outcome := "it works"
		if err == nil {
			how, err = p.examine(ctx)
		}
		if failure, ok := errors.AsType[*service.Failure](err); ok {
			how, outcome = p.mend(failure), summary(failure)
		} else if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		p.tried = append(p.tried, label+": "+outcome)
	}
	return nil
}

var steps = map[string]suggest.Step{
	service.StageBuild: suggest.Building, service.StageSeed: suggest.Seeding,
	service.StageStart: suggest.Starting, service.StageReady: suggest.Starting, stageServe: suggest.Serving,
	service.StageNeed: suggest.Needing, stageRefuse: suggest.Refusing,
}

// mend says what it changed, or "". The question is about the first failure that no rule could mend, among
// those that got furthest, since the candidates that follow it are ever less likely.
func (p *prover) mend(failure *service.Failure) (how string) {
	step, mendable := steps[failure.Stage]
	if mendable {
		how = p.guess.Mend(suggest.Trouble{Step: step, Output: failure.Log, Ports: failure.Ports, LacksTables: p.lacksTables})
	}
	if p.best == nil && (p.stuckAt == nil || step > *p.stuckAt || !mendable) {
		p.reachesOut = reachesOut(failure)
		if p.question, p.log = ask(p.guess, failure), failure.Log; how == "" {
			p.stuckAt, p.stuck = &step, p.guess.Clone()
		}
	}
	if how == "" && mendable {
		how = p.guess.Next(step)
	}
	return how
}

var errorWords = regexp.MustCompile(`(?i)\w*(error|exception)\b.*\w|\b(fatal|panic|cannot|could not|failed|not found)\b`)

// inCheckout is the start of a path that is gone once the search has ended.
var inCheckout = regexp.MustCompile(`/\S*/checkout/`)

// wrapperNoise is what a package manager or a stack trace says after the error itself.
var wrapperNoise = regexp.MustCompile(`^\s*(npm (error|ERR!)|error Command failed|.?ELIFECYCLE|at |\[ERROR\] *($|To see|Re-run|For more|-> |\[Help))|\[ERROR\] (Worker|Shutting down|Reason: Worker)`)

// warning is a line that stopped nothing, even if it says that something failed.
var warning = regexp.MustCompile(`(?i)^\W*(npm )?warn(ing)?\b`)

// summary is a failure on one line.
func summary(failure *service.Failure) string {
	what, _, _ := strings.Cut(failure.Message, ": it must keep running")
	if said := errorLine(failure.Log); said != "" && len(failure.Ports) == 0 {
		return what + "; it said " + format.Quote(inCheckout.ReplaceAllString(said, ""))
	}
	return what
}

// errorLine picks the last line of a log that speaks of an error, or else its last.
func errorLine(log string) (picked string) {
	spoke := false
	for line := range strings.Lines(log) {
		if wrapperNoise.MatchString(line) && spoke || warning.MatchString(line) {
			continue
		}
		if line = strings.TrimSpace(line); errorWords.MatchString(line) || !spoke && line != "" {
			picked, spoke = line, errorWords.MatchString(line)
		}
	}
	return picked
}

var noNetwork = regexp.MustCompile(`(?i)network is unreachable|ENETUNREACH|ENOTFOUND|EAI_AGAIN|no such host|name resolution|could not translate host|UnknownHost|dial tcp: lookup`)

// reachesOut leaves out a build, which has the network.
func reachesOut(failure *service.Failure) bool {
	return failure.Stage != service.StageBuild && noNetwork.MatchString(failure.Log)
}

func ask(guess *suggest.Guess, failure *service.Failure) string {
	switch program := suggest.MissingProgram(failure.Log); {
	case program != "" && !strings.Contains(failure.Log, "/"+program+": "):
		return fmt.Sprintf("Can %s be installed here? %s needs it, and it is not on PATH.", format.Quote(program), guess)
	case reachesOut(failure):
		return fmt.Sprintf("What may stand in for the other machine that %s tries to reach? Guesses are tried with no network, but a run in a terminal would reach it: "+
			"point the service at a local stand-in first, under `env` or `needs`. As guessed, %s.", guess, summary(failure))
	case len(failure.Ports) > 0:
		return fmt.Sprintf("How is %s told its port? It listens on %d whatever was tried, and each side needs its own: pass $PORT in `start` or `env`.", guess, failure.Ports[0])
	case failure.Stage == service.StageBuild:
		return fmt.Sprintf("Which command builds %s? With the one guessed, %s.", guess, summary(failure))
	}
	return fmt.Sprintf("What else does %s need to run? As guessed, %s.", guess, summary(failure))
}
