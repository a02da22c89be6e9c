//go:build heavy && linux

package deploy

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// tinyServices each tell a caller on port 8000 which version runs them.
var tinyServices = map[string]struct {
	files map[string]string
	// fetch is the part of a build that needs a network.
	fetch, build, start, want string
}{
	"Go, with cgo": {map[string]string{"go.mod": "module tiny\ngo 1.24\n", "main.go": `package main
// static int one() { return 1; }
import "C"
import ("net"; "runtime")
func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:8000")
	caller, _ := listener.Accept()
	caller.Write([]byte(runtime.Version()[:5+C.one()]))
}`}, "true", `test "$(go env GOTOOLCHAIN)" = auto && go build -o app .`, "./app", "go1.26"},
	"Node, pinned": {map[string]string{
		".nvmrc": "22\n", "package.json": `{"name": "tiny", "scripts": {"start": "node app.js"}}`,
		"app.js": `require("net").createServer(caller => caller.end(process.version)).listen(8000, "127.0.0.1")`,
	}, "node --version", "corepack enable && npm install --offline --no-audit", "npm start", "v22."},
	"Python, pinned": {map[string]string{".python-version": "3.12\n", "app.py": `import socket, sys
socket.create_server(("127.0.0.1", 8000)).accept()[0].sendall(sys.version.encode())`,
	}, "python --version", "uv venv --offline .venv && pip --version | grep 3.12", ".venv/bin/python app.py", "3.12."},
	"Java": {map[string]string{".java-version": "21\n", "App.java": `public class App { public static void main(String[] args) throws Exception {
	try (var caller = new java.net.ServerSocket(8000).accept()) { caller.getOutputStream().write(System.getProperty("java.version").getBytes()); }
} }`}, "true", "mvn --version | grep 'Java version: 21' && javac App.java && jar cfe app.jar App App.class", "java -jar app.jar", "21."},
}

func TestHeavyTheImagesToolchainsBuildAServiceOfEachLanguage(t *testing.T) {
	t.Parallel()
	expectParts(t, readIfThere(root+"/Dockerfile"), "source=scripts/toolchains,", "/install.sh /opt/toolchains\n", "PATH=/opt/toolchains/bin:")
	toolchains, cache := t.TempDir(), t.TempDir()
	output(t, command(t, "scripts/toolchains/install.sh", toolchains))
	confinement := must(sandbox.Open(t.Context(), sandbox.Options{}))
	environ := []string{"PATH=" + filepath.Join(toolchains, "bin") + ":/usr/bin:/bin"}
	for name, service := range tinyServices {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := writeTree(t, service.files)
			fetch := command(t, "env", environ[0], "XDG_CACHE_HOME="+cache, "sh", "-c", service.fetch)
			fetch.Dir = dir
			output(t, fetch)

			// The rest runs as on a server, where the toolchains are read-only and a service has no network.
			network := must(confinement.NewNetwork(t.Context()))
			defer network.Close()
			box := must(network.NewBox(sandbox.Contents{Environ: environ, Writable: []string{dir, cache}}))
			defer box.Close()
			var log bytes.Buffer
			run := proc.Shell(service.build + " && " + service.start)
			run.Dir, run.Env, run.Stdout, run.Stderr = dir, append(box.Environ(environ), "XDG_CACHE_HOME="+cache), &log, &log
			process := must(proc.Start(box.Confine(run)))
			var said []byte
			for deadline := time.Now().Add(10 * time.Minute); len(said) == 0 && !process.Ended() && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
				if connection, err := network.Dial(t.Context(), "tcp", "127.0.0.1:8000"); err == nil {
					said, _ = io.ReadAll(connection)
					connection.Close()
				}
			}
			process.Stop()
			if !strings.HasPrefix(string(said), service.want) {
				t.Errorf("it said %q, want %q:\n%s", said, service.want, &log)
			}
		})
	}
}
