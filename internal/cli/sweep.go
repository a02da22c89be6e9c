package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/git"
)

func sweepCommand() *cobra.Command {
	var flags runFlags
	var since string
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Map what each endpoint uses, and compare the default branch with a week ago",
		Long: `Starts the default branch and records which tables, needs and outside services each endpoint uses.
With that map, run and endpoints also pick the endpoints that share what a change writes or calls.
It then measures the branch against its commit of a week ago, and lists what was merged in between.

Exits 0 on pass or skipped, 1 on regression, 2 on a mistake or an error, and 3 on inconclusive.`,
		Example: "  loadgate sweep\n  loadgate sweep --since v1.4.0 --format markdown",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			granted, err := localOptions(flags.repo)
			if err != nil {
				return err
			}
			repo, err := git.Open(cmd.Context(), flags.repo)
			if err != nil {
				return err
			}
			if flags.head == "" {
				if flags.head, err = repo.DefaultBranch(cmd.Context()); err != nil {
					return fmt.Errorf("%w: name the branch to sweep with --head", err)
				}
			}
			flags.base, granted.Sweep, granted.Since = flags.head, true, since
			verdict, err := flags.run(cmd.Context(), cmd, granted)
			return cmp.Or(err, exitOn(verdict))
		},
	}
	cmd.Flags().StringVar(&flags.repo, "repo", ".", "the repository's folder")
	cmd.Flags().StringVar(&flags.head, "head", "", "the branch or commit to sweep (default: the default branch)")
	cmd.Flags().StringVar(&since, "since", "", "the commit to compare with (default: the branch as it was a week ago)")
	cmd.Flags().Uint32Var(&flags.seed, "seed", 0, "repeat an earlier sweep's request data (default: random)")
	complete(cmd, "head", flags.completeRevisions)
	complete(cmd, "since", flags.completeRevisions)
	flags.format.addFlag(cmd, "text", "markdown", "json", "html")
	return cmd
}
