package pgserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/proc"
)

// cluster is a server's files.
type cluster struct {
	*dbserver.Home
	programs string
	durable  bool
	isNew    bool // made by this process, and so the only kind that it may delete
	password string
}

func passwordFile(dir string) string { return filepath.Join(dir, "password") }

// openCluster opens the cluster in dir, and creates it if there is none. With an error it may still
// return a cluster, to be closed.
func openCluster(ctx context.Context, dir string, options Options) (c *cluster, err error) {
	c = &cluster{durable: options.Durable}
	if c.programs, err = findFor(ctx, dbserver.DataDir(dir)); err != nil {
		return nil, err
	}
	if c.Home, err = dbserver.OpenHome(dir, filepath.Join(c.programs, "postgres"), options.Durable, options.Network); err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.DataDir()); errors.Is(err, fs.ErrNotExist) {
		return c, c.create(ctx)
	}
	password, err := os.ReadFile(passwordFile(c.Dir))
	if err != nil {
		return c, fmt.Errorf("read its password: %w", err)
	}
	c.password = strings.TrimSpace(string(password))
	return c, c.HandOver(c.DataDir())
}

// create renames the data into place last, so that a crash cannot leave half a cluster.
func (c *cluster) create(ctx context.Context) error {
	c.password, c.isNew = rand.Text(), true
	draft := c.DataDir() + ".new"
	err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), c.savePassword())
	if err != nil {
		return err
	}
	if err := errors.Join(c.HandOver(draft), c.HandOver(passwordFile(c.Dir))); err != nil {
		return err
	}
	// The password is long and random, so scram's slow hashing would add nothing but milliseconds
	// to each connection of a service that has no pool.
	initdb := c.command("initdb", "--pgdata="+draft, "--username="+User, "--pwfile="+passwordFile(c.Dir),
		"--auth=md5", "--encoding=UTF8", "--locale=C", "--lc-ctype="+unicodeLocale())
	if !c.durable {
		initdb.Args = append(initdb.Args, "--no-sync")
	}
	output, err := c.Run(ctx, initdb)
	if err != nil && strings.Contains(output, "locale") {
		initdb.Args = append(initdb.Args, "--lc-ctype=C")
		output, err = c.Run(ctx, initdb)
	}
	if err != nil {
		return fmt.Errorf("initdb %w\n%s", err, output)
	}
	return os.Rename(draft, c.DataDir())
}

func (c *cluster) savePassword() error {
	_ = os.Remove(passwordFile(c.Dir))
	file, err := os.OpenFile(passwordFile(c.Dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(c.password + "\n"); err == nil && c.durable {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// clearStalePidFile removes the lock of a server that crashed, if its id now belongs to a zombie or,
// as after a container's restart, to another program. Postgres would take either for a live server.
func (c *cluster) clearStalePidFile(ctx context.Context) {
	path := filepath.Join(c.DataDir(), "postmaster.pid")
	text, err := os.ReadFile(path)
	if err != nil {
		return
	}
	holder := process.Process{Pid: int32(firstNumber(string(text)))}
	name, nameErr := holder.NameWithContext(ctx)
	states, _ := holder.StatusWithContext(ctx)
	if len(text) == 0 || nameErr == nil && (name != "postgres" || slices.Contains(states, process.Zombie)) {
		_ = os.Remove(path)
	}
}

// unicodeLocale makes lower() and ILIKE work beyond ASCII, as they do in production.
func unicodeLocale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

func (c *cluster) command(program string, args ...string) proc.Command {
	return c.Command(filepath.Join(c.programs, program), args...)
}
