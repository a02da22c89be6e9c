// Package k6 runs the k6 program. k6 is under the AGPL, and is only ever a separate process.
package k6

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/host/settings"
)

// Program is an installed k6.
type Program struct {
	Path    string
	Version string
	// Network, unless nil, is the sandbox's, where it then runs and sees no file but its job's.
	Network *sandbox.Network

	major, minor int
}

// ErrMissing is the error of a machine that has no k6.
var ErrMissing = errors.New("k6 is not installed: get it from https://grafana.com/docs/k6/latest/set-up/install-k6/ " +
	"(`brew install k6` or `conda install -c conda-forge k6`), or set LOADGATE_K6 to its path")

var versionPattern = regexp.MustCompile(`\bv((\d+)\.(\d+)\.\d+)`)

// Find looks for k6 at LOADGATE_K6, on PATH, and where `make` installs it.
func Find(ctx context.Context) (Program, error) {
	path, err := locate()
	if err != nil {
		return Program{}, err
	}
	output, err := exec.CommandContext(ctx, path, "version").Output()
	if err != nil {
		return Program{}, fmt.Errorf("`%s version` failed: %w; install k6 again, or set LOADGATE_K6 to one that works", path, err)
	}
	match := versionPattern.FindStringSubmatch(string(output))
	if match == nil {
		return Program{}, fmt.Errorf("%s does not answer `version` as k6 does: set LOADGATE_K6 to the path of k6", path)
	}
	program := Program{Path: path, Version: match[1]}
	program.major, _ = strconv.Atoi(match[2])
	program.minor, _ = strconv.Atoi(match[3])
	// Earlier versions lack the JavaScript that the scripts use.
	if !program.atLeast(0, 53) {
		return Program{}, fmt.Errorf("k6 %s at %s is too old: install 1.0 or later", program.Version, path)
	}
	return program, nil
}

func (p Program) atLeast(major, minor int) bool {
	return p.major > major || p.major == major && p.minor >= minor
}

func locate() (string, error) {
	if named := settings.Here().K6; named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("LOADGATE_K6 does not name a k6 that can be run: %w; correct it or unset it", err)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"k6", filepath.Join(proc.ToolsDir(), "k6")} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", ErrMissing
}
