//go:build heavy

package main

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/bench/zoo"
)

// With no seed, a fault on each database is found by its counts, which no noise can change.
func TestHeavyFaultsAreFoundWithNoSeed(t *testing.T) {
	b, err := newBench(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	for name, cause := range map[string]string{
		"sqlalchemy-query-per-row": "runs 3 queries on base; 2 + 1 for each row on head",
		"sequelize-dropped-index":  "for want of an index on `comments (ticket_id)`",
		"django-paging":            "in the application",
	} {
		c, err := zoo.Named(name)
		if err != nil {
			t.Fatal(err)
		}
		r, err := b.run(t.Context(), job{subject: c.Briefly()})
		if err != nil || !alarmed(r) || !rightCause(r) || !strings.Contains(r.Report.Cause, cause) || r.Report.Endpoints[0].MeasuredOn == "" {
			t.Errorf("%s: %v\n%s", r, err, r.Report.Text())
		}
	}
}
