package service

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/load/counters/hooks"
)

// URL is the service's address, for k6 and this process alike, with no trailing slash. Ask again
// after Start and Restart.
func (p *processes) URL() string {
	host := port.Loopbacks[0]
	if running := p.running.Load(); running != nil {
		host = running.host
	}
	return "http://" + p.shell.env.ownPort().On(host)
}

// LogPath is the file to which the service writes, across restarts. It is not redacted, and it
// shrinks to its last few megabytes when it grows too large.
func (p *processes) LogPath() string { return p.log.path }

// LogTail is the redacted end of what the service has written since it last started.
func (p *processes) LogTail() string { return p.log.tail() }

// PIDs lists the service's processes, without its needs and its database, as this process sees them.
func (p *processes) PIDs() []int {
	if running := p.running.Load(); running != nil {
		return running.service.Pids()
	}
	return nil
}

// Memory is the resident memory of the service's processes, without its needs and its database.
func (p *processes) Memory() (residentBytes uint64, err error) {
	running := p.running.Load()
	if running == nil {
		return 0, errors.New("the service is not running")
	}
	return running.service.Memory()
}

// Runs reports whether one of the service's processes is the program of that name.
func (p *processes) Runs(program string) bool {
	running := p.running.Load()
	return running != nil && slices.ContainsFunc(running.service.Pids(), func(pid int) bool {
		name, err := (&process.Process{Pid: int32(pid)}).Name()
		return err == nil && name == program
	})
}

// Exited reports whether the service has died since it became ready, even under a wrapper that lives
// on or starts it again, or has lost a need. how follows "the service": "exited with status 2".
func (p *processes) Exited() (how string, exited bool) {
	running := p.running.Load()
	if running == nil {
		return "is not running", true
	}
	if running.service.Ended() || running.serverIsGone() {
		patience := 200 * time.Millisecond // long enough for a shell to pass the status on
		if len(running.service.Pids()) == 0 {
			patience = 5 * time.Second // the status is on its way
		}
		select {
		case <-running.service.Done():
			return running.service.ending(), true
		case <-time.After(patience):
			return "died, though its start command still runs", true
		}
	}
	for _, need := range running.needs {
		if need.Ended() {
			return "lost " + need.name + ", which " + need.ending(), true
		}
	}
	if how := p.shell.env.database.breach(); how != "" {
		return "lost its database, which " + how, true
	}
	return "", false
}

func (i *instance) serverIsGone() bool {
	if len(i.listeners) == 0 {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		return errors.Is(accepts(ctx, i.network, i.port.On(i.host)), syscall.ECONNREFUSED)
	}
	return !slices.ContainsFunc(i.service.Pids(), func(pid int) bool { return slices.Contains(i.listeners, pid) })
}

// StatementLog is where the service logs its SQLite statements while that file exists. It is empty for
// a side with no hooks, or with a database server, which counts its own.
func (p *processes) StatementLog() string {
	if p.shell.hooks == (hooks.Set{}) || p.shell.env.database != nil {
		return ""
	}
	return filepath.Join(p.shell.files.tempDir(), "loadgate-statements")
}

// ProfileDir is the folder, not yet made, in which a side's hooks look for the order to profile.
func ProfileDir(side *Side) string { return side.shell.profileDir() }
