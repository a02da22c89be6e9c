package measure

import (
	"testing"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/report"
)

func TestACrashAndALeakGiveTheirSizes(t *testing.T) {
	var m measurement
	m.leak = &stats.MemoryTrend{PerRequest: 4096}
	m.result = Result{Death: &Death{Side: headSide}, Sent: Sent{Head: Tally{Requests: 500, Failures: 20}}}
	var row report.Endpoint
	if m.blameProcess(new(trial), &row); row.Class != report.Crash || row.CrashedAfter != 480 || row.Leak != 4096 {
		t.Errorf("the row is %+v", row)
	}
}
