package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/host/settings"
)

const exitDamaged = 1

func runsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, show and verify stored runs",
		Long: `Reads the local runs under LOADGATE_DATA_DIR, and a server's runs in LOADGATE_DATABASE_URL or in its
own Postgres under the data folder. It changes nothing. The start of an id will do for the whole.`,
		Example: "  loadgate runs list\n  loadgate runs show 20270114-093012-k3x7qa\n  loadgate runs verify",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(runsListCommand(), runsShowCommand(), runsVerifyCommand())
	return cmd
}

func databaseURL() string { return settings.Here().DatabaseURL }

func openArchive() (*audit.Archive, error) {
	data, err := dataDir()
	return &audit.Archive{DataDir: data, DatabaseURL: databaseURL()}, err
}

func withArchive(work func(*cobra.Command, *audit.Archive, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		archive, err := openArchive()
		if err != nil {
			return err
		}
		defer archive.Close()
		return work(cmd, archive, args)
	}
}

func runsListCommand() *cobra.Command {
	var limit uint16
	var format outputFormat
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the stored runs, newest first",
		Example: "  loadgate runs list\n  loadgate runs list --limit 0 --format json",
		Args:    cobra.NoArgs,
		RunE: withArchive(func(cmd *cobra.Command, archive *audit.Archive, _ []string) error {
			runs, err := archive.List(cmd.Context(), int(limit))
			switch {
			case err != nil && len(runs) == 0:
				return err
			case format.name == "json":
				return errors.Join(err, printJSON(cmd.OutOrStdout(), runs))
			case limit > 0 && len(runs) == int(limit):
				defer fmt.Fprintf(cmd.ErrOrStderr(), "These are the newest %d; --limit 0 lists all.\n", limit)
			}
			return errors.Join(err, printRuns(cmd.OutOrStdout(), runs))
		}),
	}
	cmd.Flags().Uint16Var(&limit, "limit", 50, "the most runs to list; 0 lists all")
	format.addFlag(cmd, "text", "json")
	return cmd
}

func runsShowCommand() *cobra.Command {
	var seq int
	var script bool
	var side string
	var format outputFormat
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a run's steps, its report, and what is needed to repeat it",
		Long: `Shows a run's commits, seed, k6 version, config, steps, calls to models and telemetry sources, and
report. The JSON form also holds the script, and each call's request and reply. A damaged journal
is shown up to the damage, and the exit code is then 1.`,
		Example: "  loadgate runs show 20270114-093012-k3x7qa\n  loadgate runs show 20270114-093012-k3x7qa --script > test.js\n" +
			"  loadgate runs show 20270114-093012-k3x7qa --profile head > head.pb.gz",
		ValidArgsFunction: completeRunIDs,
		RunE: withArchive(func(cmd *cobra.Command, archive *audit.Archive, ids []string) error {
			if len(ids) != 1 {
				return errors.New("give one run's id; `loadgate runs list` shows them")
			}
			journal, err := archive.Find(cmd.Context(), ids[0])
			if err != nil {
				return err
			}
			var at *int
			if cmd.Flags().Changed("seq") {
				at = &seq
			}
			details, err := journal.Details(at)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("profile") {
				return printProfile(cmd.OutOrStdout(), details, side)
			}
			return showRun(cmd, details, script, format.name)
		}),
	}
	cmd.Flags().IntVar(&seq, "seq", 0, "show the run as it was after this journal entry (default: the last)")
	cmd.Flags().BoolVar(&script, "script", false, "print only the k6 script")
	cmd.Flags().StringVar(&side, "profile", "", "print only the profile of base or of head, as a gzipped pprof file")
	cmd.MarkFlagsMutuallyExclusive("script", "profile")
	format.addFlag(cmd, "text", "json")
	return cmd
}

func showRun(cmd *cobra.Command, details audit.Details, script bool, format string) (err error) {
	switch out := cmd.OutOrStdout(); {
	case script:
		err = printScripts(out, cmd.ErrOrStderr(), details)
	case format == "json":
		err = printJSON(out, details)
	default:
		err = printDetails(out, details)
	}
	if err != nil || details.Journal.Intact {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "loadgate:", withoutControls(details.Journal.Problem))
	return exitCode(exitDamaged)
}

