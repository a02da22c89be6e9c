//go:build !linux

package hotspot

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

func catchesQuit(int) bool { return true }

func residentBetween(int, uint64, uint64) (uint64, error) { return 0, errors.ErrUnsupported }

// tempFolderOf opens the user's folder for temporary files, which a JVM on macOS uses whatever its $TMPDIR.
func tempFolderOf(pid int) (folder *os.Root, ownPID string, err error) {
	folder, err = os.OpenRoot(os.TempDir())
	return folder, strconv.Itoa(pid), err
}

func dialJVM(ctx context.Context, pid int) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(os.TempDir(), ".java_pid"+strconv.Itoa(pid)))
}
