package java_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

type (
	files = tracetest.Files
	edits = []tracetest.Edit
	cases = []tracetest.Case
)

const (
	src       = "src/main/java/shop/"
	resources = "src/main/resources/"
)

func edit(class, old, replacement string) edits {
	return edits{{File: src + class + ".java", Old: old, New: replacement}}
}

func class(name, code string) files { return files{src + name + ".java": "package shop;\n" + code} }

var shop = files{
	resources + "application.properties": "server.servlet.context-path=/shop\n",
	resources + "mapper/Users.xml":       "<mapper><select id=\"all\">select 1</select></mapper>\n",
	src + "web/OrderController.java": `package shop.web;

import shop.*;
import static shop.Paths.ORDERS;

@RestController
@RequestMapping(ORDERS)
class OrderController {
    private final Orders orders;

    OrderController(Orders orders) {
        this.orders = orders;
    }

    @GetMapping("/{id:\\d+}")
    Order show(@PathVariable Long id) { return orders.find(id); }

    @GetMapping
    String search(String text) { return orders.find(text); }

    @RequestMapping(path = "/sweep", method = {RequestMethod.POST, RequestMethod.PUT})
    void sweep() { orders.sweep(); }

    @ExceptionHandler
    String failed(Exception e) { return "failed"; }
}
`,
	src + "web/UserController.java": `package shop.web;

import shop.Users;

@RestController
class UserController {
    @Autowired Users users;

    @GetMapping("${users.path:/users}")
    Object list() { return users.all().stream().map(user -> user.label(1)).toList(); }
}
`,
	src + "Paths.java":  "package shop;\nclass Paths { static final String API = \"/api\", ORDERS = API + \"/orders\"; }\n",
	src + "Orders.java": "package shop;\ninterface Orders { Order find(Long id); String find(String text); void sweep(); }\n",
	src + "OrderService.java": `package shop;

@Service
class OrderService implements Orders {
    @Autowired OrderRepository repository;
    @Autowired ApplicationEventPublisher events;

    /** Finds one. */
    @Override public Order find(Long id) { return repository.findById(id).orElseThrow().priced(); }
    @Override public String find(String text) { return repository.search(text); }
    @Override public void sweep() { events.publishEvent(new Swept()); }

    @EventListener void after(Swept event) { log("swept"); }
    @Scheduled(fixedRate = 5) void nightly() { log("nightly"); }
}

record Swept() {}
`,
	src + "OrderRepository.java": "package shop;\ninterface OrderRepository extends JpaRepository<Order, Long> { @Query(\"select 1\") String search(String text); }\n",
	src + "Order.java":           "package shop;\n@Entity class Order { @OneToMany List<Line> lines; Order priced() { return this; } }\n",
	src + "Line.java":            "package shop;\n@Entity class Line { @Column(length = 10) String sku; }\n",
	src + "Users.java":           "package shop;\n@Mapper interface Users { List<User> all(); }\n",
	src + "User.java":            "package shop;\nclass User { String label(int style) { return \"user\"; } }\n",
	src + "Pool.java":            "package shop;\n@Configuration class Pool { @Bean DataSource source() { return pool(10); } }\n",
}

