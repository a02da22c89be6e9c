package cli

import (
	"context"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/app"
	"github.com/loadgate/loadgate/internal/app/worker"
)

func serveCommand() *cobra.Command {
	var once bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Long: `Run the GitHub App: receive its webhook, test each pull request, and publish the result.
Ctrl-C cancels the runs under way. SIGTERM hands them back, to be resumed.

Required:
  LOADGATE_GITHUB_APP_ID            the App ID
  LOADGATE_GITHUB_PRIVATE_KEY_FILE  the App's .pem file
  LOADGATE_GITHUB_WEBHOOK_SECRET    the App's webhook secret

Optional:
  LOADGATE_GITHUB_API_URL  for Enterprise Server, such as https://HOST/api/v3/
  LOADGATE_DATABASE_URL    a Postgres database (default: the server runs its own)
  LOADGATE_LISTEN          the address to listen on (default :8080)
  LOADGATE_METRICS_LISTEN  the address of /metrics (default 127.0.0.1:9810)
  LOADGATE_PUBLIC_URL      where people reach the server, for links to runs
  LOADGATE_DATA_DIR        mirrors, caches and the server's own Postgres
  LOADGATE_WORKERS         how many runs go at once (default 2)
  LOADGATE_GRANTS_FILE     the secrets and target hosts that each repository gets
  LOADGATE_SANDBOX         "off" runs pull requests' code with no sandbox
  LOADGATE_OWNERS          the organizations and users to serve, with commas (default all)
  LOADGATE_RETENTION       how long runs and unused caches are kept (default 30d)
  LOADGATE_REMOVAL_GRACE   how long a removed repository's memory is kept (default 30d)
  LOADGATE_CACHE_LIMIT     the size above which mirrors and caches are deleted
  LOADGATE_LOG_FORMAT      text or json (default text)
  LOADGATE_ROLE            all, receiver or worker (default all)

A worker has none of the App's variables. It needs LOADGATE_DATABASE_URL,
LOADGATE_RECEIVER_URL, and the LOADGATE_WORKER_TOKEN that its receiver has too.`,
		Example: `  loadgate serve
  LOADGATE_OWNERS=acme LOADGATE_WORKERS=4 loadgate serve`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := dataDir()
			if err != nil {
				return err
			}
			settings, err := app.ReadSettings(os.Environ(), data)
			if err == nil && once {
				err = settings.Once()
			}
			if err != nil {
				return err
			}
			ctx := noticingInterrupt(cmd.Context())
			return app.New(settings, settings.Logger(cmd.ErrOrStderr())).Run(ctx)
		},
	}
	command.Flags().BoolVar(&once, "once", false, "as a worker, take one queued run, if there is one, and exit")
	return command
}

// noticingInterrupt returns a context that ends with parent, which any stopping signal ends. Its
// cause is worker.ErrInterrupted when the signal was SIGINT.
func noticingInterrupt(parent context.Context) context.Context {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() {
		// Stop waits until the signal that ended parent has reached every channel.
		signal.Stop(interrupts)
		var cause error
		if len(interrupts) > 0 {
			cause = worker.ErrInterrupted
		}
		cancel(cause)
	})
	return ctx
}
