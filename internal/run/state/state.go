package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/report"
)

// facts is what the actions have found. It is journalled after each, so it holds recipes and never
// a live thing or a secret, and a field's name cannot change.
type facts struct {
	Repo string `json:"repo"`
	policy.Commits
	Intent string `json:"intent,omitempty"`
	Seed   uint32 `json:"seed"`
	// Config is the file that gave the policy, redacted.
	Config      string  `json:"config,omitempty"`
	SplunkIndex string  `json:"splunk_index,omitempty"`
	Served      *Served `json:"served,omitempty"`

	Policy          report.Policy `json:"policy"`
	SuggestedConfig string        `json:"suggested_config,omitempty"`
	Notes           []string      `json:"notes,omitempty"`
	Nearest         []string      `json:"nearest,omitempty"`
	// Stop is why the whole run ended early.
	Stop     *stop      `json:"stop,omitempty"`
	Subjects []*subject `json:"subjects,omitempty"`

	SetupSeconds   float64 `json:"setup_seconds,omitempty"`
	RestartSeconds float64 `json:"restart_seconds,omitempty"`
	Analysis       string  `json:"analysis,omitempty"`
	modelFacts
	memoryFacts
	Fix *report.Fix `json:"fix,omitempty"`
	// Calls are those made to models and to telemetry sources.
	Calls []calllog.Call `json:"calls,omitempty"`
	// Report is set by the last action.
	Report *report.Report `json:"report,omitempty"`
}

// subject is the facts on one service, or on the deployed target.
type subject struct {
	// Name is empty unless the repository has several services.
	Name    string           `json:"name,omitempty"`
	Picks   []pick           `json:"picks,omitempty"`
	LeftOut []report.LeftOut `json:"left_out,omitempty"`
	// Prefix is where the code mounts a spec that does not say so itself.
	Prefix string `json:"prefix,omitempty"`
	// Stop is why this service was not measured.
	Stop *stop `json:"stop,omitempty"`

	Plan *traffic.Plan `json:"plan,omitempty"`
	// Validation is kept from validate_script for fix_script.
	Validation  *traffic.Validation `json:"validation,omitempty"`
	Validations uint32              `json:"validations,omitempty"`
	Validated   bool                `json:"validated,omitempty"`
	Result      *measure.Result     `json:"result,omitempty"`
	Cause       string              `json:"cause,omitempty"`
	// Log is the end of the output of a side that died.
	Log string `json:"log,omitempty"`
	scriptFacts
	ranScript
	telemetryFacts
	diagnosisFacts
}

type pick struct {
	endpoint.Endpoint
	Reason    string `json:"reason"`
	New       bool   `json:"new,omitempty"`
	Requested bool   `json:"requested,omitempty"`
}

func (s *subject) leaveOut(e endpoint.Endpoint, reason string) {
	s.LeftOut = append(s.LeftOut, report.LeftOut{Service: s.Name, Method: e.Method, Path: e.Path, Reason: reason})
}

// active lists the subjects that still have something to test.
func (f *facts) active() []*subject {
	return slices.DeleteFunc(slices.Clone(f.Subjects), func(s *subject) bool { return s.Stop != nil || len(s.Picks) == 0 })
}

func (f *facts) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(f.Notes, note) {
			f.Notes = append(f.Notes, note)
		}
	}
}

// stop is an early end with its own verdict. An action returns one as its error. Any other error is
// a stop with the verdict error.
type stop struct {
	Verdict report.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
	Log     string         `json:"log,omitempty"`

	// failure is the side's own error, when it did not build or start.
	failure *service.Failure
}

func (s *stop) Error() string { return s.Reason }

func stopWith(verdict report.Verdict, format string, args ...any) *stop {
	return &stop{Verdict: verdict, Reason: fmt.Sprintf(format, args...)}
}

func (r *runner) stopFor(err error) *stop {
	s := &stop{Verdict: report.Error, Reason: err.Error()}
	errors.As(err, &s)
	return &stop{Verdict: s.Verdict, Reason: r.redactor.String(s.Reason), Log: r.redactor.String(s.Log)}
}
