//go:build heavy

package cases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// coarse thresholds keep a verdict the same on a busy machine.
const coarse = "service: {start: python3 server.py}\nthresholds: {latency: 100%, tail: 400%}\n"

// knob is a change to one constant of an app, which its source calls KNOB.
func knob(source, base, head string) change {
	prelude := "import gzip, itertools, json, queue, threading\nBOOKS = [{'id': n, 'title': f'volume {n}'} for n in range(25)]\nKNOB = "
	return change{
		base: files{"app.py": app(prelude + base + source), config.FileName: coarse},
		head: files{"app.py": app(prelude + head + source)},
	}
}

// with sets a file on both sides.
func (c change) with(name, text string) change {
	c.base[name] = text
	return c
}

func TestHeavyAnEmptiedReplyIsBlamedOnHead(t *testing.T) {
	t.Parallel()
	result := knob(`
def handle(request):
	time.sleep(0.02)
	return Reply(BOOKS[:KNOB])
`, "25", "0").expect(t, report.Inconclusive, "an empty reply from head, against 25 rows", `base: 200 [{"id": 0`, "head: 200 []")
	if !result.CausedByHead {
		t.Error("head is not named as the cause")
	}
}

func TestHeavyAPageThatTheSpecExplainsPassesAndIsNoImprovement(t *testing.T) {
	t.Parallel()
	c := knob(`
def handle(request):
	time.sleep(0.002 * KNOB)
	return Reply(BOOKS[:KNOB])
`, "25", "10")
	c.head["openapi.yaml"] = strings.Replace(spec("GET /books"), "get: {", "get: {parameters: [{name: limit, in: query, schema: {type: integer, default: 10}}], ", 1)
	if result := c.expect(t, report.Pass, "smaller reply", "10 rows against 25 rows"); result.Endpoints[0].Improved {
		t.Error("a smaller reply is called an improvement")
	}
}

func TestHeavyARedirectToTheFrontPageAsksForALogin(t *testing.T) {
	t.Parallel()
	knob(`
SIGN_IN = Reply(b'<h1>Shelf</h1><input name="reader"><input name="pin" type="password">', headers={"Content-Type": "text/html"})
def handle(request):
	if request.headers["Cookie"]:
		time.sleep(KNOB)
		return Reply(BOOKS)
	return {"/": SIGN_IN}.get(request.path, Reply(b"", 302, {"Location": "/"}))
`, "0.005", "0.05").expect(t, report.Inconclusive, "asks for a login", "auth:")
}

func TestHeavyDroppedReadsAreARegression(t *testing.T) {
	t.Parallel()
	result := knob(`
replies = itertools.cycle([Reply(BOOKS)] * 9 + [KNOB])
def handle(request):
	time.sleep(0.005)
	return next(replies)
`, "Reply(BOOKS)", "None").expect(t, report.Regression)
	if row := result.Endpoints[0]; row.Head.ErrorRate < 0.06 || row.Head.ErrorRate > 0.16 {
		t.Errorf("head's error rate is %v, want about a tenth: %s", row.Head.ErrorRate, row.Finding)
	}
}

// Only a client that offers compression, and does not return the cookie, meets the slow part.
func TestHeavyWhatARealClientMeets(t *testing.T) {
	t.Parallel()
	knob(`
def handle(request):
	if request.headers["Cookie"]:
		return Reply({"error": "no CSRF token"}, 403)
	if request.path == "/books" and request.headers["Host"] != "library.test":
		return Reply({"error": "host not allowed"}, 400)
	packs = "gzip" in str(request.headers["Accept-Encoding"])
	time.sleep(0.005 + packs * KNOB)
	packed = Reply(gzip.compress(b'{"shelved": 25}'), headers={"Content-Encoding": "gzip", "Set-Cookie": "session=made-up; Path=/"})
	return packed if packs else Reply({"shelved": 25})
`, "0.005", "0.1").with("openapi.yaml", spec("POST /books")).
		with(config.FileName, coarse+"auth: {basic: {username: demo, password: made-up-word}, headers: {Host: library.test}}\n").
		expect(t, report.Regression, "curl --globoff --compressed -X 'POST'")
}

func TestHeavyStreamsAreLeftOut(t *testing.T) {
	t.Parallel()
	result := knob(`
def handle(request):
	if request.path not in ("/news", "/flood", "/export"):
		time.sleep(0.02)
		return Reply(BOOKS)
	request.send_response(200)
	request.end_headers()
	request.wfile.flush()
	lines, pause = (1, KNOB) if request.path == "/news" else (100_000, 0)
	for tick in itertools.count():
		request.connection.sendall(b"data: tick %8d\n\n" % tick * lines)
		time.sleep(pause)
`, "0.2", "0.21").with("openapi.yaml", spec("GET /books", "GET /news", "GET /flood", "POST /export")).
		with(config.FileName, coarse+"load: {timeout: 3s}\nendpoints: {always: [GET /books, GET /news, GET /flood, POST /export]}\n").
		expect(t, report.Pass)
	if got := fmt.Sprint(result.LeftOut); len(result.Endpoints) != 1 || strings.Count(got, "it is a stream") != 3 {
		t.Errorf("measured %d endpoints, and left out %s", len(result.Endpoints), got)
	}
}

func TestHeavyAnUnseenBacklogIsSaidNotToBeTimed(t *testing.T) {
	t.Parallel()
	knob(`
class Exporter(threading.Thread):
	delays = queue.SimpleQueue()
	def run(self):
		for delay in iter(self.delays.get, None):
			time.sleep(delay)
Exporter(daemon=True).start()
def handle(request):
	time.sleep(0.02)
	if request.command == "POST":
		Exporter.delays.put(KNOB)
	return Reply({"state": "queued"}, 202 if request.command == "POST" else 200)
`, "0.001", "0.5").with("openapi.yaml", spec("POST /exports")).
		expect(t, report.Pass, "only the acceptance was timed")
}

// The work is in a process of its own, so that it holds no request up.
func TestHeavyABacklogThatUsesTheCPUIsARegression(t *testing.T) {
	t.Parallel()
	knob(`
import multiprocessing
jobs = multiprocessing.get_context("fork").Queue()
def work():
	while jobs.get():
		until = time.process_time() + KNOB
		while time.process_time() < until:
			pass
multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
def handle(request):
	time.sleep(0.02)
	if request.command == "POST":
		jobs.put(1)
	return Reply({"state": "queued"}, 202 if request.command == "POST" else 200)
`, "0.0002", "0.1").with("openapi.yaml", spec("POST /exports")).expect(t, report.Regression, "keeps head computing after its 202")
}
