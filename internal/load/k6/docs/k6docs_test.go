package docs

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/report"
)

const script = "import http from 'k6/http';\nimport { md5 } from \"k6/crypto\";\nhttp.request('GET', url); form.check(1);"

// The test binary is also the k6 MCP server, on standard input and output.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "be-the-server") {
		_ = fakeServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

// fakeServer has the docs of two versions, and only their pages on k6/http.
func fakeServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "k6", Version: "0.6.1"}, nil)
	text := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	mcp.AddTool(server, &mcp.Tool{Name: "list_sections"}, func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, any, error) {
		return text(`{"tree":[{"slug":"using-k6","title":"Using k6","child_count":3}],"version":"v1.4.x","available_versions":["v1.4.x","v1.2.x"]}`), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "get_documentation"}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		if !strings.Contains(in.Slug, "k6-http") || in.Version != "v1.4.x" && in.Version != "v1.2.x" {
			return nil, nil, fmt.Errorf("section not found: %s", in.Slug)
		}
		return text(fmt.Sprintf(`{"section":{"slug":%q,"title":"request( method, url )"},"content":"Makes a request.%s","version":%q}`, in.Slug, os.Getenv("LOADGATE_MODEL_API_KEY"), in.Version)), nil, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "generate_script"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Test " + r.Params.Arguments["description"]}}}}, nil
	})
	server.AddResource(&mcp.Resource{URI: bestPractices, Name: "practices"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: bestPractices, Text: "Use real data."}}}, nil
	})
	return server
}

func TestCiteNamesOnlyWhatTheScriptUses(t *testing.T) {
	want := []report.Citation{
		{Title: "http.request", URL: "https://grafana.com/docs/k6/v1.2.x/javascript-api/k6-http/request/"},
		{Title: "k6/crypto", URL: "https://grafana.com/docs/k6/v1.2.x/javascript-api/k6-crypto/"},
	}
	if got := Cite("1.2.3", script); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestLookupOverBothTransports(t *testing.T) {
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return fakeServer() }, nil))
	defer web.Close()
	for _, c := range []struct{ server, installed, cited, secret string }{
		{web.URL + "/mcp", "1.2.3", "v1.2.x", ""},
		{os.Args[0] + " be-the-server", "0.54.0", "v1.4.x", "not for the child"},
	} {
		t.Setenv("LOADGATE_MODEL_API_KEY", c.secret)
		docs, err := Lookup(t.Context(), Query{Server: c.server, Version: c.installed, Script: script, Purpose: "GET /orders"})
		want := []report.Citation{{Title: "request( method, url )", URL: "https://grafana.com/docs/k6/" + c.cited + "/javascript-api/k6-http/request/"}}
		if err != nil || !slices.Equal(docs.Citations, want) || docs.Guidance != "Test GET /orders\n\nUse real data.\n\nMakes a request." {
			t.Errorf("%s: %+v, %v", c.server, docs, err)
		}
	}
}

func TestAServerThatHangsOrIsMissingIsAnError(t *testing.T) {
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hanging.Close()
	for _, server := range []string{hanging.URL, "sleep 600", t.TempDir() + "/missing"} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := Lookup(ctx, Query{Server: server, Version: "1.2.3", Script: script}); err == nil || strings.Contains(err.Error(), server) {
			t.Errorf("%s: %v", server, err)
		}
		cancel()
	}
}
