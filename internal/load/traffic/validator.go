package traffic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	validationScript = "validate.js"
	// A validation may take this long. One whose operations work takes a small part of it.
	leastTime        = time.Minute
	timePerOperation = time.Second
	maxRevivals      = 5
)

// Validator tries a plan's operations with one user on each side.
type Validator struct {
	K6 k6.Program
	// Script writes the plan to a folder, and returns the variables that it reads.
	Script func(*Plan) (dir string, env []string, err error)
	// Revive brings both sides back after a request has stalled one, and reports whether it could.
	Revive func(context.Context) (bool, error)
	// Seed gives a new seed on each call, so that unique values never come twice.
	Seed func() uint32
	// Redactor knows the run's secrets, which a reply may quote.
	Redactor *redact.Redactor
	// Limit is the time allowed. When it is zero, the time grows with the number of operations.
	Limit time.Duration
	// FewRows tells Again that the database is only partly filled, and will be validated once more.
	FewRows bool
}

// Validate tries every operation that is not settled, and searches for repairs to those that fail. It
// leaves the plan unchanged.
func (v Validator) Validate(ctx context.Context, plan *Plan) (Validation, error) {
	// Each stall ends k6. The copy carries what has been learnt over to its next start.
	progress := plan.clone()
	operations := progress.toValidate()
	outcomes := make([]Outcomes, len(operations))
	left := cmp.Or(v.Limit, leastTime+time.Duration(len(operations))*timePerOperation)
	var caution []string
	for revivals := 0; ; revivals++ {
		began := time.Now()
		found, err := v.runK6(ctx, progress, left, caution)
		if errors.Is(err, k6.ErrMemory) && caution == nil {
			caution = []string{k6.Wary}
			found, err = v.runK6(ctx, progress, left, caution)
		}
		if err != nil {
			return Validation{}, err
		}
		left -= time.Since(began)
		found.applyTo(progress)
		for i, both := range found.Operations {
			if !operations[i].Proven && operations[i].Problem == nil {
				outcomes[i], operations[i].Proven = both, both.Untried == ""
			}
		}
		if !found.Stalled {
			return newValidation(plan, progress, outcomes), nil
		}
		// Even with nothing left to try, the next step needs sides that answer.
		revived, err := v.Revive(ctx)
		if err != nil {
			return Validation{}, err
		}
		if revived {
			progress.Base.Created, progress.Head.Created = plan.Base.Created, plan.Head.Created
		}
		if !revived || revivals == maxRevivals || !slices.ContainsFunc(outcomes, func(o Outcomes) bool { return o.Untried != "" }) {
			return newValidation(plan, progress, outcomes), nil
		}
	}
}

// Again validates a settled plan once more, on a database that has since been filled, and settles it.
// Operations keep their indexes, and more variants may follow them.
func (v Validator) Again(ctx context.Context, plan *Plan) error {
	for open := plan.Reopen(v.FewRows); open; {
		validation, err := v.Validate(ctx, plan)
		if err != nil {
			return err
		}
		if open = validation.Repairable(); open {
			plan.Repair(validation)
		} else {
			plan.Settle(validation)
		}
	}
	return nil
}

func (v Validator) runK6(ctx context.Context, plan *Plan, limit time.Duration, moreEnv []string) (findings, error) {
	dir, env, err := v.Script(plan)
	if err == nil {
		err = plan.write(dir, validationScript, plan.script(validationFiles))
	}
	if err != nil {
		return findings{}, err
	}
	env = append(slices.Concat(env, moreEnv), fmt.Sprint("LOADGATE_SEED=", v.Seed()), fmt.Sprint("LOADGATE_TIME_MS=", limit.Milliseconds()))

	// The script keeps to the limit by itself, after the operation that it is on. Only a user's function can overrun it.
	longest := max(limit, 0) + leastTime + 4*time.Duration(plan.TimeoutMS)*time.Millisecond
	bounded, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	var output bytes.Buffer
	err = v.K6.Run(bounded, k6.Job{Dir: dir, Script: validationScript, Env: env, Stdout: &output})
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return findings{}, fmt.Errorf("validating the traffic had not ended after %s; check that each function in `script` returns", longest.Round(time.Second))
	case err != nil:
		return findings{}, fmt.Errorf("validating the traffic: %w", err)
	}
	return readFindings(output.Bytes(), plan, v.Redactor)
}
