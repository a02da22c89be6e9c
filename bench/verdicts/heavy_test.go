//go:build heavy

package main

import (
	"testing"

	"github.com/loadgate/loadgate/bench/zoo"
	"github.com/loadgate/loadgate/report"
)

// The built program judges faults that no noise can hide, and a harmless change, in the zoo's
// languages. How often it is right about the finer ones is for the benchmark to say.
func TestHeavyGrossFaultsAreFound(t *testing.T) {
	b, err := newBench(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	for _, name := range []string{"node-crash", "go-throttling", "python-gateway-timeouts", "node-leak", "python-new-lock", "go-random-replies"} {
		c, err := zoo.Named(name)
		if err != nil {
			t.Fatal(err)
		}
		r, err := b.run(t.Context(), job{subject: c.Coarse()})
		// The cause of a slowdown is read from timings, which a busy machine blurs.
		if err != nil || !right(r) || c.Class != report.Latency && !rightCause(r) {
			t.Errorf("%s: %v\n%s", r, err, r.Report.Text())
		}
	}
}
