package telemetry

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk/splunktest"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

var start = time.Unix(1_800_000_000, 0)

func write(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file.yml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func environment(file string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := map[string]string{FileVariable: file, "SPLUNK_TOKEN": splunktest.Token + "\n"}[name]
		return value, ok
	}
}

func load(t *testing.T, text string) Sources {
	t.Helper()
	sources, err := FromEnv(environment(write(t, text)))
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func splunkAt(name, url, more string) string {
	return fmt.Sprintf("  %s: {kind: splunk, url: %q, token: \"${SPLUNK_TOKEN}\", indexes: [web, app-*], %s}\n", name, url, more)
}

func loaded(t *testing.T, requests []sourcetest.Request) string {
	server := new(splunktest.Server).Start(t)
	server.Add(splunktest.Events(requests...)...)
	return server.URL
}

func newTest(start time.Time) Test {
	return Test{Query: sourcetest.NewQuery(start), Redactor: redact.New(sourcetest.Secret)}
}

func correlate(t *testing.T, sources Sources, test Test) Correlation {
	return sources.Correlate(t.Context(), test, sources.Preflight(t.Context(), test))
}

func expectProblems(t *testing.T, statuses []Status, want ...string) {
	t.Helper()
	if len(statuses) != len(want) {
		t.Fatalf("got %+v, want %d", statuses, len(want))
	}
	for i, s := range statuses {
		if !strings.Contains(s.Problem, want[i]) || want[i] == "" && s.Problem != "" || strings.Contains(s.Problem, "127.0.0.1") {
			t.Errorf("%s: problem = %q, want %q", s.Name, s.Problem, want[i])
		}
	}
}

func texts(findings []report.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(f.Kind+" "+f.Endpoint)+": "+f.Text)
	}
	return lines
}

func expectFindings(t *testing.T, findings []report.Finding, phrases ...string) {
	t.Helper()
	all := strings.Join(texts(findings), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			t.Errorf("no finding says %q:\n%s", phrase, all)
		}
	}
}

func TestTheFourViewsBecomeFindings(t *testing.T) {
	sources, test := load(t, "sources:\n"+splunkAt("splunk", loaded(t, sourcetest.Requests(start)), "")), newTest(start)
	calls := calllog.New(nil, nil)
	ctx := calls.Attach(t.Context())
	found := sources.Correlate(ctx, test, sources.Preflight(ctx, test))
	expectProblems(t, found.Statuses, "")
	if diff := cmp.Diff([]string{
		"source: Splunk `9.4.1` was searched in the index `web`, with the sourcetypes `access_json`, and calls the service `orders-svc`",
		"traffic: head served 80 requests, with 20 server errors and 4 client errors, at a p95 of 80.0 ms; base served 80 requests, with 0 server errors and 4 client errors, at a p95 of 10.0 ms",
		"endpoint_traffic POST /orders: head served 40 requests, with 20 server errors and 0 client errors, at a p95 of 80.0 ms; base served 40 requests, with 0 server errors and 0 client errors, at a p95 of 10.0 ms",
		"endpoint_traffic GET /orders/{id}: head served 40 requests, with 0 server errors and 4 client errors, at a p95 of 10.0 ms; base served 40 requests, with 0 server errors and 4 client errors, at a p95 of 10.0 ms",
		"timeline: the first server errors of head show 2 s into the test",
		"log_template: 20 of 20 server errors of head read `database is locked for [redacted]`, against 0 on base",
	}, texts(slices.Concat(found.Findings, CrossCheck(test.Query, found.Counts)))); diff != "" {
		t.Error(diff)
	}
	expectFindings(t, sources.Anomalies(ctx, test, found.Statuses, "POST /orders"), "Splunk's `predict`")
	if journalled, _ := json.Marshal(calls.Calls()); !strings.Contains(string(journalled), "timechart") ||
		strings.Contains(string(journalled), sourcetest.Secret) || strings.Contains(string(journalled), splunktest.Token) {
		t.Errorf("the calls are missing, or hold a secret: %s", journalled)
	}
}

func TestOneEndpointsTrafficIsStatedOnce(t *testing.T) {
	var traffic source.Traffic
	head := traffic.Side(source.Head)
	head.Total, head.Endpoints["GET /"] = source.Tally{Requests: 9}, source.Tally{Requests: 9}
	if got := describe("a", source.Query{}, &traffic); len(got) != 1 || got[0].Endpoint != "GET /" {
		t.Errorf("got %v", texts(got))
	}
}

