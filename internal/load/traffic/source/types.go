package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// These bound one body, since types that name each other have no end.
const (
	maxDepth = 6
	maxWork  = 600
)

// reading turns the types of one body into a schema. Its methods return nil for what they cannot read.
type reading struct {
	*Reader
	// open holds the types that are being read, outermost first.
	open []declaration
	work int
}

func (r *reading) named(from, name string) *openapi3.Schema {
	if r.work++; r.work > maxWork || len(r.open) == maxDepth {
		return nil
	}
	d, ok := r.lookUp(from, name)
	if !ok || d.keyword == "function" || slices.Contains(r.open, d) {
		return nil
	}
	r.open = append(r.open, d)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.declared(d)
}

var (
	typeWord   = regexp.MustCompile(`(?:[a-z]\w*\.)?\b[A-Z]\w*|\b[a-z]\w*[sS]chema\b`)
	parentWord = regexp.MustCompile(`(?s)\bextends\b(.*?)(\bimplements\b|$)`)
	classEnd   = regexp.MustCompile(`\n[^\s)\]}#"']`)
)

func (r *reading) declared(d declaration) *openapi3.Schema {
	isPythonClass := languageOf(d.file) == python && d.keyword == "class"
	if end := classEnd.FindStringIndex(d.rest); end != nil && isPythonClass {
		d.rest = d.rest[:end[0]]
	}
	text := withoutComments(d.file, d.rest)
	opening := strings.IndexByte(text, '{')
	if d.keyword == "record" {
		opening = strings.IndexByte(text, '(')
	}
	switch {
	case isPythonClass:
		return r.pythonClass(d.file, text)
	case !slices.Contains([]string{"class", "record", "interface", "enum"}, d.keyword):
		if statements := members(text); len(statements) > 0 {
			return r.expression(d.file, strings.TrimLeft(statements[0], " \t="), "")
		}
		return nil
	case opening < 0:
		return nil
	}
	block, _ := enclosed(text[opening:])
	if d.keyword == "enum" {
		return enumeration(block)
	}
	return r.object(d.file, parentWord.FindString(text[:opening]), members(block))
}

// object has the fields of the types that parents names, and then its own.
func (r *reading) object(file, parents string, lines []string) *openapi3.Schema {
	object := openapi3.NewObjectSchema()
	for _, name := range typeWord.FindAllString(parents, -1) {
		inherit(object, r.named(file, name))
	}
	pending := ""
	for _, line := range lines {
		notes, rest := cutAnnotations(line)
		if pending += " " + notes; rest == "" {
			continue
		}
		if f, ok := parseField(languageOf(file), rest, pending); ok && f.name == "" {
			inherit(object, r.named(file, f.kind))
		} else if ok {
			r.addField(object, file, f)
		}
		pending = ""
	}
	if len(object.Properties) == 0 {
		return nil
	}
	return object
}

func inherit(object, parent *openapi3.Schema) {
	if parent != nil {
		maps.Copy(object.Properties, parent.Properties)
		object.Required = append(object.Required, parent.Required...)
	}
}

func (r *reading) addField(object *openapi3.Schema, file string, f field) {
	if r.work++; r.work > maxWork {
		return
	}
	object.Required = slices.DeleteFunc(object.Required, func(name string) bool { return name == f.name })
	schema := r.expression(file, f.kind, f.notes)
	if schema == nil {
		// A field of an unknown type is sent only when the service asks for it, and then as its errors say.
		delete(object.Properties, f.name)
		return
	}
	schema.ReadOnly = f.isReadOnly()
	object.Properties[f.name] = schema.NewRef()
	if f.isRequired() {
		object.Required = append(object.Required, f.name)
	}
}

var (
	metaModel  = regexp.MustCompile(`(?m)^\s+model\s*=\s*([\w.]+)`)
	metaFields = regexp.MustCompile(`(?m)^\s+(fields|exclude|read_only_fields)\s*=\s*[(\[]([^)\]]*)`)
	enumParent = regexp.MustCompile(`Enum\b|Choices\b`)
)

