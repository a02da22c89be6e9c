package hotspot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

var (
	innermostPID  = regexp.MustCompile(`(?m)^NSpid:.*\s(\d+)$`)
	caughtSignals = regexp.MustCompile(`(?m)^SigCgt:\s*[0-9a-f]*([0-9a-f])$`)
	mapping       = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) .*\n(?:.*\n)*?Rss:\s*(\d+) kB`)
)

// catchesQuit is false of a JVM that the signal would end, as one started with -Xrs.
func catchesQuit(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := caughtSignals.FindSubmatch(status)
	if match == nil {
		return true
	}
	firstFour, _ := strconv.ParseUint(string(match[1]), 16, 8)
	return firstFour&(1<<(unix.SIGQUIT-1)) != 0
}

// residentBetween is the resident memory of the mappings that overlap a range of addresses.
func residentBetween(pid int, low, high uint64) (total uint64, err error) {
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	for _, match := range mapping.FindAllStringSubmatch(string(mappings), -1) {
		start, _ := strconv.ParseUint(match[1], 16, 64)
		end, _ := strconv.ParseUint(match[2], 16, 64)
		if kilobytes, _ := strconv.ParseUint(match[3], 10, 64); start < high && end > low {
			total += kilobytes << 10
		}
	}
	return total, err
}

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
