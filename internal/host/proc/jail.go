package proc

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Jail confines one command. The supervisor goes inside with it, as the first process of a new
// process namespace: it sees the program's true status there, and its end is the end of them all.
type Jail interface {
	// Launch returns the id of a launcher whose only child is the supervisor, and a function that
	// waits for the launcher's end.
	Launch(Supervisor) (launcher int, wait func(), err error)
	// Breach returns a clause that names a limit which these processes are over, or "".
	Breach(pids []int) string
	// Pause is how long to wait before asking for Breach again.
	Pause() time.Duration
}

// Supervisor is what a Jail starts.
type Supervisor struct {
	// Name is the last part of the path by which Executable must be run.
	Name string
	Env  []string
	// These become its descriptors 1 to 5.
	Stdout, Stderr, Orders, Reports, Executable *os.File
}

func launchInJail(command Command, self string, orders, reports *os.File) (launcher int, wait func(), err error) {
	supervisor := Supervisor{Name: supervisorName, Env: HelperEnviron(), Orders: orders, Reports: reports}
	if supervisor.Executable, err = os.Open(self); err != nil {
		return 0, nil, err
	}
	defer supervisor.Executable.Close()
	var outputs outputPipes
	defer outputs.closeEnds()
	if supervisor.Stdout, err = outputs.fileFor(command.Stdout); err != nil {
		return 0, nil, err
	}
	if supervisor.Stderr = supervisor.Stdout; command.Stderr != command.Stdout {
		if supervisor.Stderr, err = outputs.fileFor(command.Stderr); err != nil {
			return 0, nil, err
		}
	}
	launcher, awaitLauncher, err := command.Jail.Launch(supervisor)
	return launcher, func() { awaitLauncher(); outputs.copying.Wait() }, err
}

// outputPipes stand in for the writers that are not files.
type outputPipes struct {
	ends    []*os.File
	copying sync.WaitGroup
}

func (o *outputPipes) fileFor(writer io.Writer) (*os.File, error) {
	if file, ok := writer.(*os.File); ok {
		return file, nil
	}
	if writer == nil {
		writer = io.Discard
	}
	reader, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.ends = append(o.ends, end)
	o.copying.Go(func() {
		defer reader.Close()
		_, _ = io.Copy(writer, reader)
	})
	return end, nil
}

func (o *outputPipes) closeEnds() {
	for _, end := range o.ends {
		_ = end.Close()
	}
}

// findSupervisor roots the tree below the launcher. There is no supervisor if the program has
// already ended.
func (p *Process) findSupervisor(launcher int) {
	const noGroup = -1
	p.tree = newTree(launcher, noGroup)
	for _, pid := range p.tree.pids() {
		// The handle comes first, so that it cannot be that of a later holder of the id.
		handle, err := os.FindProcess(pid)
		if info, ok := inspect(pid); err == nil && ok && info.parent == launcher {
			p.tree.supervisor, p.jailed = pid, handle
			return
		}
	}
}

// patrol ends the program as soon as it is over a limit. It returns that limit once ended is closed.
func (p *Process) patrol(jail Jail, ended <-chan struct{}) (breach string) {
	for {
		select {
		case <-ended:
			return jail.Breach(nil) // what it wrote in its last moment counts too
		case <-time.After(jail.Pause()):
			if breach := jail.Breach(p.Pids()); breach != "" {
				p.killJail()
				<-ended
				return breach
			}
		}
	}
}

func (p *Process) killJail() {
	if p.jailed != nil {
		_ = p.jailed.Signal(syscall.SIGKILL)
	}
}
