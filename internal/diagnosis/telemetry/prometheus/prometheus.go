// Package prometheus reads a service's request histogram from Prometheus.
package prometheus

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// usualHistograms are those of OpenTelemetry, Micrometer, most client libraries and older OpenTelemetry.
var usualHistograms = []string{
	"http_server_request_duration_seconds", "http_server_requests_seconds", "http_request_duration_seconds", "http_server_duration_milliseconds",
}

// Source is one Prometheus, or a server with its query API.
type Source struct{ *wire.HTTP }

// New connects to nothing yet.
func New(cfg config.Source, redactor *redact.Redactor) *Source {
	return &Source{wire.NewHTTP(cfg, redactor)}
}

func (s *Source) get(ctx context.Context, path string, query url.Values) (gjson.Result, error) {
	reply, err := s.Get(ctx, "/api/v1/"+path+"?"+query.Encode())
	if err == nil && reply.Get("status").Str != "success" {
		err = source.Lastingf("it does not answer as Prometheus does; its operator should check its `url`")
	}
	return reply, err
}

var notInLabel = regexp.MustCompile(`\W`)

// label spells a field as exporters do: service.name becomes service_name.
func label(field string) string { return notInLabel.ReplaceAllString(field, "_") }

func labels(configured string, usual ...string) []string {
	return source.FieldsOr(label(configured), usual...)
}

func histograms(q source.Query) []string {
	return source.FieldsOr(q.Fields.Latency, usualHistograms...)
}

// selector picks the histograms' series with the suffixes. Go's quoting is PromQL's.
func selector(q source.Query, names []string, suffixes string) string {
	names = slices.Clone(names)
	for i := range names {
		names[i] = regexp.QuoteMeta(names[i])
	}
	matchers := "__name__=~" + strconv.Quote("("+strings.Join(names, "|")+")_("+suffixes+")")
	if q.Identity.Field != "" {
		matchers += "," + q.Identity.Field + "=" + strconv.Quote(q.Identity.Service)
	}
	return "{" + matchers + "}"
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339Nano) }

// Preflight looks for the service among the labels of the request histograms.
func (s *Source) Preflight(ctx context.Context, q source.Query) (source.Identity, error) {
	q.Identity = source.Identity{}
	fields := labels(q.Fields.Service, "service_name", "service", "app", "application", "job")
	values, found := map[string][]string{}, false
	for _, field := range fields {
		reply, err := s.get(ctx, "label/"+field+"/values", url.Values{
			"match[]": {selector(q, histograms(q), "count")}, "start": {stamp(q.Start.Add(-source.Lookback))},
		})
		if err != nil {
			return source.Identity{}, err
		}
		values[field] = wire.Strings(reply.Get("data"))
		found = found || len(values[field]) > 0
	}
	if !found {
		return source.Identity{}, source.Absent(fmt.Sprintf("it has no histogram %s with a service's name; set `fields.latency` and `fields.service`",
			s.Quote(strings.Join(histograms(q), ", "))))
	}
	identity, err := q.Identify(fields, values)
	identity.Detail = "Prometheus answered"
	if build, err := s.get(ctx, "status/buildinfo", nil); err == nil {
		identity.Detail = "Prometheus " + s.Quote(build.Get("data.version").Str) + " answered"
	}
	return identity, err
}

// slowestScrape is how far beyond the window a sample is looked for.
const slowestScrape = 2 * time.Minute

// Read subtracts the raw samples on either side of the window. rate() and increase() would
// extrapolate, and miss the first count of a series that is new, as that of a new error is.
func (s *Source) Read(ctx context.Context, q source.Query) (source.Reading, error) {
	all := selector(q, histograms(q), "count|bucket")
	before, err := s.get(ctx, "query", url.Values{"query": {all}, "time": {stamp(q.Start)}})
	if err != nil {
		return source.Reading{}, err
	}
	until := q.End.Add(slowestScrape)
	during, err := s.get(ctx, "query", url.Values{"query": {fmt.Sprintf("%s[%dms]", all, until.Sub(q.Start).Milliseconds())}, "time": {stamp(until)}})
	if err != nil {
		return source.Reading{}, err
	}
	reading := tally(q, firstHistogram(q, join(before.Get("data.result"), during.Get("data.result"))))
	for _, warning := range wire.Strings(during.Get("warnings")) {
		reading.Gaps = append(reading.Gaps, "it warned: "+s.Quote(warning))
	}
	return reading, nil
}
