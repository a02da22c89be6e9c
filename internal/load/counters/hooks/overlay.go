package hooks

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed overlay.go.txt
var goHook []byte

// insertions put a call after each anchor in database/sql, on the same line, so that stack traces keep their numbers.
var insertions = []struct{ anchor, call string }{
	{"func (db *DB) execDC(ctx context.Context, dc *driverConn, release func(error), query string, args []any) (res Result, err error) {", "loadgateLog(query, args)"},
	{"func (db *DB) queryDC(ctx, txctx context.Context, dc *driverConn, releaseConn func(error), query string, args []any) (*Rows, error) {", "loadgateLog(query, args)"},
	{"func (db *DB) beginDC(ctx context.Context, dc *driverConn, release func(error), opts *TxOptions) (tx *Tx, err error) {", `loadgateLog("BEGIN", nil)`},
	{"func (s *Stmt) ExecContext(ctx context.Context, args ...any) (Result, error) {", "loadgateLog(s.query, args)"},
	{"func (s *Stmt) QueryContext(ctx context.Context, args ...any) (*Rows, error) {", "loadgateLog(s.query, args)"},
	{"func (tx *Tx) Commit() error {", `loadgateLog("COMMIT", nil)`},
	{"func (r *Row) Scan(dest ...any) error {", `loadgateLog("", nil)`},
}

// installOverlay writes a database/sql that logs, and returns the GOFLAGS that build with it. The overlay
// names the files of this machine's Go, so it does nothing to a module that switches to another toolchain.
func installOverlay(ctx context.Context, dir string, env []string) (string, error) {
	// This runs outside the sandbox, so it gets nothing of env, which a pull request can set.
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOMODCACHE", "GOFLAGS")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=", "GOTOOLCHAIN=local", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", err
	}
	var settings struct{ GOROOT, GOMODCACHE, GOFLAGS string }
	if err := json.Unmarshal(out, &settings); err != nil {
		return "", err
	}
	// Flags in the environment replace those of `go env -w`.
	settings.GOFLAGS = cmp.Or(getenv(env, "GOFLAGS"), settings.GOFLAGS)
	if strings.HasPrefix(settings.GOROOT, settings.GOMODCACHE+"/") || strings.Contains(settings.GOFLAGS, "-overlay") {
		return "", errors.New("go takes one overlay, and none for a toolchain in its module cache")
	}
	folder := filepath.Join(settings.GOROOT, "src", "database", "sql")
	patched, err := patch(filepath.Join(folder, "sql.go"))
	if err != nil {
		return "", err
	}
	patchedPath, hookPath, overlayPath := filepath.Join(dir, "sql.go.txt"), filepath.Join(dir, "loadgate_hook.go.txt"), filepath.Join(dir, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(folder, "sql.go"): patchedPath, filepath.Join(folder, "loadgate_hook.go"): hookPath,
	}})
	err = errors.Join(err, os.WriteFile(patchedPath, patched, 0o600), os.WriteFile(hookPath, goHook, 0o600), os.WriteFile(overlayPath, overlay, 0o600))
	if err != nil {
		return "", err
	}
	flag := "-overlay=" + overlayPath
	if strings.Contains(flag, " ") {
		flag = `"` + flag + `"`
	}
	return strings.TrimSpace(settings.GOFLAGS + " " + flag), nil
}

func patch(path string) ([]byte, error) {
	original, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	source := string(original)
	for _, insertion := range insertions {
		if strings.Count(source, insertion.anchor) != 1 {
			return nil, fmt.Errorf("%s lacks %q", path, insertion.anchor)
		}
		source = strings.Replace(source, insertion.anchor, insertion.anchor+" "+insertion.call, 1)
	}
	return []byte(source), nil
}
