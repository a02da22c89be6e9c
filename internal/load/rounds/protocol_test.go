package rounds

import (
	"math"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/text/redact"
)

// FuzzReadResult checks that whatever k6 hands in is refused, or makes a round that adds up.
func FuzzReadResult(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"shortfalls":{"head":{"problem":"on head, its set-up request got no answer in time","stalled":true}}}`,
		`{"latencies":[5120,1],"resent":[9000],"failures":[0,503],"timedOut":1,"failed":{"status":503,"body":"busy"}}`,
		`{"kept":[{"serial":3,"status":200,"body":"[]","dropped":7,"request":{"method":"GET","target":"/books"}}]}`,
		`{"kept":[{"dropped":-7}]}`,
		`{"latencies":[0]}`, `{"latencies":[null]}`, `{"latencies":[-1]}`, `{"latencies":[1e400]}`, `{"timedOut":2}`, `{"latencies":[1`, `null`, ``,
	} {
		f.Add(seed)
	}
	b := &bout{player: &Player{options: Options{Redactor: redact.New()}}}
	f.Fuzz(func(t *testing.T, text string) {
		handedIn, err := readResult(strings.NewReader(text))
		if err != nil {
			return
		}
		var round Round
		b.add(&round, handedIn)
		for _, ms := range round.Latencies {
			if logarithm := math.Log(ms); math.IsInf(logarithm, 0) || math.IsNaN(logarithm) {
				t.Errorf("a latency of %v ms was taken", ms)
			}
		}
		if round.TimedOut > len(round.Failures) {
			t.Errorf("%d of %d failures timed out", round.TimedOut, len(round.Failures))
		}
		for _, reply := range handedIn.Kept {
			if reply.Dropped < 0 {
				t.Errorf("a reply of %d bytes was taken", reply.Size())
			}
		}
	})
}
