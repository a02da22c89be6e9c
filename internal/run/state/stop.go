package state

import (
	"errors"
	"fmt"

	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// Stop is an early end with its own verdict. An action returns one as its error. Any other error is
// a stop with the verdict error.
type Stop struct {
	Verdict report.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
	Log     string         `json:"log,omitempty"`
	// Unserved is set when the run is skipped because the service uses none of the changed files.
	Unserved []report.Unserved `json:"unserved,omitempty"`

	// CausedByHead marks an inconclusive end that head is to blame for.
	CausedByHead bool `json:"caused_by_head,omitempty"`

	// Err is the side's own error, when it did not build or start.
	Err error `json:"-"`
}

func (s *Stop) Error() string { return s.Reason }
func (s *Stop) Unwrap() error { return s.Err }

// Stopf returns a stop whose reason is formatted as by fmt.Sprintf.
func Stopf(verdict report.Verdict, format string, args ...any) *Stop {
	return &Stop{Verdict: verdict, Reason: fmt.Sprintf(format, args...)}
}

// StopFor turns an action's error into a stop that is safe to journal.
func StopFor(err error, redactor *redact.Redactor) *Stop {
	stop := Stop{Verdict: report.Error, Reason: err.Error()}
	if own, ok := errors.AsType[*Stop](err); ok {
		stop = *own
	}
	stop.Reason, stop.Log, stop.Err = redactor.String(stop.Reason), redactor.String(stop.Log), nil
	return &stop
}
