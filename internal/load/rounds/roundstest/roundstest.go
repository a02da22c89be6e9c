// Package roundstest puts two HTTP handlers in front of a real k6, for tests.
package roundstest

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Service describes the two sides of a service.
type Service struct {
	Base, Head http.Handler
	// Paths is the YAML under a spec's `paths:`. HeadPaths is head's, where that differs.
	Paths, HeadPaths string
	// Config is added to .loadgate.yml, and Functions is the text of its `script`.
	Config, Functions string
	// Listen starts a side's server. Nil is httptest.NewServer.
	Listen func(http.Handler) *httptest.Server
}

// Rig is a service that is being served, with traffic planned for all of head's operations.
type Rig struct {
	Plan               *traffic.Plan
	BaseSpec, HeadSpec *openapi.Spec
	// Options may be changed before Start.
	Options rounds.Options

	t testing.TB
}

// Serve serves the sides until the test ends.
func Serve(t testing.TB, service Service) *Rig {
	t.Helper()
	program, err := k6.Find(t.Context())
	check(t, err)
	parsed, err := config.Parse(config.FileName, []byte("service: {start: app}\n"+service.Config))
	check(t, err)
	r := &Rig{t: t, BaseSpec: spec(t, service.Paths)}
	if r.HeadSpec = r.BaseSpec; service.HeadPaths != "" {
		r.HeadSpec = spec(t, service.HeadPaths)
	}
	input := traffic.Input{Base: r.BaseSpec, Head: r.HeadSpec, Policy: parsed.Policy, Functions: service.Functions}
	for _, op := range r.HeadSpec.Operations {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: op.Endpoint, Requested: true})
	}
	r.Plan, err = traffic.New(t.Context(), input)
	check(t, err)
	if service.Listen == nil {
		service.Listen = httptest.NewServer
	}
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	listener := traffic.Serve(socket)
	t.Cleanup(listener.Close)
	serve := func(handler http.Handler) traffic.Side {
		server := service.Listen(handler)
		t.Cleanup(server.Close)
		return traffic.Side{URL: server.URL, Auth: parsed.Auth, Listener: listener}
	}
	r.Options = rounds.Options{
		K6: program, Dir: t.TempDir(), Env: r.Plan.Env(serve(service.Base), serve(service.Head)),
		Seed: 1, Users: 4, Timeout: parsed.Load.Timeout, Redactor: redact.New(),
	}
	return r
}

// SetTimeout sets how long any request may wait.
func (r *Rig) SetTimeout(timeout time.Duration) {
	r.Options.Timeout, r.Plan.TimeoutMS = timeout, timeout.Milliseconds()
}

// Start starts a player, which ends with the test.
func (r *Rig) Start() *rounds.Player {
	r.t.Helper()
	check(r.t, r.Plan.Write(r.Options.Dir))
	player, err := rounds.Start(r.t.Context(), r.Options)
	check(r.t, err)
	r.t.Cleanup(player.Close)
	return player
}

// Supply starts players as they are needed, each with a seed of its own. They end with the test.
func (r *Rig) Supply() *rounds.Supply {
	supply := &rounds.Supply{Options: func() (rounds.Options, error) {
		r.Options.Seed++
		return r.Options, r.Plan.Write(r.Options.Dir)
	}}
	r.t.Cleanup(supply.Close)
	return supply
}

// Operation finds one by a name such as "GET /books".
func (r *Rig) Operation(name string) rounds.Operation {
	r.t.Helper()
	for index, op := range r.Plan.Operations {
		if op.String() == name {
			return rounds.Operation{Endpoint: op.Endpoint, Index: index}
		}
	}
	r.t.Fatalf("the plan lacks %s", name)
	return rounds.Operation{}
}

func spec(t testing.TB, paths string) *openapi.Spec {
	t.Helper()
	text := "openapi: 3.0.3\ninfo: {title: test, version: '1'}\npaths:\n  " + strings.ReplaceAll(paths, "\n", "\n  ")
	loaded, err := openapi.Read(t.Context(), fstest.MapFS{"spec.yaml": {Data: []byte(text)}}, "spec.yaml")
	check(t, err)
	return loaded
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
