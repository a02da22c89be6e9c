//go:build heavy

package app

import (
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
)

const notesIndex = `CREATE INDEX IF NOT EXISTS by_topic ON "group" (topic DESC);`

const notesServer = `import json, os, sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer

db = sqlite3.connect("notes.db", isolation_level=None)
db.executescript("""PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS "group" (id INTEGER PRIMARY KEY, topic INTEGER NOT NULL, body TEXT NOT NULL);
` + notesIndex + `
""")


class Handler(BaseHTTPRequestHandler):
    def answer(self, value: dict[str, int]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self) -> None:
        self.answer({"notes": db.execute('SELECT count(*) FROM "group" WHERE topic = ?', [7]).fetchone()[0]})

    def do_POST(self) -> None:
        self.answer({"id": db.execute('INSERT INTO "group" (topic, body) VALUES (-1, ?)', ["a note"]).lastrowid or 0})


HTTPServer.request_queue_size = 64
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`

func TestHeavyADroppedIndexIsFixedInTheCommentWithNoModel(t *testing.T) {
	tm := &team{world: newWorld(t, map[string]string{
		"server.py": notesServer,
		"openapi.yaml": "openapi: 3.0.3\ninfo: {title: notes, version: '1'}\npaths:\n  /notes:\n" +
			"    get: {responses: {'200': {description: ok}}}\n    post: {responses: {'200': {description: ok}}}\n",
		".loadgate.yml": "service: {start: exec python3 server.py}\nendpoints: {always: ['GET /notes', 'POST /notes']}\n" +
			"load: {max_warmup: 1s}\nthresholds: {latency: 100%, tail: 300%}\n",
	})}
	tm.walk, tm.patience, tm.environ = run.Run, 5*time.Minute, append(tm.environ, "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	tm.start()

	tm.commit("topic", map[string]string{"server.py": strings.Replace(notesServer, notesIndex, "", 1)})
	_, opened, err := tm.Open(githubtest.Pull{Branch: "topic"})
	tm.check(err)
	tm.deliver(opened)
	tm.expectConcluded([]string{"failure"})
	comment := tm.expectReport("A measured fix", `CREATE INDEX IF NOT EXISTS "by_topic" ON "group" (topic DESC);`, "With the fix")
	_, writes, _ := strings.Cut(comment.Body, "Writing endpoint")
	expectParts(t, writes, "POST /notes")
	expectNoParts(t, comment.Body, "It leaves")
	expectParts(t, tm.newestPage(), "CREATE INDEX IF NOT EXISTS", "Writing endpoint")
	tm.command(1, "/loadtest fix", "CREATE INDEX IF NOT EXISTS")
}
