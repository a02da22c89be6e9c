package wire

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// link is one connection. The SDK ties its requests and its process to no context of ours, so sever
// ends them.
type link struct {
	http    *transport
	command *exec.Cmd
	session *mcp.ClientSession
	alive   context.Context
	sever   context.CancelFunc

	lock    sync.Mutex
	failure error
	stderr  []byte
}

func newLink(t *transport) *link {
	l := &link{http: t}
	l.alive, l.sever = context.WithCancel(context.Background())
	return l
}

func (l *link) transport() mcp.Transport {
	cfg := l.http.cfg
	if cfg.Command == "" {
		return &mcp.StreamableClientTransport{Endpoint: cfg.URL, HTTPClient: &http.Client{Transport: l}, MaxRetries: -1, DisableStandaloneSSE: true}
	}
	l.command = exec.CommandContext(l.alive, "/bin/sh", "-c", cfg.Command)
	l.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	l.command.Cancel = func() error { return syscall.Kill(-l.command.Process.Pid, syscall.SIGKILL) }
	l.command.Stderr, l.command.WaitDelay = l, time.Second
	// It must not start in a checkout, where npx would prefer the repository's own packages, and it
	// gets none of loadgate's secrets.
	l.command.Dir = "/"
	l.command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for name, value := range cfg.Env {
		l.command.Env = append(l.command.Env, name+"="+value)
	}
	return &mcp.CommandTransport{Command: l.command}
}

// RoundTrip keeps the transport's error, which the SDK would reword with the address.
func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(l.alive, cancel)
	response, err := l.http.RoundTrip(request.WithContext(ctx))
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.failure == nil && request.Method == http.MethodPost {
		l.failure = err
	}
	return response, err
}

func (l *link) lastFailure() error {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.failure
}

// Write keeps the end of the server's standard error.
func (l *link) Write(data []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.stderr = append(l.stderr, data...)
	l.stderr = l.stderr[max(len(l.stderr)-16<<10, 0):]
	return len(data), nil
}

func (l *link) lastWords() string {
	l.lock.Lock()
	defer l.lock.Unlock()
	text := strings.TrimSpace(string(l.stderr))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
