package splunk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

func (s *Source) tell(ctx context.Context, q source.Query) (source.Telling, error) {
	fields := q.SideFields("loadgate_side", "loadgate.side", "side", "service.version", "version", "commit", "http_host", "host")
	values, err := s.valuesOf(ctx, q, ofService(q), fields)
	return q.Tell(fields, values), err
}

// Read gives the rollup, and then the breakdown by endpoint, the timeline and the dominant error.
func (s *Source) Read(ctx context.Context, q source.Query) (source.Reading, error) {
	telling, err := s.tell(ctx, q)
	if err != nil {
		return source.Reading{}, err
	}
	events := requests(q, telling)
	rows, err := s.search(ctx, q, events+" | stats "+tally+" by lg_side")
	if err != nil {
		return source.Reading{}, err
	}
	reading := source.Reading{Traffic: &source.Traffic{}}
	for _, row := range rows {
		reading.Traffic.Side(sideOf(row)).Total = tallyOf(row)
	}
	// One view that fails leaves the others standing.
	view := func(name, spl string) []gjson.Result {
		rows, err := s.search(ctx, q, spl)
		if err != nil {
			reading.Gaps = append(reading.Gaps, fmt.Sprintf("%s is missing, since %v", name, err))
			reading.Late = reading.Late || !source.IsLasting(err)
		}
		return rows
	}
	if reading.Traffic.Total().Requests > 0 {
		s.detail(q, reading.Traffic, func(name, spl string) []gjson.Result { return view(name, events+spl) })
	}
	if q.SPL != "" {
		before := len(reading.Gaps)
		if rows := view("the result of `splunk_spl`", q.SPL); len(reading.Gaps) == before {
			reading.Findings = s.ownSearch(q, rows)
		}
	}
	return reading, nil
}

func (s *Source) detail(q source.Query, traffic *source.Traffic, view func(name, spl string) []gjson.Result) {
	for _, row := range view("the breakdown by endpoint", byEndpoint(q)+" | stats "+tally+" by lg_side, lg_endpoint") {
		traffic.Side(sideOf(row)).Endpoints[s.Clean(row.Get("lg_endpoint").String())] = tallyOf(row)
	}
	for _, name := range slices.Sorted(maps.Keys(traffic.Sides)) {
		side := traffic.Side(name)
		for _, row := range view("the timeline", timeline(q, name)+withEpoch) {
			if moment, ok := timeOf(row); ok {
				side.Timeline = append(side.Timeline, source.Point{Time: moment, Tally: tallyOf(row)})
			}
		}
	}
	if traffic.Total().ServerErrors == 0 {
		return
	}
	field := q.Fields.Or(usualFields).Error
	for _, row := range view("the dominant error", fmt.Sprintf(" | where lg_status>=500 | top limit=%d %s by lg_side", source.MostErrors, field)) {
		if message := s.Clean(wire.Field(row, field).String()); message != "" {
			traffic.Side(sideOf(row)).Errors[message] += wire.Count(row.Get("count"))
		}
	}
}

func sideOf(row gjson.Result) string {
	if side := row.Get("lg_side").String(); side == source.Base || side == source.Head {
		return side
	}
	return source.Both
}

func tallyOf(row gjson.Result) source.Tally {
	return source.Tally{
		Requests: wire.Count(row.Get("total_events")), ServerErrors: wire.Count(row.Get("server_errors")),
		ClientErrors: wire.Count(row.Get("client_errors")), P95: wire.Number(row.Get("p95_ms")),
	}
}

func timeOf(row gjson.Result) (time.Time, bool) {
	if epoch := wire.Number(row.Get("epoch")); epoch > 0 {
		return time.UnixMilli(int64(epoch * 1000)), true
	}
	moment, err := time.Parse(time.RFC3339Nano, row.Get("_time").String())
	return moment, err == nil
}

// ownSearch states the first rows of the user's search.
func (s *Source) ownSearch(q source.Query, rows []gjson.Result) []report.Finding {
	finding := report.Finding{Kind: source.KindContext, Source: s.Name(), Subject: s.Clean(q.SPL)}
	finding.Text = fmt.Sprintf("the search %s gave %s", s.Quote(q.SPL), format.Count(len(rows), "row"))
	findings := []report.Finding{finding}
	for i, row := range rows[:min(len(rows), 5)] {
		var pairs []string
		row.ForEach(func(name, value gjson.Result) bool {
			pairs = append(pairs, name.String()+"="+value.String())
			return true
		})
		finding.Text = fmt.Sprintf("row %d of that search is %s", i+1, s.Quote(strings.Join(pairs, " ")))
		findings = append(findings, finding)
	}
	return findings
}
