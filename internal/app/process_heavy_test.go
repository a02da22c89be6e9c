//go:build heavy

package app

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// standInVariable turns the test binary into a server. Its value names the stand-in for the measurement.
const standInVariable = "LOADGATE_TEST_STAND_IN"

func init() {
	name := os.Getenv(standInVariable)
	if name == "" {
		return
	}
	settings, err := ReadSettings(os.Environ(), os.Getenv("LOADGATE_DATA_DIR"))
	if err == nil {
		s := New(settings, settings.Logger(os.Stderr))
		s.walk, s.lease, s.beat = quickWalk, 8*time.Second, 300*time.Millisecond
		if name == "filling" {
			s.walk = fillingWalk
		}
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		err = s.Run(ctx)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func verdictOf(head string) report.Verdict {
	if head[0] < '4' {
		return report.Regression
	}
	return report.Pass
}

// quickWalk takes the real state machine through its journal, with actions that only wait.
func quickWalk(ctx context.Context, journal pipeline.Journal, o run.Options) (report.Report, error) {
	run, err := pipeline.Open(ctx, journal, func(ctx context.Context, action pipeline.Action, _ pipeline.Inputs, _ pipeline.State) (pipeline.Outcome, json.RawMessage, error) {
		if action == pipeline.RunTest {
			time.Sleep(200 * time.Millisecond)
		}
		return pipeline.Done, nil, ctx.Err()
	})
	for err == nil && len(run.State().Next()) > 0 {
		action := run.State().Next()[0]
		if action == pipeline.RunTest {
			o.OnStep(action)
		}
		err = run.Step(ctx, action, pipeline.Inputs{})
	}
	return report.Report{Version: report.Version, Verdict: verdictOf(o.Head), HeadCommit: o.Head, Policy: report.Policy{Gate: true}}, err
}

// fillingWalk uses up the data folder's disk, and never gives the room back.
func fillingWalk(ctx context.Context, journal pipeline.Journal, o run.Options) (report.Report, error) {
	file, err := os.CreateTemp(o.DataDir, "filler")
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	_ = file.Close()
	return quickWalk(ctx, journal, o)
}

// process is a server in a process of its own.
type process struct {
	t       *testing.T
	url     string
	log     string
	command []string
	environ []string
	cmd     *exec.Cmd
}

func newProcess(t *testing.T, environ []string, dataDir, standIn string) *process {
	t.Helper()
	listen, err := port.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, url: "http://" + listen.On("127.0.0.1"), log: filepath.Join(t.TempDir(), "log"), command: []string{self}}
	p.environ = slices.Concat(environ, []string{standInVariable + "=" + standIn, "LOADGATE_DATA_DIR=" + dataDir, "LOADGATE_LISTEN=" + listen.On("127.0.0.1")})
	t.Cleanup(func() {
		p.kill()
		listen.Release()
		log, _ := os.ReadFile(p.log)
		if strings.Contains(string(log), "DATA RACE") || t.Failed() {
			t.Errorf("the log of %s:\n%s", p.url, withoutRoutine(string(log)))
		}
	})
	return p
}

func withoutRoutine(log string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return strings.Contains(line, "level=INFO") }), "\n")
}

func (p *process) start() {
	p.t.Helper()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		p.t.Fatal(err)
	}
	defer log.Close()
	p.cmd = exec.Command(p.command[0], p.command[1:]...)
	p.cmd.Env, p.cmd.Stderr = p.environ, log
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}

// The server's own Postgres shares the disk, which is a real one of 300 MB.
func TestHeavyFullDiskEndsInAConcludedCheck(t *testing.T) {
	w := newWorld(t, map[string]string{".loadgate.yml": "service: {start: ./app}\n"})
	w.patience = 3 * time.Minute
	p := newProcess(t, append(w.environ, "LOADGATE_DATABASE_URL="), w.dataDir, "filling")
	p.command = append(strings.Fields("bwrap --unshare-user --uid 1000 --gid 1000 --unshare-pid --unshare-ipc --die-with-parent --dev-bind / / --proc /proc --tmpfs /dev/shm --size 314572800 --tmpfs"),
		w.dataDir, p.command[0])
	p.start()
	_, opened := w.draft(githubtest.Pull{})
	w.await("the server start", func() bool { return w.Deliver(t.Context(), p.url+"/webhook", opened) == nil })
	w.await("a conclusion", func() bool { return slices.Equal(w.states(), []string{"failure"}) })
	expectParts(t, w.Checks()[0].Output.Summary, "disk is full")
}
