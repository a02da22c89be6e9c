// Package hooks makes a service log the statements that it sends to SQLite, which shows nothing from
// outside. There is a hook for Python, for Node and for Go.
//
// A hook appends one Entry a line to the log, and only while that file exists. It never creates the
// file, so it is idle during timed rounds.
package hooks

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Version changes when a build that was made with the earlier hooks must not be reused.
const Version = "1"

// Lag is how long a hook may take to notice that the log has come or gone.
const Lag = 50 * time.Millisecond

const logVariable = "LOADGATE_STATEMENT_LOG"

// Entry is a line of the log.
type Entry struct {
	SQL  string `json:"sql"`
	Args []Arg  `json:"args"`
	// First says that the service read only the first row. Without SQL, it is about the entry before.
	First bool `json:"first"`
}

var (
	//go:embed sitecustomize.py
	pythonHook []byte
	//go:embed preload.cjs
	nodeHook []byte
)

// Set is the installed hooks. Its zero value changes no environment.
type Set struct {
	dir string
	// goFlags is empty when Go cannot be hooked.
	goFlags string
}

// Install writes the hooks into dir, which the build and the service must be able to read. env is the
// build's environment.
func Install(ctx context.Context, dir string, env []string) (Set, error) {
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "python"), 0o700),
		os.WriteFile(filepath.Join(dir, "python", "sitecustomize.py"), pythonHook, 0o600),
		os.WriteFile(filepath.Join(dir, "preload.cjs"), nodeHook, 0o600),
	)
	if err != nil {
		return Set{}, fmt.Errorf("write the hooks that count SQLite's statements: %w", err)
	}
	// A machine without Go, or with a Go that the patch does not fit, still gets the other hooks.
	goFlags, _ := installOverlay(ctx, dir, env)
	return Set{dir: dir, goFlags: goFlags}, nil
}

// ForBuild returns the environment with which a Go build includes its hook.
func (s Set) ForBuild(env []string) []string {
	if s.goFlags == "" {
		return env
	}
	return append(slices.Clip(env), "GOFLAGS="+s.goFlags)
}

// ForStart returns the environment with which the service logs to logPath.
func (s Set) ForStart(env []string, logPath string) []string {
	if s.dir == "" {
		return env
	}
	return slices.Concat(s.ForBuild(env), []string{
		logVariable + "=" + logPath,
		"PYTHONPATH=" + strings.TrimSuffix(filepath.Join(s.dir, "python")+":"+getenv(env, "PYTHONPATH"), ":"),
		"NODE_OPTIONS=" + strings.TrimSpace("--require "+strconv.Quote(filepath.Join(s.dir, "preload.cjs"))+" "+getenv(env, "NODE_OPTIONS")),
	})
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
