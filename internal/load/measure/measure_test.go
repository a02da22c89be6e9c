package measure

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// wait is long enough that a busy machine adds little to it.
const wait = 20 * time.Millisecond

// The tests with real requests mostly wait, so many more can run at once than there are cores.
// The simulations only compute, and run before them.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "12"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func sleeps(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

// on handles one path its own way, and the others as an unchanged service does.
func on(path string, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			handler(w, r)
		} else {
			time.Sleep(wait)
		}
	}
}

// newTest measures GET requests with real k6. A path that starts with /new is new on head.
func newTest(t *testing.T, base, head http.Handler, paths ...string) *Test {
	t.Helper()
	t.Parallel()
	program, err := k6.Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	policy := config.DefaultPolicy()
	// Coarse thresholds keep a verdict the same on a busy machine.
	policy.Load.MaxWarmup, policy.Thresholds.Latency, policy.Thresholds.Tail = time.Second, 0.3, 2
	test := &Test{Load: policy.Load, Thresholds: policy.Thresholds, Seed: 1}
	input := traffic.Input{Policy: policy}
	for i, path := range paths {
		op := Operation{Endpoint: endpoint.Endpoint{Method: "GET", Path: path}, Index: i, New: strings.HasPrefix(path, "/new"), Weight: 1}
		test.Operations = append(test.Operations, op)
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: op.Endpoint, New: op.New})
	}
	plan, err := traffic.New(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	baseServer, headServer := httptest.NewServer(base), httptest.NewServer(head)
	t.Cleanup(baseServer.Close)
	t.Cleanup(headServer.Close)
	var seed uint32
	test.Players = &rounds.Supply{Options: func() (rounds.Options, error) {
		seed++
		dir, env := t.TempDir(), plan.Env(traffic.Side{URL: baseServer.URL}, traffic.Side{URL: headServer.URL})
		return rounds.Options{K6: program, Dir: dir, Env: env, Seed: seed, Users: Users(test.Load), Timeout: test.Load.Timeout}, plan.Write(dir)
	}}
	t.Cleanup(test.Players.Close)
	return test
}

// expect measures, and checks the rows.
func expect(t *testing.T, test *Test, want ...string) Result {
	t.Helper()
	// These sides have no memory to watch.
	m := newMeasurement(*test, test.startK6)
	m.watchFor = 0
	result, err := m.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	expectRows(t, result, want...)
	return result
}

// expectRows checks each row's path, verdict, class and finding against a prefix.
func expectRows(t *testing.T, result Result, want ...string) {
	t.Helper()
	var got []string
	for _, e := range result.Endpoints {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(e.Path, " ", e.Verdict, " ", e.Class, " ", e.Finding)), " "))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Fatalf("got:\n%s\nwant them to start with:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLockIsBlamedOnItsEndpointAlone(t *testing.T) {
	var lock sync.Mutex
	// The neighbour takes the lock too, so it would suffer if the two were loaded together.
	head := func(_ http.ResponseWriter, r *http.Request) {
		lock.Lock()
		if r.URL.Path == "/locked" {
			defer lock.Unlock()
		} else {
			lock.Unlock()
		}
		time.Sleep(wait)
	}
	result := expect(t, newTest(t, sleeps(wait), http.HandlerFunc(head), "/locked", "/neighbour"),
		"/locked regression latency", "/neighbour pass shows no slowdown above")
	// The middle user waits for three others or more. A busy machine adds alike to both sides, which would shrink a ratio.
	if e := result.Endpoints[0]; e.Head.P50-e.Base.P50 < float64(2*wait.Milliseconds()) {
		t.Errorf("eight users behind one lock gave %+v, with %+v against %+v", e.Latency, e.Head, e.Base)
	}
}

func TestBothSidesGetTheSameRequestsAndNeverAtOnce(t *testing.T) {
	var served, serving [2]atomic.Int64
	var overlapped atomic.Bool
	side := func(i int, d time.Duration) http.HandlerFunc {
		return func(_ http.ResponseWriter, r *http.Request) {
			// Another test may still be sending to a port that its dead server has given up.
			if r.URL.Path != "/same" {
				return
			}
			// A look for dropped connections, which a busy machine can prompt, is not timed and ends by the clock.
			if !r.Close {
				served[i].Add(1)
			}
			serving[i].Add(1)
			defer serving[i].Add(-1)
			if serving[1-i].Load() > 0 {
				overlapped.Store(true)
			}
			time.Sleep(d)
		}
	}
	result := expect(t, newTest(t, side(0, 10*wait), side(1, wait), "/same"), "/same pass is")
	if e := result.Endpoints[0]; !e.Improved || e.Base.Requests != e.Head.Requests || served[0].Load() != served[1].Load() || overlapped.Load() {
		t.Errorf("%+v, from %d and %d requests served; overlapped: %v", e, served[0].Load(), served[1].Load(), overlapped.Load())
	}
	if sent := result.Sent.Head; int64(sent.Requests) != served[1].Load() || len(result.Endpoints[0].Timeline) == 0 {
		t.Errorf("counted %+v of %d, on a timeline of %d points", sent, served[1].Load(), len(result.Endpoints[0].Timeline))
	}
}

