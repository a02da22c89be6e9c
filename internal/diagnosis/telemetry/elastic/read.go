package elastic

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Read gives all four views of both sides from one search.
func (s *Source) Read(ctx context.Context, q source.Query) (source.Reading, error) {
	l, err := s.layout(ctx, q)
	if err != nil {
		return source.Reading{}, err
	}
	requests := []clause{within(q, l.time), between(l.status, 100, 600)}
	if q.Identity.Field != "" {
		requests = append(requests, oneOf(q.Identity.Field, q.Identity.Service))
	}
	values, err := s.valuesOf(ctx, q, requests, l.sides)
	if err != nil {
		return source.Reading{}, err
	}
	routes, telling := q.Routes(), q.Tell(l.sides, values)
	sides := aggregations{}
	for side, values := range telling.Values {
		sides[side] = aggregation{Filter: new(oneOf(telling.Field, values...)), Aggs: l.views(routes)}
	}
	if len(sides) == 0 {
		sides[source.Both] = aggregation{Filter: new(all()), Aggs: l.views(routes)}
	}
	found, err := s.search(ctx, q, requests, sides)
	if err != nil {
		return source.Reading{}, err
	}
	traffic := &source.Traffic{}
	for name := range sides {
		if bucket := found.Get(name); bucket.Get("doc_count").Int() > 0 {
			s.readSide(traffic.Side(name), l, routes, bucket)
		}
	}
	return source.Reading{Traffic: traffic}, nil
}

func (l layout) tally() aggregations {
	aggs := aggregations{"server": {Filter: new(between(l.status, 500, 600))}, "client": {Filter: new(between(l.status, 400, 500))}}
	if l.latency != "" {
		aggs["latency"] = aggregation{Percentiles: &percentiles{Field: l.latency, Percents: []float64{95}}}
	}
	return aggs
}

func (l layout) tallyOf(bucket gjson.Result) source.Tally {
	return source.Tally{
		Requests: wire.Count(bucket.Get("doc_count")), ServerErrors: wire.Count(bucket.Get("server.doc_count")),
		ClientErrors: wire.Count(bucket.Get("client.doc_count")), P95: wire.Number(bucket.Get("latency.values.@values.0")) * l.milliseconds,
	}
}

// sampledFailures is the most documents that an aggregation may return.
const sampledFailures = 100

func (l layout) views(routes source.Routes) aggregations {
	aggs := l.tally()
	aggs["timeline"] = aggregation{Histogram: &histogram{Field: l.time, Interval: "1s"}, Aggs: l.tally()}
	aggs["failed"] = aggregation{Filter: new(between(l.status, 500, 600)), Aggs: aggregations{"some": {TopHits: &topHits{Size: sampledFailures, Source: l.messages}}}}
	for i, route := range routes {
		if l.path == "" || l.method == "" && routes.SharePath(route) {
			continue
		}
		own := boolean{Filter: []clause{l.requestsTo(route)}}
		for _, narrower := range routes[:i] {
			if route.Covers(narrower.Path) && narrower.Method == route.Method {
				own.MustNot = append(own.MustNot, l.requestsTo(narrower))
			}
		}
		aggs["endpoint"+strconv.Itoa(i)] = aggregation{Filter: &clause{Bool: &own}, Aggs: l.tally()}
	}
	return aggs
}

func (l layout) requestsTo(route source.Route) clause {
	path := clause{Regexp: map[string]string{l.path: route.Pattern}}
	if l.method == "" || route.Method == endpoint.Any {
		return path
	}
	return all(path, oneOf(l.method, route.Method, strings.ToLower(route.Method)))
}

func (s *Source) readSide(side *source.SideTraffic, l layout, routes source.Routes, bucket gjson.Result) {
	side.Total = l.tallyOf(bucket)
	for i, route := range routes {
		if tally := l.tallyOf(bucket.Get("endpoint" + strconv.Itoa(i))); tally.Requests > 0 {
			side.Endpoints[route.String()] = tally
		}
	}
	for _, second := range bucket.Get("timeline.buckets").Array() {
		side.Timeline = append(side.Timeline, source.Point{Time: time.UnixMilli(second.Get("key").Int()), Tally: l.tallyOf(second)})
	}
	failed := bucket.Get("failed.some.hits.hits").Array()
	for _, hit := range failed {
		if message := s.Clean(messageOf(hit.Get("_source"), l.messages)); message != "" {
			side.Errors[message]++
		}
	}
	if len(failed) < side.Total.ServerErrors {
		side.ErrorsAmong = len(failed)
	}
}

// messageOf reads a field that a document may nest, or spell with dots.
func messageOf(document gjson.Result, fields []string) string {
	for _, field := range fields {
		forms := []gjson.Result{wire.Field(document, field), document.Get(field)}
		if i := slices.IndexFunc(forms, func(form gjson.Result) bool { return form.Str != "" }); i >= 0 {
			return forms[i].Str
		}
	}
	return ""
}
