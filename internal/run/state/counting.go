package state

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

// Counting is what a service's databases showed of its requests.
type Counting struct {
	// Counts is nil when the sides have no database that the run made.
	Counts *counters.Result `json:"counts,omitempty"`
	// UnusedServer is "Postgres" or "MySQL" when the service never used the one made for it.
	UnusedServer string `json:"unused_server,omitempty"`
	// Brief says that the counts have failed the run, and that the timing was cut short for it.
	Brief bool `json:"brief,omitempty"`
}

// ApplyCounts adds to the timing's result what only the counts can tell.
func (s *Service) ApplyCounts() {
	if s.Result == nil {
		return
	}
	s.addSetAside()
	for i := range s.Result.Endpoints {
		row := &s.Result.Endpoints[i]
		found := s.Counts.Of(row.Operation)
		row.MeasuredOn = found.MeasuredOn
		switch {
		// Growth in time is often a slow spell, and is not measured again where the counts have a fault.
		case found.Fault != nil && (row.Verdict != report.Regression || row.Class == report.Growth):
			row.Verdict, row.Class, row.Finding = report.Regression, report.Scaling, found.Fault.Clause
			row.Improved, row.CausedByHead, row.Obstacle = false, false, ""
		case isModestSlowdown(row) && s.eases(row.Endpoint):
			row.Class = ""
			doubt(row, "pays off on more data", row.Finding+" on this data, but does far less of the work that grows with the data, so it may be the faster on more")
		case row.Verdict == report.Inconclusive && s.Brief && !row.CausedByHead && (row.Obstacle == "too noisy" || row.Obstacle == "out of time"):
			doubt(row, report.Unreached, "was timed too briefly to call: "+setAside)
		case row.Verdict != report.Pass:
		case s.UnusedServer != "":
			doubt(row, "database never used", fmt.Sprintf(
				"was measured without its database: the service never used the %s made for it; have it read `$DATABASE_URL`, through `service.env` if it goes by another name", s.UnusedServer))
		case s.Counts != nil && s.Counts.Problem != "" && !row.New:
			doubt(row, "queries not counted", "was no slower, but work that grows with the data would not have shown, since its queries could not be counted")
		case found.Missed && (found.Differs || s.touchesQuery(row.Endpoint, found)):
			doubt(row, "queries not counted", "has a changed query, whose work could not be counted: too many of its requests failed or timed out")
		case found.NearlyEmpty && s.touchesQuery(row.Endpoint, found):
			doubt(row, "nearly empty tables", fmt.Sprintf(
				"has a changed query, and was measured on only %s, where a slow one would not show; a `service.seed` that adds rows would settle it", found.MeasuredOn))
		}
	}
	if losses := s.Counts.Losses(); losses != "" {
		s.Result.Notes = append(s.Result.Notes, "Head "+losses+".")
	}
	if s.Counts != nil && s.Counts.Problem != "" {
		s.Result.Notes = append(s.Result.Notes, "Queries were not counted: "+s.Counts.Problem+".")
	} else if s.Counts != nil && s.Counts.Unseen && slices.ContainsFunc(s.Picks, func(p Pick) bool { return p.TouchesQuery }) {
		s.Result.Notes = append(s.Result.Notes, "Queries were timed but not counted: loadgate saw none reach SQLite, which it can watch in Python, in Node, and in Go that `service.build` compiles.")
	}
}

// eases looks at all of an endpoint's requests: a page as large as the table hides the limit that head added.
func (s *Service) eases(e report.Endpoint) bool {
	return slices.ContainsFunc(s.Result.Endpoints, func(row measure.Measured) bool {
		return row.Method == e.Method && row.Path == e.Path && s.Counts.Of(row.Operation).Eased
	})
}

// isModestSlowdown is what a fixed cost, such as a second query and the work of joining its rows, can explain.
func isModestSlowdown(row *measure.Measured) bool {
	const twiceAsSlow = 1
	return row.Verdict == report.Regression && row.Class == report.Latency && len(row.Alongside) == 0 &&
		row.Latency != nil && row.Latency.Low > 0 && row.Latency.Estimate < twiceAsSlow && (row.Tail == nil || row.Tail.Low < twiceAsSlow)
}

func doubt(row *measure.Measured, obstacle, finding string) {
	row.Verdict, row.Obstacle, row.Finding, row.Improved = report.Inconclusive, obstacle, finding, false
}

// touchesQuery reports whether the change alters a query of the endpoint, or takes an index from a table that it uses.
func (s *Service) touchesQuery(row report.Endpoint, found counters.Finding) bool {
	return slices.ContainsFunc(s.Counts.LostIndexes, func(index counters.Index) bool { return slices.Contains(found.Tables, index.Table) }) ||
		slices.ContainsFunc(s.Picks, func(p Pick) bool { return p.TouchesQuery && p.Method == row.Method && p.Path == row.Path })
}
