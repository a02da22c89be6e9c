package traffic_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

// names spells each operation with its variant, if it has one.
func names(operations []traffic.Operation) []string {
	var all []string
	for _, op := range operations {
		if op.Variant == "" {
			all = append(all, op.String())
		} else {
			all = append(all, op.String()+"?"+op.Variant)
		}
	}
	return all
}

func TestCreatorsMakeRowsParentsFirst(t *testing.T) {
	t.Parallel()
	r, base, head := shopRig(t)
	r.picks, r.adjust = picks(t, "GET /api/me"), func(in *traffic.Input) { in.Creators = true }
	ready := r.validated(t)
	if diff := cmp.Diff([]string{"GET /api/me"}, names(ready.plan.Operations)); diff != "" {
		t.Errorf("judged (-want +got):\n%s", diff)
	}
	ready.plan = ready.plan.CreatorPlan()
	if diff := cmp.Diff([]string{"POST /api/users", "POST /api/orders", "POST /api/orders/{orderId}/lines"}, names(ready.plan.Operations)); diff != "" {
		t.Errorf("creators (-want +got):\n%s", diff)
	}
	before := base.sizes()
	ready.succeeds()
	if after := base.sizes(); !cmp.Equal(after, head.sizes()) || after["lines"] != before["lines"]+3 {
		t.Errorf("base went from %v to %v, and head has %v", before, after, head.sizes())
	}
}

func TestWhichRoutesAreCreators(t *testing.T) {
	t.Parallel()
	in := traffic.Input{Creators: true, Policy: policyOf(t, "endpoints: {never: POST /audits}")}
	for _, pick := range picks(t,
		"POST /notes", "GET /notes/{id}", "POST /notes/{id}/archive", "POST /tags/create", "POST /search",
		"POST /tokens", "GET /tokens", "POST /audits", "GET /audits", "POST /backups", "GET /backups") {
		in.Routes = append(in.Routes, pick.Endpoint)
	}
	plan, err := traffic.New(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"POST /notes", "POST /tags/create"}, names(plan.Creators)); diff != "" {
		t.Errorf("creators (-want +got):\n%s", diff)
	}
}

func TestWhatFailedOnAnEmptyDatabaseIsTriedAgain(t *testing.T) {
	t.Parallel()
	var filled atomic.Bool
	var pings atomic.Int32
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/ping":
			pings.Add(1)
		case r.URL.Path == "/entries" && filled.Load():
			reply(w, 200, []object{{"id": 77}})
		case r.URL.Path != "/entries/77":
			reply(w, 404, nil)
		}
	})
	r := rig{spec: "paths: {/ping: {post: {}}, /entries: {get: {}}, '/entries/{id}': {get: {}}}", base: service, head: service}
	r.picks = picks(t, "POST /ping", "GET /entries/{id}")
	ready := r.validated(t)
	if problem := ready.problem("GET /entries/{id}"); problem == nil || !problem.OnBase {
		t.Fatalf("on no rows: %+v", problem)
	}
	filled.Store(true)
	before := pings.Load()
	if ready.again().problem("GET /entries/{id}") != nil || pings.Load() != before {
		t.Errorf("problem %+v, after %d more pings", ready.problem("GET /entries/{id}"), pings.Load()-before)
	}
	ready.succeeds()
}
