package splunk

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk/splunktest"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var start = time.Unix(1_800_000_000, 0)

func connect(t *testing.T, server *splunktest.Server, requests []sourcetest.Request) (*Source, source.Query) {
	t.Helper()
	server.Start(t).Add(splunktest.Events(requests...)...)
	s := New(config.Source{Name: "splunk", URL: server.URL, Headers: map[string]string{"Authorization": "Bearer " + splunktest.Token}}, redact.New(sourcetest.Secret))
	t.Cleanup(func() { s.Close() })
	q := sourcetest.NewQuery(start)
	q.Index, q.Identity = splunktest.Index, source.Identity{Service: sourcetest.Service, Field: "service"}
	return s, q
}

func TestSuite(t *testing.T) {
	for name, server := range map[string]*splunktest.Server{
		"present": {}, "old": {Old: true}, "only searches": {Disabled: []string{"splunk_get_info", "splunk_get_index_info", "splunk_get_metadata"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, q := connect(t, server, sourcetest.Requests(start))
			reading := sourcetest.Run(t, sourcetest.Case{Source: s, Query: q, HoldsRequests: true})
			if diff := cmp.Diff(map[string]int{"database is locked for [redacted]": 20}, reading.Traffic.Of(source.Head).Errors); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPreflight(t *testing.T) {
	s, q := connect(t, &splunktest.Server{}, sourcetest.Requests(start))
	identity, err := s.Preflight(t.Context(), q)
	want := source.Identity{Service: "orders-svc", Field: "service", Detail: "Splunk `9.4.1` was searched in the index `web`, with the sourcetypes `access_json`"}
	if err != nil || identity != want {
		t.Errorf("got %+v, %v", identity, err)
	}
	q.Names = []string{"payments"}
	if _, err := s.Preflight(t.Context(), q); !errors.Is(err, source.ErrUnknownService) {
		t.Errorf("an unknown service gives %v", err)
	}
	q.Index = "other"
	if _, err := s.Preflight(t.Context(), q); !source.IsLasting(err) || !strings.Contains(err.Error(), "no index `other`") {
		t.Errorf("an unknown index gives %v", err)
	}
	s, q = connect(t, &splunktest.Server{Disabled: []string{"splunk_run_query"}}, nil)
	if _, err := s.Preflight(t.Context(), q); !source.IsLasting(err) || !strings.Contains(err.Error(), "no tool `splunk_run_query") {
		t.Errorf("a disabled tool gives %v", err)
	}
}

func TestNoFailureReadsAsAnEmptyWindow(t *testing.T) {
	for _, c := range []struct {
		reply   *splunktest.Reply
		want    string
		lasting bool
	}{
		{splunktest.Refusal(http.StatusUnauthorized, -32600, "bad token"), "401: `bad token`; its operator should check", true},
		{splunktest.Refusal(http.StatusForbidden, -32600, "no capability"), "403: `no capability`", true},
		{splunktest.Refusal(http.StatusNotFound, -32004, "Tool not found"), "404: `Tool not found`", true},
		{splunktest.Refusal(http.StatusOK, -32601, "Method not found"), "`Method not found`", true},
		{splunktest.ToolError(http.StatusOK, "Missing required argument: query"), "Missing required argument", false},
		{splunktest.Payload(`{"status_code":400,"content":"Forbidden command found: rest"}`), "Forbidden command", true},
		{splunktest.Payload(`{"status_code":504,"content":{"error":"timed out"}}`), "504: `{\"error\":\"timed out\"}`", false},
		{splunktest.Payload(`{}`), "refused a search", true},
		{splunktest.ToolError(http.StatusTooManyRequests, "slow down"), "429: `slow down`", false},
		{splunktest.Refusal(http.StatusOK, -32010, "slow down"), "limits its rate", false},
		{splunktest.Refusal(http.StatusRequestEntityTooLarge, -32600, "too large"), "413", true},
		{&splunktest.Reply{Status: http.StatusOK, Member: "<html>"}, "does not answer as an MCP server", false},
		{splunktest.ToolError(http.StatusOK, "echo "+sourcetest.Secret), "echo [redacted]", false},
	} {
		failing := make(chan *splunktest.Reply, 1)
		failing <- c.reply
		close(failing)
		s, q := connect(t, &splunktest.Server{Intercept: func(string) *splunktest.Reply { return <-failing }}, sourcetest.Requests(start)[:9])
		_, err := s.Read(t.Context(), q)
		if err == nil || !strings.Contains(err.Error(), c.want) || source.IsLasting(err) != c.lasting || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%s gives %v, want %q and lasting = %t", c.reply.Member, err, c.want, c.lasting)
		}
		if reading, err := s.Read(t.Context(), q); err != nil || reading.Traffic.Total().Requests != 6 {
			t.Errorf("after %s, it does not recover: %v", c.reply.Member, err)
		}
	}
}

func TestNoValueAltersAQuery(t *testing.T) {
	for _, name := range []string{`a" | rest /services | search "`, `trailing\`, `*`, "`macro` [search x]", `\" OR 1=1`} {
		odd := "/a" + name + "/{id}"
		requests := sourcetest.Requests(start)[:9]
		requests = append(requests, sourcetest.Request{
			Time: start, Service: name, Side: "4ead000-" + name, Method: "GET", Path: strings.Replace(odd, "{id}", "7", 1), Status: 200, MS: 1,
		})
		s, q := connect(t, &splunktest.Server{}, requests)
		q.Identity.Service, q.Endpoints = name, []endpoint.Endpoint{{Method: "GET", Path: odd}}
		reading, err := s.Read(t.Context(), q)
		if err != nil || len(reading.Gaps) > 0 || reading.Traffic.Total().Requests != 1 || reading.Traffic.Of(source.Head).Endpoints["GET "+odd].Requests != 1 {
			t.Errorf("%s: %+v, %v", name, reading, err)
		}
	}
}

func TestOwnFieldsAndALongWindow(t *testing.T) {
	server := &splunktest.Server{}
	s, q := connect(t, server, nil)
	server.Add(splunktest.Row{"_time": fmt.Sprint(start.Unix() + 1010), "uri": "/orders/7?full=1", "code": "503", "took": "0.25", "why": "full"})
	q.End, q.Identity = start.Add(17*time.Minute), source.Identity{}
	q.Fields = config.Fields{Path: "uri", Status: "code", Latency: "took", LatencyUnit: "s", Error: "why"}
	reading, err := s.Read(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	both, want := reading.Traffic.Of(source.Both), source.Tally{Requests: 1, ServerErrors: 1, P95: 250}
	if both.Endpoints["GET /orders/{id}"] != want || both.Errors["full"] != 1 || !slices.Contains(both.Timeline, source.Point{Time: start.Add(1010 * time.Second), Tally: want}) {
		t.Errorf("got %+v, %+v", both.Endpoints, both.Errors)
	}
}

func TestOwnSearch(t *testing.T) {
	s, q := connect(t, &splunktest.Server{}, sourcetest.Requests(start))
	q.SPL = "index=web service=billing | stats count as calls"
	reading, err := s.Read(t.Context(), q)
	if err != nil || len(reading.Findings) != 2 || reading.Findings[1].Text != "row 1 of that search is `calls=40`" {
		t.Errorf("got %+v, %v", reading.Findings, err)
	}
	q.SPL = "index=web | rest"
	reading, err = s.Read(t.Context(), q)
	if err != nil || reading.Traffic.Total().Requests != 160 || len(reading.Gaps) != 1 || !strings.Contains(reading.Gaps[0], "Forbidden command found: rest") {
		t.Errorf("a refused search gives %+v, %v", reading, err)
	}
}

func TestForecastFallsBackToPredict(t *testing.T) {
	unbounded := func(query string) *splunktest.Reply {
		return map[bool]*splunktest.Reply{true: splunktest.Payload(`{"results":[{"p95_ms":"10"},{"upper95(predicted(p95_ms))":"20"}]}`)}[strings.Contains(query, "| fit")]
	}
	for _, c := range []struct {
		server *splunktest.Server
		method string
	}{{&splunktest.Server{Toolkit: true}, "StateSpaceForecast"}, {&splunktest.Server{}, "predict"}, {&splunktest.Server{Intercept: unbounded}, "predict"}} {
		s, q := connect(t, c.server, sourcetest.Requests(start))
		findings, err := s.Anomalies(t.Context(), q, "POST /orders")
		if err != nil || len(findings) != 2 {
			t.Fatalf("got %+v, %v", findings, err)
		}
		want := "2 s into the test, head's p95 was 80.0 ms, above the 20.0 ms that Splunk's `" + c.method + "` expected at most"
		if findings[0].Text != want || findings[1].Subject != "anomalydetection" || *findings[1].At != 2 {
			t.Errorf("got %+v", findings)
		}
		if steady, err := s.Anomalies(t.Context(), q, "GET /orders/{id}"); err != nil || len(steady) > 0 {
			t.Errorf("a steady endpoint gives %+v, %v", steady, err)
		}
	}
}
