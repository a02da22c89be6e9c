package traffic_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/load/traffic/request"
)

// ticketList serves a list of so many rows. It refuses a page of more than 50, and `archived`.
func ticketList(rows *atomic.Int32, secret string) *logged {
	return &logged{answer: func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "10"))
		offset, _ := strconv.Atoi(query.Get("offset"))
		if limit > 50 || query.Has("archived") {
			reply(w, 400, nil)
			return
		}
		page := []object{}
		for id := offset; id < min(offset+limit, int(rows.Load())); id++ {
			page = append(page, object{"id": id, "city": fmt.Sprint("Town", id%2), "stamp": secret})
		}
		reply(w, 200, object{"items": page})
	}}
}

const ticketSpec = `paths: {/tickets: {get: {parameters: [
  {name: limit, in: query, schema: {type: integer}}, {name: offset, in: query, schema: {type: integer}},
  {name: sort, in: query, schema: {enum: [newest, votes], default: newest}}, {name: with_tags, in: query, schema: {type: boolean}},
  {name: archived, in: query, schema: {type: boolean}}, {name: city, in: query}, {name: stamp, in: query}, {name: untouched, in: query}%s]}}}`

func reaches(reached, base string) func(*traffic.Input) {
	return func(in *traffic.Input) { in.Picks[0].Code = request.NewCode(reached, base) }
}

func TestVariantsThatTheChangeTouchesAreTested(t *testing.T) {
	t.Parallel()
	var rows atomic.Int32
	base, head := ticketList(&rows, "on base"), ticketList(&rows, "on head")
	ready := rig{
		spec: fmt.Sprintf(ticketSpec, ""), headSpec: fmt.Sprintf(ticketSpec, ", {name: added, in: query}"), base: base, head: head, count: 6,
		adjust: reaches("def tickets(offset, sort, withTags, archived, city, stamp, added):", ""),
	}.validated(t)
	want := []string{"", "?sort=votes", "?with_tags=true", "?city=…", "?stamp=…", "?limit=50"}
	variants := func() []string {
		return strings.Split(strings.ReplaceAll(strings.Join(names(ready.plan.Operations), " "), "GET /tickets", ""), " ")
	}
	if diff := gocmp.Diff(want, variants()); diff != "" {
		t.Errorf("on no rows (-want +got):\n%s", diff)
	}
	rows.Store(300)
	ready.again()
	if diff := gocmp.Diff(append(want, "?offset=150"), variants()); diff != "" {
		t.Errorf("on 300 rows (-want +got):\n%s", diff)
	}

	base.take("")
	head.take("")
	ready.succeeds()
	sent := base.take("/tickets?")
	if diff := gocmp.Diff(sent, head.take("/tickets?")); diff != "" {
		t.Errorf("the sides were asked differently:\n%s", diff)
	}
	if !slices.Contains(sent, "/tickets?city=Town0") || !slices.Contains(sent, "/tickets?city=Town1") {
		t.Errorf("the filter's values are not the data's: %v", sent)
	}
}

func TestExamplesThatHideEveryRowGiveWayToValuesFromTheData(t *testing.T) {
	t.Parallel()
	service := &logged{answer: func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		reply(w, 200, slices.DeleteFunc([]object{{"id": 1, "name": "lamp", "city": "Oslo"}, {"id": 2, "name": "desk", "city": "Rome"}}, func(row object) bool {
			return query.Has("query") && query.Get("query") != row["name"] || query.Has("city") && query.Get("city") != row["city"]
		}))
	}}
	const spec = `paths: {/features: {get: {parameters: [
	  {name: query, in: query, schema: {type: string, example: %s}}, {name: city, in: query, schema: {type: string, example: %s}}]}}}`
	for examples, want := range map[[2]string]string{
		{"feature_a", "Atlantis"}: "GET /features, GET /features?city=…, GET /features?query=…",
		{"lamp", "Atlantis"}:      "GET /features, GET /features?city=…",
		{"lamp", "Oslo"}:          "GET /features",
	} {
		ready := rig{
			spec: fmt.Sprintf(strings.ReplaceAll(spec, "\t", ""), examples[0], examples[1]), base: service, head: service, count: 12,
			adjust: reaches("def features(city):", ""),
		}.validated(t)
		if got := strings.Join(names(ready.plan.Operations), ", "); got != want {
			t.Errorf("%v: got %s, want %s", examples, got, want)
		}
		service.take("")
		ready.succeeds()
		sent := service.take("")
		if examples[0] == "feature_a" && (!slices.Contains(sent, "/features") || !slices.Contains(sent, "/features?query=desk") || !slices.Contains(sent, "/features?city=Rome")) {
			t.Errorf("the whole list, a search and a filter that find rows are not all among %v", sent)
		}
	}
}

func TestASearchThatFindsNothingIsStillSent(t *testing.T) {
	t.Parallel()
	searching := func(takes func(q string) bool) *logged {
		return &logged{answer: func(w http.ResponseWriter, r *http.Request) {
			switch query := r.URL.Query(); {
			case !query.Has("q"):
				reply(w, 200, []object{{"id": 1, "name": "lamp"}})
			case takes(query.Get("q")):
				reply(w, 200, []object{})
			default:
				reply(w, 400, nil)
			}
		}}
	}
	for name, c := range map[string]struct {
		base, head *logged
		sound      bool
	}{
		"head refuses every search": {searching(func(string) bool { return true }), searching(func(string) bool { return false }), false},
		"only the example is taken": {searching(func(q string) bool { return q == "open" }), searching(func(q string) bool { return q == "open" }), true},
	} {
		all := rig{spec: "paths: {/things: {get: {parameters: [{name: q, in: query, schema: {type: string, example: open}}]}}}", base: c.base, head: c.head}.validated(t).plan.Operations
		if len(all) != 2 || all[1].Problem != nil || all[1].Sound != c.sound {
			t.Errorf("%s: got %+v", name, all)
		}
	}
}

