package mcp

import (
	"errors"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/report"
)

func TestMemoryToolsReadWhatRunsStored(t *testing.T) {
	ctx, repo, dataDir := t.Context(), gittest.New(t).Dir, t.TempDir()
	store, origin := memory.OpenLocal(dataDir, repo), memory.Origin{PullRequest: 7, Commit: "a1"}
	err := store.Record(ctx, memory.Run{Origin: origin, Files: []string{"orders.go"}, Report: report.Report{Endpoints: []report.Endpoint{
		{Method: "GET", Path: "/orders/{id}", Verdict: report.Regression, Class: report.Latency, Latency: &report.Change{Estimate: 0.75}},
	}}})
	_, teachErr := store.Teach(ctx, memory.Lesson{ID: "1", Status: memory.Confirmed, Text: "The lock was held", Origin: origin}, 0)

	server := sdk.NewServer(&sdk.Implementation{Name: "loadgate"}, nil)
	(&Server{DataDir: dataDir}).addMemoryTools(server, func() string { return repo })
	near, far := sdk.NewInMemoryTransports()
	_, serveErr := server.Connect(ctx, far, nil)
	client, connectErr := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(ctx, near, nil)
	if err := errors.Join(err, teachErr, store.Merged(ctx, memory.Merge{Origin: origin}), serveErr, connectErr); err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	type arguments = map[string]any
	for _, c := range []struct {
		tool      string
		arguments arguments
		want      string
	}{
		{"memory_recall", arguments{"class": "latency", "endpoint": "get /orders/:key", "files": []string{"orders.go"}}, "The lock was held"},
		{"memory_recall", arguments{"class": "latency", "endpoint": "GET /carts", "files": []string{"orders.go"}}, `{"matches":[]}`},
		{"memory_recall", arguments{"class": "latency"}, "too little for a strong match"},
		{"memory_recall", arguments{"class": "slow", "error": "timed out"}, "use one of [crash throttling"},
		{"memory_lessons", arguments{"query": "held LOCK"}, `"total":1`},
		{"memory_lessons", arguments{"query": "any mutex contention?"}, `"total":1`},
		{"memory_lessons", arguments{"query": "pool"}, `"total":0`},
		{"memory_lessons", arguments{"repo_path": gittest.New(t).Dir}, `"total":0`},
		{"memory_lessons", arguments{"repository": "acme/shop"}, "LOADGATE_DATABASE_URL"},
		{"memory_history", arguments{"endpoint": "GET /orders/{id}"}, `"estimate":0.75`},
		{"memory_graph", nil, `"endpoint":"GET /orders/{id}"`},
		{"memory_graph", arguments{"kind": "file", "key": "orders.go"}, `"key":"7"`},
		{"memory_graph", arguments{"kind": "planet"}, "use one of cause, commit"},
	} {
		result, err := client.CallTool(ctx, &sdk.CallToolParams{Name: c.tool, Arguments: c.arguments})
		if err != nil {
			t.Fatalf("%s %v: %v", c.tool, c.arguments, err)
		}
		if got := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(got, c.want) {
			t.Errorf("%s %v lacks %s: %s", c.tool, c.arguments, c.want, got)
		}
	}
}
