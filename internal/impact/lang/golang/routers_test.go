package golang_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

// service makes a one-package fixture, with functions whose bodies the cases can edit.
func service(imports, code string) files {
	return files{
		"go.mod":  goMod,
		"main.go": "package main\n\nimport (\n\"fmt\"\n\"net/http\"\n" + imports + "\n)\n" + code,
		"parts.go": `package main

func list()  { println("list") }
func show()  { println("show") }
func other() { println("other") }
func auth()  { println("auth") }
func trace() { println("trace") }
`,
	}
}

func touch(function string) edits { return edit("parts.go", `"`+function+`"`, `"changed"`) }

func TestNetHTTP(t *testing.T) {
	fixture := service(`"os"`, `
type config struct{ prefix string }

func getenv(key, fallback string) string {
	if v := os.Getenv(key); v != "" {
		return v
	}
	return fallback
}

type app struct{ mux *http.ServeMux }

func (a *app) handle(method, path string, h http.HandlerFunc) {
	a.mux.HandleFunc(fmt.Sprintf("%s %s", method, path), h)
}

func guard(next http.Handler) http.Handler { auth(); return next }

func main() {
	c := config{prefix: getenv("PREFIX", "/api")}
	a := &app{mux: http.NewServeMux()}
	a.handle(http.MethodGet, "/orders", list)
	a.handle(http.MethodGet, "/orders/{id}", show)
	admin := http.NewServeMux()
	admin.HandleFunc("DELETE /admin/files/{path...}", other)
	http.Handle(c.prefix+"/", http.StripPrefix(c.prefix, a.mux))
	http.Handle("/admin/", guard(admin))
	http.HandleFunc("GET example.com/{$}", other)
	http.HandleFunc("/legacy", other)
}`)
	tracetest.Routes(t, fixture, "GET /api/orders", "GET /api/orders/{id}", "DELETE /admin/files/{path}", "GET /", "ANY /legacy")
	tracetest.Run(t, fixture, cases{
		{Name: "a handler given to a helper", Edits: touch("show"), Want: []string{"GET /api/orders/{id}"}, Chain: "parts.go:4 show"},
		{Name: "middleware around an inner mux", Edits: touch("auth"), Want: []string{"DELETE /admin/files/{path}"}},
	})
}

func TestChi(t *testing.T) {
	fixture := service(`"github.com/go-chi/chi/v5"`, `
const version = "/v1"

type server struct{ chi.Router }

type module interface{ Register(r chi.Router) }

type users struct{}

func (users) Register(r chi.Router) { r.Method("PUT", "/users/{id:[0-9]{1,9}}", other) }

func orders() http.Handler {
	r := chi.NewRouter()
	r.Get("/", list)
	r.Route("/{id}", func(r chi.Router) {
		r.Get("/", show)
		r.With(auth).Delete("/", other)
	})
	return r
}

func main() {
	s := server{chi.NewRouter()}
	s.Use(trace)
	s.Use(recoverer)
	s.Mount("/api"+version+"/orders", orders())
	s.Get("/ping", other)
	s.Group(func(r chi.Router) {
		r.Use(auth)
		for _, m := range modules() {
			m.Register(r)
		}
	})
}

func modules() []module { return []module{users{}} }`)
	tracetest.Routes(t, fixture, "GET /api/v1/orders", "GET /api/v1/orders/{id}", "DELETE /api/v1/orders/{id}", "GET /ping", "PUT /users/{id}")
	tracetest.Run(t, fixture, cases{
		{Name: "a handler under a mount", Edits: touch("list"), Want: []string{"GET /api/v1/orders"}},
		{Name: "scoped middleware", Edits: touch("auth"), Want: []string{"DELETE /api/v1/orders/{id}", "PUT /users/{id}"}},
		{Name: "global middleware", Edits: touch("trace"), Broad: true},
		{Name: "reordered middleware", Edits: edit("main.go", "s.Use(trace)\n\ts.Use(recoverer)", "s.Use(recoverer)\n\ts.Use(trace)"), Broad: true},
		{Name: "a new route in a group", Edits: edit("main.go", "r.Use(auth)\n", "r.Use(auth)\nr.Post(\"/users\", other)\n"), Want: []string{"POST /users"}},
		{
			Name: "a route moved behind middleware", Want: []string{"GET /ping"},
			Edits: edits{{File: "main.go", Old: "\ts.Get(\"/ping\", other)\n"}, {File: "main.go", Old: "r.Use(auth)\n", New: "r.Use(auth)\nr.Get(\"/ping\", other)\n"}},
		},
	})
}

