// Package sourcetest is the suite that every Source must pass, with the traffic to load it with.
package sourcetest

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
)

// Secret is for planting in a source's data, and for its redactor to know.
const Secret = "pl4nted-s3cret-value"

// Case is a source that holds something for the query's window.
type Case struct {
	Source source.Source
	Query  source.Query
	// HoldsRequests says that it was loaded with Requests, and so must count them exactly.
	HoldsRequests bool
}

// Run checks what callers rely on, and returns the reading for the source's own checks.
func Run(t *testing.T, c Case) source.Reading {
	t.Helper()
	q := c.Query
	var err error
	if q.Identity, err = c.Source.Preflight(t.Context(), q); err != nil || c.Source.Name() == "" {
		t.Fatalf("preflight of %q: %v", c.Source.Name(), err)
	}
	reading, err := c.Source.Read(t.Context(), q)
	if err != nil {
		t.Fatalf("reading: %v", err)
	}
	if len(reading.Findings) == 0 && (reading.Traffic == nil || reading.Traffic.Total().Requests == 0) {
		t.Error("the reading is empty")
	}
	checkText(t, c.Source.Name(), q.Identity, reading)
	if c.HoldsRequests {
		checkCounts(t, reading.Traffic)
	}

	again, err := c.Source.Read(t.Context(), q)
	if diff := cmp.Diff(reading, again); err != nil || diff != "" {
		t.Errorf("a second reading differs (%v):\n%s", err, diff)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Source.Read(cancelled, q); err == nil {
		t.Error("it read on after its context had ended")
	}
	if c.HoldsRequests {
		q.Start, q.End = q.Start.Add(-3*time.Hour), q.End.Add(-3*time.Hour)
		if early, err := c.Source.Read(t.Context(), q); err != nil || early.Traffic != nil && early.Traffic.Total().Requests > 0 {
			t.Errorf("an earlier window gives %+v, %v", early.Traffic, err)
		}
	}
	return reading
}

func checkText(t *testing.T, name string, identity source.Identity, reading source.Reading) {
	t.Helper()
	// This also fails for NaN and infinity, which the journal could not store.
	encoded, err := json.Marshal(struct {
		source.Identity
		source.Reading
	}{identity, reading})
	if err != nil || strings.Contains(string(encoded), Secret[:12]) || len(encoded) > 128<<10 {
		t.Errorf("the reading is not fit for the journal (%v): %.2000s", err, encoded)
	}
	for _, f := range reading.Findings {
		if f.ID != "" || f.Source != name || f.Kind == "" || f.Text == "" || len(f.Text) > 2000 || strings.Contains(f.Text, "\n") {
			t.Errorf("malformed finding: %+v", f)
		}
	}
}

func checkCounts(t *testing.T, traffic *source.Traffic) {
	t.Helper()
	if traffic == nil {
		t.Fatal("it counted no requests")
	}
	for _, want := range []struct {
		side, endpoint string
		source.Tally
	}{
		{source.Base, "", source.Tally{Requests: 80, ClientErrors: 4, P95: 10}},
		{source.Head, "", source.Tally{Requests: 80, ServerErrors: 20, ClientErrors: 4, P95: 80}},
		{source.Base, "POST /orders", source.Tally{Requests: 40, P95: 10}},
		{source.Head, "POST /orders", source.Tally{Requests: 40, ServerErrors: 20, P95: 80}},
		{source.Head, "GET /orders/{id}", source.Tally{Requests: 40, ClientErrors: 4, P95: 10}},
	} {
		got := traffic.Of(want.side).Total
		if want.endpoint != "" {
			got = traffic.Of(want.side).Endpoints[want.endpoint]
		}
		// A histogram knows a percentile only to within its bucket.
		if math.Abs(got.P95-want.P95) < want.P95/4 {
			got.P95 = want.P95
		}
		if got != want.Tally {
			t.Errorf("%s %s = %+v, want %+v", want.side, want.endpoint, got, want.Tally)
		}
	}
	var inTimeline source.Tally
	for _, point := range traffic.Of(source.Head).Timeline {
		inTimeline.Requests += point.Requests
		inTimeline.ServerErrors += point.ServerErrors
	}
	if inTimeline != (source.Tally{Requests: 80, ServerErrors: 20}) {
		t.Errorf("head's timeline adds up to %+v", inTimeline)
	}
}
