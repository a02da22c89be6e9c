//go:build heavy

package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// ordersServer answers with what a statement finds among 60,000 orders, nearly all of them one customer's.
const ordersServer = `import json, os, sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer

db = sqlite3.connect("orders.db", isolation_level=None)
db.executescript("""CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer INTEGER, placed INTEGER, note TEXT);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 60000)
INSERT OR IGNORE INTO orders SELECT n, n > 9, n * 7919 %% 60000, hex(zeroblob(40)) FROM up;""")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(db.execute(%q).fetchall()).encode())


HTTPServer.request_queue_size = 64
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`

func changedQuery(t *testing.T, statement string) Options {
	t.Helper()
	return committed(t, files{
		config.FileName: "service: {start: exec python3 server.py}\ndata: {fill: false}\nendpoints: {always: GET /orders, never: GET /basket}\n" + coarse,
		"openapi.json":  fixtureSpec, "server.py": fmt.Sprintf(ordersServer, "SELECT id, note FROM orders ORDER BY id LIMIT 5"),
	}, files{"server.py": fmt.Sprintf(ordersServer, statement)})
}

// The index on the customer alone is tried first, and does not help.
func TestHeavyAResumedRunSiftsOutACompositeIndex(t *testing.T) {
	options := changedQuery(t, "SELECT id, note FROM orders WHERE customer = 1 ORDER BY placed DESC LIMIT 5")
	at := walkUntil(t, options, pipeline.TryFix)
	driver := NewDriver(options)
	defer driver.Close()
	var err error
	if _, at.Facts, err = driver.Perform(t.Context(), pipeline.TryFix, pipeline.Inputs{}, at); err != nil {
		t.Fatal(err)
	}
	view, err := Inspect(at)
	if fix := view.Report.Fix; err != nil || view.Report.Verdict != report.Regression || !fix.Offered() ||
		strings.Count(fix.SQL, "CREATE") != 1 || !strings.Contains(fix.SQL, `ON "orders" ("customer", "placed");`) {
		t.Errorf("%v\n%s", err, view.Report.Text())
	}
}

func TestHeavyAnIndexThatDoesNotHelpIsNotOffered(t *testing.T) {
	options := changedQuery(t, "SELECT id, note FROM orders WHERE customer = 1 ORDER BY random() LIMIT 5")
	if result := expect(t, options, report.Regression, "No fix is offered"); result.Fix != nil {
		t.Errorf("fix = %+v", result.Fix)
	}
}
