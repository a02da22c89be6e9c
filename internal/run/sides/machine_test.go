package sides

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/text/redact"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASideThatNeverBecomesReadyHoldsNoLock(t *testing.T) {
	t.Parallel()
	source := gittest.New(t)
	commit := source.Commit(map[string]string{"a": "1"})
	repo, err := git.Open(t.Context(), source.Dir)
	must(t, err)
	recipe, progress := config.Service{Start: "sleep 600", ReadyTimeout: time.Hour}, make(chan string, 10)
	machine := lock.Machine{Path: filepath.Join(t.TempDir(), "lock")}
	w := NewWorkspace(
		Grants{DataDir: t.TempDir(), MachineLock: machine.Path, Redactor: redact.New(), Progress: func(line string) { progress <- line }},
		&change.Change{Repo: repo, Commits: policy.Commits{Base: commit, Head: commit}, Settings: &policy.Settings{Units: []policy.Unit{{Base: recipe, Head: recipe}}}})
	defer w.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	release, err := machine.Own(ctx)
	must(t, err)
	ended := make(chan error)
	go func() { ended <- w.Pair("").buildAndStart(ctx) }()
	if line := <-progress; line != "waiting for the machine: another run is measuring" {
		t.Errorf("the run says %q", line)
	}
	release()
	<-progress // it has the machine now
	_, err = machine.Own(ctx)
	<-progress // it builds
	if line := <-progress; line != "waiting for base and head to become ready" {
		t.Errorf("the run says %q", line)
	}
	cancel()
	if upErr := <-ended; err != nil || !errors.Is(upErr, context.Canceled) {
		t.Errorf("the other run got %v, and the waiting one %v", err, upErr)
	}
}

func TestASlowRestartLendsTheMachineAndTakesItBack(t *testing.T) {
	t.Parallel()
	p := idlePair(t)
	w := p.workspace
	w.MachineLock, w.Progress = filepath.Join(t.TempDir(), "lock"), func(string) {}
	release, err := p.OwnMachine(t.Context())
	must(t, err)
	must(t, w.yieldingAfter(time.Millisecond, func() error {
		giveBack, err := lock.Machine{Path: w.MachineLock}.Own(t.Context())
		if err == nil {
			giveBack()
		}
		return err
	}))
	if _, err := lock.TryLock(w.MachineLock, lock.Shared); !errors.Is(err, lock.ErrHeld) {
		t.Errorf("after the restart: %v", err)
	}
	release()
	free, err := lock.TryLock(w.MachineLock, lock.Exclusive)
	must(t, err)
	free.Release()
}
