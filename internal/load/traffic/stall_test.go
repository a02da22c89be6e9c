package traffic_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// fragile is a service that answers nothing after a request for one path, until it is restarted.
type fragile struct {
	culprit string
	// drops makes it drop connections as a dead process does, instead of hanging.
	drops   bool
	stalled atomic.Bool
	stalls  atomic.Int32
}

func (f *fragile) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if r.URL.Path == f.culprit && !f.stalled.Swap(true) {
		f.stalls.Add(1)
	}
	switch {
	case !f.stalled.Load():
		reply(w, 200, object{"id": 1})
	case f.drops:
		panic(http.ErrAbortHandler)
	default:
		<-r.Context().Done()
	}
}

func stallRig(t *testing.T, base, head *fragile) rig {
	return rig{
		spec:   "paths: {/a: {get: {}}, /reports: {get: {}}, '/reports/{id}': {get: {}}, /z: {get: {}}}",
		config: "load: {timeout: 1s}", base: base, head: head,
		picks: picks(t, "GET /a", "GET /reports", "GET /reports/{id}", "GET /z"),
		revive: func() bool {
			base.stalled.Store(false)
			head.stalled.Store(false)
			return true
		},
	}
}

func TestAnOperationThatStallsASideIsNamedAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	for name, sides := range map[string][2]*fragile{
		"both hang":  {{culprit: "/reports"}, {culprit: "/reports"}},
		"both die":   {{culprit: "/reports", drops: true}, {culprit: "/reports", drops: true}},
		"head hangs": {{}, {culprit: "/reports"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, head := sides[0], sides[1]
			ready := stallRig(t, base, head).validated(t).again()
			problem := ready.problem("GET /reports")
			if base.culprit == "" {
				if problem != nil {
					t.Errorf("head's stall is the measurement's to report, but got %+v", problem)
				}
			} else if problem == nil || !problem.OnBase || !strings.Contains(problem.Message, "base then stopped answering") || len(policyOf(t, problem.Remedy).Endpoints.Never) != 1 {
				t.Errorf("got %+v", problem)
			}
			for _, op := range ready.plan.Operations {
				if op.Path != "/reports" && (op.Problem != nil || !op.Sound) {
					t.Errorf("%s lost its turn: %+v", op.Endpoint, op.Problem)
				}
			}
			if head.stalls.Load() != 1 || head.stalled.Load() {
				t.Errorf("head was stalled %d times, and still is: %t", head.stalls.Load(), head.stalled.Load())
			}
		})
	}
}

func TestWhatFollowsAStallIsNotTriedWhenTheSideCannotBeRestarted(t *testing.T) {
	t.Parallel()
	r := stallRig(t, &fragile{culprit: "/reports", drops: true}, &fragile{})
	r.revive = nil
	problem := r.validated(t).problem("GET /z")
	if problem == nil || problem.OnBase || problem.CausedByHead || !strings.Contains(problem.Message, "base had stopped answering after GET /reports") {
		t.Errorf("got %+v", problem)
	}
}

func TestValidationHasADeadline(t *testing.T) {
	t.Parallel()
	const limit = 300 * time.Millisecond
	slow := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(limit / 2) })
	problem := rig{spec: "paths: {/a: {get: {}}, /z: {get: {}}}", base: slow, head: slow, limit: limit}.validated(t).problem("GET /z")
	if problem == nil || problem.OnBase || !strings.Contains(problem.Message, "ran out of time") {
		t.Errorf("got %+v", problem)
	}
}

func manyOperations(count int) (rig, *atomic.Int32) {
	var spec strings.Builder
	spec.WriteString("paths:\n")
	for i := range count / 4 {
		fmt.Fprintf(&spec, "  /r%d: {get: {}, post: {}}\n  /r%d/{id}: {get: {}, delete: {}}\n", i, i)
	}
	requests := new(atomic.Int32)
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		reply(w, 200, object{"id": 1})
	})
	return rig{spec: spec.String(), base: service, head: service}, requests
}

func TestAnOperationThatWorksNeedsFewRequests(t *testing.T) {
	t.Parallel()
	const operations = 200
	r, requests := manyOperations(operations)
	ready := r.validated(t)
	for _, op := range ready.plan.Operations {
		if !op.Sound {
			t.Fatalf("%s: %+v", op.Endpoint, op.Problem)
		}
	}
	if each := float64(requests.Load()) / 2 / operations; each > 4 || ready.validations != 1 {
		t.Errorf("%.1f requests for each operation and side, in %d validations", each, ready.validations)
	}
}

func BenchmarkValidate(b *testing.B) {
	for _, operations := range []int{100, 1000} {
		b.Run(fmt.Sprint("operations=", operations), func(b *testing.B) {
			r, _ := manyOperations(operations)
			for b.Loop() {
				r.validated(b)
			}
		})
	}
}

func TestAReplyThatEndsOnNeitherSideIsLeftOutAsAStream(t *testing.T) {
	t.Parallel()
	streams := func(paths ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if reply(w, 200, object{"id": 1}); slices.Contains(paths, r.URL.Path) {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		}
	}
	plan := rig{
		spec: "paths: {/news: {get: {}}, '/news/{id}': {get: {}}, /report: {get: {}}}", config: "load: {timeout: 1s}",
		base: streams("/news"), head: streams("/news", "/report"),
	}.validated(t).plan
	if left := plan.LeaveOutStreams(); len(left) != 1 || left[0].Path != "/news" || len(plan.Operations) != 2 {
		t.Fatalf("left out %+v", left)
	}
	for _, op := range plan.Operations {
		if op.Problem != nil {
			t.Errorf("%s: %+v", op.Endpoint, op.Problem)
		}
	}
}

func TestAHeadThatStallsOnlyOnASetUpRequestIsReported(t *testing.T) {
	t.Parallel()
	for baseCulprit, want := range map[string]int{"": 1, "/reports": 0} {
		t.Run("base stalls on "+baseCulprit, func(t *testing.T) {
			t.Parallel()
			r := stallRig(t, &fragile{culprit: baseCulprit}, &fragile{culprit: "/reports"})
			r.picks = picks(t, "GET /a", "GET /reports/{id}")
			ready := r.validated(t)
			if added := append(ready.plan.AddHeadStalls(), ready.plan.AddHeadStalls()...); len(added) != want {
				t.Fatalf("got %v", added)
			}
			if want > 0 && !ready.problem("GET /reports").CausedByHead {
				t.Error("head is not blamed")
			}
		})
	}
}
