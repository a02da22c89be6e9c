package elastic

import (
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
)

// These are the parts of the query language that are used. Values reach a query only as JSON.
type (
	request struct {
		Size  int          `json:"size"`
		Query clause       `json:"query"`
		Aggs  aggregations `json:"aggs,omitempty"`
	}
	clause struct {
		Bool   *boolean            `json:"bool,omitempty"`
		Terms  map[string][]string `json:"terms,omitempty"`
		Range  map[string]bounds   `json:"range,omitempty"`
		Regexp map[string]string   `json:"regexp,omitempty"`
	}
	boolean struct {
		Filter  []clause `json:"filter,omitempty"`
		MustNot []clause `json:"must_not,omitempty"`
	}
	bounds struct {
		From   int64  `json:"gte"`
		To     int64  `json:"lt"`
		Format string `json:"format,omitempty"`
	}

	aggregations map[string]aggregation
	aggregation  struct {
		Filter      *clause      `json:"filter,omitempty"`
		Terms       *terms       `json:"terms,omitempty"`
		Percentiles *percentiles `json:"percentiles,omitempty"`
		Histogram   *histogram   `json:"date_histogram,omitempty"`
		TopHits     *topHits     `json:"top_hits,omitempty"`
		Aggs        aggregations `json:"aggs,omitempty"`
	}
	terms struct {
		Field string `json:"field"`
		Size  int    `json:"size"`
	}
	percentiles struct {
		Field    string    `json:"field"`
		Percents []float64 `json:"percents"`
	}
	histogram struct {
		Field    string `json:"field"`
		Interval string `json:"fixed_interval"`
	}
	topHits struct {
		Size   int      `json:"size"`
		Source []string `json:"_source"`
	}
)

func all(clauses ...clause) clause { return clause{Bool: &boolean{Filter: clauses}} }

func oneOf(field string, values ...string) clause {
	return clause{Terms: map[string][]string{field: values}}
}

func between(field string, from, to int64) clause {
	return clause{Range: map[string]bounds{field: {From: from, To: to}}}
}

func within(q source.Query, field string) clause {
	from, to := q.Seconds()
	return clause{Range: map[string]bounds{field: {From: from * 1000, To: to * 1000, Format: "epoch_millis"}}}
}
