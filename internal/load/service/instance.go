package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// program is the service or one of its needs.
type program struct {
	*proc.Process
	name string
	log  *logFile
}

// instance is a side that has become ready.
type instance struct {
	service *program
	needs   []*program
	network *sandbox.Network
	host    string
	port    *port.Port
	// listeners are the processes that held the port then. There are none if, say, Docker holds it.
	listeners []int
}

func (s *Side) spawn(name, script string, env []string, log *logFile) (*program, error) {
	command := s.command(script, env, log)
	command.MayDetach = true
	spawned, err := proc.Start(s.box.Confine(command))
	if err != nil {
		return nil, err
	}
	started := &program{spawned, name, log}
	s.programs = append(s.programs, started)
	return started, nil
}

func (s *Side) stop() {
	s.running.Store(nil)
	if s.withdraw != nil {
		s.withdraw()
	}
	var stopping sync.WaitGroup
	for _, running := range s.programs {
		stopping.Go(func() {
			running.Stop()
			if running.log != s.log {
				running.log.close()
			}
		})
	}
	stopping.Wait()
	s.programs = nil
}

// ending is a clause to follow the program's name. It waits for the end.
func (p *program) ending() string {
	if err := p.Wait(); err != nil {
		return err.Error()
	}
	return "exited with status 0"
}

// Memory is the resident memory of the service's processes, without its needs and its database.
func (s *Side) Memory() (residentBytes uint64, err error) {
	running := s.running.Load()
	if running == nil {
		return 0, errors.New("the service is not running")
	}
	return running.service.Memory()
}

// Runs reports whether one of the service's processes is the program of that name.
func (s *Side) Runs(program string) bool {
	running := s.running.Load()
	return running != nil && slices.ContainsFunc(running.service.Pids(), func(pid int) bool {
		name, err := (&process.Process{Pid: int32(pid)}).Name()
		return err == nil && name == program
	})
}

// Exited reports whether the service has died since it became ready, even under a wrapper that lives
// on or starts it again, or has lost a need. how follows "the service": "exited with status 2".
func (s *Side) Exited() (how string, exited bool) {
	running := s.running.Load()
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
	if how := s.database.breach(); how != "" {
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
