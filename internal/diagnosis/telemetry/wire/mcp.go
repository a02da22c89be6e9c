package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// MCP calls the tools of a source's MCP server. It connects when first used, and again after a
// failure. It is for one goroutine at a time.
type MCP struct {
	source.Scribe
	transport *transport
	link      *link
	tools     map[string]*mcp.Tool
}

// NewMCP makes the source's secrets known to the redactor.
func NewMCP(cfg config.Source, redactor *redact.Redactor) *MCP {
	t := newTransport(cfg, redactor)
	return &MCP{Scribe: t.Scribe, transport: t}
}

// Tool finds the first of the names that the server offers.
func (m *MCP) Tool(ctx context.Context, names ...string) (*mcp.Tool, error) {
	if err := m.open(ctx); err != nil {
		return nil, err
	}
	for _, name := range names {
		if m.tools[name] != nil {
			return m.tools[name], nil
		}
	}
	return nil, source.Lastingf("it has no tool %s, or has it disabled", m.Quote(strings.Join(names, " or ")))
}

func (m *MCP) open(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return ErrTimeout
	} else if m.link != nil {
		return nil
	}
	var names []string
	defer func(started time.Time) { m.Record(ctx, started, "tools/list", []byte(strings.Join(names, " ")), err) }(time.Now())
	if err := m.connect(ctx); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, m.link.sever)()
	m.tools = map[string]*mcp.Tool{}
	for tool, err := range m.link.session.Tools(ctx, nil) {
		if err != nil {
			return m.fail(ctx, err)
		}
		m.tools[tool.Name], names = tool, append(names, tool.Name)
	}
	return nil
}

func (m *MCP) connect(ctx context.Context) error {
	var err error
	// Most servers speak the older handshake, and some never answer the newer one's probe.
	for _, version := range []string{"2025-11-25", ""} {
		m.link = newLink(m.transport)
		stop := context.AfterFunc(ctx, m.link.sever)
		client := mcp.NewClient(&mcp.Implementation{Name: "loadgate", Version: "1"}, nil)
		m.link.session, err = client.Connect(ctx, m.link.transport(), &mcp.ClientSessionOptions{ProtocolVersion: version})
		if stop(); err == nil {
			return nil
		}
		err = m.fail(ctx, err)
		if status, ok := errors.AsType[*StatusError](err); !source.IsLasting(err) || ok && status.Status != http.StatusBadRequest {
			break
		}
	}
	return err
}

// Call returns the tool's structured content, or else its text as JSON, or else as a string.
func (m *MCP) Call(ctx context.Context, tool string, arguments json.RawMessage) (reply gjson.Result, err error) {
	if err := m.open(ctx); err != nil {
		return reply, err
	}
	defer func(started time.Time) { m.Record(ctx, started, tool+" "+string(arguments), []byte(reply.Raw), err) }(time.Now())
	defer context.AfterFunc(ctx, m.link.sever)()
	result, err := m.link.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return reply, m.fail(ctx, err)
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case result.IsError:
		return reply, fmt.Errorf("%s failed: %s", m.Quote(tool), m.Quote(text))
	case result.StructuredContent != nil:
		encoded, err := json.Marshal(result.StructuredContent)
		return gjson.ParseBytes(encoded), err
	case gjson.Valid(text):
		return gjson.Parse(text), nil
	}
	// Python's servers send a list as a block for each item.
	if list := "[" + strings.Join(texts, ",") + "]"; gjson.Valid(list) {
		return gjson.Parse(list), nil
	}
	encoded, err := json.Marshal(text)
	return gjson.ParseBytes(encoded), err
}

// fail words an error, and drops the connection, which may be what is broken.
func (m *MCP) fail(ctx context.Context, err error) error {
	const rateLimited = -32010
	l := m.link
	failure := l.lastFailure()
	m.Close()
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case ctx.Err() != nil:
		return ErrTimeout
	case failure != nil:
		return failure
	case l.command != nil && l.command.ProcessState != nil && l.command.ProcessState.ExitCode() > 0:
		return fmt.Errorf("its `command` ended with status %d: %s", l.command.ProcessState.ExitCode(), m.Quote(l.lastWords()))
	case refused && refusal.Code == rateLimited:
		return fmt.Errorf("it limits its rate: %s", m.Quote(refusal.Message))
	case refused:
		return source.Lastingf("it refused the call: %s", m.Quote(refusal.Message))
	default:
		return errors.New("it does not answer as an MCP server does")
	}
}

// Close ends the session, and the server if it was started here.
func (m *MCP) Close() error {
	if l := m.link; l != nil {
		m.link = nil
		// A server that hangs must not hold up the run with its goodbye.
		impatience := time.AfterFunc(time.Second, l.sever)
		if l.session != nil {
			l.session.Close()
		}
		impatience.Stop()
		l.sever()
	}
	m.transport.next.CloseIdleConnections()
	return nil
}
