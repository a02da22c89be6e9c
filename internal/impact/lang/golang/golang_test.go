package golang_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

type (
	files = tracetest.Files
	edits = []tracetest.Edit
	cases = []tracetest.Case
)

func edit(file, old, replacement string) edits {
	return edits{{File: file, Old: old, New: replacement}}
}

const goMod = "module example.com/shop\n"

// shop exercises the language, on the plainest router.
var shop = files{
	"go.mod": goMod,
	"main.go": `package main

import (
	"net/http"

	"example.com/shop/store"
)

func main() {
	db := store.Open()
	defer db.Close()
	go db.Sweep()
	s := &server{orders: db}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", s.showOrder)
	mux.HandleFunc("POST /orders", s.addOrder)
	mux.HandleFunc("GET /users", listUsers)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(204) })
	http.ListenAndServe(":8080", logged(mux))
}

func logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
}
`,
	"handlers.go": `package main

import (
	"encoding/json"
	"net/http"

	"example.com/shop/store"
)

type orders interface {
	Find(id string) store.Order
	Add(total int)
}

type server struct{ orders orders }

func (s *server) showOrder(w http.ResponseWriter, r *http.Request) {
	json.NewEncoder(w).Encode(s.orders.Find(r.PathValue("id")))
}

func (s *server) addOrder(w http.ResponseWriter, r *http.Request) {
	s.orders.Add(1)
	go audit()
}

func audit() { println("audit") }

func listUsers(w http.ResponseWriter, r *http.Request) {
	for _, u := range store.Users().Find(store.Page) {
		println(u.Label())
	}
}
`,
	"store/orders.go": `package store

import (
	"database/sql"
	_ "embed"
)

//go:embed add.sql
var addQuery string

type Order struct {
	Total int
}

func (o Order) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

type DB struct{ *sql.DB }

func Open() *DB {
	db, _ := sql.Open("pgx", "")
	db.SetMaxOpenConns(10)
	return &DB{db}
}

// Find returns one order.
func (db *DB) Find(id string) Order { return findOrder(db, id) }

func findOrder(db *DB, id string) Order {
	db.Query("select 1")
	return Order{}
}

func (db *DB) Add(total int) { db.Exec(addQuery, total) }

func (db *DB) Sweep() { db.Exec("delete") }

func Export() { println("export") }
`,
	"store/add.sql": "insert into orders values ($1)\n",
	"store/users.go": `package store

const (
	none = iota
	Page
)

type User struct{ name string }

func (u User) Label() string { return u.name }

type table[T any] struct{ rows []T }

func (t table[T]) Find(limit int) []T { return t.rows[:limit] }

func Users() table[User] { return table[User]{} }
`,
	"cmd/export/main.go": "package main\n\nimport \"example.com/shop/store\"\n\nfunc main() { store.Export() }\n",
}

func TestReferences(t *testing.T) {
	show, add, users := []string{"GET /orders/{id}"}, []string{"POST /orders"}, []string{"GET /users"}
	tracetest.Run(t, shop, cases{
		{
			Name: "a query behind an interface", Edits: edit("store/orders.go", "select 1", "select 2"), Want: show,
			Chain: "store/orders.go:29 findOrder → DB.Find → orders.Find → server.showOrder",
		},
		{Name: "a deleted line", Edits: edit("store/orders.go", "\tdb.Query(\"select 1\")\n", ""), Want: show},
		{Name: "a model's field", Edits: edit("store/orders.go", "Total int", "Total int64"), Want: show},
		{Name: "a method that a library calls", Edits: edit("store/orders.go", `"{}"`, `"null"`), Want: show},
		{Name: "a method of the same name on a generic type", Edits: edit("store/users.go", "[:limit]", "[limit:]"), Want: users},
		{Name: "a method on a value of unknown type", Edits: edit("store/users.go", "return u.name", `return ""`), Want: users},
		{Name: "a constant that iota moves", Edits: edit("store/users.go", "\tPage", "\tfew\n\tPage"), Want: users},
		{Name: "an embedded file", Edits: edit("store/add.sql", "$1", "$1, now()"), Want: add, Chain: "store/add.sql:1 → addQuery → DB.Add → orders.Add → server.addOrder"},
		{Name: "a handler's goroutine", Edits: edit("handlers.go", `"audit"`, `"log"`), Want: add},
		{Name: "another library under the same name", Edits: edit("handlers.go", `"encoding/json"`, `"github.com/goccy/go-json"`), Want: show},
		{Name: "an inline handler", Edits: edit("main.go", "204", "200"), Want: []string{"GET /healthz"}},
		{Name: "comments and layout", Edits: edits{
			{File: "store/orders.go", Old: "one order", New: "an order"},
			{File: "store/orders.go", Old: "{ db.Exec(addQuery, total) }", New: "{\n\tdb.Exec(\n\t\taddQuery,\n\t\ttotal, // why\n\t)\n}"},
		}},
		{Name: "a function moved to another file", Edits: edits{
			{File: "handlers.go", Old: "func audit() { println(\"audit\") }\n"},
			{File: "audit.go", New: "package main\n\nfunc audit() { println(\"audit\") }\n"},
		}},
		{Name: "a background job", Broad: true, Edits: edit("store/orders.go", `"delete"`, `"truncate"`)},
		{Name: "a command-line tool", Edits: edits{{File: "store/orders.go", Old: `"export"`, New: `"x"`}, {File: "cmd/export/main.go", Old: "Export()", New: "Export(); println()"}}},
		{
			Name: "a type with the same methods but other results", Edits: edit("store/carts.go", "return User{}", "return User{name: id}"),
			Given: files{"store/carts.go": "package store\n\ntype carts struct{}\n\nfunc (carts) Find(id string) User { return User{} }\nfunc (carts) Add(int) {}\n"},
		},
		{Name: "unused code", Edits: edit("store/orders.go", "", "func (db *DB) Count() int { return 0 }\n")},
		{Name: "pool settings", Edits: edit("store/orders.go", "Conns(10)", "Conns(1)"), Broad: true},
		{Name: "an init function", Edits: edit("store/users.go", "", "func init() { println() }\n"), Broad: true},
		{Name: "a handler around the router", Edits: edit("main.go", "{ next.Serve", "{ println(); next.Serve"), Broad: true},
		{Name: "a new route", Edits: edit("main.go", "\thttp.Listen", "\tmux.HandleFunc(\"/people\", listUsers)\n\thttp.Listen"), Want: []string{"ANY /people"}},
		{Name: "a renamed route", Edits: edit("main.go", "GET /users", "GET /people"), Want: []string{"GET /people", "-GET /users"}},
		{Name: "a path from the environment", Edits: edit("main.go", "\thttp.Listen", "\tmux.HandleFunc(os.Args[1], listUsers)\n\thttp.Listen"), Broad: true},
		{Name: "a syntax error", Edits: edit("store/users.go", "", "func {\n"), Broad: true, Warning: "store/users.go could not be parsed: line 17"},
	})
}

