package cli

import (
	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/app/setup"
)

func setupCommand() *cobra.Command {
	var options setup.Options
	cmd := &cobra.Command{
		Use:   "setup --url URL",
		Short: "Register the GitHub App, and write its settings",
		Long: `Prints a link that takes your browser to GitHub, where you create the App with the least
permissions that it needs. Then writes loadgate.pem and loadgate.env, which only you can read.
It never overwrites a file.`,
		Example: `  loadgate setup --url https://loadgate.example.com --org acme
  loadgate setup --url https://loadgate.example.com --github https://github.example.com --fix`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return setup.Run(cmd.Context(), options, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.PublicURL, "url", "", "where GitHub will reach the server")
	flags.StringVar(&options.Organization, "org", "", "the organization that will own the App (default: your own account)")
	flags.StringVar(&options.Name, "name", "", "the App's name, which you can still change on GitHub (default: loadgate-ORG)")
	flags.StringVar(&options.GitHubURL, "github", "https://github.com", "the web address of your GitHub Enterprise")
	flags.BoolVar(&options.Fix, "fix", false, "also ask for write access to contents, so that /loadtest fix and /loadtest runbook can open pull requests")
	flags.StringVar(&options.Dir, "dir", ".", "the folder for the two files")
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:0", "the loopback address that your browser opens; port 0 is any free one")
	return cmd
}
