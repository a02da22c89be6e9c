package telemetry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
)

// toolSet holds, for each tool, a part of the arguments that it must get, and its reply in the vendor's shape.
type toolSet map[string]struct{ arguments, reply string }

var vendorTools = toolSet{
	"get-consumer-group-lag": {`{"groupId":"shop"}`, `{"groupId":"shop","topics":[],"totalLag":1200}`},
	"run_sql_plus_plus_query": {`1800000000000 AND STR_TO_MILLIS(r.requestTime) < 1800000004000`,
		`{"result":[{"statement":"SELECT * FROM orders","runs":12,"ms":1400}]}`},
	"query_api_requests": {`"serviceIds":["s-1"]`, `{"requests":[
		{"timestamp":"2027-01-15T07:59:00Z","httpMethod":"GET","uri":"/before","statusCode":500},
		{"timestamp":"2027-01-15T08:00:02.5Z","httpMethod":"POST","uri":"/orders","statusCode":504,"latency":{"totalMs":5000,"upstreamMs":4990},"headers":{"host":"pr-7.example.com"}}]}`},
	"gitlab_search":            {`"project_id":"42"`, `{"items":[{"iid":7,"title":"Orders are slow"}]}`},
	"get_issue":                {`{"id":"42","issue_iid":7}`, `{"title":"Orders are slow","description":"The pool is small."}`},
	"searchJiraIssuesUsingJql": {`(statusCategory != Done) AND text ~ \"\\\"shop\\\"\"`, `{"issues":[{"key":"OPS-1","fields":{"summary":"Token ` + sourcetest.Secret + `\nleaked"}}]}`},
	"getJiraIssue": {`"issueIdOrKey":"OPS-1"`, `{"fields":{"summary":"Pool ran dry","description":{"type":"doc","content":[
		{"type":"paragraph","content":[{"type":"text","text":"It had "},{"type":"text","text":"two."}]},{"type":"paragraph","content":[{"type":"text","text":"Raise it."}]}]}}}`},
	"searchConfluenceUsingCql": {`text ~ \"shop\"`, `{"results":[{"title":"Shop runbook"}]}`},
	"execute_log_insights_query": {`"log_group_names":["/ecs/shop"],"max_timeout":15,"profile_name":"prod"`,
		`{"status":"Complete","results":[{"line":"ERROR pool exhausted","lines":"31"}]}`},
}

// laterTools are the same vendors' tools in later releases.
var laterTools = toolSet{
	"search":                   vendorTools["gitlab_search"],
	"get_work_item":            {`{"project_id":"42","work_item_iid":7}`, vendorTools["get_issue"].reply},
	"searchConfluence":         {`text ~ \"shop\"`, `{"data":{"results":[{"title":"Shop runbook"}]}}`},
	"searchJiraIssuesUsingJql": {`"maxResults":5`, `{"data":{"issues":[{"key":"OPS-1","fields":{"summary":"Pool ran dry"}}]}}`},
	"getJiraIssue":             {`"issueIdOrKey":"OPS-1"`, `{"data":{"fields":{"summary":"Pool ran dry","description":"Raise it."}}}`},
}

func vendorServer(tools toolSet) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "vendors"}, nil)
	add := func(name string, hints *mcp.ToolAnnotations, reply func(arguments string) string) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: hints},
			func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				text := reply(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(request.Params.Arguments)))
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: !gjson.Valid(text)}, nil
			})
	}
	for name, tool := range tools {
		add(name, &mcp.ToolAnnotations{ReadOnlyHint: true}, func(arguments string) string {
			if strings.Contains(arguments, `"profile_name":"expired"`) {
				return `{"status":"Error","message":"the token has expired","results":[]}`
			} else if !strings.Contains(arguments, tool.arguments) {
				return "unexpected arguments " + arguments
			}
			return tool.reply
		})
	}
	add("drop_table", &mcp.ToolAnnotations{DestructiveHint: new(true)}, func(string) string { panic("a tool that writes was called") })
	add("unmarked", &mcp.ToolAnnotations{}, func(string) string { return "[]" })
	add("echo", nil, func(arguments string) string {
		return fmt.Sprintf(`{"got":%s,"env":%q}`, arguments, os.Getenv("GREETING")+os.Getenv("OF_LOADGATE"))
	})
	return server
}

