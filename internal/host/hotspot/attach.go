// Package hotspot talks to a running JVM through the socket that jcmd and jstack use. Asking it directly
// saves the start of a second JVM for each command, and works on a JRE and into a sandbox.
package hotspot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const maxReplyBytes = 8 << 20

var errRefused = errors.New("the JVM accepts no tool, as with -XX:+DisableAttachMechanism")

// JVM is a Java process.
type JVM struct{ PID int }

// Among picks the JVMs out of some processes.
func Among(ctx context.Context, pids []int) []JVM {
	var found []JVM
	for _, pid := range pids {
		if program, _ := (&process.Process{Pid: int32(pid)}).ExeWithContext(ctx); filepath.Base(program) == "java" {
			found = append(found, JVM{PID: pid})
		}
	}
	return found
}

// Attach has the JVM open its socket, unless it has, and waits for that no longer than patience.
func (j JVM) Attach(ctx context.Context, patience time.Duration) error {
	listening := func() bool {
		connection, err := dialJVM(ctx, j.PID)
		if err == nil {
			connection.Close()
		}
		return err == nil
	}
	if listening() {
		return nil
	}
	if !catchesQuit(j.PID) {
		return errRefused
	}
	temp, ownPID, err := tempFolderOf(j.PID)
	if err != nil {
		return err
	}
	defer temp.Close()
	name := ".attach_pid" + ownPID
	request, err := temp.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer temp.Remove(name) //nolint:errcheck // A JVM reads it only with the signal.
	if err := errors.Join(request.Close(), syscall.Kill(j.PID, syscall.SIGQUIT)); err != nil {
		return err
	}
	for began := time.Now(); !listening() && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			return errRefused
		}
	}
	return ctx.Err()
}

// Ask sends one command, and returns its output.
func (j JVM) Ask(ctx context.Context, command, argument string) (string, error) {
	connection, err := dialJVM(ctx, j.PID)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	// The protocol's version, the command, and always three arguments.
	if _, err := fmt.Fprintf(connection, "1\x00%s\x00%s\x00\x00\x00", command, argument); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(connection, maxReplyBytes))
	if err != nil {
		return "", err
	}
	status, output, _ := strings.Cut(string(reply), "\n")
	if status != "0" {
		return "", fmt.Errorf("the JVM refused %s %s", command, output)
	}
	return output, nil
}
