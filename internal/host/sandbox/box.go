package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// The keeper gives bubblewrap the supervisor's executable and the system call filter as these.
const (
	executableFD = "5"
	filterFD     = "6"
)

// Contents say what a box holds beside the system's programs and libraries.
type Contents struct {
	// Environ is the operator's, never a repository's: the toolchains and settings that it leads to
	// are shown. Without a PATH, only the libraries and certificates that it names are.
	Environ []string
	// Programs are shown with their installations.
	Programs []string
	// ReadOnly are further files and folders to show.
	ReadOnly []string
	// Writable are the folders that commands may change. No command may be able to replace one of
	// them, so none lies inside another box's.
	Writable []string
	// SecondPaths gives some of the writable folders one more path, where they hide whatever the machine has.
	SecondPaths map[string]string
	// Private is the folder behind $HOME, /tmp and their kin, which Furnish makes. Empty: the box has its own.
	Private string
}

// Box is the file system of some commands, which share its /tmp. Nil is the machine's own.
type Box struct {
	network  *Network
	contents Contents
	scratch  *proc.TempDir
	view     *view
	settings map[string]string
	// mirrors are the hosts that the settings name.
	mirrors []destination
	mounts  []string
	// links are those that Furnish puts in the private folders, with their targets.
	links map[string]string
	// written are the machine's folders in which all that a command writes ends up.
	written []string
}

// NewBox makes a box whose commands run on the network. The caller must Close it.
func (n *Network) NewBox(contents Contents) (*Box, error) {
	if n == nil {
		return nil, nil
	}
	scratch, err := proc.NewTempDir()
	if err != nil {
		return nil, err
	}
	b := &Box{network: n, contents: contents, scratch: scratch}
	b.contents.Private = cmp.Or(contents.Private, filepath.Join(scratch.Path, "private"))
	b.survey()
	if b.mounts, err = b.layOut(); err == nil && contents.Private == "" {
		err = b.Furnish()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a sandbox: %w", err), b.Close())
	}
	return b, nil
}

// survey finds what the box shows of the machine.
func (b *Box) survey() {
	sandbox, environ := b.network.sandbox, b.contents.Environ
	b.view = newView(cmp.Or(getenv(environ, "HOME"), os.Getenv("HOME")), append([]string{os.TempDir()}, sandbox.hidden...))
	for _, program := range b.contents.Programs {
		b.view.showProgram(program)
	}
	for _, path := range slices.Concat(b.contents.ReadOnly, sandbox.paths) {
		b.view.show(path)
	}
	if getenv(environ, "PATH") == "" {
		for _, name := range []string{"LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
			for _, path := range filepath.SplitList(getenv(environ, name)) {
				b.view.show(path)
			}
		}
		return
	}
	b.view.showToolchains(environ)
	if self, err := os.Executable(); err == nil {
		b.view.show(self)
	}
	b.settings = readSettings(b.view.home, environ)
	for _, text := range b.settings {
		b.mirrors = append(b.mirrors, destinationsIn(text)...)
		for _, match := range slices.Concat(certificate.FindAllStringSubmatch(text, -1), localMirror.FindAllStringSubmatch(text, -1)) {
			b.view.show(match[1])
		}
	}
}

// Close removes the folders that the box has of its own. Its commands must have ended.
func (b *Box) Close() error {
	if b == nil {
		return nil
	}
	return b.scratch.Remove()
}

// Confine returns the command as one that runs in the box. It serves for one start.
func (b *Box) Confine(command proc.Command) proc.Command {
	if b == nil {
		return command
	}
	watch := newWatchdog(b.network.sandbox, b.written)
	sameOutput := command.Stderr == command.Stdout
	if command.Stdout = watch.follow(command.Stdout); sameOutput {
		command.Stderr = command.Stdout
	} else {
		command.Stderr = watch.follow(command.Stderr)
	}
	command.Jail = jail{b, watch}
	return command
}

// jail is one command's stay in a box.
type jail struct {
	box *Box
	*watchdog
}

func (j jail) Launch(s proc.Supervisor) (int, func(), error) {
	network, supervisor := j.box.network, "/run/"+s.Name
	uid, gid := identity()
	args := slices.Concat(
		[]string{network.sandbox.bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", hostname},
		[]string{"--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(gid), "--cap-drop", "ALL", "--seccomp", filterFD},
		[]string{"--as-pid-1", "--die-with-parent", "--new-session", "--chdir", "/"},
		[]string{"--symlink", "/proc/self/fd/" + executableFD, supervisor},
		j.box.mounts, []string{"--", supervisor},
	)
	job := launchRequest{Args: args, Env: s.Env}
	return network.keeper.launch(job, []*os.File{s.Stdout, s.Stderr, s.Orders, s.Reports, s.Executable})
}

// identity is who commands seem to be. It is never root, which Postgres and others refuse.
func identity() (uid, gid int) {
	const ordinary = 1000
	return cmp.Or(os.Geteuid(), ordinary), cmp.Or(os.Getegid(), ordinary)
}

var (
	unreachable = regexp.MustCompile(`(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|name resolution|could not resolve host|UnknownHost|dial tcp: lookup`)
	refused     = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|couldn't connect to server`)
	readOnly    = regexp.MustCompile(`(?i)read-only file system|EROFS`)
	notFound    = regexp.MustCompile(`(?m)(?:^|: )/[^\s:]+: not found$`)
)

// Advice is a clause for the message of a command that failed with this output. It is "" unless the
// sandbox is the likely cause.
func (b *Box) Advice(output string) string {
	switch {
	case b == nil:
	case b.network.reach == closed && unreachable.MatchString(output):
		return "; in the server's sandbox only `build` has a network, so download there, and start what the service calls under `needs`"
	case b.network.reach == registries && refused.MatchString(output):
		return "; in the server's sandbox a build reaches public addresses on ports 22, 80, 443 and 9418, and what the operator names in " + hostsVariable
	case readOnly.MatchString(output):
		return "; in the server's sandbox only the checkout, $HOME and /tmp can be written"
	case notFound.MatchString(output):
		return "; the server's sandbox shows only the checkout, the toolchains on PATH and what the operator names in " + pathsVariable
	}
	return ""
}
