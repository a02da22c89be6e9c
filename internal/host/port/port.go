// Package port hands out TCP ports that no other run on this machine will be given.
package port

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// The range lies below the one from which the kernel numbers outgoing connections, so a load test
// cannot take a port while its service restarts.
const (
	first    = 20000
	count    = 10000
	attempts = 200
)

// Loopbacks are the addresses on which a local service may listen.
var Loopbacks = []string{"127.0.0.1", "::1"}

// Port is a reserved port, on which nothing of ours listens.
type Port struct {
	Number int
	claim  io.Closer
}

// Reserve picks a free port. The claim on it is a UDP socket with a matching number in the range
// below: every user sees it, it leaves the port itself free, and it ends with its process.
func Reserve(ctx context.Context) (*Port, error) {
	lastErr := errors.New("all are in use")
	for range attempts {
		number := first + rand.IntN(count)
		claim, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", net.JoinHostPort(Loopbacks[0], strconv.Itoa(number-count)))
		if err != nil {
			lastErr = err
			continue
		}
		port := &Port{number, claim}
		if port.Unused() {
			return port, nil
		}
		port.Release()
	}
	return nil, fmt.Errorf("find a free port from %d to %d: %w", first, first+count-1, lastErr)
}

// Unused reports whether any program could listen on the port: even the remains of a closed
// connection stop one that does not set SO_REUSEADDR.
func (p *Port) Unused() bool {
	return !taken(syscall.AF_INET, &syscall.SockaddrInet4{Port: p.Number}) &&
		!taken(syscall.AF_INET6, &syscall.SockaddrInet6{Port: p.Number})
}

// taken binds without listening, so nothing can connect.
func taken(family int, address syscall.Sockaddr) bool {
	// A child forked meanwhile would inherit the socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	err = syscall.Bind(socket, address)
	_ = syscall.Close(socket)
	return errors.Is(err, syscall.EADDRINUSE)
}

// On returns host:port.
func (p *Port) On(host string) string { return net.JoinHostPort(host, p.String()) }

func (p *Port) String() string { return strconv.Itoa(p.Number) }

// Release gives the port back. It may be called twice, and on nil.
func (p *Port) Release() {
	if p != nil {
		_ = p.claim.Close()
	}
}
