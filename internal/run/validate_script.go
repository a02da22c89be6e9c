package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// repairs says whether fix_script may follow a validation, and whether a model can help it.
type repairs struct{ allowed, byModel bool }

// validateScript sends each operation to both sides with one user, and settles which can be exercised.
func validateScript(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32, may repairs) error {
	if s.Validated {
		return nil
	}
	if err := pair.Up(ctx); err != nil {
		return err
	}
	if !s.Settled {
		validation, err := validate(ctx, s, pair, s.Plan, seed)
		switch {
		case err != nil:
			return err
		case pair.Died():
			// The death, not the requests, is why they failed, and run_test reports it.
			s.Validated = true
			return nil
		case may.allowed && validation.Repairable():
			s.Validation = &validation
			return nil
		}
		s.Plan.Settle(validation)
		s.SetAsideRemoved()
		s.Settled, s.Refusals = true, s.Plan.Refusals()
		if err := noteLeftOut(s, s.Plan.LeaveOutStreams()); err != nil {
			return err
		}
		noteHeadStalls(s)
	}

	for _, draft := range s.Drafts {
		if err := tryDraft(ctx, s, pair, draft, seed); err != nil {
			return err
		}
	}
	s.Drafts = nil
	if may.allowed && may.byModel && len(s.Refusals) > 0 && s.RepairRounds < mostRepairRounds {
		s.Validation = &traffic.Validation{} // An empty one leads to fix_script, which asks the model.
		return nil
	}
	s.Validated, s.Refusals, s.Tried = true, nil, nil
	return nil
}

func validate(ctx context.Context, s *state.Service, pair *sides.Pair, plan *traffic.Plan, seed uint32) (traffic.Validation, error) {
	release, err := pair.ShareMachine(ctx)
	if err != nil {
		return traffic.Validation{}, err
	}
	defer release()
	return newValidator(s, pair, seed).Validate(ctx, plan)
}

// validateFilled tries again what depends on the data, once the databases have been filled. The caller
// holds the machine.
func validateFilled(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) error {
	return validateAgain(ctx, s, newValidator(s, pair, seed))
}

// validateFewRows is for a fill that is under way, and tries only what has not worked yet.
func validateFewRows(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) error {
	validator := newValidator(s, pair, seed)
	validator.FewRows = true
	return validateAgain(ctx, s, validator)
}

func validateAgain(ctx context.Context, s *state.Service, validator traffic.Validator) error {
	if !s.Settled {
		return nil // Head died in validation, and the measurement reports that.
	}
	defer noteHeadStalls(s)
	return validator.Again(ctx, s.Plan)
}

// noteHeadStalls picks the endpoints that stalled head alone, which the restart would otherwise hide.
func noteHeadStalls(s *state.Service) {
	for _, e := range s.Plan.AddHeadStalls() {
		s.Picks = append(s.Picks, state.Pick{Endpoint: e, Reason: "it stalled head while the test was being prepared"})
	}
}

func newValidator(s *state.Service, pair *sides.Pair, seed uint32) traffic.Validator {
	return traffic.Validator{
		K6: pair.K6(), Script: pair.WriteScript, Redactor: pair.Redactor,
		Seed: func() uint32 { return nextSeed(s, seed) },
		Revive: func(ctx context.Context) (bool, error) {
			if pair.HeadSide == nil {
				return pair.Drain(ctx), nil // A deployed side can only be waited for.
			}
			pair.Progress("restarting the sides, since a request stalled one")
			return true, pair.Restart(ctx)
		},
	}
}

// tryDraft validates a model's values, and adopts them if they work.
func tryDraft(ctx context.Context, s *state.Service, pair *sides.Pair, draft traffic.Draft, seed uint32) error {
	trial := s.Plan.Trial(draft)
	if trial == nil {
		return nil
	}
	validation, err := validate(ctx, s, pair, trial, seed)
	died := pair.Died()
	if err == nil && !died {
		trial.Settle(validation)
		s.NoteRefusals(draft, trial.Refusals())
		if s.Plan.Adopt(draft, trial, validation) {
			s.AdoptDraft(draft, trial)
		}
	}
	// What a model's values did to a side must not be measured as the change's doing.
	if pair.HeadSide != nil && (err != nil || died || validation.Disturbing()) {
		return pair.Restart(ctx)
	}
	return nil
}
