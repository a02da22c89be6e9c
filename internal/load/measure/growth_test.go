package measure

import (
	"strings"
	"testing"
)

func TestAWriteIsWatchedUntilSlowGrowthCanShow(t *testing.T) {
	const runs = 20
	found := 0
	for seed := range uint64(runs) {
		s := newSimulator(seed, calm, 8, 6, 4)
		s.Operations[0].Method = "POST"
		s.head.handle = func(p *simulatedProcess, r *request) {
			if r.operation == 0 {
				r.ms *= 1 + float64(p.served[0])/12000
			}
		}
		if strings.Contains(unpassed(s.run(t)), "/0 regression") {
			found++
		}
	}
	if found < runs*9/10 {
		t.Errorf("growth was found in %d of %d runs", found, runs)
	}
}
