package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Filling is what the run put into a service's databases.
type Filling struct {
	// Fill is nil when nothing was to be filled.
	Fill *Fill `json:"fill,omitempty"`
}

type Fill struct {
	// Tables are those that got rows or refused them.
	Tables []FilledTable `json:"tables,omitempty"`
	// Setbacks say where earlier attempts harmed an endpoint, and what was held back for it.
	Setbacks []Setback `json:"setbacks,omitempty"`
	// EmptyLists are the operations, by index, of the endpoints that still list nothing.
	EmptyLists []int `json:"empty_lists,omitempty"`
	// WhileRunning says that the service did not start on the rows, or wiped them as it started.
	WhileRunning bool `json:"while_running,omitempty"`
	// Problem says, in a clause, why the databases were left as they were.
	Problem string `json:"problem,omitempty"`
}

type FilledTable struct {
	Name    string `json:"name"`
	Rows    int    `json:"rows"`
	Added   int    `json:"added"`
	Refusal string `json:"refusal,omitempty"`
}

type Setback struct {
	Endpoint string `json:"endpoint"`
	// Failed is false when the endpoint only became too slow, or its reply too large, to measure.
	Failed bool     `json:"failed,omitempty"`
	Tables []string `json:"tables"`
}

// ApplyFill adds to the timing's result what the fill did, and doubts a pass that a changed query got with no rows.
func (s *Service) ApplyFill() {
	if s.Result == nil || s.Fill == nil {
		return
	}
	s.Result.Notes = append(s.Result.Notes, s.Fill.notes()...)
	for i := range s.Result.Endpoints {
		row := &s.Result.Endpoints[i]
		touchesQuery := slices.ContainsFunc(s.Picks, func(p Pick) bool { return p.TouchesQuery && p.Method == row.Method && p.Path == row.Path })
		switch {
		case row.Verdict != report.Pass || !touchesQuery:
		case s.Fill.Problem != "" && row.MeasuredOn == "": // where the rows were counted, the counts have judged
			doubt(row, "database not filled", "has a changed query, and was measured on a database that could be neither filled nor read")
		case slices.Contains(s.Fill.EmptyLists, row.Operation):
			doubt(row, "empty list", "has a changed query, and listed nothing even on the filled database, so work for each row would not show; "+
				"`params` under `requests` that match some rows, or a `service.seed` that adds them, would settle it")
		}
	}
}

func (f *Fill) notes() []string {
	if f.Problem != "" {
		return []string{"The database was not filled: " + f.Problem + "."}
	}
	var notes, refusals []string
	tables, rows := 0, 0
	for _, table := range f.Tables {
		if table.Refusal != "" {
			refusals = append(refusals, fmt.Sprintf("%s (%s)", format.Quote(table.Name), format.Quote(table.Refusal)))
		} else {
			tables, rows = tables+1, rows+table.Added
		}
	}
	if tables > 0 {
		notes = append(notes, fmt.Sprintf("Each side got %s in %s.", format.Count(rows, "made-up row"), format.Count(tables, "table")))
	}
	if f.WhileRunning {
		notes = append(notes, "The rows were added while the service ran, since it does not keep them over a restart. What it had cached by then may have hidden them.")
	}
	if len(refusals) > 0 {
		notes = append(notes, "Could not fill "+firstFew(refusals)+".")
	}
	return slices.Concat(notes,
		f.cutBack(false, "The fill was cut back in %s, since more rows make %s too slow or too large to measure, even without the change."),
		f.cutBack(true, "The fill was cut back in %s, since %s failed on the made-up rows."))
}

// cutBack is the one note, or none, on the setbacks of a kind.
func (f *Fill) cutBack(failed bool, note string) []string {
	var tables, endpoints []string
	for _, setback := range f.Setbacks {
		if setback.Failed == failed {
			tables, endpoints = append(tables, setback.Tables...), append(endpoints, setback.Endpoint)
		}
	}
	if len(endpoints) == 0 {
		return nil
	}
	list := func(names []string) string {
		var quoted []string
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			quoted = append(quoted, format.Quote(name))
		}
		return firstFew(quoted)
	}
	return []string{fmt.Sprintf(note, list(tables), list(endpoints))}
}

func firstFew(items []string) string {
	const most = 5
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
