package app

import (
	"context"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/run"
)

// Confine gives a pull request's run that is resumed outside the server only what a server with this
// environment would give it: the sandbox, the toolchains' variables and the repository's grants.
func Confine(ctx context.Context, environ []string, o run.Options) (run.Options, error) {
	// A mistake in a variable that only the server uses does not matter here.
	s, _, err := parseSettings(environ, o.DataDir)
	if err != nil {
		return run.Options{}, err
	}
	grant := s.grants.For(o.Repository, o.PullRequest.Fork)
	o.Environ, o.BuildEnviron, o.Secret, o.AllowTarget = grant.Environ(s.environ), grant.BuildEnviron(), grant.Secret, grant.AllowsTarget
	if s.env.SandboxOff() {
		return o, nil
	}
	if o.Sandbox, err = sandbox.Open(ctx, s.confinement(s.machine.DatabaseURL)); err != nil {
		// The steps after the measurement run no code, and so can still be taken.
		o.Sandbox = sandbox.Refusing(err)
	}
	return o, ctx.Err()
}
