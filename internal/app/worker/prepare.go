package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/triage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/report"
)

// prepare fetches the run's commits and returns what to walk it with. They stay until release is called.
func (a attempt) prepare(ctx context.Context) (_ run.Options, release func(), err error) {
	var pull store.Pull
	if err := store.Patiently(ctx, func() (err error) {
		pull, err = a.Store.Pull(ctx, a.lease.Run.PullID)
		return err
	}); err != nil {
		return run.Options{}, nil, err
	}
	a.Log.Info("run started", "repository", pull.Repository.FullName, "pull", pull.PullRequest(), "head", a.lease.Run.Head)
	mirror, lock, err := a.openMirror(ctx, pull.Repository.ID)
	if err != nil {
		return run.Options{}, nil, err
	}
	if err := a.persist(ctx, func() error { return a.fetch(ctx, pull, mirror) }); err != nil {
		lock.Release()
		return run.Options{}, nil, err
	}
	return a.options(pull, mirror), lock.Release, nil
}

// persist tries a few times, since a 5xx is common, and the API and the refs can trail a push.
func (a attempt) persist(ctx context.Context, try func() error) error {
	for delay := a.Beat / 4; ; delay *= 2 {
		err := try()
		_, limited := github.Wait(err)
		if err == nil || limited || errors.Is(err, store.ErrLeaseLost) || delay > a.Beat || sleep(ctx, delay) != nil {
			return err
		}
	}
}

// gitServerError matches curl's words, which git passes on untranslated.
var gitServerError = regexp.MustCompile(`(returned error:|RPC failed; HTTP) (5\d\d|429)\b`)

// isOutage reports whether GitHub, the receiver or Postgres has failed in a way that is likely to pass.
func isOutage(err error) bool {
	return errors.Is(err, keyproxy.ErrUnavailable) || store.Unavailable(err) || gitServerError.MatchString(err.Error())
}

func (a attempt) fetch(ctx context.Context, pull store.Pull, mirror *git.Repo) error {
	present, err := a.GitHub.Present(ctx, a.lease.Run)
	if err != nil {
		return err
	}
	if reason := triage.Obsolete(a.lease.Run.Head, present); reason != "" {
		return obsoleteError(reason)
	}
	token, err := a.GitHub.ReadToken(ctx, a.lease.Run)
	if err != nil {
		return err
	}
	from := remote{mirror: mirror, url: cmp.Or(present.CloneURL, pull.Repository.CloneURL), token: token}
	base, err := from.fetchCommits(ctx, a.lease.Run, pull, present)
	if err := token.Revoke(ctx); err != nil {
		a.Log.Warn("could not revoke a read token, which expires within the hour", "error", err)
	}
	if err != nil || a.lease.Run.Inputs != nil {
		return err
	}
	// A policy comes back even with an error, which the run itself will report.
	commits := policy.Commits{Tip: base, Base: base, Head: a.lease.Run.Head}
	policy, _ := policy.Load(ctx, policy.Request{Repo: mirror, Commits: commits, Parse: config.Parse})
	return a.lease.SetInputs(ctx, store.Inputs{
		Base: base, BaseBranch: present.BaseBranch, Draft: present.Draft, Labels: present.Labels, SkipLabels: policy.Skip.Labels,
		Policy: report.Policy{Gate: policy.Gate, Strict: policy.Strict, CommentOnChanges: policy.CommentOnChanges},
	})
}

// remote is a repository on GitHub, and the mirror that it is fetched into.
type remote struct {
	mirror *git.Repo
	url    string
	token  github.ReadToken
}

// fetchCommits returns the commit that head is to be held against.
func (r remote) fetchCommits(ctx context.Context, run store.Run, pull store.Pull, present github.PullRequest) (base string, err error) {
	base, headRef := "refs/heads/"+present.BaseBranch, fmt.Sprintf("refs/pull/%d/head", pull.Number)
	if group := pull.Group; group == nil {
		err = r.fetch(ctx, base+":"+base, headRef+":"+headRef)
	} else {
		// One ref serves all groups, so that they do not pile up. The queue's branch may be gone already.
		const into = ":refs/merge-group"
		base, headRef = cmp.Or(group.Base, group.BaseRef), group.HeadRef
		target := group.BaseRef + ":" + group.BaseRef
		if err = r.fetch(ctx, target, group.HeadRef+into); err != nil && !isOutage(err) {
			err = r.fetch(ctx, target, group.Head+into)
		}
	}
	if err != nil {
		return "", err
	}
	if _, err := r.mirror.Resolve(ctx, run.Head); err != nil {
		return "", fmt.Errorf("%s does not hold commit %s", headRef, run.Head)
	}
	return r.mirror.Resolve(ctx, base)
}

func (r remote) fetch(ctx context.Context, base, head string) error {
	return r.mirror.Fetch(ctx, r.url, r.token.Value, "+"+base, "+"+head)
}

func (a attempt) options(pull store.Pull, mirror *git.Repo) run.Options {
	stored, o := a.lease.Run, a.Shared
	grant := a.Grants.For(pull.Repository.FullName, stored.Fork)
	o.RunID, o.Repository, o.Scope = stored.ID, pull.Repository.FullName, "github-"+strconv.FormatInt(pull.Repository.ID, 10)
	o.Repo, o.Base, o.Head = mirror.Dir, stored.Inputs.Base, stored.Head
	o.AlsoIntent, o.Fix = stored.AlsoIntent, stored.Fix
	// A merge group holds others' changes too, which memory would pin on the pull request.
	if pull.Group == nil {
		o.Memory = a.Store.Memory(pull.Repository.ID)
	}
	o.PullRequest = &run.PullRequest{
		Number: pull.PullRequest(), BaseBranch: stored.Inputs.BaseBranch, Draft: stored.Inputs.Draft, Labels: stored.Inputs.Labels, Fork: stored.Fork,
	}
	o.Secret, o.BuildEnviron, o.AllowTarget = grant.Secret, grant.BuildEnviron(), grant.AllowsTarget
	o.AwaitDeployment = deploymentWatch{attempt: a, repository: pull.Repository}.await
	return o
}
