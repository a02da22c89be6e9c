package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Each case is one mistake, and gives the start of its message after the file's name.
var mistakes = []struct{ text, want string }{
	{"", ": service.start: is required; under `service:`"},
	{"gate: true\nservice:\n  build: make", ":2: service.start: is required"},
	{"service:\n  start: ' '", ":2: service.start: is required"},
	{"- a\n- b", ":1: expected `key: value` lines"},
	{"service: ./app", ":1: service: expected `key: value` lines"},
	{"servcie:\n  start: x", `:1: servcie: unknown key; did you mean "service"?`},
	{"service:\n  satrt: x", `:2: service.satrt: unknown key; did you mean "start"?`},
	{"service:\n  command: x", `:2: service.command: unknown key; did you mean "start"?`},
	{"service:\nstart: x", `:2: start: unknown key; "start" belongs under service`},
	{"service:\n  start: x\n  gate: no", `:3: service.gate: unknown key; "gate" belongs at the top level`},
	{"service.start: x", ":1: service.start: unknown key; write service: on its own line"},
	{"service:\n  start: [a, b]", ":2: service.start: expected one shell command"},
	{"service:\n  start: x\n  start: y", ":3: service.start: is already set on line 2"},
	{"service:\n  start: x\n  ready: healthz", `:3: service.ready: "healthz" is not valid; expected a path that starts with a slash`},
	{"service:\n  start: x\n  dir: a/../..", ":3: service.dir: \"a/../..\" is not valid; expected a relative path that stays inside"},
	{"service:\n  start: x\n  env: [A=hunter2]", ":3: service.env: expected `key: value` lines"},
	{"service:\n  start: x\n  env: {A=hunter2}", ":3: service.env: an entry has no value"},
	{"service:\n  start: x\n  env: {PORT: 8080}", ":3: service.env.PORT: loadgate sets PORT"},
	{"service:\n  start: x\n  env:\n    A: ${B:-hunter2}", ":4: service.env.A: a reference is written ${NAME}"},
	{"service:\n  start: x\n  needs: {a-b: x, a_b: y}", ":3: service.needs.a_b: its port would be $A_B_PORT"},
	{"service:\n  start: x\n  needs:\n    redis:", ":4: service.needs.redis: is required"},
	{"services:\n  start: x", ":2: services.start: services holds a section for each name"},
	{"services:\n  ../a: {start: x}", ":2: services.../a: a service's name"},
	{"services:\n  a: {build: x}", ":2: services.a.start: is required"},
	{"openapi: a.yml\nservices:\n  a: {start: x}", ":1: openapi: with services, each one names its own spec"},
	{"target:\n  head: http://a", ":1: target.base: is required"},
	{"target:\n  head: http://a\n  base: u:hunter2@b", ":3: target.base: expected a whole URL"},
	{"target:\n  head: http://{pr}.a\n  base: http://b", ":2: target.head: the URL has an unknown placeholder; valid: {number}"},
	{"target:\n  head: http://a\n  base: '{deployment}'", ":3: target.base: the URL has an unknown placeholder"},
	{"target: {head: 'http://a', base: 'http://b', methods: [POTS]}", `:1: target.methods: "POTS" is not valid`},
	{minimal + "target: {head: 'http://a', base: 'http://b'}", ":2: target: cannot be used together with service (line 1)"},
	{minimal + "openapi: https://u:hunter2@a/spec", ":2: openapi: expected a file of the repository, or a route"},
	{minimal + "load: {maxDuration: 1s}", `:2: load.maxDuration: unknown key; did you mean "max_duration"?`},
	{minimal + "load: {zzz: 1}", ":2: load.zzz: unknown key; valid here: vus, max_duration, rate, timeout, max_warmup"},
	{minimal + "load: {vus: 0}", `:2: load.vus: "0" is not valid; expected a whole number from 1 to 1000`},
	{minimal + "load: {vus: 2.5}", `:2: load.vus: "2.5" is not valid`},
	{minimal + "load: {vus: [2]}", ":2: load.vus: expected a single value, but found a list"},
	{minimal + "load: {rate: NaN}", `:2: load.rate: "NaN" is not valid`},
	{minimal + "load: {max_duration: 60}", ":2: load.max_duration: 60 has no unit; write 60ms, 60s or 60m"},
	{minimal + "load: {max_duration: 0s}", `:2: load.max_duration: "0s" is not valid; expected a time above zero`},
	{minimal + "load: {timeout: -1s}", `:2: load.timeout: "-1s" is not valid`},
	{minimal + "thresholds:\n  latency: 5", ":3: thresholds.latency: 5 has no unit; write 5%"},
	{minimal + "thresholds:\n  latency: 0.05", ":3: thresholds.latency: 0.05 could mean 5% or 0.05%"},
	{minimal + "thresholds:\n  latency: 2,5%", `:3: thresholds.latency: "2,5%" is not valid; expected a percentage`},
	{minimal + "thresholds:\n  tail: -5%", `:3: thresholds.tail: "-5%" is not valid`},
	{minimal + "thresholds:\n  errors: 101%", `:3: thresholds.errors: "101%" is not valid`},
	{minimal + "gate: flase", `:2: gate: "flase" is not valid; expected true or false`},
	{minimal + "comment: change", `:2: comment: "change" is not valid; expected one of always, changes; did you mean "changes"?`},
	{minimal + "endpoints:\n  never:\n    - GET /a\n    - GTE /b", `:5: endpoints.never: "GTE" is not an HTTP method`},
	{minimal + "requests:\n  GET /a?key=hunter2: {}", ":3: requests.GET /a: a path has no ? or query"},
	{minimal + "requests:\n  GET /a: {weight: 0}", `:3: requests.GET /a.weight: "0" is not valid`},
	{minimal + "requests:\n  GET /a: {function: f}", ":3: requests.GET /a.function: needs `script:`"},
	{minimal + "script: a.js\nrequests:\n  GET /a: {function: f()}", `:4: requests.GET /a.function: "f()" is not valid`},

	{minimal + "auth: hunter2", ":2: auth: expected `key: value` lines"},
	{minimal + "auth: {bearer:hunter2}", ":2: auth: an entry has no value"},
	{minimal + "auth:\n  basic: u:hunter2", ":3: auth.basic: expected `key: value` lines"},
	{minimal + "auth:\n  basic: {password: hunter2}", ":3: auth.basic.username: is required"},
	{minimal + "auth:\n  baerer: hunter2", `:3: auth.baerer: unknown key; did you mean "bearer"?`},
	{minimal + "auth:\n  bearer: *hunter2", ":3: auth.bearer: the alias names no anchor"},
	{minimal + "auth:\n  bearer: !hunter2", ":3: auth.bearer: put quotes around text that starts with !"},
	{minimal + "auth:\n  bearer: &hunter2", ":3: auth.bearer: put quotes around text that starts with &"},
	{minimal + "auth:\n  bearer: @hunter2", ":3: auth.bearer: put quotes around text that starts with"},
	{minimal + "auth:\n  bearer: ${{ secrets.A }}", ":3: auth.bearer: a reference is written ${NAME}"},
	{minimal + "auth:\n  bearer: “hunter2”", ":3: auth.bearer: the value has curly quotes"},
	{minimal + "auth:\n  bearer: \"hunter2\ngate: no", ":3: auth.bearer: the quote that opens here is never closed"},
	{minimal + "auth:\n  bearer: \"hunter2\\q\"", ":3: auth.bearer: a backslash"},
	{minimal + "auth:\n  headers: {A: ${B}}", ":3: auth.headers: inside [ ] or { }, put quotes around a value that holds braces"},
	{minimal + "auth:\n  headers:\n    A: #hunter2", ":4: auth.headers.A: has no value"},
	{minimal + "auth:\n  headers: {A: \"hunter2\\nB: c\"}", ":3: auth.headers.A: the value must be on one line"},
	{minimal + "auth:\n  login: {body: {password: hunter2}}", ":3: auth.login.request: is required"},
	{minimal + "auth:\n  login: {request: /login}", `:3: auth.login.request: "/login" needs a method`},
	{minimal + "auth:\n  login: {request: POST /a, body: {password: a,hunter2}}", ":3: auth.login.body: an entry has no value"},
	{minimal + "auth:\n  login: {request: POST /a, body: '{\"a\": hunter2}'}", ":3: auth.login.body: the text is not valid JSON"},
	{minimal + "auth:\n  oauth2: {client_id: a}", ":3: auth.oauth2.client_secret: is required"},
	{minimal + "auth:\n  login: {request: POST /a}\n  oauth2: {client_id: a, client_secret: hunter2}", ":4: auth.oauth2: cannot be used together with auth.login (line 3)"},

	{"service:\n\tstart: x", ":2: service.start: the line is indented with a tab"},
	{"service:\n  build: x\n\tstart: x", ":3: service.start: the line is indented with a tab"},
	{"service:\n\u00a0\u00a0start: x", ":2: the line has a no-break or invisible space"},
	{"service:\n  “start”: x", ":2: service: a key has curly quotes"},
	{"service:\n  start: echo a: b", ":2: service.start: put quotes around a value that holds a colon"},
	{"service:\n  start: x\n  ready:/a\n  seed: y", ":3: service: put a colon and a space"},
	{"service:\n    build: x\n  start: y", ":3: service.start: not valid YAML"},
	{minimal + "load: {vus: 1\ngate: no", ":2: load: the [ or { here is not closed"},
	{minimal + "endpoints:\n  always: [GET /a/{id}]", ":3: endpoints.always: inside [ ] or { }, put quotes"},
	{minimal + "endpoints:\n  never:\n    - * /admin/**", ":4: endpoints.never: put quotes around text that starts with *"},
	{minimal + "skip:\n  paths: [**/*.md]", ":3: skip.paths: the alias names no anchor above it; put quotes around text that starts with *"},
	{minimal + "<<<<<<< HEAD\ngate: no\n=======\n", ":2: the line is the marker of a merge conflict"},
	{"service:\n  start:\u00a0x", ":2: service: the line has a no-break or invisible space"},
	{"```yaml\n" + minimal + "```", ":1: the line is a Markdown code fence"},
	{minimal + "---\ngate: no", ":2: a second YAML document"},
	{minimal + "x-a: &a [*a]", ": with its aliases expanded"},
	{minimal + aliasBomb(), ": with its aliases expanded"},
	{minimal + "\x00", ": this is neither UTF-8 text nor UTF-16"},
	{minimal + strings.Repeat("#", maxFileBytes), ": the file is larger than 1 MiB"},
}

func aliasBomb() string {
	text := "x-0: &a0 [a]\n"
	for i := range 15 {
		text += fmt.Sprintf("x-%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestEachMistakeGetsOneMessageAndNoSecret(t *testing.T) {
	for _, c := range mistakes {
		_, err := Parse(FileName, []byte(c.text))
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, FileName+c.want) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("%.200s\n got: %s\nwant: %s%s", c.text, got, FileName, c.want)
		}
	}
}

func TestAllMistakesAreReportedInOrder(t *testing.T) {
	_, err := Parse("a.yml", []byte("gaet: no\nstrict: 2\n"+minimal))
	equal(t, "a.yml:1: gaet: unknown key; did you mean \"gate\"?\na.yml:2: strict: \"2\" is not valid; expected true or false", fmt.Sprint(err))
	var first *Mistake
	if !errors.As(err, &first) || first.Key != "gaet" {
		t.Errorf("the first mistake is %v", first)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range mistakes {
		f.Add(c.text[:min(len(c.text), 300)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(FileName, []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), FileName+":") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if err == nil && (c.Target == nil) == (len(c.Services) == 0) {
			t.Errorf("want services or a target: %+v", c)
		}
	})
}
