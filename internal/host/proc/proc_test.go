package proc_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// family prints the ids of a child, of an orphan that ignores SIGTERM, and of a daemon.
func family() string {
	daemon := "setsid"
	if runtime.GOOS != "linux" {
		daemon = ""
	}
	return `sleep 60 & echo $!; (trap '' TERM; sleep 60 & echo $!); (` + daemon + ` env -i sleep 60 & echo $!); `
}

func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "loadgate":
		dir, _ := proc.NewTempDir()
		fmt.Println(dir.Path)
		command := proc.Shell(family() + "wait")
		command.Stdout = os.Stdout
		_ = proc.Run(context.Background(), command)
	case "server":
		held := bytes.Repeat([]byte{1}, 64<<20)
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		fmt.Println(os.Getpid(), listener.Addr().(*net.TCPAddr).Port)
		time.Sleep(time.Minute)
		runtime.KeepAlive(held)
		runtime.KeepAlive(listener)
	default:
		os.Exit(m.Run())
	}
}

func start(t testing.TB, command proc.Command) (*proc.Process, *bufio.Reader) {
	t.Helper()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	command.Stdout = input
	process, err := proc.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Stop(); _ = output.Close() })
	return process, bufio.NewReader(output)
}

func readNumbers(t testing.TB, output io.Reader, count int) []int {
	t.Helper()
	numbers := make([]int, count)
	for i := range numbers {
		if _, err := fmt.Fscan(output, &numbers[i]); err != nil {
			t.Fatal(err)
		}
	}
	return numbers
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func TestRunReportsOutputAndHowItEnded(t *testing.T) {
	var stdout, stderr strings.Builder
	command := proc.Shell(`echo "$A"; ls; echo oops >&2; exit 3`)
	command.Dir, command.Env, command.Stdout, command.Stderr = t.TempDir(), []string{"A=first", "A=last\xff"}, &stdout, &stderr
	var exit *proc.ExitError
	if err := proc.Run(t.Context(), command); !errors.As(err, &exit) || exit.Code != 3 {
		t.Errorf("got %v, want status 3", err)
	}
	if stdout.String() != "last\xff\n" || stderr.String() != "oops\n" {
		t.Errorf("got %q and %q", &stdout, &stderr)
	}
	if err := proc.Run(t.Context(), proc.Shell("kill -KILL $$")); !errors.As(err, &exit) || exit.Signal != syscall.SIGKILL {
		t.Errorf("got %v, want SIGKILL", err)
	}
	if err := proc.Run(t.Context(), proc.Command{Path: "true"}); err != nil {
		t.Error(err)
	}
}

func TestStartNamesWhatIsMissing(t *testing.T) {
	for _, command := range []proc.Command{{Path: "missing-one"}, {Path: "/missing-one"}, {Path: "true", Dir: "/missing-one"}} {
		if _, err := proc.Start(command); err == nil || !strings.Contains(err.Error(), "missing-one") {
			t.Errorf("%+v: got %v", command, err)
		}
	}
}

func TestNothingOutlivesTheProgram(t *testing.T) {
	for name, ending := range map[string]string{"stopped": "wait", "succeeded": "exit 0", "failed": "exit 1"} {
		t.Run(name, func(t *testing.T) {
			command := proc.Shell(family() + ending)
			command.Grace = 20 * time.Millisecond
			process, output := start(t, command)
			pids := readNumbers(t, output, 3)
			if name == "stopped" {
				process.Stop()
			}
			<-process.Done()
			eventually(t, "all ended", func() bool { return !slices.ContainsFunc(pids, alive) })
		})
	}
}

func TestNothingOutlivesAKilledLoadgate(t *testing.T) {
	loadgate := exec.CommandContext(t.Context(), os.Args[0])
	loadgate.Env = append(os.Environ(), "ROLE=loadgate")
	loadgate.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, _ := loadgate.StdoutPipe()
	if err := loadgate.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	dir, _ := output.ReadString('\n')
	dirExists := func() bool { _, err := os.Stat(strings.TrimSpace(dir)); return err == nil }
	pids := readNumbers(t, output, 3)
	if !dirExists() || !alive(pids[2]) {
		t.Error("nothing was there to clean up")
	}
	_ = syscall.Kill(-loadgate.Process.Pid, syscall.SIGKILL)
	_ = loadgate.Wait()
	eventually(t, "all gone", func() bool { return !slices.ContainsFunc(pids, alive) && !dirExists() })
}

func TestRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := proc.Run(ctx, proc.Shell("sleep 60")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestGraceLetsAProgramFinish(t *testing.T) {
	command := proc.Shell(`trap 'exit 7' INT; echo 1; while :; do sleep 0.05; done`)
	command.Grace, command.StopSignal = time.Minute, syscall.SIGINT
	process, output := start(t, command)
	readNumbers(t, output, 1)
	process.Stop()
	if err := process.Wait(); err == nil || err.Error() != "exited with status 7" {
		t.Errorf("got %v", err)
	}
}

func startDetachedServer(t testing.TB) (process *proc.Process, pid, port int) {
	command := proc.Shell(`ROLE=server "$0" &`)
	command.Args, command.MayDetach = append(command.Args, os.Args[0]), true
	process, output := start(t, command)
	numbers := readNumbers(t, output, 2)
	return process, numbers[0], numbers[1]
}

func TestADetachedProgramIsStillWatched(t *testing.T) {
	process, pid, port := startDetachedServer(t)
	if memory, err := process.Memory(); memory < 64<<20 || memory > 1<<30 {
		t.Errorf("memory is %d (%v), want a little over 64 MiB", memory, err)
	}
	if got := process.Listeners(); len(got) != 1 || !slices.Equal(got[port], []int{pid}) {
		t.Errorf("got listeners %v, want %d on %d", got, pid, port)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	<-process.Done()
	if _, err := process.Memory(); err == nil {
		t.Error("an ended process has memory")
	}
}

func BenchmarkMemory(b *testing.B) {
	process, _, _ := startDetachedServer(b)
	for b.Loop() {
		if _, err := process.Memory(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if err := proc.Run(b.Context(), proc.Command{Path: "true"}); err != nil {
			b.Fatal(err)
		}
	}
}
