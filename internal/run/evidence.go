package run

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// newProbe returns what watches the sides between rounds. The caller must close it.
func newProbe(ctx context.Context, pair *sides.Pair) *probe.Probe {
	var base, head probe.Subject
	if pair.HeadSide != nil {
		head = pair.HeadSide
		if !pair.Added {
			base = pair.BaseSide
		}
	}
	return probe.New(ctx, base, head, pair.Redactor)
}

// keepEvidence journals what the probe saw of a measured service, and the ends of its logs.
func keepEvidence(s *state.Service, pair *sides.Pair, observer *probe.Probe) {
	var regressed []string
	for _, m := range s.Regressed() {
		if m.Users == 1 && !slices.Contains(regressed, diagnosis.NameOf(m)) {
			observer.UseSingleUser(diagnosis.NameOf(m))
		}
		regressed = append(regressed, diagnosis.NameOf(m))
	}
	s.Evidence = observer.Gather(regressed, s.Result.Death.OnHead())
	s.DiagnosisSeconds = s.Evidence.Seconds
	if pair.HeadSide == nil {
		return
	}
	s.Logs.Head = pair.HeadSide.LogTail()
	if !pair.Added {
		s.Logs.Base = pair.BaseSide.LogTail()
	}
	if death := s.Result.Death; death != nil {
		s.Log = death.Log
	}
}

// keepTraces journals the sides' spans, and what the operator's sources may know the sides by.
func keepTraces(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair) {
	found := pair.Traces.Read(ctx, facts.Query(s))
	s.Traces, s.TraceCounts = found.Statuses, found.Counts
	s.AddReadings(found.Findings)
	var traced string
	if i := slices.IndexFunc(found.Findings, func(f report.Finding) bool { return f.Kind == source.KindSource }); i >= 0 {
		traced = found.Findings[i].Subject
	}
	base, head := pair.URLs()
	s.BaseHost, s.HeadHost = pair.Redactor.String(hostOf(base)), pair.Redactor.String(hostOf(head))
	s.Aliases = aliases(pair, facts.RepositoryName(), traced)
}

// aliases lists what the service may be called, the likeliest first. It goes by base, or a change
// could take another service's name, and have that one's logs posted.
func aliases(pair *sides.Pair, repository, traced string) []string {
	if pair.Name != "" {
		repository += "-" + pair.Name
	}
	names := []string{pair.Base.Env["OTEL_SERVICE_NAME"], traced, pair.Name, repository}
	if pair.Base.Dir != "" {
		names = append(names, path.Base(pair.Base.Dir))
	}
	if spec := pair.BaseSpec; spec != nil && spec.Doc != nil && spec.Doc.Info != nil {
		names = append(names, spec.Doc.Info.Title)
	}
	var kept []string
	for _, name := range names {
		if name = format.Excerpt(pair.Redactor.String(name)); name != "" && !strings.Contains(name, "${") && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func hostOf(address string) string {
	parsed, _ := url.Parse(address)
	return cmp.Or(parsed, &url.URL{}).Host
}
