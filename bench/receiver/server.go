package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/host/port"
)

// server is a `loadgate serve` process.
type server struct {
	url  string
	pid  int32
	stop func()
}

func (g rig) serve(ctx context.Context, variables ...string) (*server, error) {
	reserved, err := port.Reserve(ctx)
	if err != nil {
		return nil, err
	}
	defer reserved.Release()
	log, err := os.CreateTemp(g.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	address := fmt.Sprint("127.0.0.1:", reserved.Number)
	// The settings of a real server must not lead this one to a real GitHub or model.
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "LOADGATE_") && !strings.HasPrefix(entry, "LOADGATE_K6=") && !strings.HasPrefix(entry, "LOADGATE_SANDBOX=")
	})
	running, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(running, g.program, "serve")
	cmd.Env, cmd.Stderr = slices.Concat(inherited, g.environ, variables, []string{"LOADGATE_LISTEN=" + address}), log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); cancel(); close(ended) }()
	s := &server{url: "http://" + address, pid: int32(cmd.Process.Pid), stop: func() { cancel(); <-ended }}

	for deadline := time.Now().Add(time.Minute); running.Err() == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := g.sender.client.Get(s.url + "/readyz"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return s, nil
		}
	}
	s.stop()
	said, _ := os.ReadFile(log.Name())
	return nil, fmt.Errorf("the server did not become ready:\n%s", said)
}

func (s *server) residentMB(ctx context.Context) (float64, error) {
	p, err := process.NewProcessWithContext(ctx, s.pid)
	if err != nil {
		return 0, fmt.Errorf("the server has ended: %w", err)
	}
	memory, err := p.MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return float64(memory.RSS) / 1e6, nil
}
