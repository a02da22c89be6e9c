package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// change holds the flags that say what to compare.
type change struct {
	repo, base, head string
	uncommitted      bool
}

func (c *change) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.repo, "repo", ".", "the repository's folder")
	flags.StringVar(&c.base, "base", "", "the branch or commit that head would merge into (default: the default branch)")
	flags.StringVar(&c.head, "head", "HEAD", "the branch or commit that holds the change")
	complete(cmd, "base", c.completeRevisions)
	complete(cmd, "head", c.completeRevisions)
}

func (c *change) addUncommittedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.uncommitted, "uncommitted", false, "take the work tree as head, untracked files too, without touching it")
}

// resolve returns the change with a base, and with any uncommitted changes as a commit.
func (c change) resolve(cmd *cobra.Command) (change, error) {
	if c.uncommitted && c.head != "HEAD" {
		return c, errors.New("--uncommitted takes the work tree as head, so leave out --head")
	}
	if c.base != "" && !c.uncommitted {
		return c, nil
	}
	ctx := cmd.Context()
	repo, err := git.Open(ctx, c.repo)
	if err != nil {
		return c, err
	}
	if c.uncommitted {
		data, _ := dataDir() // With no data folder there is none to leave out.
		if c.head, err = repo.Snapshot(ctx, data); err != nil {
			return c, err
		}
	}
	if c.base == "" {
		if c.base, err = defaultBase(ctx, repo); err != nil {
			return c, err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "base: %s, the default branch\n", withoutControls(c.base))
		// The command reports a revision that does not exist.
		if commits, err := policy.Resolve(ctx, repo, c.base, c.head); err == nil && commits.Base == commits.Head {
			fmt.Fprintln(cmd.ErrOrStderr(), "note: the default branch already holds head, so there is no change yet; --base HEAD~1 tests the last commit")
		}
	}
	return c, nil
}

func defaultBase(ctx context.Context, repo *git.Repo) (string, error) {
	branch, err := repo.DefaultBranch(ctx)
	if errors.Is(err, git.ErrNoDefaultBranch) {
		return "", fmt.Errorf("%w: name the branch that this change would merge into with --base, and fetch it if this clone lacks it", err)
	}
	return branch, err
}

// leavesEditsOut reports whether someone who runs on HEAD may think that their edits are tested.
func (c change) leavesEditsOut(ctx context.Context) bool {
	if c.uncommitted || c.head != "HEAD" {
		return false
	}
	repo, err := git.Open(ctx, c.repo)
	if err != nil {
		return false
	}
	edited, _ := repo.HasUncommitted(ctx) // A bare repository has none.
	return edited
}
