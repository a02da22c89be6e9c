//go:build heavy

package cases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// racks serves GET /rack/NAME for any name. The one called locked is refused, and head can slow another.
func racks(slow string) string {
	return app(fmt.Sprintf(`
def handle(request):
	if request.path == "/rack/locked":
		return Reply({"error": "not yours"}, 403)
	time.sleep(0.1 if request.path == %q else 0.01)
	return Reply([{"id": 1, "title": request.path}])
`, "/rack/"+slow))
}

func racksSpec(count int) string {
	operations := []string{"GET /rack/locked"}
	for n := range count {
		operations = append(operations, fmt.Sprint("GET /rack/s", n))
	}
	return spec(operations...)
}

func TestHeavyADependencyBumpPassesThoughBaseRefusesAnEndpoint(t *testing.T) {
	base := files{
		"app.py": racks(""), "openapi.yaml": racksSpec(6), "requirements.txt": "left-pad==1.0\n",
		config.FileName: "service: {start: python3 server.py}\nthresholds: {latency: 50%, tail: 200%}\n",
	}
	change{base: base, head: files{"requirements.txt": "left-pad==1.1\n"}}.expect(t, report.Pass, "Pass on 6 endpoints", "GET /rack/locked base refuses it too")
}

func TestHeavyTheLastOfManyEndpointsIsMeasured(t *testing.T) {
	base := files{
		"app.py": racks(""), "openapi.yaml": racksSpec(20),
		config.FileName: "service: {start: python3 server.py}\nthresholds: {latency: 50%, tail: 200%}\n",
	}
	change{base: base, head: files{"app.py": racks("s9")}}.expect(t, report.Regression, "Regression: GET /rack/s9 is", "1 regressed")
}

func TestHeavyAnOperationThatLeavesTheSpecCountsWhileItIsServed(t *testing.T) {
	base := files{"app.py": racks(""), "openapi.yaml": spec("GET /rack/s0", "GET /rack/s1"), config.FileName: coarse}
	hidden := files{"app.py": racks("s1"), "openapi.yaml": spec("GET /rack/s0")}
	change{base: base, head: hidden}.expect(t, report.Regression, "GET /rack/s1 is")
	removed := files{"app.py": strings.Replace(racks(""), "locked", "s1", 1), "openapi.yaml": spec("GET /rack/s0")}
	change{base: base, head: removed}.expect(t, report.Pass, "GET /rack/s1 the change removes it")
}
