// Package hooks makes a service tell what cannot be seen from outside: the statements that it sends to
// SQLite, and where its time and memory go. There is a hook for Python, for Node and for Go.
//
// A hook appends one Entry a line to the log, and only while that file exists. It profiles only while a
// file orders it, as package profile describes. It creates neither file, so it is idle during timed rounds.
package hooks

import (
	"cmp"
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
const Version = "2"

// Lag is how long a hook may take to notice that the log has come or gone.
const Lag = 50 * time.Millisecond

const logVariable = "LOADGATE_STATEMENT_LOG"

// ProfileVariable names the folder in which the hooks look for the order to profile.
const ProfileVariable = "LOADGATE_PROFILE_DIR"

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
	//go:embed profiler.py
	pythonProfiler []byte
	//go:embed profiler.cjs
	nodeProfiler []byte
)

// Set is the installed hooks. Its zero value changes no environment.
type Set struct {
	dir string
	// overlay is the flag that hooks a Go build. It is empty when Go cannot be hooked.
	overlay string
	// savedGoFlags are those of `go env -w`, which flags in the environment replace.
	savedGoFlags string
	// goVersion is that of the library that the overlay adds to, if any.
	goVersion string
}

// Install writes the hooks into dir, which the build and the service must be able to read.
func Install(ctx context.Context, dir string) (Set, error) {
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "python"), 0o700),
		os.WriteFile(filepath.Join(dir, "python", "sitecustomize.py"), pythonHook, 0o600),
		os.WriteFile(filepath.Join(dir, "preload.cjs"), nodeHook, 0o600),
		os.WriteFile(filepath.Join(dir, "profiler.py"), pythonProfiler, 0o600),
		os.WriteFile(filepath.Join(dir, "profiler.cjs"), nodeProfiler, 0o600),
	)
	if err != nil {
		return Set{}, fmt.Errorf("write the hooks that count statements and profile: %w", err)
	}
	// A machine without Go still gets the other hooks.
	set, _ := Set{dir: dir}.withOverlay(ctx)
	return set, nil
}

// ForBuild returns the environment with which a Go build includes its hook.
func (s Set) ForBuild(env []string) []string {
	flags := cmp.Or(getenv(env, "GOFLAGS"), s.savedGoFlags)
	if s.overlay == "" || strings.Contains(flags, "-overlay") { // go takes only one
		return env
	}
	return append(slices.Clip(env), "GOFLAGS="+strings.TrimSpace(flags+" "+s.overlay))
}

// ForStart returns the environment with which the service logs to logPath, unless that is empty.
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
