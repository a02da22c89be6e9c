package run

import (
	"context"
	"errors"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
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
	r := newRunner(options)
	defer r.close()
	r.facts = facts{Repo: options.Repo, Seed: r.seed()}
	if err := r.resolveCommits(ctx, options.Head, options.Head); err != nil {
		return Trial{}, err
	}
	r.settings = policy.Alone(cfg)

	var trial Trial
	for _, u := range r.settings.Units {
		st := r.stage(u.Name)
		err := r.try(ctx, st, &trial)
		st.close()
		if early, ok := errors.AsType[*stop](err); ok && early.failure != nil {
			return trial, early.failure
		} else if err != nil {
			return trial, errors.New(r.stopFor(err).Reason)
		}
	}
	trial.Notes = append(trial.Notes, r.facts.Notes...)
	return trial, nil
}

func (r *runner) try(ctx context.Context, st *stage, trial *Trial) error {
	if err := st.up(ctx); err != nil {
		return err
	}
	s := &subject{Name: st.Name}
	everything, err := endpoint.ParsePattern("* /**")
	if err != nil {
		return err
	}
	rules := st.settings.Endpoints
	rules.Always = append([]endpoint.Pattern{everything}, rules.Always...)
	chosen, err := r.choose(ctx, st, impact.Input{Rules: rules}, impact.SurveyRoutes)
	if err != nil {
		return err
	}
	if st.headSpec != nil {
		trial.Spec = st.headSpec.Source
		trial.Notes = append(trial.Notes, st.headSpec.Warnings...)
	}
	chosen.Notes = nil
	r.adopt(s, chosen, true)
	if len(s.Picks) == 0 {
		return nil
	}

	if err := r.scaffold(ctx, s, st); err != nil && s.Plan == nil {
		return err
	}
	// Planned as new, they go to head alone. No measurement follows, so a 5xx is a problem here too.
	for i := range s.Plan.Operations {
		s.Plan.Operations[i].New = false
	}
	r.facts.Subjects = []*subject{s}
	for state := (pipeline.State{}); !s.Validated; state.Repairs++ {
		if err := r.validateScript(ctx, s, st, state.CanRepair()); err != nil {
			return err
		}
		r.fixScript(ctx)
	}
	if st.died() {
		how, _ := st.headSide.Exited()
		return sideFailure("head", report.Error, &service.Failure{Stage: service.StageStart, Message: "the service " + how + " on its first requests", Log: st.headSide.LogTail()})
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
