package run

import (
	"context"
	"strings"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

func (r *runner) extractEndpoints(ctx context.Context) error {
	return r.pickEndpoints(ctx, r.AlsoIntent, impact.SurveyDiff)
}

// parseIntent picks by the sentence alone. The routes in the code still serve where no spec does.
func (r *runner) parseIntent(ctx context.Context) error {
	err := r.pickEndpoints(ctx, r.facts.Intent, impact.SurveyRoutes)
	if err == nil && len(r.facts.Nearest) > 0 {
		return stopWith(report.Error, "no operation matches %s; the nearest are `%s`", format.Quote(r.facts.Intent), strings.Join(r.facts.Nearest, "`, `"))
	}
	return err
}

type surveyor func(context.Context, impact.Request) (impact.Survey, error)

func (r *runner) pickEndpoints(ctx context.Context, intent string, look surveyor) error {
	if err := r.loadSettings(ctx); err != nil {
		return err
	}
	results := make([]impact.Result, len(r.settings.Units))
	for i, u := range r.settings.Units {
		s := &subject{Name: u.Name}
		r.facts.Subjects = append(r.facts.Subjects, s)
		var err error
		if results[i], err = r.choose(ctx, r.stage(u.Name), impact.Input{Rules: r.settings.Endpoints, Intent: intent}, look); err != nil {
			s.Stop = r.stopFor(err)
		}
	}
	for i, chosen := range impact.Reconcile(results) {
		r.adopt(r.facts.Subjects[i], chosen, r.settings.Units[i].Added)
	}
	return nil
}

// choose starts the sides only when they hold the spec and the change may reach something.
func (r *runner) choose(ctx context.Context, st *stage, input impact.Input, look surveyor) (impact.Result, error) {
	request := st.surveyRequest()
	request.AllRoutes = input.PicksBeyondDiff()
	found, err := look(ctx, request)
	if err != nil {
		return impact.Result{}, err
	}
	r.facts.note(found.Impact.Warnings...)
	r.facts.note(found.Warnings...)
	input.Impact, input.Base, input.Head = found.Impact, found.Base, found.Head
	chosen := impact.Choose(input)

	mayPick := len(chosen.Picks) > 0 || chosen.NothingToPick || input.PicksBeyondDiff() ||
		found.Head == nil && len(found.Impact.Documents) > 0
	if !mayPick {
		return chosen, nil
	}
	if input.Base, input.Head, err = st.specs(ctx, &found); err != nil {
		return impact.Result{}, err
	}
	if input.Base != found.Base || input.Head != found.Head {
		chosen = impact.Choose(input)
	}
	return chosen, nil
}

func (r *runner) adopt(s *subject, chosen impact.Result, addedService bool) {
	r.facts.note(chosen.Notes...)
	s.Prefix = chosen.Prefix
	s.keepReach(chosen.Picks)
	for _, p := range chosen.Picks {
		s.Picks = append(s.Picks, pick{Endpoint: p.Endpoint, Reason: p.Reason, New: p.New || addedService, Requested: p.Requested})
	}
	for _, left := range chosen.LeftOut {
		s.leaveOut(left.Endpoint, left.Reason)
	}
	for _, e := range chosen.Nearest {
		r.facts.Nearest = append(r.facts.Nearest, e.String())
	}
	if chosen.NothingToPick {
		s.Stop = stopWith(report.Inconclusive,
			"the change may affect the service, but no endpoint is known; name its OpenAPI document under `openapi`, or list endpoints under `endpoints.always`, in `%s`", config.FileName)
	}
	r.progress(format.Count(len(s.Picks), "endpoint") + " picked")
}

func (st *stage) surveyRequest() impact.Request {
	return impact.Request{
		Repo: st.run.openRepo, Base: st.run.facts.Base, Head: st.run.facts.Head,
		BaseService: st.Base, HeadService: st.Head, Skip: st.settings.Skip, OtherDirs: st.settings.Dirs(),
	}
}