func (r *reading) pythonClass(file, text string) *openapi3.Schema {
	parents := ""
	if strings.HasPrefix(text, "(") {
		parents, text = enclosed(text)
	}
	_, block, _ := strings.Cut(text, "\n")
	if enumParent.MatchString(parents) {
		return enumeration(block)
	}
	if strings.Contains(parents, "ListField") {
		return openapi3.NewArraySchema().WithItems(openapi3.NewStringSchema())
	}
	lines := members(block)
	if len(lines) > 0 {
		indent := indentOf(lines[0])
		lines = slices.DeleteFunc(lines, func(line string) bool { return indentOf(line) != indent })
	}
	own, model := r.object(file, parents, lines), metaModel.FindStringSubmatch(block)
	if model == nil || strings.Contains(parents, "SQLAlchemySchema") {
		return own
	}
	// A serializer of a model has the model's fields, as far as its Meta allows.
	object := openapi3.NewObjectSchema()
	inherit(object, r.named(file, model[1]))
	if own != nil {
		object.Required = slices.DeleteFunc(object.Required, func(name string) bool { return own.Properties[name] != nil })
		inherit(object, own)
	}
	for _, list := range metaFields.FindAllStringSubmatch(block, -1) {
		listed := texts(list[2])
		maps.DeleteFunc(object.Properties, func(name string, _ *openapi3.SchemaRef) bool {
			return slices.Contains(listed, name) != (list[1] == "fields")
		})
	}
	object.Required = slices.DeleteFunc(object.Required, func(name string) bool { return object.Properties[name] == nil })
	return object
}

var enumMember = regexp.MustCompile(`^\s*(\w+)\s*(?:$|\(|=\s*\(?(?:["']([^"']*)|(\d)))`)

func enumeration(block string) *openapi3.Schema {
	schema := openapi3.NewStringSchema()
	for _, line := range members(block) {
		switch match := enumMember.FindStringSubmatch(line); {
		case match == nil:
		case match[3] != "":
			return openapi3.NewIntegerSchema()
		case match[2] != "":
			schema.Enum = append(schema.Enum, match[2])
		default:
			schema.Enum = append(schema.Enum, match[1])
		}
	}
	return schema
}

var (
	isList       = regexp.MustCompile(`^\*?\[\]|\[\]\s*($|\|)|\b([Ll]ist|[Ss]et|Sequence|Collection|[Aa]rray)\s*[\[<(]|\b(ListField|ManyToManyField)\b|\bmany\s*=\s*True`)
	isMap        = regexp.MustCompile(`\b([Mm]ap|[Dd]ict|Record|record|DictField|JSONField)\b`)
	isForeignKey = regexp.MustCompile(`\b(ForeignKey|OneToOneField|ManyToManyField|PrimaryKeyRelatedField)\b`)
	inlineObject = regexp.MustCompile(`(?:^[\[\]*\s]*(?:struct\s*)?|\b(?:[oO]bject|strictObject|extend|keys|shape)\(\s*|Array<)\{`)
)

var (
	goTypeWord = regexp.MustCompile(`[\w.]+`)
	goBuiltIn  = regexp.MustCompile(`^(string|bool|byte|any|u?int\d*|float\d+)$`)
)

// typeNames are the words of an expression that may name a type of the repository.
func typeNames(file, expression string) []string {
	if languageOf(file) == golang {
		return slices.DeleteFunc(goTypeWord.FindAllString(expression, maxDepth), goBuiltIn.MatchString)
	}
	return typeWord.FindAllString(expression, maxDepth)
}

// expression reads a type as a field gives it, such as []Item, Optional[str] or z.string().email().
func (r *reading) expression(file, kind, notes string) (schema *openapi3.Schema) {
	mask := masked(kind)
	switch at := inlineObject.FindStringIndex(mask); {
	case at != nil:
		block, after := enclosed(kind[at[1]-1:])
		mask = mask[:at[1]-1] + masked(after)
		schema = r.object(file, mask, members(block))
	case isForeignKey.MatchString(mask):
		schema = openapi3.NewIntegerSchema()
	case isMap.MatchString(mask):
		return openapi3.NewObjectSchema()
	default:
		for _, name := range typeNames(file, mask) {
			if schema = r.named(file, name); schema != nil {
				break
			}
		}
		if schema == nil {
			schema = scalar(kind, notes)
		}
	}
	if schema != nil && isList.MatchString(mask) {
		return openapi3.NewArraySchema().WithItems(schema)
	}
	return schema
}
