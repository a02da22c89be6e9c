package traffic_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const (
	demoID    = 501
	shopLogin = "auth: {login: {request: POST /api/login, body: {username: demo, password: '${PASSWORD}'}}}\n"
)

var shopSecrets = map[string]string{"PASSWORD": "hunter2&=x"}

// shop is a service with accounts, nested resources, a toggle and a one-way action.
type shop struct {
	sync.Mutex
	mux    *http.ServeMux
	tables map[string]map[int]object
	lastID int
	seeded int
	calls  []string
}

func newShop() *shop {
	s := &shop{mux: http.NewServeMux(), lastID: demoID - 1, tables: map[string]map[int]object{"users": {}, "orders": {}, "lines": {}, "following": {}}}
	for _, name := range []string{"demo", "ada", "bob"} {
		s.insert("users", object{"username": name})
	}
	s.insert("orders", object{})
	s.insert("lines", object{"order": s.insert("orders", object{})["id"]})
	s.seeded = s.lastID
	s.routes()
	return s
}

func (s *shop) insert(table string, row object) object {
	s.lastID++
	row["id"] = s.lastID
	s.tables[table][s.lastID] = row
	return row
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	s.calls = append(s.calls, r.Method+" "+r.URL.Path)
	if r.URL.Path != "/api/login" && r.Header.Get("Authorization") != "Bearer token-of-demo" {
		reply(w, http.StatusUnauthorized, object{"error": "log in first"})
		return
	}
	http.StripPrefix("/api", s.mux).ServeHTTP(w, r)
}

// route answers 404 unless {id} is a row of table.
func (s *shop) route(pattern, table string, handle func(r *http.Request, id int) (int, any)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		if table != "" && s.tables[table][id] == nil {
			reply(w, http.StatusNotFound, object{"error": "not found"})
			return
		}
		status, body := handle(r, id)
		reply(w, status, body)
	})
}

func (s *shop) list(table string, keep func(object) bool) object {
	rows := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.tables[table])) {
		if keep == nil || keep(s.tables[table][id]) {
			rows = append(rows, s.tables[table][id])
		}
	}
	return object{"pagination": object{"total": len(rows)}, "data": rows}
}

func (s *shop) routes() {
	s.route("POST /login", "", func(r *http.Request, _ int) (int, any) {
		if r.FormValue("password") != shopSecrets["PASSWORD"] || r.FormValue("grant_type") != "password" {
			return 401, object{"error": "wrong password " + r.FormValue("password")}
		}
		return 200, object{"data": object{"accessToken": "token-of-demo"}}
	})
	s.route("GET /me", "", func(*http.Request, int) (int, any) { return 200, s.tables["users"][demoID] })
	s.route("PATCH /me", "", func(r *http.Request, _ int) (int, any) {
		maps.Copy(s.tables["users"][demoID], decode(r))
		return 200, nil
	})
	for table := range s.tables {
		path := strings.Replace("/"+table, "/following", "/me/following", 1)
		s.route("GET "+path, "", func(*http.Request, int) (int, any) { return 200, s.list(table, nil) })
		s.route("GET "+path+"/{id}", table, func(_ *http.Request, id int) (int, any) { return 200, s.tables[table][id] })
		s.route("DELETE "+path+"/{id}", table, func(_ *http.Request, id int) (int, any) { delete(s.tables[table], id); return 200, nil })
	}
	saveUser := func(r *http.Request, id int) (int, any) {
		user := decode(r)
		if len(s.list("users", func(row object) bool { return row["username"] == user["username"] })["data"].([]object)) > 0 {
			return 409, object{"error": "taken"}
		}
		if id == 0 {
			return 201, s.insert("users", user)
		}
		maps.Copy(s.tables["users"][id], user)
		return 200, nil
	}
	s.route("POST /users", "", saveUser)
	s.route("PUT /users/{id}", "users", saveUser)
	s.route("POST /me/following/{id}", "users", func(_ *http.Request, id int) (int, any) {
		if s.tables["following"][id] != nil {
			return 409, nil
		}
		s.tables["following"][id] = s.tables["users"][id]
		return 200, nil
	})
	s.orderRoutes()
}

