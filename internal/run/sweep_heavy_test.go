//go:build heavy

package run

import (
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

const shopOnPostgres = `import os
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/quote":
            urlopen(os.environ["PRICES_URL"]).close()
        if self.path == "/visit":
            subprocess.run(["psql", "-c", "INSERT INTO visits SELECT count(*) FROM orders"], check=True)
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
`

func TestHeavySweepSeesTablesAndNeedsInTheSandbox(t *testing.T) {
	options := confined(t, committed(t, files{
		"shop.py": shopOnPostgres,
		"openapi.yaml": "openapi: 3.0.3\ninfo: {title: shop, version: '1'}\npaths:\n" +
			"  /quote: {get: {responses: {204: {description: ok}}}}\n  /visit: {get: {responses: {204: {description: ok}}}}\n",
		config.FileName: `service:
  postgres: true
  seed: psql -c 'CREATE TABLE orders (id int); CREATE TABLE visits (n int)'
  start: exec python3 shop.py
  needs: {prices: exec python3 -m http.server --bind 127.0.0.1 $PORT}
  env: {PRICES_URL: "http://localhost:${PRICES_PORT}/"}
data: {rows: 1000}
`}, files{"README.md": "A shop.\n"}))
	options.Sweep, options.Base = true, options.Head
	expect(t, options, report.Skipped, "mapped 2 endpoints", "GET /quote needs prices - GET /visit writes visits; reads orders")
}
