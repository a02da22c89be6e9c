package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/text/format"
)

func memoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "memory",
		Short:   "Read what loadgate remembers of a repository",
		Example: "  loadgate memory export docs/loadgate",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(memoryExportCommand())
	return cmd
}

func memoryExportCommand() *cobra.Command {
	var where memory.Location
	cmd := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write a repository's memory to a folder, as an OKF bundle",
		Long: `Writes services, endpoints with their histories, regressions, lessons and proposed fixes as Markdown.
The same memory gives the same files. An earlier export in the folder is brought up to date, and no
other file is touched.

It reads the memory of local runs, or with --repository the server's: from LOADGATE_DATABASE_URL,
or else from its own Postgres under LOADGATE_DATA_DIR.`,
		Example: `  loadgate memory export docs/loadgate
  loadgate memory export docs/loadgate --repository acme/shop`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder to write to, as in `loadgate memory export docs/loadgate`")
			}
			where.DatabaseURL = settings.Here().DatabaseURL
			if where.DataDir, err = dataDir(); err != nil {
				return err
			}
			return exportMemory(cmd, where, args[0])
		},
	}
	cmd.Flags().StringVar(&where.RepoPath, "repo", ".", "the repository's folder, for the memory of local runs")
	cmd.Flags().StringVar(&where.Repository, "repository", "", "OWNER/NAME, for the server's memory")
	cmd.MarkFlagsMutuallyExclusive("repo", "repository")
	return cmd
}

func exportMemory(cmd *cobra.Command, where memory.Location, folder string) error {
	store, release, err := where.Open(cmd.Context())
	if err != nil {
		return err
	}
	defer release()
	bundle, err := store.Export(cmd.Context())
	if err != nil {
		return err
	}
	// Otherwise a forgotten --repository would empty the folder of the server's export.
	if bundle.Empty() {
		return errors.New("nothing is remembered of this repository, so nothing was written; for a server's memory, add --repository OWNER/NAME")
	}
	if err := bundle.Write(folder); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s\n", format.Count(len(bundle), "file"), folder)
	return nil
}
