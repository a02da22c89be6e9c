package traffic_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const trackerSpec = `paths:
  /projects: {get: {}, post: {}}
  /projects/{id}:
    put: {requestBody: {content: {application/json: {schema: {required: [id], properties: {id: {type: integer}}}}}}}
  /projects/{id}/milestones: {get: {}, post: {}}
  /projects/{id}/milestones/{milestoneId}: {get: {}, delete: {}}
  /projects/{id}/tasks:
    post: {requestBody: {$ref: '#/components/requestBodies/Planned'}}
  /projects/{id}/close:
    post: {requestBody: {$ref: '#/components/requestBodies/Planned'}}
components:
  requestBodies:
    Planned: {content: {application/json: {schema: {required: [milestone_id], properties: {milestone_id: {type: integer}}}}}}
`

// tracker has projects 1 to 12, each with the milestone 100 above it, and refuses another project's.
type tracker struct {
	sync.Mutex
	mux       *http.ServeMux
	lastID    int
	projectOf map[int]int
	closed    map[int]bool
}

func newTracker() *tracker {
	s := &tracker{mux: http.NewServeMux(), lastID: 1000, projectOf: map[int]int{}, closed: map[int]bool{}}
	var projects []object
	for id := 1; id <= 12; id++ {
		projects, s.projectOf[100+id] = append(projects, object{"id": id}), id
	}
	s.route("GET /projects", func(*http.Request, int) (int, any) { return 200, projects })
	s.route("POST /projects", func(*http.Request, int) (int, any) { s.lastID++; return 201, object{"id": s.lastID} })
	s.route("PUT /projects/{id}", func(r *http.Request, id int) (int, any) { return unless(decode(r)["id"] == float64(id), 422, nil) })
	s.route("GET /projects/{id}/milestones", func(_ *http.Request, id int) (int, any) {
		if s.projectOf[100+id] != id {
			return 200, []object{}
		}
		return 200, []object{{"id": 100 + id}}
	})
	s.route("POST /projects/{id}/milestones", func(_ *http.Request, id int) (int, any) {
		s.lastID++
		s.projectOf[s.lastID] = id
		return 201, object{"id": s.lastID}
	})
	s.route("/projects/{id}/milestones/{milestone}", func(r *http.Request, id int) (int, any) {
		if milestone, _ := strconv.Atoi(r.PathValue("milestone")); s.projectOf[milestone] != id {
			return 404, nil
		}
		return 200, r.URL.Path
	})
	s.route("POST /projects/{id}/{action}", func(r *http.Request, id int) (int, any) {
		if s.closed[id] {
			return 409, nil
		}
		milestone, _ := decode(r)["milestone_id"].(float64)
		fits := s.projectOf[int(milestone)] == id
		s.closed[id] = fits && r.PathValue("action") == "close"
		return unless(fits, 422, "that belongs to another project")
	})
	return s
}

func (s *tracker) route(pattern string, handle func(r *http.Request, id int) (int, any)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.Lock()
		defer s.Unlock()
		id, _ := strconv.Atoi(r.PathValue("id"))
		status, body := handle(r, id)
		reply(w, status, body)
	})
}

func TestIDsInABodyBelongToTheParentInThePath(t *testing.T) {
	t.Parallel()
	t.Run("created, kept and fresh parents", func(t *testing.T) {
		t.Parallel()
		rig{spec: trackerSpec, base: newTracker().mux, head: newTracker().mux, users: 2, count: 5}.validated(t).succeeds()
	})
	t.Run("listed parents", func(t *testing.T) {
		t.Parallel()
		spec := strings.ReplaceAll(trackerSpec, "{get: {}, post: {}}", "{get: {}}")
		rig{spec: spec, base: newTracker().mux, head: newTracker().mux, picks: picks(t, "POST /projects/{id}/tasks"), count: 12}.planned(t).succeeds()
	})
}

func TestOtherIDsAgreeWithAFixedOne(t *testing.T) {
	t.Parallel()
	const nested = "/projects/{id}/milestones/{milestoneId}"
	r := rig{spec: trackerSpec, base: newTracker().mux, head: newTracker().mux, config: "requests:\n"}
	r.picks = picks(t, "GET "+nested, "DELETE "+nested, "PUT /projects/{id}", "POST /projects/{id}/tasks")
	for _, pick := range r.picks {
		r.config += fmt.Sprintf("  %q: {params: {id: 11}}\n", pick.String())
	}
	for _, one := range r.planned(t).succeeds() {
		if one.Name == "GET "+nested && !strings.Contains(one.Body, "/projects/11/milestones/111") {
			t.Fatalf("%s read %s, not the seeded milestone", one.Side, one.Body)
		}
	}
}

func TestARowInsideAnotherAgreesWithAFixedParent(t *testing.T) {
	t.Parallel()
	const name = "GET /owners/{ownerId}/pets/{petId}"
	r := rig{spec: "paths: {/owners: {get: {}}, '/owners/{ownerId}/pets/{petId}': {get: {}}}", config: "requests: {'" + name + "': {params: {ownerId: 2}}}"}
	got := echoes(t, r, func(r *http.Request) string {
		if r.URL.Path == "/owners" {
			return `[{"id": 1, "pets": [{"id": 4}]}, {"id": 2, "pets": [{"id": 5}]}]`
		}
		return r.URL.Path
	})
	if got[name] != "/owners/2/pets/5" {
		t.Errorf("got %s", got[name])
	}
}

func TestASideWithABrokenListUsesTheOthers(t *testing.T) {
	t.Parallel()
	const spec = "paths: {/things: {get: {}, post: {}}, '/things/{id}': {get: {}}}"
	side := func(listStatus int, lists *atomic.Int32) http.Handler {
		mux := http.NewServeMux()
		mux.HandleFunc("GET /things", func(w http.ResponseWriter, _ *http.Request) { lists.Add(1); reply(w, listStatus, []object{{"id": 7}}) })
		mux.HandleFunc("POST /things", func(w http.ResponseWriter, _ *http.Request) { reply(w, 201, object{"id": 8}) })
		mux.HandleFunc("GET /things/{id}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.PathValue("id")) })
		return mux
	}
	for name, test := range map[string]struct {
		base, head int
		isNew      bool
		want       string
	}{
		"base's is broken":         {base: 500, head: 200, want: "7"},
		"head's is broken":         {base: 200, head: 500, want: "7"},
		"both are broken":          {base: 500, head: 500, want: "8"},
		"base lacks the operation": {base: 200, head: 500, isNew: true, want: "8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var onBase, onHead atomic.Int32
			r := rig{spec: spec, base: side(test.base, &onBase), head: side(test.head, &onHead), picks: picks(t, "GET /things/{id}")}
			r.picks[0].New = test.isNew
			for _, one := range r.validated(t).drive() {
				if one.Body != test.want && (!test.isNew || one.Side == "head") {
					t.Errorf("%s read %s, want %s", one.Side, one.Body, test.want)
				}
			}
			if test.isNew && onBase.Load() > 0 {
				t.Error("base was asked for a list that none of its operations needs")
			}
		})
	}
}
