//go:build heavy && linux

package cases

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/report"
)

// keepingServer keeps 60 KB of each of the last LIMIT requests for books.
const keepingServer = `public class App {
  static final java.util.Deque<byte[]> kept = new java.util.ArrayDeque<>();

  static synchronized void keep() {
    kept.add(new byte[60_000]);
    if (kept.size() > LIMIT) kept.remove();
  }

  public static void main(String[] args) throws Exception {
    var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), 64);
    server.setExecutor(java.util.concurrent.Executors.newFixedThreadPool(8));
    server.createContext("/", exchange -> {
      if (exchange.getRequestURI().getPath().equals("/books")) keep();
      java.util.concurrent.locks.LockSupport.parkNanos(20_000_000);
      exchange.sendResponseHeaders(200, -1);
      exchange.close();
    });
    server.start();
  }
}
`

func TestHeavyAJVMIsJudgedByTheHeapInUse(t *testing.T) {
	// The whole heap is resident from the start, and only a gross slowdown counts.
	const settings = "service: {build: javac App.java, start: java -Xms512m -Xmx512m -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1 App}\n" +
		"endpoints: {always: [\"GET /*\"]}\nload: {max_warmup: 1s, max_duration: 20s}\nthresholds: {latency: 200%}\n"
	for name, c := range map[string]struct {
		limit   string
		verdict report.Verdict
		books   report.Class
		others  int
	}{
		"a leak":                      {"Integer.MAX_VALUE", report.Regression, report.Memory, 1},
		"a leak among many endpoints": {"Integer.MAX_VALUE", report.Regression, report.Memory, 17},
		"a bounded cache":             {"100", report.Pass, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			var routes []string
			for i := range c.others {
				routes = append(routes, fmt.Sprint("GET /authors", i))
			}
			base := files{config.FileName: settings, "openapi.yaml": spec(append(routes, "GET /books")...), "App.java": strings.Replace(keepingServer, "LIMIT", "0", 1)}
			options := run.Options{
				Repo: repo.Dir, Base: repo.Commit(base), Head: repo.Commit(files{"App.java": strings.Replace(keepingServer, "LIMIT", c.limit, 1)}),
				DataDir: t.TempDir(), Environ: os.Environ(), Scope: "shelf",
			}
			journal, err := filejournal.Create(options.DataDir)
			if err != nil {
				t.Fatal(err)
			}
			if options.Sandbox, err = sandbox.Open(t.Context(), sandbox.Options{Hidden: []string{options.DataDir}}); err != nil {
				t.Fatal(err)
			}
			result, err := run.Run(t.Context(), journal, options)
			if err != nil || result.Verdict != c.verdict || len(result.Endpoints) != c.others+1 {
				t.Fatalf("want every endpoint and a %s: %v\n%s", c.verdict, err, result.Text())
			}
			for _, row := range result.Endpoints {
				if want := map[string]report.Class{"/books": c.books}[row.Path]; row.Class != want {
					t.Errorf("%s has the class %q, want %q:\n%s", row.Path, row.Class, want, result.Text())
				}
			}
		})
	}
}
