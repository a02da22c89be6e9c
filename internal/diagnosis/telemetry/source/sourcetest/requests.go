package sourcetest

import (
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Request is one request as a service would log it.
type Request struct {
	Time                               time.Time
	Service, Side, Method, Path, Route string
	Status                             int
	MS                                 float64
	Error                              string
}

// Service is what the sources call the service that NewQuery asks for as "orders".
const Service = "orders-svc"

// NewQuery describes a test of four seconds from start, which must be a whole second.
func NewQuery(start time.Time) source.Query {
	return source.Query{
		Names: []string{"shop", "orders"}, Start: start, End: start.Add(3990 * time.Millisecond),
		Base:      source.Side{Commit: "ba5e000111122223333444455556666777788889", Host: "staging.example.com", Sent: 80, Failed: 4},
		Head:      source.Side{Commit: "4ead000111122223333444455556666777788889", Host: "pr-7.example.com", Sent: 80, Failed: 24},
		Endpoints: []endpoint.Endpoint{{Method: "POST", Path: "/orders"}, {Method: "GET", Path: "/orders/{id}"}},
	}
}

// Requests is that test's traffic in order of time, among other traffic that must not be counted.
// From the third second on, head's POST is slow and fails.
func Requests(start time.Time) []Request {
	requests := []Request{{start.Add(-5 * time.Second), Service, source.Head, "POST", "/orders", "/orders", 500, 900, "before the test"}}
	for i := range 40 {
		at := start.Add(time.Duration(i)*100*time.Millisecond + 20*time.Millisecond)
		for _, side := range []string{source.Base, source.Head} {
			post := Request{at, Service, side, "POST", "/orders", "/orders", 201, 10, ""}
			if side == source.Head && i >= 20 {
				post.Status, post.MS, post.Error = 500, 80, "database is locked for "+Secret
			}
			get := Request{at, Service, side, "GET", fmt.Sprintf("/orders/%d", i), "/orders/:id", 200, 10, ""}
			if i%10 == 0 {
				get.Status = 404
			}
			requests = append(requests, post, get)
		}
		requests = append(requests,
			Request{at, Service, "production", "POST", "/orders", "/orders", 503, 700, "of another deployment"},
			Request{at, "billing", source.Head, "POST", "/orders", "/orders", 502, 700, "of another service"})
	}
	return append(requests, Request{start.Add(9 * time.Second), Service, source.Head, "POST", "/orders", "/orders", 500, 900, "after the test"})
}
