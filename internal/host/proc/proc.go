// Package proc runs programs so that nothing they start outlives them, or outlives loadgate.
//
// Each program runs under a supervisor, which is this same executable started again. The supervisor
// holds a pipe from loadgate and kills the program's whole tree when the pipe closes, as it does
// even when loadgate is killed. On Linux it also adopts orphans, so a daemon cannot slip away.
package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Command describes a program to run. Its standard input is empty, and it has no terminal.
type Command struct {
	// Path is looked up in loadgate's PATH when it has no slash.
	Path string
	Args []string
	Dir  string
	// Env is the whole environment, in which the last entry for a name wins. Nil: loadgate's.
	Env []string
	// Stdout and Stderr are written by the program itself when they are files. Nil discards.
	Stdout, Stderr io.Writer
	// Grace is how long the program may take to obey StopSignal. Zero kills it at once.
	Grace time.Duration
	// StopSignal is SIGTERM unless set.
	StopSignal syscall.Signal
	// MayDetach lets the program exit with status 0 and live on in the processes it started.
	// Otherwise they are killed when it exits.
	MayDetach bool
	// User is who runs the program. Only root may set it.
	User *User
	// Jail confines the program. It may be nil.
	Jail Jail
}

// User is an account to run as.
type User struct {
	UID, GID uint32
	// ReadsAnywhere lets the program into folders that are closed to the account. Linux only.
	ReadsAnywhere bool
}

// Shell returns the command that runs a script with /bin/sh.
func Shell(script string) Command { return Command{Path: "/bin/sh", Args: []string{"-c", script}} }

// ExitError says how a program ended when that was not with status 0.
type ExitError struct {
	// Code is -1 when a signal ended it.
	Code   int
	Signal syscall.Signal
	// Breach names the limit of its Jail that it went over, if any.
	Breach string
}

// Error is a clause that follows the program's name.
func (e *ExitError) Error() string {
	if e.Breach != "" {
		return "was stopped because " + e.Breach
	}
	if e.Signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Process is a running program with all that it started. It is safe for concurrent use.
type Process struct {
	awaitSupervisor func()
	// jailed is the supervisor, when it is in a Jail.
	jailed   *os.Process
	grace    time.Duration
	lifeline *os.File
	pid      int
	done     chan struct{}
	err      error

	mu   sync.Mutex
	tree *tree
}

// Run runs a program to its end, or stops it when ctx ends and returns ctx's error.
func Run(ctx context.Context, command Command) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	process, err := Start(command)
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
		return process.Wait()
	case <-ctx.Done():
		process.Stop()
		return ctx.Err()
	}
}

// Start starts a program in a process group of its own.
func Start(command Command) (*Process, error) {
	order, err := newOrder(command)
	if err != nil {
		return nil, err
	}
	process := &Process{grace: command.Grace, done: make(chan struct{})}
	launched, reports, err := process.startSupervisor(command)
	if err != nil {
		return nil, fmt.Errorf("start a supervisor for %s: %w", command.Path, err)
	}
	decoder := gob.NewDecoder(reports)
	var started startReport
	if err = gob.NewEncoder(process.lifeline).Encode(order); err == nil {
		err = decoder.Decode(&started)
	}
	if started.Error != "" {
		err = errors.New(started.Error)
	}
	if command.Jail == nil {
		process.pid, process.tree = started.Pid, newTree(launched, started.Pid)
	} else {
		process.findSupervisor(launched)
	}
	go func() {
		defer close(process.done)
		defer reports.Close()
		process.follow(decoder, command.Jail)
	}()
	if err != nil {
		process.Stop()
		return nil, fmt.Errorf("start %s: %w", command.Path, err)
	}
	return process, nil
}

func newOrder(command Command) (order, error) {
	cmd := exec.Command(command.Path, command.Args...) // never run: it resolves the path and the environment
	cmd.Dir, cmd.Env = command.Dir, command.Env
	if command.StopSignal == 0 {
		command.StopSignal = syscall.SIGTERM
	}
	return order{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(), Dir: command.Dir,
		Grace: command.Grace, StopSignal: command.StopSignal, MayDetach: command.MayDetach, User: command.User,
	}, cmd.Err
}

