package app

import (
	"context"
	"strings"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/run"
)

// Confine gives a pull request's run that is resumed outside the server only what a server with this
// environment would give it: the sandbox, the toolchains' variables and the repository's grants.
func Confine(ctx context.Context, environ []string, o run.Options) (run.Options, error) {
	s := Settings{variables: readVariables(environ), dataDir: o.DataDir}
	if err := s.readGrants(s.variables); err != nil {
		return run.Options{}, err
	}
	grant := s.grants.For(o.Repository, o.PullRequest.Fork)
	o.Environ, o.BuildEnviron, o.Secret, o.AllowTarget = grant.Environ(s.grants.Environ(environ)), grant.BuildEnviron(), grant.Secret, grant.AllowsTarget
	if strings.EqualFold(s.variables.get("LOADGATE_SANDBOX"), "off") {
		return o, nil
	}
	var err error
	if o.Sandbox, err = sandbox.Open(ctx, s.confinement(s.variables.get("LOADGATE_DATABASE_URL"))); err != nil {
		// The steps after the measurement run no code, and so can still be taken.
		o.Sandbox = sandbox.Refusing(err)
	}
	return o, ctx.Err()
}