func TestGin(t *testing.T) {
	fixture := service(`"github.com/gin-gonic/gin"`, `
func resource(g *gin.RouterGroup) {
	g.GET("/", list)
	g.GET("/:id", show)
}

func main() {
	r := gin.Default()
	r.Use(trace)
	v1 := r.Group("/v1")
	resource(v1.Group("/orders"))
	v1.Use(auth)
	{
		resource(v1.Group("/users"))
		v1.Match([]string{"PUT", http.MethodPost}, "/files/*name", other)
	}
	r.Any("/echo", other)
	r.Run()
}`)
	tracetest.Routes(t, fixture, "GET /v1/orders/", "GET /v1/orders/{id}", "GET /v1/users/", "GET /v1/users/{id}",
		"PUT /v1/files/{name}", "POST /v1/files/{name}", "ANY /echo")
	tracetest.Run(t, fixture, cases{
		{Name: "a function that registers twice", Edits: touch("show"), Want: []string{"GET /v1/orders/{id}", "GET /v1/users/{id}"}},
		{Name: "middleware for later routes", Edits: touch("auth"), Want: []string{"GET /v1/users/", "GET /v1/users/{id}", "PUT /v1/files/{name}", "POST /v1/files/{name}"}},
		{Name: "global middleware", Edits: touch("trace"), Broad: true},
	})
}

func TestEcho(t *testing.T) {
	fixture := service("\"github.com/labstack/echo/v4\"\n\"go.uber.org/fx\"", `
type settings struct {
	Base string `+"`envDefault:\"/api\"`"+`
}

func newServer() *echo.Echo {
	e := echo.New()
	e.Pre(trace)
	return e
}

func register(e *echo.Echo, s settings) {
	api := e.Group(s.Base)
	api.GET("/orders", list)
	api.Add(echo.PUT, "/orders/:id", show, auth)
	admin := api.Group("/admin", auth)
	admin.POST("", other)
}

func main() { fx.New(fx.Provide(newServer), fx.Invoke(register)).Run() }`)
	tracetest.Routes(t, fixture, "GET /api/orders", "PUT /api/orders/{id}", "POST /api/admin")
	tracetest.Run(t, fixture, cases{
		{Name: "a handler", Edits: touch("list"), Want: []string{"GET /api/orders"}},
		{Name: "route and group middleware", Edits: touch("auth"), Want: []string{"PUT /api/orders/{id}", "POST /api/admin"}},
		{Name: "middleware on an injected router", Edits: touch("trace"), Broad: true},
	})
}

func TestGorillaMux(t *testing.T) {
	fixture := service(`"github.com/gorilla/mux"`, `
type route struct {
	method, pattern string
	handler         http.HandlerFunc
}

var table = []route{
	{"GET", "/orders", list},
	{"GET", "/orders/{id:[0-9]+}", show},
}

func main() {
	r := mux.NewRouter().StrictSlash(true)
	api := r.PathPrefix("/api").Subrouter()
	for _, row := range table {
		var h http.Handler = row.handler
		api.Methods(row.method).Path(row.pattern).Name("x").Handler(h)
	}
	admin := r.PathPrefix("/admin").Methods("POST").Subrouter()
	admin.Use(auth)
	admin.HandleFunc("/reset", other)
	r.HandleFunc("/me", other).Methods(http.MethodGet, http.MethodPatch)
}`)
	tracetest.Routes(t, fixture, "GET /api/orders", "GET /api/orders/{id}", "POST /admin/reset", "GET /me", "PATCH /me")
	tracetest.Run(t, fixture, cases{
		{Name: "a handler in a table", Edits: touch("show"), Want: []string{"GET /api/orders/{id}"}},
		{Name: "a new row", Edits: edit("main.go", "list},\n", "list},\n{\"POST\", \"/orders\", other},\n"), Want: []string{"POST /api/orders"}},
		{Name: "a subrouter's middleware", Edits: touch("auth"), Want: []string{"POST /admin/reset"}},
	})
}

