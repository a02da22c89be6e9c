package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/bench/zoo"
)

// runLimit ends a run that is stuck, so that it costs one miss and not the night.
const runLimit = 20 * time.Minute

// bench runs jobs. Its scratch folder goes when it closes; its data folder stays, with the runs' journals.
type bench struct {
	program, data, scratch string
	repositories           map[string]string
}

func newBench(ctx context.Context, work, program string) (*bench, error) {
	work, err := filepath.Abs(work)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "verdicts-")
	if err != nil {
		return nil, err
	}
	b := &bench{program: program, data: work, scratch: scratch, repositories: map[string]string{}}
	if program == "" {
		b.program = filepath.Join(scratch, "loadgate")
		build := exec.CommandContext(ctx, "go", "build", "-o", b.program, "github.com/loadgate/loadgate/cmd/loadgate")
		if out, err := build.CombinedOutput(); err != nil {
			b.close()
			return nil, fmt.Errorf("building loadgate: %w\n%s", err, out)
		}
	}
	return b, nil
}

func (b *bench) close() { _ = os.RemoveAll(b.scratch) }

// run does one job. A wrong answer is a result; an error means that nothing was learnt.
func (b *bench) run(ctx context.Context, j job) (result, error) {
	if j.noisy {
		defer startNeighbour(uint64(j.index))()
	}
	r := result{Suite: j.suite, Index: j.index, Case: j.subject.Name(), Kind: j.subject.Kind, Noisy: j.noisy, AskedSeconds: j.seconds}
	var err error
	if j.suite == baseline {
		err = b.runBaseline(ctx, j.subject, &r)
	} else {
		err = b.runLoadgate(ctx, j.subject, &r)
	}
	if err == nil && j.suite == throughput {
		r.BareRate, err = b.bareRate(ctx, j.subject)
	}
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	return r, err
}

func (b *bench) repository(ctx context.Context, c zoo.Case) (string, error) {
	if dir, ok := b.repositories[c.Name()]; ok {
		return dir, nil
	}
	dir := filepath.Join(b.scratch, c.Name())
	if err := c.MakeRepository(ctx, dir); err != nil {
		return "", err
	}
	b.repositories[c.Name()] = dir
	return dir, nil
}

func (b *bench) runLoadgate(ctx context.Context, c zoo.Case, r *result) error {
	repository, err := b.repository(ctx, c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	var stdout bytes.Buffer
	var stderr progressLog
	cmd := exec.CommandContext(ctx, b.program, "run", "--repo", repository, "--base", string(zoo.Base), "--head", string(zoo.Head), "--format", "json")
	cmd.Env = append(os.Environ(), "LOADGATE_DATA_DIR="+b.data)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second

	began := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	peak := func() uint64 { return 0 }
	if slices.Contains([]suite{memory, wide40, wide400, varied}, r.Suite) {
		peak = watchMemory(cmd.Process.Pid)
	}
	exit := cmd.Wait()
	r.WallSeconds, r.PeakBytes = time.Since(began).Seconds(), peak()
	if !stderr.verdictAt.IsZero() {
		r.VerdictSeconds = stderr.verdictAt.Sub(began).Seconds()
	}

	switch {
	case json.Unmarshal(stdout.Bytes(), &r.Report) != nil:
		r.Miss = fmt.Sprintf("no report (%v): %q", exit, stderr.text[max(0, len(stderr.text)-400):])
		r.CauseMiss = "no report"
	case r.AskedSeconds == 0:
		r.Miss, r.CauseMiss = c.Miss(r.Report), c.CauseMiss(r.Report)
	case r.method().LoadSeconds < 0.9*float64(r.AskedSeconds):
		r.Miss = fmt.Sprintf("the load lasted %.1f s of %d", r.method().LoadSeconds, r.AskedSeconds)
	}
	return nil
}

// progressLog keeps what loadgate writes to the terminal, and notes when that is the verdict.
type progressLog struct {
	text      []byte
	verdictAt time.Time
}

func (l *progressLog) Write(p []byte) (int, error) {
	l.text = append(l.text, p...)
	if l.verdictAt.IsZero() && bytes.Contains(l.text, []byte(" verdict: ")) {
		l.verdictAt = time.Now()
	}
	return len(p), nil
}

// watchMemory samples one process until the function it returns is called for the peak. The
// kernel's own peak, in the exit status, would count the process's children too.
func watchMemory(pid int) func() uint64 {
	stop, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		watched := process.Process{Pid: int32(pid)}
		for tick := time.Tick(20 * time.Millisecond); ; {
			if info, err := watched.MemoryInfo(); err == nil {
				most = max(most, info.RSS)
			}
			select {
			case <-tick:
			case <-stop:
				peak <- most
				return
			}
		}
	}()
	return func() uint64 {
		close(stop)
		return <-peak
	}
}