func (s *shop) orderRoutes() {
	s.route("POST /orders", "", func(r *http.Request, _ int) (int, any) {
		if owner, _ := decode(r)["owner_id"].(float64); s.tables["users"][int(owner)] == nil {
			return 422, object{"error": "no such owner"}
		}
		return 201, object{"order": s.insert("orders", object{})}
	})
	s.route("POST /orders/{id}/cancel", "orders", func(_ *http.Request, id int) (int, any) {
		if s.tables["orders"][id]["cancelled"] != nil {
			return 400, object{"error": "too late"}
		}
		s.tables["orders"][id]["cancelled"] = true
		return 200, nil
	})
	s.route("GET /orders/{id}/lines", "orders", func(_ *http.Request, id int) (int, any) {
		return 200, s.list("lines", func(row object) bool { return row["order"] == id })
	})
	s.route("POST /orders/{id}/lines", "orders", func(_ *http.Request, id int) (int, any) { return 201, s.insert("lines", object{"order": id}) })
	s.route("/orders/{id}/lines/{line}", "orders", func(r *http.Request, id int) (int, any) {
		line, _ := strconv.Atoi(r.PathValue("line"))
		if s.tables["lines"][line]["order"] != id {
			return 404, nil
		}
		if r.Method == http.MethodDelete {
			delete(s.tables["lines"], line)
		}
		return 200, object{"id": line}
	})
}

func (s *shop) sizes() map[string]int {
	sizes := map[string]int{}
	for name, table := range s.tables {
		sizes[name] = len(table)
	}
	return sizes
}

func shopRig(t *testing.T) (r rig, base, head *shop) {
	t.Helper()
	spec, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	base, head = newShop(), newShop()
	return rig{spec: string(spec), config: shopLogin, variables: shopSecrets, base: base, head: head}, base, head
}

func picks(t *testing.T, names ...string) []traffic.Pick {
	t.Helper()
	var all []traffic.Pick
	for _, name := range names {
		e, err := endpoint.Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, traffic.Pick{Endpoint: e})
	}
	return all
}

