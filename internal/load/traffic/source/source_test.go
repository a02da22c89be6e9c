package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// bodyOf reads a handler whose types are in a second file.
func bodyOf(extension, handler, types string) Body {
	files := map[string]string{"app/handler" + extension: handler, "app/model" + extension: types}
	listed := []git.File{{Path: "app/handler" + extension}, {Path: "app/model" + extension}}
	code := []trace.Span{{File: listed[0].Path, First: 1, Last: 100}}
	return NewReader(listed, func(file string) string { return files[file] }).Body(code)
}

// spell marks a required field with !, and leaves out the read-only ones.
func spell(s *openapi3.Schema) string {
	switch {
	case s == nil:
		return "unknown"
	case s.Items != nil:
		return "[" + spell(s.Items.Value) + "]"
	case len(s.Enum) > 0:
		return fmt.Sprint("one of ", s.Enum)
	case s.Format != "":
		return s.Format
	case s.MinLength > 0:
		return fmt.Sprint("string>=", s.MinLength)
	case !s.Type.Is(openapi3.TypeObject):
		return s.Type.Slice()[0]
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if field := s.Properties[name].Value; !field.ReadOnly {
			fields = append(fields, name+map[bool]string{true: "!"}[slices.Contains(s.Required, name)]+" "+spell(field))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

var handlers = []struct{ name, extension, handler, types, want string }{
	{"Go struct", ".go", "var in model.Order\nif err := c.ShouldBindJSON(&in); err != nil {}", strings.ReplaceAll(`
type (
	Base struct {
		Email string ~json:"email" binding:"required,email"~ // the buyer's
	}
)
type Status string
type Order struct {
	Base
	Items []*Item ~json:"items,omitempty"~
	Status Status ~json:"status"~
	Kind string ~json:"kind" validate:"oneof=gift sale"~
	Due *time.Time ~json:"due"~
	Hash string ~json:"-"~
	Parent *Order ~json:"parent"~
	private int
}
type Item struct{ Count int }`, "~", "`"), "{due date-time, email! email, items [{Count integer}], kind one of [gift sale], status string}"},
	{"Go struct in place", ".go", "var in struct {\n\tName string `json:\"name\"`\n}\napp.readJSON(w, r, &in)", "", "{name string}"},
	{"Go literal", ".go", "in := &tag{}\nif err := render.Bind(r, in); err != nil {}", "type tag struct {\n\tOn bool `json:\"on\"`\n}", "{on boolean}"},
	{"Go form", ".go", `name := r.FormValue("name")`, "", "{name string}"},
	{"Pydantic", ".py", "async def create(item: ItemCreate, db: Session = Depends(get_db)):\n    pass", `
class Kind(str, Enum):
    BOOK = "book"
class ItemBase(BaseModel):
    """An item: it's for sale."""
    title: str = Field(min_length=3)
    note: Optional[str] = None
    model_config = ConfigDict(extra="forbid")

    def check(self):
        hidden: int = 1

class ItemCreate(ItemBase):
    kind: Kind
    owner: EmailStr = Field(..., alias="ownerEmail")
    tags: list[str] = []
`, "{kind! one of [book], note string, ownerEmail! email, tags [string], title! string>=3}"},
	{"Django REST framework", ".py", "class Books(ModelViewSet):\n    serializer_class = BookSerializer", `
class Book(models.Model):
    title = models.CharField(max_length=20)
    shelf = models.ForeignKey(Shelf, on_delete=models.CASCADE)
    link = models.URLField(blank=True)
    added = models.DateTimeField(auto_now_add=True)
    secret = models.TextField()

class BookSerializer(serializers.ModelSerializer):
    tags = serializers.ListField(child=serializers.CharField(), required=False)
    class Meta:
        model = Book
        fields = ["title", "shelf", "link",
                  "added", "tags"]
`, "{link uri, shelf! integer, tags [string], title! string}"},
	{"marshmallow", ".py", "@body(post_schema)\ndef new(args): pass", "class PostSchema(ma.Schema):\n    text = ma.String(required=True)\n    id = ma.Integer(dump_only=True)\n\npost_schema = PostSchema()\n", "{text! string}"},
	{"Flask", ".py", "data = request.get_json()\nsave(data['title'], data.get('price'))", "", "{price integer, title string}"},
	{"Zod", ".ts", "const input = createSchema.parse(req.body);", `
const lineSchema = z.object({ sku: z.string().optional() });
export const createSchema = z
  .object({
    email: z.string().email(),
    role: z.enum(['admin', 'user']).default('user'),
    lines: z.array(lineSchema),
    address: z.object({ zip: z.number().int().optional() }),
  });`, "{address! {zip integer}, email! email, lines! [{sku string}], role one of [admin user]}"},
	{"Joi", ".js", "const create = {\n  params: Joi.object().keys({ id: Joi.string() }),\n  body: Joi.object().keys({ name: Joi.string().required(), age: Joi.number() }),\n};", "", "{age number, name! string}"},
	{"class-validator", ".ts", "async create(@Body('user') data: CreateUser) {}", `
export class CreateUser {
  @IsEmail()
  readonly email: string;
  @IsOptional() @MinLength(8)
  password: string;
  tags?: string[];
}`, "{user! {email! email, password string>=8, tags [string]}}"},
	{"Express", ".js", "const { title, done = false } = req.body;\nsave(req.body.author.name.trim());", "", "{author! {name string}, done boolean, title string}"},
	{"Express with a service", ".js", "await createPost(req.body.post, id);", "function createPost(post, id) {\n  const { title, tagList } = post;\n}", "{post! {tagList [string], title string}}"},
	{"Java record", ".java", "Pet add(@Valid @RequestBody NewPet pet) {}", `
enum Kind { CAT, DOG }
public record NewPet(@NotBlank @Size(min = 2, max = 9) String name, Kind kind, Map<String, String> extra,
    @JsonProperty("born_on") LocalDate bornOn) {}`, "{born_on date, extra {}, kind one of [CAT DOG], name! string>=2}"},
	{"Java class", ".java", "Owner add(@RequestBody Owner owner) {}", `
class Entity { @Id private Long id; }
public class Owner extends Entity {
    private static final long serialVersionUID = 1L;
    @NotNull
    private List<Long> petIds = new ArrayList<>();
    public String getName() { return name; }
}`, "{petIds! [integer]}"},
	{"no body", ".go", "w.WriteHeader(204)", "", "unknown"},
}

func TestBodiesAreReadFromHandlersAndTheirTypes(t *testing.T) {
	t.Parallel()
	for _, c := range handlers {
		body := bodyOf(c.extension, c.handler, c.types)
		if crlf := bodyOf(c.extension, c.handler, strings.ReplaceAll(c.types, "\n", "\r\n")); spell(crlf.Schema) != c.want {
			t.Errorf("%s with CRLF: got %s", c.name, spell(crlf.Schema))
		}
		if got := spell(body.Schema); got != c.want || body.Form != (c.name == "Go form") {
			t.Errorf("%s (a form: %t):\n got %s\nwant %s", c.name, body.Form, got, c.want)
		}
	}
}

func FuzzBody(f *testing.F) {
	for _, c := range handlers {
		f.Add(c.extension, c.handler, c.types)
		for _, cut := range []int{2, 3, 5, 7} {
			f.Add(c.extension, c.handler, c.types[:len(c.types)*(cut-1)/cut])
			f.Add(c.extension, c.handler[:len(c.handler)*(cut-1)/cut], c.types)
		}
	}
	f.Fuzz(func(t *testing.T, extension, handler, types string) {
		if schema := bodyOf(extension, handler, types).Schema; schema != nil && !isStructure(schema) {
			t.Errorf("a body with no fields: %s", spell(schema))
		}
	})
}
