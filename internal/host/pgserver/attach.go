package pgserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/lock"
)

// Exists reports whether dir holds a durable server's data.
func Exists(dir string) bool {
	_, err := os.Stat(dbserver.DataDir(dir))
	return err == nil || errors.Is(err, os.ErrPermission)
}

// Attach returns the URL of a database of the durable server in dir. Unless another loadgate is
// running that server, it is started, and runs until release is called.
func Attach(ctx context.Context, dir, database string) (address string, release func(), _ error) {
	held, err := lock.TryLock(filepath.Join(dir, "lock"), lock.Exclusive)
	if errors.Is(err, lock.ErrHeld) {
		address, err := runningURL(dir, database)
		return address, func() {}, err
	}
	held.Release()
	server, err := Start(ctx, Options{Dir: dir, Durable: true})
	if err != nil {
		return "", nil, err
	}
	return server.URL(database), server.Stop, nil
}

func runningURL(dir, database string) (string, error) {
	password, err := os.ReadFile(passwordFile(dir))
	if err != nil {
		return "", fmt.Errorf("%w; run this as the server's user", err)
	}
	const portLine = 3
	pidFile, _ := os.ReadFile(filepath.Join(dbserver.DataDir(dir), "postmaster.pid"))
	lines := strings.Split(string(pidFile), "\n")
	if len(lines) <= portLine {
		return "", fmt.Errorf("the Postgres in %s is starting or stopping: try again", dir)
	}
	address := url.URL{
		Scheme: "postgresql", User: url.UserPassword(User, strings.TrimSpace(string(password))),
		Host: net.JoinHostPort(Host, lines[portLine]), Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return address.String(), nil
}
