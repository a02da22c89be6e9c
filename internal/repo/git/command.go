package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// overrides beat whatever config is in force, so that git runs no program of the repository's
// and leaves none behind.
var overrides = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.attributesFile=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "gc.autoDetach=false",
	"-c", "maintenance.autoDetach=false",
}

// transportVariables are the prefixes of git's variables that say how to reach a remote or where
// the config is. The rest, such as the GIT_DIR that a hook inherits, would redirect our commands.
var transportVariables = []string{
	"GIT_SSL_", "GIT_SSH", "GIT_PROXY_", "GIT_HTTP_", "GIT_ASKPASS=", "GIT_CONFIG_", "GIT_EXEC_PATH=",
}

// withUserConfig is the environment for commands that need the user's safe.directory or
// credentials. Only plumbing runs in it, whose output no config changes.
func withUserConfig(environ []string) []string {
	env := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		isTransport := func(prefix string) bool { return strings.HasPrefix(entry, prefix) }
		return strings.HasPrefix(entry, "GIT_") && !slices.ContainsFunc(transportVariables, isTransport)
	})
	return append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_ATTR_NOSYSTEM=1")
}

// withoutConfig is the environment for commands that write, where a user's filters, line endings
// and templates would change the result.
func withoutConfig() []string {
	env := slices.DeleteFunc(withUserConfig(os.Environ()), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_CONFIG_")
	})
	return append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
}

// commandError is git's refusal, in its own words.
type commandError struct {
	code    int
	message string
}

func (e *commandError) Error() string {
	if e.message == "" {
		return fmt.Sprintf("git exited with status %d", e.code)
	}
	return e.message
}

// answeredNo tells git's plain "no", status 1, from its failures.
func answeredNo(err error) bool {
	var refusal *commandError
	return errors.As(err, &refusal) && refusal.code == 1
}

func command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(overrides, args)...)
	cmd.Dir = dir
	cmd.Env = env
	// On SIGTERM git removes its lock files and ends its children.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, dir, env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", explain(ctx, err, stderr.String())
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

func explain(ctx context.Context, err error, stderr string) error {
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not on PATH: install git 2.32 or later")
	case errors.As(err, &exit):
		return &commandError{exit.ExitCode(), strings.TrimPrefix(strings.TrimSpace(stderr), "fatal: ")}
	}
	return fmt.Errorf("run git: %w", err)
}
