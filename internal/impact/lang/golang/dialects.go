package golang

import (
	"regexp"
	"strings"
)

// action is what a router's method does.
type action uint8

const (
	nothing action = iota
	// route takes a path and handlers.
	route
	// methodRoute takes a method or a list of them, a path and handlers.
	methodRoute
	// pattern takes "[METHOD ]/path" and a handler, which may be another router that sees whole paths.
	pattern
	// mount takes a prefix and a router.
	mount
	// group makes a router inside this one. A string argument is its prefix, a function that takes a
	// router is called with it, and anything else is middleware.
	group
	use
	// The rest build one of gorilla/mux's routes a call at a time.
	matchPath
	matchMethods
	matchOther
	handle
	subrouter
)

type verb struct {
	does   action
	method string
}

// dialect is the adapter for one router library.
type dialect struct {
	// types are the library's router types and constructors its functions that make one, each as
	// import path, less any major version, and name.
	types, constructors []string
	methods             map[string]verb
	// keepsSlash says that "/" in a group is the group's path with a slash added.
	keepsSlash bool
	// ordered says that middleware applies only to the routes that are added after it.
	ordered bool
}

var (
	standard = &dialect{
		types:        []string{"net/http.ServeMux"},
		constructors: []string{"net/http.NewServeMux"},
		methods:      map[string]verb{"Handle": {does: pattern}, "HandleFunc": {does: pattern}},
		keepsSlash:   true,
	}
	chi = &dialect{
		types:        []string{"github.com/go-chi/chi.Mux", "github.com/go-chi/chi.Router"},
		constructors: []string{"github.com/go-chi/chi.NewRouter", "github.com/go-chi/chi.NewMux"},
		methods: withVerbs("Get Post Put Patch Delete Head Options", map[string]verb{
			"Handle": {does: pattern}, "HandleFunc": {does: pattern}, "Method": {does: methodRoute}, "MethodFunc": {does: methodRoute},
			"Mount": {does: mount}, "Route": {does: group}, "Group": {does: group}, "With": {does: group}, "Use": {does: use},
		}),
	}
	gin = &dialect{
		types: []string{
			"github.com/gin-gonic/gin.Engine", "github.com/gin-gonic/gin.RouterGroup",
			"github.com/gin-gonic/gin.IRouter", "github.com/gin-gonic/gin.IRoutes",
		},
		constructors: []string{"github.com/gin-gonic/gin.New", "github.com/gin-gonic/gin.Default"},
		methods: withVerbs("GET POST PUT PATCH DELETE HEAD OPTIONS", map[string]verb{
			"Any": {does: route}, "Handle": {does: methodRoute}, "Match": {does: methodRoute}, "Group": {does: group}, "Use": {does: use},
		}),
		keepsSlash: true, ordered: true,
	}
	echo = &dialect{
		types:        []string{"github.com/labstack/echo.Echo", "github.com/labstack/echo.Group"},
		constructors: []string{"github.com/labstack/echo.New"},
		methods: withVerbs("GET POST PUT PATCH DELETE HEAD OPTIONS", map[string]verb{
			"Any": {does: route}, "Add": {does: methodRoute}, "Match": {does: methodRoute},
			"Group": {does: group}, "Use": {does: use}, "Pre": {does: use},
		}),
		keepsSlash: true,
	}
	gorilla = &dialect{
		types:        []string{"github.com/gorilla/mux.Router", "github.com/gorilla/mux.Route"},
		constructors: []string{"github.com/gorilla/mux.NewRouter"},
		methods: map[string]verb{
			"Handle": {does: pattern}, "HandleFunc": {does: pattern}, "Use": {does: use}, "Subrouter": {does: subrouter},
			"Path": {does: matchPath}, "PathPrefix": {does: matchPath}, "Methods": {does: matchMethods},
			"Handler": {does: handle}, "HandlerFunc": {does: handle},
			"NewRoute": {does: matchOther}, "Name": {does: matchOther}, "Host": {does: matchOther}, "Schemes": {does: matchOther},
			"Headers": {does: matchOther}, "Queries": {does: matchOther}, "MatcherFunc": {does: matchOther},
			"StrictSlash": {does: matchOther}, "SkipClean": {does: matchOther}, "UseEncodedPath": {does: matchOther},
		},
		keepsSlash: true,
	}

	routerTypes, constructors = indexDialects(standard, chi, gin, echo, gorilla)
)

func withVerbs(names string, methods map[string]verb) map[string]verb {
	for name := range strings.FieldsSeq(names) {
		methods[name] = verb{route, strings.ToUpper(name)}
	}
	return methods
}

func indexDialects(dialects ...*dialect) (byType, byConstructor map[string]*dialect) {
	byType, byConstructor = map[string]*dialect{}, map[string]*dialect{}
	for _, d := range dialects {
		for _, name := range d.types {
			byType[name] = d
		}
		for _, name := range d.constructors {
			byConstructor[name] = d
		}
	}
	return byType, byConstructor
}

func dialectOf(t *typ) *dialect {
	if t == nil {
		return nil
	}
	return routerTypes[t.external]
}

// requestTypes mark a function that takes one as a handler.
var requestTypes = words(`net/http.ResponseWriter github.com/gin-gonic/gin.Context github.com/labstack/echo.Context`)

// listeners start a server, or register on net/http's default router.
var listeners = words(`net/http.Handle net/http.HandleFunc net/http.ListenAndServe net/http.ListenAndServeTLS net/http.Serve
	net/http.Server.ListenAndServe net/http.Server.ListenAndServeTLS net/http.Server.Serve
	github.com/gin-gonic/gin.Engine.Run github.com/labstack/echo.Echo.Start`)

// generatedRegistrations are the functions of oapi-codegen and ogen that take the handlers of a spec.
var generatedRegistrations = words(`RegisterHandlers RegisterHandlersWithBaseURL RegisterHandlersWithOptions
	Handler HandlerFromMux HandlerFromMuxWithBaseURL HandlerWithOptions NewServer`)

// isGeneratedRegistration is asked about functions that the repository lacks, as it does when code
// is generated during the build.
func isGeneratedRegistration(from *object, name string) bool {
	ambiguous := name == "Handler" || name == "NewServer"
	return generatedRegistrations[name] && (from.pkg != nil || from.missing || !ambiguous)
}

var unsupported = regexp.MustCompile(`^(github\.com/(gofiber/fiber|julienschmidt/httprouter|(beego|astaxie)/beego|kataras/iris|` +
	`danielgtaylor/huma|zeromicro/go-zero/rest|99designs/gqlgen|twitchtv/twirp|cloudwego/hertz|fasthttp/router|gobuffalo/buffalo|` +
	`emicklei/go-restful|grpc-ecosystem/grpc-gateway|go-openapi/runtime/middleware|uptrace/bunrouter|go-fuego/fuego|revel/revel|` +
	`dimfeld/httptreemux|bmizerany/pat|go-martini/martini)|goa\.design/goa|goji\.io|connectrpc\.com/connect)`)

// grpcServer is the part of gRPC that a mere client does not use.
var grpcServer = words(`google.golang.org/grpc.NewServer google.golang.org/grpc.ServiceDesc google.golang.org/grpc.UnaryServerInterceptor`)
