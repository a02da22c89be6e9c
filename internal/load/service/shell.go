package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/load/counters/hooks"
)

const (
	defaultBuildTimeout = 15 * time.Minute
	// stopGrace lets a client such as `docker run` pass the signal on. Nothing that a side writes is
	// kept, so there is no clean shutdown to wait for.
	stopGrace = 250 * time.Millisecond
)

var errTimedOut = errors.New("did not finish")

// shell runs the config's commands in a side's checkout, with its variables, each writing to a log.
type shell struct {
	spec   *Spec
	env    *environment
	files  *checkout
	logDir string
	hooks  hooks.Set
}

// environ is the environment of the side's commands. A later entry replaces an earlier one.
func (s *shell) environ(box *sandbox.Box, extra ...string) ([]string, error) {
	return s.environWith(s.spec.Service.Env, box, extra...)
}

// environWith is environ with another env than the side's config has.
func (s *shell) environWith(templates map[string]string, box *sandbox.Box, extra ...string) ([]string, error) {
	configured, err := s.env.configured(templates, s.lookup)
	if err != nil {
		return nil, err
	}
	inherited := s.files.intoCheckout(box.Environ(s.spec.inherited()))
	return s.hooks.ForBuild(slices.Concat(
		// Python holds back what it prints to a file, and a crash would lose it.
		[]string{"PYTHONUNBUFFERED=1"},
		inherited,
		[]string{"TMPDIR=" + s.files.tempDir(), "PATH=" + s.files.withInstalled(getenv(inherited, "PATH"))},
		s.files.caches.environ(),
		s.files.asBuilt.InstallEnviron,
		entries(s.env.variables()),
		extra,
		configured,
		[]string{"PWD=" + s.files.serviceDir(), "PORT=" + s.env.ownPort().String()},
	)), nil
}

// lookup answers ${NAME} in the config's env, where a ${PATH} has to keep the side's own programs.
func (s *shell) lookup(name string) (string, bool) {
	value, ok := s.env.lookup(name)
	if ok && name == "PATH" {
		value = s.files.withInstalled(value)
	}
	return value, ok
}

// runOnline runs the build, or a command like it. Its credentials are added to the side's variables.
func (s *shell) runOnline(ctx context.Context, stage, script string, credentials []string) error {
	egress, err := s.spec.openEgress(ctx, s.files.box, s.env.database)
	if err != nil {
		return err
	}
	defer egress.Close()
	env, err := s.environ(egress.Box)
	if err != nil {
		return err
	}
	err = s.runToEnd(ctx, egress.Box, stage, script, slices.Concat(env, credentials))
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Message += s.spec.Redactor.String(egress.Advice(failure.Log))
	}
	return err
}

// runToEnd runs the build, the seed or the tests.
func (s *shell) runToEnd(ctx context.Context, box *sandbox.Box, stage, script string, env []string) error {
	log, err := s.openLog(stage)
	if err != nil {
		return err
	}
	defer log.close()
	timeout, capRemedy := s.spec.Network.CapTime(cmp.Or(s.spec.Service.BuildTimeout, defaultBuildTimeout))
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var exit *proc.ExitError
	switch err := proc.Run(limited, box.Confine(s.command(script, env, log))); {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &exit):
		return s.spec.fail(stage, fmt.Errorf("the %s command %w%s", stage, err, shellAdvice(err)), log)
	case limited.Err() != nil:
		return s.spec.fail(stage, fmt.Errorf("the %s command %w in %s: %s", stage, errTimedOut, timeout,
			cmp.Or(capRemedy, "raise build_timeout if it needs longer")), log)
	default:
		return s.spec.fail(stage, err, log)
	}
}

// command stops a script of several lines at its first failure, as a CI step does; otherwise a
// failed compile followed by a line that succeeds would count as a build.
func (s *shell) command(script string, env []string, log *logFile) proc.Command {
	command := proc.Shell(script)
	if strings.Contains(strings.TrimSpace(script), "\n") {
		command.Args = append([]string{"-e"}, command.Args...)
	}
	command.Dir, command.Env, command.Grace = s.files.serviceDir(), env, stopGrace
	command.Stdout, command.Stderr = log.file, log.file
	return command
}

// breached reports whether the sandbox stopped a program for going over a limit.
func breached(err error) bool {
	exit, ok := errors.AsType[*proc.ExitError](err)
	return ok && exit.Breach != ""
}

// shellAdvice explains the statuses that the shell itself gives.
func shellAdvice(err error) string {
	var exit *proc.ExitError
	if !errors.As(err, &exit) {
		return ""
	}
	return map[int]string{
		126: " (a file is not executable: commit it after `git update-index --chmod=+x`)",
		127: " (a program was not found: install it, or commit it)",
	}[exit.Code]
}

// coverToolchain may fail quietly: the run then has no profile.
func (s *shell) coverToolchain() { _ = s.hooks.CoverToolchain(s.files.dir(), s.spec.Service.Dir) }

func (s *shell) profileDir() string { return filepath.Join(s.files.tempDir(), "loadgate-profile") }

func (s *shell) openLog(name string) (*logFile, error) {
	return openLog(filepath.Join(s.logDir, name+".log"), s.spec.Redactor, maxLogBytes)
}
