package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const dialTimeout = 30 * time.Second

// registryPorts are open on any other machine: ssh, the web and git.
var registryPorts = []int{22, 80, 443, 9418}

// cloudServices are metadata services that lie outside the link-local ranges.
var cloudServices = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/32"), netip.MustParsePrefix("fd20:ce::254/128"),
	netip.MustParsePrefix("100.100.100.200/32"), netip.MustParsePrefix("168.63.129.16/32"),
}

var errForbidden = errors.New("the sandbox forbids it")

// Egress is a box whose commands can reach package registries. It has a network of its own, where
// this process answers for every name and address, and passes on the connections that are allowed.
// So a tool needs no proxy setting, and has no way round.
type Egress struct {
	*Box
	names *nameServer
	// named are the destinations that the operator has set, which may be on this machine.
	named []destination

	mu      sync.Mutex
	refused []string
}

// Outlets are what a build may reach beside public registries and the box's own settings.
type Outlets struct {
	// Settings are further variables and URLs of the operator's, which may name a mirror or a proxy.
	Settings []string
	// Loopback are addresses on the box's own network, such as that of the side's database.
	Loopback []string
}

// OpenEgress gives the box's files a way out. The caller must Close it.
func (b *Box) OpenEgress(ctx context.Context, outlets Outlets) (*Egress, error) {
	if b == nil {
		return &Egress{}, nil
	}
	network, err := b.network.sandbox.newNetwork(ctx, relayed)
	if err != nil {
		return nil, fmt.Errorf("make the build's network: %w", err)
	}
	moved := *b
	moved.network = network
	e := &Egress{Box: &moved, names: newNameServer(), named: slices.Concat(network.sandbox.hosts, b.mirrors)}
	settings := slices.Concat(b.contents.Environ, outlets.Settings)
	e.named = slices.Concat(e.named, proxiesIn(settings), destinationsIn(strings.Join(settings, "\n")))
	if err := e.listen(ctx, b.network, outlets.Loopback); err != nil {
		network.Close()
		return nil, fmt.Errorf("make the build's network: %w", err)
	}
	return e, nil
}

func (e *Egress) listen(ctx context.Context, inner *Network, loopback []string) error {
	routes := map[string]onward{}
	for _, port := range registryPorts {
		routes[":"+strconv.Itoa(port)] = e.dial
	}
	for _, d := range e.named {
		routes[":"+strconv.Itoa(d.port)] = e.dial
	}
	for _, address := range loopback {
		_, port, _ := net.SplitHostPort(address)
		routes[":"+port] = inner.dialer(address)
	}
	for address, dial := range routes {
		listener, err := e.network.Listen(ctx, address)
		if err != nil {
			return err
		}
		go relay(e.network.life, listener, dial)
	}
	questions, err := (&net.ListenConfig{Control: e.network.keeper.substitute}).ListenPacket(ctx, "udp4", nameServerHost+":53")
	if err == nil {
		go e.names.serve(e.network.life, questions)
	}
	return err
}

// dial checks the address that a name resolves to as it connects, so the name cannot change its
// meaning in between.
func (e *Egress) dial(ctx context.Context, incoming net.Conn) (net.Conn, error) {
	asked := incoming.LocalAddr().(*net.TCPAddr).AddrPort()
	wanted := destination{e.names.nameOf(asked.Addr().Unmap()), int(asked.Port())}
	index := slices.IndexFunc(e.named, wanted.same)
	if index >= 0 {
		wanted = e.named[index]
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !e.network.sandbox.permits(target, index >= 0) {
			return errForbidden
		}
		return nil
	}}
	outgoing, err := dialer.DialContext(ctx, "tcp", wanted.String())
	if errors.Is(err, errForbidden) {
		e.noteRefusal(wanted.String())
	}
	return outgoing, err
}

// permits decides where a build may connect. named says that the operator has set the destination.
func (s *Sandbox) permits(target netip.AddrPort, named bool) bool {
	address, port := target.Addr().Unmap().WithZone(""), int(target.Port())
	if isThisMachine(address) {
		return named && !slices.Contains(s.closedPorts, port)
	}
	isCloud := slices.ContainsFunc(cloudServices, func(p netip.Prefix) bool { return p.Contains(address) })
	return named || address.IsGlobalUnicast() && !isCloud && slices.Contains(registryPorts, port)
}

func isThisMachine(address netip.Addr) bool {
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}

func (e *Egress) noteRefusal(target string) {
	const most = 3
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.refused) < most && !slices.Contains(e.refused, target) {
		e.refused = append(e.refused, target)
	}
}

// Advice is a clause for the message of a command that failed with this output, or "".
func (e *Egress) Advice(output string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.refused) > 0 {
		return fmt.Sprintf("; the sandbox refused a connection to %s, which the server's operator can allow in %s",
			strings.Join(e.refused, " and "), hostsVariable)
	}
	return e.Box.Advice(output)
}

// Close ends the way out, and leaves the box as it is.
func (e *Egress) Close() {
	if e.Box != nil {
		e.network.Close()
	}
}
