package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/app/publish"
	"github.com/loadgate/loadgate/internal/host/settings"
)

// commentCommand is a step of the GitHub Action, apart from the run so that no service gets the token.
func commentCommand() *cobra.Command {
	var job publish.Workflow
	cmd := &cobra.Command{
		Use:    "comment ID",
		Short:  "Keep a run's report as a pull request's one comment, with GITHUB_TOKEN",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: withArchive(func(cmd *cobra.Command, archive *audit.Archive, ids []string) error {
			journal, err := archive.Find(cmd.Context(), ids[0])
			if err != nil {
				return err
			}
			details, err := journal.Details(nil)
			if err != nil {
				return err
			}
			if details.Report == nil {
				return errors.New("the run ended without a report")
			}
			given := settings.ThisJob()
			job.APIURL, job.Token, job.Repository = given.APIURL, given.Token, given.Repository
			return job.Comment(cmd.Context(), *details.Report)
		}),
	}
	cmd.Flags().IntVar(&job.Pull, "pull", 0, "the pull request's number")
	cmd.Flags().StringVar(&job.Head, "head", "", "its head commit; with a newer one the comment is left alone")
	return cmd
}