func (p *Process) startSupervisor(command Command) (pid int, reports *os.File, err error) {
	self, err := executable()
	if err != nil {
		return 0, nil, err
	}
	orders, lifeline, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	defer orders.Close()
	reports, reporter, err := os.Pipe()
	if err != nil {
		return 0, nil, errors.Join(err, lifeline.Close())
	}
	defer reporter.Close()
	launch := launchOpenly
	if command.Jail != nil {
		launch = launchInJail
	}
	if pid, p.awaitSupervisor, err = launch(command, self, orders, reporter); err != nil {
		return 0, nil, errors.Join(err, lifeline.Close(), reports.Close())
	}
	p.lifeline = lifeline
	return pid, reports, nil
}

func launchOpenly(command Command, self string, orders, reports *os.File) (pid int, wait func(), err error) {
	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: HelperEnviron(),
		Stdout: command.Stdout, Stderr: command.Stderr, ExtraFiles: []*os.File{orders, reports},
		// In its own session it survives whatever is sent to loadgate's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   time.Second,
	}
	if err := supervisor.Start(); err != nil {
		return 0, nil, err
	}
	return supervisor.Process.Pid, func() { _ = supervisor.Wait() }, nil
}

// HelperEnviron holds what this executable needs to load again, and none of loadgate's secrets.
func HelperEnviron() []string {
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "LD_LIBRARY_PATH=") && !strings.HasPrefix(entry, "DYLD_") && !strings.HasPrefix(entry, "GORACE=")
	}), "GOMAXPROCS=1")
}

// follow sets err once the program has ended.
func (p *Process) follow(reports *gob.Decoder, jail Jail) {
	if jail == nil {
		p.err = p.awaitEnd(reports)
		return
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		p.err = p.awaitEnd(reports)
	}()
	if breach := p.patrol(jail, ended); breach != "" {
		p.err = &ExitError{Code: -1, Signal: syscall.SIGKILL, Breach: breach}
	}
}

func (p *Process) awaitEnd(reports *gob.Decoder) error {
	defer p.lifeline.Close()
	var ended endReport
	err := reports.Decode(&ended)
	if err != nil && p.pid > 0 { // someone killed the supervisor, so its last job falls to us
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
	p.awaitSupervisor()
	switch {
	case err != nil:
		return &ExitError{Code: -1, Signal: syscall.SIGKILL}
	case ended.Status.Signaled():
		return &ExitError{Code: -1, Signal: ended.Status.Signal()}
	case ended.Status.ExitStatus() != 0:
		return &ExitError{Code: ended.Status.ExitStatus()}
	}
	return nil
}

// Pid is the program's process id, and that of its group. It is zero in a Jail.
func (p *Process) Pid() int { return p.pid }

// Done is closed once the program and all that it started have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether Done is closed.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for Done, and returns nil or an *ExitError.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop ends the program and all that it started, and waits for that. It may be called again.
func (p *Process) Stop() {
	_ = p.lifeline.Close()
	// A program can starve the supervisor that shares its jail.
	defer time.AfterFunc(p.grace+killPatience, p.killJail).Stop()
	<-p.done
}

// Pids lists the live processes of the program.
func (p *Process) Pids() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Ended() {
		return nil
	}
	return p.tree.pids()
}

// Memory is the sum of the resident memory of Pids, in bytes.
func (p *Process) Memory() (uint64, error) {
	var total uint64
	for _, pid := range p.Pids() {
		total += residentBytes(pid)
	}
	if total == 0 {
		return 0, errors.New("the process has ended")
	}
	return total, nil
}

// Listeners maps each TCP port on which the program listens to the processes that hold it.
func (p *Process) Listeners() map[int][]int { return listeners(p.Pids()) }
