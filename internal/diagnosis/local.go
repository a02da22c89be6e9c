package diagnosis

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

// Local is one of the sources that need nothing set up. It serves what the probe saw.
type Local struct {
	name  string
	facts Facts
}

// LocalSources lists those that the test had.
func LocalSources(facts Facts) []Local {
	facts.Readings = nil
	sources := []Local{{fromLoad, facts}}
	if facts.Local.Peak != nil {
		sources = append(sources, Local{fromProcess, facts}, Local{fromLogs, facts})
	}
	if facts.Local.Postgres {
		sources = append(sources, Local{fromPostgres, facts})
	} else if facts.Counts != nil {
		sources = append(sources, Local{string(facts.Counts.Database), facts})
	}
	return sources
}

func (l Local) Name() string { return l.name }

// Preflight has nothing to resolve, since the probe watched one service.
func (l Local) Preflight(ctx context.Context, _ source.Query) (source.Identity, error) {
	return source.Identity{}, ctx.Err()
}

// Read gives the findings on the worst of the regressed endpoints. The probe watched just the test's window.
func (l Local) Read(ctx context.Context, _ source.Query) (source.Reading, error) {
	var reading source.Reading
	for _, row := range l.facts.worthFindings() {
		for _, f := range inquire(l.facts, row).findings {
			// A log line or a leak belongs to the process, and would come again with each endpoint.
			once := slices.Contains([]string{"log_template", "crash", "memory", "threads", "open_files"}, f.Kind)
			if f.Source == l.name && !slices.ContainsFunc(reading.Findings, func(other report.Finding) bool {
				return other.Text == f.Text && (once || other.Endpoint == f.Endpoint)
			}) {
				reading.Findings = append(reading.Findings, f)
			}
		}
	}
	if gap := map[string]string{fromLogs: l.facts.Local.LogProblem, fromPostgres: l.facts.Local.DatabaseProblem}[l.name]; gap != "" {
		reading.Gaps = []string{gap}
	}
	return reading, ctx.Err()
}

// worthFindings starts with the focus. Of a crash or a leak, the other endpoints have nothing to add.
func (f Facts) worthFindings() []measure.Measured {
	const most = 4
	focus, ok := f.Focus()
	if !ok {
		return nil
	}
	rows := []measure.Measured{focus}
	for _, row := range f.regressed() {
		if len(rows) < most && NameOf(row) != NameOf(focus) && row.Class != report.Crash && row.Class != report.Memory {
			rows = append(rows, row)
		}
	}
	return rows
}
