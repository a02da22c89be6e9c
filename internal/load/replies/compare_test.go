package replies_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/rounds/roundstest"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

type book struct {
	ID    string    `json:"id"`
	Title string    `json:"title"`
	At    time.Time `json:"at"`
}

// books are different each time, as healthy replies are.
func books(count int) []book {
	rows := make([]book, count)
	for i := range rows {
		rows[i] = book{rand.Text(), fmt.Sprint("volume ", mathrand.IntN(1000)), time.Now()}
	}
	return rows
}

func listed(count int) string {
	text, _ := json.Marshal(books(count))
	return string(text)
}

func rows(count int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { says("application/json", listed(count))(w, r) }
}

func says(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

func saysJSON(body string) http.HandlerFunc { return says("application/json", body) }

func redirects(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }
}

// shell is a front end's page, with a nonce.
func shell(w http.ResponseWriter, r *http.Request) {
	says("text/html", `<!doctype html><title>Shelf</title><script nonce="`+rand.Text()+`">boot()</script><div id="app">Loading</div>`)(w, r)
}

var loginPage = says("text/html", `<h1>Welcome</h1><form><input name="user"><input type="password"></form>`)

// route is one endpoint on both sides, and what its row must come to.
type route struct {
	base, head http.HandlerFunc
	// spec and headSpec are the YAML of the operation.
	spec, headSpec string
	// want starts the outcome, and says is in it.
	want, says string
}

const (
	declared = "{responses: {200: {description: ok, content: {application/json: {}}}}}"
	passes   = "pass improved"
	smaller  = "pass is faster, but gets a smaller reply"
	blamed   = "inconclusive by head"
	untested = "not exercised"
)

// trial is a service of routes, each named like "GET /books".
type trial struct {
	routes map[string]route
	// rest answers other paths on both sides.
	rest http.HandlerFunc
	// underLoad is set once the timed rounds begin.
	underLoad *atomic.Bool
}

// run compares the sides, plays timed rounds, and amends a row that says "improved" for each route.
func (tr trial) run(t *testing.T) map[string]report.Endpoint {
	t.Helper()
	t.Parallel()
	base, head := http.NewServeMux(), http.NewServeMux()
	if tr.rest != nil {
		base.Handle("/", tr.rest)
		head.Handle("/", tr.rest)
	}
	var service roundstest.Service
	for _, name := range slices.Sorted(maps.Keys(tr.routes)) {
		r := tr.routes[name]
		if r.head == nil {
			r.head = r.base
		}
		if r.spec == "" {
			r.spec = declared
		}
		if r.headSpec == "" {
			r.headSpec = r.spec
		}
		base.Handle(name, r.base)
		head.Handle(name, r.head)
		method, path, _ := strings.Cut(name, " ")
		service.Paths += fmt.Sprintf("%s: {%s: %s}\n", path, strings.ToLower(method), r.spec)
		service.HeadPaths += fmt.Sprintf("%s: {%s: %s}\n", path, strings.ToLower(method), r.headSpec)
	}
	service.Base, service.Head = base, head
	rig := roundstest.Serve(t, service)
	comparison := compare(t, rig, nil)

	if tr.underLoad != nil {
		tr.underLoad.Store(true)
	}
	rig.Options.Observers = []rounds.Observer{comparison}
	player := rig.Start()
	amended := map[string]report.Endpoint{}
	for name, r := range tr.routes {
		op := rig.Operation(name)
		if problem := rig.Plan.Operations[op.Index].Problem; problem != nil {
			r.check(t, name, fmt.Sprint(untested, " ", problem.Message, " ", problem.Remedy))
			continue
		}
		order := rounds.Order{Sides: []rounds.Side{rounds.Base, rounds.Head}, Purpose: rounds.Timed, Requests: 12, Bodies: rounds.FewBodies}
		pairs := 1
		if tr.underLoad != nil {
			pairs, order.Requests = 10, 60
		}
		for range pairs {
			if _, err := player.Play(t.Context(), op, order); err != nil {
				t.Fatal(err)
			}
			slices.Reverse(order.Sides)
		}
		row := report.Endpoint{Verdict: report.Pass, Improved: true, Finding: "is faster"}
		comparison.Amend(op.Index, &row)
		r.check(t, name, outcome(row))
		amended[name] = row
	}
	return amended
}

