package dbserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
)

const (
	// Host is where every server listens.
	Host = "127.0.0.1"
	// LongestMessage is the most that a client should accept from a server in one piece.
	LongestMessage = 16 << 20

	// startTimeout leaves room for recovery after a crash.
	startTimeout = 5 * time.Minute
	flushTimeout = time.Minute
)

// ErrPasswordRefused is the one error of a ping that more waiting cannot mend.
var ErrPasswordRefused = errors.New("it refuses the password")

// Daemon is a server's process, which keeps its port from one launch to the next.
type Daemon struct {
	home    *Home
	port    *port.Port
	logPath string
	// flushSignal makes the server write all that it holds, and end.
	flushSignal syscall.Signal
	ping        func(context.Context) error
	command     proc.Command
	process     atomic.Pointer[proc.Process]
	dials       atomic.Int64
}

// NewDaemon reserves a port. ping succeeds once the server answers. The caller must Release the daemon.
func (h *Home) NewDaemon(ctx context.Context, logPath string, flushSignal syscall.Signal, ping func(context.Context) error) (*Daemon, error) {
	reserved, err := port.Reserve(ctx)
	if err != nil {
		return nil, err
	}
	return &Daemon{home: h, port: reserved, logPath: logPath, flushSignal: flushSignal, ping: ping}, nil
}

// Launch starts the server, and returns once it answers.
func (d *Daemon) Launch(ctx context.Context, command proc.Command) error {
	d.command = command
	log, err := os.OpenFile(d.logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	process, err := proc.Start(d.home.box.Confine(command))
	if err != nil {
		return err
	}
	d.process.Store(process)
	return d.awaitAnswer(ctx)
}

// Relaunch repeats the last Launch. The server must have ended.
func (d *Daemon) Relaunch(ctx context.Context) error { return d.Launch(ctx, d.command) }

func (d *Daemon) awaitAnswer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := d.ping(ctx)
		if err == nil || errors.Is(err, ErrPasswordRefused) {
			return err
		}
		select {
		case <-d.Done():
			log, _ := os.ReadFile(d.logPath)
			return fmt.Errorf("it ended at once:\n%s", strings.TrimSpace(string(log[max(0, len(log)-2000):])))
		case <-ctx.Done():
			return fmt.Errorf("it accepts no connection: %w", err)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// Shutdown ends the server with all its data in its files, which can then be copied.
func (d *Daemon) Shutdown(ctx context.Context) error {
	defer d.Kill()
	for _, pid := range d.Pids() {
		_ = syscall.Kill(pid, d.flushSignal)
	}
	select {
	case <-d.Done():
		return d.Wait()
	case <-ctx.Done():
	case <-time.After(flushTimeout):
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("did not shut down in %s", flushTimeout))
}

// Kill ends the server as its command's StopSignal does, which for a throwaway one loses data.
func (d *Daemon) Kill() {
	if process := d.process.Load(); process != nil {
		process.Stop()
	}
}

// Release ends the server and gives its port back. It may be called on nil.
func (d *Daemon) Release() {
	if d != nil {
		d.Kill()
		d.port.Release()
	}
}

// Dial connects this process to the server, in the sandbox too.
func (d *Daemon) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	conn, err := d.home.network.Dial(ctx, protocol, address)
	if err == nil {
		d.dials.Add(1)
	}
	return conn, err
}

// Dials counts the connections that Dial has made, to tell them from those of other clients.
func (d *Daemon) Dials() int64 { return d.dials.Load() }

// Port is the server's TCP port.
func (d *Daemon) Port() int { return d.port.Number }

// Address is the server's host and port.
func (d *Daemon) Address() string { return d.port.On(Host) }

// LogPath is the server's log since its last launch.
func (d *Daemon) LogPath() string { return d.logPath }

// DataDir holds the server's databases.
func (d *Daemon) DataDir() string { return d.home.DataDir() }

// Pids lists the server's live processes.
func (d *Daemon) Pids() []int { return d.process.Load().Pids() }

// Done is closed when the server of the last launch has ended.
func (d *Daemon) Done() <-chan struct{} { return d.process.Load().Done() }

// Wait waits for Done, and says how the server ended unless that was with status 0.
func (d *Daemon) Wait() error { return d.process.Load().Wait() }
