package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// absentCalls open much of the kernel to attack, and no build or service needs them. They answer as
// on a kernel that lacks them, so programs fall back. A filter cannot read clone3's flags.
var absentCalls = []uint32{
	unix.SYS_CLONE3, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
	unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
}

// syscallFilter returns a pipe that holds a seccomp program. Beside absentCalls it refuses new user
// namespaces, and sockets to the hypervisor, which no network namespace confines.
func syscallFilter() (*os.File, error) {
	architecture, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox is made for amd64 and arm64, not %s", runtime.GOARCH)
	}
	const (
		numberField, architectureField, firstArgument = 0, 4, 16
		equals, hasBit                                = unix.BPF_JEQ, unix.BPF_JSET
		x32Bit                                        = 0x40000000
	)
	load := func(field uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: field}
	}
	skipUnless := func(test uint16, value uint32, count uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jf: count}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}

	program := []unix.SockFilter{
		load(architectureField), {Code: unix.BPF_JMP | equals, K: architecture, Jt: 1}, refuse(unix.ENOSYS),
		load(numberField), skipUnless(hasBit, x32Bit, 1), refuse(unix.ENOSYS),
	}
	for _, call := range absentCalls {
		program = append(program, skipUnless(equals, call, 1), refuse(unix.ENOSYS))
	}
	refuseWhen := func(call uint32, test uint16, value uint32) {
		program = append(program, skipUnless(equals, call, 4), load(firstArgument), skipUnless(test, value, 1), refuse(unix.EPERM), allow)
	}
	refuseWhen(unix.SYS_CLONE, hasBit, unix.CLONE_NEWUSER)
	refuseWhen(unix.SYS_UNSHARE, hasBit, unix.CLONE_NEWUSER)
	refuseWhen(unix.SYS_SOCKET, equals, unix.AF_VSOCK)

	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return reader, errors.Join(binary.Write(writer, binary.NativeEndian, append(program, allow)), writer.Close())
}
