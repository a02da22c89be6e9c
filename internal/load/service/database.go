package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/proc"
)

// database is a side's own server, so that neither side's buffers or roles touch the other's. Its
// state is saved as a copy of its files, which holds settings, roles and grants as well as rows.
// For a service without a server it is nil, and its methods do nothing.
type database struct {
	engine
	server    server
	daemon    *dbserver.Daemon
	variables map[string]string

	// copies is the folder for the states empty and asBuilt.
	copies         string
	empty, asBuilt inventory
	// connectionsBefore is how many others had connected when the service last started.
	connectionsBefore int64
	used              bool
}

// startDatabase may return a database with its error, which the caller must stop.
func startDatabase(ctx context.Context, spec *Spec, copies string) (d *database, err error) {
	switch {
	case spec.Service.Postgres:
		d, err = startPostgres(ctx, spec.Network)
	case spec.Service.MySQL:
		d, err = startMySQL(ctx, spec.Network)
	}
	if d == nil {
		return nil, err
	}
	spec.Redactor.Add(d.server.Password())
	if _, err := d.server.CreateDatabase(ctx, databaseName); err != nil {
		return d, err
	}
	d.copies = copies
	d.empty, err = d.save(ctx, filepath.Join(copies, "empty"))
	d.asBuilt = d.empty
	return d, err
}

func (d *database) stop() {
	if d != nil {
		d.server.Stop()
	}
}

// save copies the server's files into a folder, and ends all its connections.
func (d *database) save(ctx context.Context, copies string) (inventory, error) {
	if d == nil {
		return nil, nil
	}
	if err := d.daemon.Shutdown(ctx); err != nil {
		return nil, fmt.Errorf("save the side's database: %s %w", d.name, err)
	}
	files, err := takeInventory(d.daemon.DataDir(), copies, d.empty, nil)
	if err = errors.Join(err, d.daemon.Relaunch(ctx)); err != nil {
		return nil, fmt.Errorf("save the side's database: %w", err)
	}
	return files, nil
}

func (d *database) restore(ctx context.Context, saved inventory) error {
	if d == nil {
		return nil
	}
	d.daemon.Kill()
	err := saved.restore(d.daemon.DataDir(), nil)
	if err == nil {
		err = d.daemon.Relaunch(ctx)
	}
	if err != nil {
		return fmt.Errorf("restore the side's database: %w", err)
	}
	return nil
}

// rememberBuild makes what the build put in the database, if anything, the state that reset restores.
func (d *database) rememberBuild(ctx context.Context) (wrote bool, err error) {
	if d == nil {
		return false, nil
	}
	if changes, err := d.number(ctx, databaseName, d.changes); err != nil || changes == 0 {
		return false, err
	}
	copies, err := os.MkdirTemp(d.copies, "built")
	if err == nil {
		d.asBuilt, err = d.save(ctx, copies)
	}
	return true, err
}

// forgetBuild gives a second build an empty database.
func (d *database) forgetBuild(ctx context.Context) error {
	if d != nil {
		d.asBuilt = d.empty
	}
	return d.reset(ctx)
}

// reset puts the server back as the build left it.
func (d *database) reset(ctx context.Context) error {
	if d == nil {
		return nil
	}
	return d.restore(ctx, d.asBuilt)
}

// breach says which of the sandbox's limits has ended the server, or is "".
func (d *database) breach() string {
	if d == nil {
		return ""
	}
	select {
	case <-d.daemon.Done():
		if exit, ok := errors.AsType[*proc.ExitError](d.daemon.Wait()); ok && exit.Breach != "" {
			return exit.Error()
		}
	default:
	}
	return ""
}

func (d *database) logSize() int64 {
	if d == nil {
		return 0
	}
	return fileSize(d.daemon.LogPath())
}

var missingTable = regexp.MustCompile(`ERROR: +relation "(.+)" does not exist`)

// missedATable reports whether a client of Postgres, since the log had that size, asked for a table that still
// does not exist.
func (d *database) missedATable(ctx context.Context, logSize int64) bool {
	if d == nil {
		return false
	}
	var names []string
	for _, match := range missingTable.FindAllStringSubmatch(readEnd(d.daemon.LogPath(), logSize, 1<<20), -1) {
		names = append(names, match[1][strings.LastIndexByte(match[1], '.')+1:])
	}
	if len(names) == 0 {
		return false
	}
	missing, _ := d.list(ctx, databaseName, "SELECT unnest($1::text[]) EXCEPT SELECT relname::text FROM pg_class", names)
	return len(missing) > 0
}
