package service

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func trusted(spec Spec) Spec {
	spec.Name, spec.Trusted = "base", true
	return spec
}

func reuses(t *testing.T, spec Spec) bool {
	side := built(t, spec)
	must(t, side.Close())
	return side.Reused()
}

func TestABaseBuildIsReusedWithoutWhatItsServiceWrote(t *testing.T) {
	t.Parallel()
	spec := trusted(newSpec(t, config.Service{
		Build: `echo "$PWD $$" > made`, Seed: "echo row >> data", Env: files{"SELF": "${PORT}"},
	}, nil))
	first := started(t, spec)
	made := in(t, first, "cat made; echo more >> made; touch upload")

	concurrent := started(t, spec)
	if concurrent.Dir() == first.Dir() {
		t.Fatal("two runs share a folder")
	}
	// The first run is killed, and so restores nothing.
	first.stop()
	first.files.slot.lock.Release()
	first.used = false

	next := started(t, spec)
	wantIn(t, next, "cat made data; ls", made+"\nrow\ndata\nmade")
	if !next.Reused() || !strings.HasPrefix(made, next.Dir()+" ") {
		t.Errorf("reused %v in %s, built as %s", next.Reused(), next.Dir(), made)
	}
	must(t, next.Close())
	if _, err := os.Stat(filepath.Join(next.Dir(), "data")); err == nil {
		t.Error("the seed's data was kept")
	}
}

func TestInATerminalEachHeadGetsTheSamePathButNothingElse(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: "echo built >> made"}, nil)
	killed := built(t, spec)
	killed.files.slot.lock.Release()
	wantIn(t, started(t, spec), "pwd; cat made", killed.Dir()+"\nbuilt")
}

func TestWhatMakesABuildDifferent(t *testing.T) {
	t.Parallel()
	spec := trusted(newSpec(t, config.Service{Build: "true"}, nil))
	spec.Environ = slices.Clip(spec.Environ)
	spec.BuildEnviron = []string{"NPM_TOKEN=yesterdays"}
	reuses(t, spec)
	for name, c := range map[string]struct {
		change func(*Spec)
		same   bool
	}{
		"another terminal": {func(s *Spec) { s.Environ = append(s.Environ, "SHLVL=3") }, true},
		"a rotated token":  {func(s *Spec) { s.BuildEnviron = []string{"NPM_TOKEN=todays-one"} }, true},
		"a head":           {func(s *Spec) { s.Trusted = false }, false},
		"scope":            {func(s *Spec) { s.Scope = "other/name" }, false},
		"command":          {func(s *Spec) { s.Service.Build = ":" }, false},
		"env":              {func(s *Spec) { s.Service.Env = files{"A": "1"} }, false},
		"compiler flags":   {func(s *Spec) { s.Environ = append(s.Environ, "GOFLAGS=-race") }, false},
	} {
		changed := spec
		c.change(&changed)
		if got := reuses(t, changed); got != c.same {
			t.Errorf("%s: reused %v", name, got)
		}
	}
	spec.Service.Build = "echo $PORT > config"
	if reuses(t, spec); reuses(t, spec) {
		t.Error("a build that holds an old port was reused")
	}
}

func TestAReusedBuildThatNoLongerStartsIsBuiltAgain(t *testing.T) {
	t.Parallel()
	spec := trusted(newSpec(t, config.Service{Build: `touch "$HOME/library"`, Start: `rm "$HOME/library" && ` + serve}, nil))
	must(t, started(t, spec).Close())
	side := built(t, spec)
	if !side.Reused() {
		t.Fatal("not reused")
	}
	must(t, side.Start(t.Context()))
}

func TestSweepKeepsTheNewestAndWhatIsInUse(t *testing.T) {
	t.Parallel()
	spec := trusted(newSpec(t, config.Service{}, files{"a": ""}))
	var sides []*Side
	for i := range 4 {
		spec.Service.Build, spec.Trusted = "echo "+strconv.Itoa(i), i < 3
		sides = append(sides, built(t, spec))
	}
	must(t, sides[1].Close())
	must(t, sides[2].Close())
	sides[3].files.slot.lock.Release() // a head whose run was killed
	sweep(spec.CacheDir, 1)
	for i, want := range []bool{true, false, true, false} {
		if _, err := os.Stat(sides[i].Dir()); (err == nil) != want {
			t.Errorf("build %d: %v", i, err)
		}
	}
}

func TestAHeadReadsThePackageCachesButCannotChangeThem(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: `mkdir -p "$PIP_CACHE_DIR"; echo "$WHO" >> "$PIP_CACHE_DIR/package"`}, nil)
	spec.Scope = "owner/name"
	as := func(who string, spec Spec) *Side {
		spec.Service.Env = files{"WHO": who}
		return started(t, spec)
	}
	const read = `cat "$PIP_CACHE_DIR/package"`
	base, head := as("b1", trusted(spec)), as("h1", spec)
	wantIn(t, head, read, "b1\nh1")
	wantIn(t, as("h2", spec), read, "b1\nh2")
	wantIn(t, as("b2", trusted(spec)), read, "b1\nb2")

	const shape = `env | awk -F= '{ print $1, length($0) }' | sort`
	wantIn(t, head, shape, in(t, base, shape))

	spec.Scope = "other/name"
	wantIn(t, as("h3", spec), read, "h3")
	spec.Scope, spec.Service.Build = "", ""
	wantIn(t, as("me", spec), `echo "[$PIP_CACHE_DIR]"`, "[]")
}

func BenchmarkRestoreOfAnUntouchedCheckout(b *testing.B) {
	side := built(b, newSpec(b, config.Service{
		Build: "mkdir node_modules; cd node_modules; for d in $(seq 300); do mkdir $d; (cd $d; touch $(seq 100)); done",
	}, nil))
	for b.Loop() {
		must(b, side.files.restore(b.Context(), side.files.asBuilt.Files))
	}
}
