package profile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"regexp"

	"golang.org/x/sys/unix"
)

var innermostPID = regexp.MustCompile(`(?m)^NSpid:.*\s(\d+)$`)

// tempFolderOf opens /tmp as a process sees it, and returns the id that it has in its own namespace.
func tempFolderOf(pid int) (folder *os.Root, ownPID string, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return nil, "", err
	}
	ownPID = fmt.Sprint(pid)
	if match := innermostPID.FindSubmatch(status); match != nil {
		ownPID = string(match[1])
	}
	root, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root", pid))
	if err != nil {
		return nil, "", err
	}
	defer root.Close()
	folder, err = root.OpenRoot("tmp")
	return folder, ownPID, err
}

// dialJVM connects through a descriptor of the socket, so that no link can lead to one outside a sandbox.
func dialJVM(ctx context.Context, pid int) (net.Conn, error) {
	temp, ownPID, err := tempFolderOf(pid)
	if err != nil {
		return nil, err
	}
	defer temp.Close()
	socket, err := temp.OpenFile(".java_pid"+ownPID, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if info, err := socket.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil, errors.New("the JVM has no socket for tools")
	}
	return new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d", socket.Fd()))
}