func TestEveryOperationOfAServiceSucceeds(t *testing.T) {
	t.Parallel()
	r, base, head := shopRig(t)
	r.users, r.count = 2, 5
	ready := r.validated(t)
	ready.succeeds()

	var leftOut []string
	for _, left := range ready.plan.LeftOut {
		leftOut = append(leftOut, left.String())
	}
	if diff := cmp.Diff([]string{"POST /api/logout", "DELETE /api/me", "PUT /api/me/password"}, leftOut); diff != "" {
		t.Errorf("left out (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(base.sizes(), head.sizes()); diff != "" {
		t.Errorf("the sides' data differs:\n%s", diff)
	}
	for name, table := range newShop().tables {
		for id, row := range table {
			if now := base.tables[name][id]; now == nil || now["username"] != row["username"] || now["password"] != nil || now["cancelled"] != nil {
				t.Errorf("the seeded row %s %d became %v", name, id, now)
			}
		}
	}
	if ready.validations != 2 {
		t.Errorf("%d validations, want one to find the repairs and one to confirm them", ready.validations)
	}
}

func TestReadsAvoidRowsThatAreAboutToBeDeleted(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.picks = picks(t, "DELETE /api/users/{id}", "GET /api/users/{id}")
	r.planned(t).succeeds()
	if slices.Index(base.calls, "GET /api/users") < slices.Index(base.calls, fmt.Sprint("DELETE /api/users/", base.lastID)) {
		t.Errorf("users were listed while some were waiting to be deleted: %v", base.calls)
	}
}

func TestReadsGoToSeededRows(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.count, r.picks = 8, picks(t, "GET /api/orders/{id}", "GET /api/orders/{orderId}/lines/{lineId}", "POST /api/users", "GET /api/users/{id}")
	ready := r.validated(t)
	ready.succeeds()
	if sizes := base.sizes(); sizes["orders"] != 2 || sizes["lines"] != 1 || ready.validations != 1 {
		t.Errorf("rows: %v, after %d validations", sizes, ready.validations)
	}
	for id := range base.tables["users"] {
		if read := slices.Contains(base.calls, fmt.Sprint("GET /api/users/", id)); read != (id <= base.seeded) {
			t.Errorf("user %d was read: %t", id, read)
		}
	}
}

func TestOnlyAllowedMethodsAreSent(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.allow = func(method string) bool { return method == http.MethodGet || method == http.MethodPut }
	ready := r.validated(t)
	ready.drive()
	for _, call := range base.calls {
		if method, _, _ := strings.Cut(call, " "); !r.allow(method) && call != "POST /api/login" {
			t.Fatalf("sent %s", call)
		}
	}
	// With no way to create a user, PUT falls back on listed ones.
	if ready.problem("PUT /api/users/{id}") != nil || slices.Contains(base.calls, fmt.Sprint("PUT /api/users/", demoID)) {
		t.Errorf("PUT must succeed without touching the logged-in account: %v", ready.problem("PUT /api/users/{id}"))
	}
	if ready.problem("GET /api/me/following/{id}") == nil {
		t.Error("nobody is followed, and nobody may be, yet the operation has no problem")
	}
}

func TestRoutesWithoutASpec(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.spec, r.config = "", "auth: {bearer: token-of-demo}\nrequests: {POST /api/users: {body: {username: 'u{{unique}}'}}}\n"
	r.picks = picks(t, "ANY /api/orders", "GET /api/orders/{id}", "DELETE /api/users/{id}", "POST /api/orders", "DELETE /api/orders/{id}")
	ready := r.validated(t)
	for i, op := range ready.plan.Operations {
		if (op.Problem == nil) != (i < 3) {
			t.Errorf("%s: problem %+v", op.Endpoint, op.Problem)
		}
	}
	if problem := ready.problem("DELETE /api/orders/{id}"); problem == nil || !strings.Contains(problem.Remedy, `"POST /api/orders":`) || problem.Status != 422 {
		t.Errorf("the remedy must mend the set-up request: %+v", problem)
	}
	if sizes := base.sizes(); sizes["orders"] != 2 || base.tables["users"][demoID] == nil || base.tables["users"][demoID+2] == nil {
		t.Errorf("seeded rows changed: %v", sizes)
	}
}

func TestWrongPassword(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.variables = map[string]string{"PASSWORD": "not-the-password"}
	ready := r.validated(t)
	problem := ready.problem("GET /api/orders/{id}")
	want := `the login POST /api/login answered 401: {"error":"wrong password [redacted]"}`
	if problem == nil || problem.Message != want || problem.Status != 401 {
		t.Fatalf("got %+v", problem)
	}
	if policyOf(t, problem.Remedy).Auth.Login.Request.Path != "/api/login" {
		t.Errorf("remedy:\n%s", problem.Remedy)
	}
	if strings.Contains(ready.plan.Script(), "not-the-password") {
		t.Error("the script holds the password")
	}
	if logins := strings.Count(strings.Join(base.calls, "\n"), "/login"); logins > 4 {
		t.Errorf("%d logins with a wrong password could lock the account", logins)
	}
}

func TestMissingAuthSuggestsTheLogin(t *testing.T) {
	t.Parallel()
	r, _, _ := shopRig(t)
	r.config, r.picks = "", picks(t, "GET /api/orders")
	problem := r.validated(t).problem("GET /api/orders")
	if problem == nil || problem.Status != 401 || !strings.Contains(problem.Message, "log in first") {
		t.Fatalf("got %+v", problem)
	}
	r.config, r.variables = problem.Remedy, map[string]string{"USERNAME": "demo", "PASSWORD": shopSecrets["PASSWORD"]}
	r.validated(t).succeeds()
}
