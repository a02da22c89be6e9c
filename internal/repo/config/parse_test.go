package config

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const minimal = "service: {start: ./app}\n"

func mustParse(t *testing.T, text string) Config {
	t.Helper()
	c, err := Parse(FileName, []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestEveryKey(t *testing.T) {
	equal(t, Config{
		Services: []Service{{
			Dir: "backend", OpenAPI: "api/openapi.yaml", Build: "go build -o app .", Start: "./app --port $PORT",
			Ready: "/healthz", Seed: "./migrate\n./seed", Postgres: true,
			Env:          map[string]string{"LOG_LEVEL": "info", "WORKERS": "4", "VERSION": "1.10", "ZIP": "007", "DEBUG": "no", "CITY": "Zürich"},
			Needs:        []Need{{"redis", "redis-server --port $PORT"}, {"mail-stub", "./stub"}},
			BuildTimeout: 5 * time.Minute, ReadyTimeout: 90 * time.Second,
		}},
		Policy: Policy{
			Auth: Auth{
				Headers: map[string]string{"X-Api-Key": "${API_KEY}"}, Cookies: map[string]string{"theme": "dark"},
				Basic: &Basic{"proxy", "0123"}, Bearer: "${TOKEN}", APIKey: "${API_KEY}",
				Login: &Login{
					Request: endpoint.Endpoint{Method: "POST", Path: "/v1/sessions"},
					Body:    json.RawMessage(`{"username":"demo","password":"${PASSWORD}"}`), Token: "data.token",
				},
			},
			Endpoints: Endpoints{
				Always: []endpoint.Pattern{{Method: "GET", Path: "/api/orders"}},
				Never:  []endpoint.Pattern{{Method: endpoint.Any, Path: "/admin/**"}, {Method: endpoint.Any, Path: "/debug/*"}},
			},
			Requests: []Request{{
				Match:    endpoint.Pattern{Method: "POST", Path: "/orders/{id}"},
				Params:   map[string]json.RawMessage{"id": json.RawMessage(`7`), "tags": json.RawMessage(`["a","b"]`)},
				Headers:  map[string]string{"X-Tenant": "12"},
				Body:     json.RawMessage(`{"price":1.10,"zip":"007","day":"2024-01-31","gift":true,"answer":"yes","note":null,"big":12345678901234567890}`),
				Function: "checkout", Weight: 2.5, Budget: Budget{20 * time.Millisecond, 100 * time.Millisecond},
			}},
			Script:     "load/functions.js",
			Traffic:    []string{"recorded.har", "requests/*.http"},
			Skip:       Skip{Paths: []string{"*.md"}, Labels: []string{"no-load", "2024"}, Drafts: true},
			Data:       Data{Fill: false, Rows: 5000},
			Load:       Load{VUs: 4, MaxDuration: 2 * time.Minute, MaxDurationSet: true, Rate: 200, Timeout: time.Second},
			Thresholds: Thresholds{Latency: 0.1, Tail: 0.5, Floor: 500 * time.Microsecond, Errors: 0.005, Memory: 2},
			Strict:     true, CommentOnChanges: true, Fix: true, Runbooks: "docs/runbooks",
			Telemetry: Telemetry{NoOTLP: true, Service: "shop", Services: map[string]string{"api": "shop-api"}, Sources: map[string]SourceUse{
				"splunk": {Service: "shop-web", Index: "web", Fields: Fields{Path: "uri_path", Latency: "took", LatencyUnit: "s"}},
			}},
		},
	}, mustParse(t, readFile(t, "testdata/full.yml")))
}

func TestDefaults(t *testing.T) {
	want := Config{
		Services: []Service{{Start: "./app", BuildTimeout: 15 * time.Minute, ReadyTimeout: time.Minute}},
		Policy: Policy{
			Data:       Data{Fill: true, Rows: 100_000},
			Load:       Load{VUs: 8, MaxDuration: time.Minute, Timeout: 5 * time.Second, MaxWarmup: 20 * time.Second},
			Thresholds: Thresholds{Latency: 0.05, Tail: 0.25, Floor: 100 * time.Microsecond, Errors: 0.01, Memory: 0.25},
			Gate:       true,
		},
	}
	equal(t, want.Policy, DefaultPolicy())
	for _, text := range []string{
		minimal,
		minimal + "target:\nservices: {}\nauth:\n  login:\n  basic: {}\nendpoints: {always: [], never: ~}\nskip: []\nload:\n  vus:\nthresholds: ''\nrequests:\ngate:\n",
		minimal + "target:\n  head:\n  base:\n",
		"---\n# comment\nservice:   \n\t\n\t# tabbed comment\n    start  :   './app'   # here\n    env:\n    auth: {}\n...\n---\n",
		`{"service": {"start": "./app"}}`,
		"{\n\t\"service\": {\n\t\t\"start\": \"./app\"\n\t}\n}",
	} {
		equal(t, want, mustParse(t, text))
	}
}

func TestSavedByPowerShell(t *testing.T) {
	text := readFile(t, "testdata/full.yml")
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, mustParse(t, text), mustParse(t, saved))
}

func TestOtherSpellings(t *testing.T) {
	for usual, others := range map[string][]string{
		"thresholds: {latency: 7.5%}": {"thresholds: {latency: 7.5 %}", `thresholds: {latency: " 7.50% "}`, "thresholds: {latency: 7.5\u00a0%}"},
		"thresholds: {errors: 0%}":    {"thresholds: {errors: 0}"},
		"load: {max_duration: 90s}":   {"load: {max_duration: 1m 30s}", "load: {max_duration: 90 Seconds}", "load: {max_duration: 1.5 min}"},
		"load: {vus: 2, rate: 50}":    {`load: {vus: "2", rate: 50/s}`, "load: {vus: 2.0, rate: 50.0}"},
		"gate: false":                 {"gate: no", "gate: OFF", `gate: "False"`},
		"strict: true":                {"strict: Yes", "strict: on"},
		"comment: changes":            {"comment: Changes"},
		"script: a/b.js":              {`script: .\a\b.js`, "script: ./a//b.js"},
		"endpoints: {never: [/a]}":    {"endpoints: {never: /a}", "endpoints:\n  never:\n  - '*  /a'\n  -"},
		"requests: {/a: {body: {b: [1]}}}": {
			`requests: {/a: {body: '{"b": [1]}'}}`,
			"x-list: &list [1]\nx-base: &base {body: {b: *list}}\nrequests: {/a: {<<: *base}}",
			"requests: {/a: {body: {<<: [{b: [2]}], b: [1]}}}",
		},
	} {
		for _, other := range others {
			equal(t, mustParse(t, minimal+usual), mustParse(t, minimal+other))
		}
	}
}

func TestSeveralServices(t *testing.T) {
	c := mustParse(t, `
services:
  orders: &orders
    dir: orders
    openapi: ../specs/orders.yml
    start: ./app
  billing:
    <<: *orders
    dir: billing
    openapi: /openapi.json
    auth: {bearer: abc}
`)
	equal(t, []Service{
		{Name: "orders", Dir: "orders", OpenAPI: "../specs/orders.yml", Start: "./app", BuildTimeout: 15 * time.Minute, ReadyTimeout: time.Minute},
		{Name: "billing", Dir: "billing", OpenAPI: "/openapi.json", Start: "./app", BuildTimeout: 15 * time.Minute, ReadyTimeout: time.Minute, Auth: &Auth{Bearer: "abc"}},
	}, c.Services)
}

func TestTopLevelSpecIsARouteOrAFileFromTheRoot(t *testing.T) {
	for spec, want := range map[string]string{"/openapi.json": "/openapi.json", "api.yml": "../api.yml"} {
		equal(t, want, mustParse(t, "service: {dir: app, start: x}\nopenapi: "+spec).Services[0].OpenAPI)
	}
}

func TestTarget(t *testing.T) {
	c := mustParse(t, "openapi: /spec\ntarget:\n  head: https://pr-{number}.example.com/\n  base: ${STAGING}\n  methods: post\n  ready: /up\n  environment: preview\n")
	equal(t, nil, c.Services)
	equal(t, &Target{
		Base: "${STAGING}", Head: "https://pr-{number}.example.com", OpenAPI: "/spec", Ready: "/up",
		Methods: []string{"POST"}, Environment: "preview", Wait: 10 * time.Minute,
	}, c.Target)
}

func TestHeadMayBeWhereverItWasDeployed(t *testing.T) {
	for _, head := range []string{`"{deployment}"`, "{deployment}"} {
		equal(t, DeploymentURL, mustParse(t, "target:\n  base: http://a\n  head: "+head).Target.Head)
	}
}

func TestPolicyNeedsNoServiceButIsStillChecked(t *testing.T) {
	for _, text := range []string{"", "# nothing yet", "service: {build: make}"} {
		c, err := ParsePartial(FileName, []byte(text))
		equal(t, nil, err)
		equal(t, DefaultPolicy(), c.Policy)
	}
	if _, err := ParsePartial(FileName, []byte("service: {satrt: x}")); err == nil {
		t.Error("a misspelt key was accepted")
	}
}

func TestConfigSurvivesTheJournal(t *testing.T) {
	want := mustParse(t, readFile(t, "testdata/full.yml")+"\n")
	want.Requests = append(want.Requests, Request{Match: want.Endpoints.Never[0]})
	want.Auth.Login.Body = nil
	data, err := json.Marshal(want)
	equal(t, nil, err)
	var got Config
	equal(t, nil, json.Unmarshal(data, &got))
	equal(t, want, got)
}

func TestUnbracedVariableIsAWarning(t *testing.T) {
	c := mustParse(t, "service:\n  start: x\n  env:\n    A: redis://localhost:$REDIS_PORT\n    B: pa$$word\n    C: ${PORT}\n")
	equal(t, []string{".loadgate.yml:4: service.env.A: $NAME is not filled in here; write ${NAME} if you mean a variable"}, c.Warnings)
}
