package hooks

import (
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

//go:embed profiler.go.txt
var goProfiler []byte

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

// installOverlay writes a database/sql that logs and a net/http that profiles. It returns the flag that
// builds with them, and the user's saved GOFLAGS. Adding to the standard library works however a program
// is laid out and built. The overlay names the files of this machine's Go, so it does nothing to a module
// that switches to another toolchain.
func installOverlay(ctx context.Context, dir string) (flag, savedFlags string, err error) {
	// This runs outside the sandbox, so it gets none of the variables that a pull request can set.
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOMODCACHE", "GOFLAGS")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=", "GOTOOLCHAIN=local", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", "", err
	}
	var settings struct{ GOROOT, GOMODCACHE, GOFLAGS string }
	if err := json.Unmarshal(out, &settings); err != nil {
		return "", "", err
	}
	if strings.HasPrefix(settings.GOROOT, settings.GOMODCACHE+"/") {
		return "", "", errors.New("go takes no overlay for a toolchain in its module cache")
	}
	library := filepath.Join(settings.GOROOT, "src")
	sources := map[string][]byte{"net/http/loadgate_hook.go": goProfiler}
	// A Go that the patch does not fit still gets the profiler.
	if patched, err := patch(filepath.Join(library, "database/sql/sql.go")); err == nil {
		sources["database/sql/sql.go"], sources["database/sql/loadgate_hook.go"] = patched, goHook
	}
	replacements := map[string]string{}
	for name, source := range sources {
		path := filepath.Join(dir, strings.ReplaceAll(name, "/", "_")+".txt")
		replacements[filepath.Join(library, name)] = path
		err = errors.Join(err, os.WriteFile(path, source, 0o600))
	}
	overlayPath := filepath.Join(dir, "overlay.json")
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replacements})
	if err := errors.Join(err, os.WriteFile(overlayPath, overlay, 0o600)); err != nil {
		return "", "", err
	}
	if flag = "-overlay=" + overlayPath; strings.Contains(flag, " ") {
		flag = `"` + flag + `"`
	}
	return flag, settings.GOFLAGS, nil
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
