package lock_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
)

var usual lock.Machine

type claim func(context.Context) (func(), error)

func TestMain(m *testing.M) {
	if os.Getenv("ROLE") != "owner" {
		os.Exit(m.Run())
	}
	release, err := usual.Own(context.Background())
	fmt.Println(err)
	time.Sleep(time.Minute)
	release()
}

func isolate(t *testing.T) { t.Setenv("LOADGATE_MACHINE_LOCK", filepath.Join(t.TempDir(), "lock")) }

func take(t *testing.T, claim claim) (release func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	release, err := claim(ctx)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return release
}

func blocks(t *testing.T, claim claim) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	release, err := claim(ctx)
	if err == nil {
		release()
	}
	return errors.Is(err, context.DeadlineExceeded)
}

func TestBuildsOverlapAndAMeasurementIsAlone(t *testing.T) {
	isolate(t)
	first, second := take(t, usual.Share), take(t, usual.Share)
	first()
	if !blocks(t, usual.Own) {
		t.Error("a measurement began during a build")
	}
	take(t, usual.Share)() // the measurement that gave up is not in the way
	second()
	take(t, usual.Own)
	if !blocks(t, usual.Own) || !blocks(t, usual.Share) {
		t.Error("something began during a measurement")
	}
}

func TestAWaitingMeasurementGoesBeforeNewBuilds(t *testing.T) {
	isolate(t)
	endBuild := take(t, usual.Share)
	measured := make(chan error)
	go func() {
		release, err := usual.Own(t.Context())
		if err == nil {
			release()
		}
		measured <- err
	}()
	for deadline := time.Now().Add(30 * time.Second); !blocks(t, usual.Share); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("new builds keep overtaking the measurement")
		}
	}
	endBuild()
	if err := <-measured; err != nil {
		t.Error(err)
	}
}

func TestAnotherProcessHoldsTheMachineUntilItDies(t *testing.T) {
	isolate(t)
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env = append(os.Environ(), "ROLE=owner")
	output, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" || !blocks(t, usual.Share) {
		t.Errorf("a build began while another process measured (it said %q)", line)
	}
	_ = owner.Process.Kill()
	_ = owner.Wait()
	take(t, usual.Own)
}

func TestOnlyARealWaitIsReportedAndACancelledHolderLetsGo(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var told []bool
	machine := lock.Machine{Path: filepath.Join(t.TempDir(), "lock"), OnWait: func(waiting bool) {
		told = append(told, waiting)
		cancel()
	}}
	if _, err := machine.Own(ctx); err != nil || len(told) > 0 {
		t.Fatalf("a free machine gave %v and %v", err, told)
	}
	take(t, machine.Share)
	if fmt.Sprint(told) != "[true false]" {
		t.Errorf("told %v", told)
	}
}