// The test binary is also an MCP server on standard input and output.
func TestMain(m *testing.M) {
	if os.Getenv("GREETING") != "" && os.Args[len(os.Args)-1] == "serve-mcp" {
		_ = vendorServer(vendorTools).Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

func declare(t *testing.T, text string) Sources {
	t.Helper()
	return declareWith(t, vendorTools, text)
}

func declareWith(t *testing.T, tools toolSet, text string) Sources {
	t.Helper()
	server := vendorServer(tools)
	url := serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil).ServeHTTP)
	return load(t, "sources:\n"+strings.ReplaceAll(text, "URL", "url: "+url))
}

const shippedSources = `
  kafka: {kind: kafka, URL}
  couchbase: {kind: couchbase, URL, with: {bucket: shop}}
  konnect: {kind: konnect, URL, with: {service_ids: s-1}}
  gitlab: {kind: gitlab, URL, with: {project: 42}, repositories: acme/shop}
  jira: {kind: jira, URL, with: {cloud_id: c-1}, repositories: acme/*}
  confluence: {kind: confluence, URL, with: {cloud_id: c-1}}
  aws: {kind: cloudwatch, URL, wait: 0, with: {log_groups: "/ecs/{{service}}"}, accounts: {production: {profile: prod}, staging: {profile: expired}}}
`

func TestShippedDeclarations(t *testing.T) {
	sources, test := declare(t, shippedSources), newTest(start)
	found := correlate(t, sources, test)
	expectProblems(t, found.Statuses, "", "", "", "", "", "", "for the account `staging`, `execute_log_insights_query` failed: `the token has expired`")
	if diff := cmp.Diff([]string{
		"context: after the test, the consumer group `shop` was 1200 messages behind",
		"context: during the test, `SELECT * FROM orders` was slow 12 times, taking 1400 ms on average",
		"context: the gateway answered `POST` `/orders` with 504 after 5000 ms, of which 4990 ms were upstream, on head",
		"context: the open issue 7 mentions this service: `Orders are slow`",
		"context: the ticket `OPS-1` mentions this service: `Token [redacted] leaked`",
		"context: the page `Shop runbook` mentions this service",
		"context: during the test, 31 log lines read `ERROR pool exhausted`, in the account `production`",
	}, texts(found.Findings)); diff != "" {
		t.Error(diff)
	}
	for _, cfg := range sources.list {
		server := open(cfg, test.Redactor)
		sourcetest.Run(t, sourcetest.Case{Source: server, Query: test.Query})
		server.Close()
	}
}

func TestShippedDeclarationsReadLaterReleases(t *testing.T) {
	t.Parallel()
	sources := declareWith(t, laterTools, `
  gitlab: {kind: gitlab, URL, with: {project: 42}}
  jira: {kind: jira, URL, with: {cloud_id: c-1}}
  confluence: {kind: confluence, URL, with: {cloud_id: c-1}}
`)
	found := correlate(t, sources, newTest(start))
	expectProblems(t, found.Statuses, "", "", "")
	expectFindings(t, found.Findings, "`Orders are slow`", "`OPS-1` mentions this service: `Pool ran dry`", "`Shop runbook`")
	for key, want := range map[string]string{"OPS-1": "Pool ran dry|Raise it.", "GL-7": "Orders are slow|The pool is small."} {
		if title, text, err := sources.Fetch(t.Context(), "", key); err != nil || title+"|"+text != want {
			t.Errorf("%s gives %q, %q, %v", key, title, text, err)
		}
	}
}

func TestKongIsReadWithNoMCPServer(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		service := gjson.GetBytes(body, `filters.#(field=="gateway_service").value.0`).Str
		if r.Method+r.URL.Path != "POST/v2/api-requests" || r.Header.Get("Authorization") != "Bearer kpat-token" || service != "c:s" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `{"results":[{"request_start":"2027-01-15T08:00:02.5Z","http_method":"POST","request_uri":"/orders",
			"response_http_status":"504","latencies_response_ms":5000,"latencies_upstream_ms":4990,"header_host":"pr-7.example.com"}]}`)
	})
	found := correlate(t, load(t, "sources: {kong: {kind: kong, url: '"+url+"', token: kpat-token, with: {service_ids: 'c:s'}}}"), newTest(start))
	expectProblems(t, found.Statuses, "")
	expectFindings(t, found.Findings, "the gateway answered `POST` `/orders` with 504 after 5000 ms, of which 4990 ms were upstream, on head")
}

func TestARefusalSaysWhichTokenTheServerTakes(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	sources := load(t, "sources:\n"+splunkAt("splunk", url, "")+"  gitlab: {kind: gitlab, url: '"+url+"', with: {project: 42}}")
	expectProblems(t, sources.Preflight(t.Context(), newTest(start)), "an encrypted token", "the `mcp` scope")
}