func TestLateDataIsWaitedForUnlessTheRunPassed(t *testing.T) {
	t.Parallel()
	for _, passed := range []bool{false, true} {
		requests := sourcetest.Requests(start)
		var rollups atomic.Int64
		server := &splunktest.Server{}
		server.Intercept = func(query string) *splunktest.Reply {
			if strings.HasSuffix(query, "p95_ms by lg_side") {
				switch rollups.Add(1) {
				case 2:
					return splunktest.Payload(`{"status_code":504,"content":"busy"}`)
				case 3:
					server.Add(splunktest.Events(requests[13:]...)...)
				}
			}
			return nil
		}
		server.Start(t).Add(splunktest.Events(requests[:13]...)...)
		test := newTest(start)
		test.Passed = passed
		found := correlate(t, load(t, "sources:\n"+splunkAt("splunk", server.URL, "wait: 5m")), test)
		if passed && (rollups.Load() > 1 || len(found.Counts) > 0 || found.Statuses[0].Problem == "") {
			t.Errorf("a passing run asked %d times, and found %+v", rollups.Load(), found)
		} else if !passed {
			expectProblems(t, found.Statuses, "")
			expectFindings(t, found.Findings, "head served 80 requests")
		}
	}
}

func TestASlowSourceIsNotAskedAgainAfterItsWait(t *testing.T) {
	t.Parallel()
	const wait = 200 * time.Millisecond
	var rollups atomic.Int64
	server := &splunktest.Server{Intercept: func(query string) *splunktest.Reply {
		if strings.HasSuffix(query, "p95_ms by lg_side") {
			rollups.Add(1)
			time.Sleep(2 * wait)
		}
		return nil
	}}
	server.Start(t).Add(splunktest.Events(sourcetest.Requests(start)[:13]...)...)
	correlate(t, load(t, "sources:\n"+splunkAt("splunk", server.URL, "timeout: 5m, wait: "+wait.String())), newTest(start))
	if rollups.Load() != 1 {
		t.Errorf("it was read %d times", rollups.Load())
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestSourcesThatStayDownAreNamedAndBlockNothing(t *testing.T) {
	t.Parallel()
	hangs := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	var flaps atomic.Int64
	good := &splunktest.Server{}
	good.Add(splunktest.Events(sourcetest.Requests(start)...)...)
	flapping := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if flaps.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			good.ServeHTTP(w, r)
		}
	})
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	found := correlate(t, load(t, "sources:\n"+splunkAt("flapping", flapping, "")+splunkAt("hangs", hangs, "timeout: 100ms")+
		splunkAt("empty", loaded(t, nil), "wait: 100ms")+splunkAt("others", loaded(t, sourcetest.Requests(start)[6:7]), "wait: 100ms")+fmt.Sprintf(`
  token: {kind: splunk, url: %q, token: wrong-token, indexes: web}
  busy: {kind: prometheus, url: %q}
  page: {kind: opensearch, url: %q, indexes: logs}
  moved: {kind: prometheus, url: %q, token: not-for-others}
  silent: {kind: prometheus, url: %q, timeout: 100ms}
  exits: {kind: kafka, command: "echo no brokers >&2; exit 3"}
  mute: {kind: kafka, command: "sleep 600", timeout: 100ms}
`, loaded(t, nil), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"overloaded"}`, http.StatusServiceUnavailable)
	}),
		serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
		serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP), hangs)), newTest(start))
	expectProblems(t, found.Statuses, "", "did not answer within 100ms", "none of the test's requests after 100ms", "knows no service",
		"401", "503: `overloaded`", "not JSON", "a redirect", "did not answer within 100ms", "status 3: `no brokers`", "did not answer within 100ms")
	expectFindings(t, found.Findings, "head served 80 requests")
}

func TestSourcesAreAskedAtOnce(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(2)
	text := "sources:\n"
	for _, name := range []string{"a", "b"} {
		arrive := sync.OnceFunc(arrived.Done)
		server := &splunktest.Server{Intercept: func(query string) *splunktest.Reply {
			if strings.Contains(query, "lg_side") {
				arrive()
				arrived.Wait()
			}
			return nil
		}}
		server.Start(t).Add(splunktest.Events(sourcetest.Requests(start)...)...)
		text += splunkAt(name, server.URL, "")
	}
	expectProblems(t, correlate(t, load(t, text), newTest(start)).Statuses, "", "")
}

func TestASourceThatCannotTellTheSidesSaysSo(t *testing.T) {
	requests := sourcetest.Requests(start)
	for i := range requests {
		requests[i].Side = ""
	}
	test := newTest(start)
	found := correlate(t, load(t, "sources:\n"+splunkAt("splunk", loaded(t, requests), "")), test)
	expectProblems(t, found.Statuses, "cannot tell base from head")
	expectFindings(t, CrossCheck(test.Query, found.Counts), "`splunk` counted 200 requests to both sides, where k6 sent 160")
	for _, f := range found.Findings {
		if f.Base != 0 || f.Head != 0 || f.Kind == source.KindError {
			t.Errorf("it compares the sides: %+v", f)
		}
	}
}

func TestCrossCheck(t *testing.T) {
	count := func(name string, head source.Tally) Count {
		return Count{Source: name, Sides: map[string]source.Tally{source.Base: {Requests: 83, ClientErrors: 4}, source.Head: head}}
	}
	right := count("a", source.Tally{Requests: 80, ServerErrors: 24, P95: 80})
	for want, other := range map[string]source.Tally{
		"": {Requests: 78, ServerErrors: 22, P95: 100},
		"`b` counted 8 requests to head, where k6 sent 80: it is late, samples or drops them, or they never reached the service": {Requests: 8},
		"`b` counted 0 server errors on head, where `a` counted 24":                                                              {Requests: 80, ClientErrors: 24},
		"`b` gives a p95 of 800 ms for head, where `a` gives 80.0 ms: check their `latency_unit`":                                {Requests: 80, ServerErrors: 24, P95: 800},
		"`b` counted 60 failed requests on head, where k6 counted 24":                                                            {Requests: 80, ServerErrors: 24, ClientErrors: 36},
	} {
		got := strings.Join(texts(CrossCheck(sourcetest.NewQuery(start), []Count{right, count("b", other)})), "\n")
		if strings.TrimPrefix(got, "disagreement: ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARepositoryStaysWithinTheOperatorsLimits(t *testing.T) {
	url := loaded(t, sourcetest.Requests(start))
	sources := load(t, "sources:\n"+splunkAt("splunk", url, "repositories: [acme/shop, beta/*], services: orders-*, allowed_fields: [uri*, side]"))
	for repository, want := range map[string]int{"Acme/Shop": 1, "beta/any": 1, "": 1, "acme/shop2": 0, "betas/any": 0} {
		if got := sources.For(repository).Names(); len(got) != want {
			t.Errorf("%q gets %v", repository, got)
		}
	}
	for want, use := range map[string]config.SourceUse{
		"":                                {Fields: config.Fields{Path: "uri_path"}},
		"no index `app-1`":                {Index: "app-1"},
		"not allow the index `audit`":     {Index: "audit"},
		"not allow the index `a*`":        {Index: "a*"},
		"not allow the index `app-\" | x": {Index: `app-" | x`},
		"not allow the field `password`":  {Fields: config.Fields{Error: "password"}},
		"not allow the service field":     {Fields: config.Fields{Service: "side"}},
		"not allow the service `billing`": {Service: "billing"},
	} {
		test := newTest(start)
		test.Config.Sources = map[string]config.SourceUse{"splunk": use}
		expectProblems(t, sources.Preflight(t.Context(), test), want)
	}
	test := newTest(start)
	test.SplunkIndex = "_internal"
	expectProblems(t, sources.Preflight(t.Context(), test), "not allow the index `_internal`")
}

