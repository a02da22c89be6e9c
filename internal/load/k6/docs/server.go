package docs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	bestPractices = "docs://k6/best_practices"
	// excerptBytes is how much of each text guides a model, whose context may be small.
	excerptBytes = 900
)

// Query is what to look up.
type Query struct {
	// Server is an HTTP URL, or a command with its arguments.
	Server string
	// Version is the installed k6's, such as 1.2.3.
	Version, Script string
	// Purpose describes the test for the server's prompt. When it is empty, no guidance is fetched.
	Purpose string
}

// Docs is what a k6 MCP server gave.
type Docs struct {
	Citations []report.Citation
	// Guidance holds excerpts of the server's prompt, its best practices and its first page.
	Guidance string
}

// Lookup asks a k6 MCP server for the pages on what the script uses, until ctx is done. An error
// holds neither the server's address nor its words, which are in the run's call log.
func Lookup(ctx context.Context, q Query) (Docs, error) {
	var s session
	_, err := logged(ctx, "initialize", func() (_ string, err error) {
		s.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "loadgate", Version: "1"}, nil).Connect(ctx, transport(ctx, q.Server), nil)
		return "", err
	})
	if err != nil {
		return Docs{}, errors.New("the k6 MCP server did not answer; check LOADGATE_K6_MCP")
	}
	defer s.Close()

	docs, version := Docs{}, s.nearest(ctx, docsVersion(q.Version))
	var firstPage string
	for _, t := range used(q.Script) {
		var page struct {
			Section struct{ Title string }
			Content string
		}
		if s.call(ctx, "get_documentation", arguments{Slug: t.slug, Version: version}, &page) == nil && page.Content != "" {
			t.title, firstPage = cmp.Or(format.Excerpt(page.Section.Title), t.title), cmp.Or(firstPage, page.Content)
			docs.Citations = append(docs.Citations, t.cite(version))
		}
	}
	if len(docs.Citations) == 0 {
		return Docs{}, errors.New("the k6 MCP server returned no documentation")
	}
	if q.Purpose != "" {
		docs.Guidance = excerpts(s.prompt(ctx, q.Purpose), s.practices(ctx), firstPage)
	}
	return docs, nil
}

func transport(ctx context.Context, server string) mcp.Transport {
	if strings.HasPrefix(server, "http://") || strings.HasPrefix(server, "https://") {
		return &mcp.StreamableClientTransport{Endpoint: server, HTTPClient: &http.Client{Transport: boundTo{ctx}}, DisableStandaloneSSE: true, MaxRetries: -1}
	}
	words := strings.Fields(server)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	// It needs k6, a cache and the way to its docs, and none of loadgate's secrets.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !slices.Contains([]string{"PATH", "HOME", "XDG_CACHE_HOME", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
	return &mcp.CommandTransport{Command: command, TerminateDuration: 500 * time.Millisecond}
}

// boundTo ends every request with one context. The SDK cancels calls and ends a session under
// contexts of its own, which a hanging server would hold past the deadline.
type boundTo struct{ ctx context.Context }

func (b boundTo) RoundTrip(r *http.Request) (*http.Response, error) {
	return http.DefaultTransport.RoundTrip(r.WithContext(b.ctx))
}

type session struct{ *mcp.ClientSession }

type arguments struct {
	Slug    string `json:"slug,omitempty"`
	Version string `json:"version,omitempty"`
}

var versionPattern = regexp.MustCompile(`^v\d+\.\d+\.x$`)

// nearest is the wanted version of the docs, or the server's default when it lacks that one.
func (s session) nearest(ctx context.Context, wanted string) string {
	var sections struct {
		Version   string   `json:"version"`
		Available []string `json:"available_versions"`
	}
	if s.call(ctx, "list_sections", arguments{}, &sections) != nil || slices.Contains(sections.Available, wanted) || !versionPattern.MatchString(sections.Version) {
		return wanted
	}
	return sections.Version
}

// call decodes a tool's reply, which is JSON inside one text block.
func (s session) call(ctx context.Context, tool string, args arguments, into any) error {
	text, err := logged(ctx, strings.TrimSpace(tool+" "+args.Slug+" "+args.Version), func() (string, error) {
		result, err := s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
		if err != nil {
			return "", err
		}
		if result.IsError {
			return "", errors.New(textOf(result.Content...))
		}
		return textOf(result.Content...), nil
	})
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

// prompt is empty when the server has none, and so is practices.
func (s session) prompt(ctx context.Context, description string) string {
	text, _ := logged(ctx, "prompt generate_script", func() (text string, err error) {
		result, err := s.GetPrompt(ctx, &mcp.GetPromptParams{Name: "generate_script", Arguments: map[string]string{"description": description}})
		if err != nil {
			return "", err
		}
		for _, message := range result.Messages {
			if message != nil {
				text += textOf(message.Content)
			}
		}
		return text, nil
	})
	return text
}

func (s session) practices(ctx context.Context) string {
	text, _ := logged(ctx, "resource "+bestPractices, func() (string, error) {
		result, err := s.ReadResource(ctx, &mcp.ReadResourceParams{URI: bestPractices})
		if err != nil || len(result.Contents) == 0 || result.Contents[0] == nil {
			return "", err
		}
		return result.Contents[0].Text, nil
	})
	return text
}

func textOf(blocks ...mcp.Content) (text string) {
	for _, block := range blocks {
		if t, ok := block.(*mcp.TextContent); ok {
			text += t.Text
		}
	}
	return text
}

func logged(ctx context.Context, request string, ask func() (string, error)) (string, error) {
	started := time.Now()
	reply, err := ask()
	call := calllog.Call{Kind: "docs", Target: "k6 MCP server", Request: request, Reply: format.Excerpt(reply), Started: started, Seconds: time.Since(started).Seconds()}
	if err != nil {
		call.Error = format.Excerpt(err.Error())
	}
	calllog.Record(ctx, call)
	return reply, err
}

func excerpts(texts ...string) string {
	var parts []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			parts = append(parts, strings.ToValidUTF8(text[:min(len(text), excerptBytes)], ""))
		}
	}
	return strings.Join(parts, "\n\n")
}
