//go:build heavy

package app

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/report"
)

const (
	chaosPulls = 200
	chaosKills = 12
	// seedVariable tries another history of faults.
	seedVariable = "LOADGATE_TEST_SEED"
)

// chaos is two whole servers and a worker without the key, behind one address.
type chaos struct {
	*world
	random   *rand.Rand
	postgres *pgserver.Server
	servers  []*process
	hook     string
	// heads holds each pull request's commits, oldest first.
	heads  [][]string
	faults atomic.Int64
}

func TestHeavyEveryHeadGetsOneCheckThroughFaults(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv(seedVariable), 10, 64)
	c := newChaos(t, seed)
	var delayed []githubtest.Event
	restartAt := chaosPulls/3 + c.random.IntN(chaosPulls/3)
	killAt := c.random.Perm(chaosPulls)[:chaosKills]
	for i := range chaosPulls {
		delayed = c.send(delayed, c.openPull())
		if c.random.IntN(4) == 0 {
			delayed = c.send(delayed, c.pushTo(max(0, i-c.random.IntN(8))))
		}
		if slices.Contains(killAt, i) {
			victim := c.servers[c.random.IntN(len(c.servers))]
			victim.kill()
			victim.start()
		}
		if i == restartAt {
			c.check(c.postgres.Revive(t.Context()))
		}
		// So that the faults fall among the runs, on a machine of any speed.
		c.await("the servers keep up", func() bool { return c.concluded() >= i-40 })
	}
	for _, event := range delayed {
		c.post(event)
	}
	c.awaitQuiet()
	c.expectOneCheckAndComment()
	if c.faults.Load() < chaosPulls {
		t.Errorf("GitHub failed only %d calls", c.faults.Load())
	}
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{world: newWorld(t, map[string]string{"README.md": "Orders"}), random: rand.New(rand.NewPCG(seed, 1))}
	c.patience = 5 * time.Minute
	var err error
	c.postgres, err = pgserver.Start(t.Context(), pgserver.Options{Dir: t.TempDir(), Durable: true})
	c.check(err)
	t.Cleanup(c.postgres.Stop)
	c.database, err = c.postgres.CreateDatabase(t.Context(), "loadgate")
	c.check(err)

	var turn atomic.Int64
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(c.servers[turn.Add(1)%2].url, "http://")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(front.Close)
	address := "http://" + front.Listener.Addr().String()
	environ := slices.Concat(c.environ, []string{"LOADGATE_DATABASE_URL=" + c.database, "LOADGATE_WORKER_TOKEN=" + workerToken, "LOADGATE_WORKERS=3"})
	for _, environ := range [][]string{environ, environ, asWorker(environ, address)} {
		c.servers = append(c.servers, newProcess(t, environ, t.TempDir(), "quick"))
	}
	front.Start()
	c.hook = address + "/webhook"
	c.Intercept(c.flaky(rand.New(rand.NewPCG(seed, 2))))
	for _, server := range c.servers {
		server.start()
	}
	return c
}

// flaky fails one call in ten: before it, after it, or after it and with no answer at all.
func (c *chaos) flaky(random *rand.Rand) githubtest.Interceptor {
	var lock sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		lock.Lock()
		roll := random.IntN(100)
		lock.Unlock()
		if roll >= 10 {
			next.ServeHTTP(w, r)
			return
		}
		c.faults.Add(1)
		if roll < 5 {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		if roll == 0 {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	}
}

func (c *chaos) openPull() githubtest.Event {
	branch := "topic-" + strconv.Itoa(len(c.heads))
	c.heads = append(c.heads, []string{c.commit(branch, map[string]string{"name": branch})})
	_, opened, err := c.Open(githubtest.Pull{Branch: branch})
	c.check(err)
	return opened
}

func (c *chaos) pushTo(i int) githubtest.Event {
	c.heads[i] = append(c.heads[i], c.commit("topic-"+strconv.Itoa(i), nil))
	pushed, err := c.Synchronize(i + 1)
	c.check(err)
	return pushed
}

// send delivers an event now, later or both, and returns those that are still to come.
func (c *chaos) send(delayed []githubtest.Event, event githubtest.Event) []githubtest.Event {
	roll := c.random.IntN(10)
	if roll > 0 {
		c.post(event)
	}
	if roll < 2 {
		delayed = append(delayed, event)
	}
	if len(delayed) > 4 {
		c.post(delayed[0])
		return delayed[1:]
	}
	return delayed
}

// post tries once, as GitHub does. The servers must ask for what they missed.
func (c *chaos) post(event githubtest.Event) { _ = c.Deliver(c.t.Context(), c.hook, event) }

func (c *chaos) concluded() (n int) {
	for _, check := range c.Checks() {
		if check.Conclusion != "" {
			n++
		}
	}
	return n
}

func (c *chaos) awaitQuiet() {
	heads := len(slices.Concat(c.heads...))
	c.await("a conclusion for each head", func() bool { return c.concluded() >= heads })
	conn, err := pgx.Connect(c.t.Context(), c.database)
	c.check(err)
	defer conn.Close(c.t.Context())
	c.await("the servers fall idle", func() bool {
		var busy bool
		c.check(conn.QueryRow(c.t.Context(), `
			SELECT EXISTS (SELECT FROM requests) OR EXISTS (SELECT FROM pulls WHERE published_version < version)
			OR EXISTS (SELECT FROM runs WHERE finished_at IS NULL)`).Scan(&busy))
		return !busy
	})
}

func (c *chaos) expectOneCheckAndComment() {
	checks, broken := map[string][]githubtest.Check{}, 0
	for _, check := range c.Checks() {
		checks[check.Head] = append(checks[check.Head], check)
	}
	for i, heads := range c.heads {
		for _, head := range heads {
			if len(checks[head]) != 1 || checks[head][0].Status != "completed" {
				c.t.Fatalf("a head of pull request %d has the checks %+v", i+1, checks[head])
			}
		}
		head := heads[len(heads)-1]
		check, comments := checks[head][0], c.Comments(i+1)
		summary, _, _ := strings.Cut(check.Output.Summary, "\nTo check that this run's journal")
		if len(comments) != 1 || !strings.Contains(comments[0].Body, summary) || !strings.Contains(summary, head[:7]) {
			c.t.Errorf("pull request %d, at %.7s, has the comments %+v", i+1, head, comments)
		}
		want := map[report.Verdict]string{report.Pass: "success", report.Regression: "failure"}[verdictOf(head)]
		// A run that is hit three times is given up, and says so.
		if strings.Contains(summary, "the run broke") {
			want, broken = "failure", broken+1
		}
		if check.Conclusion != want {
			c.t.Errorf("pull request %d concluded %s, want %s:\n%s", i+1, check.Conclusion, want, summary)
		}
	}
	if broken > chaosPulls/10 {
		c.t.Errorf("%d runs were given up", broken)
	}
	c.t.Logf("%d checks, %d failed calls to GitHub, %d runs given up", len(checks), c.faults.Load(), broken)
}
