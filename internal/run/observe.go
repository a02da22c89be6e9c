package run

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/report"
)

// diagnosisFacts is the evidence on one service, and what was made of it.
type diagnosisFacts struct {
	// Reach is the changed code that each endpoint is known to run.
	Reach    map[string][]trace.Span `json:"reach,omitempty"`
	Logs     sideLogs                `json:"logs,omitzero"`
	Evidence *probe.Evidence         `json:"evidence,omitempty"`
	Findings []report.Finding        `json:"findings,omitempty"`
	// LocalSources says how reading those that need no set-up went.
	LocalSources []report.Source   `json:"local_sources,omitempty"`
	Diagnosis    *report.Diagnosis `json:"diagnosis,omitempty"`
	// DiagnosisSeconds is the time spent on all of this, without that of the telemetry sources.
	DiagnosisSeconds float64 `json:"diagnosis_seconds,omitempty"`
}

// keepReach journals the reach of the first picks, which are all that there is time to measure.
func (f *diagnosisFacts) keepReach(picks []impact.Pick) {
	const most = 64
	f.Reach = map[string][]trace.Span{}
	for _, p := range picks[:min(len(picks), most)] {
		if len(p.Changed) > 0 {
			f.Reach[p.String()] = p.Changed
		}
	}
}

// sideLogs are the ends of the sides' output.
type sideLogs struct {
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
}

// observe returns what watches the rounds, and what gathers the evidence once s.Result is set. The
// caller must close the observer.
func (r *runner) observe(ctx context.Context, s *subject, st *stage) (observer *probe.Probe, gather func()) {
	var base, head probe.Subject
	if st.headSide != nil {
		head = st.headSide
		if !st.Added {
			base = st.baseSide
		}
	}
	observer = probe.New(ctx, base, head, r.redactor)
	return observer, func() {
		var regressed []string
		for _, m := range worstFirst(s.Result).Endpoints {
			if m.Verdict == report.Regression {
				regressed = append(regressed, diagnosis.NameOf(m))
			}
		}
		s.Evidence = observer.Gather(regressed, s.Result.Death.OnHead())
		s.DiagnosisSeconds = s.Evidence.Seconds
		s.keepLogs(st)
	}
}

func (s *subject) keepLogs(st *stage) {
	if st.headSide == nil {
		return
	}
	s.Logs.Head = st.headSide.LogTail()
	if !st.Added {
		s.Logs.Base = st.baseSide.LogTail()
	}
	if death := s.Result.Death; death.OnHead() {
		s.Log = s.Logs.Head
	} else if death != nil {
		s.Log = s.Logs.Base
	}
}

// worstFirst orders a copy of the result's endpoints as the report does.
func worstFirst(result *measure.Result) measure.Result {
	ordered := *result
	ordered.Endpoints = slices.SortedStableFunc(slices.Values(result.Endpoints), func(a, b measure.Measured) int { return worseFirst(a.Endpoint, b.Endpoint) })
	return ordered
}
