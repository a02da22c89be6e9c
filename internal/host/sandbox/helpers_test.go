//go:build linux

package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
)

type variables = map[string]string

// The test binary is also the program inside the sandbox, as "$SELF".
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:min(2, len(os.Args))], "") {
	case "dial":
		for _, address := range os.Args[2:] {
			fmt.Println(greeting(address))
		}
	case "hold":
		held := bytes.Repeat([]byte{1}, 200<<20)
		time.Sleep(time.Minute)
		fmt.Println(len(held))
	case "server":
		holdUntilKilled()
	default:
		os.Exit(m.Run())
	}
	syscall.Exit(0)
}

// greeting is what a greeter says, or "unreachable".
func greeting(address string) string {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return "unreachable"
	}
	defer conn.Close()
	if said, _ := io.ReadAll(conn); len(said) > 0 {
		return string(said)
	}
	return "unreachable"
}

// greeter listens on the network, and tells each caller its name.
func greeter(t *testing.T, on *Network, name string) (address string, port int) {
	listener, err := on.Listen(t.Context(), "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, name)
			conn.Close()
		}
	}()
	return listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lookupIn(set variables) func(string) (string, bool) {
	return func(name string) (string, bool) { value, ok := set[name]; return value, ok }
}

// unopened spares a test Open's trial.
func unopened(t testing.TB, options Options) *Sandbox {
	t.Helper()
	bwrap, err := findBubblewrap()
	must(t, err)
	s := &Sandbox{bwrap: bwrap, hidden: options.Hidden, closedPorts: options.ClosedPorts}
	must(t, s.readSettings(options))
	return s
}

func closedNetwork(t testing.TB, options Options) *Network {
	t.Helper()
	network, err := unopened(t, options).NewNetwork(t.Context())
	must(t, err)
	t.Cleanup(network.Close)
	return network
}

const systemPath = "PATH=/usr/bin:/bin"

func newBox(t testing.TB, network *Network, contents Contents) *Box {
	t.Helper()
	if contents.Environ == nil {
		contents.Environ = []string{systemPath}
	}
	box, err := network.NewBox(contents)
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	return box
}

func script(box *Box, text string, env ...string) proc.Command {
	self, _ := os.Executable()
	command := proc.Shell(text)
	command.Dir, command.Env = "/", box.Environ(append([]string{systemPath, "SELF=" + self}, env...))
	return command
}

// output runs a script in the box or, when that is nil, with no sandbox. Its lines come back joined
// by spaces.
func output(t *testing.T, box *Box, text string, env ...string) string {
	t.Helper()
	var printed bytes.Buffer
	command := script(box, text+"\ntrue", env...)
	command.Stdout, command.Stderr = &printed, &printed
	if err := proc.Run(t.Context(), box.Confine(command)); err != nil {
		t.Fatalf("`%s` %v: %s", text, err, &printed)
	}
	return strings.Join(strings.Fields(printed.String()), " ")
}

func wantOutput(t *testing.T, box *Box, text, want string, env ...string) {
	t.Helper()
	if got := output(t, box, text, env...); got != want {
		t.Errorf("confined: %t: `%s`\nprinted %q\n   want %q", box != nil, text, got, want)
	}
}

// tree writes files under a new folder. A text that starts with "-> " makes a link, and one that
// starts with "#!" a program.
func tree(t *testing.T, files variables) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			must(t, os.WriteFile(path, []byte(text+"\n"), 0o755))
		} else {
			must(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
		}
	}
	return root
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
