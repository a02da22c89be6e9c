package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGoFlagsAreKept(t *testing.T) {
	t.Parallel()
	set := Set{overlay: "-overlay=o", savedGoFlags: "-mod=mod"}
	for given, want := range map[string]string{"": "-mod=mod -overlay=o", "-tags=x": "-tags=x -overlay=o", "-overlay=mine": "-overlay=mine"} {
		if got := getenv(set.ForBuild([]string{"GOFLAGS=-v", "GOFLAGS=" + given}), "GOFLAGS"); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
}

// Go refuses an overlay of its module cache, where it keeps the toolchains that it downloads.
func TestAToolchainInTheModuleCacheBuildsWithTheProfiler(t *testing.T) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOMODCACHE", filepath.Dir(strings.TrimSpace(string(goroot))))
	checkout := t.TempDir()
	for name, text := range map[string]string{
		"api/go.mod":           "module example.test/api\n\ngo 1.21\n",
		"api/cmd/one/main.go":  "package main\n\nimport _ \"net/http\"\n\nvar json, time int\n\nfunc main() {}\n",
		"api/cmd/two/main.go":  "package main\n\nfunc main() {}\n",
		"api/lib/lib.go":       "package lib\n",
		"api/lib/generate.go":  "//go:build ignore\n\npackage main\n\nfunc main() {}\n",
		"api/nested/go.mod":    "module example.test/nested\n",
		"api/nested/nested.go": "package main\n\nfunc main() {}\n",
	} {
		path := filepath.Join(checkout, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	set, err := Install(t.Context(), t.TempDir())
	if err == nil {
		err = set.CoverToolchain(checkout, "api/cmd")
	}
	if err != nil {
		t.Fatal(err)
	}
	run := func(dir string, args ...string) []string {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = filepath.Join(checkout, dir), set.ForBuild(os.Environ())
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, out)
		}
		return strings.Fields(string(out))
	}
	run("api", "build", "./...")
	run("api/nested", "list", "-deps", ".")
	for folder, want := range map[string]bool{"./cmd/one": true, "./cmd/two": true, "./lib": false} {
		if got := slices.Contains(run("api", "list", "-deps", folder), "runtime/pprof"); got != want {
			t.Errorf("%s has the profiler: %v, want %v", folder, got, want)
		}
	}
}