func TestAVariantIsKeptWhenItBreaksHeadAndNotWhenHeadRefusesIt(t *testing.T) {
	t.Parallel()
	for status, want := range map[int][]string{500: {"GET /tickets", "GET /tickets?limit=50"}, 400: {"GET /tickets"}} {
		head := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("limit") {
				reply(w, status, nil)
			}
		})
		ready := rig{spec: fmt.Sprintf(ticketSpec, ""), base: ticketList(new(atomic.Int32), ""), head: head}.validated(t)
		if diff := gocmp.Diff(want, names(ready.plan.Operations)); diff != "" {
			t.Errorf("head answers %d (-want +got):\n%s", status, diff)
		}
	}
}

func TestAVariantThatFailsOnceThereAreRowsIsNotMeasured(t *testing.T) {
	t.Parallel()
	var filled atomic.Bool
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if filled.Load() && r.URL.Query().Has("limit") {
			reply(w, 500, nil)
		} else {
			reply(w, 200, []object{})
		}
	})
	ready := rig{spec: fmt.Sprintf(ticketSpec, ""), base: service, head: service}.validated(t)
	filled.Store(true)
	if all := ready.again().plan.Operations; len(all) != 2 || all[0].Problem != nil || all[1].Problem == nil || !all[1].Problem.OnBase {
		t.Errorf("got %+v", all)
	}
}

func plannedVariants(t *testing.T, in traffic.Input) []string {
	t.Helper()
	plan := planOf(t, in)
	var all []string
	for _, op := range plan.Variants {
		all = append(all, plan.Recipes[op.Base].VariantName())
	}
	return all
}

func TestWithNoSpecParametersComeFromTheHandler(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		`include := request.QueryStringParam(r, "counts", "false")`:   "counts=true",
		`limit := request.QueryIntParam(r, "limit", 100)`:             "limit=1000",
		`status := r.URL.Query().Get("status")`:                       "status=…",
		`page := c.DefaultQuery("page", "1")`:                         "page=500",
		`order = request.args.get('sort')`:                            "sort=name",
		`q = request.GET.get("q")`:                                    "q=…",
		`const { tag, withAuthor = false } = req.query;`:              "tag=… withAuthor=true",
		`const skip = Number(req.query.offset);`:                      "offset=10000",
		`List<Pet> pets(@RequestParam(required = false) String kind)`: "kind=…",
		`rows, err := db.Query("SELECT 1")`:                           "",
	} {
		in := traffic.Input{Picks: picks(t, "GET /v1/categories")}
		reaches(code, code)(&in)
		if got := strings.Join(plannedVariants(t, in), " "); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
		reaches(code, "")(&in)
		if got := plannedVariants(t, in); got != nil {
			t.Errorf("%s: %v is sent though base does not read it", code, got)
		}
	}
}

func TestVariantsAreBoundedAndTheChangedOnesComeFirst(t *testing.T) {
	t.Parallel()
	var parameters, old []string
	for i := range 20 {
		parameters = append(parameters, fmt.Sprintf("{name: f%d, in: query}", i))
		old = append(old, fmt.Sprintf("use(f%d)", i))
	}
	in := traffic.Input{Picks: picks(t, "GET /a")}
	in.Head = loadSpec(t, "paths: {/a: {get: {parameters: [{name: per_page, in: query, schema: {maximum: 80}}, "+strings.Join(parameters, ", ")+"]}}}")
	reaches(strings.Join(old, "\n"), strings.Join(old[:19], "\n"))(&in)
	if got := plannedVariants(t, in); len(got) != 7 || got[0] != "f19=…" || got[6] != "per_page=80" {
		t.Errorf("got %v", got)
	}
	in.Picks[0].Broad = true
	if got := plannedVariants(t, in); len(got) != 1 {
		t.Errorf("a broad pick got %v", got)
	}
}

func TestAPathTakesTheRowWithTheMostChildren(t *testing.T) {
	t.Parallel()
	service := &logged{answer: func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/projects":
			reply(w, 200, []object{{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}})
		case "/projects/3/tasks":
			reply(w, 200, make([]object, 40))
		default:
			reply(w, 200, make([]object, 2))
		}
	}}
	ready := rig{spec: "paths: {/projects: {get: {}}, '/projects/{id}/tasks': {get: {}}}", base: service, head: service}.validated(t)
	service.take("")
	ready.succeeds()
	if got := service.take("/projects/"); distinct(got) != 1 || got[0] != "/projects/3/tasks" {
		t.Errorf("asked for %v", got)
	}
}

func TestIDsComeFromTheFirstRowsOfAHugeList(t *testing.T) {
	t.Parallel()
	// Only a reader that stops early can make sense of this.
	page := `{"meta": {"tags": "a\",[b"}, "items": [` + strings.Repeat(`{"id": 7, "tags": [1, 2]},`, 20000) + `broken`
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); r.URL.Path == "/rows" {
			fmt.Fprint(w, page)
		} else if r.URL.Path != "/rows/7" {
			reply(w, 404, nil)
		}
	})
	rig{spec: "paths: {/rows: {get: {}}, '/rows/{id}': {get: {}}}", picks: picks(t, "GET /rows/{id}"), base: service, head: service}.validated(t).succeeds()
}
