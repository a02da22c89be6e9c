package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/limits"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// fixTime bounds each kind of fix that needs no model, beyond the time that the sides take to build.
const fixTime = 5 * time.Minute

// attempt is one way to mend a regression.
type attempt func(context.Context) (report.Fix, error)

// hasFixToTry reports whether try_fix is to run. An index or a limit is tried unless the config says no, and a
// model's patch only when it is asked for. Where a fix was asked for and none can be tried, the report says why.
func hasFixToTry(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models, asked bool) bool {
	asked = asked || w.Change.Settings.Fix
	if w.Change.Settings.FixesOff && !asked || facts.Sweep != nil || facts.Assemble().Verdict != report.Regression {
		return false
	}
	refusal := "deployed sides cannot be patched, so none could be measured"
	if w.Change.Settings.Target == nil {
		if len(attemptsWithoutModel(ctx, facts, w)) > 0 || asked && models.Writer != nil {
			return true
		}
		refusal = "no index or limit explains it, and any other fix takes a model; set `LOADGATE_MODEL_URL` and `LOADGATE_MODEL`"
	}
	if asked {
		facts.Fix = &report.Fix{Refusal: refusal}
	}
	return false
}

// attemptsWithoutModel lists what can be tried for the worst regression's service, and notes the limits that cannot.
func attemptsWithoutModel(ctx context.Context, facts *state.Run, w *sides.Workspace) (attempts []attempt) {
	s := facts.Worst(facts.Assemble())
	if s == nil || s.Result == nil {
		return nil
	}
	bounded := func(builds int, try attempt) attempt {
		return func(ctx context.Context) (report.Fix, error) {
			limited, cancel := context.WithTimeout(ctx, fixTime+time.Duration(float64(builds)*facts.SetupSeconds)*time.Second)
			defer cancel()
			fix, err := try(limited)
			if err != nil && limited.Err() != nil {
				err = errors.New("the time for trying it ran out")
			}
			return fix, err
		}
	}
	if len(indexSuspects(s)) > 0 {
		attempts = append(attempts, bounded(1, func(ctx context.Context) (report.Fix, error) { return tryIndexes(ctx, s, w.Pair(s.Name), facts.Seed) }))
	}
	proposals := proposeLimits(ctx, s, w.Change)
	if len(proposals.Trials) > 0 {
		attempts = append(attempts, bounded(2, func(ctx context.Context) (report.Fix, error) {
			return tryLimits(ctx, s, w, proposals.Trials, facts.Seed)
		}))
	}
	if len(proposals.Unreached) > 0 {
		facts.Note(w.Redactor.String(unreachedNote(proposals.Unreached[0])))
	}
	return attempts
}

func unreachedNote(s limits.Setting) string {
	return fmt.Sprintf("This change lowers %s in %s, which was not measured: neither `service.start` nor `service.env` passes it to the service.",
		format.Quote(s.Name()), format.Quote(s.File))
}

// tryFixes offers the first fix that helps, and never changes the verdict. When nobody asked for one, a failure is only a note.
func tryFixes(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models, asked bool) {
	asked = asked || w.Change.Settings.Fix
	attempts := attemptsWithoutModel(ctx, facts, w)
	if asked && models.Writer != nil {
		attempts = append(attempts, func(ctx context.Context) (report.Fix, error) { return tryModel(ctx, facts, w, models) })
	}
	var refusals []string
	for _, try := range attempts {
		fix, err := try(ctx)
		if err == nil {
			fix.Unmended = unmended(facts.Assemble(), fix)
			facts.Fix = &fix
			return
		}
		refusals = append(refusals, w.Redactor.String(err.Error()))
	}
	if refusal := cmp.Or(strings.Join(refusals, "; "), "there was none to try"); asked {
		facts.Fix = &report.Fix{Refusal: refusal}
	} else {
		facts.Note("No fix is offered: " + refusal + ".")
	}
}

func unmended(rep report.Report, fix report.Fix) (count int) {
	for _, e := range rep.Endpoints {
		if e.Verdict == report.Regression && !slices.ContainsFunc(fix.Endpoints, func(f report.FixedEndpoint) bool {
			return f.Service == e.Service && f.Method == e.Method && f.Path == e.Path
		}) {
			count++
		}
	}
	return count
}

// scratchCopy is a service that a trial may fill, validate and measure again. It shares no plan with the
// original, whose problems are part of the verdict.
func scratchCopy(s *state.Service) (*state.Service, error) {
	scratch := &state.Service{Name: s.Name, Picks: s.Picks, Prefix: s.Prefix}
	scratch.Validations = s.Validations
	plan, err := json.Marshal(s.Plan)
	if err != nil {
		return nil, err
	}
	return scratch, json.Unmarshal(plan, &scratch.Plan)
}
