package proc

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// supervisorName avoids the word loadgate, so that killing loadgate by name spares the clean-up.
	supervisorName = "lg-supervisor"
	ordersFD       = 3
	reportsFD      = 4
	executableFD   = 5 // in a Jail
	// killPatience ends the wait for a process that cannot be killed, such as one run by sudo.
	killPatience = 5 * time.Second
)

// order is what loadgate sends to a supervisor, which answers with a startReport and an endReport.
type order struct {
	Path, Dir  string
	Args, Env  []string
	Grace      time.Duration
	StopSignal syscall.Signal
	MayDetach  bool
	User       *User
}

type startReport struct {
	Pid   int
	Error string
}

type endReport struct{ Status syscall.WaitStatus }

// Taking over in init makes every executable that imports this package, a test's too, a supervisor.
func init() {
	if len(os.Args) == 1 && filepath.Base(os.Args[0]) == supervisorName {
		supervise()
		syscall.Exit(0) // unlike os.Exit, it skips the race detector's one-second farewell
	}
}

func supervise() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	syscall.CloseOnExec(executableFD)
	orders := os.NewFile(ordersFD, "orders")
	reports := gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	var job order
	if gob.NewDecoder(orders).Decode(&job) != nil {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop <- syscall.SIGTERM
	}()

	pid, err := launch(job)
	if err != nil {
		_ = reports.Encode(startReport{Error: err.Error()})
		return
	}
	_ = reports.Encode(startReport{Pid: pid})
	ward := &ward{order: job, pid: pid, tree: newTree(os.Getpid(), pid), exits: make(chan exit)}
	go reap(ward.exits)
	ward.watch(stop)
	ward.killAll()
	_ = reports.Encode(endReport{ward.status})
}

func launch(job order) (pid int, err error) {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if job.User != nil {
		attributes.Credential = &syscall.Credential{Uid: job.User.UID, Gid: job.User.GID}
	}
	if err := prepareLaunch(attributes, job.User); err != nil {
		return 0, err
	}
	if job.Dir != "" {
		if _, err := os.Stat(job.Dir); err != nil {
			return 0, err
		}
	}
	return syscall.ForkExec(job.Path, job.Args,
		&syscall.ProcAttr{Dir: job.Dir, Env: job.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
}

type exit struct {
	pid    int
	status syscall.WaitStatus
}

// reap reports each child that ends, adopted ones too, and closes exits when none is left.
func reap(exits chan<- exit) {
	defer close(exits)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err == nil {
			exits <- exit{pid, status}
		} else if !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// ward is the program in a supervisor's care.
type ward struct {
	order
	pid      int
	tree     *tree
	exits    chan exit
	status   syscall.WaitStatus
	detached bool
}

// watch returns when the program has ended, or has been told to stop and has had its grace.
func (w *ward) watch(stop <-chan os.Signal) {
	var poll <-chan time.Time
	for exits := w.exits; ; {
		select {
		case <-stop:
			w.askToStop()
			return
		case ended, more := <-exits:
			if w.record(ended); more && ended.pid == w.pid {
				if w.detached = w.MayDetach && w.status == 0; !w.detached {
					return
				}
			}
			if !more && adoptsOrphans {
				return
			}
			if !more {
				exits, poll = nil, time.Tick(100*time.Millisecond)
			}
		case <-poll:
			if len(w.tree.pids()) == 0 {
				return
			}
		}
	}
}

// record keeps the program's status; once it has detached, that of the last process to end.
func (w *ward) record(ended exit) {
	if ended.pid == w.pid || w.detached && ended.pid != 0 {
		w.status = ended.status
	}
}

func (w *ward) askToStop() {
	if w.Grace == 0 {
		return
	}
	if w.detached {
		w.signalEach(w.StopSignal)
	} else {
		_ = syscall.Kill(-w.pid, w.StopSignal)
	}
	for deadline := time.After(w.Grace); ; {
		select {
		case ended, more := <-w.exits:
			if w.record(ended); !more {
				return
			}
		case <-deadline:
			return
		}
	}
}

// killAll kills again and again, since a process may fork between the listing and the signal.
func (w *ward) killAll() {
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); {
		alive := w.signalEach(syscall.SIGKILL)
		if w.reapFor(5*time.Millisecond) && alive == 0 {
			return
		}
	}
}

func (w *ward) reapFor(period time.Duration) (noneLeft bool) {
	for timeout := time.After(period); ; {
		select {
		case ended, more := <-w.exits:
			if w.record(ended); !more {
				return true
			}
		case <-timeout:
			return false
		}
	}
}

func (w *ward) signalEach(sig syscall.Signal) (count int) {
	pids := w.tree.pids()
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig)
	}
	return len(pids)
}