func TestGeneratedHandlers(t *testing.T) {
	fixture := service("\"github.com/go-chi/chi/v5\"\n\"example.com/shop/api\"", `
type shop struct{}

func (shop) ListOrders(w http.ResponseWriter, r *http.Request) { list() }
func (shop) ShowOrder(w http.ResponseWriter, r *http.Request)  { show() }
func (shop) Close()                                            {}

func main() { api.HandlerFromMuxWithBaseURL(shop{}, chi.NewRouter(), "/v1") }`)
	committed := files{"api/api.gen.go": `package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"
)

type ServerInterface interface {
	ListOrders(w http.ResponseWriter, r *http.Request)
	ShowOrder(w http.ResponseWriter, r *http.Request)
}

type wrapper struct{ next ServerInterface }

func (x *wrapper) ListOrders(w http.ResponseWriter, r *http.Request) { x.next.ListOrders(w, r) }
func (x *wrapper) ShowOrder(w http.ResponseWriter, r *http.Request)  { x.next.ShowOrder(w, r) }

type options struct {
	base   string
	router chi.Router
}

func Handler(s ServerInterface) http.Handler { return build(s, options{}) }

func HandlerFromMuxWithBaseURL(s ServerInterface, r chi.Router, base string) http.Handler {
	return build(s, options{base: base, router: r})
}

func build(s ServerInterface, o options) http.Handler {
	r := o.router
	if r == nil {
		r = chi.NewRouter()
	}
	x := wrapper{s}
	r.Group(func(r chi.Router) { r.Get(o.base+"/orders", x.ListOrders) })
	r.Group(func(r chi.Router) { r.Get(o.base+"/orders/{id}", x.ShowOrder) })
	return r
}
`}
	tracetest.Routes(t, fixture, "op:ListOrders", "op:ShowOrder")
	tracetest.Run(t, fixture, cases{
		{Name: "generated during the build", Edits: touch("show"), Want: []string{"op:ShowOrder"}},
		{Name: "committed", Given: committed, Edits: touch("show"), Want: []string{"GET /v1/orders/{id}"}},
	})
}

func TestOgen(t *testing.T) {
	fixture := service("\"context\"\n\"example.com/shop/api\"", `
type shop struct{}

func (shop) ListOrders(ctx context.Context) (*api.Orders, error) { list(); return nil, nil }
func (shop) ShowOrder(ctx context.Context, params api.ShowOrderParams) (*api.Order, error) { show(); return nil, nil }

func main() {
	server, _ := api.NewServer(shop{})
	http.ListenAndServe(":80", server)
}`)
	committed := files{"api/oas_server_gen.go": `package api

import (
	"context"
	"net/http"
)

type (
	Order           struct{}
	Orders          struct{}
	ShowOrderParams struct{}
)

type Handler interface {
	ListOrders(ctx context.Context) (*Orders, error)
	ShowOrder(ctx context.Context, params ShowOrderParams) (*Order, error)
}

type Server struct{ h Handler }

func NewServer(h Handler) (*Server, error) { return &Server{h: h}, nil }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/orders" {
		s.h.ListOrders(r.Context())
		return
	}
	s.h.ShowOrder(r.Context(), ShowOrderParams{})
}
`}
	tracetest.Run(t, fixture, cases{
		{Name: "generated during the build", Edits: touch("show"), Want: []string{"op:ShowOrder"}},
		{Name: "committed, its one dispatcher calls every handler", Given: committed, Edits: touch("show"), Want: []string{"op:ShowOrder"}, Broad: true},
	})
}
