package webtest

import (
	"fmt"
	"time"

	"github.com/loadgate/loadgate/report"
)

// MakeSweep turns a report into a sweep's, with that many endpoints on its map beside its own first.
func MakeSweep(r *report.Report, endpoints int) {
	r.Sweep = &report.Sweep{
		Mapped: endpoints + 1, Complete: true, Since: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC),
		Merged: []report.Merge{{PullRequest: 41, Title: "Name each <blink> item"}, {Commit: "1a2b3c4d5e", Title: "Mend a typing mistake"}},
	}
	for i := range endpoints {
		u := report.Uses{Method: "GET", Path: fmt.Sprintf("/api/organisations/{organisation}/things-%d/{id}", i), Reads: []string{"users"}}
		if table := fmt.Sprint("things_by_customer_and_region_", i/5); i%5 == 0 {
			u.Method, u.Writes = "PUT", []string{table}
		} else {
			u.Reads = append(u.Reads, table)
		}
		if i%30 == 0 {
			u.Needs, u.Calls = []string{"redis"}, []string{"mail.invalid"}
		}
		r.Uses = append(r.Uses, u)
	}
	first := r.Endpoints[0]
	r.Uses = append(r.Uses, report.Uses{Service: first.Service, Method: first.Method, Path: first.Path, Reads: []string{"users", "<blink>"}, Needs: []string{"redis"}})
}
