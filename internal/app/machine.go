package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/loadgate/loadgate/internal/app/setup"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

func (s *Server) checkMachine(ctx context.Context) error {
	if err := os.MkdirAll(s.Settings.dataDir, 0o700); err != nil {
		return fmt.Errorf("%w; set LOADGATE_DATA_DIR to a folder that the server can write", err)
	}
	if s.Settings.env.Workers == 0 {
		return nil
	}
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("git is not on PATH: install git 2.32 or later")
	}
	_, err := s.findK6(ctx)
	return err
}

// openSandbox returns nil when none is wanted. Where none can be had the server still starts, so
// that each check concludes with the reason instead of never appearing.
func (s *Server) openSandbox(ctx context.Context, databaseURL string, listening []net.Addr) *sandbox.Sandbox {
	if s.Settings.env.Workers == 0 {
		return nil
	}
	if s.Settings.env.SandboxOff() {
		s.Log.Warn("LOADGATE_SANDBOX is off: pull requests' code runs as the server's user, and can read whatever that user can")
		return nil
	}
	box, err := sandbox.Open(ctx, s.Settings.confinement(databaseURL, listening...))
	if err != nil {
		s.Log.Error("there is no sandbox, so no pull request's code will run", "error", err)
		return sandbox.Refusing(err)
	}
	return box
}

// confinement names the server's own files and ports.
func (s Settings) confinement(databaseURL string, listening ...net.Addr) sandbox.Options {
	options := sandbox.Options{DataDir: s.dataDir, Hidden: []string{s.dataDir}, Lookup: s.lookup}
	passwords, _ := s.lookup("PGPASSFILE")
	clientKey, _ := s.lookup("PGSSLKEY")
	for _, name := range []string{s.env.PrivateKeyFile, s.env.GrantsFile, s.machine.SourcesFile, passwords, clientKey} {
		if file, err := filepath.Abs(name); err == nil && name != "" {
			options.Hidden = append(options.Hidden, file)
		}
	}
	if key := s.env.PrivateKeyFile; key != "" {
		// `loadgate setup` writes the webhook's secret there.
		options.Hidden = append(options.Hidden, filepath.Join(filepath.Dir(key), setup.SettingsFile))
	}
	for _, address := range listening {
		if address, ok := address.(*net.TCPAddr); ok {
			options.ClosedPorts = append(options.ClosedPorts, address.Port)
		}
	}
	if database, err := pgconn.ParseConfig(databaseURL); err == nil {
		for _, host := range append(database.Fallbacks, &pgconn.FallbackConfig{Host: database.Host, Port: database.Port}) {
			options.ClosedPorts = append(options.ClosedPorts, int(host.Port))
			if network, socket := pgconn.NetworkAddress(host.Host, host.Port); network == "unix" {
				options.Hidden = append(options.Hidden, socket)
			}
		}
	}
	// Registries use the default ports too.
	if port, _ := strconv.Atoi(s.env.ReceiverURL.Parsed().Port()); port != 0 && port != 80 && port != 443 {
		options.ClosedPorts = append(options.ClosedPorts, port)
	}
	return options
}
