package run

import (
	"context"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/load/traffic"
)

func (r *runner) validateScript(ctx context.Context, s *subject, st *stage, mayRepair bool) error {
	if s.Validated {
		return nil
	}
	if err := st.up(ctx); err != nil {
		return err
	}
	if s.Settled {
		return r.tryDrafts(ctx, s, st, mayRepair)
	}
	validation, err := r.validate(ctx, s, st, s.Plan)
	if err != nil {
		return err
	}
	switch {
	case st.died():
		// The death, not the requests, is why they failed, and run_test reports it.
		s.Validated = true
		return nil
	case mayRepair && validation.Repairable():
		s.Validation = &validation
		return nil
	}
	s.Plan.Settle(validation)
	s.Settled, s.Refusals = true, s.Plan.Refusals()
	return r.tryDrafts(ctx, s, st, mayRepair)
}

func (r *runner) validate(ctx context.Context, s *subject, st *stage, plan *traffic.Plan) (traffic.Validation, error) {
	dir, env, err := st.writeScript(plan)
	if err != nil {
		return traffic.Validation{}, err
	}
	release, err := lock.Share(ctx)
	if err != nil {
		return traffic.Validation{}, err
	}
	defer release()

	// The measurement counts its seeds upwards from the run's, so unique values never come twice.
	s.Validations++
	validation, err := plan.Validate(ctx, *r.program, dir, env, r.facts.Seed-s.Validations)
	r.redactValidation(validation)
	return validation, err
}

func (r *runner) redactValidation(validation traffic.Validation) {
	for _, both := range validation.Operations {
		for _, outcome := range []*traffic.Outcome{both.Base, both.Head} {
			if outcome != nil {
				outcome.Message = r.redactor.String(outcome.Message)
			}
		}
	}
}

// fixScript takes the repairs that validation found. Once those are spent, it asks the model.
func (r *runner) fixScript(ctx context.Context) {
	for _, s := range r.facts.Subjects {
		switch {
		case s.Validation == nil:
		case s.Settled:
			r.draftRepairs(ctx, s)
		default:
			s.Plan.Repair(*s.Validation)
		}
		s.Validation = nil
	}
}

// writeScript puts the plan's script in a new folder, and returns the variables that it reads.
func (st *stage) writeScript(plan *traffic.Plan) (dir string, env []string, err error) {
	base, head, err := st.trafficSides()
	if err != nil {
		return "", nil, err
	}
	base.URL, head.URL = withoutBasePath(base.URL, plan.Operations), withoutBasePath(head.URL, plan.Operations)
	if dir, err = st.run.scratch("script"); err != nil {
		return "", nil, err
	}
	return dir, plan.Env(base, head), plan.Write(dir)
}
