package traffic_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// harness drives the script as a measurement does: prepare for both sides, then send.
const harness = `
import { sleep } from 'k6';
import * as traffic from './traffic.js';
export const options = { ...traffic.options, scenarios: { all: { executor: 'per-vu-iterations', vus: Number(__ENV.USERS) } } };
export const setup = () => (__ENV.SHARE === 'true' ? traffic.signIn() : {});
export default function (tickets) {
  const count = Number(__ENV.COUNT);
  const clients = ['base', 'head'].map((side) => traffic.connect(side, __VU - 1, 7, tickets));
  for (const [operation, name] of JSON.parse(__ENV.OPERATIONS)) {
    const prepared = clients.map((client) => client.prepare(operation, (__VU - 1) * count, count));
    clients.forEach((client, i) => {
      if (prepared[i].length < count) console.log('sent ' + JSON.stringify({ name, side: client.side, status: -1, body: client.problem }));
      for (const request of prepared[i]) {
        const answer = client.send(request, 5000, true);
        console.log('sent ' + JSON.stringify({ name, side: client.side, ...answer, scrubbed: client.scrub(String(answer.body)) }));
        sleep(Number(__ENV.PAUSE));
      }
    });
  }
}`

type sent struct {
	Name, Side, Body string
	Scrubbed         string
	Status           int
	MS               float64
}

// rig plans, validates and drives traffic against two servers.
type rig struct {
	spec, headSpec string
	config         string
	functions      string
	base, head     http.Handler
	picks          []traffic.Pick
	allow          func(string) bool
	variables      map[string]string
	users, count   int
	pause          float64
	shareLogin     bool
	// adjust changes the planner's input, unless it is nil.
	adjust func(*traffic.Input)
	// revive stands for a restart of the sides, and limit and listener are the validator's and the sides'.
	revive   func() bool
	limit    time.Duration
	listener *traffic.Listener

	t           testing.TB
	plan        *traffic.Plan
	env         []string
	dir         string
	validations int
	seed        uint32
}

