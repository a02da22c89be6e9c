package worker

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/loadgate/loadgate/internal/app/grants"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/report"
)

// access is what the server lets one run have.
type access struct {
	Pool
	fetched
	// grant is the run's, and trusted what a writer's commit would get.
	grant, trusted grants.Grant
	// missed is set once the run has asked for something that only trusted has.
	missed atomic.Bool
}

func (p Pool) accessFor(f fetched) *access {
	name := f.pull.Repository.FullName
	return &access{Pool: p, fetched: f, grant: p.Grants.For(name, f.run.Untrusted()), trusted: p.Grants.For(name, false)}
}

func (a *access) options() run.Options {
	stored, repository, o := a.run, a.pull.Repository, a.Shared
	o.RunID, o.Repository, o.Scope = stored.ID, repository.FullName, "github-"+strconv.FormatInt(repository.ID, 10)
	o.Repo, o.Base, o.Head = a.mirror.Dir, stored.Inputs.Base, stored.Head
	o.AlsoIntent, o.Fix, o.Map = stored.AlsoIntent, stored.Fix, a.Store.Memory(repository.ID)
	if stored.Sweep {
		o.Sweep, o.Base = true, stored.Head
	}
	// A merge group holds others' changes too, which memory would pin on the pull request.
	if a.pull.Group == nil {
		o.Memory = a.Store.Memory(repository.ID)
	}
	o.PullRequest = &run.PullRequest{
		Number: a.pull.PullRequest(), BaseBranch: stored.Inputs.BaseBranch, Draft: stored.Inputs.Draft, Labels: stored.Inputs.Labels, Fork: stored.Untrusted(),
	}
	o.Environ, o.BuildEnviron, o.AllowTarget = a.grant.Environ(o.Environ), a.grant.BuildEnviron(), a.grant.AllowsTarget
	o.Secret, o.SubmoduleToken = a.secret, a.submoduleToken
	return o
}

func (a *access) secret(name string) (string, bool) {
	value, ok := a.grant.Secret(name)
	if _, exists := a.trusted.Secret(name); exists && !ok {
		a.missed.Store(true)
	}
	return value, ok
}

// submoduleToken is a git.TokenSource. A commit can name any repository as a submodule, and its build
// can send the files out. So the token is only for those that the target branch or the operator names.
func (a *access) submoduleToken(ctx context.Context, address string) (value string, revoke func(), err error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", nil, err
	}
	repository := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	sameOwner := strings.EqualFold(path.Dir(repository), path.Dir(a.pull.Repository.FullName))
	if !sameOwner || !a.trusted.AllowsSubmodule(repository) && !a.targetHasSubmodule(ctx, address) {
		return "", nil, nil
	}
	if a.run.Untrusted() {
		a.missed.Store(true)
		return "", nil, nil
	}
	token, err := a.GitHub.SubmoduleToken(ctx, a.run, path.Base(repository))
	if token.Value == "" {
		return "", nil, err
	}
	token.AwaitKnown(ctx)
	return token.Value, func() { a.revoke(ctx, token) }, nil
}

// targetHasSubmodule looks at the target branch's tip, and at the commit that base is built from.
func (a *access) targetHasSubmodule(ctx context.Context, address string) bool {
	tip := a.run.Inputs.Base
	mergeBase, _ := a.mirror.MergeBase(ctx, tip, a.run.Head)
	return slices.ContainsFunc([]string{tip, mergeBase}, func(commit string) bool {
		declared, _ := a.mirror.SubmoduleURLs(ctx, commit)
		return slices.Contains(declared, address)
	})
}

// needsApproval reports whether a run that went without secrets has failed, or found nothing out, where
// they may have been the cause. A build does not say which of its credentials it uses.
func (a *access) needsApproval(result report.Report) bool {
	untested := result.Verdict == report.Error || result.Verdict == report.Inconclusive && len(result.Endpoints) == 0
	return a.run.Withheld && !a.run.Fork && untested && (a.missed.Load() || a.trusted.Build != nil)
}
