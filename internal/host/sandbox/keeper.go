package sandbox

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// keeper is this executable started again in new namespaces, which a Go process cannot enter by
// itself. It makes sockets and starts bubblewrap there on request. It exits when its line closes, as
// it does even when loadgate is killed, and each bubblewrap dies with it.
type keeper struct {
	process *exec.Cmd
	// mu pairs each request on the line with its reply.
	mu   sync.Mutex
	line line
}

// request has one field set.
type request struct {
	Setup  *setupRequest
	Socket *socketRequest
	Launch *launchRequest
}

type setupRequest struct {
	Reach reach
	// AsRoot says that the keeper's user is the machine's root.
	AsRoot bool
	Tasks  int
}

type socketRequest struct{ Family, Type int }

// launchRequest comes with the program's descriptors from 1 up, and last one that the keeper closes
// when the program has ended.
type launchRequest struct {
	Args, Env []string
}

type reply struct {
	Error string
	Pid   int
}

func (k *keeper) ask(question request, files ...*os.File) (reply, []*os.File, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := send(k.line, question, files); err != nil {
		return reply{}, nil, fmt.Errorf("the sandbox has ended: %w", err)
	}
	answer, given, err := receive[reply](k.line)
	if err != nil {
		return reply{}, nil, fmt.Errorf("the sandbox has ended: %w", err)
	}
	if answer.Error != "" {
		return reply{}, nil, errors.New(answer.Error)
	}
	return answer, given, nil
}

func (k *keeper) launch(job launchRequest, files []*os.File) (pid int, wait func(), err error) {
	ended, running, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	defer running.Close()
	answer, _, err := k.ask(request{Launch: &job}, append(files, running)...)
	if err != nil {
		return 0, nil, errors.Join(err, ended.Close())
	}
	return answer.Pid, func() {
		defer ended.Close()
		_, _ = io.Copy(io.Discard, ended)
	}, nil
}

func (k *keeper) close() {
	_ = k.line.Close()
	_ = k.process.Wait()
}

// line carries whole messages, with open files.
type line struct {
	*net.UnixConn
	buffer []byte
}

// newLine takes over the file.
func newLine(file *os.File, longestMessage int) (line, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return line{}, err
	}
	return line{conn.(*net.UnixConn), make([]byte, longestMessage)}, nil
}

func send[T request | reply](to line, message T, files []*os.File) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(message); err != nil {
		return err
	}
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	_, _, err := to.WriteMsgUnix(data.Bytes(), syscall.UnixRights(descriptors...), nil)
	return err
}

func receive[T request | reply](from line) (message T, files []*os.File, err error) {
	control := make([]byte, 128)
	length, controlLength, _, _, err := from.ReadMsgUnix(from.buffer, control)
	if err != nil {
		return message, nil, err
	}
	attachments, _ := syscall.ParseSocketControlMessage(control[:controlLength])
	for _, attachment := range attachments {
		descriptors, _ := syscall.ParseUnixRights(&attachment)
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "passed"))
		}
	}
	return message, files, gob.NewDecoder(bytes.NewReader(from.buffer[:length])).Decode(&message)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
