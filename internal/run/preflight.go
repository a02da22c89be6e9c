package run

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// telemetryFacts is what the sources said of one service.
type telemetryFacts struct {
	// SourceNames holds what each source calls the service, by the source's name.
	SourceNames map[string]string `json:"source_names,omitempty"`
	// Readings are the sources' findings, which have no ids yet.
	Readings []report.Finding `json:"readings,omitempty"`
	// Sources are the operator's, and Traces is the OTLP receiver if the service sent it anything.
	Sources     []telemetry.Status `json:"sources,omitempty"`
	Traces      []telemetry.Status `json:"traces,omitempty"`
	TraceCounts []telemetry.Count  `json:"trace_counts,omitempty"`
	// BaseHost, HeadHost and Aliases are what a source may know the sides by. They are noted while those are up.
	BaseHost string   `json:"base_host,omitempty"`
	HeadHost string   `json:"head_host,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`
}

func (r *runner) sources() telemetry.Sources { return r.Integrations.Telemetry.For(r.Repository) }

func (r *runner) preflight(ctx context.Context) {
	if r.loadSettings(ctx) != nil {
		return
	}
	for _, name := range r.sources().Unknown(r.settings.Telemetry) {
		r.facts.note(fmt.Sprintf("`telemetry.sources` names %s, which is not among the sources that this run may read.", format.Quote(name)))
	}
	if len(r.sources().Names()) == 0 {
		if r.facts.SplunkIndex != "" {
			r.facts.note(fmt.Sprintf("`splunk_index` was given, but no source is set up: list Splunk in the file that %s names.", telemetry.FileVariable))
		}
		return
	}
	r.eachMeasured(ctx, func(s *subject, test telemetry.Test) {
		s.Sources = r.sources().Preflight(ctx, test)
		s.noteNames()
	})
}

// eachMeasured works on the services at once, so that their waits overlap.
func (r *runner) eachMeasured(ctx context.Context, work func(*subject, telemetry.Test)) {
	var working sync.WaitGroup
	for _, s := range r.facts.Subjects {
		if s.Result != nil && !s.Result.Start.IsZero() {
			test := r.telemetryTest(ctx, s)
			working.Go(func() { work(s, test) })
		}
	}
	working.Wait()
}

func (r *runner) telemetryTest(ctx context.Context, s *subject) telemetry.Test {
	test := telemetry.Test{
		Query: r.telemetryQuery(s), Service: s.Name, Config: r.settings.Telemetry, SplunkIndex: r.facts.SplunkIndex, Redactor: r.redactor,
		Passed: !slices.ContainsFunc(s.Result.Endpoints, func(e measure.Measured) bool { return e.Verdict != report.Pass }),
	}
	if len(r.sources().Names()) > 0 {
		test.Remembered = r.rememberedNames(ctx, s)
	}
	return test
}

func (r *runner) telemetryQuery(s *subject) source.Query {
	sent := s.Result.Sent
	q := source.Query{
		Names: s.Aliases, Start: s.Result.Start, End: s.Result.End,
		Base: source.Side{Commit: r.facts.Base, Host: s.BaseHost, Sent: sent.Base.Requests, Failed: sent.Base.Failures},
		Head: source.Side{Commit: r.facts.Head, Host: s.HeadHost, Sent: sent.Head.Requests, Failed: sent.Head.Failures},
	}
	for _, p := range s.Picks {
		q.Endpoints = append(q.Endpoints, p.Endpoint)
	}
	return q
}

// noteAliases lists what the service may be called, the likeliest first. It goes by base, or a change
// could take another service's name, and have that one's logs posted.
func (st *stage) noteAliases(s *subject, traced string) {
	r := st.run
	base, head := st.urls()
	s.BaseHost, s.HeadHost = r.redactor.String(hostOf(base)), r.redactor.String(hostOf(head))
	repository := strings.TrimSuffix(path.Base(cmp.Or(r.Repository, filepath.ToSlash(r.facts.Repo))), ".git")
	names := []string{st.Base.Env["OTEL_SERVICE_NAME"], traced, s.Name, repository}
	if s.Name != "" {
		names[3] = repository + "-" + s.Name
	}
	if st.Base.Dir != "" {
		names = append(names, path.Base(st.Base.Dir))
	}
	if spec := st.baseSpec; spec != nil && spec.Doc != nil && spec.Doc.Info != nil {
		names = append(names, spec.Doc.Info.Title)
	}
	s.Aliases = nil
	for _, name := range names {
		if name = format.Excerpt(r.redactor.String(name)); name != "" && !strings.Contains(name, "${") && !slices.Contains(s.Aliases, name) {
			s.Aliases = append(s.Aliases, name)
		}
	}
}

func hostOf(address string) string {
	parsed, _ := url.Parse(address)
	return cmp.Or(parsed, &url.URL{}).Host
}

// noteNames keeps the names that the sources themselves confirmed, for the next run.
func (s *subject) noteNames() {
	s.SourceNames = map[string]string{}
	for _, status := range s.Sources {
		if identity := status.Identity; identity != nil && identity.Field != "" {
			s.SourceNames[status.Name] = identity.Service
		}
	}
}

func (r *runner) addSources(rep *report.Report) {
	for _, s := range r.facts.Subjects {
		for _, status := range slices.Concat(s.Traces, s.Sources) {
			rep.Sources = append(rep.Sources, report.Source{Name: status.Name, Service: s.Name, Problem: status.Problem})
		}
	}
}
