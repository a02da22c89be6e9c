package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/report"
)

func (r *runner) scaffold(ctx context.Context, s *subject, st *stage) (err error) {
	if s.Plan, err = r.plan(ctx, s, st); err != nil {
		return err
	}
	for _, left := range s.Plan.LeftOut {
		s.leaveOut(left.Endpoint, left.Reason)
	}
	if len(s.Plan.Operations) == 0 {
		return stopWith(report.Skipped, "every endpoint that the change reaches is left out")
	}
	return nil
}

func (r *runner) plan(ctx context.Context, s *subject, st *stage) (*traffic.Plan, error) {
	base, head, err := st.specs(ctx, nil)
	if err != nil {
		return nil, err
	}
	input := traffic.Input{Base: cmp.Or(base, head).Under(s.Prefix), Head: head.Under(s.Prefix), Policy: st.settings.Policy}
	input.Policy.Auth = st.Auth
	for _, p := range s.Picks {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: p.Endpoint, New: p.New, Requested: p.Requested})
	}
	if target := st.settings.Target; target != nil {
		input.Allow = func(method string) bool {
			return endpoint.Endpoint{Method: method}.Safe() || slices.Contains(target.Methods, method)
		}
	}
	if input.Functions, err = r.userFunctions(ctx); err != nil {
		return nil, err
	}
	return traffic.NewPlan(input)
}

// userFunctions reads the config's script from where the policy came, since it is part of the gate.
func (r *runner) userFunctions(ctx context.Context) (string, error) {
	if r.settings.Script == "" {
		return "", nil
	}
	text, err := policy.ReadText(ctx, r.openRepo, r.settings.Source, r.settings.Script)
	if err != nil {
		return "", fmt.Errorf("`script` names a file that cannot be read from the commit that holds the config: %w", err)
	}
	return text, nil
}
