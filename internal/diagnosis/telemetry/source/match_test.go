package source

import (
	"errors"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func TestIdentify(t *testing.T) {
	known := map[string][]string{"service": {"Orders_Service", "billing-api", "billing-svc"}, "job": {"shop/basket", "orders"}}
	for name, want := range map[string]Identity{
		"orders":      {Service: "Orders_Service", Field: "service"},
		"Basket API":  {Service: "shop/basket", Field: "job"},
		"billing-api": {Service: "billing-api", Field: "service"},
		"billing":     {},
		"order":       {},
	} {
		got, err := Query{Names: []string{"unknown", name}}.Identify([]string{"service", "job"}, known)
		if got != want || errors.Is(err, ErrUnknownService) != (want == Identity{}) {
			t.Errorf("%s is %+v, %v", name, got, err)
		}
	}
}

func TestSideOf(t *testing.T) {
	q := Query{Base: Side{Commit: "ba5e0001111", Host: "127.0.0.1:8001"}, Head: Side{Commit: "4ead0001111", Host: "127.0.0.1:8002"}}
	deployed := Query{Base: Side{Host: "staging.example.com"}, Head: Side{Host: "PR-7.example.com"}}
	for _, c := range []struct {
		q           Query
		value, want string
	}{
		{q, "HEAD", Head}, {q, "ba5e000", Base}, {q, "v1.2-g4ead0001", Head}, {q, "4ead00", ""}, {q, "127.0.0.1:8002", Head}, {q, "127.0.0.1", ""}, {q, "", ""},
		{deployed, "pr-7.example.com:443", Head}, {deployed, "staging.example.com", Base}, {deployed, "pr-77.example.com", ""}, {deployed, "abcdef0", ""},
	} {
		if got := c.q.SideOf(c.value); got != c.want {
			t.Errorf("%q is %q, want %q", c.value, got, c.want)
		}
	}
}

func TestRoutes(t *testing.T) {
	routes := Query{Endpoints: []endpoint.Endpoint{
		{Method: "GET", Path: "/orders/{id}"}, {Method: "GET", Path: "/orders/new"}, {Method: "GET", Path: "/orders"}, {Method: "POST", Path: "/orders"},
		{Method: "ANY", Path: "/v1.0/{name}.csv"}, {Method: "GET", Path: "/"},
	}}.Routes()
	for request, want := range map[endpoint.Endpoint]string{
		{Method: "get", Path: "/orders/7/?x=/y"}: "GET /orders/{id}", {Method: "GET", Path: "/orders/:id"}: "GET /orders/{id}",
		{Method: "GET", Path: "/orders/new"}: "GET /orders/new", {Method: "POST", Path: "/orders/"}: "POST /orders",
		{Path: "/orders/7"}: "GET /orders/{id}", {Path: "/orders"}: "", {Method: "GET", Path: "/orders/7/items"}: "",
		{Method: "PUT", Path: "/v1.0/a.csv"}: "ANY /v1.0/{name}.csv", {Method: "PUT", Path: "/v1x0/a.csv"}: "", {Method: "GET"}: "",
	} {
		if got, ok := routes.Find(request.Method, request.Path); ok != (want != "") || ok && got != want {
			t.Errorf("%s is %q, %t; want %q", request, got, ok, want)
		}
	}
}
