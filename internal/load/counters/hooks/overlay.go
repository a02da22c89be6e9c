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

const (
	overlayName = "overlay.json"
	// hookName is that of every file that the overlay adds.
	hookName = "loadgate_hook.go"
)

// withOverlay writes a database/sql that logs and a net/http that profiles, and has the set build with them.
// Adding to the standard library works however a program is laid out and built. The overlay names the
// files of this machine's Go, so it does nothing to a module that switches to another toolchain.
func (s Set) withOverlay(ctx context.Context) (Set, error) {
	// This runs outside the sandbox, so it gets none of the variables that a pull request can set.
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOMODCACHE", "GOFLAGS", "GOVERSION")
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "GOFLAGS=", "GOTOOLCHAIN=local", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return s, err
	}
	var settings struct{ GOROOT, GOMODCACHE, GOFLAGS, GOVERSION string }
	if err := json.Unmarshal(out, &settings); err != nil {
		return s, err
	}
	library, sources := filepath.Join(settings.GOROOT, "src"), map[string][]byte{}
	if !strings.HasPrefix(settings.GOROOT, settings.GOMODCACHE+"/") { // go refuses an overlay in its module cache
		s.goVersion, _, _ = strings.Cut(settings.GOVERSION, " ")
		sources["net/http/"+hookName] = goProfiler
		// A Go that the patch does not fit still gets the profiler.
		if patched, err := patch(filepath.Join(library, "database/sql/sql.go")); err == nil {
			sources["database/sql/sql.go"], sources["database/sql/"+hookName] = patched, goHook
		}
	}
	replacements := map[string]string{}
	for name, source := range sources {
		path := filepath.Join(s.dir, strings.ReplaceAll(name, "/", "_")+".txt")
		replacements[filepath.Join(library, name)] = path
		err = errors.Join(err, os.WriteFile(path, source, 0o600))
	}
	overlayPath := filepath.Join(s.dir, overlayName)
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replacements})
	if err := errors.Join(err, os.WriteFile(overlayPath, overlay, 0o600)); err != nil {
		return s, err
	}
	if s.overlay, s.savedGoFlags = "-overlay="+overlayPath, settings.GOFLAGS; strings.Contains(s.overlay, " ") {
		s.overlay = `"` + s.overlay + `"`
	}
	return s, nil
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
