// Package pgserver runs a private Postgres server, on loopback and behind a password.
package pgserver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// Host and User are the same for every server. User is a superuser.
const (
	Host = dbserver.Host
	User = "postgres"
)

// ClientName is the application_name of the connections that Connect and Open make.
const ClientName = "loadgate"

const (
	// shutdownGrace is how long a durable server may take over its last checkpoint.
	shutdownGrace = 15 * time.Second
	statements    = "pg_stat_statements"
)

// Options says where a server keeps its data, and for how long.
type Options struct {
	// Dir is the server's own folder. A throwaway server may leave it empty, for a temporary one.
	Dir string
	// Durable data survives Stop and crashes. Otherwise nothing is synced, and Stop deletes it.
	Durable bool
	// Statements preloads pg_stat_statements, if it is installed.
	Statements bool
	// Network, unless nil, is the sandbox's. A throwaway server then runs there, in a box of its own,
	// since its superuser can run programs and read files.
	Network *sandbox.Network
}

// Server is a running Postgres. It ends with loadgate, if not before.
type Server struct {
	*dbserver.Daemon
	confined bool
	cluster  *cluster
	temp     *proc.TempDir
	lock     *lock.Lock
	stopped  sync.Once
}

// Start returns once the server accepts connections.
func Start(ctx context.Context, options Options) (*Server, error) {
	server := &Server{confined: options.Network != nil}
	if err := server.start(ctx, options); err != nil {
		server.Stop()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("start Postgres: %w", err))
	}
	return server, nil
}

func (s *Server) start(ctx context.Context, options Options) error {
	dir, err := s.claimFolder(ctx, options)
	if err != nil {
		return err
	}
	if s.cluster, err = openCluster(ctx, dir, options); err != nil {
		return err
	}
	if s.Daemon, err = s.cluster.NewDaemon(ctx, filepath.Join(dir, "postgres.log"), syscall.SIGINT, s.ping); err != nil {
		return err
	}
	preload := options.Statements
	// After a crash, the last server may still be shutting down.
	for patience := time.Now().Add(shutdownGrace + 5*time.Second); ; time.Sleep(100 * time.Millisecond) {
		s.cluster.clearStalePidFile(ctx)
		err := s.Launch(ctx, s.command(preload))
		if err != nil && preload && strings.Contains(err.Error(), statements) {
			preload = false
			continue
		}
		if err == nil || !stillInUse(err) || time.Now().After(patience) {
			return err
		}
	}
}

func stillInUse(err error) bool {
	return strings.Contains(err.Error(), `"postmaster.pid" already exists`) || strings.Contains(err.Error(), "is still in use")
}

func (s *Server) claimFolder(ctx context.Context, options Options) (dir string, err error) {
	if options.Dir == "" {
		if options.Durable {
			return "", errors.New("a durable server needs a folder")
		}
		if s.temp, err = proc.NewTempDir(); err != nil {
			return "", err
		}
		return s.temp.Path, nil
	}
	if dir, err = filepath.Abs(options.Dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	patience, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	s.lock, err = lock.Acquire(patience, filepath.Join(dir, "lock"), lock.Exclusive)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("another loadgate is using %s: stop it, or give this one another folder", dir)
	}
	return dir, err
}

// throwawaySettings trade safety for speed, and keep two servers with the same rows alike: no
// background job vacuums or analyses one of them, and every scan starts at a table's beginning.
var throwawaySettings = []string{
	"fsync=off", "synchronous_commit=off", "full_page_writes=off", "log_min_error_statement=panic",
	"autovacuum=off", "synchronize_seqscans=off",
	"wal_recycle=off", // so that a copy of the files holds no spent log
}

