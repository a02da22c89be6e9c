// Package pgserver runs a private Postgres server, on loopback and behind a password.
package pgserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// Host and User are the same for every server. User is a superuser.
const (
	Host = "127.0.0.1"
	User = "postgres"
)

const (
	// startTimeout leaves room for recovery after a crash.
	startTimeout = 5 * time.Minute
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
	dir     string
	network *sandbox.Network
	box     *sandbox.Box
	cluster *cluster
	temp    *proc.TempDir
	lock    *lock.Lock
	port    *port.Port
	process *proc.Process
	stopped sync.Once
}

// Start returns once the server accepts connections.
func Start(ctx context.Context, options Options) (*Server, error) {
	server := &Server{network: options.Network}
	if err := server.start(ctx, options); err != nil {
		server.Stop()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("start Postgres: %w", err))
	}
	return server, nil
}

func (s *Server) start(ctx context.Context, options Options) (err error) {
	if s.dir, err = s.claimFolder(ctx, options); err != nil {
		return err
	}
	if s.network == nil {
		s.cluster, err = openCluster(ctx, s.dir, options.Durable)
	} else {
		s.cluster, err = s.confinedCluster(ctx)
	}
	if err != nil {
		return err
	}
	if s.port, err = port.Reserve(ctx); err != nil {
		return err
	}
	preload := options.Statements
	// After a crash, the last server may still be shutting down.
	for patience := time.Now().Add(shutdownGrace + 5*time.Second); ; time.Sleep(100 * time.Millisecond) {
		s.cluster.clearStalePidFile(ctx)
		if err := s.launch(preload); err != nil {
			return err
		}
		err := s.awaitConnections(ctx)
		if err != nil && preload && strings.Contains(err.Error(), statements) {
			preload = false
			continue
		}
		if err == nil || !stillInUse(err) || time.Now().After(patience) {
			return err
		}
	}
}

// confinedCluster keeps the log, which loadgate reads by name, out of the server's reach.
func (s *Server) confinedCluster(ctx context.Context) (c *cluster, err error) {
	c = &cluster{dir: filepath.Join(s.dir, "confined")}
	if c.programs, err = Find(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return nil, err
	}
	s.box, err = s.network.NewBox(sandbox.Contents{
		Environ:  []string{"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")},
		Programs: []string{filepath.Join(c.programs, "postgres")}, Writable: []string{c.dir},
	})
	if err != nil {
		return nil, err
	}
	c.box = s.box
	return c, c.create(ctx)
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

func (s *Server) launch(preload bool) error {
	log, err := os.OpenFile(s.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := s.cluster.command("postgres", "-D", s.cluster.dataDir(), "-p", s.port.String())
	settings := []string{"listen_addresses=" + Host, "unix_socket_directories=", "max_connections=300", "log_checkpoints=off"}
	command.StopSignal, command.Grace = syscall.SIGINT, shutdownGrace
	if !s.cluster.durable {
		settings = append(settings, "fsync=off", "synchronous_commit=off", "full_page_writes=off", "log_min_error_statement=panic")
		// SIGQUIT skips the checkpoint but, unlike SIGKILL, frees the shared memory.
		command.StopSignal, command.Grace = syscall.SIGQUIT, 2*time.Second
	}
	if preload {
		settings = append(settings, "shared_preload_libraries="+statements)
	}
	for _, setting := range settings {
		command.Args = append(command.Args, "-c", setting)
	}
	command.Stdout, command.Stderr = log, log
	s.process, err = proc.Start(s.box.Confine(command))
	return err
}

func (s *Server) awaitConnections(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := s.Connect(ctx, "postgres")
		if err == nil {
			return conn.Close(ctx)
		}
		if hasCode(err, invalidPassword) {
			return fmt.Errorf("it refuses the password in %s", s.cluster.passwordFile())
		}
		select {
		case <-s.process.Done():
			log, _ := os.ReadFile(s.LogPath())
			return fmt.Errorf("it ended at once:\n%s", strings.TrimSpace(string(log[max(0, len(log)-2000):])))
		case <-ctx.Done():
			return fmt.Errorf("it accepts no connection: %w", err)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// Port is the server's TCP port, which differs from one Start to the next.
func (s *Server) Port() int { return s.port.Number }

// Address is the server's host and port.
func (s *Server) Address() string { return s.port.On(Host) }

// Password is User's password.
func (s *Server) Password() string { return s.cluster.password }

// LogPath is the server's log since Start.
func (s *Server) LogPath() string { return filepath.Join(s.dir, "postgres.log") }

// Done is closed when the server has ended.
func (s *Server) Done() <-chan struct{} { return s.process.Done() }

// Wait waits for Done, and says how the server ended unless that was with status 0.
func (s *Server) Wait() error { return s.process.Wait() }

// URL addresses a database, password included.
func (s *Server) URL(database string) string {
	address := url.URL{
		Scheme: "postgresql", User: url.UserPassword(User, s.Password()), Host: s.port.On(Host),
		Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Connect opens a connection that the user's PGOPTIONS and the like do not affect.
func (s *Server) Connect(ctx context.Context, database string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(s.URL(database) + "&target_session_attrs=any&connect_timeout=30")
	if err != nil {
		return nil, err
	}
	clear(config.RuntimeParams)
	if s.network == nil {
		return pgx.ConnectConfig(ctx, config)
	}
	config.DialFunc = s.network.Dial
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		const longestMessage = 16 << 20 // the code under test decides what this server answers
		conn.PgConn().Frontend().SetMaxBodyLen(longestMessage)
	}
	return conn, err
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
		if s.process != nil {
			s.process.Stop()
		}
		if s.cluster != nil && s.cluster.isNew && !s.cluster.durable {
			_ = os.RemoveAll(s.cluster.dataDir())
		}
		_ = s.box.Close()
		_ = s.temp.Remove()
		s.port.Release()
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