func TestSpring(t *testing.T) {
	show, search, users := "GET /shop/api/orders/{id}", "GET /shop/api/orders", "GET /shop/users"
	sweeps := []string{"POST /shop/api/orders/sweep", "PUT /shop/api/orders/sweep"}
	tracetest.Routes(t, shop, append(sweeps, show, search, users)...)
	tracetest.Run(t, shop, cases{
		{
			Name: "a query behind an interface and an overload", Edits: edit("OrderRepository", "select 1", "select 2"), Want: []string{search},
			Chain: src + "OrderRepository.java:2 OrderRepository.search → OrderService.find → Orders.find → OrderController.search",
		},
		{Name: "a method on a repository's result", Edits: edit("Order", "return this", "return null"), Want: []string{show}},
		{Name: "a related entity's column", Edits: edit("Line", "10", "20"), Want: []string{show, search}},
		{Name: "a method on a lambda's parameter", Edits: edit("User", `"user"`, `"x"`), Want: []string{users}},
		{Name: "a MyBatis file", Edits: edits{{File: resources + "mapper/Users.xml", Old: "select 1", New: "select 2"}}, Want: []string{users}},
		{Name: "an event listener", Edits: edit("OrderService", `"swept"`, `"x"`), Want: sweeps},
		{Name: "a class annotation", Edits: edit("web/UserController", "@RestController", "@RestController @Transactional"), Want: []string{users}},
		{Name: "a controller's exception handler", Edits: edit("web/OrderController", `"failed"`, `"x"`), Want: append(sweeps, show, search)},
		{
			Name: "a new route with a new dependency", Want: []string{"DELETE /shop/api/orders"},
			Edits: edit("web/OrderController", "OrderController(Orders orders) {",
				"Users users;\n@DeleteMapping void clear() { users.all(); }\nOrderController(Orders orders, Users users) {\nthis.users = users;"),
		},
		{Name: "a renamed route", Edits: edit("web/UserController", ":/users", ":/people"), Want: []string{"GET /shop/people", "-" + users}},
		{Name: "comments, layout and imports", Edits: edits{
			{File: src + "OrderService.java", Old: "Finds one. */", New: "Finds an order. */\n\n"},
			{File: src + "OrderService.java", Old: "package shop;", New: "package shop;\nimport java.util.List;"},
		}},
		{Name: "a scheduled job", Broad: true, Edits: edit("OrderService", `"nightly"`, `"x"`)},
		{Name: "pool settings", Edits: edit("Pool", "10", "1"), Broad: true},
		{
			Name: "what a filter shares with a route", Edits: edit("User", `"user"`, `"x"`), Want: []string{users}, Broad: true,
			Given: class("Auth", "class Auth extends OncePerRequestFilter { void doFilterInternal(User user) { user.label(2); } }"),
		},
		{
			Name: "controller advice", Edits: edit("Errors", "500", "503"), Broad: true,
			Given: class("Errors", "@RestControllerAdvice class Errors { @ExceptionHandler int any() { return 500; } }"),
		},
		{
			Name: "JAX-RS", Edits: edit("Old", "return 1", "return 2"), Broad: true,
			Given: class("Old", "import jakarta.ws.rs.GET;\nclass Old { @GET int get() { return 1; } }"),
		},
		{
			Name: "a caller in Kotlin", Edits: edit("OrderService", `"nightly"`, `"x"`), Broad: true,
			Given: files{"src/main/kotlin/Jobs.kt": "class Jobs(val s: OrderService) { fun run() = s.nightly() }"},
		},
		{Name: "a syntax error", Edits: edit("Pool", "", "class {"), Broad: true, Warning: "Pool.java could not be parsed"},
	})
}

func TestInheritedMappingsAndSettings(t *testing.T) {
	fixture := class("Pets", `
abstract class Crud<T> {
    @GetMapping("/{id}") T get(long id) { return load(id); }
    abstract T load(long id);
}
interface Named { @PutMapping({"/name", "/label"}) void rename(); }
@RestController @RequestMapping("${pets.base-path}")
class Pets extends Crud<String> implements Named {
    @Override String load(long id) { return "load"; }
    @Override public void rename() { log("rename"); }
}
@FeignClient interface Remote { @GetMapping("/remote") void call(); }
`)
	fixture[resources+"application.yml"] = "\ufeffspring:\r\n  profiles.active: dev\r\npets:\r\n  basePath: /pets\r\nversion: @project.version@\r\n---\r\npets.basePath: /no\r\n"
	fixture[resources+"application-dev.yaml"] = "server:\n  servlet:\n    context-path: ${ROOT:/v2}\n"
	tracetest.Routes(t, fixture, "GET /v2/pets/{id}", "PUT /v2/pets/name", "PUT /v2/pets/label")
	tracetest.Run(t, fixture, cases{
		{Name: "a template method", Edits: edit("Pets", `"load"`, `"x"`), Want: []string{"GET /v2/pets/{id}"}},
		{Name: "a mapping on an interface", Edits: edit("Pets", `"rename"`, `"x"`), Want: []string{"PUT /v2/pets/name", "PUT /v2/pets/label"}},
	})
}

