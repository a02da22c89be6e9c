package mcp

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
)

// stepCall is a call of step, read and checked.
type stepCall struct {
	action   pipeline.Action
	inputs   pipeline.Inputs
	warnings []string
}

func (s *session) step(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	var r reply
	err := s.exclusively(ctx, func(ctx context.Context) (err error) {
		call, refused := s.readStep(ctx, request)
		switch r.Action = call.action; {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case refused != nil:
			r, err = s.refuseStep(ctx, call, refused)
		default:
			defer s.reportProgress(ctx, request, call.action)()
			r, err = s.takeStep(ctx, call)
		}
		return err
	})
	return s.answer(r, err)
}

func (s *session) readStep(ctx context.Context, request *sdk.CallToolRequest) (stepCall, *refusal) {
	arguments, _ := readObject(request.Params.Arguments) // Without them there is no action, which is refused.
	name, _ := arguments.text("action")
	allowed := s.snapshot().next()
	a, known := actionNamed(name)
	if !known {
		name = fmt.Sprintf("%.60s", redact.New().String(name))
		refused := refuse(unknownAction, "there is no action %q; %s", name, whatNext(allowed))
		refused.KnownActions = actionNames()
		return stepCall{action: pipeline.Action(name)}, refused
	}

	call := stepCall{action: a.Name}
	var err error
	call.inputs, call.warnings, err = a.readInputs(arguments["inputs"])
	if !slices.Contains(allowed, a.Name) {
		return call, refuse(invalidTransition, "%s is not allowed now; %s", a.Name, whatNext(allowed))
	}
	// An input beside `inputs` would otherwise be passed over, and the wrong commits tested.
	if at := slices.IndexFunc(a.Inputs, func(in input) bool { return arguments[in.Name] != nil }); at >= 0 {
		err = fmt.Errorf("%s belongs inside inputs", a.Inputs[at].Name)
	}
	if err == nil && a.Name == pipeline.SelectMode {
		call.inputs, err = resolve(ctx, call.inputs, s.server.Repo)
	}
	if err != nil {
		refused := refuse(validationFailed, "%v", err)
		refused.ValidInputs = a.inputNames()
		return call, refused
	}
	return call, nil
}

func whatNext(allowed []pipeline.Action) string {
	if len(allowed) == 0 {
		return "the run has ended, and reset_session or fork_at starts another"
	}
	return fmt.Sprintf("allowed now: %s", allowed[0])
}

func (s *session) refuseStep(ctx context.Context, call stepCall, refused *refusal) (reply, error) {
	// A mistaken input may be a clone URL with its password.
	redactor := redact.New()
	refused.Message = redactor.String(refused.Message)
	a, _ := actionNamed(string(call.action))
	for _, in := range a.Inputs {
		*in.field(&call.inputs) = redactor.String(*in.field(&call.inputs))
	}
	err := s.run.Refuse(ctx, call.action, call.inputs, fmt.Errorf("%s: %s", refused.Code, refused.Message))
	return s.journalled(reply{Action: call.action, refusal: refused}), err
}

func (s *session) takeStep(ctx context.Context, call stepCall) (reply, error) {
	r, before := reply{Action: call.action, Warnings: call.warnings}, s.run.State()
	if err := s.run.Step(ctx, call.action, call.inputs); err != nil {
		// An interrupted step may have left a side half started, or its data half written.
		s.stopServices()
		return r, err
	}
	after := s.run.State()
	result, view, err := whatWasFound(ctx, before, after)
	if err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	r.Outcome, r.Result = after.Outcome, result
	if view.Ended {
		r.Report = &view.Report
		s.stopServices()
		s.exportRun(view.Report)
	}
	return s.journalled(r), nil
}
