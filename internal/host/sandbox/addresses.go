package sandbox

import (
	"net"
	"net/netip"
	"slices"
)

// registryPorts are open to a build at any public address: ssh, the web and git.
var registryPorts = []int{22, 80, 443, 9418}

// egressRule decides where a confined program may connect.
type egressRule struct {
	// own are this machine's addresses, each with the length of its subnet.
	own         []netip.Prefix
	closedPorts []int
	// public opens registryPorts at public addresses.
	public bool
}

// permits judges the address that a connection really goes to. named says that the operator has set
// or granted the destination.
func (r egressRule) permits(target netip.AddrPort, named bool) bool {
	address, port := target.Addr().Unmap().WithZone(""), int(target.Port())
	switch {
	case address.IsUnspecified(): // It leads to this machine, and Maven's stock settings name it as a dead end.
		return false
	case address.IsLoopback() || slices.ContainsFunc(r.own, func(p netip.Prefix) bool { return p.Addr() == address }):
		return named && !slices.Contains(r.closedPorts, port)
	case named:
		return true
	}
	// A private IPv6 network often has global addresses, so the machine's own subnet counts as private.
	neighbour := address.Is6() && inAny(r.own, address)
	return r.public && slices.Contains(registryPorts, port) && isPublic(address) && !neighbour
}

var (
	// internalRanges are used inside networks, beside those that netip calls private.
	internalRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carriers, VPNs, pods, and Alibaba's metadata service
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"), // reserved, but clusters use it
		netip.MustParsePrefix("2001::/32"),   // Teredo and 6to4 tunnel to any IPv4 address
		netip.MustParsePrefix("2002::/16"),
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 ends in the IPv4 address that it stands for.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func isPublic(address netip.Addr) bool {
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !inAny(internalRanges, address) && (address.Is4() || globalIPv6.Contains(address))
}

func inAny(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

func ownNetworks() (own []netip.Prefix, _ error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix)
		}
	}
	return own, err
}
