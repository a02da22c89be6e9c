// Package splunk reads Splunk through its MCP server.
package splunk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Each tool's names, in the present release and in older ones.
var (
	infoTool     = []string{"splunk_get_info", "get_splunk_info"}
	indexTool    = []string{"splunk_get_index_info", "get_index_info"}
	metadataTool = []string{"splunk_get_metadata", "get_metadata"}
	queryTool    = []string{"splunk_run_query", "run_splunk_query"}
)

// mostRows is the server's own limit.
const mostRows = 1000

// Source is one Splunk deployment.
type Source struct{ *wire.MCP }

// New connects to nothing yet.
func New(cfg config.Source, redactor *redact.Redactor) *Source {
	cfg.Declaration.Credentials = "it takes only an encrypted token, made in the Splunk MCP Server app"
	return &Source{wire.NewMCP(cfg, redactor)}
}

type arguments struct {
	IndexName string `json:"index_name,omitempty"`
	Type      string `json:"type,omitempty"`
	Index     string `json:"index,omitempty"`
	Query     string `json:"query,omitempty"`
	Earliest  string `json:"earliest_time,omitempty"`
	Latest    string `json:"latest_time,omitempty"`
	RowLimit  int    `json:"row_limit,omitempty"`
}

func over(q source.Query) arguments {
	from, to := q.Seconds()
	return arguments{Earliest: strconv.FormatInt(from, 10), Latest: strconv.FormatInt(to, 10)}
}

func (s *Source) call(ctx context.Context, names []string, args arguments) ([]gjson.Result, error) {
	tool, err := s.Tool(ctx, names...)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	reply, err := s.Call(ctx, tool.Name, encoded)
	if err != nil {
		return nil, err
	}
	if rows := reply.Get("results"); rows.IsArray() {
		return rows.Array(), nil
	}
	// A refused or failed search comes as a success with no results, and must not read as an empty window.
	reason := s.Quote(cmp.Or(reply.Get("content").String(), reply.String()))
	if status := reply.Get("status_code").Int(); status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return nil, fmt.Errorf("its search failed with %d: %s", status, reason)
	}
	return nil, source.Lastingf("it refused a search: %s", reason)
}

func (s *Source) search(ctx context.Context, q source.Query, spl string) ([]gjson.Result, error) {
	args := over(q)
	args.Query, args.RowLimit = spl, mostRows
	return s.call(ctx, queryTool, args)
}

// Preflight reads the version, the index and its sourcetypes, and looks for the service.
func (s *Source) Preflight(ctx context.Context, q source.Query) (source.Identity, error) {
	if _, err := s.Tool(ctx, queryTool...); err != nil {
		return source.Identity{}, err
	}
	q.Start = q.Start.Add(-source.Lookback)
	detail, err := s.describe(ctx, q)
	if err != nil {
		return source.Identity{}, err
	}
	fields := source.FieldsOr(q.Fields.Service, "service", "service.name", "service_name", "app")
	values, err := s.valuesOf(ctx, q, inIndex(q), fields)
	if err != nil {
		return source.Identity{}, err
	}
	identity, err := q.Identify(fields, values)
	identity.Detail = detail
	return identity, err
}

// describe does without the tools that an administrator has disabled, since only searching is needed.
func (s *Source) describe(ctx context.Context, q source.Query) (string, error) {
	detail := "Splunk"
	if rows, err := s.call(ctx, infoTool, arguments{}); err == nil && len(rows) > 0 {
		detail += " " + s.Quote(rows[0].Get("version").String())
	}
	if !strings.Contains(q.Index, "*") {
		if rows, err := s.call(ctx, indexTool, arguments{IndexName: q.Index}); err == nil && len(rows) == 0 {
			return "", source.Lastingf("it has no index %s, or its user may not read it", s.Quote(q.Index))
		}
	}
	detail += " was searched in the index " + s.Quote(q.Index)
	args := over(q)
	args.Type, args.Index = "sourcetypes", q.Index
	if rows, err := s.call(ctx, metadataTool, args); err == nil && len(rows) > 0 {
		var names []string
		for _, row := range rows[:min(len(rows), 5)] {
			names = append(names, row.Get("sourcetype").String())
		}
		detail += ", with the sourcetypes " + s.Quote(strings.Join(names, ", "))
	}
	return detail, nil
}

// valuesOf lists each field's values among the events.
func (s *Source) valuesOf(ctx context.Context, q source.Query, events string, fields []string) (map[string][]string, error) {
	var terms []string
	for i, field := range fields {
		terms = append(terms, fmt.Sprintf("values(%s) as lg_%d", field, i))
	}
	rows, err := s.search(ctx, q, events+" | stats "+strings.Join(terms, ", "))
	values := map[string][]string{}
	for _, row := range rows {
		for i, field := range fields {
			values[field] = append(values[field], wire.Strings(row.Get("lg_"+strconv.Itoa(i)))...)
		}
	}
	return values, err
}
