package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/run"
)

func pilotCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "pilot",
		Short: "Make a run whose steps a model chooses",
		Long: `Does what "loadgate run" does, with the model that LOADGATE_MODEL names choosing each step. A step
that is not allowed is refused and journalled. When the model fails, or is refused three times in a row,
the default driver finishes the run. The model cannot change the verdict.

The flags and exit codes are those of "loadgate run".`,
		Example: `  LOADGATE_MODEL_URL=http://localhost:11434/v1 LOADGATE_MODEL=granite4.1:8b loadgate pilot --base main`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			granted, err := localOptions(flags.repo)
			if err != nil {
				return err
			}
			if granted.Integrations.Models.Writer == nil {
				return errors.New("a pilot needs a model: set LOADGATE_MODEL_URL and LOADGATE_MODEL, or use `loadgate run`")
			}
			granted.Pilot = &run.Pilot{Model: granted.Integrations.Models.Writer}
			return flags.runOnce(cmd, granted)
		},
	}
	flags.addOnceFlags(cmd)
	return cmd
}
