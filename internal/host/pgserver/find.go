package pgserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// ErrNotInstalled says that the machine has no Postgres server.
var ErrNotInstalled = errors.New("the Postgres server is not installed: install it with `apt-get install postgresql`, " +
	"`brew install postgresql@17` or `conda install -c conda-forge postgresql`, or put its initdb on PATH")

// installFolders are where package managers put the server without adding it to PATH.
var installFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/usr/local/pgsql/bin",
}

// Find returns the folder of the server's programs: the one on PATH, or else the newest installed.
func Find() (string, error) {
	found := installations()
	if len(found) == 0 {
		return "", ErrNotInstalled
	}
	return found[0], nil
}

// findFor returns the programs that can open a data folder, which is tied to one major version.
func findFor(ctx context.Context, dataDir string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dataDir, "PG_VERSION"))
	if err != nil {
		return Find()
	}
	wanted := firstNumber(string(text))
	for _, dir := range installations() {
		version, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
		if err == nil && firstNumber(string(version)) == wanted {
			return dir, nil
		}
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("the data in %s needs Postgres %d, which is not installed: install it, or run pg_upgrade",
		dataDir, wanted))
}

func installations() []string {
	var onPath, elsewhere []string
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), proc.ToolsDir()) {
		if initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb")); err == nil && filepath.IsAbs(initdb) {
			onPath = append(onPath, filepath.Dir(initdb))
		}
	}
	for _, pattern := range installFolders {
		matches, _ := filepath.Glob(pattern)
		elsewhere = append(elsewhere, matches...)
	}
	slices.SortStableFunc(elsewhere, func(a, b string) int { return firstNumber(b) - firstNumber(a) })
	// A client-only package has initdb without postgres.
	return slices.DeleteFunc(append(onPath, elsewhere...), func(dir string) bool {
		_, noServer := exec.LookPath(filepath.Join(dir, "postgres"))
		_, noInitdb := exec.LookPath(filepath.Join(dir, "initdb"))
		return noServer != nil || noInitdb != nil
	})
}

var digits = regexp.MustCompile(`\d+`)

func firstNumber(text string) int {
	number, _ := strconv.Atoi(digits.FindString(text))
	return number
}
