package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestASideRunsInItsFolderWithItsVariables(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{
		Dir: "api", Build: `echo "${#BUILD_TOKEN} $MODE" > built`, Ready: "/moved",
		Env:   files{"MODE": "fast", "KEY": "${API_KEY}", "STUB": "http://localhost:${PAY_STUB_PORT}"},
		Needs: []config.Need{{Name: "pay-stub", Command: "sleep 0.2; " + serve}},
	}, files{"api/file": "committed"})
	spec.BuildEnviron = []string{"BUILD_TOKEN=123456789"}
	spec.Secret = func(name string) (string, bool) { return "value-of-" + name, true }
	side := started(t, spec)

	stubPort, _ := side.Lookup("PAY_STUB_PORT")
	wantIn(t, side, `cat built file; echo " $KEY [$BUILD_TOKEN]"`, "9 fast\ncommitted value-of-API_KEY []")
	wantIn(t, side, `curl -s -d 'echo $PORT' "$STUB"`, stubPort)
	if own, _ := side.Lookup("PORT"); side.URL() != "http://127.0.0.1:"+own || own == stubPort {
		t.Errorf("the URL is %s, PORT %s and the need's port %s", side.URL(), own, stubPort)
	}

	programs, temp := side.programs, in(t, side, `echo "$TMPDIR"`)
	must(t, side.Close())
	if _, err := os.Stat(temp); err == nil || len(slotsIn(spec)) > 0 || !programs[0].Ended() || !programs[1].Ended() {
		t.Errorf("Close left a process or a folder: %v", slotsIn(spec))
	}
}

func TestFailuresSayWhatHappened(t *testing.T) {
	t.Parallel()
	const short = 300 * time.Millisecond
	for name, c := range map[string]struct {
		service             config.Service
		stage, message, log string
	}{
		"no folder":     {config.Service{Dir: "api"}, StageCheckout, "no folder api", ""},
		"unset secret":  {config.Service{Env: files{"A": "${NOPE}"}}, StageEnv, "env.A: ${NOPE} is not set", ""},
		"build fails":   {config.Service{Build: "seq 1000; echo broken >&2; exit 2"}, StageBuild, "exited with status 2", "1000\nbroken"},
		"a line fails":  {config.Service{Build: "false\necho carried on"}, StageBuild, "exited with status 1", ""},
		"build hangs":   {config.Service{Build: "sleep 60", BuildTimeout: short}, StageBuild, "raise build_timeout", ""},
		"need missing":  {config.Service{Needs: []config.Need{{Name: "cache", Command: "no-such-program"}}}, StageNeed, "the need cache exited with status 127", "no-such-program"},
		"service exits": {config.Service{Start: "echo bye", ReadyTimeout: time.Hour}, StageStart, "listen on $PORT", "bye"},
		"never listens": {config.Service{Start: "sleep 60", ReadyTimeout: short}, StageReady, "must listen on $PORT", ""},
		"seed fails":    {config.Service{Seed: "echo typo; exit 4"}, StageSeed, "status 4 before the service started", "typo"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := newSpec(t, c.service, nil)
			spec.Trusted = true
			got := failureOf(t, spec)
			if got.Stage != c.stage || !strings.Contains(got.Message, c.message) || !strings.Contains(got.Log, c.log) {
				t.Errorf("got %s: %v", got.Stage, got)
			}
			if left := slotsIn(spec); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestAServiceThatIsNeverReadyIsToldWhy(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{Needs: []config.Need{{Name: "other", Command: serve}}}, nil))
	need, service := side.programs[0], side.programs[1]
	need.Stop()
	side.spec.Service.ReadyTimeout = time.Second
	if _, err := side.await(t.Context(), service, side.env.ownPort(), Probe{Route: "/missing"}); err == nil || !strings.Contains(err.Error(), "GET /missing answered 404") {
		t.Errorf("got %v", err)
	}
	side.spec.Service.ReadyTimeout = time.Millisecond
	if _, err := side.await(t.Context(), service, side.env.needPort(0), Probe{}); err == nil || !strings.Contains(err.Error(), "but listens on "+side.env.ownPort().String()) {
		t.Errorf("got %v", err)
	}
}

func TestSecretsStayOutOfFailures(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: `echo "saw $A $B $MY_TOKEN"; false`, Env: files{"A": "${GRANTED}"}}, nil)
	spec.Secret = func(string) (string, bool) { return "plain-granted", true }
	spec.BuildEnviron = []string{"B=plain-for-build"}
	spec.Environ = append(spec.Environ, "MY_TOKEN=plain-inherited")
	if got := failureOf(t, spec).Error(); !strings.Contains(got, "saw ") || strings.Contains(got, "plain") {
		t.Errorf("got %q", got)
	}
}

