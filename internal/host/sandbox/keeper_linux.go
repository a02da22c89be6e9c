package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/host/proc"
)

const (
	keeperName     = "lg-keeper"
	lineFD         = 3
	longestRequest = 256 << 10
	longestReply   = 8 << 10
)

// Taking over in init makes every executable that imports this package, a test's too, a keeper.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
		syscall.Exit(0)
	}
}

func startKeeper() (*keeper, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "line")
	defer theirs.Close()
	ours, err := newLine(os.NewFile(uintptr(pair[0]), "line"), longestReply)
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName}, Env: proc.HelperEnviron(), Dir: "/", ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid: true, Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		},
	}
	if err := process.Start(); err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("the kernel refuses a user namespace (%w)", errors.Unwrap(err))
	}
	return &keeper{process: process, line: ours}, nil
}

// substitute is the Control of a dialer or a listener. It puts a socket of the keeper's network in
// the place of the one that package net has just made.
func (k *keeper) substitute(_, _ string, socket syscall.RawConn) (err error) {
	controlErr := socket.Control(func(descriptor uintptr) {
		var wanted socketRequest
		wanted.Family, _ = unix.GetsockoptInt(int(descriptor), unix.SOL_SOCKET, unix.SO_DOMAIN)
		wanted.Type, _ = unix.GetsockoptInt(int(descriptor), unix.SOL_SOCKET, unix.SO_TYPE)
		var given []*os.File
		if _, given, err = k.ask(request{Socket: &wanted}); err == nil && len(given) != 1 {
			err = unix.EMFILE
		}
		defer closeAll(given)
		if err == nil {
			err = errors.Join(unix.Dup3(int(given[0].Fd()), int(descriptor), unix.O_CLOEXEC), unix.SetNonblock(int(descriptor), true))
		}
	})
	return errors.Join(controlErr, err)
}

// keep is the keeper's life.
func keep() {
	toLoadgate, err := newLine(os.NewFile(lineFD, "line"), longestRequest)
	for err == nil {
		var question request
		var files []*os.File
		if question, files, err = receive[request](toLoadgate); err != nil {
			return
		}
		answer, given, failure := serve(question, files)
		if failure != nil {
			answer.Error = failure.Error()
		}
		err = send(toLoadgate, answer, given)
		closeAll(given)
	}
}

func serve(question request, files []*os.File) (answer reply, given []*os.File, err error) {
	switch {
	case question.Setup != nil:
		err = setUp(*question.Setup)
	case question.Socket != nil:
		var socket int
		if socket, err = unix.Socket(question.Socket.Family, question.Socket.Type|unix.SOCK_CLOEXEC, 0); err == nil {
			_ = unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
			given = append(given, os.NewFile(uintptr(socket), "socket"))
		}
	case question.Launch != nil:
		started := make(chan error)
		go run(*question.Launch, files, func(pid int, err error) { answer.Pid = pid; started <- err })
		err = <-started
	}
	return answer, given, err
}

// run has a thread to itself, which ends with the program: the keyring is the thread's, and
// so is the parent with which bubblewrap dies.
func run(job launchRequest, files []*os.File, onStart func(pid int, err error)) {
	runtime.LockOSThread()
	defer closeAll(files)
	// A new keyring keeps the session's keys out. Where that is refused, so is any use of them.
	_, _, _ = unix.Syscall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0)
	passed := files[:len(files)-1]
	process, err := start(job, passed)
	closeAll(passed)
	if err != nil {
		onStart(0, err)
		return
	}
	onStart(process.Process.Pid, nil)
	_ = process.Wait()
}

func start(job launchRequest, files []*os.File) (*exec.Cmd, error) {
	filter, err := syscallFilter()
	if err != nil {
		return nil, err
	}
	defer filter.Close()
	process := &exec.Cmd{
		Path: job.Args[0], Args: job.Args, Env: job.Env,
		Stdout: files[0], Stderr: files[1], ExtraFiles: append(files[2:len(files):len(files)], filter),
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	return process, process.Start()
}
