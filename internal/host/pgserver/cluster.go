package pgserver

import (
	"bytes"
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

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// cluster is a server's files and the means to run programs on them.
type cluster struct {
	dir, programs string
	durable       bool
	isNew         bool // made by this process, and so the only kind that it may delete
	owner         *proc.User
	box           *sandbox.Box
	password      string
}

func (c *cluster) dataDir() string      { return filepath.Join(c.dir, "data") }
func (c *cluster) passwordFile() string { return filepath.Join(c.dir, "password") }

// openCluster opens the cluster in dir, and creates it if there is none.
func openCluster(ctx context.Context, dir string, durable bool) (c *cluster, err error) {
	c = &cluster{dir: dir, durable: durable}
	if c.programs, err = findFor(ctx, c.dataDir()); err != nil {
		return nil, err
	}
	if c.owner, err = account(durable, dir, c.programs); err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.dataDir()); errors.Is(err, fs.ErrNotExist) {
		return c, c.create(ctx)
	}
	password, err := os.ReadFile(c.passwordFile())
	if err != nil {
		return nil, fmt.Errorf("read its password: %w", err)
	}
	c.password = strings.TrimSpace(string(password))
	return c, handOver(c.dataDir(), c.owner)
}

// create renames the data into place last, so that a crash cannot leave half a cluster.
func (c *cluster) create(ctx context.Context) error {
	c.password, c.isNew = rand.Text(), true
	draft := c.dataDir() + ".new"
	err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), c.savePassword())
	if err != nil {
		return err
	}
	if err := errors.Join(handOver(draft, c.owner), handOver(c.passwordFile(), c.owner)); err != nil {
		return err
	}
	// The password is long and random, so scram's slow hashing would add nothing but milliseconds
	// to each connection of a service that has no pool.
	initdb := c.command("initdb", "--pgdata="+draft, "--username="+User, "--pwfile="+c.passwordFile(),
		"--auth=md5", "--encoding=UTF8", "--locale=C", "--lc-ctype="+unicodeLocale())
	if !c.durable {
		initdb.Args = append(initdb.Args, "--no-sync")
	}
	output, err := c.runForOutput(ctx, initdb)
	if err != nil && strings.Contains(output, "locale") {
		initdb.Args = append(initdb.Args, "--lc-ctype=C")
		output, err = c.runForOutput(ctx, initdb)
	}
	if err != nil {
		return fmt.Errorf("initdb %w\n%s", err, output)
	}
	return os.Rename(draft, c.dataDir())
}

func (c *cluster) savePassword() error {
	_ = os.Remove(c.passwordFile())
	file, err := os.OpenFile(c.passwordFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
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
	path := filepath.Join(c.dataDir(), "postmaster.pid")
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

func (c *cluster) runForOutput(ctx context.Context, command proc.Command) (string, error) {
	var output bytes.Buffer
	command.Stderr = &output
	err := proc.Run(ctx, c.box.Confine(command))
	return strings.TrimSpace(output.String()), err
}

func (c *cluster) command(program string, args ...string) proc.Command {
	env := []string{"LC_ALL=C", "TZ=UTC", "PATH=" + c.programs + ":/usr/bin:/bin"}
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		env = append(env, "LD_LIBRARY_PATH="+libraries)
	}
	return proc.Command{Path: filepath.Join(c.programs, program), Args: args, Dir: "/", Env: env, User: c.owner}
}
