package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/git"
)

const completedRuns = 50

// complete panics on a flag that does not exist, which is a mistake in this package.
func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err)
	}
}

// addCompletions gives the root its completion command, and every command what they all share.
func addCompletions(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() != "completion" {
			continue
		}
		cmd.Example = "  source <(loadgate completion bash)\n  loadgate completion fish > ~/.config/fish/completions/loadgate.fish"
		// Cobra checks no arguments of a command that cannot run, and a shell would source its help.
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		for _, shell := range cmd.Commands() {
			shell.Example = fmt.Sprintf("  loadgate completion %s > loadgate.%[1]s", shell.Name())
		}
	}
	completeFolders(root)
}

func completeFolders(cmd *cobra.Command) {
	_ = cmd.MarkFlagDirname("repo") // Not every command has one.
	for _, child := range cmd.Commands() {
		completeFolders(child)
	}
}

func (c *change) completeRevisions(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := []string{"HEAD"}
	if repo, err := git.Open(cmd.Context(), c.repo); err == nil {
		known, _ := repo.Revisions(cmd.Context()) // A shell has nowhere to show an error.
		names = append(known, names...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

func completeRunIDs(cmd *cobra.Command, _ []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if archive, err := openArchive(); err == nil {
		defer archive.Close()
		runs, _ := archive.Runs(cmd.Context(), 0) // A shell has nowhere to show an error.
		for _, run := range runs {
			if strings.HasPrefix(run.ID, typed) && len(ids) < completedRuns {
				ids = append(ids, run.ID)
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
