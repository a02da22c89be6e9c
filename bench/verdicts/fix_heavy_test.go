//go:build heavy

package main

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/bench/zoo"
	"github.com/loadgate/loadgate/report"
)

// A dropped index on SQLite goes through the real server, in the tests of internal/app.
func TestHeavyAMissingIndexGetsAMeasuredFixWithNoModel(t *testing.T) {
	b, err := newBench(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	for name, sql := range map[string]string{
		"sqlalchemy-dropped-index": `CREATE INDEX CONCURRENTLY "comments_by_ticket" ON comments (ticket_id);`,
		"sequelize-dropped-index":  "CREATE INDEX `comments_by_ticket` ON `comments` (`ticket_id`) ALGORITHM=INPLACE LOCK=NONE;",
		"django-defeated-index":    `ON "desk_comment" ((ABS("ticket_id")));`,
	} {
		t.Run(name, func(t *testing.T) {
			c, err := zoo.Named(name)
			if err != nil {
				t.Fatal(err)
			}
			r, err := b.run(t.Context(), job{subject: c.Coarse()})
			fix := r.Report.Fix
			if err != nil || !alarmed(r) || !fix.Offered() || !strings.Contains(fix.SQL, sql) || strings.Count(fix.SQL, "CREATE") != 1 || fix.Unmended > 0 {
				t.Fatalf("%s: %v\n%s", r, err, r.Report.Text())
			}
			for _, e := range fix.Endpoints {
				if e.Verdict != report.Pass || e.Fixed.Requests == 0 {
					t.Errorf("with the fix, %s %s", e.Path, e.Finding)
				}
			}
			if len(fix.Writes) != 1 || fix.Writes[0].Path != "/tickets/{id}/comments" || fix.Writes[0].With.P50 == 0 || fix.Writes[0].Without.P50 == 0 {
				t.Errorf("the cost to writes is %+v", fix.Writes)
			}
		})
	}
}
