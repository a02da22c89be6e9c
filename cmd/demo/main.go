// Command demo shows loadgate at work on one machine: the real server, with its own Postgres,
// tests a pull request on a stand-in for GitHub.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/app"
	"github.com/loadgate/loadgate/internal/app/githubtest"
)

// patience is far more than the demo needs. It only keeps a broken one from hanging.
const patience = 10 * time.Minute

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	dir, err := os.MkdirTemp("", "loadgate-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	github, err := githubtest.Start(filepath.Join(dir, "github"))
	if err != nil {
		return err
	}
	defer github.Close()

	var serverLog bytes.Buffer
	err = play(ctx, github, filepath.Join(dir, "data"), slog.New(slog.NewTextHandler(&serverLog, nil)))
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	if err != nil && serverLog.Len() > 0 {
		return fmt.Errorf("%w\n\nThe server's log:\n%s", err, &serverLog)
	}
	return err
}

// play runs the server for as long as the story lasts.
func play(ctx context.Context, github *githubtest.GitHub, dataDir string, log *slog.Logger) error {
	// The user's own settings must not point the demo at a real App or database.
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LOADGATE_") })
	// The example is this project's own code, and it builds with the user's Go cache, which a sandbox hides.
	environ = append(environ, "LOADGATE_SANDBOX=off")
	settings, err := app.ReadSettings(slices.Concat(environ, github.Environ(), []string{"LOADGATE_LISTEN=127.0.0.1:0", "LOADGATE_METRICS_LISTEN=127.0.0.1:0"}), dataDir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)

	fmt.Println("Starting the loadgate server, its Postgres, and a stand-in for GitHub.")
	app := app.New(settings, log)
	app.OnReady = func(address, _ net.Addr) {
		group.Go(func() error {
			err := story{github: github, webhook: "http://" + address.String() + "/webhook"}.tell(ctx)
			if err == nil {
				stop()
			}
			return err
		})
	}
	group.Go(func() error { return app.Run(ctx) })
	return group.Wait()
}