func TestCancellingIsNotTheServicesFault(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Start: "sleep 60"}, nil)
	side := built(t, spec)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := side.Start(ctx); !errors.Is(err, context.DeadlineExceeded) || len(side.programs) > 0 {
		t.Errorf("got %v, with %d programs running", err, len(side.programs))
	}
}

func TestAServiceMayListenOnIPv6Alone(t *testing.T) {
	t.Parallel()
	host := "::1"
	if listener, err := net.Listen("tcp", "[::1]:0"); err != nil {
		host = "127.0.0.1" // this machine has no IPv6
	} else {
		listener.Close()
	}
	wantIn(t, started(t, newSpec(t, config.Service{Env: files{"LISTEN": host}, Ready: "/healthz"}, nil)), "echo up", "up")
}

func TestADeathIsNoticed(t *testing.T) {
	t.Parallel()
	for start, want := range map[string]string{
		"exec " + serve:                  "exited with status 3",
		serve + " &":                     "exited with status ",
		serve + "; sleep 60":             "died, though",
		"while :; do " + serve + ";done": "died, though",
	} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			side := started(t, newSpec(t, config.Service{Start: start}, nil))
			if how, exited := side.Exited(); exited {
				t.Fatalf("a live service %s", how)
			}
			visit(side, "/crash")
			how, _ := side.Exited()
			for deadline := time.Now().Add(30 * time.Second); !strings.Contains(how, want); how, _ = side.Exited() {
				if time.Now().After(deadline) {
					t.Fatalf("got %q, want %q", how, want)
				}
				time.Sleep(10 * time.Millisecond)
			}
			if side.LogTail() != "last words" {
				t.Errorf("the log ends in %q", side.LogTail())
			}
			must(t, side.Restart(t.Context()))
			if _, exited := side.Exited(); exited || side.LogTail() != "" {
				t.Errorf("after a restart: exited %v, log %q", exited, side.LogTail())
			}
		})
	}
}

func TestMemoryIsTheServicesAlone(t *testing.T) {
	t.Parallel()
	side := started(t, newSpec(t, config.Service{Start: serve + " | cat", Needs: []config.Need{{Name: "stub", Command: serve}}}, nil))
	memory := func() int64 {
		bytes, err := side.Memory()
		must(t, err)
		return int64(bytes)
	}
	if !side.Runs("cat") || side.Runs("java") {
		t.Error("the service runs cat, and no java")
	}
	atStart := memory()
	in(t, side, `curl -s "127.0.0.1:$STUB_PORT/grow"`)
	afterNeed := memory()
	visit(side, "/grow")
	if afterOwn := memory(); afterNeed-atStart > 32<<20 || afterOwn-afterNeed < 48<<20 {
		t.Errorf("memory went from %d to %d to %d", atStart, afterNeed, afterOwn)
	}
	side.programs[0].Stop()
	if how, _ := side.Exited(); !strings.HasPrefix(how, "lost the need stub") {
		t.Errorf("got %q", how)
	}
}

func TestAServerThatCannotReuseItsPortGetsAnother(t *testing.T) {
	t.Parallel()
	const server = `require IO::Socket::INET;
my $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 9) or die $!;
while (my $c = $s->accept) { while (<$c>) { last if /^\r$/ } print $c "HTTP/1.0 200 OK\r\n\r\n"; close $c }`
	side := started(t, newSpec(t, config.Service{Start: "perl server.pl"}, files{"server.pl": server}))
	in(t, side, "") // the server closes first, so its end of the connection lingers
	before := side.URL()
	must(t, side.Restart(t.Context()))
	if side.URL() == before {
		t.Error("the port did not change")
	}
}

func TestAwaitReady(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case calls.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/api/healthz":
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	must(t, AwaitReady(t.Context(), server.URL, Probe{}))
	must(t, AwaitReady(t.Context(), server.URL+"/api/", Probe{Route: "/healthz"}))
	if calls.Load() != 3 {
		t.Errorf("got %d requests, want one refused and two answered", calls.Load())
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := AwaitReady(ctx, strings.Replace(server.URL, "//", "//user:hunter2@", 1), Probe{Route: "/missing"})
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "answered 404") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
