//go:build heavy && linux

package cases

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/report"
)

// A busy machine must not cost a test its profile. Profiling still ends as soon as it has enough.
func init() { os.Setenv("LOADGATE_PROFILE_TIME", "2m") }

// profiledChange adds three lines at the word CHANGE in a file, of which only the second costs anything.
type profiledChange struct {
	service      string
	file, source string
	added        [3]string
	others       files
	confined     bool
}

func (c profiledChange) run(t *testing.T) (result report.Report, costly report.Location) {
	t.Helper()
	base := files{
		config.FileName: "service: " + c.service + "\nendpoints: {always: GET /books}\nload: {max_warmup: 1s}\n",
		"openapi.yaml":  spec("GET /books"), c.file: strings.Replace(c.source, "CHANGE\n", "", 1),
	}
	maps.Copy(base, c.others)
	repo := gittest.New(t)
	options := run.Options{
		Repo: repo.Dir, Base: repo.Commit(base), Head: repo.Commit(files{c.file: strings.Replace(c.source, "CHANGE", strings.Join(c.added[:], "\n"), 1)}),
		DataDir: t.TempDir(), Environ: os.Environ(),
	}
	journal, err := filejournal.Create(options.DataDir)
	if err == nil && c.confined {
		options.Scope = "shelf"
		options.Sandbox, err = sandbox.Open(t.Context(), sandbox.Options{Hidden: []string{options.DataDir}})
	}
	if err == nil {
		result, err = run.Run(t.Context(), journal, options)
	}
	if err != nil || result.Verdict != report.Regression {
		t.Fatalf("no regression: %v\n%s", err, result.Text())
	}
	return result, report.Location{File: c.file, Line: slices.Index(strings.Split(c.source, "\n"), "CHANGE") + 2}
}

var nodeChange = profiledChange{
	service: "{start: npm start}", file: "server.js", others: files{"package.json": `{"scripts": {"start": "node server.js"}}`},
	source: "require('http').createServer(async (request, response) => {\nCHANGE\n  response.end('ok');\n}).listen(process.env.PORT);\n",
	added:  [3]string{"  await request.url.trim();", "  await new Promise((resolve) => setTimeout(resolve, 40));", "  response.statusCode = 200;"},
}

func TestHeavyTheCostlyLineIsNamed(t *testing.T) {
	confinedNode := nodeChange
	confinedNode.confined = true
	for name, c := range map[string]profiledChange{
		"Node in the sandbox": confinedNode,
		"Go": {
			service: "{dir: api, build: make, start: ./app}", file: "api/cmd/app/main.go",
			others: files{"api/go.mod": "module shelf\n\ngo 1.22\n", "api/Makefile": "app:\n\tgo build -trimpath -o app ./cmd/app\n"},
			source: "package main\n\nimport (\n\t\"net/http\"\n\t\"os\"\n\t\"time\"\n)\n\nfunc books(w http.ResponseWriter, r *http.Request) {\nCHANGE\n\tw.Write([]byte(time.UTC.String()))\n}\n\n" +
				"func main() {\n\thttp.HandleFunc(\"GET /books\", books)\n\thttp.ListenAndServe(\"127.0.0.1:\"+os.Getenv(\"PORT\"), nil)\n}\n",
			added: [3]string{"\tr.ParseForm()", "\ttime.Sleep(40 * time.Millisecond)", "\tw.WriteHeader(200)"},
		},
		"Python": {
			service: "{start: python3 server.py}", file: "app.py", others: files{"server.py": server},
			source: app("import hashlib\ndef handle(request):\nCHANGE\n\treturn Reply([])\n"),
			added:  [3]string{"    salt = b'a' * 16", "    key = hashlib.pbkdf2_hmac('sha256', b'b', salt, 100_000)", "    key.hex()"},
		},
		"JVM in the sandbox": {
			service: "{build: javac -d out src/shelf/App.java && jar cfe app.jar shelf.App -C out ., start: java -jar app.jar}", file: "src/shelf/App.java", confined: true,
			source: "package shelf;\n\npublic class App {\n  static void books(com.sun.net.httpserver.HttpExchange exchange) throws java.io.IOException {\nCHANGE\n" +
				"    exchange.sendResponseHeaders(200, -1);\n    exchange.close();\n  }\n\n  public static void main(String[] args) throws Exception {\n" +
				"    var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress(\"127.0.0.1\", Integer.parseInt(System.getenv(\"PORT\"))), 64);\n" +
				"    server.createContext(\"/\", App::books);\n    server.start();\n  }\n}\n",
			added: [3]string{"    long pause = 40_000_000;", "    java.util.concurrent.locks.LockSupport.parkNanos(pause);", "    exchange.getRequestMethod();"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, costly := c.run(t)
			place := fmt.Sprint(costly.File, ":", costly.Line, " takes")
			if result.Diagnosis == nil || len(result.Diagnosis.Locations) == 0 || result.Diagnosis.Locations[0].Line != costly.Line || !strings.Contains(result.Cause, place) {
				t.Errorf("the cause lacks %q:\n%s", place, result.Text())
			}
		})
	}
}

func TestHeavyAMissingProfilerLeavesTheVerdictAndSaysWhy(t *testing.T) {
	c := nodeChange
	c.service = "{start: NODE_OPTIONS= node server.js}"
	result, _ := c.run(t)
	if text := strings.Join(strings.Fields(result.Text()), " "); !strings.Contains(text, "no profiler answered") {
		t.Errorf("the report does not say why there is no profile:\n%s", result.Text())
	}
}
