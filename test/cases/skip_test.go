//go:build heavy

package cases

import (
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

var startedByScript = files{
	config.FileName: "service: {start: sh ops/go.sh}\n",
	"ops/go.sh":     "WAIT=0.005 exec python3 server.py\n",
	"app.py": app(`
import os
def handle(request):
	time.sleep(float(os.environ["WAIT"]))
	return Reply([{"id": 1}])
`),
}

func TestHeavyAStartScriptThatSlowsRequestsFails(t *testing.T) {
	change{base: startedByScript, head: files{"ops/go.sh": "WAIT=0.05 exec python3 server.py\n"}}.expect(t, report.Regression, "GET /books is")
}

func TestHeavyAHandlerInAPackageNamedTestsIsMeasured(t *testing.T) {
	base := files{"app.py": "from tests.exams import handle\n", "tests/exams.py": waiting(5)}
	change{base: base, head: files{"tests/exams.py": waiting(50)}}.expect(t, report.Regression, "GET /books is")
}

func TestHeavyAReadmeAndAUnitTestAreSkipped(t *testing.T) {
	change{base: startedByScript, head: files{"README.md": "# Shelf\n", "tests/test_app.py": "import app\n"}}.expect(t, report.Skipped)
}