func TestGeneratedInterfaces(t *testing.T) {
	fixture := class("Owners", `
@RestController class Owners implements OwnersApi {
    OwnerMapper mapper;
    @Override public Object listOwners() { return mapper.toDtos(all()); }
    @Override public Object deleteOwner(int id) { return helper(); }
    private Object helper() { return null; }
}
@Service class Vets implements VetsApiDelegate { public Object listVets() { return null; } }
class Owner { Money balance; }
@Mapper interface OwnerMapper {
    List<OwnerDto> toDtos(List<Owner> owners);
    OwnerDto toDto(Owner owner);
    default String format(Money money) { return "money"; }
}
`)
	tracetest.Routes(t, fixture, "op:listOwners", "op:deleteOwner", "op:listVets")
	tracetest.Run(t, fixture, cases{{Name: "a conversion that MapStruct calls", Edits: edit("Owners", `"money"`, `"x"`), Want: []string{"op:listOwners"}}})
}

func TestWebFluxAndExpressions(t *testing.T) {
	fixture := class("Books", `
@RestController class Books {
    Shelf shelf;
    @GetMapping("/books/{id}") Mono<String> show(long id) { return Mono.just(id).flatMap(shelf::find); }
    @PreAuthorize("@access.allows(#id)") @DeleteMapping("/books/{id}") Mono<Void> drop(long id) { return Mono.empty(); }
}
@Service class Shelf { Mono<String> find(long id) { return Mono.just("find"); } }
@Component class Access { public boolean allows(long id) { return has("role"); } }
@Component class Trace implements WebFilter { public Mono<Void> filter(ServerWebExchange e, WebFilterChain c) { return log("trace"); } }
`)
	fixture[resources+"application.properties"] = "spring.webflux.base-path=/v1\n"
	tracetest.Run(t, fixture, cases{
		{Name: "a step of a reactive chain", Edits: edit("Books", `"find"`, `"x"`), Want: []string{"GET /v1/books/{id}"}},
		{Name: "a bean that an expression calls", Edits: edit("Books", `"role"`, `"x"`), Want: []string{"DELETE /v1/books/{id}"}},
		{Name: "a web filter", Edits: edit("Books", `"trace"`, `"x"`), Broad: true},
	})
}

func TestMethodsThatOnlyALibraryCalls(t *testing.T) {
	fixture := class("Books", `
@RestController class Books {
    @GetMapping("/books") Out list() { return new Out(); }
    @PostMapping("/books") @CircuitBreaker(name = "books", fallbackMethod = "later") String add(@Valid In in) { return "added"; }
    String later(In in, Throwable cause) { return "queued"; }
}
class Out { @JsonSerialize(using = Masked.class) String owner; }
class Masked extends JsonSerializer<String> { public void serialize(String s) { write("mask"); } }
class In { @Isbn String isbn; }
@Constraint(validatedBy = Checksum.class) @interface Isbn {}
class Checksum implements ConstraintValidator<Isbn, String> { public boolean isValid(String s, Object c) { return sums("digits"); } }
`)
	tracetest.Run(t, fixture, cases{
		{Name: "a serializer without @Override", Edits: edit("Books", `"mask"`, `"x"`), Want: []string{"GET /books"}},
		{Name: "a validator without @Override", Edits: edit("Books", `"digits"`, `"x"`), Want: []string{"POST /books"}},
		{Name: "a fallback method", Edits: edit("Books", `"queued"`, `"x"`), Want: []string{"POST /books"}},
	})
}
