package state

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/report"
)

// UsesOf groups edges by their endpoints, in the order in which those first come.
func UsesOf(edges []usage.Edge) []report.Uses {
	var all []report.Uses
	places := map[usage.Caller]int{}
	for _, e := range edges {
		caller := usage.CallerOf(e.Service, e.Endpoint)
		if _, known := places[caller]; !known {
			places[caller], all = len(all), append(all, report.Uses{Service: e.Service, Method: e.Method, Path: e.Path})
		}
		u := &all[places[caller]]
		names := map[usage.Kind]*[]string{usage.Reads: &u.Reads, usage.Writes: &u.Writes, usage.Needs: &u.Needs, usage.Calls: &u.Calls}[e.Kind]
		if names != nil && !slices.Contains(*names, e.Name) {
			*names = append(*names, e.Name)
		}
	}
	return all
}

// addUses gives the report what its endpoints use, and makes a sweep's report that of a sweep.
func (r *Run) addUses(rep *report.Report) {
	if rep.Uses, rep.Sweep = r.Uses, r.Sweep; r.Sweep != nil && r.Base != "" {
		rep.Command = fmt.Sprintf("loadgate sweep --since %.12s --head %.12s", r.Base, r.Head)
	}
}
