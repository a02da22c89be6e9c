//go:build heavy

package cases

import (
	"fmt"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

func TestHeavyRecordedTrafficAloneFindsASlowerFilter(t *testing.T) {
	filtering := func(ms int) string {
		return app(fmt.Sprintf(`
def handle(request):
	if not request.path.startswith("/books"):
		return Reply({}, status=404)
	time.sleep((%d if "genre=noir" in request.path else 5) / 1000)
	return Reply([{"id": 1}])
`, ms))
	}
	change{
		base: files{
			"app.py": filtering(5), "openapi.yaml": "", config.FileName: "service: {start: python3 server.py}\ntraffic: books.http\n",
			"books.http": "GET https://shop.example.com/books?genre=noir&token=hunter22\n",
		},
		// A pull request cannot take the request out of its own gate.
		head: files{"app.py": filtering(100), "books.http": "GET /books\n"},
	}.expect(t, report.Regression, "GET /books?genre=noir is")
}
