package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/suggest"
	"github.com/loadgate/loadgate/internal/run"
)

type initOptions struct {
	repo         string
	force, noTry bool
}

func initCommand() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find a config that works for this repository, and write it",
		Long: `Guesses how the service is built, started and logged in to, from its manifests, compose files, Dockerfile,
Procfile, .env.example and CI workflows. It tries each guess on HEAD, on a private network where the machine can
give one, and mends it from the error. Then it writes ` + config.FileName + ` at the repository's root, and checks it
as doctor does. It never reads .env.

Exits 0 when the config works, and 2 when it needs an edit. The file is kept either way.`,
		Example: `  loadgate init
  loadgate init --repo ../shop --no-try`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return initialize(cmd, options) },
	}
	cmd.Flags().StringVar(&options.repo, "repo", ".", "the repository's folder")
	cmd.Flags().BoolVar(&options.force, "force", false, "replace an existing config")
	cmd.Flags().BoolVar(&options.noTry, "no-try", false, "write the first guess, and run nothing")
	return cmd
}

func initialize(cmd *cobra.Command, options initOptions) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	repo, err := git.Open(ctx, options.repo)
	if err != nil {
		return err
	}
	file := filepath.Join(repo.Dir, config.FileName)
	if _, err := os.Lstat(file); !options.force && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s already exists: `loadgate doctor` checks it, and `loadgate init --force` replaces it", file)
	}
	guess, committed := suggestConfig(ctx, repo)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !options.noTry && committed {
		return proveConfig(cmd, repo, file)
	}
	if err := writeConfig(out, file, guess.YAML(), guess.Found()); err != nil {
		return err
	}
	switch {
	case !guess.Complete():
		fmt.Fprintln(out, "Do what its comments say, then run `loadgate doctor`.")
		return exitCode(exitMistake)
	case !options.noTry:
		fmt.Fprintln(out, "It was not tried, since no commit holds the service. Commit it, then run `loadgate init --force`.")
		return exitCode(exitMistake)
	}
	fmt.Fprintln(out, "Run `loadgate doctor` to try it.")
	return nil
}

// proveConfig searches for a config that works, writes it, and checks it.
func proveConfig(cmd *cobra.Command, repo *git.Repo, file string) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	options, err := checkupOptions(cmd, repo.Dir)
	if err != nil {
		return err
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	options = options.ForGuess(ctx, repo)
	found, err := run.Search(ctx, options, repo, head)
	if err != nil {
		return err
	}
	for _, tried := range found.Tried {
		fmt.Fprintln(out, "Tried", printable(tried))
	}
	if err := writeConfig(out, file, found.Config, found.Found); err != nil {
		return err
	}
	if options.Sandbox == nil {
		fmt.Fprintln(out, run.Unconfined)
	}
	if found.Question != "" {
		fmt.Fprintln(out, printable(strings.TrimSpace(found.Log+"\n\n"+found.Question)))
		fmt.Fprintf(out, "Put the answer in %s, then run `loadgate doctor`.\n", config.FileName)
		return exitCode(exitMistake)
	}
	if err := examine(cmd, options, true); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nCommit %s, then measure a change with `loadgate run --base BRANCH`.\n", config.FileName)
	return nil
}

// suggestConfig looks at HEAD, which is what a run builds, and at the work tree when no commit
// holds a service yet.
func suggestConfig(ctx context.Context, repo *git.Repo) (suggestion suggest.Suggestion, committed bool) {
	if tree, err := repo.Tree(ctx, "HEAD"); err == nil {
		defer tree.Close()
		if suggestion = suggest.Suggest(ctx, tree); len(suggestion.Found()) > 0 {
			return suggestion, true
		}
	}
	return suggest.Suggest(ctx, os.DirFS(repo.Dir)), false
}

// writeConfig writes beside the file and renames, so that a full disk cannot cost the old config,
// and a link in its place is replaced rather than followed.
func writeConfig(out io.Writer, file, text string, found []string) error {
	draft, err := os.CreateTemp(filepath.Dir(file), config.FileName+".*")
	if err != nil {
		return fmt.Errorf("writing the config: %w", err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return fmt.Errorf("writing the config: %w", err)
	}
	if err := os.Rename(draft.Name(), file); err != nil {
		return err
	}
	fmt.Fprintf(out, "Found %s. Wrote %s:\n\n%s\n", cmp.Or(strings.Join(found, ", "), "no service"), file, text)
	return nil
}
