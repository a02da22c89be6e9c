package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitRegression   = 1
	exitMistake      = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

// exitCode ends the program with that code, from a command that has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the command that args name and returns the exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second Ctrl-C ends loadgate at once. What it started dies with it.
	defer context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })()

	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)

	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "loadgate: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(stderr, "loadgate:", err)
		return exitMistake
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "loadgate",
		Short:         "Load-test a change against its base",
		Example:       "  loadgate init\n  loadgate run\n  loadgate runs list",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		runCommand(), watchCommand(), sweepCommand(),
		mcpCommand(), pilotCommand(), runsCommand(), memoryCommand(),
		endpointsCommand(),
		serveCommand(), setupCommand(),
		initCommand(), doctorCommand(),
		scaffoldCommand(),
		graphCommand(),
		commentCommand(),
		versionCommand(),
	)
	addCompletions(root)
	return root
}
