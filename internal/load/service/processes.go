package service

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/load/counters/hooks"
)

// needGrace lets a need such as Redis write its data to its files, where a snapshot finds it.
const needGrace = time.Second

// processes are a side's service and needs. The exported methods may be called at any time, and the
// others only under Side.lifecycle.
type processes struct {
	spec     *Spec
	shell    *shell
	log      *logFile
	running  atomic.Pointer[instance]
	programs []*program // the needs, then the service
	withdraw func()     // ends this process's way in to a confined service
}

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

func (p *processes) spawn(name, script string, env []string, log *logFile) (*program, error) {
	command := p.shell.command(script, env, log)
	command.MayDetach = true
	if log != p.log {
		command.Grace = needGrace
	}
	spawned, err := proc.Start(p.shell.files.box.Confine(command))
	if err != nil {
		return nil, err
	}
	started := &program{spawned, name, log}
	p.programs = append(p.programs, started)
	return started, nil
}

func (p *processes) stopAll() {
	p.running.Store(nil)
	if p.withdraw != nil {
		p.withdraw()
	}
	var stopping sync.WaitGroup
	for _, running := range p.programs {
		stopping.Go(func() {
			running.Stop()
			if running.log != p.log {
				running.log.close()
			}
		})
	}
	stopping.Wait()
	p.programs = nil
}

// ending is a clause to follow the program's name. It waits for the end.
func (p *program) ending() string {
	if err := p.Wait(); err != nil {
		return err.Error()
	}
	return "exited with status 0"
}

// startNeeds starts them all before it waits for any.
func (p *processes) startNeeds(ctx context.Context, env []string) error {
	for i, need := range p.spec.Service.Needs {
		log, err := p.shell.openLog(strings.TrimSuffix(need.PortVariable(), "_PORT") + ".need")
		if err != nil {
			return err
		}
		if _, err := p.spawn("the need "+need.Name, need.Command, append(env, "PORT="+p.shell.env.needPort(i).String()), log); err != nil {
			log.close()
			return p.spec.fail(StageNeed, err, nil)
		}
	}
	for i, need := range p.programs {
		if _, err := p.await(ctx, need, p.shell.env.needPort(i), Probe{}); err != nil {
			return p.spec.fail(StageNeed, err, need.log)
		}
	}
	return nil
}

func (p *processes) startService(ctx context.Context) (*instance, error) {
	env, err := p.shell.environ(p.shell.files.box, p.spec.ExtraEnv...)
	if err != nil {
		return nil, err
	}
	if env, err = p.shell.env.tapNeeds(ctx, env); err != nil {
		return nil, err
	}
	env = append(p.shell.hooks.ForStart(env, p.StatementLog()), hooks.ProfileVariable+"="+p.shell.profileDir())
	p.log.mark()
	service, err := p.spawn("the service", p.spec.Service.Start, env, p.log)
	if err != nil {
		return nil, p.spec.fail(StageStart, err, p.log)
	}
	own := p.shell.env.ownPort()
	host, err := p.await(ctx, service, own, Probe{p.spec.Service.Ready, HostIn(p.spec.Headers, p.shell.env.lookup), p.spec.Redactor})
	if errors.Is(err, errEndedEarly) {
		return nil, p.spec.fail(StageStart, err, p.log)
	}
	if err != nil {
		failure := p.spec.fail(StageReady, err, p.log)
		if ports := service.ports(); !slices.Contains(ports, own.Number) {
			failure.Ports = ports
		}
		return nil, failure
	}
	if p.withdraw, err = p.spec.Network.Publish(ctx, own.On(host)); err != nil {
		return nil, err
	}
	return &instance{
		service: service, needs: p.programs[:len(p.programs)-1],
		network: p.spec.Network, host: host, port: own, listeners: service.Listeners()[own.Number],
	}, nil
}
