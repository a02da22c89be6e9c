package dbserver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// account picks who runs a server when loadgate is root, which servers refuse to be; otherwise it
// is nil. Throwaway servers obey the code under test, so they stay off the account that may own
// real data.
func account(durable bool, dir, programs string) (*proc.User, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	names := []string{"nobody", "daemon", "postgres"}
	if durable {
		names = []string{"postgres", "daemon", "nobody"}
	}
	for _, name := range names {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
		if uidErr != nil || gidErr != nil {
			continue
		}
		if err := os.Chmod(dir, 0o711); err != nil {
			return nil, err
		}
		hidden := !openToAll(dir) || !openToAll(programs)
		return &proc.User{UID: uint32(uid), GID: uint32(gid), ReadsAnywhere: hidden}, nil
	}
	return nil, errors.New("it refuses to run as root, and there is no account named postgres or nobody: add one")
}

// openToAll reports whether any account can reach dir, as it cannot under a home such as /root.
func openToAll(dir string) bool {
	if target, err := filepath.EvalSymlinks(dir); err != nil || target != dir && !openToAll(target) {
		return false
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// HandOver gives a file or a folder to the server's account, unless it is the account's already.
func (h *Home) HandOver(path string) error {
	owner := h.owner
	if owner == nil {
		return nil
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err == nil && stat.Uid == owner.UID {
		return nil
	}
	err := filepath.WalkDir(path, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == path {
			return err
		}
		return os.Lchown(name, int(owner.UID), int(owner.GID))
	})
	if err == nil { // last, so that an interrupted hand-over is taken up again
		err = os.Chown(path, int(owner.UID), int(owner.GID))
	}
	if err != nil {
		return fmt.Errorf("it refuses to run as root, and its files cannot be given to uid %d: %w", owner.UID, err)
	}
	return nil
}
