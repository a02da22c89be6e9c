//go:build heavy

package cases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

const specStart = "openapi: 3.0.3\ninfo: {title: shelf, version: '1'}\n"

func TestHeavyASlowerSearchBehindACacheFails(t *testing.T) {
	searching := func(ms int) string {
		return app(fmt.Sprintf(`
import functools

@functools.lru_cache(1000)
def search(path):
	time.sleep(%d / 1000)
	return [{"id": 1, "title": "Emma"}]

def handle(request):
	time.sleep(0.005)
	return Reply(search(request.path))
`, ms))
	}
	change{
		base: files{"app.py": searching(5), "openapi.yaml": specStart + "paths: {/search: {get: {parameters: [{name: q, in: query, required: true}]}}}"},
		head: files{"app.py": searching(100)},
	}.expect(t, report.Regression, "GET /search")
}

func TestHeavyAHeadThatIsSlowerOnlyOnALargePageFails(t *testing.T) {
	paging := func(msEach float64) string {
		return app(fmt.Sprintf(`
def handle(request):
	size = min(int(request.path.partition("limit=")[2] or 10), 50)
	time.sleep(0.005 + (size - 10) * %g / 1000)
	return Reply([{"id": n} for n in range(size)])
`, msEach))
	}
	change{
		base: files{"app.py": paging(0), "openapi.yaml": specStart + "paths: {/books: {get: {parameters: [{name: limit, in: query, schema: {maximum: 50}}]}}}"},
		head: files{"app.py": paging(2)},
	}.expect(t, report.Regression, "limit=50")
}

func TestHeavyAnEndpointThatStallsBothSidesDoesNotHideARegression(t *testing.T) {
	stalling := func(ms int) string {
		return app(fmt.Sprintf(`
import threading
door = threading.Lock()

def handle(request):
	with door:
		if request.path == "/audit":
			time.sleep(600)
	time.sleep(%d / 1000)
	return Reply([{"id": 1}])
`, ms))
	}
	change{
		base: files{"app.py": stalling(5), "openapi.yaml": spec("GET /audit", "GET /books"), config.FileName: "service: {start: python3 server.py}\nload: {timeout: 2s}\n"},
		head: files{"app.py": stalling(100)},
	}.expect(t, report.Regression, "GET /books is", "base then stopped answering")
}

func TestHeavyOperationsWithSideEffectsAreListedAndNeverSent(t *testing.T) {
	// It ends at any write, which would be a crash.
	fragile := app(`
import os

def handle(request):
	if request.command == "POST":
		os._exit(1)
	time.sleep(0.005)
	return Reply([{"id": 1}])
`)
	result := change{
		base: files{"app.py": fragile, "openapi.yaml": spec("GET /books", "POST /admin/shutdown", "POST /backups/{name}/restore", "POST /books/scrape", "POST /mail/send")},
		head: files{"app.py": strings.Replace(fragile, "0.005", "0.05", 1)},
	}.expect(t, report.Regression, "GET /books is")
	if len(result.LeftOut) != 4 || len(result.Endpoints) != 1 || result.Endpoints[0].Head.ErrorRate != 0 {
		t.Errorf("left out %+v, and measured %+v", result.LeftOut, result.Endpoints)
	}
}

func TestHeavyAServiceCanFetchTheURLsThatItIsGiven(t *testing.T) {
	fetching := func(ms int) string {
		return app(fmt.Sprintf(`
import json, urllib.request

def handle(request):
	if request.command != "POST":
		return Reply([])
	url = json.loads(request.body)["url"]
	if not url.startswith("http://127.0.0.1:"):
		return Reply({"error": "it would be fetched from " + url}, 422)
	page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
	time.sleep(%d / 1000)
	return Reply({"size": len(page)})
`, ms))
	}
	const bookmarks = "paths: {/bookmarks: {post: {requestBody: {content: {application/json: {example: {url: 'https://wiki.acme.test/page'}}}}}}}"
	change{base: files{"app.py": fetching(5), "openapi.yaml": specStart + bookmarks}, head: files{"app.py": fetching(100)}}.expect(t, report.Regression, "POST /bookmarks is")
}
