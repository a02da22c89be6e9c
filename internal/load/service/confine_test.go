//go:build linux

package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func confinedNetwork(t *testing.T, settings files) *sandbox.Network {
	t.Helper()
	box, err := sandbox.Open(t.Context(), sandbox.Options{Lookup: func(name string) (string, bool) { return settings[name], true }})
	must(t, err)
	network, err := box.NewNetwork(t.Context())
	must(t, err)
	t.Cleanup(network.Close)
	return network
}

// withAndWithout runs a test in a sandbox and, as its control, with none. expect picks the outcome.
func withAndWithout(t *testing.T, test func(t *testing.T, network *sandbox.Network, expect func(confined, open string) string)) {
	t.Parallel()
	t.Run("confined", func(t *testing.T) {
		t.Parallel()
		test(t, confinedNetwork(t, nil), func(confined, _ string) string { return confined })
	})
	t.Run("control", func(t *testing.T) {
		t.Parallel()
		test(t, nil, func(_, open string) string { return open })
	})
}

func TestHeadSeesNeitherBaseNorTheMirror(t *testing.T) {
	withAndWithout(t, func(t *testing.T, network *sandbox.Network, expect func(string, string) string) {
		source := gittest.New(t)
		source.Commit(files{"a": "1"})
		source.Git("tag", "-a", "-m", "first", "v1")
		spec := newSpec(t, config.Service{Build: `mkdir -p "$GOCACHE"; echo clean >"$GOCACHE/entry"; echo built >~/note`}, files{"a": "1"})
		spec.Commit = source.Commit(files{"a": "2"})
		otherPull := source.Commit(files{"secret": "embargoed"})
		source.Git("tag", "v2")
		var err error
		spec.Repo, err = git.Open(t.Context(), source.Dir)
		must(t, err)
		spec.Network, spec.Scope = network, "shop"
		head := started(t, spec)
		spec.Name, spec.Trusted = "base", true
		base := built(t, spec)

		wantIn(t, head, "git describe | cut -c1-5; git status --porcelain; git rev-list --count HEAD; cat ~/note", "v1-1-\n2\nbuilt")
		wantIn(t, head, "git show "+otherPull+":secret 2>/dev/null", expect("", "embargoed"))
		wantIn(t, head, "cat "+source.Dir+"/secret 2>/dev/null", expect("", "embargoed"))
		wantIn(t, head, "cat "+base.Dir()+"/a 2>/dev/null", expect("", "2"))
		entry := filepath.Join(base.files.caches.dir(), "go-build", "entry")
		in(t, head, `echo poisoned | tee "$GOCACHE/entry" `+entry)
		if cached, _ := os.ReadFile(entry); string(cached) != expect("clean\n", "poisoned\n") {
			t.Errorf("base's cache holds %q", cached)
		}
	})
}

func TestAConfinedSideIsSeededRestartedAndMourned(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{
		Start: "exec " + serve, Ready: "/healthz", Needs: []config.Need{{Name: "cache", Command: serve}}, Env: files{"KEPT": "config"},
		Seed: `bash -c 'echo >/dev/tcp/127.0.0.1/$CACHE_PORT && echo >/dev/tcp/127.0.0.1/$PORT' && echo row >>seeded`,
	}, files{"a": "1"})
	spec.Network, spec.ExtraEnv = confinedNetwork(t, nil), []string{"KEPT=extra", "ADDED=extra"}
	side := started(t, spec)
	in(t, side, "echo changed >a")
	must(t, side.Restart(t.Context()))
	wantIn(t, side, `ls "$PYTHONPATH"; touch "$PYTHONPATH/x" 2>/dev/null || echo read-only`, "sitecustomize.py\nread-only")
	wantIn(t, side, "echo $(cat a seeded) $KEPT $ADDED", "1row config extra")

	before, err := side.Memory()
	must(t, err)
	visit(side, "/grow")
	if after, err := side.Memory(); err != nil || after < before+48<<20 || len(side.PIDs()) != 1 {
		t.Errorf("memory went from %d to %d in the processes %v (%v)", before, after, side.PIDs(), err)
	}
	visit(side, "/crash")
	<-side.running.Load().service.Done()
	if how, _ := side.Exited(); how != "exited with status 3" || side.LogTail() != "last words" {
		t.Errorf("it %s, saying %q", how, side.LogTail())
	}
}

func TestAConfinedSideAlwaysStartsOnWhatItsBuildLeft(t *testing.T) {
	t.Parallel()
	const folders = "for dir in ~ /tmp /var/tmp /dev/shm; do "
	spec := newSpec(t, config.Service{
		Build: folders + "echo built >$dir/data; done",
		Start: folders + "echo started | tee -a $dir/data >>$dir/new; done; exec " + serve,
	}, files{"a": "1"})
	spec.Network, spec.Trusted, spec.CacheDir = confinedNetwork(t, nil), true, t.TempDir()
	const read = "echo $(" + folders + "cat $dir/data $dir/new; done)"
	want := strings.TrimSpace(strings.Repeat("built started started ", 4))

	first := started(t, spec)
	must(t, first.Restart(t.Context()))
	wantIn(t, first, read, want)
	must(t, first.Close())
	later := started(t, spec)
	if wantIn(t, later, read, want); !later.Reused() {
		t.Error("the build was not reused")
	}
}

func TestTheSandboxIsNamedWhenItIsTheCause(t *testing.T) {
	t.Parallel()
	patient, hasty := confinedNetwork(t, files{"LOADGATE_SANDBOX_OUTPUT": "1M"}), confinedNetwork(t, files{"LOADGATE_SANDBOX_TIME": "100ms"})
	for want, c := range map[string]struct {
		network *sandbox.Network
		service config.Service
	}{
		"did not finish in 100ms: that is the sandbox's limit": {hasty, config.Service{Build: "sleep 60"}},
		"was stopped because it printed more than 1 MB":        {patient, config.Service{Start: "seq 500000; sleep 60"}},
		"only `build` has a network":                           {patient, config.Service{Start: "echo getaddrinfo EAI_AGAIN; exit 1"}},
		"only the checkout, $HOME and /tmp can be written":     {patient, config.Service{Build: "LC_ALL=C mkdir /data"}},
	} {
		spec := newSpec(t, c.service, files{"a": "1"})
		spec.Network = c.network
		if failure := failureOf(t, spec); !strings.Contains(failure.Message, want) {
			t.Errorf("got %q, want %q", failure.Message, want)
		}
	}
}
