//go:build heavy

package cases

import (
	"fmt"
	"testing"

	"github.com/loadgate/loadgate/report"
)

// waiting is a service whose every request takes so many milliseconds.
func waiting(ms int) string {
	return app(fmt.Sprintf(`
def handle(request):
	time.sleep(%d / 1000)
	return Reply([{"id": n, "title": f"book {n}"} for n in range(25)])
`, ms))
}

func TestHeavyASlowerHeadFails(t *testing.T) {
	change{base: files{"app.py": waiting(5)}, head: files{"app.py": waiting(50)}}.expect(t, report.Regression, "GET /books is")
}
