// Package elastic reads a service's request logs from Elasticsearch or OpenSearch.
package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Source is one cluster.
type Source struct{ *wire.HTTP }

// New connects to nothing yet.
func New(cfg config.Source, redactor *redact.Redactor) *Source {
	return &Source{wire.NewHTTP(cfg, redactor)}
}

// layout names the index's fields in the form that can be aggregated. What it lacks is empty.
type layout struct {
	services, sides            []string
	time, method, path, status string
	latency                    string
	milliseconds               float64
	// messages are read from the documents, since text cannot be aggregated.
	messages []string
}

const ecsLatency = "event.duration"

// layout asks which of the ECS fields, or of other usual ones, the index has. Left to itself, an
// index maps a string as text with a keyword beneath it.
func (s *Source) layout(ctx context.Context, q source.Query) (layout, error) {
	f := q.Fields
	services := source.FieldsOr(f.Service, "service.name", "service", "app")
	sides := q.SideFields("labels.loadgate_side", "loadgate.side", "loadgate_side", "side", "service.version", "version", "url.domain", "host.name")
	times, statuses := source.FieldsOr(f.Time, "@timestamp", "timestamp", "time"), source.FieldsOr(f.Status, "http.response.status_code", "status")
	methods, paths := source.FieldsOr(f.Method, "http.request.method", "method"), source.FieldsOr(f.Path, "url.path", "path")
	latencies := source.FieldsOr(f.Latency, ecsLatency, "duration_ms")
	var asked []string
	for _, field := range slices.Concat(services, sides, times, statuses, methods, paths, latencies) {
		asked = append(asked, field, field+".keyword")
	}
	reply, err := s.Get(ctx, "/"+q.Index+"/_field_caps?ignore_unavailable=true&allow_no_indices=true&fields="+url.QueryEscape(strings.Join(asked, ",")))
	if err != nil {
		return layout{}, err
	}
	usable := func(fields []string) (found []string) {
		for _, field := range fields {
			for _, form := range []string{field, field + ".keyword"} {
				if caps := wire.Field(reply.Get("fields"), form); caps.Exists() && !caps.Get("@values.#(aggregatable==false)").Exists() {
					found = append(found, form)
					break
				}
			}
		}
		return found
	}
	first := func(fields []string) string { return append(usable(fields), "")[0] }
	l := layout{
		services: usable(services), sides: usable(sides), time: first(times), method: first(methods), path: first(paths), status: first(statuses),
		messages: source.FieldsOr(f.Error, "error.message", "error.type", "error", "message"),
	}
	if l.latency = first(latencies); strings.HasSuffix(l.latency, ".keyword") {
		l.latency = ""
	}
	if l.milliseconds = f.Milliseconds(); l.latency == ecsLatency && f.LatencyUnit == "" {
		l.milliseconds = 1e-6
	}
	if l.time == "" || l.status == "" {
		return l, source.Absent(fmt.Sprintf("the index %s does not exist, or has no fields %s and %s; set `index` and `fields`", s.Quote(q.Index), s.Quote(times[0]), s.Quote(statuses[0])))
	}
	return l, nil
}

// search refuses partial results, which both servers would otherwise give as a success.
func (s *Source) search(ctx context.Context, q source.Query, filters []clause, aggs aggregations) (gjson.Result, error) {
	body, err := json.Marshal(request{Query: all(filters...), Aggs: aggs})
	if err != nil {
		return gjson.Result{}, err
	}
	reply, err := s.Post(ctx, "/"+q.Index+"/_search?allow_partial_search_results=false", body)
	switch {
	case err != nil:
		return reply, err
	case reply.Get("timed_out").Bool(), reply.Get("_shards.failed").Int() > 0:
		return reply, errors.New("some of its shards failed or timed out")
	case !reply.Get("hits").Exists():
		return reply, source.Lastingf("it does not answer as Elasticsearch does; its operator should check its `url`")
	}
	return reply.Get("aggregations"), nil
}

func (s *Source) valuesOf(ctx context.Context, q source.Query, filters []clause, fields []string) (map[string][]string, error) {
	aggs := aggregations{}
	for i, field := range fields {
		aggs["f"+strconv.Itoa(i)] = aggregation{Terms: &terms{Field: field, Size: 2000}}
	}
	found, err := s.search(ctx, q, filters, aggs)
	values := map[string][]string{}
	for i, field := range fields {
		values[field] = wire.Strings(found.Get("f" + strconv.Itoa(i) + ".buckets.#.key"))
	}
	return values, err
}

// Preflight reads the version and the index's fields, and looks for the service.
func (s *Source) Preflight(ctx context.Context, q source.Query) (source.Identity, error) {
	l, err := s.layout(ctx, q)
	if err != nil {
		return source.Identity{}, err
	}
	q.Start = q.Start.Add(-source.Lookback)
	values, err := s.valuesOf(ctx, q, []clause{within(q, l.time)}, l.services)
	if err != nil {
		return source.Identity{}, err
	}
	identity, err := q.Identify(l.services, values)
	// A key that may only read its indexes is refused the version.
	product := "it"
	if root, err := s.Get(ctx, "/"); err == nil {
		if product = "Elasticsearch "; root.Get("version.distribution").Str == "opensearch" {
			product = "OpenSearch "
		}
		product += s.Quote(root.Get("version.number").Str)
	}
	identity.Detail = product + " was searched in the index " + s.Quote(q.Index)
	return identity, err
}