func compare(t *testing.T, rig *roundstest.Rig, pids func(rounds.Side) []int) *replies.Comparison {
	t.Helper()
	for i := range rig.Plan.Operations {
		rig.Plan.Operations[i].Sound = true
	}
	options := rig.Options
	comparison, err := replies.Compare(t.Context(), replies.Input{
		Players: rig.Supply(), Plan: rig.Plan, BaseSpec: rig.BaseSpec, HeadSpec: rig.HeadSpec, Timeout: options.Timeout, Redactor: options.Redactor, PIDs: pids,
		Never: []endpoint.Pattern{{Method: endpoint.Any, Path: "/forbidden"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return comparison
}

func outcome(row report.Endpoint) string {
	words := string(row.Verdict)
	if row.Improved {
		words += " improved"
	}
	if row.CausedByHead {
		words += " by head"
	}
	return words + " " + row.Finding
}

func (r route) check(t *testing.T, name, got string) {
	t.Helper()
	if !strings.HasPrefix(got, r.want) || !strings.Contains(got, r.says) {
		t.Errorf("%s: got %q, want %q with %q", name, got, r.want, r.says)
	}
}

func TestAHeadThatLosesItsContent(t *testing.T) {
	paged := func(list string) http.HandlerFunc {
		return saysJSON(`{"items":` + list + `,"page":1,"size":20,"total":1}`)
	}
	withLimit := "{parameters: [{name: limit, in: query, schema: {type: integer, default: 10}}], responses: {200: {description: ok}}}"
	withSort := "{parameters: [{name: sort, in: query, schema: {type: string, default: id}}], responses: {200: {description: ok}}}"
	got := trial{rest: shell, routes: map[string]route{
		"GET /emptied":   {base: saysJSON(`[{"id":1,"token":"made-up-secret-1"},{"id":2}]`), head: saysJSON("[]"), want: blamed, says: "an empty reply from head, against 2 rows on base"},
		"GET /moved":     {base: rows(25), head: redirects("/maintenance"), want: blamed, says: "a redirect from head, against JSON on base"},
		"GET /error":     {base: rows(25), head: saysJSON(`{"error":"no database"}`), want: blamed, says: "an error from head"},
		"GET /graph":     {base: saysJSON(`{"data":{"me":{"id":1}}}`), head: saysJSON(`{"data":null,"errors":[{"message":"no"}]}`), want: blamed},
		"GET /page":      {base: rows(25), head: shell, want: blamed},
		"GET /text":      {base: rows(25), head: says("text/plain", "something went wrong"), want: blamed, says: "text from head"},
		"GET /envelope":  {base: paged(listed(1)), head: paged("[]"), want: blamed},
		"GET /nulls":     {base: saysJSON(`{"id":1,"name":"a"}`), head: saysJSON(`{"id":null,"name":""}`), want: blamed},
		"GET /cut":       {base: rows(25), head: rows(10), headSpec: withSort, want: blamed, says: "10 rows against 25 rows"},
		"GET /excused":   {base: rows(25), head: rows(0), headSpec: withLimit, want: blamed},
		"GET /one":       {base: rows(25), head: rows(1), headSpec: withLimit, want: blamed},
		"GET /dashboard": {base: says("text/html", "<p>Three books are due"), head: shell, spec: "{}", want: blamed, says: "reaches no handler"},
		"POST /loans":    {base: saysJSON(`{"id":1,"due":"soon"}`), head: saysJSON(`{"success":false,"message":"no"}`), want: blamed},
	}}.run(t)
	want := report.Replies{Base: `200 [{"id":1,"token":"[redacted]"},{"id":2}]`, Head: "200 []"}
	if row := got["GET /emptied"]; row.Replies == nil || *row.Replies != want || row.Obstacle != "emptied by head" {
		t.Errorf("got %+v with %+v, want %+v", row, row.Replies, want)
	}
}

func TestOrdinaryChangesPass(t *testing.T) {
	wide := "{responses: {200: {description: ok, content: {application/json: {schema: {properties: {a: {}, b: {}, c: {}, d: {}, e: {}, f: {}}}}}}}}"
	anyLength := func(w http.ResponseWriter, r *http.Request) { rows(mathrand.IntN(30))(w, r) }
	trial{routes: map[string]route{
		"GET /same":    {base: rows(25), want: passes},
		"GET /added":   {base: saysJSON(`[{"id":1}]`), head: saysJSON(`[{"id":1,"tax":2}]`), want: passes},
		"GET /renamed": {base: saysJSON(`{"greeting":"hi"}`), head: saysJSON(`{"message":"hi"}`), want: passes},
		"GET /wrapped": {base: rows(25), head: saysJSON(`{"items":` + listed(25) + `,"next":null}`), want: passes},
		"GET /typed":   {base: says("text/plain", listed(3)), head: rows(3), want: passes},
		"GET /job":     {base: saysJSON(`{"id":1,"error":null}`), head: saysJSON(`{"id":1,"error":"disk full"}`), want: passes},
		"GET /random":  {base: anyLength, want: "pass"},
		"PUT /ack":     {base: saysJSON(`{"ok":true}`), head: saysJSON(""), want: passes},
		"GET /fewer":   {base: rows(25), head: rows(22), want: smaller, says: "22 rows against 25 rows"},
		"GET /few":     {base: rows(3), head: rows(1), want: smaller},
		"GET /limited": {
			base: rows(25), head: rows(10), want: smaller, says: "as the parameter `limit` in head's spec explains",
			headSpec: "{parameters: [{name: limit, in: query, schema: {type: integer, default: 10}}], responses: {200: {description: ok}}}",
		},
		"GET /slim": {
			base: saysJSON(`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1}`), head: saysJSON(`{"a":1}`), want: smaller, says: "smaller schema",
			spec: wide, headSpec: strings.Replace(wide, ", b: {}, c: {}, d: {}, e: {}, f: {}", "", 1),
		},
	}}.run(t)
}

func TestALoginAtTheFrontPage(t *testing.T) {
	walled := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			loginPage(w, r)
		case "/forbidden":
			t.Error("a redirect was followed to an endpoint that the config forbids")
		default:
			says("text/html", "<p>A page")(w, r)
		}
	}
	var links atomic.Int32
	trial{rest: walled, routes: map[string]route{
		"GET /unread":    {base: redirects("/?next=unread"), spec: "{}", want: untested, says: "asks for a login, so the handler never ran auth:"},
		"POST /feeds":    {base: redirects("/"), spec: "{responses: {302: {description: done}}}", want: untested, says: "asks for a login"},
		"GET /sso-gated": {base: redirects("https://example.invalid/oauth2/authorize?state=1"), want: passes},
		"GET /gated":     {base: redirects("https://example.invalid/oauth2/authorize?state=1"), want: untested, says: "asks for a login"},
		"GET /in-place":  {base: loginPage, want: untested, says: "a login page"},
		"GET /closed":    {base: redirects("/maintenance"), want: untested, says: "nothing says that redirecting is its job"},
		"GET /broken":    {base: saysJSON(`{"error":"unknown query"}`), want: untested, says: "only an error"},
		"GET /logout":    {base: redirects("/"), want: passes},
		"GET /old":       {base: redirects("/new"), spec: "{responses: {302: {description: moved}}}", want: passes},
		"GET /short":     {base: redirects("https://example.invalid/long"), want: passes},
		"POST /risky":    {base: redirects("/forbidden"), want: passes},
		"POST /comments": {base: redirects("/thread"), want: passes},
		"GET /latest":    {base: func(w http.ResponseWriter, r *http.Request) { redirects(fmt.Sprint("/books/", links.Add(1)))(w, r) }, want: passes},
		"GET /link":      {base: redirects("https://example.invalid/long"), head: redirects("/"), want: blamed},
	}}.run(t)
}

func TestAFrontEndsFallbackPage(t *testing.T) {
	trial{rest: shell, routes: map[string]route{
		"GET /api/features":      {base: shell, want: untested, says: "fallback page"},
		"GET /api/projects/{id}": {base: shell, spec: "{}", want: untested, says: "fallback page"},
		"GET /app":               {base: shell, spec: "{responses: {200: {description: ok, content: {text/html: {}}}}}", want: passes},
		"GET /about":             {base: says("text/html", "<!doctype html><title>Shelf</title><div>We lend books</div>"), spec: "{}", want: passes},
		"GET /api/mended":        {base: shell, head: rows(2), want: passes},
	}}.run(t)
}

func TestRepliesThatGoBadUnderLoad(t *testing.T) {
	var underLoad atomic.Bool
	// then answers one call in so many another way, once the load has begun.
	then := func(before, after http.HandlerFunc, oneIn int32) http.HandlerFunc {
		var calls atomic.Int32
		return func(w http.ResponseWriter, r *http.Request) {
			if underLoad.Load() && calls.Add(1)%oneIn == 0 {
				after(w, r)
			} else {
				before(w, r)
			}
		}
	}
	trial{underLoad: &underLoad, routes: map[string]route{
		"GET /always":  {base: rows(5), head: then(rows(5), rows(0), 1), want: blamed},
		"GET /often":   {base: rows(5), head: then(rows(5), saysJSON(`{"error":"pool is full"}`), 2), want: blamed, says: "% of the requests compared"},
		"GET /expired": {base: then(rows(5), redirects("/"), 1), head: then(rows(5), redirects("/"), 1), want: "inconclusive was answered with a redirect by both sides"},
		"GET /cached":  {base: then(rows(5), rows(50), 1), head: rows(5), want: "pass"},
	}}.run(t)
}

func TestASlowerHeadFailsWhateverItsReply(t *testing.T) {
	t.Parallel()
	rig := roundstest.Serve(t, roundstest.Service{
		Base: rows(25), Head: rows(0), Paths: "/books: {post: {}}", Config: "auth: {bearer: made-up-token}\nrequests: {POST /books: {body: {title: \"it's\"}}}",
	})
	row := report.Endpoint{Verdict: report.Regression, Class: report.Latency, Finding: "is slower"}
	compare(t, rig, nil).Amend(0, &row)
	if got := outcome(row); !strings.HasPrefix(got, "regression is slower, and gets an empty reply") || row.Replies == nil {
		t.Errorf("got %q", got)
	}
	const want = `curl --globoff --compressed -X 'POST' -H 'content-type: application/json' --data-raw '{"title":"it'\''s"}' "http://localhost:$PORT"'/books'`
	if row.Curl != want {
		t.Errorf("got  %s\nwant %s", row.Curl, want)
	}
}

func TestANewWriteIsExaminedAfterTheTimedRounds(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	head := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writes.Add(1)
		shell(w, r)
	})
	rig := roundstest.Serve(t, roundstest.Service{Base: http.NotFoundHandler(), Head: head, Paths: "/api/loans: {post: {}}"})
	op := &rig.Plan.Operations[0]
	op.New = true
	comparison := compare(t, rig, nil)
	if writes.Load() > 0 {
		t.Error("head alone was written to before the timed rounds")
	}
	if err := comparison.Finish(t.Context()); err != nil || op.Problem == nil || op.Problem.OnBase {
		t.Errorf("got %+v, %v", op.Problem, err)
	}
}
