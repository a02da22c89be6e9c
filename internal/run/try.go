package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Trial is what came of trying a config.
type Trial struct {
	// Spec says where the OpenAPI document was found, and is empty when none was.
	Spec       string
	Operations []TrialOperation
	LeftOut    []report.LeftOut
	Notes      []string
	Servers    []TrialServer
}

// TrialServer is a database server that was made for a service.
type TrialServer struct {
	Service string
	// Name is "postgres" or "mysql", as in the config.
	Name string
	// Used says that the service connected to it.
	Used bool
	// SQLite names the files that the service uses beside it, or in its place.
	SQLite []string
}

// TrialOperation is one operation that was sent. Problem is empty when it succeeded.
type TrialOperation struct {
	Service string
	endpoint.Endpoint
	Problem, Remedy string
}

// Try builds and starts head with the config, and sends each operation of its spec as a run's
// validation would. A failure to build or start is a *service.Failure.
func Try(ctx context.Context, options Options, cfg config.Config) (Trial, error) {
	repo, err := git.Open(ctx, options.Repo)
	if err != nil {
		return Trial{}, err
	}
	head := cmp.Or(options.Head, "HEAD")
	commits, err := policy.Resolve(ctx, repo, head, head)
	if err != nil {
		return Trial{}, err
	}
	w := sides.NewWorkspace(options.grants(redact.New()), &change.Change{Repo: repo, Commits: commits, Settings: policy.Alone(cfg)})
	defer w.Close()
	w.KeepsHead = w.Scope == ""

	var trial Trial
	facts := &state.Run{Seed: options.seed()}
	for _, u := range w.Change.Settings.Units {
		pair := w.Pair(u.Name)
		err := tryService(ctx, facts, pair, &trial)
		if err == nil && (u.Head.Postgres || u.Head.MySQL) {
			trial.Servers = append(trial.Servers, triedServer(ctx, pair))
		}
		pair.Close()
		if failure, ok := errors.AsType[*service.Failure](err); ok {
			return trial, failure
		} else if err != nil {
			return trial, errors.New(state.StopFor(err, w.Redactor).Reason)
		}
	}
	trial.Notes = slices.Concat(trial.Notes, facts.Notes, w.TakeLog().Notes)
	return trial, nil
}

func tryService(ctx context.Context, facts *state.Run, pair *sides.Pair, trial *Trial) error {
	if err := pair.Up(ctx); err != nil {
		return err
	}
	chosen := pair.Everything(ctx, true)
	if chosen.Err != nil {
		return chosen.Err
	}
	facts.Note(chosen.Warnings...)
	if spec := pair.HeadSpec; spec != nil {
		trial.Spec = spec.Source
		trial.Notes = append(trial.Notes, spec.Warnings...)
	}
	s := &state.Service{Name: pair.Name}
	if s.Adopt(chosen.Result, true); len(s.Picks) == 0 {
		return nil
	}

	if err := scaffold(ctx, s, pair); err != nil && s.Plan == nil {
		return err
	}
	// Planned as new, they go to head alone. No measurement follows, so a 5xx is a problem here too.
	markNew(s.Plan, false)
	for at := (pipeline.State{}); !s.Validated; at.Repairs++ {
		if err := validateScript(ctx, s, pair, facts.Seed, repairs{allowed: at.CanRepair()}); err != nil {
			return err
		}
		if s.Validation != nil {
			s.Plan.Repair(*s.Validation)
			s.Validation = nil
		}
	}
	if pair.Died() {
		how, _ := pair.HeadSide.Exited()
		return &service.Failure{Stage: service.StageStart, Message: "the service " + how + " on its first requests", Log: pair.HeadSide.LogTail()}
	}
	if err := checkHandlersRun(ctx, s, pair, facts.Seed); err != nil {
		return err
	}
	trial.LeftOut = append(trial.LeftOut, s.LeftOut...)
	for _, op := range s.Plan.Operations {
		tried := TrialOperation{Service: s.Name, Endpoint: op.Endpoint}
		if op.Problem != nil {
			tried.Problem, tried.Remedy = op.Problem.Message, op.Problem.Remedy
		}
		trial.Operations = append(trial.Operations, tried)
	}
	return nil
}

func markNew(plan *traffic.Plan, isNew bool) {
	for i := range plan.Operations {
		plan.Operations[i].New = isNew
	}
}

// checkHandlersRun gives a Problem to each operation whose success is only a login page or the like, as a run would.
func checkHandlersRun(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) error {
	markNew(s.Plan, true)
	players := newPlayers(s, pair, seed)
	defer players.Close()
	comparison, err := compareReplies(ctx, s, pair, players)
	if err != nil {
		return err
	}
	return comparison.Finish(ctx)
}

func triedServer(ctx context.Context, pair *sides.Pair) TrialServer {
	server := TrialServer{Service: pair.Name, Name: "postgres", Used: pair.HeadSide.UnusedServer(ctx) == ""}
	if pair.Head.MySQL {
		server.Name = "mysql"
	}
	databases, _ := pair.HeadSide.Databases(ctx) // they only add to the advice
	for _, database := range databases {
		if database.Kind == data.SQLite {
			server.SQLite = append(server.SQLite, database.Name)
		}
	}
	return server
}
