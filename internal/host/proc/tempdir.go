package proc

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// janitorScript waits for its input to close, and then for supervisors to end the folder's users.
const janitorScript = `read _; sleep 1; chmod -R u+rwX "$DIR"; rm -rf "$DIR"`

// TempDir is a private temporary folder that is removed even if loadgate is killed. All have paths
// of one length, short enough to hold a Unix socket.
type TempDir struct {
	Path     string
	janitor  *exec.Cmd
	lifeline io.Closer
	removed  sync.Once
}

// NewTempDir makes a TempDir.
func NewTempDir() (*TempDir, error) {
	path, err := filepath.Abs(filepath.Join(os.TempDir(), "loadgate-"+rand.Text()[:8]))
	if err == nil {
		err = os.Mkdir(path, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	dir := &TempDir{Path: path, janitor: &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", janitorScript}, Dir: "/",
		Env:         []string{"DIR=" + path, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if dir.lifeline, err = dir.janitor.StdinPipe(); err == nil {
		err = dir.janitor.Start()
	}
	if err != nil {
		_ = os.Remove(path)
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	return dir, nil
}

// Remove deletes the folder. It may be called twice, and on nil.
func (d *TempDir) Remove() (err error) {
	if d == nil {
		return nil
	}
	d.removed.Do(func() {
		err = RemoveAll(d.Path)
		_ = d.janitor.Process.Kill()
		_ = d.janitor.Wait()
	})
	return err
}

// RemoveAll is os.RemoveAll for what programs leave behind, which includes read-only folders.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