func loadSpec(t testing.TB, text string) *openapi.Spec {
	t.Helper()
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "openapi") && !strings.Contains(text, "swagger") {
		text = "openapi: 3.0.3\ninfo: {title: test, version: '1'}\n" + text
	}
	spec, err := openapi.Read(t.Context(), fstest.MapFS{"spec.yaml": {Data: []byte(text)}}, "spec.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func policyOf(t testing.TB, text string) config.Policy {
	t.Helper()
	parsed, err := config.Parse(config.FileName, []byte("service: {start: app}\n"+text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return parsed.Policy
}

// installedK6 is looked for once, since asking for its version starts a process.
var installedK6 = sync.OnceValues(func() (k6.Program, error) { return k6.Find(context.Background()) })

func findK6(t testing.TB) k6.Program {
	t.Helper()
	program, err := installedK6()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func roundTrip[T any](t testing.TB, value T) T {
	t.Helper()
	var copied T
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &copied)
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}

// planned makes the plan, and sends nothing.
func (r rig) planned(t testing.TB) *rig {
	t.Helper()
	r.t, r.dir = t, t.TempDir()
	in := traffic.Input{Base: loadSpec(t, r.spec), Head: loadSpec(t, r.spec), Policy: policyOf(t, r.config), Picks: r.picks, Allow: r.allow, Functions: r.functions}
	if r.headSpec != "" {
		in.Head = loadSpec(t, r.headSpec)
	}
	if in.Picks == nil {
		for _, op := range in.Head.Operations {
			in.Picks = append(in.Picks, traffic.Pick{Endpoint: op.Endpoint})
		}
	}
	if r.adjust != nil {
		r.adjust(&in)
	}
	plan, err := traffic.New(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	r.plan = roundTrip(t, plan)

	lookup := func(name string) (string, bool) { value, ok := r.variables[name]; return value, ok }
	auth, err := in.Policy.Auth.Expand(lookup)
	if err != nil {
		t.Fatal(err)
	}
	side := func(handler http.Handler) traffic.Side {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		if handler == nil {
			server.Close()
		}
		return traffic.Side{URL: server.URL, Auth: auth, Lookup: lookup, Listener: r.listener}
	}
	r.env = plan.Env(side(r.base), side(r.head))
	return &r
}

// validated takes the plan through validation and repair, as a run does.
func (r rig) validated(t testing.TB) *rig {
	t.Helper()
	return r.planned(t).settle()
}

func (r *rig) validator() traffic.Validator {
	return traffic.Validator{
		K6: findK6(r.t), Redactor: redact.New(), Limit: r.limit,
		Seed:   func() uint32 { r.seed++; return r.seed },
		Script: func(plan *traffic.Plan) (string, []string, error) { return r.dir, r.env, plan.Write(r.dir) },
		Revive: func(context.Context) (bool, error) { return r.revive != nil && r.revive(), nil },
	}
}

// again validates as a run does once the database has been filled.
func (r *rig) again() *rig {
	r.t.Helper()
	if err := r.validator().Again(r.t.Context(), r.plan); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func (r *rig) settle() *rig {
	r.t.Helper()
	for {
		v, err := r.validator().Validate(r.t.Context(), r.plan)
		if err != nil {
			r.t.Fatal(err)
		}
		r.validations++
		if v = roundTrip(r.t, v); !v.Repairable() {
			r.plan.Settle(v)
			return r
		}
		r.plan.Repair(v)
		r.plan = roundTrip(r.t, r.plan)
	}
}

func (r *rig) drive() []sent {
	r.t.Helper()
	operations := [][]any{}
	for i, op := range r.plan.Operations {
		if op.Problem == nil {
			operations = append(operations, []any{i, op.String()})
		}
	}
	list, _ := json.Marshal(operations)
	if err := r.plan.Write(r.dir); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(r.dir, "harness.js"), []byte(harness), 0o600); err != nil {
		r.t.Fatal(err)
	}
	env := append([]string{"OPERATIONS=" + string(list), fmt.Sprint("USERS=", max(r.users, 1)), fmt.Sprint("COUNT=", max(r.count, 3)), fmt.Sprint("PAUSE=", r.pause), fmt.Sprint("SHARE=", r.shareLogin)}, r.env...)
	var output bytes.Buffer
	if err := findK6(r.t).Run(r.t.Context(), k6.Job{Dir: r.dir, Script: "harness.js", Env: env, Stdout: &output}); err != nil {
		r.t.Fatal(err)
	}
	var all []sent
	for line := range strings.Lines(output.String()) {
		var one sent
		if text, ok := strings.CutPrefix(line, "sent "); ok && json.Unmarshal([]byte(text), &one) == nil {
			all = append(all, one)
		}
	}
	if len(all) < 2*len(operations) {
		r.t.Fatalf("only %d requests were sent:\n%s", len(all), &output)
	}
	return all
}

// succeeds fails the test unless every operation can be exercised and every request succeeds.
func (r *rig) succeeds() []sent {
	r.t.Helper()
	for _, op := range r.plan.Operations {
		if op.Problem != nil {
			r.t.Errorf("%s: %s", op.Endpoint, op.Problem.Message)
		}
	}
	all := r.drive()
	reported := map[string]bool{}
	for _, one := range all {
		if (one.Status < 200 || one.Status >= 400) && !reported[one.Name] {
			reported[one.Name] = true
			r.t.Errorf("%s on %s: %d %s", one.Name, one.Side, one.Status, one.Body)
		}
	}
	return all
}

func (r *rig) problem(name string) *traffic.Problem {
	r.t.Helper()
	for _, op := range r.plan.Operations {
		if op.String() == name {
			return op.Problem
		}
	}
	r.t.Fatalf("the plan lacks %s", name)
	return nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func decode(r *http.Request) map[string]any {
	body := map[string]any{}
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

type object = map[string]any
