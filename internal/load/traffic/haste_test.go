package traffic_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestValidationSendsToBothSidesAtOnceAndEachRequestOnce(t *testing.T) {
	t.Parallel()
	var served [2]atomic.Int32
	var met atomic.Bool
	side := func(i int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			// Base holds its last request until head has that one too.
			if served[i].Add(1) == 3 && i == 0 {
				for deadline := time.Now().Add(5 * time.Second); served[1].Load() < 3 && time.Now().Before(deadline); {
					time.Sleep(time.Millisecond)
				}
				met.Store(served[1].Load() == 3)
			}
			reply(w, 201, object{"id": 1})
		}
	}
	ready := rig{spec: "paths: {/notes: {post: {}}}", base: side(0), head: side(1), picks: picks(t, "POST /notes")}.validated(t)
	if ready.problem("POST /notes") != nil || !met.Load() || served[0].Load() != 3 || served[1].Load() != 3 {
		t.Errorf("%d and %d requests; at once: %v", served[0].Load(), served[1].Load(), met.Load())
	}
}

func TestValidationDoesNotWaitLongForABroadPick(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			select {
			case <-time.After(time.Minute):
			case <-r.Context().Done():
			}
		}
		reply(w, 200, object{"id": 1})
	})
	all := picks(t, "GET /a", "GET /b", "GET /c", "GET /d", "GET /e", "GET /f", "POST /slow")
	for i := range all {
		all[i].Broad, all[i].Requested = true, false
	}
	const spec = "paths: {/a: {get: {}}, /b: {get: {}}, /c: {get: {}}, /d: {get: {}}, /e: {get: {}}, /f: {get: {}}, /slow: {post: {}}}"
	ready := rig{spec: spec, base: service, head: service, picks: all}.validated(t)
	if problem := ready.problem("POST /slow"); problem == nil || !problem.OnBase || !strings.Contains(problem.Message, "no answer in time") {
		t.Errorf("problem = %+v", problem)
	}
}

func TestFilledDatabaseIsNotSearchedTwice(t *testing.T) {
	t.Parallel()
	var refused, read atomic.Int32
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			refused.Add(1)
			reply(w, 422, object{"error": "no"})
			return
		}
		read.Add(1)
		reply(w, 200, []object{})
	})
	const spec = `paths: {/notes: {get: {}, post: {requestBody: {content: {application/json: {schema: {type: object, required: [a], properties: {a: {type: string}, b: {type: integer}}}}}}}}}`
	ready := rig{spec: spec, base: service, head: service, picks: picks(t, "GET /notes", "POST /notes")}.validated(t)
	again := func(fewRows bool) (refusals, reads int32) {
		refused.Store(0)
		read.Store(0)
		validator := ready.validator()
		validator.FewRows = fewRows
		if err := validator.Again(t.Context(), ready.plan); err != nil || ready.problem("POST /notes") == nil {
			t.Fatal(err)
		}
		return refused.Load(), read.Load()
	}
	if refusals, reads := again(true); refusals <= 2 || reads > 0 {
		t.Errorf("on a few rows: %d refusals and %d reads", refusals, reads)
	}
	if refusals, reads := again(false); refusals != 2 || reads == 0 {
		t.Errorf("on many rows: %d refusals and %d reads", refusals, reads)
	}
}

func TestAnOperationThatOnlyFailsIsNotGivenItsLastChancesTwice(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		reply(w, 500, object{"error": "no mail server"})
	})
	ready := rig{spec: "paths: {/notes: {post: {}}}", base: service, head: service, picks: picks(t, "POST /notes")}.validated(t)
	first := asked.Load()
	for range 2 {
		asked.Store(0)
		if err := ready.validator().Again(t.Context(), ready.plan); err != nil || ready.problem("POST /notes") == nil {
			t.Fatal(err)
		}
	}
	if last := asked.Load(); last == 0 || 2*last > first {
		t.Errorf("%d requests at first, and %d on the third validation", first, last)
	}
}
