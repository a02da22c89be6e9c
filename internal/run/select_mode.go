package run

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// selectMode resolves the commits and reads the config. The change is nil when either fails. With no
// config it searches for one, and changes the options to suit a guess.
func selectMode(ctx context.Context, facts *state.Run, inputs pipeline.Inputs, o *Options) (*change.Change, error) {
	*facts = state.Run{
		Repo: inputs.RepoPath, Intent: inputs.Intent, SplunkIndex: inputs.SplunkIndex,
		Seed: o.seed(), Served: o.served(), Policy: Published(config.DefaultPolicy()),
	}
	if o.Sweep {
		facts.Sweep = &report.Sweep{}
	}
	repo, err := o.openRepo(ctx, facts.Repo)
	if err != nil {
		return nil, err
	}
	if facts.Commits, err = policy.Resolve(ctx, repo, inputs.Ref, cmp.Or(inputs.Head, "HEAD")); err != nil {
		return nil, err
	}
	settings, err := loadSettings(ctx, repo, facts, *o)
	facts.Policy = Published(settings.Policy)
	if errors.Is(err, policy.ErrNoConfig) {
		if err = findConfig(ctx, facts, repo, o); err == nil {
			settings, err = loadSettings(ctx, repo, facts, *o)
		}
	}
	if err != nil {
		return nil, err
	}
	facts.Note(settings.Notes...)
	facts.Config = redact.New().String(settings.Text)
	return &change.Change{Repo: repo, Commits: facts.Commits, Settings: settings}, skipPullRequest(settings.Skip, *o)
}

func loadSettings(ctx context.Context, repo *git.Repo, facts *state.Run, o Options) (*policy.Settings, error) {
	return policy.Load(ctx, policy.Request{Repo: repo, Commits: facts.Commits, Parse: config.Parse, WorkTree: o.PullRequest == nil, Found: facts.FoundConfig})
}

func (o Options) seed() uint32 { return cmp.Or(o.Seed, 1+rand.Uint32N(1<<30)) }

// Published is the part of a policy that decides a check and a comment.
func Published(policy config.Policy) report.Policy {
	return report.Policy{Gate: policy.Gate, Strict: policy.Strict, CommentOnChanges: policy.CommentOnChanges, FixesOff: policy.FixesOff}
}

func skipPullRequest(skip config.Skip, o Options) error {
	// Someone who names what to test wants it tested.
	if o.PullRequest == nil || o.AlsoIntent != "" {
		return nil
	}
	if skip.Drafts && o.PullRequest.Draft {
		return state.Stopf(report.Skipped, "the pull request is a draft, and `skip.drafts` is set")
	}
	for _, label := range o.PullRequest.Labels {
		if slices.ContainsFunc(skip.Labels, func(listed string) bool { return strings.EqualFold(listed, label) }) {
			return state.Stopf(report.Skipped, "the label %s is in `skip.labels`", format.Quote(label))
		}
	}
	return nil
}
