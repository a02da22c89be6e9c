// Package dbserver holds what pgserver and mysqlserver share: a database server's folder and account,
// and its process on a loopback port.
package dbserver

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// Home is a server's folder, and the means to run programs on it.
type Home struct {
	Dir     string
	network *sandbox.Network
	// The programs run as owner when loadgate is root, or in box on a sandbox's network.
	owner *proc.User
	box   *sandbox.Box
}

// OpenHome prepares dir for a server's program. With a network, the server gets a box of its own,
// since its administrator can run programs and read files. The caller must Close the home.
func OpenHome(dir, program string, durable bool, network *sandbox.Network) (home *Home, err error) {
	home = &Home{Dir: dir, network: network}
	if network == nil {
		home.owner, err = account(durable, dir, filepath.Dir(program))
		return home, err
	}
	// The log stays in dir, out of the server's reach, since loadgate reads it by name.
	home.Dir = filepath.Join(dir, "confined")
	if err := os.Mkdir(home.Dir, 0o700); err != nil {
		return nil, err
	}
	home.box, err = network.NewBox(sandbox.Contents{
		Environ:  []string{"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")},
		Programs: []string{program}, Writable: []string{home.Dir},
	})
	return home, err
}

// DataDir is where a server whose folder is dir keeps its databases.
func DataDir(dir string) string { return filepath.Join(dir, "data") }

// DataDir is where the server keeps its databases.
func (h *Home) DataDir() string { return DataDir(h.Dir) }

// Command runs one of the server's programs, with none of the user's variables.
func (h *Home) Command(program string, args ...string) proc.Command {
	env := []string{"LC_ALL=C", "TZ=UTC", "PATH=" + filepath.Dir(program) + ":/usr/bin:/bin"}
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		env = append(env, "LD_LIBRARY_PATH="+libraries)
	}
	return proc.Command{Path: program, Args: args, Dir: "/", Env: env, User: h.owner}
}

// Run runs a command to its end, and returns its error output.
func (h *Home) Run(ctx context.Context, command proc.Command) (string, error) {
	var output bytes.Buffer
	command.Stderr = &output
	err := proc.Run(ctx, h.box.Confine(command))
	return strings.TrimSpace(output.String()), err
}

// Close removes the box. It may be called on nil.
func (h *Home) Close() {
	if h != nil {
		_ = h.box.Close()
	}
}
