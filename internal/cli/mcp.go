package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/app"
	"github.com/loadgate/loadgate/internal/cli/mcp"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/run"
)

func mcpCommand() *cobra.Command {
	var repo, address string
	var fix bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the state machine to an agent, over MCP",
		Long: `Serves the Model Context Protocol on standard input and output, or with --http as streamable HTTP
to clients that send LOADGATE_MCP_TOKEN as a bearer token. A client can have any repository on this
machine built and run, as you.`,
		Example: `  loadgate mcp
  LOADGATE_MCP_TOKEN=$(cat token) loadgate mcp --http 127.0.0.1:8765`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := newMCPServer(repo, fix, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if address != "" {
				return serveMCPOverHTTP(cmd, server, address)
			}
			// A client that dies must end the session, not the process, so that its services stop.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return server.ServeStream(cmd.Context(), io.NopCloser(cmd.InOrStdin()), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "http", "", "serve streamable HTTP on this address, such as 127.0.0.1:8765")
	flags.StringVar(&repo, "repo", ".", "the repository of a select_mode that names none")
	flags.BoolVar(&fix, "fix", false, "on a regression, let try_fix measure a model's patch too")
	return cmd
}

func newMCPServer(repo string, fix bool, stderr io.Writer) (*mcp.Server, error) {
	granted, err := localOptions(repo)
	if err != nil {
		return nil, err
	}
	granted.Fix = fix
	return &mcp.Server{
		Version: version(), Repo: granted.Repo, DataDir: granted.DataDir, DatabaseURL: databaseURL(), Export: granted.Integrations.Export,
		Options: func(repo, runID string) run.Options { return forRun(granted, repo, runID) },
		Confine: func(ctx context.Context, options run.Options) (run.Options, error) {
			return app.Confine(ctx, os.Environ(), options)
		},
		Warn: func(err error) { warn(stderr, err) },
	}, nil
}

func serveMCPOverHTTP(cmd *cobra.Command, server *mcp.Server, address string) error {
	token := settings.Here().MCPToken
	if token == "" {
		return errors.New("--http needs a token, since a client can run code here: set LOADGATE_MCP_TOKEN to a secret, such as `openssl rand -hex 32` makes")
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; give --http a free address, such as 127.0.0.1:8765", err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "listening on http://%s/mcp\n", listener.Addr())
	return server.ServeHTTPOn(cmd.Context(), listener, token)
}