func (s *Server) command(preload bool) proc.Command {
	command := s.cluster.command("postgres", "-D", s.cluster.DataDir(), "-p", strconv.Itoa(s.Port()))
	settings := []string{"listen_addresses=" + Host, "unix_socket_directories=", "max_connections=300", "log_checkpoints=off"}
	command.StopSignal, command.Grace = syscall.SIGINT, shutdownGrace
	if !s.cluster.durable {
		settings = append(settings, throwawaySettings...)
		// SIGQUIT skips the checkpoint but, unlike SIGKILL, frees the shared memory.
		command.StopSignal, command.Grace = syscall.SIGQUIT, 2*time.Second
	}
	if preload {
		settings = append(settings, "shared_preload_libraries="+statements)
	}
	for _, setting := range settings {
		command.Args = append(command.Args, "-c", setting)
	}
	return command
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := s.Connect(ctx, "postgres")
	if hasCode(err, invalidPassword) {
		return fmt.Errorf("%w in %s", dbserver.ErrPasswordRefused, passwordFile(s.cluster.Dir))
	} else if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Password is User's password.
func (s *Server) Password() string { return s.cluster.password }

// URL addresses a database, password included.
func (s *Server) URL(database string) string {
	address := url.URL{
		Scheme: "postgresql", User: url.UserPassword(User, s.Password()), Host: s.Address(),
		Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Connect opens a connection that the user's PGOPTIONS and the like do not affect.
func (s *Server) Connect(ctx context.Context, database string) (*pgx.Conn, error) {
	config, err := s.config(database)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return conn, s.limitAnswers(ctx, conn)
}

// Open returns a pool of such connections. The caller must close it.
func (s *Server) Open(database string) (*sql.DB, error) {
	config, err := s.config(database)
	if err != nil {
		return nil, err
	}
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(s.limitAnswers)), nil
}

func (s *Server) config(database string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(s.URL(database) + "&target_session_attrs=any&connect_timeout=30")
	if err != nil {
		return nil, err
	}
	config.RuntimeParams, config.DialFunc = map[string]string{"application_name": ClientName}, s.Dial
	return config, nil
}

// limitAnswers bounds the memory that a confined server can cost: the code under test controls it.
func (s *Server) limitAnswers(_ context.Context, conn *pgx.Conn) error {
	if s.confined {
		conn.PgConn().Frontend().SetMaxBodyLen(dbserver.LongestMessage)
	}
	return nil
}

// CreateDatabase returns the URL of the named database, which it creates unless it exists.
func (s *Server) CreateDatabase(ctx context.Context, name string) (string, error) {
	err := s.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize()+" TEMPLATE template0")
	if err != nil && !hasCode(err, duplicateDatabase) {
		return "", fmt.Errorf("create the database %s: %w", name, err)
	}
	return s.URL(name), nil
}

// DropDatabase deletes a database, if it exists, whoever is connected to it.
func (s *Server) DropDatabase(ctx context.Context, name string) error {
	if err := s.Exec(ctx, "DROP DATABASE IF EXISTS "+pgx.Identifier{name}.Sanitize()+" WITH (FORCE)"); err != nil {
		return fmt.Errorf("drop the database %s: %w", name, err)
	}
	return nil
}

// Exec runs one statement in the maintenance database.
func (s *Server) Exec(ctx context.Context, statement string) error {
	conn, err := s.Connect(ctx, "postgres")
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Stop ends the server, and deletes a throwaway one's data. It may be called twice.
func (s *Server) Stop() {
	s.stopped.Do(func() {
		s.Release()
		if s.cluster != nil {
			if s.cluster.isNew && !s.cluster.durable {
				_ = os.RemoveAll(s.cluster.DataDir())
			}
			s.cluster.Close()
		}
		_ = s.temp.Remove()
		s.lock.Release()
	})
}

// SQLSTATE codes.
const (
	duplicateDatabase = "42P04"
	invalidPassword   = "28P01"
)

func hasCode(err error, code string) bool {
	var refusal *pgconn.PgError
	return errors.As(err, &refusal) && refusal.Code == code
}
