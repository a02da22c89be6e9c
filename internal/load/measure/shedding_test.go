package measure

import (
	"testing"
	"time"
)

func TestASpellOfSheddingLoadRaisesNoAlarmUnlessItLastsOrRecurs(t *testing.T) {
	for name, c := range map[string]struct {
		length time.Duration
		every  int
		want   string
	}{
		"once":            {time.Second, 1 << 30, ""},
		"for good":        {time.Hour, 1 << 30, "/0 regression errors;"},
		"again and again": {time.Second, 500, "/0 regression errors;"},
	} {
		s := newSimulator(1, calm, 5)
		var until time.Time
		s.head.handle = func(p *simulatedProcess, r *request) {
			if p.total%c.every == 450 && time.Now().After(until) {
				until = time.Now().Add(c.length)
			}
			if time.Now().Before(until) {
				r.status = 503
			}
		}
		if result := s.run(t); unpassed(result) != c.want || c.want == "" && len(result.Notes) != 1 {
			t.Errorf("%s: %q, with the notes %q", name, unpassed(result), result.Notes)
		}
	}
}
