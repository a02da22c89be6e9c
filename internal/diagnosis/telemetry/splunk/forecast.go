package splunk

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// forecasts are tried in order. The first needs Splunk's AI Toolkit, and the second is built in.
var forecasts = []struct{ name, spl, upper string }{
	{"StateSpaceForecast", " | fit StateSpaceForecast p95_ms conf_interval=95", "upper95(predicted(p95_ms))"},
	{"predict", " | predict p95_ms", "upper95(prediction(p95_ms))"},
}

// Anomalies asks Splunk's own methods when head's p95 for an endpoint left its course. With the
// error, it returns what the other method found.
func (s *Source) Anomalies(ctx context.Context, q source.Query, endpoint string) ([]report.Finding, error) {
	telling, err := s.tell(ctx, q)
	if err != nil {
		return nil, err
	}
	side, whose := source.Head, "head's p95"
	if telling.Field == "" {
		side, whose = source.Both, "the p95 of both sides together"
	}
	series := requests(q, telling) + byEndpoint(q) + " | where lg_endpoint==" + quote(endpoint) + timeline(q, side)
	var findings []report.Finding
	found := func(row gjson.Result, method, claim string) {
		moment, _ := timeOf(row)
		at, p95 := q.At(moment), tallyOf(row).P95
		findings = append(findings, report.Finding{
			Kind: source.KindAnomaly, Source: s.Name(), Endpoint: endpoint, Subject: method, Head: p95, Unit: "ms", At: at,
			Text: fmt.Sprintf("%.0f s into the test, %s was %s, %s", *at, whose, format.MS(p95), claim),
		})
	}

	var failure error
	for _, forecast := range forecasts {
		var rows []gjson.Result
		if rows, failure = s.search(ctx, q, series+forecast.spl+withEpoch); failure != nil {
			continue
		}
		breach, bounded := firstBreach(rows, forecast.upper)
		if breach.Exists() {
			found(breach, forecast.name, fmt.Sprintf("above the %s that Splunk's `%s` expected at most", format.MS(wire.Number(wire.Field(breach, forecast.upper))), forecast.name))
		}
		if bounded {
			break
		}
	}

	rows, err := s.search(ctx, q, series+withEpoch+" | where total_events>0 | anomalydetection p95_ms")
	for _, row := range rows {
		if row.Get("probable_cause").String() != "" {
			found(row, "anomalydetection", "which Splunk's `anomalydetection` marks as unusual")
			break
		}
	}
	if err != nil {
		failure = err
	}
	return findings, failure
}

// firstBreach also reports whether any observed second has a bound, which some releases give to
// future ones only.
func firstBreach(rows []gjson.Result, upper string) (breach gjson.Result, bounded bool) {
	for _, row := range rows {
		observed, bound := tallyOf(row).P95, wire.Number(wire.Field(row, upper))
		if observed <= 0 || bound <= 0 {
			continue
		}
		if bounded = true; observed > bound {
			return row, true
		}
	}
	return gjson.Result{}, bounded
}
