package service

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestNoLinkIsFollowedOutOfTheCaches(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	must(t, os.Mkdir(filepath.Join(outside, "download"), 0o700))
	must(t, os.WriteFile(filepath.Join(outside, "download", "key"), []byte("private"), 0o600))
	spec := newSpec(t, config.Service{Build: `mkdir -p "$GOMODCACHE" "$GOCACHE"; echo kept >"$GOCACHE/entry"; ln -s ` + outside + ` "$GOMODCACHE/cache"`}, files{"a": "1"})
	spec.Scope, spec.Trusted = "shop", true
	built(t, spec)

	spec.Trusted, spec.Service.Build = false, `grep kept "$GOCACHE/entry" && ! grep -r private "$GOMODCACHE"`
	built(t, spec)
}

func TestNoLinkIsFollowedOutOfTheCheckout(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	side := started(t, newSpec(t, config.Service{}, files{"a/b/file": "1"}))
	// An ordinary user's scan cannot see the link.
	in(t, side, "rm -r a/b; ln -s "+outside+" a/b; chmod 0 a")
	must(t, side.Restart(t.Context()))
	wantIn(t, side, "cat a/b/file; ls "+outside, "1")
}

func TestAFirstGoBuildWaitsForBasesCaches(t *testing.T) {
	t.Parallel()
	head := newSpec(t, config.Service{Build: `grep compiled "$GOCACHE/entry"`}, files{"go.mod": "module shop"})
	head.Scope = "shop"
	base, filled := head, NewPrecedent()
	base.Trusted, base.Service.Build, head.Base = true, `sleep 0.2; mkdir -p "$GOCACHE"; echo compiled >"$GOCACHE/entry"`, filled
	go func() {
		defer filled.End(nil)
		if side, err := Build(t.Context(), base); err == nil {
			side.Close()
		}
	}()
	built(t, head)

	head.Base = NewPrecedent() // never ended: a later run does not wait
	built(t, head)
}

func TestPruneTakesWhatIsOldAndIdle(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: `mkdir -p "$GOCACHE/dir"; chmod 500 "$GOCACHE"`}, files{"a": "1"})
	spec.Scope, spec.Trusted = "shop", true
	side := built(t, spec)
	left := func(after time.Time) (count int) {
		must(t, Prune(spec.CacheDir, after))
		for _, dir := range []string{side.Dir(), side.files.caches.dir()} {
			if _, err := os.Stat(dir); err == nil {
				count++
			}
		}
		return count
	}
	inUse := left(time.Now().Add(time.Hour))
	must(t, side.Close())
	recent, old := left(time.Now().Add(-time.Hour)), left(time.Now().Add(time.Hour))
	if remains, _ := filepath.Glob(filepath.Join(spec.CacheDir, "*", "*")); inUse != 2 || recent != 2 || old != 0 || len(remains) > 0 {
		t.Errorf("of a build and its caches, %d stayed in use, %d when recent and %d when old, beside %q", inUse, recent, old, remains)
	}
}

func TestABuildThatFailsOnBasesCratesStartsOverWithoutThem(t *testing.T) {
	t.Parallel()
	base := newSpec(t, config.Service{Build: "mkdir -p target/release/deps; touch target/release/deps/lent"}, files{"Cargo.toml": ""})
	head, tries := base, t.TempDir()
	head.Service.Build, head.Base = "mktemp -p "+tries+" && test ! -e target/release/deps/lent", NewPrecedent()
	head.Base.End(built(t, base))
	built(t, head)
	if builds, _ := os.ReadDir(tries); len(builds) != 2 {
		t.Errorf("head was built %d times", len(builds))
	}
}
