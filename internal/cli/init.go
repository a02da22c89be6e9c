package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/suggest"
)

type initOptions struct {
	repo         string
	force, noTry bool
}

func initCommand() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config for this repository, and try it",
		Long: `Detects the language, the commands and the spec, writes ` + config.FileName + ` at the repository's root,
and tries it as doctor does.

Exits 0 when the config works, and 2 when it needs an edit. The file is kept either way.`,
		Example: `  loadgate init
  loadgate init --repo ../shop --no-try`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return initialize(cmd, options) },
	}
	cmd.Flags().StringVar(&options.repo, "repo", ".", "the repository's folder")
	cmd.Flags().BoolVar(&options.force, "force", false, "replace an existing config")
	cmd.Flags().BoolVar(&options.noTry, "no-try", false, "only write the config")
	return cmd
}

func initialize(cmd *cobra.Command, options initOptions) error {
	root, suggestion, err := suggestConfig(cmd.Context(), options.repo)
	if err != nil {
		return err
	}
	file := filepath.Join(root, config.FileName)
	if err := writeConfig(file, suggestion.YAML, options.force); err != nil {
		return err
	}
	out, found := cmd.OutOrStdout(), "no Go, Python, Node or Java service"
	if len(suggestion.Found) > 0 {
		found = strings.Join(suggestion.Found, ", ")
	}
	fmt.Fprintf(out, "Found %s. Wrote %s:\n\n%s\n", found, file, suggestion.YAML)

	switch {
	case !suggestion.Complete:
		fmt.Fprintln(out, "Do what its comments say, then run `loadgate doctor`.")
		return exitCode(exitMistake)
	case options.noTry:
		fmt.Fprintln(out, "Run `loadgate doctor` to try it.")
		return nil
	}
	if err := examine(cmd, root, true); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nCommit %s, then measure a change with `loadgate run --base BRANCH`.\n", config.FileName)
	return nil
}

// suggestConfig looks at HEAD, which is what a run builds, and at the work tree when no commit
// holds a service yet.
func suggestConfig(ctx context.Context, dir string) (root string, suggestion suggest.Suggestion, err error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return "", suggestion, err
	}
	if tree, err := repo.Tree(ctx, "HEAD"); err == nil {
		defer tree.Close()
		suggestion = suggest.Suggest(ctx, tree)
	}
	if len(suggestion.Found) == 0 {
		suggestion = suggest.Suggest(ctx, os.DirFS(repo.Dir))
	}
	return repo.Dir, suggestion, ctx.Err()
}

// writeConfig writes beside the file and renames, so that a full disk cannot cost the old config,
// and a link in its place is replaced rather than followed.
func writeConfig(file, text string, force bool) error {
	if _, err := os.Lstat(file); !force && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s already exists: `loadgate doctor` checks it, and `loadgate init --force` replaces it", file)
	}
	draft, err := os.CreateTemp(filepath.Dir(file), config.FileName+".*")
	if err != nil {
		return fmt.Errorf("writing the config: %w", err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return fmt.Errorf("writing the config: %w", err)
	}
	return os.Rename(draft.Name(), file)
}
