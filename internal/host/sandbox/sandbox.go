// Package sandbox confines the code of pull requests with bubblewrap.
//
// A Network is a network namespace, held by a keeper process. A Box is a view of the file system.
// Each command runs in a bubblewrap of its own, with one Box's files on one Network, and under the
// operator's limits. A nil Sandbox, Network or Box stands for no confinement, so that callers have
// one path with and without.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/settings"
)

const (
	trialTimeout = time.Minute
	wayOut       = "LOADGATE_SANDBOX=off runs pull requests' code with none, which suits only a server whose authors are all trusted"
)

// Options say what the server has to protect.
type Options struct {
	// DataDir, if set, is where the boxes' writable folders will be.
	DataDir string
	// Hidden are files and folders to keep out, even where they lie among the toolchains.
	Hidden []string
	// ClosedPorts are the server's own, which nothing may reach whatever else allows it.
	ClosedPorts []int
	// Lookup reads the operator's variables. Nil: none is set.
	Lookup func(name string) (string, bool)
}

// Sandbox makes confined networks. It holds nothing live, and is safe for concurrent use.
type Sandbox struct {
	bwrap       string
	limits      limits
	container   *container
	volume      *volume
	hidden      []string
	closedPorts []int
	// paths and hosts are what the operator adds to what programs see and builds reach.
	paths []string
	hosts []destination
	// refusal, if set, is the answer to every request.
	refusal error
}

// Open checks that this machine can confine a program. The error says why not, and the remedy.
func Open(ctx context.Context, options Options) (*Sandbox, error) {
	s := &Sandbox{hidden: options.Hidden, closedPorts: options.ClosedPorts}
	if err := s.readSettings(options); err != nil {
		return nil, fmt.Errorf("the sandbox's settings are wrong: %w", err)
	}
	for variable, dir := range map[string]string{"LOADGATE_DATA_DIR": options.DataDir, "TMPDIR": os.TempDir()} {
		if closed := closedFolder(dir); closed != "" && runtime.GOOS == "linux" {
			return nil, fmt.Errorf("no sandbox can be had: there root has no privilege, and so cannot enter %s, which is another user's; "+
				"run the server as that user, or set %s to a folder elsewhere", closed, variable)
		}
	}
	if err := s.try(ctx); err != nil {
		return nil, fmt.Errorf("no sandbox can be had: %w. %s", err, wayOut)
	}
	return s, nil
}

// Refusing returns a sandbox that runs nothing, and gives Open's error as the reason.
func Refusing(reason error) *Sandbox {
	return &Sandbox{refusal: fmt.Errorf("this server refuses to run code until its operator mends this: %w", reason)}
}

func (s *Sandbox) readSettings(options Options) error {
	v, err := settings.Read[settings.Sandbox](options.Lookup)
	if err != nil {
		return err
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	s.container, s.volume = findContainer("/sys/fs/cgroup", string(membership)), newVolume(options.DataDir, v.DataSize)
	s.limits = limitsOf(v, s.container)
	for _, path := range filepath.SplitList(v.Paths) {
		if path = strings.TrimSpace(path); path == "" {
			continue
		}
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			return fmt.Errorf("%s names %q, but takes absolute paths that exist, with colons between", pathsVariable, path)
		}
		if tooWide(filepath.Clean(path), os.Getenv("HOME")) {
			return fmt.Errorf("%s names %s, which holds more than toolchains: name the folders in it that builds need", pathsVariable, path)
		}
		s.paths = append(s.paths, path)
	}
	for _, entry := range strings.FieldsFunc(v.Hosts, func(r rune) bool { return r == ',' || r == ' ' }) {
		host, ok := parseDestination(entry)
		if !ok {
			return fmt.Errorf("%s names %q, but takes entries such as nexus.example.com:8081, with commas between", hostsVariable, entry)
		}
		s.hosts = append(s.hosts, host)
	}
	return nil
}

// try runs a command as a build would.
func (s *Sandbox) try(ctx context.Context) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("it needs Linux; run the server in a Linux container or machine")
	}
	if s.bwrap, err = findBubblewrap(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	network, err := s.newNetwork(ctx, registries)
	if err != nil {
		return fmt.Errorf("%w; %s", err, remedy(err.Error()))
	}
	defer network.Close()
	box, err := network.NewBox(Contents{Environ: os.Environ()})
	if err != nil {
		return err
	}
	defer box.Close()
	var output bytes.Buffer
	command := proc.Shell("exit 0")
	command.Env, command.Stderr = []string{}, &output
	if err := proc.Run(ctx, box.Confine(command)); err != nil {
		if said := strings.Join(strings.Fields(output.String()), " "); said != "" {
			err = errors.New(strings.TrimSuffix(said, "."))
		}
		return fmt.Errorf("%s failed (%w); %s", s.bwrap, err, remedy(err.Error()))
	}
	return nil
}

func findBubblewrap() (string, error) {
	for _, name := range []string{"bwrap", filepath.Join(proc.ToolsDir(), "bwrap")} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("bubblewrap is not on PATH; install it (`apt-get install bubblewrap` or `dnf install bubblewrap`) and restart the server")
}

func remedy(failure string) string {
	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	switch {
	case strings.Contains(failure, "Unknown option"):
		return "install bubblewrap 0.5 or later"
	case strings.Contains(failure, "mount proc"):
		return "the container hides parts of /proc: give it `--security-opt systempaths=unconfined` in Docker, " +
			"or `procMount: Unmasked` and `hostUsers: false` in Kubernetes"
	case strings.HasPrefix(string(restricted), "1"):
		return "AppArmor restricts user namespaces: set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0 on the host"
	}
	return "it needs user namespaces: set the sysctl user.max_user_namespaces above 0, " +
		"and leave a container's seccomp and AppArmor profiles unconfined (docs/security.md has the settings)"
}
