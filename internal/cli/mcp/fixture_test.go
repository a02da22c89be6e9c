package mcp

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// The test binary is also the service under test. With -serve it leaves its process id in that folder,
// and never listens if its checkout has the file `hangs`.
func TestMain(m *testing.M) {
	started := flag.String("serve", "", "be the service under test")
	if flag.Parse(); *started == "" {
		os.Exit(runTests(m))
	}
	if err := os.WriteFile(filepath.Join(*started, strconv.Itoa(os.Getpid())), nil, 0o600); err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stat("hangs"); err == nil {
		time.Sleep(time.Hour)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })))
}

// runTests gives the tests a machine lock of their own, since they need not wait for others' measurements.
func runTests(m *testing.M) int {
	dir, err := os.MkdirTemp("", "loadgate-mcp-")
	if err != nil || os.Setenv("LOADGATE_MACHINE_LOCK", filepath.Join(dir, "lock")) != nil {
		log.Fatal("no folder for the machine lock: ", err)
	}
	defer os.RemoveAll(dir)
	return pgtest.Main(m)
}

const token = "the-token"

type args = map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// shop is a repository whose head changes one file, and whose service can be seen to run.
type shop struct {
	*gittest.Repo
	started string
}

func newShop(t *testing.T, changed string) shop {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	s := shop{gittest.New(t), t.TempDir()}
	s.Commit(map[string]string{
		".loadgate.yml": fmt.Sprintf("openapi: openapi.json\nservice: {start: exec %s -serve %s}\nendpoints: {always: GET /orders}\n", self, s.started),
		"openapi.json":  `{"openapi": "3.0.3", "paths": {"/orders": {"get": {"summary": "List the orders", "responses": {"200": {"description": "ok"}}}}}}`,
	})
	s.Git("switch", "--quiet", "--create", "change")
	s.Commit(map[string]string{changed: "changed"})
	return s
}

func (s shop) running() (alive int) {
	files, _ := os.ReadDir(s.started)
	for _, file := range files {
		if pid, _ := strconv.Atoi(file.Name()); syscall.Kill(pid, 0) == nil {
			alive++
		}
	}
	return alive
}

func (s shop) await(t *testing.T, sides int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d sides run", sides), func() bool { return s.running() == sides })
}

func newServer(t *testing.T) *Server {
	data := t.TempDir()
	return &Server{
		Repo: t.TempDir(), DataDir: data, Warn: func(err error) { t.Error(err) },
		Options: func(repo, runID string) run.Options {
			return run.Options{Repo: repo, RunID: runID, DataDir: data, Environ: os.Environ(), Secret: os.LookupEnv}
		},
	}
}

type client struct {
	*sdk.ClientSession
	t        *testing.T
	notified atomic.Int32
}

func connectOver(t *testing.T, transport sdk.Transport) *client {
	t.Helper()
	c := &client{t: t}
	options := &sdk.ClientOptions{ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { c.notified.Add(1) }}
	var err error
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(t.Context(), transport, nil)
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// serveUntilCleanup runs serve with the test's context, and has the test wait for it to return.
func serveUntilCleanup(t *testing.T, serve func(context.Context) error) {
	ended := make(chan error)
	go func() { ended <- serve(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func connect(t *testing.T, server *Server) *client {
	t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	serveUntilCleanup(t, func(ctx context.Context) error { return server.ServeStream(ctx, serverIn, serverOut) })
	return connectOver(t, &sdk.IOTransport{Reader: clientIn, Writer: clientOut})
}

func listen(t *testing.T, server *Server) (url string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	serveUntilCleanup(t, func(ctx context.Context) error { return server.ServeHTTPOn(ctx, listener, token) })
	return "http://" + listener.Addr().String() + "/mcp"
}

type bearer struct{}

func (bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

func dial(t *testing.T, url string) *client {
	t.Helper()
	return connectOver(t, &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer{}}, MaxRetries: -1})
}

// heard is a reply as a client reads it.
type heard struct {
	Error, Message string
	Action         pipeline.Action
	Seq            int
	AppID          string            `json:"app_id"`
	Next           []pipeline.Action `json:"valid_next_actions"`
	ValidSeqs      []int             `json:"valid_seqs"`
	Warnings       []string
	Result         found
	Report         *report.Report
}

func (c *client) text(tool string, arguments args) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	check(c.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		c.t.Fatalf("%s %v failed: %s", tool, arguments, text)
	}
	return text
}

func (c *client) call(tool string, arguments args) (h heard) {
	c.t.Helper()
	check(c.t, json.Unmarshal([]byte(c.text(tool, arguments)), &h))
	return h
}

// do makes a call that must be taken, and be followed by next.
func (c *client) do(tool string, arguments args, next ...pipeline.Action) heard {
	c.t.Helper()
	h := c.call(tool, arguments)
	if h.Error != "" || h.Next == nil || !slices.Equal(h.Next, next) {
		c.t.Fatalf("%s %v gave %+v, want %v next", tool, arguments, h, next)
	}
	return h
}

func (c *client) start(s shop) heard {
	c.t.Helper()
	return c.do("step", args{"action": "select_mode", "inputs": args{"repo_path": s.Dir, "ref": "main"}}, pipeline.ReadDiff)
}

// walkTo takes steps until the action is next, or to the end, and returns what each gave.
func (c *client) walkTo(action pipeline.Action) map[pipeline.Action]heard {
	c.t.Helper()
	var h heard
	check(c.t, json.Unmarshal([]byte(c.read("loadgate://next")), &h))
	taken := map[pipeline.Action]heard{}
	for len(h.Next) > 0 && h.Next[0] != action {
		if h = c.call("step", args{"action": h.Next[0]}); h.Error != "" {
			c.t.Fatalf("%+v", h)
		}
		taken[h.Action] = h
	}
	if action != "" && len(h.Next) == 0 {
		c.t.Fatalf("the run never came to %s: %s", action, h.Report.Text())
	}
	return taken
}

func (c *client) read(uri string) string {
	c.t.Helper()
	result, err := c.ReadResource(c.t.Context(), &sdk.ReadResourceParams{URI: uri})
	check(c.t, err)
	return result.Contents[0].Text
}

func (c *client) history() (steps []audit.Step) {
	c.t.Helper()
	check(c.t, json.Unmarshal([]byte(c.read("loadgate://history")), &steps))
	return steps
}
