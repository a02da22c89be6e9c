package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
)

// mostRefusals is how often in a row a pilot may ask for a step that is not allowed.
const mostRefusals = 3

const pilotRole = "You drive a load test of a code change, one action at a time. You are told what has been done, " +
	"and which actions are allowed now. Any other action is refused. Answer with the name of one action, and nothing else."

// Pilot lets a model name the steps of one run. It gives no inputs, since those choose the commits
// and run searches with the user's credentials, and so it cannot change a verdict.
type Pilot struct {
	Model *llm.Client

	// Steps counts the model's actions that were taken, and Refusals those that were not.
	Steps, Refusals int
	// Stalled says why the default driver took over. It is nil while the model drives.
	Stalled error

	// done is what the model is told of the steps so far.
	done []string
	// unsaved holds the exchanges that the next step will journal.
	unsaved []calllog.Call
}

// choose asks until the model names an allowed action, and gives the default driver's once it has
// stalled. The error is the context's.
func (p *Pilot) choose(ctx context.Context, run *pipeline.Run, redactor *redact.Redactor) (pipeline.Action, error) {
	allowed := run.State().Next()
	calls := calllog.New(redactor, p.unsaved)
	defer func() { p.unsaved = calls.Calls() }()

	for refused := 0; p.Stalled == nil; refused++ {
		if refused == mostRefusals {
			p.Stalled = fmt.Errorf("it named no allowed action %d times in a row", mostRefusals)
			break
		}
		answer, err := p.Model.Complete(calls.Attach(ctx), llm.Prompt{System: pilotRole, User: p.question(run.State()), MaxTokens: 64})
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if err != nil && !errors.Is(err, llm.ErrTooLong) {
			p.Stalled = err
			break
		}
		action := actionIn(answer)
		if slices.Contains(allowed, action) {
			p.Steps++
			return action, nil
		}
		p.Refusals++
		p.done = append(p.done, fmt.Sprintf("%s: refused", action))
		// Step refuses and journals it, as for any driver. A journal that failed fails the next step too.
		_ = run.Step(ctx, action, pipeline.Inputs{})
	}
	return allowed[0], nil
}

func (p *Pilot) question(at pipeline.State) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Done so far:\n%s\n", strings.Join(append([]string{"the run was created"}, p.done...), "\n"))
	if view, err := Inspect(at); err == nil && view.Report.Verdict != "" {
		fmt.Fprintf(&b, "\nThe verdict is %s.\n", view.Report.Verdict)
	}
	fmt.Fprintf(&b, "\nAllowed now: %s\nWhich action do you take?", at.Next())
	return b.String()
}

var word = regexp.MustCompile(`[a-z_]+`)

// actionIn is the first action that an answer names, however it is dressed.
func actionIn(answer string) pipeline.Action {
	edges := pipeline.Edges()
	for _, name := range word.FindAllString(strings.ToLower(answer), -1) {
		if slices.ContainsFunc(edges, func(e pipeline.Edge) bool { return string(e.To) == name }) {
			return pipeline.Action(name)
		}
	}
	return "unknown"
}

// logging puts the model's exchanges in the facts before each action, and who drove before the report.
func (p *Pilot) logging(perform pipeline.Perform) pipeline.Perform {
	return func(ctx context.Context, action pipeline.Action, inputs pipeline.Inputs, at pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		facts, err := state.Read(at)
		if err != nil {
			return "", nil, err
		}
		facts.Calls, p.unsaved = append(facts.Calls, p.unsaved...), nil
		if action == pipeline.Report {
			facts.Note(p.account())
		}
		if at.Facts, err = json.Marshal(facts); err != nil {
			return "", nil, err
		}
		outcome, after, err := perform(ctx, action, inputs, at)
		p.done = append(p.done, fmt.Sprintf("%s: %s", action, outcome))
		return outcome, after, err
	}
}

func (p *Pilot) account() string {
	text := fmt.Sprintf("A model chose %s of this run, with %s.", format.Count(p.Steps, "step"), format.Count(p.Refusals, "refusal"))
	if p.Stalled != nil {
		text += fmt.Sprintf(" The default driver took the rest, since %v.", p.Stalled)
	}
	return text
}
