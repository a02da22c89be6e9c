package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/triage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run"
)

// errQueueUnknown hands a merge group back, since the event of the group ahead of it may be late.
var errQueueUnknown = fmt.Errorf("the merge group ahead of this one is %w", keyproxy.ErrUnavailable)

// fetched is a run whose commits are in its mirror. They stay there until release is called.
type fetched struct {
	// run has its Inputs.
	run     store.Run
	pull    store.Pull
	mirror  *git.Repo
	release func()
}

func (p Pool) prepare(ctx context.Context, stored store.Run) (f fetched, err error) {
	f.run = stored
	if err := store.Patiently(ctx, func() (err error) {
		f.pull, err = p.Store.Pulls.Get(ctx, stored.PullID)
		return err
	}); err != nil {
		return f, err
	}
	mirror, lock, err := p.openMirror(ctx, f.pull.Repository.ID)
	if err != nil {
		return f, err
	}
	f.mirror, f.release = mirror, lock.Release
	if err = p.persist(ctx, func() error { return p.fetch(ctx, &f) }); err != nil {
		f.release()
	}
	return f, err
}

// persist tries a few times, since a 5xx is common, and the API and the refs can trail a push.
func (p Pool) persist(ctx context.Context, try func() error) error {
	for delay := p.Beat / 4; ; delay *= 2 {
		err := try()
		_, limited := github.Wait(err)
		if err == nil || limited || errors.Is(err, store.ErrLeaseLost) || delay > p.Beat || sleep(ctx, delay) != nil {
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

func (p Pool) fetch(ctx context.Context, f *fetched) error {
	present, err := p.present(ctx, *f)
	if err != nil {
		return err
	}
	if reason := triage.Obsolete(f.run.Head, present); reason != "" {
		return obsoleteError(reason)
	}
	token, err := p.GitHub.ReadToken(ctx, f.run)
	if err != nil {
		return err
	}
	err = token.Use(ctx, func(token string) error { return f.fetchCommits(ctx, present, token) })
	p.revoke(ctx, token)
	if err == nil && f.run.Inputs == nil {
		f.run.Inputs, err = p.readInputs(ctx, *f, present)
	}
	return err
}

// present has a sweep stay on its commit, however the branch has moved since.
func (p Pool) present(ctx context.Context, f fetched) (github.PullRequest, error) {
	if f.run.Sweep {
		return github.PullRequest{Open: true, Head: f.run.Head, BaseBranch: f.pull.SweptBranch}, nil
	}
	return p.GitHub.Present(ctx, f.run)
}

func (p Pool) revoke(ctx context.Context, token github.ReadToken) {
	if err := token.Revoke(ctx); err != nil {
		p.Log.Warn("could not revoke a read token, which expires within the hour", "error", err)
	}
}

func (f fetched) fetchCommits(ctx context.Context, present github.PullRequest, token string) (err error) {
	url, target := cmp.Or(present.CloneURL, f.pull.Repository.CloneURL), "refs/heads/"+present.BaseBranch
	fetch := func(from, into string) error {
		return f.mirror.Fetch(ctx, url, token, "+"+target+":"+target, "+"+from+":"+into)
	}
	headRef := pullRef(f.pull.Number)
	switch group := f.pull.Group; {
	case f.run.Sweep:
		headRef, err = target, f.mirror.Fetch(ctx, url, token, "+"+target+":"+target)
	case group == nil:
		err = fetch(headRef, headRef)
	default:
		// One ref serves all groups, so that they do not pile up. The queue's branch may be gone already.
		const into = "refs/merge-group"
		headRef = group.HeadRef
		if err = fetch(headRef, into); err != nil && !isOutage(err) {
			err = fetch(group.Head, into)
		}
	}
	if err != nil {
		return err
	}
	if _, err := f.mirror.Resolve(ctx, f.run.Head); err != nil {
		return fmt.Errorf("%s does not hold commit %s", headRef, f.run.Head)
	}
	return nil
}

func pullRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

// readInputs holds a merge group against the target branch too, and not against the group ahead of
// it: a queue may merge several pull requests on the last one's check alone.
func (p Pool) readInputs(ctx context.Context, f fetched, present github.PullRequest) (*store.Inputs, error) {
	tip, err := f.mirror.Resolve(ctx, "refs/heads/"+present.BaseBranch)
	if err != nil {
		return nil, err
	}
	// A policy comes back even with an error, which the run itself will report.
	commits := policy.Commits{Tip: tip, Base: tip, Head: f.run.Head}
	policy, _ := policy.Load(ctx, policy.Request{Repo: f.mirror, Commits: commits, Parse: config.Parse})
	inputs := &store.Inputs{
		Base: tip, BaseBranch: present.BaseBranch, Draft: present.Draft, Labels: present.Labels, SkipLabels: policy.Skip.Labels,
		Policy:  run.Published(policy.Policy),
		Members: present.Members, Fork: present.Fork,
	}
	if f.pull.Group == nil {
		return inputs, nil
	}
	if common, err := f.mirror.MergeBase(ctx, tip, present.QueuedOn); err != nil || common != present.QueuedOn {
		if time.Since(f.run.CreatedAt) < 10*p.Beat {
			return nil, errQueueUnknown
		}
		// The group holds commits of unknown origin.
		inputs.Fork, inputs.Labels = true, nil
	}
	return inputs, nil
}