func TestStartup(t *testing.T) {
	fixture := files{"go.mod": goMod, "main.go": `package main

import (
	"net/http"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{}
	root.AddCommand(&cobra.Command{Run: func(*cobra.Command, []string) { tune(); http.ListenAndServe(":80", routes()) }})
	root.AddCommand(&cobra.Command{Run: func(*cobra.Command, []string) { migrate() }})
	root.Execute()
}

func tune()    { println("tune") }
func migrate() { println("migrate") }
func refresh() { println("refresh") }
func load()    { println("load") }

type hooks struct{ before func() }

func newReports() http.Handler { println("reports"); return nil }

func routes() http.Handler {
	go refresh()
	var h hooks
	h.before = load
	reports := newReports()
	cached := func(w http.ResponseWriter, r *http.Request) { load() }
	cached = wrap(cached)
	mux := http.NewServeMux()
	mux.Handle("GET /reports", reports)
	mux.HandleFunc("GET /cached", cached)
	mux.HandleFunc("GET /hooked", func(http.ResponseWriter, *http.Request) { h.before() })
	mux.HandleFunc("GET /a", nil)
	return mux
}
`}
	tracetest.Run(t, fixture, cases{
		{Name: "the command that serves", Edits: edit("main.go", `"tune"`, `"x"`), Broad: true},
		{Name: "another command", Broad: true, Edits: edit("main.go", `"migrate"`, `"x"`)},
		{Name: "a job that set-up starts", Broad: true, Edits: edit("main.go", `"refresh"`, `"x"`)},
		{Name: "a constructor for one route", Edits: edit("main.go", `"reports"`, `"x"`), Want: []string{"GET /reports"}},
		{Name: "stored functions", Edits: edit("main.go", `"load"`, `"x"`), Want: []string{"GET /hooked"}, Broad: true},
	})
}

func TestCodeThatNeverSettles(t *testing.T) {
	fixture := service("", `
type a b
type b a
type ring struct{ *ring }

var x, y = y + "/", x + "/"

func again(mux *http.ServeMux) { again(mux); mux.Handle("/again", mux) }

func main() {
	var loop func()
	loop = func() { loop(); loop(); http.HandleFunc("/loop", list) }
	loop()
	again(http.DefaultServeMux)
	ring{}.missing(a{}.missing, x)
	s := "/"
`+strings.Repeat("s += s\n", 64)+`}`)
	tracetest.Routes(t, fixture, "ANY /again", "ANY /loop")
}

func TestFrameworkWithNoAdapter(t *testing.T) {
	fixture := files{"go.mod": goMod, "main.go": `package main

import (
	"net/http"

	"github.com/gofiber/fiber/v2"
)

func total() int { return 1 }

func main() {
	http.HandleFunc("/metrics", nil)
	fiber.New().Get("/total", func(c *fiber.Ctx) error { return c.JSON(total()) })
}
`}
	tracetest.Run(t, fixture, cases{{Name: "falls back", Edits: edit("main.go", "return 1", "return 2"), Broad: true}})
}
