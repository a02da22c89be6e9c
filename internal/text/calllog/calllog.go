// Package calllog keeps what a run asked of models and telemetry sources, and what they answered.
package calllog

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/text/redact"
)

// The log is journalled after every step, so its texts are bounded, each and together.
const (
	mostText  = 16 << 10
	mostInAll = 192 << 10
	// leastText is what a text keeps once the log is full.
	leastText = 300
)

// Call is one request and its answer.
type Call struct {
	// Kind is what was called: model, auditor, docs or telemetry.
	Kind string `json:"kind"`
	// Target is the model's or the source's name, never its credentials.
	Target  string    `json:"target"`
	Request string    `json:"request"`
	Reply   string    `json:"reply,omitempty"`
	Error   string    `json:"error,omitempty"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
}

// Log is safe for concurrent use.
type Log struct {
	redactor *redact.Redactor
	lock     sync.Mutex
	calls    []Call
}

// New returns a log that goes on from the earlier calls.
func New(redactor *redact.Redactor, earlier []Call) *Log {
	return &Log{redactor: redactor, calls: slices.Clone(earlier)}
}

type logKey struct{}

// Attach returns a context whose calls go to this log.
func (l *Log) Attach(ctx context.Context) context.Context { return context.WithValue(ctx, logKey{}, l) }

// Calls returns the calls in the order in which they ended.
func (l *Log) Calls() []Call {
	l.lock.Lock()
	defer l.lock.Unlock()
	return slices.Clone(l.calls)
}

// Redact hides the secrets that the context's log knows of, and whatever is shaped like one.
func Redact(ctx context.Context, text string) string {
	var redactor *redact.Redactor
	if l, ok := ctx.Value(logKey{}).(*Log); ok {
		redactor = l.redactor
	}
	return redactor.String(text)
}

// Record adds the call to the context's log, if it has one, redacted and cut to size.
func Record(ctx context.Context, call Call) {
	l, ok := ctx.Value(logKey{}).(*Log)
	if !ok {
		return
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	left := mostInAll
	for _, c := range l.calls {
		left -= len(c.Request) + len(c.Reply) + len(c.Error)
	}
	for _, text := range []*string{&call.Target, &call.Request, &call.Reply, &call.Error} {
		// Redacted first, since a cut could leave half a secret that nothing recognises.
		*text = cut(l.redactor.String(*text), max(min(mostText, left), leastText))
	}
	call.Started = call.Started.UTC()
	l.calls = append(l.calls, call)
}

func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
