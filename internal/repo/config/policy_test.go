package config

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func TestSkipMatchesPath(t *testing.T) {
	skip := Skip{Paths: []string{"*.md", "docs", "/tools", "./ci/*.sh", "assets/", "web/**", "**/gen/*.go", `win\*.bat`, "!docs/api.yml"}}
	for path, want := range map[string]bool{
		"README.md": true, "a/b/c.md": true, "a.mdx": false,
		"docs/a/b.png": true, "api/docs/x": true, "docs.go": false, "docs/api.yml": false,
		"tools/a.go": true, "api/tools/a.go": false,
		"ci/run.sh": true, "ci/a/run.sh": false,
		"a/assets/x": true, "assets": false,
		"web/a/b": true, "webhook/a": false,
		"gen/a.go": true, "x/gen/a.go": true, "win/a.bat": true,
	} {
		if got := skip.MatchesPath(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestRequestForLetsTheMoreSpecificWin(t *testing.T) {
	policy := mustParse(t, minimal+`
requests:
  POST /orders/{id}: {headers: {x-a: exact}, body: {item: {count: 2}}, params: {id: 1}, budget: {p50: 1ms}}
  /orders/*: {weight: 3, params: {id: 2, page: 3}, body: {item: {count: 1, sku: a}}}
  /**: {weight: 2, headers: {X-A: all, X-B: all}, budget: {p50: 5ms, p95: 9ms}}
  GET /orders/{id}: {weight: 9}
`).Policy
	equal(t, Request{
		Match:   endpoint.Pattern{Method: "POST", Path: "/orders/{id}"},
		Params:  map[string]json.RawMessage{"id": json.RawMessage("1"), "page": json.RawMessage("3")},
		Headers: map[string]string{"x-a": "exact", "X-B": "all"},
		Body:    json.RawMessage(`{"item":{"count":2,"sku":"a"}}`),
		Weight:  3, Budget: Budget{time.Millisecond, 9 * time.Millisecond},
	}, policy.RequestFor(endpoint.Endpoint{Method: "POST", Path: "/orders/{order}"}))
	equal(t, map[string]string{"X-A": "all", "X-B": "all"}, policy.RequestFor(endpoint.Endpoint{Method: "GET", Path: "/"}).Headers)
}

func TestDifferencesCoversEveryField(t *testing.T) {
	full := mustParse(t, readFile(t, "testdata/full.yml")).Policy
	equal(t, nil, full.Differences(mustParse(t, readFile(t, "testdata/full.yml")).Policy))
	equal(t, []string{"thresholds.tail", "gate"}, DefaultPolicy().Differences(mustParse(t, minimal+"gate: no\nthresholds: {tail: 1%, latency: 5%}").Policy))

	fields := 0
	for field := range reflect.TypeFor[Policy]().Fields() {
		if field.Type.Kind() == reflect.Struct && field.Name != "Auth" && field.Name != "Telemetry" {
			fields += field.Type.NumField()
		} else {
			fields++
		}
	}
	const sameKey = 2 // MaxDuration and MaxDurationSet; Fix and FixesOff
	equal(t, fields-sameKey, len(full.Differences(DefaultPolicy())))
}
