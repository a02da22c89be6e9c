package endpoint

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, endpoint string
		want              bool
	}{
		{"GET /orders", "GET /orders", true},
		{"  get \t /orders/ ", "GET /orders", true},
		{"GET /orders", "GET /orders/", true},
		{"GET /orders", "POST /orders", false},
		{"GET /orders", "GET /Orders", false},
		{"GET /orders", "GET /orders/{id}", false},
		{"/orders", "POST /orders", true},
		{"* /orders", "DELETE /orders", true},
		{"any /orders", "DELETE /orders", true},
		{"GET /orders", "ANY /orders", true},
		{"GET /orders/{id}", "GET /orders/{order_id}", true},
		{"GET /orders/:id", "GET /orders/{order_id}", true},
		{"GET /orders/<int:id>", "GET /orders/{order_id}", true},
		{"GET /orders/{id}", "GET /orders/id", false},
		{"GET /orders/{id}", "GET /orders/export", false},
		{"GET /{a,b}", "GET /a", false},
		{"GET /[ab]", "GET /a", false},
		{"GET /a.b", "GET /axb", false},
		{"POST /jobs/{id}:cancel", "POST /jobs/{name}:cancel", true},
		{"/orders/*", "GET /orders/{id}", true},
		{"/orders/*", "GET /orders", false},
		{"/orders/*", "GET /orders/{id}/items", false},
		{"/orders*", "GET /orders.csv", true},
		{"/admin/**", "GET /admin", true},
		{"/admin/**", "GET /admin/users/{id}", true},
		{"/admin/**", "GET /administrators", false},
		{"/admin**", "GET /administrators/x", true},
		{"/**/export", "GET /export", true},
		{"**/export", "GET /a/b/export", true},
		{"/**/export", "GET /a/reexport", false},
		{"/**", "GET /", true},
		{"/", "GET /", true},
		{"/", "GET /a", false},
		{"*", "PUT /a/b", true},
		{"/" + strings.Repeat("**a", 40) + "b", "GET /" + strings.Repeat("a", 200), false},
	} {
		pattern, err := ParsePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		e, err := Parse(c.endpoint)
		if err != nil {
			t.Fatal(err)
		}
		if got := pattern.Match(e); got != c.want {
			t.Errorf("%q matches %q: got %v", c.pattern, c.endpoint, got)
		}
	}
}

func TestOneMethodDoesNotCoverARouteThatTakesAny(t *testing.T) {
	route := Endpoint{Any, "/orders"}
	if (Pattern{"DELETE", "/**"}).Covers(route) || !(Pattern{Any, "/**"}).Covers(route) {
		t.Error("only a pattern for every method covers the route")
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for input, want := range map[string]string{
		"":                         "one method and one path",
		"GET /a, GET /b":           "one method and one path",
		"GTE /a":                   `"GTE" is not an HTTP method`,
		"GET orders":               `"/orders"`,
		"delete":                   `"DELETE /**"`,
		"GET /a?key=hunter2":       "no ? or query",
		"GET https://u:hunter2@h/": "without the scheme",
		"/login":                   `"POST /login"`,
		"GET /a/*":                 "wildcard",
	} {
		_, err := Parse(input)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q) = %v, want %q", input, err, want)
		}
	}
}

func TestLiteral(t *testing.T) {
	for pattern, want := range map[Pattern]bool{{"GET", "/a/{id}"}: true, {Any, "/a"}: false, {"GET", "/a/*"}: false, {}: false} {
		if e, ok := pattern.Literal(); ok != want || (ok && e.String() != pattern.String()) {
			t.Errorf("%v.Literal() = %v, %v", pattern, e, ok)
		}
	}
}

func TestPatternRoundTripsThroughJSON(t *testing.T) {
	want := [3]Pattern{{"GET", "/a/{id}"}, {Any, "/**"}, {}}
	data, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got [3]Pattern
	if err := json.Unmarshal(data, &got); err != nil || got != want {
		t.Errorf("%s gave %v, %v", data, got, err)
	}
}
