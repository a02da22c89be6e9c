package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const dialTimeout = 30 * time.Second

var errForbidden = errors.New("the sandbox forbids it")

// gateway is a network's only way out. This process answers there for every name and address, and
// passes on the connections that are allowed. So a tool needs no proxy setting, and has no way round.
type gateway struct {
	network *Network
	names   *nameServer

	mu sync.Mutex
	// named are the destinations that the operator has set or granted, which may be private.
	named   []destination
	ports   map[int]bool
	refused []string
}

func openGateway(network *Network) (*gateway, error) {
	g := &gateway{network: network, names: newNameServer(), ports: map[int]bool{}}
	questions, err := (&net.ListenConfig{Control: network.keeper.substitute}).ListenPacket(network.life, "udp4", nameServerHost+":53")
	if err == nil {
		go g.names.serve(network.life, questions)
	}
	return g, err
}

func (g *gateway) allow(destinations ...destination) error {
	g.mu.Lock()
	g.named = append(g.named, destinations...)
	g.mu.Unlock()
	var failures []error
	for _, d := range destinations {
		failures = append(failures, g.route(d.port, g.dial))
	}
	return errors.Join(failures...)
}

// route hands connections to a port, at any address, to dial. A port keeps its first route.
func (g *gateway) route(port int, dial onward) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ports[port] {
		return nil
	}
	listener, err := g.network.Listen(g.network.life, ":"+strconv.Itoa(port))
	if err == nil {
		g.ports[port] = true
		go g.network.relay(g.network.life, listener, dial)
	}
	return err
}

// dial checks the address that a name resolves to as it connects, so the name cannot change its
// meaning in between.
func (g *gateway) dial(ctx context.Context, incoming net.Conn) (net.Conn, error) {
	asked := incoming.LocalAddr().(*net.TCPAddr).AddrPort()
	wanted, named := g.find(destination{g.names.nameOf(asked.Addr().Unmap()), int(asked.Port())})
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		own, unknown := ownNetworks()
		rule := egressRule{own: own, closedPorts: g.network.sandbox.closedPorts, public: g.network.reach == registries}
		if err != nil || unknown != nil || !rule.permits(target, named) {
			return errForbidden
		}
		return nil
	}}
	outgoing, err := dialer.DialContext(ctx, "tcp", wanted.String())
	if errors.Is(err, errForbidden) {
		g.noteRefusal(wanted.String())
	}
	return outgoing, err
}

// find returns a named destination as the operator spelled it.
func (g *gateway) find(wanted destination) (_ destination, named bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.IndexFunc(g.named, wanted.same); i >= 0 {
		return g.named[i], true
	}
	return wanted, false
}

func (g *gateway) noteRefusal(target string) {
	const most = 3
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.refused) < most && !slices.Contains(g.refused, target) {
		g.refused = append(g.refused, target)
	}
}

// refusals are the first few destinations that were refused.
func (g *gateway) refusals() []string {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refused)
}