func TestTheConfigsNameBeatsARememberedOneWhichBeatsAGuess(t *testing.T) {
	sources := load(t, "sources:\n"+splunkAt("splunk", loaded(t, sourcetest.Requests(start)[:9]), ""))
	for _, c := range []struct{ remembered, configured, want string }{{"billing", "", "billing"}, {"gone", "", "orders-svc"}, {"billing", "orders", "orders-svc"}} {
		test := newTest(start)
		test.Remembered, test.Config.Service = map[string]string{"splunk": c.remembered}, c.configured
		if status := sources.Preflight(t.Context(), test)[0]; status.Identity == nil || status.Identity.Service != c.want {
			t.Errorf("%+v gives %+v", c, status)
		}
	}
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		user, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"error": "%.1s, %s, %s, %s, %s, %s"}`, r.Header.Get("Authorization"), credential, user, password, r.Header.Get("X-Key"), r.Header.Get("X-Scope-OrgID"))
	})
	expectProblems(t, load(t, strings.ReplaceAll(`sources:
  a: {kind: prometheus, url: URL, username: reader, password: hunter-two, headers: {X-Scope-OrgID: shop}}
  b: {kind: elasticsearch, url: URL, indexes: logs, api_key: first-value, headers: {X-Key: second-value}}`, "URL", url)).Preflight(t.Context(), newTest(start)),
		"`B, [redacted], reader, [redacted], , shop`", "`A, [redacted], , , [redacted],`")
}

func TestCertificates(t *testing.T) {
	server := httptest.NewUnstartedServer(&splunktest.Server{})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	sources := load(t, "sources:\n"+splunkAt("a", server.URL, "")+splunkAt("b", server.URL, "ca_file: "+authority)+splunkAt("c", server.URL, "insecure: true"))
	expectProblems(t, sources.Preflight(t.Context(), newTest(start)), "certificate is not trusted", "", "")
	if _, err := FromEnv(environment(write(t, "sources:\n"+splunkAt("a", server.URL, "ca_file: file.yml")))); err == nil || !strings.Contains(err.Error(), "sources.a.ca_file: it holds no certificate") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "sources: is required",
		"sources: [a]":                               ":1: sources: expected `key: value` lines",
		"sources: {a: {url: 'http://h'}}":            "sources.a.kind: is required",
		"sources: {a: {knid: splunk}}":               `did you mean "kind"?`,
		"sources: {a: {kind: promethus}}":            `did you mean "prometheus"?`,
		"sources: {a: {kind: prometheus}}":           "sources.a.url: is required",
		"sources: {a: {kind: prometheus, url: h:1}}": "expected a whole URL",
		"sources: {a: {kind: prometheus, url: 'http://[hunter2'}}":                         "expected a whole URL",
		"sources: {a: {kind: prometheus, url: 'http://u:hunter2@h'}}":                      "take the user and the password out",
		"sources: {a: {kind: prometheus, url: 'http://h', tokn: hunter2}}":                 `did you mean "token"?`,
		"sources: {a: {kind: prometheus, url: 'http://h', token: '${NOPE}'}}":              "the variable NOPE is not set",
		"sources: {a: {kind: prometheus, url: 'http://h', token: hunter2, api_key: b}}":    "only one of",
		"sources: {a: {kind: prometheus, url: 'http://h', repositories: []}}":              "repositories: is empty",
		"sources: {a: {kind: prometheus, url: 'http://h', repositories: shop}}":            "OWNER/NAME",
		"sources: {a: {kind: prometheus, url: 'http://h', fields: {path: 'a | b'}}}":       "a field's name",
		"sources: {a: {kind: splunk, url: 'http://h'}}":                                    "indexes: is required",
		"sources: {a: {kind: splunk, url: 'http://h', indexes: ['*']}}":                    "cannot start with *",
		"sources: {a: {kind: jira, url: 'http://h'}}":                                      "with.cloud_id: is required",
		"sources: {a: {kind: jira, url: 'http://h', with: {cloudid: x}}}":                  `did you mean "cloud_id"?`,
		"sources: {a: {kind: kafka, url: 'http://h', command: x}}":                         "keep one of them",
		"sources: {a: {kind: mcp, command: x}}":                                            "reads: is required",
		"sources: {a: {kind: mcp, command: x, reads: {tool: [''], text: a}}}":              "name a read-only tool",
		"sources: {a: {kind: mcp, command: x, ticket: {match: '(', tool: t, title: t}}}":   "missing closing )",
		"sources: {a: {kind: mcp, command: x, reads: {tool: t, arguments: {q: '{{x}}'}}}}": "{{x}} stands for nothing",
	} {
		if _, err := FromEnv(environment(write(t, text))); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v\nwant %s", text, err, want)
		}
	}
	if _, err := FromEnv(environment(filepath.Join(t.TempDir(), "none"))); err == nil || !strings.HasPrefix(err.Error(), FileVariable) {
		t.Errorf("a missing file gives %v", err)
	}
}