func TestFastFailuresAreNoSpeedUp(t *testing.T) {
	var n atomic.Int64
	head := on("/a", func(w http.ResponseWriter, _ *http.Request) {
		if n.Add(1)%2 == 0 {
			http.Error(w, "database is locked", http.StatusInternalServerError)
		}
	})
	e := expect(t, newTest(t, sleeps(wait), head, "/a"), "/a regression errors fails 50% of requests, against 0% on base").Endpoints[0]
	if e.Improved || e.Reply == nil || !strings.Contains(e.Reply.Body, "database is locked") {
		t.Errorf("%+v, with the reply %+v", e, e.Reply)
	}
}

func TestHangIsATimeout(t *testing.T) {
	test := newTest(t, sleeps(wait), on("/a", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), "/a")
	test.Load.Timeout, test.Load.MaxDuration, test.Load.MaxDurationSet = 50*wait, 150*wait, true
	expect(t, test, "/a regression timeouts times out or gives no answer on 100% of requests")
}

func TestNewEndpointIsMeasuredAloneAndGatedOnErrors(t *testing.T) {
	base := func(_ http.ResponseWriter, r *http.Request) { t.Errorf("base was asked for %s", r.URL) }
	head := on("/new-broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	expect(t, newTest(t, http.HandlerFunc(base), head, "/new", "/new-broken"),
		"/new pass is new, so it was measured alone", "/new-broken regression errors is new, and fails 100%")
}

func TestRefusalsOnBothSidesAreInconclusive(t *testing.T) {
	refuse := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "slow down", http.StatusTooManyRequests) })
	e := expect(t, newTest(t, refuse, refuse, "/a"), "/a inconclusive has too few successes").Endpoints[0]
	if !strings.Contains(e.Finding, "answered 429: `slow down`") {
		t.Errorf("finding = %q, want the reply in it", e.Finding)
	}
}

func TestBacklogIsDrainedBeforeTheNextEndpoint(t *testing.T) {
	// Head serves one /slow at a time, ahead of all else, even after its client has gone.
	var queue sync.RWMutex
	var backlog atomic.Int64
	head := func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/slow" {
			queue.RLock()
			defer queue.RUnlock()
			time.Sleep(wait)
			return
		}
		backlog.Add(1)
		defer backlog.Add(-1)
		queue.Lock()
		defer queue.Unlock()
		time.Sleep(50 * wait)
	}
	test := newTest(t, sleeps(wait), http.HandlerFunc(head), "/slow", "/neighbour")
	test.Load.Timeout, test.Load.VUs = 40*wait, 4
	test.Drain = func(context.Context) bool {
		for backlog.Load() > 0 {
			time.Sleep(time.Millisecond)
		}
		return true
	}
	expect(t, test, "/slow regression timeouts", "/neighbour pass")
}

func TestBudgetFailsAnEndpointThatIsSlowOnBothSides(t *testing.T) {
	test := newTest(t, sleeps(wait), sleeps(wait), "/over", "/within")
	test.Operations[0].Budget.P95, test.Operations[1].Budget.P95 = wait/2, 50*wait
	expect(t, test, "/over regression latency has a p95 of", "/within pass")
}

func TestOpenLoopKeepsItsRateAndSeesAQueueBuild(t *testing.T) {
	// Head can serve 33 requests a second, which a rate of 60 overloads.
	var lock sync.Mutex
	head := on("/a", func(http.ResponseWriter, *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		time.Sleep(30 * time.Millisecond)
	})
	test := newTest(t, sleeps(30*time.Millisecond), head, "/a")
	test.Load.Rate = 60
	result := expect(t, test, "/a regression latency")
	if e := result.Endpoints[0]; e.Base.Requests != 60*result.Method.Pairs || e.Head.P95 < 600 {
		t.Errorf("%+v against %+v, in %d pairs", e.Head, e.Base, result.Method.Pairs)
	}
}

func TestReaderThatHoldsUpAWriterIsFoundWithRealRequests(t *testing.T) {
	side := func(readsUnderLock bool) http.HandlerFunc {
		var lock sync.RWMutex
		return func(_ http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/writer":
				lock.Lock()
				defer lock.Unlock()
				return
			case readsUnderLock:
				lock.RLock()
				defer lock.RUnlock()
			}
			// The writer's own latency is all noise, which its wait must dwarf even on a busy machine.
			time.Sleep(20 * wait)
		}
	}
	test := newTest(t, side(false), side(true), "/reader", "/writer")
	test.Operations[1].Neighbour, test.Load.VUs, test.Thresholds.Tail = true, 4, 0.5
	writer := expect(t, test, "/reader pass", "/writer regression latency").Endpoints[1]
	if !strings.HasSuffix(writer.Finding, "when `GET /reader` is under load too") {
		t.Errorf("finding = %q, want the reader in it", writer.Finding)
	}
}

func TestAnExtraQueryExcusesItsOwnCostAndNoMore(t *testing.T) {
	for _, c := range []struct {
		ms, factor float64
		queries    int
		want       string
	}{
		{2, 1.15, 1, ""}, {2, 1.15, 0, "/0 regression latency;"}, {2, 1.35, 3, "/0 regression latency;"}, {50, 1.15, 1, "/0 regression latency;"},
	} {
		s := newSimulator(1, calm, c.ms)
		s.Operations[0].ExtraQueries, s.head.handle = c.queries, slower(0, c.factor)
		result := s.run(t)
		if got := unpassed(result); got != c.want || got == "" && !strings.Contains(result.Endpoints[0].Finding, "as the query that head adds") {
			t.Errorf("%+v: %q, with %q", c, got, result.Endpoints[0].Finding)
		}
	}
}
