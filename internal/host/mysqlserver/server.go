// Package mysqlserver runs a throwaway MariaDB or MySQL server, on loopback and behind a password.
package mysqlserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/go-sql-driver/mysql"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// User has every privilege on every server.
const User = "root"

var (
	// storage applies from the making of the data folder on. Nothing has to survive a crash.
	storage        = []string{"--innodb-flush-method=nosync", "--innodb-doublewrite=0", "--innodb-flush-log-at-trx-commit=0"}
	mariaDBStorage = []string{"--innodb-log-file-size=48M", "--debug-no-sync"}

	serving = []string{
		"--bind-address=" + dbserver.Host, "--skip-name-resolve", "--max-connections=300", "--skip-log-bin",
		"--character-set-server=utf8mb4", "--performance-schema=0",
		// No background job changes the plans or the cache of one of two servers with the same rows.
		"--innodb-stats-auto-recalc=0", "--innodb-buffer-pool-dump-at-shutdown=0", "--innodb-buffer-pool-load-at-startup=0",
		// A session keeps the values that it began with, so all are ready for `SET GLOBAL log_output`.
		"--slow-query-log=1", "--long-query-time=0", "--log-output=NONE",
	}
)

// Server is a running MariaDB or MySQL. It ends with loadgate, if not before.
type Server struct {
	*dbserver.Daemon
	home     *dbserver.Home
	temp     *proc.TempDir
	password string
	stopped  sync.Once
}

// Start returns once the server accepts connections. It runs on the sandbox's network, unless that is nil.
func Start(ctx context.Context, network *sandbox.Network) (*Server, error) {
	server := &Server{password: rand.Text()}
	if err := server.start(ctx, network); err != nil {
		server.Stop()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("start MySQL: %w", err))
	}
	return server, nil
}

func (s *Server) start(ctx context.Context, network *sandbox.Network) error {
	found, err := Find()
	if err != nil {
		return err
	}
	if s.temp, err = proc.NewTempDir(); err != nil {
		return err
	}
	if s.home, err = dbserver.OpenHome(s.temp.Path, found.Server, false, network); err != nil {
		return err
	}
	if err := s.makeFolders(); err != nil {
		return err
	}
	// --no-defaults, which must come first, keeps the machine's own server and settings out of it.
	args := slices.Concat([]string{"--no-defaults", "--datadir=" + s.home.DataDir(), "--tmpdir=" + s.runDir()}, storage)
	var create proc.Command
	if found.isMariaDB() {
		args = append(args, mariaDBStorage...)
		create = s.home.Command(found.installer, slices.Concat(args, []string{"--skip-test-db", "--skip-name-resolve", "--force"})...)
	} else {
		create = s.home.Command(found.Server, slices.Concat(args, []string{"--initialize"})...)
		args = append(args, "--mysqlx=0")
	}
	if output, err := s.home.Run(ctx, create); err != nil {
		return fmt.Errorf("making its data folder %w\n%s", err, output)
	}
	if s.Daemon, err = s.home.NewDaemon(ctx, filepath.Join(s.temp.Path, "mysql.log"), syscall.SIGTERM, s.ping); err != nil {
		return err
	}
	return s.Launch(ctx, s.home.Command(found.Server, slices.Concat(args, serving, []string{
		"--port=" + strconv.Itoa(s.Port()), "--init-file=" + s.initFile(),
		// Among the data, so that restoring it also removes the locks of a server that was killed.
		"--socket=" + filepath.Join(s.DataDir(), "socket"), "--pid-file=" + filepath.Join(s.DataDir(), "pid"),
	})...))
}

func (s *Server) runDir() string   { return filepath.Join(s.home.Dir, "run") }
func (s *Server) initFile() string { return filepath.Join(s.runDir(), "init.sql") }

// makeFolders also writes the statements that make User, which run before any client can connect.
func (s *Server) makeFolders() error {
	account := fmt.Sprintf("'%s'@'%s'", User, dbserver.Host)
	statements := fmt.Sprintf("CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", account, s.password)
	return errors.Join(
		os.Mkdir(s.home.DataDir(), 0o700), os.Mkdir(s.runDir(), 0o700), os.WriteFile(s.initFile(), []byte(statements), 0o600),
		s.home.HandOver(s.home.DataDir()), s.home.HandOver(s.runDir()),
	)
}

func (s *Server) ping(ctx context.Context) error {
	const accessDenied = 1045
	err := s.Exec(ctx, "DO 0")
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && refusal.Number == accessDenied {
		return dbserver.ErrPasswordRefused
	}
	return err
}

// Password is User's password.
func (s *Server) Password() string { return s.password }

// URL addresses a database, password included.
func (s *Server) URL(database string) string {
	address := url.URL{Scheme: "mysql", User: url.UserPassword(User, s.password), Host: s.Address(), Path: "/" + database}
	return address.String()
}

// Open returns a pool of User's connections to a database, or with "" to none. The caller must close it.
func (s *Server) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = User, s.password, database
	config.Net, config.Addr, config.DialFunc = "tcp", s.Address(), s.Dial
	config.Logger = &mysql.NopLogger{} // it would print each connection that a restart has closed
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Exec runs one statement, in no database.
func (s *Server) Exec(ctx context.Context, statement string) error {
	db, err := s.Open("")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// CreateDatabase returns the URL of the named database, which it creates unless it exists.
func (s *Server) CreateDatabase(ctx context.Context, name string) (string, error) {
	if err := s.Exec(ctx, "CREATE DATABASE IF NOT EXISTS `"+strings.ReplaceAll(name, "`", "``")+"`"); err != nil {
		return "", fmt.Errorf("create the database %s: %w", name, err)
	}
	return s.URL(name), nil
}

// Stop ends the server and deletes its data. It may be called twice.
func (s *Server) Stop() {
	s.stopped.Do(func() {
		s.Release()
		s.home.Close()
		_ = s.temp.Remove()
	})
}