func runsVerifyCommand() *cobra.Command {
	var published audit.Anchor
	var hash string
	var format outputFormat
	cmd := &cobra.Command{
		Use:   "verify [ID]",
		Short: "Check that a run's journal, or every run's, is as it was written",
		Long: `Finds an edited, removed, reordered or cut-off entry, and names it. With the --length and --hash
that the check run published, it also finds a chain that was rewritten whole.

Exits 0 when every journal is intact, 1 when one is not, and 2 on a mistake.`,
		Example:           "  loadgate runs verify\n  loadgate runs verify 20270114-093012-k3x7qa\n  loadgate runs verify \"$RUN\" --length 15 --hash \"$HASH\"",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRunIDs,
		RunE: withArchive(func(cmd *cobra.Command, archive *audit.Archive, ids []string) (err error) {
			if published.Hash, err = readAnchor(cmd, ids, published.Length, hash); err != nil {
				return err
			}
			results, err := verifyRuns(cmd.Context(), archive, ids, published)
			if err != nil && len(results) == 0 {
				return err
			}
			return reportVerifications(cmd, results, len(ids) == 1, format.name, err)
		}),
	}
	cmd.Flags().IntVar(&published.Length, "length", 0, "the number of entries that the check run published")
	cmd.Flags().StringVar(&hash, "hash", "", "the last hash that the check run published")
	format.addFlag(cmd, "text", "json")
	return cmd
}

// readAnchor checks the flags that say where a journal should end, and decodes the hash. An empty
// one, as an unset variable gives, must not pass for none.
func readAnchor(cmd *cobra.Command, ids []string, length int, hash string) ([]byte, error) {
	hasLength, hasHash := cmd.Flags().Changed("length"), cmd.Flags().Changed("hash")
	decoded, err := hex.DecodeString(strings.TrimSpace(hash))
	switch {
	case (hasLength || hasHash) && len(ids) == 0:
		return nil, errors.New("--length and --hash belong to one run: give its id")
	case hasLength && length < 1:
		return nil, errors.New("--length must be 1 or more")
	case hasHash && (err != nil || len(decoded) != sha256.Size):
		return nil, errors.New("--hash must be all 64 hex digits that the check run published")
	}
	return decoded, nil
}

// verifyRuns checks the run that ids names, or all. With an error, it returns the rest.
func verifyRuns(ctx context.Context, archive *audit.Archive, ids []string, published audit.Anchor) ([]audit.Verification, error) {
	if len(ids) == 1 {
		journal, err := archive.Find(ctx, ids[0])
		if err != nil {
			return nil, err
		}
		return []audit.Verification{journal.Verify(published)}, nil
	}
	runs, failure := archive.Runs(ctx, 0)
	if failure == nil && len(runs) == 0 {
		return nil, fmt.Errorf("there is no run to verify in %s; set LOADGATE_DATA_DIR or LOADGATE_DATABASE_URL to where they are", archive.DataDir)
	}
	var results []audit.Verification
	for _, run := range runs {
		journal, err := archive.Load(ctx, run)
		if failure = errors.Join(failure, err); err == nil {
			results = append(results, journal.Verify(published))
		}
	}
	return results, failure
}

func reportVerifications(cmd *cobra.Command, results []audit.Verification, single bool, format string, failure error) (err error) {
	switch out := cmd.OutOrStdout(); {
	case format == "json" && single:
		err = printJSON(out, results[0])
	case format == "json":
		err = printJSON(out, results)
	default:
		for _, result := range results {
			fmt.Fprintf(out, "%s: %s\n", withoutControls(result.ID), describeJournal(result))
		}
	}
	if err = errors.Join(failure, err); err != nil {
		return err
	}
	for _, result := range results {
		if !result.Intact {
			return exitCode(exitDamaged)
		}
	}
	return nil
}
