package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	nameServerHost = "127.0.0.53"
	maxNames       = 4096
	maxQuestions   = 32
)

// standIns is set aside for benchmarks, so no registry has an address in it.
var standIns = netip.MustParseAddr("198.18.0.0")

// nameServer gives a build a stand-in address for each name that this machine can resolve. The relay
// then connects by name, with the machine's own hosts file, search domains and IPv6.
type nameServer struct {
	mu        sync.Mutex
	last      netip.Addr
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

func newNameServer() *nameServer {
	return &nameServer{last: standIns, addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{}}
}

// nameOf returns the name for which an address stands, or else the address.
func (s *nameServer) nameOf(address netip.Addr) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name, ok := s.names[address]; ok {
		return name
	}
	return address.String()
}

func (s *nameServer) serve(ctx context.Context, questions net.PacketConn) {
	defer context.AfterFunc(ctx, func() { _ = questions.Close() })()
	for places := make(chan struct{}, maxQuestions); ; {
		packet := make([]byte, 1500)
		length, asker, err := questions.ReadFrom(packet)
		if err != nil {
			return
		}
		places <- struct{}{}
		go func() {
			defer func() { <-places }()
			if answer, err := s.answer(ctx, packet[:length]); err == nil {
				_, _ = questions.WriteTo(answer, asker)
			}
		}()
	}
}

func (s *nameServer) answer(ctx context.Context, packet []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	answer := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	if question.Type != dnsmessage.TypeA {
		return answer.Pack()
	}
	address, err := s.standIn(ctx, strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")))
	switch failure, _ := errors.AsType[*net.DNSError](err); {
	case err == nil:
		answer.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	case failure != nil && failure.IsNotFound:
		answer.RCode = dnsmessage.RCodeNameError
	default:
		answer.RCode = dnsmessage.RCodeServerFailure
	}
	return answer.Pack()
}

func (s *nameServer) standIn(ctx context.Context, name string) (netip.Addr, error) {
	s.mu.Lock()
	address, known := s.addresses[name]
	s.mu.Unlock()
	if known {
		return address, nil
	}
	if _, err := net.DefaultResolver.LookupHost(ctx, name); err != nil {
		return netip.Addr{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) >= maxNames {
		return netip.Addr{}, errors.New("too many names")
	}
	s.last = s.last.Next()
	s.addresses[name], s.names[s.last] = s.last, name
	return s.last, nil
}
