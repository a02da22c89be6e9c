package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/export"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/report"
)

// runFlags are those that run and watch share.
type runFlags struct {
	change
	intent, splunkIndex string
	seed                uint32
	fix                 bool
	format              outputFormat
}

func (f *runFlags) addFlags(cmd *cobra.Command) {
	f.change.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.intent, "intent", "", "test the operations that this sentence describes, instead of the diff's")
	flags.Uint32Var(&f.seed, "seed", 0, "repeat an earlier run's request data (default: random)")
	flags.BoolVar(&f.fix, "fix", false, "on a regression that no index or limit mends, measure a patch from the model")
	flags.StringVar(&f.splunkIndex, "splunk-index", "", "the Splunk index that holds the service's logs")
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Measure head against base, and print the report",
		Long: `Builds and starts the merge base and head, loads the endpoints that the diff reaches, and prints
the report. Both sides are checked out elsewhere: the work tree is never touched.

Exits 0 on pass or skipped, 1 on regression, 2 on a mistake or an error, and 3 on inconclusive.`,
		Example: `  loadgate run
  loadgate run --uncommitted
  loadgate run --format html > run.html
  loadgate run --base origin/release --intent "checkout under load" --format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			granted, err := localOptions(flags.repo)
			if err != nil {
				return err
			}
			return flags.runOnce(cmd, granted)
		},
	}
	flags.addOnceFlags(cmd)
	return cmd
}

// addOnceFlags adds the flags of a command that makes one run and exits.
func (f *runFlags) addOnceFlags(cmd *cobra.Command) {
	f.addFlags(cmd)
	f.addUncommittedFlag(cmd)
	f.format.addFlag(cmd, "text", "markdown", "json", "html")
}

// runOnce makes a run, and turns its verdict into an exit code.
func (f runFlags) runOnce(cmd *cobra.Command, granted run.Options) (err error) {
	if f.leavesEditsOut(cmd.Context()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: uncommitted changes are not tested; add --uncommitted to test them")
	}
	if f.change, err = f.resolve(cmd); err != nil {
		return err
	}
	verdict, err := f.run(cmd.Context(), cmd, granted)
	return cmp.Or(err, exitOn(verdict))
}

// run makes one run, and prints its report.
func (f runFlags) run(ctx context.Context, cmd *cobra.Command, granted run.Options) (report.Verdict, error) {
	journal, err := filejournal.Create(granted.DataDir)
	if err != nil {
		return "", err
	}
	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	fmt.Fprintln(stderr, "run:", journal.ID())
	options := forRun(granted, granted.Repo, journal.ID())
	options.Base, options.Head, options.Intent = f.base, f.head, f.intent
	options.Seed, options.Fix, options.SplunkIndex = f.seed, f.fix, f.splunkIndex

	result, err := runWithProgress(ctx, journal, options, stderr)
	switch {
	case err != nil:
	case f.format.name == "html":
		err = printPage(ctx, stdout, journal, granted.Repo)
	default:
		err = printReport(stdout, result, f.format.name)
	}
	if err != nil {
		return "", err
	}
	// When the report goes to a file or a program, the person at the terminal still has to see why.
	if result.Verdict == report.Error && !isTerminal(stdout) {
		fmt.Fprintln(stderr, "loadgate:", printable(result.Reason))
	}
	if err := options.Export(cmd.Context(), journal, result); err != nil {
		warn(stderr, err)
	}
	return result.Verdict, nil
}

// runWithProgress leaves the export to its caller, so that the report never waits for a collector.
func runWithProgress(ctx context.Context, journal filejournal.Journal, options run.Options, stderr io.Writer) (report.Report, error) {
	display := newProgress(stderr)
	defer display.finish()
	options.OnStep, options.OnProgress = display.step, display.detail
	options.Integrations.Export = export.Targets{}
	return run.Run(ctx, display.following(journal), options)
}

func exitOn(verdict report.Verdict) error {
	switch verdict {
	case report.Regression:
		return exitCode(exitRegression)
	case report.Error:
		return exitCode(exitMistake)
	case report.Inconclusive:
		return exitCode(exitInconclusive)
	default:
		return nil
	}
}

func printReport(out io.Writer, result report.Report, format string) error {
	if format == "json" {
		return printJSON(out, result)
	}
	text := result.Text()
	if format == "markdown" {
		text = result.Markdown(0)
	}
	_, err := io.WriteString(out, text)
	return err
}

func warn(stderr io.Writer, err error) { fmt.Fprintln(stderr, "warning:", printable(err.Error())) }

// localOptions grants a run what the person at the terminal has.
func localOptions(repo string) (run.Options, error) {
	data, err := dataDir()
	if err != nil {
		return run.Options{}, err
	}
	if repo, err = filepath.Abs(repo); err != nil {
		return run.Options{}, err
	}
	integrations, err := run.ReadIntegrations(os.LookupEnv)
	environ := service.ToolchainEnviron(os.Environ())
	return run.Options{Repo: repo, Head: "HEAD", DataDir: data, Secret: os.LookupEnv, Environ: environ, Integrations: integrations}, err
}

// forRun completes the local options for one run on a repository.
func forRun(options run.Options, repo, runID string) run.Options {
	options.Repo, options.RunID, options.Memory = repo, runID, memory.OpenLocal(options.DataDir, repo).ForgettingAfter(options.Integrations.ForgetAfter)
	return options
}

// dataDir is where journals and caches are kept.
func dataDir() (string, error) {
	if dir := settings.Here().DataDir; dir != "" {
		return filepath.Abs(dir)
	}
	home, err := os.UserHomeDir()
	state := os.Getenv("XDG_STATE_HOME")
	if err != nil && state == "" {
		return "", errors.New("there is no home folder to keep runs in: set LOADGATE_DATA_DIR")
	}
	return filepath.Abs(filepath.Join(cmp.Or(state, filepath.Join(home, ".local", "state")), "loadgate"))
}
