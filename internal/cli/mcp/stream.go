package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	notJSON    = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the line is not JSON: send each message on one line"}}` + "\n"
	notMessage = `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"the line is not a JSON-RPC 2.0 message"}}` + "\n"
)

// ServeStream serves one session until the client or ctx ends it, and leaves nothing running.
func (s *Server) ServeStream(ctx context.Context, in io.ReadCloser, out io.Writer) error {
	session, err := s.newSession(ctx)
	if err != nil {
		return err
	}
	defer session.close()
	replies := &replyWriter{out: out}
	err = session.protocol().Run(ctx, &sdk.IOTransport{Reader: &messageReader{Closer: in, lines: bufio.NewReader(in), replies: replies}, Writer: replies})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// replyWriter keeps the SDK's lines and messageReader's apart, and never closes the output.
type replyWriter struct {
	lock sync.Mutex
	out  io.Writer
}

func (w *replyWriter) Write(line []byte) (int, error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.out.Write(line)
}

func (*replyWriter) Close() error { return nil }

// messageReader answers a malformed line itself, since the SDK would end the session over it.
type messageReader struct {
	io.Closer
	lines   *bufio.Reader
	replies io.Writer
	pending bytes.Buffer
}

func (r *messageReader) Read(into []byte) (int, error) {
	for r.pending.Len() == 0 {
		line, err := r.lines.ReadBytes('\n')
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			err = r.admit(line)
		}
		if err != nil {
			return 0, err
		}
	}
	return r.pending.Read(into)
}

func (r *messageReader) admit(line []byte) (err error) {
	// The SDK reads the batches of older clients itself.
	_, malformed := jsonrpc.DecodeMessage(line)
	switch {
	case !json.Valid(line):
		_, err = io.WriteString(r.replies, notJSON)
	case malformed != nil && line[0] != '[':
		_, err = io.WriteString(r.replies, notMessage)
	default:
		_, err = r.pending.Write(append(line, '\n'))
	}
	return err
}
