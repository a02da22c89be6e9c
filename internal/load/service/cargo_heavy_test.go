//go:build heavy

package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func TestHeavyHeadCompilesItsOwnCratesAndNoOthers(t *testing.T) {
	t.Parallel()
	sysroot, err := exec.CommandContext(t.Context(), "rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Skip("Rust is not installed")
	}
	library := gittest.New(t)
	library.Commit(files{"Cargo.toml": "[package]\nname = 'library'\nversion = '1.0.0'", "src/lib.rs": ""})
	home := t.TempDir()
	specOf := func(word string) Spec {
		spec := newSpec(t, config.Service{Build: "cargo build --release 2>said"}, files{
			"Cargo.toml":      "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\nword.path = 'word'\nlibrary.git = 'file://" + library.Dir + "'",
			"src/main.rs":     `fn main() { println!("{}", word::WORD) }`,
			"word/Cargo.toml": "[package]\nname = 'word'\nversion = '1.0.0'",
			"word/src/lib.rs": `pub const WORD: &str = "` + word + `";`,
		})
		spec.Environ = append(spec.Environ, "CARGO_HOME="+home, "PATH="+filepath.Join(strings.TrimSpace(string(sysroot)), "bin")+":"+os.Getenv("PATH"))
		return spec
	}
	base, head := specOf("base"), specOf("head")
	base.Name, base.Trusted, head.Base = "base", true, NewPrecedent()
	// As in a run, head's files are written before base's are compiled.
	go func() {
		side, err := Build(t.Context(), base)
		if err == nil {
			t.Cleanup(func() { side.Close() })
		}
		head.Base.End(side)
	}()
	wantIn(t, started(t, head), "target/release/shop; grep -o 'Compiling [a-z]*' said", "head\nCompiling word\nCompiling shop")
}
