package proc

import (
	"errors"
	"os"
	"syscall"

	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// On macOS an orphan goes to launchd, and is known afterwards only by its process group.
const adoptsOrphans = false

func executable() (string, error) { return os.Executable() }

func prepareLaunch(_ *syscall.SysProcAttr, user *User) error {
	if user != nil && user.ReadsAnywhere {
		return errors.New("its files are in a folder that only root may enter: run loadgate as an ordinary user")
	}
	return nil
}

func allPids() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids
}

func inspect(pid int) (processInfo, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return processInfo{}, false
	}
	const zombie = 5
	return processInfo{parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), dead: info.Proc.P_stat == zombie}, true
}

func residentBytes(pid int) uint64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return memory.RSS
}

func listeners(pids []int) map[int][]int {
	holders := map[int][]int{}
	for _, pid := range pids {
		sockets, _ := net.ConnectionsPid("tcp", int32(pid))
		for _, socket := range sockets {
			if port := int(socket.Laddr.Port); socket.Status == "LISTEN" {
				holders[port] = append(holders[port], pid)
			}
		}
	}
	return holders
}

// MappedCode is not known on macOS.
func MappedCode([]int) []string { return nil }

// Evict is not possible on macOS.
func Evict(string) {}
