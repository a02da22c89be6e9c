//go:build heavy

package run

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// pooledServer holds one of $DB_POOL connections for 30 ms a request, and gives up waiting for one after 5 ms.
const pooledServer = `import os, threading, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

free = threading.Semaphore(int(os.environ["DB_POOL"]))
HOLDS = True


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        taken = HOLDS and free.acquire(timeout=0.005)
        time.sleep(0.03)
        if taken:
            free.release()
        elif HOLDS:
            print("error: connection pool exhausted")
        self.send_response(500 if HOLDS and not taken else 200)
        self.end_headers()


ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`

func pooled(service string, more files) files {
	more["server.py"], more["openapi.json"] = pooledServer, fixtureSpec
	more[config.FileName] = "service:\n  " + service + "\nendpoints: {always: GET /orders, never: GET /basket}\n" + coarse
	return more
}

// expectLimitMended also applies the patch as /loadtest fix does, and checks the file that it gives.
func expectLimitMended(t *testing.T, options Options, before, after, phrase string) report.Fix {
	t.Helper()
	result, err := Run(t.Context(), newJournal(t, options), options)
	if err != nil || result.Verdict != report.Regression || !result.Fix.Offered() || !strings.Contains(result.Text(), phrase) {
		t.Fatalf("%v\n%s", err, result.Text())
	}
	patched, err := fix.Replay(result.Fix.Patch, func(string) ([]byte, error) { return []byte(before), nil })
	if err != nil || len(patched) != 1 || patched[0].Content != after || result.Fix.Endpoints[0].Fixed.ErrorRate != 0 {
		t.Fatalf("%+v, %v\n%s", patched, err, result.Text())
	}
	return *result.Fix
}

func TestHeavyALoweredHelmValueIsPutBackBeforeAModelIsAsked(t *testing.T) {
	const values, ample = "charts/shop/values.yaml", "# The shop\r\npool:\r\n    size:  12 # for each pod\r\nreplicas: 2\r\n"
	small := strings.Replace(ample, "12", "2", 1)
	options := committed(t, pooled("start: sh start.sh", files{
		values: ample, "start.sh": "DB_POOL=$(awk '/size:/ {print $2}' " + values + ") exec python3 server.py\n",
	}), files{values: small})
	options.Fix, options.Integrations.Models = true, proposing(t, edit("server.py", "HOLDS = True", "HOLDS = False")).Models()
	expectLimitMended(t, options, small, ample, "pool.size")
}

func TestHeavyAnExhaustedPoolIsRaisedThroughItsTerraformVariable(t *testing.T) {
	const module = "variable \"pool_size\" {\n  default = 3\n}\n\nlocals {\n  env = { DB_POOL = var.pool_size }\n}\n"
	base := pooled("start: exec python3 server.py\n  env: {DB_POOL: '3'}", files{"infra/main.tf": module})
	base["server.py"] = strings.Replace(pooledServer, "HOLDS = True", "HOLDS = False", 1)
	options := committed(t, base, files{"server.py": pooledServer})
	if got := expectLimitMended(t, options, module, strings.Replace(module, "3", "8", 1), "DB_POOL=8"); got.Settings[0].Line != 2 {
		t.Errorf("settings = %+v", got.Settings)
	}
}

func TestHeavyALimitThatDoesNotHelpIsNotOffered(t *testing.T) {
	cfg := "service:\n  " + fixtureService(t) + "\nendpoints: {always: GET /orders, never: GET /basket}\n" + coarse
	options := committed(t,
		files{config.FileName: cfg, "mode": "sound", "app.ini": "workers = 8\n", "charts/shop/values.yaml": "pool: 9\n"},
		files{"mode": "fails", "app.ini": "workers = 1\n", "charts/shop/values.yaml": "pool: 1\n"})
	result := expect(t, options, report.Regression)
	if notes := strings.Join(result.Notes, " "); result.Fix != nil || !strings.Contains(notes, "`workers` was tried at 8") || !strings.Contains(notes, "which was not measured") {
		t.Errorf("fix = %+v, notes = %s", result.Fix, notes)
	}
}
