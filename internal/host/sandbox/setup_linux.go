package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// setUp prepares the keeper's namespaces, and the settings that its programs inherit.
func setUp(wanted setupRequest) error {
	// If memory runs out before the watchdog sees it, the kernel ends these programs and not the server.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	lower(unix.RLIMIT_CORE, 0)
	// This stops a fork bomb between two looks of the watchdog. It counts all the network's commands.
	lower(unix.RLIMIT_NPROC, uint64(4*wanted.Tasks+1024))
	if wanted.AsRoot {
		if err := freezeDevices(); err != nil {
			return fmt.Errorf("cannot make /dev read-only (%w)", err)
		}
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot set up a private network (%w)", err)
	}
	if wanted.Reach != closed {
		if err := claimEveryAddress(); err != nil {
			return fmt.Errorf("cannot route a private network (%w)", err)
		}
	}
	return nil
}

func lower(resource int, to uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) == nil {
		_ = unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
	}
}

// freezeDevices leaves /dev/null and its kin usable, but not open to chmod by their owner, root.
func freezeDevices() error {
	var mount unix.Statfs_t
	if err := unix.Statfs("/dev", &mount); err != nil {
		return err
	}
	kept := uintptr(mount.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	if err := unix.Mount("/dev", "/dev", "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.Mount("", "/dev", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|kept, "")
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return err
	}
	// With no address but 127.0.0.1, the C library takes the machine to lack IPv4, and resolves nothing.
	alias, err := unix.NewIfreq("lo:1")
	if err != nil {
		return err
	}
	if err := alias.SetInet4Addr([]byte{198, 19, 255, 1}); err != nil {
		return err
	}
	return unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias)
}

// claimEveryAddress is `ip route add local 0.0.0.0/0 dev lo`. A connection to any address then comes
// to the relay's listener, whose local address says where it was going.
func claimEveryAddress() error {
	const loopbackIndex = 1
	message := struct {
		Header    unix.NlMsghdr
		Route     unix.RtMsg
		Attribute unix.RtAttr
		Interface uint32
	}{
		Header:    unix.NlMsghdr{Type: unix.RTM_NEWROUTE, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		Route:     unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_LOCAL, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL},
		Attribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		Interface: loopbackIndex,
	}
	message.Header.Len = uint32(binary.Size(message))
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	kernel := os.NewFile(uintptr(socket), "netlink")
	defer kernel.Close()
	if err := binary.Write(kernel, binary.NativeEndian, message); err != nil {
		return err
	}
	answer := make([]byte, 1024)
	if _, err := kernel.Read(answer); err != nil {
		return err
	}
	var outcome unix.NlMsgerr
	if err := binary.Read(bytes.NewReader(answer[unix.SizeofNlMsghdr:]), binary.NativeEndian, &outcome); err != nil || outcome.Error == 0 {
		return err
	}
	return syscall.Errno(-outcome.Error)
}
