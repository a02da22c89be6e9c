package calllog

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/text/redact"
)

func TestCallsAreRedactedBeforeTheyAreCut(t *testing.T) {
	const secret = "hunter2-hunter2"
	log := New(redact.New(secret), []Call{{Target: "earlier"}})
	Record(log.Attach(t.Context()), Call{Request: strings.Repeat(" ", mostText-8) + secret, Error: secret})
	Record(t.Context(), Call{Target: "of no run"})
	calls := log.Calls()
	if len(calls) != 2 || strings.Contains(calls[1].Request+calls[1].Error, "hunter") {
		t.Errorf("%d calls, the last ending in %q", len(calls), strings.TrimSpace(calls[1].Request+calls[1].Error))
	}
}

func TestAFullLogStillRecordsEachCall(t *testing.T) {
	const count = 20
	log := New(redact.New(), nil)
	for range count {
		Record(log.Attach(t.Context()), Call{Reply: strings.Repeat("é ", mostText/2)})
	}
	size := 0
	for _, call := range log.Calls() {
		size += len(call.Reply)
	}
	if len(log.Calls()) != count || size > mostInAll+count*2*leastText {
		t.Errorf("%d calls in %d bytes", len(log.Calls()), size)
	}
}
