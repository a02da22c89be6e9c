package service

import (
	"context"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"sync"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// Taps stand between a service and its needs, and note which needs it sends anything to. They slow
// each call, so a side that is timed has none. The zero value is ready, and must be closed.
type Taps struct {
	mu     sync.Mutex
	called map[string]bool
	ends   []func()
}

// Called lists the needs that were sent something since it was last asked.
func (t *Taps) Called() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer clear(t.called)
	return slices.Sorted(maps.Keys(t.called))
}

// Close stops listening. A connection ends with its service.
func (t *Taps) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, end := range t.ends {
		end()
	}
	t.ends = nil
}

// tapNeeds returns the service's variables with each need's port replaced by that of a tap, if it has taps.
func (e *environment) tapNeeds(ctx context.Context, env []string) ([]string, error) {
	if e.spec.Taps == nil {
		return env, nil
	}
	env = slices.Clone(env)
	for i, need := range e.spec.Service.Needs {
		tap, err := e.spec.Taps.open(ctx, e.spec.Network, need.Name, e.needPort(i))
		if err != nil {
			return nil, err
		}
		own := regexp.MustCompile(`([:=])` + e.needPort(i).String() + `\b`)
		for j, entry := range env {
			env[j] = own.ReplaceAllString(entry, "${1}"+tap.String())
		}
	}
	return env, nil
}

func (t *Taps) open(ctx context.Context, network *sandbox.Network, name string, need *port.Port) (*port.Port, error) {
	tap, err := port.Reserve(ctx)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ends = append(t.ends, tap.Release); t.called == nil {
		t.called = map[string]bool{}
	}
	for i, host := range port.Loopbacks {
		listener, err := network.Listen(ctx, tap.On(host))
		if err != nil && i == 0 {
			return nil, err
		} else if err != nil {
			continue // There may be no IPv6.
		}
		t.ends = append(t.ends, func() { _ = listener.Close() })
		go func() {
			for service, err := listener.Accept(); err == nil; service, err = listener.Accept() {
				go t.pass(context.WithoutCancel(ctx), network, tapped{service, t, name}, need.On(host))
			}
		}()
	}
	return tap, nil
}

func (t *Taps) pass(ctx context.Context, network *sandbox.Network, service tapped, address string) {
	defer service.conn.Close()
	need, err := network.Dial(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer need.Close()
	go func() {
		_, _ = io.Copy(need, service)
		if half, ok := need.(*net.TCPConn); ok {
			_ = half.CloseWrite()
		} else {
			_ = need.Close()
		}
	}()
	_, _ = io.Copy(service.conn, need)
}

// tapped reads what a service sends to one need.
type tapped struct {
	conn net.Conn
	taps *Taps
	need string
}

func (t tapped) Read(p []byte) (int, error) {
	n, err := t.conn.Read(p)
	if n > 0 {
		t.taps.mu.Lock()
		defer t.taps.mu.Unlock()
		t.taps.called[t.need] = true
	}
	return n, err
}
