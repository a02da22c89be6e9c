package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// Fix is the result of trying to mend head. It has one of Patch, SQL and Refusal.
type Fix struct {
	// Patch is a unified diff against head. Like SQL, it is set only when it was measured and helped.
	Patch string `json:"patch,omitempty"`
	// Settings are the numbers that Patch changes. A patch without any is a model's.
	Settings []Setting `json:"settings,omitempty"`
	// SQL creates the indexes that head lacks, without blocking writes where the database can. On Postgres
	// it cannot run inside a transaction, as Transactional can, which does block them. Undo drops the indexes.
	SQL           string `json:"sql,omitempty"`
	Transactional string `json:"transactional_sql,omitempty"`
	Undo          string `json:"undo,omitempty"`
	// Writes is what those indexes cost the endpoints that write to their tables.
	Writes    []WriteCost     `json:"writes,omitempty"`
	Endpoints []FixedEndpoint `json:"endpoints,omitempty"`
	// Unmended counts the endpoints that regressed and are not among Endpoints.
	Unmended int `json:"unmended,omitempty"`
	// Tested is true when the repository's own test command passed with the patch.
	Tested bool `json:"tested,omitempty"`
	// Refusal is a clause that says why nothing is offered.
	Refusal string `json:"refusal,omitempty"`
}

// FixedEndpoint compares base, head and head with the fix, on an endpoint that regressed.
type FixedEndpoint struct {
	Service string `json:"service,omitempty"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	// Variant is as in Endpoint.
	Variant string `json:"variant,omitempty"`
	Base    Side   `json:"base"`
	Head    Side   `json:"head"`
	Fixed   Side   `json:"fixed"`
	// Verdict and Finding are what head with the fix earned against base.
	Verdict Verdict `json:"verdict,omitempty"`
	Finding string  `json:"finding"`
}

// Setting is a number that a fix changes.
type Setting struct {
	Location
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	// Variable is set when the measured service did not read the file, and was given the number through
	// this entry of service.env, which the file defines for a deployment.
	Variable string `json:"variable,omitempty"`
}

// WriteCost compares head without and with a fix's indexes, on one request at a time.
type WriteCost struct {
	Service string `json:"service,omitempty"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	Without Side   `json:"without"`
	With    Side   `json:"with"`
	// Clear is true when the indexes made it slower each time that they were put back.
	Clear bool `json:"clear,omitempty"`
}

// Added is the change in the median, such as "+0.2 ms".
func (w WriteCost) Added() string {
	if !w.Clear || w.With.P50 <= w.Without.P50 {
		return "within noise"
	}
	return "+" + duration(w.With.P50-w.Without.P50)
}

// Offered reports whether there is a measured fix. f may be nil.
func (f *Fix) Offered() bool { return f != nil && (f.Patch != "" || f.SQL != "") }

// Summary says in a few sentences what an offered fix is, and how far it was measured. What it quotes
// is in backticks.
func (f *Fix) Summary() string {
	var sentences []string
	switch {
	case f.SQL != "":
		sentences = append(sentences, "Head was measured again after this ran on its throwaway database. Add it to a migration.")
		if len(f.Writes) == 0 {
			sentences = append(sentences, "Its cost to writes was not measured.")
		}
	case len(f.Settings) > 0:
		sentences = append(sentences, f.settingsSummary(), f.testsSummary())
	default:
		sentences = append(sentences, "A model wrote this patch, and head was measured again with it.", f.testsSummary())
	}
	if f.Unmended > 0 {
		sentences = append(sentences, "It leaves "+format.Count(f.Unmended, "regression")+".")
	}
	return strings.Join(sentences, " ")
}

func (f *Fix) settingsSummary() string {
	var values, variables []string
	for _, s := range f.Settings {
		if s.Variable == "" {
			values = append(values, fmt.Sprintf("%s at %s", format.Quote(s.Name), s.To))
		} else {
			values = append(values, format.Quote(s.Variable+"="+s.To))
			variables = append(variables, s.Variable)
		}
	}
	summary := "Head was measured again with " + strings.Join(values, " and ")
	if len(variables) > 0 {
		return summary + ", which this patch defines. Change `service.env` to match."
	}
	return summary + "."
}

func (f *Fix) testsSummary() string {
	if f.Tested {
		return "The repository's tests pass with it."
	}
	return "The repository's tests were not run, since `service.test` is not set."
}

func (l *layout) fix() {
	fix := l.report.Fix
	switch {
	case fix == nil:
		return
	case !fix.Offered():
		l.paragraph(slices.Concat(bold("No fix is offered:"), plain(" "), l.prose(strings.TrimRight(fix.Refusal, ". ")), plain(".")))
		return
	}
	summary := fix.Summary()
	l.paragraph(slices.Concat(bold("A measured fix:"), plain(" "), l.prose(strings.ToLower(summary[:1])+summary[1:])))
	if fix.SQL != "" {
		l.verbatim("sql", keepStart(fix.SQL, l.room.bytes))
	} else {
		l.verbatim("diff", keepStart(fix.Patch, l.room.bytes))
	}
	fit(l, first(fix.Endpoints, mostChanged), "endpoint", func(shown []FixedEndpoint) {
		rows := make([]row, len(shown))
		for i, e := range shown {
			rows[i] = row{l.name(strings.TrimSuffix(endpointName(e.Service, e.Method, e.Path)+"?"+e.Variant, "?")), e.Base.summary(), e.Head.summary(), e.Fixed.summary(), l.prose(e.Finding)}
		}
		l.table([]column{{title: "Endpoint"}, {"Base p50", true}, {"Head p50", true}, {"With the fix", true}, {title: "Against base"}}, rows)
	})
	if more := len(fix.Endpoints) - mostChanged; more > 0 {
		l.paragraph(plain("It helps " + format.Count(more, "more endpoint") + "."))
	}
	fit(l, fix.Writes, "endpoint", func(shown []WriteCost) {
		rows := make([]row, len(shown))
		for i, w := range shown {
			rows[i] = row{l.name(endpointName(w.Service, w.Method, w.Path)), w.Without.summary(), w.With.summary(), plain(w.Added())}
		}
		l.table([]column{{title: "Writing endpoint"}, {"Head p50, one user", true}, {"With the fix", true}, {"Cost", true}}, rows)
	})
}

func (s Side) summary() line {
	if s.ErrorRate > 0 {
		return plain(duration(s.P50) + ", " + failed(s) + " failed")
	}
	return plain(duration(s.P50))
}
