//go:build linux

package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
)

func TestStatusesComeThrough(t *testing.T) {
	t.Parallel()
	box := newBox(t, closedNetwork(t, Options{}), Contents{})
	for text, want := range map[string]proc.ExitError{
		"exit 139":      {Code: 139},
		"kill -SEGV $$": {Code: -1, Signal: syscall.SIGSEGV},
	} {
		exit, _ := errors.AsType[*proc.ExitError](proc.Run(t.Context(), box.Confine(script(box, text))))
		if exit == nil || *exit != want {
			t.Errorf("`%s` %v, want: %v", text, exit, &want)
		}
	}
}

func TestOnlyTheProgramsOwnProcessesCount(t *testing.T) {
	t.Parallel()
	box := newBox(t, closedNetwork(t, Options{}), Contents{})
	command := script(box, "setsid sleep 600 & exit 0")
	command.MayDetach = true
	daemon, err := proc.Start(box.Confine(command))
	must(t, err)
	defer daemon.Stop()
	eventually(t, "the daemon is all that is left", func() bool {
		pids := daemon.Pids()
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", append(pids, 0)[0]))
		return len(pids) == 1 && string(name) == "sleep\n"
	})
	if memory, err := daemon.Memory(); err != nil || memory > 8<<20 {
		t.Errorf("sleep holds %d bytes (%v)", memory, err)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	// Each script is bounded, and waits to be caught.
	for variable, c := range map[string]struct{ limit, script, reason string }{
		memoryVariable:    {"100mb", `"$SELF" hold`, "used more than 100 MB of memory"},
		processesVariable: {"10", "for i in $(seq 20); do sleep 60 & done; wait", "had more than 10 processes and threads"},
		outputVariable:    {"1 MiB", "head -c 2000000 /dev/zero; sleep 60", "printed more than 1 MB"},
		diskVariable:      {"1.5M", "for i in $(seq 300); do head -c 200000 /dev/urandom >/tmp/$i; sleep 0.05; done", "wrote more than 1.5 MB to disk"},
	} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			box := newBox(t, closedNetwork(t, Options{Lookup: lookupIn(variables{variable: c.limit})}), Contents{})
			wantOutput(t, box, "echo modest | tee /tmp/small", "modest")
			log, err := os.Create(filepath.Join(t.TempDir(), "log"))
			must(t, err)
			defer log.Close()
			command := script(box, c.script)
			command.Stdout = log
			said := fmt.Sprint(proc.Run(t.Context(), box.Confine(command)))
			if !strings.Contains(said, "was stopped because it "+c.reason) || !strings.Contains(said, variable) {
				t.Errorf("it %s", said)
			}
		})
	}
}

func TestOutputHeldInMemoryIsCut(t *testing.T) {
	t.Parallel()
	box := newBox(t, closedNetwork(t, Options{Lookup: lookupIn(variables{outputVariable: "64K"})}), Contents{})
	var held strings.Builder
	command := script(box, "head -c 1000000 /dev/zero")
	command.Stdout = &held
	if err := proc.Run(t.Context(), box.Confine(command)); !strings.Contains(fmt.Sprint(err), "printed more than 64 KB") || held.Len() > 64<<10 {
		t.Errorf("%d bytes are held, and it %v", held.Len(), err)
	}
}

// holdUntilKilled is a server whose confined command prints to its output and ignores SIGTERM.
func holdUntilKilled() {
	s, err := Open(context.Background(), Options{})
	if err != nil {
		panic(err)
	}
	network, _ := s.NewNetwork(context.Background())
	box, _ := network.NewBox(Contents{})
	command := script(box, "trap '' TERM; setsid sleep 600 & echo started; sleep 600")
	command.Stdout, command.Grace = os.Stdout, time.Hour
	panic(proc.Run(context.Background(), box.Confine(command)))
}

func TestEverythingDiesWithTheServer(t *testing.T) {
	t.Parallel()
	printed, printer, err := os.Pipe()
	must(t, err)
	defer printed.Close()
	server := exec.CommandContext(t.Context(), os.Args[0], "server")
	server.Stdout, server.Stderr = printer, os.Stderr
	must(t, server.Start())
	printer.Close()
	must(t, printed.SetReadDeadline(time.Now().Add(time.Minute)))
	if line, err := bufio.NewReader(printed).ReadString('\n'); line != "started\n" {
		t.Fatalf("the server printed %q (%v)", line, err)
	}

	must(t, server.Process.Kill())
	_ = server.Wait()
	// The pipe ends when the last process that could print has.
	if _, err := io.ReadAll(printed); err != nil {
		t.Errorf("a confined process outlived the server: %v", err)
	}
}

func TestRootIsToldOfADataFolderThatItsSandboxCannotEnter(t *testing.T) {
	t.Parallel()
	home := tree(t, variables{"home/data/x": ""}) + "/home"
	must(t, os.Chmod(home, 0o700))
	givenAway := os.Chown(home, os.Geteuid()+1, -1) == nil // only root can
	_, err := Open(t.Context(), Options{DataDir: home + "/data"})
	if said := fmt.Sprint(err); (err != nil) != givenAway || givenAway && !strings.Contains(said, "cannot enter "+home+",") {
		t.Errorf("the folder is another user's: %t; got: %v", givenAway, err)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	failing := tree(t, variables{"bwrap": "#!/bin/sh\necho \"bwrap: Can't mount proc on /newroot/proc: Operation not permitted\" >&2; exit 1"})
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	for _, c := range []struct {
		path string
		set  variables
		want []string
	}{
		{t.TempDir(), nil, []string{"apt-get install bubblewrap", "LOADGATE_SANDBOX=off"}},
		{failing, nil, []string{"Can't mount proc", "systempaths=unconfined", "LOADGATE_SANDBOX=off"}},
		{failing, variables{memoryVariable: "4096", timeVariable: "-1m"}, []string{memoryVariable, "such as 4GB", timeVariable}},
		{failing, variables{hostsVariable: "nexus"}, []string{hostsVariable, "nexus.example.com:8081"}},
		{failing, variables{pathsVariable: "/"}, []string{pathsVariable, "more than toolchains"}},
	} {
		t.Setenv("PATH", c.path)
		_, reason := Open(t.Context(), Options{Lookup: lookupIn(c.set)})
		_, err := Refusing(reason).NewNetwork(t.Context())
		if slices.ContainsFunc(append(c.want, "refuses to run code"), func(phrase string) bool { return !strings.Contains(fmt.Sprint(err), phrase) }) {
			t.Errorf("got: %v\nwant: %q", err, c.want)
		}
	}
}
