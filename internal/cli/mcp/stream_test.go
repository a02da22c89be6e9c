package mcp

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

func TestMalformedLineIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	serveUntilCleanup(t, func(ctx context.Context) error {
		defer serverIn.Close()
		defer serverOut.Close()
		return server.ServeStream(ctx, serverIn, serverOut)
	})
	replies := bufio.NewReader(clientIn)
	for _, c := range []struct{ line, want string }{
		{"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\r\n", `"id":1,"result"`},
		{"\n{\"jsonrpc\":\n", "-32700"},
		{`{"id":2}` + "\n", "-32600"},
		{`{"jsonrpc":"2.0","id":3,"method":"ping"} ` + "\n", `"id":3,"result"`},
	} {
		_, err := io.WriteString(clientOut, c.line)
		check(t, err)
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, c.want) {
			t.Fatalf("%q got %q, with error %v", c.line, reply, err)
		}
	}
}