func TestASourceThatNamesNoRepositoryServesOnlyATerminal(t *testing.T) {
	t.Parallel()
	sources := load(t, "sources:\n"+strings.ReplaceAll(shippedSources, "URL", "url: 'http://localhost'"))
	if got := sources.For("acme/shop").Names(); !slices.Equal(got, []string{"gitlab", "jira"}) {
		t.Errorf("a repository may read %v", got)
	}
	if own, unread := sources.For("").Names(), sources.Unread(); len(own) != 7 || len(unread) != 5 {
		t.Errorf("a terminal may read %v, and %v are unread", own, unread)
	}
}

func TestFetch(t *testing.T) {
	sources := declare(t, shippedSources)
	for key, want := range map[string]string{"OPS-1": "Pool ran dry|It had two.\nRaise it.\n", "GL-7": "Orders are slow|The pool is small."} {
		if title, text, err := sources.Fetch(t.Context(), "acme/shop", key); err != nil || title+"|"+text != want {
			t.Errorf("%s gives %q, %q, %v", key, title, text, err)
		}
	}
	for repository, key := range map[string]string{"other/shop": "OPS-1", "acme/shop": `OPS-1" OR 1=1`} {
		if _, _, err := sources.Fetch(t.Context(), repository, key); !errors.Is(err, ErrNoTicketSource) {
			t.Errorf("%s of %s gives %v", key, repository, err)
		}
	}
	if _, _, err := sources.Fetch(t.Context(), "acme/shop", "OPS-2"); err == nil || !strings.HasPrefix(err.Error(), "asking jira: `getJiraIssue` failed") {
		t.Errorf("a missing ticket gives %v", err)
	}
}

func TestAnOwnDeclarationOverStandardInput(t *testing.T) {
	t.Setenv("OF_LOADGATE", "-leaked")
	self, _ := os.Executable()
	sources, test := load(t, fmt.Sprintf(`sources:
  own:
    kind: mcp
    command: exec '%s' serve-mcp
    env: {GREETING: hello-there, GORACE: atexit_sleep_ms=0}
    timeout: 2m
    with: {limit: 3}
    reads:
      - tool: echo
        arguments: {from: "{{start_epoch}}", query: "app:{{service}} until {{end}}", limit: "{{limit}}"}
        text: "{{got}} {{env}}"
`, self)), newTest(start)
	found := correlate(t, sources, test)
	expectProblems(t, found.Statuses, "")
	expectFindings(t, found.Findings, "`{\"from\":1800000000,\"limit\":3,\"query\":\"app:shop until 2027-01-15T08:00:04Z\"}` `hello-there`")
	if test.Passed = true; len(sources.Preflight(t.Context(), test)) > 0 {
		t.Error("a passing run started the server")
	}
}

func TestADeclarationIsRefusedRatherThanMisread(t *testing.T) {
	test := newTest(start)
	test.Config.Service = `shop" OR "a`
	expectProblems(t, correlate(t, declare(t, `
  writes: {kind: mcp, URL, reads: {tool: drop_table, text: a, read_only: true}}
  unmarked: {kind: mcp, URL, reads: {tool: unmarked, text: a}}
  vouched: {kind: mcp, URL, reads: {tool: unmarked, text: a, read_only: true}}
  gone: {kind: mcp, URL, reads: {tool: gone, text: a}}
  shape: {kind: mcp, URL, reads: {tool: echo, rows: items, text: a}}
  quote: {kind: jira, URL, with: {cloud_id: c-1}}
  inside: {kind: cloudwatch, URL, with: {log_groups: "/ecs/{{service}}"}}
`), test).Statuses, "is not read-only", "is not marked as read-only", "", "no tool `gone`", "has no `items`", "it needs `service`", "it needs `log_groups`")
}

func TestASecretAmongTheArgumentsIsNeverShown(t *testing.T) {
	found := correlate(t, declare(t, `
  own: {kind: mcp, URL, with: {access_key: hunter-two, team: shop}, reads: {tool: echo, arguments: {a: "{{access_key}}", b: "{{team}}"}, text: "{{got.a}} {{got.b}}"}}
`), newTest(start))
	expectFindings(t, found.Findings, "`[redacted]` `shop`")
}

func TestTheDocsExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/integrations.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(sources:.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		file := write(t, string(example[1]))
		if _, err := FromEnv(func(string) (string, bool) { return file, true }); err != nil {
			t.Error(err)
		}
	}
}
