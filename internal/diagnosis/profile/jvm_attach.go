package profile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

// attach has the JVM open the socket through which jcmd and jstack talk to it. Asking it directly saves
// the start of a second JVM for each command, and works on a JRE and into a sandbox.
func (j *jvm) attach(ctx context.Context) error {
	listening := func() (bool, error) {
		connection, err := dialJVM(ctx, j.pid)
		if err == nil {
			connection.Close()
		}
		return err == nil, nil
	}
	if already, _ := listening(); already {
		return nil
	}
	temp, ownPID, err := tempFolderOf(j.pid)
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
	if err := errors.Join(request.Close(), syscall.Kill(j.pid, syscall.SIGQUIT)); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, 2*patienceOf(ctx))
	defer cancel()
	if err := until(patience, listening); err != nil && ctx.Err() == nil {
		return errRefused
	}
	return ctx.Err()
}

// ask sends one command, and returns its output.
func (j *jvm) ask(ctx context.Context, command, argument string) (string, error) {
	connection, err := dialJVM(ctx, j.pid)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	// The protocol's version, the command, and always three arguments.
	if _, err := fmt.Fprintf(connection, "1\x00%s\x00%s\x00\x00\x00", command, argument); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(connection, maxAnswerBytes/8))
	if err != nil {
		return "", err
	}
	status, output, _ := strings.Cut(string(reply), "\n")
	if status != "0" {
		return "", fmt.Errorf("the JVM refused %s %s", command, output)
	}
	return output, nil
}
