//go:build heavy

package cases

import (
	"fmt"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// shelves is a spec with GET /shelves/0, GET /shelves/1 and so on.
func shelves(count int) string {
	var operations []string
	for n := range count {
		operations = append(operations, fmt.Sprint("GET /shelves/", n))
	}
	return spec(operations...)
}

func verdicts(result report.Report) map[report.Verdict]int {
	counts := map[report.Verdict]int{}
	for _, e := range result.Endpoints {
		counts[e.Verdict]++
	}
	return counts
}

func TestHeavyAReaderThatNowHoldsTheWritersLockFails(t *testing.T) {
	source := func(read string) string {
		return app(`
import threading
writing, counting, readers = threading.Lock(), threading.Lock(), 0

class Reading:
	def __enter__(self):
		global readers
		with counting:
			readers += 1
			if readers == 1:
				writing.acquire()

	def __exit__(self, *_):
		global readers
		with counting:
			readers -= 1
			if readers == 0:
				writing.release()

def handle(request):
	if request.command == "POST":
		with writing:
			return Reply({"id": 1})
	with Reading():
		books = [{"id": 1}]
` + read + `
	return Reply(books)
`)
	}
	change{
		base: files{"app.py": source("\ttime.sleep(0.05)"), "openapi.yaml": spec("GET /books", "POST /books"), config.FileName: coarse},
		head: files{"app.py": source("\t\ttime.sleep(0.05)")},
	}.expect(t, report.Regression, "POST /books is", "when `GET /books` is under load too")
}

func TestHeavyAnEndpointThatStallsHeadCostsTheOthersNothing(t *testing.T) {
	source := func(stall string) string {
		return app(`
import threading
lock, inside = threading.Lock(), set()

def handle(request):
	with lock:
		inside.add(request)
		` + stall + `
	time.sleep(0.02)
	inside.discard(request)
	return Reply([{"id": 1}])
`)
	}
	result := change{
		base: files{"app.py": source("pass"), "openapi.yaml": shelves(10), config.FileName: coarse + "load: {timeout: 2s}\n"},
		// It takes several requests at once, so validation does not meet it.
		head: files{"app.py": source(`time.sleep(600 * (request.path == "/shelves/3" and len(inside) > 4))`)},
	}.expect(t, report.Regression, "GET /shelves/3 stalls head")
	if counts := verdicts(result); counts[report.Pass] != 9 {
		t.Errorf("the verdicts are %v:\n%s", counts, result.Text())
	}
}

func TestHeavyEndpointsLeftOutForTimeAreNoPass(t *testing.T) {
	result := change{
		base: files{"app.py": waiting(20), "openapi.yaml": shelves(40), config.FileName: coarse + "load: {max_duration: 1s}\n"},
		head: files{"app.py": waiting(21)},
	}.expect(t, report.Inconclusive, "out of time")
	if len(result.Endpoints) != 40 || result.CausedByHead {
		t.Errorf("%d rows, caused by head: %v", len(result.Endpoints), result.CausedByHead)
	}
}

func TestHeavySlowerMissesOfACacheByIDFail(t *testing.T) {
	const byID = `  /books/{id}: {get: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], responses: {200: {description: ok}}}}`
	knob(`
cache = set()
def handle(request):
	if request.path.startswith("/books/") and request.path not in cache:
		time.sleep(KNOB)
		cache.add(request.path)
	time.sleep(0.01)
	return Reply(BOOKS if request.path == "/books" else BOOKS[1])
`, "0.01", "0.5").with("openapi.yaml", spec("GET /books")+byID).expect(t, report.Regression, "GET /books/{id} is")
}
