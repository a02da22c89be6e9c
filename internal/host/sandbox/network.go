package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// reach is how far a network goes.
type reach int

const (
	closed     reach = iota // loopback alone
	registries              // also public addresses and the named hosts
	targets                 // also the hosts given to Allow, and the machine's proxy
)

// Network is where confined programs meet. Nil is the machine's own, with no confinement.
type Network struct {
	sandbox *Sandbox
	reach   reach
	keeper  *keeper
	// life ends with Close, and so do the relays.
	life   context.Context
	end    context.CancelFunc
	closed sync.Once
	// gateway is nil on a closed network.
	gateway *gateway
}

// NewNetwork returns a network whose programs reach one another and its listeners, and nothing else.
func (s *Sandbox) NewNetwork(ctx context.Context) (*Network, error) { return s.newNetwork(ctx, closed) }

// NewTargetNetwork returns a network for k6 against deployed sides. Its programs reach its listeners,
// the hosts given to Allow and the machine's proxy, and nothing else.
func (s *Sandbox) NewTargetNetwork(ctx context.Context) (*Network, error) {
	n, err := s.newNetwork(ctx, targets)
	if n == nil {
		return nil, err
	}
	if err := n.gateway.allow(proxiesIn(os.Environ())...); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (s *Sandbox) newNetwork(ctx context.Context, extent reach) (*Network, error) {
	if s == nil {
		return nil, nil
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	keeper, err := startKeeper()
	if err != nil {
		return nil, err
	}
	n := &Network{sandbox: s, reach: extent, keeper: keeper}
	n.life, n.end = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, n.Close)()
	_, _, err = keeper.ask(request{Setup: &setupRequest{Reach: extent, AsRoot: os.Geteuid() == 0, Tasks: s.limits.tasks}})
	if err == nil && extent != closed {
		n.gateway, err = openGateway(n)
	}
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Close ends the network and every program on it. It may be called twice.
func (n *Network) Close() {
	if n != nil {
		n.closed.Do(func() {
			n.end()
			n.keeper.close()
		})
	}
}

// Allow opens, on a target network, the host and port of a URL that the operator has granted. Any
// other network stays as it is.
func (n *Network) Allow(url string) {
	if target, ok := parseDestination(url); ok && n != nil && n.reach == targets {
		_ = n.gateway.allow(target) // On failure the target stays closed, and the run reports it as unreachable.
	}
}

// CapTime shortens a timeout to the operator's limit. The remedy is "" unless it did.
func (n *Network) CapTime(timeout time.Duration) (capped time.Duration, remedy string) {
	if n == nil || timeout <= n.sandbox.limits.time {
		return timeout, ""
	}
	return n.sandbox.limits.time, "that is the sandbox's limit, which the server's operator sets with " + timeVariable
}

// Listen opens a TCP listener of this process on the network.
func (n *Network) Listen(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	if n == nil {
		return config.Listen(ctx, "tcp", address)
	}
	config.Control = n.keeper.substitute
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp", address)
}

// Dial connects this process to an address on the network. Deployed sides are on the machine's own.
func (n *Network) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	var dialer net.Dialer
	if n != nil && n.reach != targets {
		dialer.Control = n.keeper.substitute
	}
	return dialer.DialContext(ctx, protocol, address)
}

// Publish lets any client in this process reach a loopback address of the network under that same
// address, until withdraw is called. The network's own programs take no such detour.
func (n *Network) Publish(ctx context.Context, address string) (withdraw func(), err error) {
	if n == nil {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("reach into the sandbox: %w", err)
	}
	life, end := context.WithCancel(n.life)
	go n.relay(life, listener, n.dialer(address))
	return func() { end(); _ = listener.Close() }, nil
}

// onward opens the second half of a relayed connection.
type onward func(ctx context.Context, incoming net.Conn) (net.Conn, error)

func (n *Network) dialer(address string) onward {
	return func(ctx context.Context, _ net.Conn) (net.Conn, error) { return n.Dial(ctx, "tcp", address) }
}

// These keep a confined program from using up the server's descriptors. Further connections wait.
const (
	maxRelayed = 256
	// maxRelayedLoad has room for every one of k6's users.
	maxRelayedLoad = 8192
)

// relay passes on each connection, until ctx ends.
func (n *Network) relay(ctx context.Context, listener net.Listener, dial onward) {
	most := maxRelayed
	if n.reach == targets {
		most = maxRelayedLoad
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for places := make(chan struct{}, most); ; {
		places <- struct{}{}
		incoming, err := listener.Accept()
		if err != nil {
			_ = listener.Close()
			return
		}
		go func() {
			defer func() { <-places }()
			defer incoming.Close()
			if outgoing, err := dial(ctx, incoming); err == nil {
				join(ctx, incoming.(*net.TCPConn), outgoing.(*net.TCPConn))
			} else {
				_ = incoming.(*net.TCPConn).SetLinger(0) // a reset is the nearest thing to a refusal
			}
		}()
	}
}

func join(ctx context.Context, a, b *net.TCPConn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil {
			hangUp()
		}
		_ = to.CloseWrite()
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(a, b) })
	pass(b, a)
	passing.Wait()
}
