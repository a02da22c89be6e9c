package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Egress is a box whose commands can reach public package registries and the named hosts.
type Egress struct {
	*Box
	gateway *gateway
}

// Outlets are what a build may reach beside public registries and the box's own settings.
type Outlets struct {
	// Settings are further variables and URLs of the operator's, which may name a mirror or a proxy.
	Settings []string
	// Loopback are addresses on the box's own network, such as that of the side's database.
	Loopback []string
}

// OpenEgress gives the box's files a way out, on a network of their own. The caller must Close it.
func (b *Box) OpenEgress(ctx context.Context, outlets Outlets) (*Egress, error) {
	if b == nil {
		return &Egress{}, nil
	}
	network, err := b.network.sandbox.newNetwork(ctx, registries)
	if err != nil {
		return nil, fmt.Errorf("make the build's network: %w", err)
	}
	var failures []error
	for _, address := range outlets.Loopback {
		inner, _ := parseDestination(address)
		failures = append(failures, network.gateway.route(inner.port, b.network.dialer(address)))
	}
	for _, port := range registryPorts {
		failures = append(failures, network.gateway.route(port, network.gateway.dial))
	}
	settings := slices.Concat(b.contents.Environ, outlets.Settings)
	named := slices.Concat(network.sandbox.hosts, b.mirrors, proxiesIn(settings), destinationsIn(strings.Join(settings, "\n")))
	if err := errors.Join(append(failures, network.gateway.allow(named...))...); err != nil {
		network.Close()
		return nil, fmt.Errorf("make the build's network: %w", err)
	}
	moved := *b
	moved.network = network
	return &Egress{Box: &moved, gateway: network.gateway}, nil
}

// Advice is a clause for the message of a command that failed with this output, or "".
func (e *Egress) Advice(output string) string {
	if refused := e.gateway.refusals(); len(refused) > 0 {
		return fmt.Sprintf("; the sandbox refused a connection to %s, which the server's operator can allow in %s",
			strings.Join(refused, " and "), hostsVariable)
	}
	return e.Box.Advice(output)
}

// Close ends the way out, and leaves the box as it is.
func (e *Egress) Close() {
	if e.Box != nil {
		e.network.Close()
	}
}
