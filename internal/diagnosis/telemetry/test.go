package telemetry

import (
	"cmp"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Test is one service's measurement, as every source is asked about it.
type Test struct {
	// Query's Names are guesses, and its Index and Fields are set here for each source.
	source.Query
	// Service is its name in the config, if the repository has several.
	Service string
	Config  config.Telemetry
	// Remembered is what each source called the service in earlier runs.
	Remembered  map[string]string
	SplunkIndex string
	// Passed means that there is nothing to explain, and so nothing to wait for.
	Passed   bool
	Redactor *redact.Redactor
}

// query joins the repository's choices to the operator's, and refuses what the operator does not allow.
func (t Test) query(cfg config.Source) (source.Query, error) {
	q, use := t.Query, t.Config.Sources[cfg.Name]
	if cfg.Kind == config.KindSplunk {
		use.Index = cmp.Or(t.SplunkIndex, use.Index)
	} else {
		q.SPL = ""
	}
	if len(cfg.Indexes) > 0 {
		if q.Index = cmp.Or(use.Index, cfg.Indexes[0]); !config.ValidIndex(q.Index) || !allows(cfg.Indexes, q.Index) {
			return q, notAllowed("index", q.Index)
		}
	}
	f := use.Fields
	for _, field := range []string{f.Service, f.Side, f.Method, f.Path, f.Status, f.Latency, f.Error, f.Time} {
		if field != "" && !allows(cfg.AllowedFields, field) {
			return q, notAllowed("field", field)
		}
	}
	// A limit on services would mean nothing if the repository could choose the field that names them.
	if len(cfg.Services) > 0 && f.Service != "" && f.Service != cfg.Fields.Service {
		return q, notAllowed("service field", f.Service)
	}
	q.Fields = f.Or(cfg.Fields)

	q.Names = slices.DeleteFunc(append([]string{t.Remembered[cfg.Name]}, q.Names...), func(name string) bool { return name == "" })
	if named := cmp.Or(t.Config.Services[t.Service], use.Service, t.Config.Service); named != "" {
		q.Names = []string{named}
	}
	// A declared source takes the first name as it is, so the allowed ones go first.
	slices.SortStableFunc(q.Names, func(a, b string) int { return cmp.Compare(rank(cfg, a), rank(cfg, b)) })
	return q, nil
}

func rank(cfg config.Source, name string) int {
	if allows(cfg.Services, name) {
		return 0
	}
	return 1
}

func notAllowed(what, name string) error {
	return source.Lastingf("its operator does not allow the %s %s", what, format.Quote(name))
}

// Unknown lists the sources that the repository's config names, and that it has not been given.
func (s Sources) Unknown(cfg config.Telemetry) []string {
	var unknown []string
	for name := range cfg.Sources {
		if !slices.Contains(s.Names(), name) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return unknown
}
