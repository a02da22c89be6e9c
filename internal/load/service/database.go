package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

const (
	databaseName = "app"
	// builtName is a copy of the database as the build left it, when the build wrote to it.
	builtName = "loadgate_built"
	// firstUserOID is where Postgres starts to number what initdb did not make.
	firstUserOID = "16384"
)

// database is a side's own Postgres server, so that neither side's buffers, vacuuming or roles touch
// the other's. For a service without one it is nil, and its methods do nothing.
type database struct {
	server   *pgserver.Server
	template string
	// roles are those that the build made.
	roles []string
}

func startDatabase(ctx context.Context, network *sandbox.Network) (*database, error) {
	server, err := pgserver.Start(ctx, pgserver.Options{Statements: true, Network: network})
	if err != nil {
		return nil, err
	}
	return &database{server: server, template: "template0"}, nil
}

// variables has a URL with no query, as no parameter suits every driver. Those that would insist on
// TLS read PGSSLMODE.
func (d *database) variables() map[string]string {
	url, _, _ := strings.Cut(d.server.URL(databaseName), "?")
	return map[string]string{
		"DATABASE_URL": url,
		"PGHOST":       pgserver.Host,
		"PGPORT":       strconv.Itoa(d.server.Port()),
		"PGUSER":       pgserver.User,
		"PGPASSWORD":   d.server.Password(),
		"PGDATABASE":   databaseName,
		"PGSSLMODE":    "disable",
	}
}

// rememberBuild makes what the build put in the database, if anything, the state that reset restores.
func (d *database) rememberBuild(ctx context.Context) (wrote bool, err error) {
	if d == nil {
		return false, nil
	}
	made, err := d.list(ctx, databaseName, `SELECT oid::text FROM (
		SELECT oid FROM pg_class UNION ALL SELECT oid FROM pg_namespace UNION ALL SELECT oid FROM pg_proc
		UNION ALL SELECT oid FROM pg_type UNION ALL SELECT oid FROM pg_roles) made WHERE oid >= `+firstUserOID+` LIMIT 1`)
	if err != nil || len(made) == 0 {
		return false, err
	}
	if d.roles, err = d.list(ctx, "postgres", "SELECT rolname FROM pg_roles"); err != nil {
		return false, err
	}
	d.template = builtName
	return true, d.copy(ctx, databaseName, builtName)
}

// forgetBuild gives a build, or a side that reuses one, an empty database.
func (d *database) forgetBuild(ctx context.Context) error {
	if d == nil {
		return nil
	}
	d.template, d.roles = "template0", nil
	return d.reset(ctx)
}

// reset also drops the roles and other databases that a seed made, or it would fail the next time.
func (d *database) reset(ctx context.Context) error {
	if d == nil {
		return nil
	}
	databases, err := d.list(ctx, "postgres",
		"SELECT datname FROM pg_database WHERE oid >= "+firstUserOID+" AND datname <> $1", d.template)
	if err != nil {
		return err
	}
	for _, name := range databases {
		if err := d.server.DropDatabase(ctx, name); err != nil {
			return err
		}
	}
	roles, err := d.list(ctx, "postgres",
		"SELECT quote_ident(rolname) FROM pg_roles WHERE oid >= "+firstUserOID+" AND (rolname = ANY($1)) IS NOT TRUE", d.roles)
	if err != nil {
		return err
	}
	if names := strings.Join(roles, ", "); names != "" {
		if err := d.server.Exec(ctx, "DROP OWNED BY "+names+" CASCADE; DROP ROLE "+names); err != nil {
			return fmt.Errorf("drop the roles of the last start: %w", err)
		}
	}
	return d.copy(ctx, d.template, databaseName)
}

func (d *database) copy(ctx context.Context, from, to string) error {
	if err := d.server.Exec(ctx, "CREATE DATABASE "+to+" TEMPLATE "+from); err != nil {
		return fmt.Errorf("create the side's database: %w", err)
	}
	return nil
}

// breach says which of the sandbox's limits has ended the server, or is "".
func (d *database) breach() string {
	if d == nil {
		return ""
	}
	select {
	case <-d.server.Done():
		if exit, ok := errors.AsType[*proc.ExitError](d.server.Wait()); ok && exit.Breach != "" {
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
	return fileSize(d.server.LogPath())
}

var missingTable = regexp.MustCompile(`ERROR: +relation "(.+)" does not exist`)

// missedATable reports whether a client, since the log had that size, asked for a table that still
// does not exist.
func (d *database) missedATable(ctx context.Context, logSize int64) bool {
	if d == nil {
		return false
	}
	var names []string
	for _, match := range missingTable.FindAllStringSubmatch(readEnd(d.server.LogPath(), logSize, 1<<20), -1) {
		names = append(names, match[1][strings.LastIndexByte(match[1], '.')+1:])
	}
	if len(names) == 0 {
		return false
	}
	missing, _ := d.list(ctx, databaseName, "SELECT unnest($1::text[]) EXCEPT SELECT relname::text FROM pg_class", names)
	return len(missing) > 0
}

func (d *database) list(ctx context.Context, database, query string, args ...any) ([]string, error) {
	conn, err := d.server.Connect(ctx, database)
	if err != nil {
		return nil, fmt.Errorf("reach the side's database: %w", err)
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, query, args...) // CollectRows reports the error
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("inspect the side's database: %w", err)
	}
	return values, nil
}
