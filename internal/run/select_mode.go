package run

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/repo/suggest"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func (r *runner) selectMode(ctx context.Context, inputs pipeline.Inputs) error {
	r.facts = facts{
		Repo: inputs.RepoPath, Intent: inputs.Intent, SplunkIndex: inputs.SplunkIndex,
		Seed: r.seed(), Served: r.served(),
		Policy: published(config.DefaultPolicy()),
	}
	if err := r.resolveCommits(ctx, inputs.Ref, inputs.Head); err != nil {
		return err
	}
	if err := r.loadSettings(ctx); errors.Is(err, policy.ErrNoConfig) {
		return r.suggestConfig(ctx)
	} else if err != nil {
		return err
	}
	r.facts.note(r.settings.Notes...)
	r.facts.Config = r.redactor.String(r.settings.Text)
	return r.skipPullRequest(r.settings.Skip)
}

func (r *runner) seed() uint32 {
	return cmp.Or(r.Seed, 1+rand.Uint32N(1<<30))
}

func (r *runner) resolveCommits(ctx context.Context, base, head string) error {
	repo, err := r.repo(ctx)
	if err != nil {
		return err
	}
	r.facts.Commits, err = policy.Resolve(ctx, repo, base, cmp.Or(head, "HEAD"))
	return err
}

func published(policy config.Policy) report.Policy {
	return report.Policy{Gate: policy.Gate, Strict: policy.Strict, CommentOnChanges: policy.CommentOnChanges}
}

func (r *runner) suggestConfig(ctx context.Context) error {
	tree, err := r.openRepo.Tree(ctx, r.facts.Head)
	if err != nil {
		return err
	}
	defer tree.Close()
	r.facts.SuggestedConfig = suggest.Suggest(tree).YAML
	return stopWith(report.Skipped, "this repository has no `%s` yet, so nothing was tested", config.FileName)
}

func (r *runner) skipPullRequest(skip config.Skip) error {
	// Someone who names what to test wants it tested.
	if r.PullRequest == nil || r.AlsoIntent != "" {
		return nil
	}
	if skip.Drafts && r.PullRequest.Draft {
		return stopWith(report.Skipped, "the pull request is a draft, and `skip.drafts` is set")
	}
	for _, label := range r.PullRequest.Labels {
		if slices.ContainsFunc(skip.Labels, func(listed string) bool { return strings.EqualFold(listed, label) }) {
			return stopWith(report.Skipped, "the label %s is in `skip.labels`", format.Quote(label))
		}
	}
	return nil
}
