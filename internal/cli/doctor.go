package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/cli/doctor"
	"github.com/loadgate/loadgate/internal/run"
)

func doctorCommand() *cobra.Command {
	var repo string
	var noTry bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the programs, the config, the spec and the login",
		Long: `Checks what a run needs, and says how to mend each failure. It reads the config in the work tree,
builds and starts HEAD with it, and sends each operation a few requests. It also says whether this
machine can give the server a sandbox.

Exits 0 when no check fails, and 2 otherwise.`,
		Example: `  loadgate doctor
  loadgate doctor --repo ../shop --no-try`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := checkupOptions(cmd, repo)
			if err != nil {
				return err
			}
			return examine(cmd, options, !noTry)
		},
	}
	cmd.Flags().StringVar(&repo, "repo", ".", "the repository's folder")
	cmd.Flags().BoolVar(&noTry, "no-try", false, "run none of the repository's code, and send no request")
	return cmd
}

func checkupOptions(cmd *cobra.Command, repo string) (run.Options, error) {
	options, err := localOptions(repo)
	options.OnProgress = func(line string) { fmt.Fprintf(cmd.ErrOrStderr(), "...   %s\n", printable(line)) }
	return options, err
}

func examine(cmd *cobra.Command, options run.Options, try bool) error {
	out := cmd.OutOrStdout()
	check := doctor.Checkup{Options: options, Try: try, OnFinding: func(f doctor.Finding) { printFinding(out, f) }}
	healthy, err := check.Run(cmd.Context())
	if err != nil {
		return err
	}
	if !healthy {
		fmt.Fprintln(out, "\nMend what failed, then run `loadgate doctor`.")
		return exitCode(exitMistake)
	}
	return nil
}

func printFinding(out io.Writer, f doctor.Finding) {
	const margin = "\n                "
	fmt.Fprintf(out, "%-5s %-9s %s", f.Status, f.Subject, strings.ReplaceAll(printable(f.Message), "\n", margin))
	for line := range strings.Lines(strings.TrimRight(printable(f.Detail), "\n")) {
		fmt.Fprint(out, margin, "  ", strings.TrimSuffix(line, "\n"))
	}
	fmt.Fprintln(out)
}
