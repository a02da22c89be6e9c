//go:build heavy && linux

package run

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

// ledger keeps one connection to Postgres, through psql, and runs one query a request on it.
const ledger = `import http.server, os, subprocess, traceback
psql = subprocess.Popen(["psql", "-qAt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
class Shut(Exception): pass
def total():
    print("SELECT count(*) FROM pg_am;", file=psql.stdin)
    count = psql.stdout.readline()
    return count
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            total()
            self.send_response(200)
        except Exception:
            traceback.print_exc()
            self.send_response(500)
        self.end_headers()
http.server.HTTPServer.request_queue_size = 64
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`

func TestHeavyTheCauseIsFoundInTheSandbox(t *testing.T) {
	const (
		spec     = `{"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "paths": {"/total": {"get": {"responses": {"200": {"description": "ok"}}}}}}`
		settings = "service: {start: python3 app.py, postgres: true, env: {KEY: '${KEY}'}}\nendpoints: {always: GET /total}\n" + coarse
		fault    = `raise Shut("the books of ann@corp.example are closed to " + os.environ["KEY"])`
	)
	options := committed(t, files{".loadgate.yml": settings, "openapi.json": spec, "app.py": ledger},
		files{"app.py": strings.Replace(ledger, "return count", fault, 1)})

	result := expect(t, confined(t, options), report.Regression, "Shut: the books of", "new error comes from `app.py:7`")
	if strings.Contains(result.Text(), "ann@") {
		t.Errorf("an address got out:\n%s", result.Text())
	}
	for _, kind := range []string{"cpu", "queries", "connections"} {
		if !slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Kind == kind && f.Base > 0 && f.Head > 0 }) {
			t.Errorf("no finding is of the kind %s: %+v", kind, result.Findings)
		}
	}
}

// till has three functions that a change makes wait alike, but for very different times.
const till = `import http.server, os, time
WAITS = [0.001, 0.06, 0.002]
def tax():
    pass  # 0
def price():
    pass  # 1
def label():
    pass  # 2
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        tax(), price(), label()
        self.send_response(200)
        self.end_headers()
http.server.ThreadingHTTPServer.request_queue_size = 64
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`

func TestHeavyOfThreeFunctionsChangedAlikeTheCostlyOneIsNamed(t *testing.T) {
	t.Setenv("LOADGATE_PROFILE_TIME", "1m") // A busy machine must not cut the profile short.
	const spec = `{"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "paths": {"/bill": {"get": {"responses": {"200": {"description": "ok"}}}}}}`
	settings := "service: {start: python3 app.py}\nendpoints: {always: GET /bill}\n" + coarse
	slow := "# These lines shift\n# all the others.\n" + regexp.MustCompile(`pass  # (\d)`).ReplaceAllString(till, "time.sleep(WAITS[$1])")
	options := committed(t, files{".loadgate.yml": settings, "openapi.json": spec, "app.py": till}, files{"app.py": slow})

	result := expect(t, options, report.Regression, "Cause: `price()` at app.py:8 takes", "% of the slowdown")
	if places := result.Diagnosis.Locations; len(places) != 1 || places[0] != (report.Location{File: "app.py", Line: 8}) {
		t.Errorf("got %+v", places)
	}
}
