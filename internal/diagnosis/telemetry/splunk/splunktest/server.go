// Package splunktest is a stand-in for Splunk's MCP server, written from its documented behaviour.
package splunktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
)

// Token is the only one that the server accepts, and Index the only one that it has.
const (
	Token = "splunk-test-token-0123"
	Index = "web"
)

// Row is an event or a result. A null field is absent, and the values of a multivalue one are on lines of their own.
type Row map[string]string

// Reply is an HTTP status, and the result or the error of a JSON-RPC answer, with its key.
type Reply struct {
	Status int
	Member string
}

// Server has options that must be set before Start.
type Server struct {
	// Old releases name their tools otherwise, and put only a sentence in a result's text.
	Old bool
	// Toolkit allows `fit`.
	Toolkit  bool
	Disabled []string
	// Intercept may answer a search instead.
	Intercept func(query string) *Reply
	URL       string

	lock     sync.Mutex
	events   []Row
	searches []string
}

// Start serves until the test ends.
func (s *Server) Start(t testing.TB) *Server {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/services/mcp"
	return s
}

// Add makes events searchable. Each needs _time, in epoch seconds.
func (s *Server) Add(events ...Row) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.events = append(s.events, events...)
}

// Events logs requests with the usual fields.
func Events(requests ...sourcetest.Request) []Row {
	var events []Row
	for _, r := range requests {
		events = append(events, Row{
			"_time": number(float64(r.Time.UnixMilli()) / 1000), "service": r.Service, "side": r.Side, "method": r.Method, "path": r.Path,
			"status": strconv.Itoa(r.Status), "response_time": number(r.MS), "error_message": r.Error,
		})
	}
	return events
}

// Searches lists the queries so far.
func (s *Server) Searches() []string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.searches)
}

// Refusal is a JSON-RPC error.
func Refusal(status, code int, message string) *Reply {
	return &Reply{status, fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message)}
}

// ToolError is a result with isError.
func ToolError(status int, text string) *Reply {
	return &Reply{status, fmt.Sprintf(`"result":{"isError":true,"content":[{"type":"text","text":%q}]}`, text)}
}

// Payload is a result without isError, which a failed search is too.
func Payload(payload string) *Reply { return payloadWithText(payload, payload) }

func payloadWithText(payload, text string) *Reply {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return &Reply{http.StatusOK, fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}],"structuredContent":%s}`, quoted, payload)}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body) // A broken body is an unknown method.
	request := gjson.ParseBytes(body)
	reply := Refusal(http.StatusUnauthorized, -32600, "Authentication failed")
	if r.Header.Get("Authorization") == "Bearer "+Token {
		reply = s.answer(request.Get("method").Str, request.Get("params"))
	}
	if reply != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, cmp.Or(request.Get("id").Raw, "null"), reply.Member)
	}
}

// tools maps each name on offer to the present release's.
func (s *Server) tools() map[string]string {
	tools := map[string]string{}
	for name, old := range map[string]string{
		"splunk_get_info": "get_splunk_info", "splunk_get_index_info": "get_index_info", "splunk_get_metadata": "get_metadata", "splunk_run_query": "run_splunk_query",
	} {
		if !slices.Contains(s.Disabled, name) {
			tools[map[bool]string{false: name, true: old}[s.Old]] = name
		}
	}
	return tools
}

func (s *Server) answer(method string, params gjson.Result) *Reply {
	switch method {
	case "initialize":
		return &Reply{http.StatusOK, `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"Splunk_MCP_Server","version":"1"}}`}
	case "notifications/initialized":
		return nil
	case "tools/list":
		var tools []string
		for _, name := range slices.Sorted(maps.Keys(s.tools())) {
			tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name))
		}
		return &Reply{http.StatusOK, `"result":{"tools":[` + strings.Join(tools, ",") + `]}`}
	case "tools/call":
		return s.call(s.tools()[params.Get("name").Str], params.Get("arguments"))
	default:
		return Refusal(http.StatusOK, -32601, "Method not found")
	}
}

func (s *Server) call(tool string, args gjson.Result) *Reply {
	switch tool {
	case "splunk_get_info":
		return s.results([]Row{{"version": "9.4.1", "serverName": "splunk", "health_info": "green"}}, 1)
	case "splunk_get_index_info":
		return s.results(slices.DeleteFunc([]Row{{"title": Index, "datatype": "event"}}, func(Row) bool { return args.Get("index_name").Str != Index }), 1)
	case "splunk_get_metadata":
		return s.results([]Row{{"sourcetype": "access_json"}}, 1)
	case "splunk_run_query":
		return s.runQuery(args)
	default:
		return Refusal(http.StatusNotFound, -32004, "Tool not found")
	}
}

func (s *Server) runQuery(args gjson.Result) *Reply {
	query, limit := args.Get("query").Str, cmp.Or(int(args.Get("row_limit").Int()), 100)
	if query == "" {
		return ToolError(http.StatusOK, "Missing required argument: query")
	} else if limit > 1000 {
		return ToolError(http.StatusOK, "row_limit must be at most 1000")
	}
	s.lock.Lock()
	s.searches = append(s.searches, query)
	s.lock.Unlock()
	if s.Intercept != nil {
		if reply := s.Intercept(query); reply != nil {
			return reply
		}
	}
	now := float64(time.Now().Unix())
	search := search{from: cmp.Or(args.Get("earliest_time").Float(), now-24*3600), to: cmp.Or(args.Get("latest_time").Float(), now), toolkit: s.Toolkit}
	s.lock.Lock()
	for _, event := range s.events {
		if at := parse(event["_time"]); at >= search.from && at < search.to {
			search.rows = append(search.rows, maps.Clone(event))
		}
	}
	s.lock.Unlock()
	if err := search.run(query); err != nil {
		return Payload(fmt.Sprintf(`{"status_code":400,"content":%q}`, err))
	}
	return s.results(search.rows, limit)
}

func (s *Server) results(rows []Row, limit int) *Reply {
	results := []map[string]json.RawMessage{}
	for _, row := range rows[:min(len(rows), limit)] {
		result := map[string]json.RawMessage{}
		for name, value := range row {
			if values := strings.Split(value, "\n"); len(values) > 1 {
				result[name], _ = json.Marshal(values)
			} else if value != "" {
				result[name], _ = json.Marshal(value)
			}
		}
		results = append(results, result)
	}
	encoded, _ := json.Marshal(results) // Strings always encode.
	payload := fmt.Sprintf(`{"results":%s,"truncated":%t,"total_rows":%d}`, encoded, len(rows) > limit, len(rows))
	if s.Old {
		return payloadWithText(payload, fmt.Sprintf("Found %d rows.", len(rows)))
	}
	return Payload(payload)
}
