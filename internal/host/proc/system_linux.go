package proc

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = true

// executable still works after an upgrade has replaced the file.
func executable() (string, error) { return "/proc/self/exe", nil }

// prepareLaunch runs during init, and so on the main thread, to which these settings are tied.
func prepareLaunch(attributes *syscall.SysProcAttr, user *User) error {
	attributes.Pdeathsig = syscall.SIGKILL
	// Where this is refused, as under an emulator, the process group still holds most programs.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if os.Getpid() == 1 { // in a Jail, whose program must not trace its supervisor or take its pipes
		if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
			return err
		}
	}
	if user == nil || !user.ReadsAnywhere {
		return nil
	}
	attributes.AmbientCaps = []uintptr{unix.CAP_DAC_READ_SEARCH}
	if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_DAC_READ_SEARCH, 0, 0, 0); held != 1 {
		attributes.AmbientCaps = []uintptr{unix.CAP_DAC_OVERRIDE} // the only one that Docker grants
	}
	const noSetuidFixup = 1 << 2 // without it, access(2) ignores the capability
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0); err != nil {
		return fmt.Errorf("let uid %d into private folders: %w", user.UID, err)
	}
	return nil
}

func allPids() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func inspect(pid int) (processInfo, bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in brackets, may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, group, threads = 0, 1, 2, 17
	if len(fields) <= threads {
		return processInfo{}, false
	}
	// A process whose first thread has ended shows as a zombie while the others run.
	info := processInfo{dead: fields[state] == "Z" && fields[threads] == "1"}
	info.parent, _ = strconv.Atoi(fields[parent])
	info.group, _ = strconv.Atoi(fields[group])
	return info, true
}

func residentBytes(pid int) uint64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident uint64
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * uint64(os.Getpagesize())
}

func listeners(pids []int) map[int][]int {
	ports := map[string]int{}
	// The tables are those of the program's network, which may not be ours.
	for _, pid := range pids {
		readListeningSockets(fmt.Sprintf("/proc/%d/net/tcp", pid), ports)
		readListeningSockets(fmt.Sprintf("/proc/%d/net/tcp6", pid), ports)
		if len(ports) > 0 {
			break
		}
	}
	holders := map[int][]int{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); ports[target] != 0 {
				holders[ports[target]] = append(holders[ports[target]], pid)
			}
		}
	}
	return holders
}

// readListeningSockets stops at the first connection: the kernel lists listeners first, and a load
// test leaves tens of thousands of lines after them.
func readListeningSockets(table string, ports map[string]int) {
	file, err := os.Open(table)
	if err != nil {
		return
	}
	defer file.Close()
	const address, state, inode, listening = 1, 3, 9, "0A"
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			return
		}
		_, hexPort, _ := strings.Cut(fields[address], ":")
		port, _ := strconv.ParseUint(hexPort, 16, 16)
		ports["socket:["+fields[inode]+"]"] = int(port)
	}
}
