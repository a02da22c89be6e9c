package otlp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Name is the source's name in a report.
const Name = "otlp"

// Traces is the source that both sides' receivers make.
type Traces struct {
	source.Scribe
	base, head *Receiver
}

// New takes a nil base for a service that head added.
func New(base, head *Receiver, redactor *redact.Redactor) *Traces {
	return &Traces{Scribe: source.Scribe{Source: Name, Redactor: redactor}, base: base, head: head}
}

// ErrSilent is Preflight's error for a service that exports nothing, as most do not.
const ErrSilent = source.Absent("the service sent no spans")

func (t *Traces) heard() (anything bool, last time.Time) {
	for _, r := range []*Receiver{t.base, t.head} {
		if r == nil {
			continue
		}
		heard, at := r.heard()
		if anything = anything || heard; at.After(last) {
			last = at
		}
	}
	return anything, last
}

// Preflight waits for the last spans, and returns at once if there were none.
func (t *Traces) Preflight(ctx context.Context, q source.Query) (source.Identity, error) {
	const quiet, longest = exportDelay * 3 / 2, 3 * exportDelay
	for deadline := time.Now().Add(longest); ; {
		anything, last := t.heard()
		if !anything {
			return source.Identity{}, ErrSilent
		}
		if time.Since(last) > quiet && time.Since(q.End) > quiet || time.Now().After(deadline) {
			return source.Identity{}, nil
		}
		select {
		case <-ctx.Done():
			return source.Identity{}, ctx.Err()
		case <-time.After(exportDelay / 10):
		}
	}
}

// Read decodes what the receivers have filed.
func (t *Traces) Read(ctx context.Context, q source.Query) (source.Reading, error) {
	var base, head profile
	var baseErr, headErr error
	var working sync.WaitGroup
	if t.base != nil {
		working.Go(func() { base, baseErr = t.base.profile(ctx, q) })
	}
	head, headErr = t.head.profile(ctx, q)
	if working.Wait(); baseErr != nil || headErr != nil {
		return source.Reading{}, errors.New("its spans could not be kept or read; check that TMPDIR has room")
	}

	reading := source.Reading{Traffic: &source.Traffic{
		Sides: map[string]*source.SideTraffic{source.Base: &base.traffic, source.Head: &head.traffic}, Sampled: base.sampled || head.sampled,
	}}
	reading.Findings = t.findings(base, head)
	if refused := base.refused + head.refused; refused > 0 {
		reading.Gaps = append(reading.Gaps, fmt.Sprintf("%s of spans could not be read, being malformed or over 8 MiB", format.Count(refused, "export")))
	}
	if reading.Traffic.Total().Requests == 0 {
		reading.Gaps = append(reading.Gaps, "it got no server span of a tested endpoint; instrument the service's HTTP server")
	}
	return reading, nil
}
