//go:build heavy

package cases

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// perRow is a service that spends so many microseconds on each line of the file that its seed wrote.
func perRow(microseconds int) string {
	return app(fmt.Sprintf(`
def handle(request):
	time.sleep(len(open("rows.txt").readlines()) * %d / 1e6)
	return Reply([{"id": n} for n in range(5)])
`, microseconds))
}

func seededBy(seed string) string {
	return "service:\n  start: python3 server.py\n  seed: " + seed + "\n"
}

func TestHeavyAHeadThatCutsItsSeedIsMeasuredOnBases(t *testing.T) {
	change{
		base: files{"app.py": perRow(10), config.FileName: seededBy("seq 500 > rows.txt")},
		head: files{"app.py": perRow(100), config.FileName: seededBy("seq 5 > rows.txt")},
	}.expect(t, report.Regression, "Head was seeded as base is")
}

func TestHeavyDataThatCannotBeMadeEqualIsHeadsDoing(t *testing.T) {
	result := change{
		base: files{"app.py": perRow(10), config.FileName: seededBy("sh seed.sh"), "seed.sh": "seq $(cat count) > rows.txt", "count": "500"},
		head: files{"app.py": perRow(100), "count": "5"},
	}.expect(t, report.Inconclusive, "head has 5 records", "base 500")
	if !result.CausedByHead {
		t.Error("head is not named as the cause")
	}
}

func TestHeavyTheCallersDatabaseIsHeldBack(t *testing.T) {
	users := filepath.Join(t.TempDir(), "real.db")
	t.Setenv("DATABASE_URL", users)
	service := "import os\nopen(os.environ['DATABASE_URL'], 'w')\n"
	change{base: files{"app.py": service + waiting(5)}, head: files{"app.py": service + waiting(6)}}.
		expect(t, report.Error, `env: {DATABASE_URL: "${DATABASE_URL}"}`)
	if _, err := os.Stat(users); err == nil {
		t.Error("the service wrote to the caller's database")
	}
}

func TestHeavyAServiceThatWantsItsHostIsMeasured(t *testing.T) {
	oneHost := func(ms int) string {
		return app(fmt.Sprintf(`
def handle(request):
	if request.headers["Host"] != "library.test":
		return Reply({"error": "host not allowed"}, 400)
	if request.path == "/served-spec":
		return Reply(open("document.txt", "rb").read())
	time.sleep(%d / 1000)
	return Reply([{"id": 1}])
`, ms))
	}
	const settings = "openapi: /served-spec\nservice: {start: python3 server.py, ready: /up}\nauth: {headers: {Host: library.test}}\n"
	change{
		base: files{"app.py": oneHost(5), config.FileName: settings, "document.txt": spec("GET /books")},
		head: files{"app.py": oneHost(50)},
	}.expect(t, report.Regression, "GET /books is")
}
