package telemetry

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Correlation is what the sources held for a test.
type Correlation struct {
	Statuses []Status
	Findings []report.Finding
	// Counts are those that are fit for CrossCheck.
	Counts []Count
}

// Correlate reads, in parallel, the sources that Preflight did not find down.
func (s Sources) Correlate(ctx context.Context, test Test, statuses []Status) Correlation {
	result := Correlation{Statuses: slices.Clone(statuses)}
	readings := make([]source.Reading, len(statuses))
	var working sync.WaitGroup
	for i, status := range statuses {
		cfg, known := s.named(status.Name)
		// A declared source gives only background, which a pass has no use for.
		if known && !status.Down && (!test.Passed || status.Identity != nil && cfg.Accounts == nil) {
			working.Go(func() { readings[i] = read(ctx, cfg, test, &result.Statuses[i]) })
		}
	}
	working.Wait()

	for i, status := range result.Statuses {
		if status.Identity != nil && status.Identity.Detail != "" {
			result.Findings = append(result.Findings, introduce(status, test))
		}
		if traffic := readings[i].Traffic; traffic != nil && traffic.Total().Requests > 0 {
			result.Statuses[i].Counted = status.Identity != nil
			result.Findings = append(result.Findings, describe(status.Name, test.Query, traffic)...)
			// A passing run has not waited, so a low count proves nothing.
			if !test.Passed || !test.awaits(readings[i]) {
				result.Counts = append(result.Counts, CountOf(status.Name, traffic))
			}
		}
		result.Findings = append(result.Findings, readings[i].Findings...)
	}
	return result
}

func (s Sources) named(name string) (config.Source, bool) {
	i := slices.IndexFunc(s.list, func(cfg config.Source) bool { return cfg.Name == name })
	if i < 0 {
		return config.Source{}, false
	}
	return s.list[i], true
}

// read asks until the source has all of the test or its wait is over, and returns its last reading.
// No attempt starts after the wait, so this takes at most that and one timeout.
func read(ctx context.Context, cfg config.Source, test Test, status *Status) (reading source.Reading) {
	q, err := test.query(cfg)
	if err != nil {
		status.Problem = test.word(cfg, err)
		return reading
	}
	server := open(cfg, test.Redactor)
	defer server.Close()
	waiting, cancel := context.WithTimeout(ctx, cfg.Wait)
	defer cancel()
	for attempt, failures := 1, 0; ; attempt++ {
		next, err := readOnce(ctx, cfg, test, server, q, status)
		if err == nil {
			reading, status.Problem = next, test.shortcomings(cfg, next)
		} else {
			status.Problem = test.word(cfg, err)
		}
		// A declared source is late only in that some of its calls failed.
		if failures++; next.Traffic != nil || isAbsent(err) {
			failures = 0
		}
		if test.Passed || waiting.Err() != nil || source.IsLasting(err) || failures == attemptsWhenDown || err == nil && !test.awaits(next) {
			return reading
		}
		// A pause that the deadline cuts short is followed by one more attempt, unless it is silence that took the time.
		if !pause(waiting, attempt) && (failures > 0 || ctx.Err() != nil) {
			return reading
		}
	}
}

func readOnce(ctx context.Context, cfg config.Source, test Test, server source.Source, q source.Query, status *Status) (source.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, test.timeout(cfg))
	defer cancel()
	// An index that named no service may only have been empty so far.
	if status.Identity == nil || status.Identity.Service == "" {
		identity, err := identify(ctx, cfg, server, q)
		if status.Identity = nil; err != nil {
			return source.Reading{}, err
		}
		status.Identity = &identity
	}
	q.Identity = *status.Identity
	return server.Read(ctx, q)
}

// awaits reports whether the source has more to come.
func (t Test) awaits(reading source.Reading) bool {
	if reading.Late || reading.Traffic == nil {
		return reading.Late
	}
	if reading.Traffic.Pooled() {
		return short(reading.Traffic.Total().Requests, t.Base.Sent+t.Head.Sent)
	}
	return short(reading.Traffic.Of(source.Base).Total.Requests, t.Base.Sent) || short(reading.Traffic.Of(source.Head).Total.Requests, t.Head.Sent)
}

func short(seen, sent int) bool { return seen < sent && (seen == 0 || differ(seen, sent)) }

func (t Test) shortcomings(cfg config.Source, reading source.Reading) string {
	gaps := slices.Compact(slices.Clone(reading.Gaps))
	if traffic := reading.Traffic; traffic != nil {
		switch seen := traffic.Total().Requests; {
		case t.Passed && t.awaits(reading):
			return fmt.Sprintf("it had %s of the %s so far, and a passing run does not wait", format.Thousands(seen), format.Count(t.Base.Sent+t.Head.Sent, "request"))
		case seen == 0:
			gaps = append(gaps, fmt.Sprintf("it had none of the test's requests after %s; check that the service sends them there, and the `fields`", cfg.Wait))
		case traffic.Pooled():
			gaps = append(gaps, "it cannot tell base from head, so its figures are of both together; have the service record `$LOADGATE_SIDE`, or set `fields.side`")
		}
	}
	return t.Redactor.String(strings.Join(gaps, "; "))
}

func introduce(status Status, test Test) report.Finding {
	finding := report.Finding{Kind: source.KindSource, Source: status.Name, Text: status.Identity.Detail}
	if name := status.Identity.Service; name != "" {
		finding.Subject = format.Excerpt(test.Redactor.String(name))
		finding.Text += ", and calls the service " + format.Quote(finding.Subject)
	}
	return finding
}

// Anomalies asks each Splunk that holds the test when head's latency for the endpoint left its
// course. It adds what went wrong to the statuses.
func (s Sources) Anomalies(ctx context.Context, test Test, statuses []Status, endpoint string) []report.Finding {
	found := make([][]report.Finding, len(statuses))
	var working sync.WaitGroup
	for i := range statuses {
		status := &statuses[i]
		cfg, _ := s.named(status.Name)
		q, err := test.query(cfg)
		if cfg.Kind != config.KindSplunk || !status.Counted || err != nil {
			continue
		}
		working.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
			defer cancel()
			server := splunk.New(cfg, test.Redactor)
			defer server.Close()
			q.Identity = *status.Identity
			var err error
			if found[i], err = server.Anomalies(ctx, q, endpoint); err != nil {
				status.Problem = strings.TrimPrefix(status.Problem+"; its search for anomalies is incomplete, since "+test.word(cfg, err), "; ")
			}
		})
	}
	working.Wait()
	return slices.Concat(found...)
}

// Traced is Correlate for the sides' own traces, which are read while the sides are up. A service
// that sent none gives nothing, not even a status.
func Traced(ctx context.Context, traces source.Source, q source.Query) Correlation {
	if _, err := traces.Preflight(ctx, q); err != nil {
		return Correlation{}
	}
	reading, err := traces.Read(ctx, q)
	if err != nil {
		return Correlation{Statuses: []Status{{Name: traces.Name(), Problem: err.Error()}}}
	}
	result := Correlation{Statuses: []Status{{Name: traces.Name(), Problem: strings.Join(reading.Gaps, "; ")}}, Findings: reading.Findings}
	if traffic := reading.Traffic; traffic.Total().Requests > 0 {
		result.Findings = append(result.Findings, describe(traces.Name(), q, traffic)...)
		if !traffic.Sampled {
			result.Counts = []Count{CountOf(traces.Name(), traffic)}
		}
	}
	return result
}
