package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// Body is what a handler takes. Schema is nil when its code does not say.
type Body struct {
	Schema *openapi3.Schema
	// Form is set when it reads a form, not JSON.
	Form bool
	// SoleKey is the only key that it takes from the top of the body, or "".
	SoleKey string
}

// Body reads a handler, given as its own lines and then the code that it uses, nearest first.
func (r *Reader) Body(code []trace.Span) Body {
	sources := make([]string, len(code))
	for i, span := range code {
		sources[i] = r.code(span)
	}
	for i, text := range sources {
		reading := &reading{Reader: r}
		if schema := reading.boundType(code[i].File, text); schema != nil {
			return Body{Schema: schema, Form: formClass.MatchString(text)}
		}
	}
	for i, text := range sources {
		if schema := r.fieldsRead(code[i].File, text); schema != nil {
			return Body{Schema: schema, Form: formRead.MatchString(text)}
		}
	}
	return Body{}
}

// topKey matches the use of a key of the body. Its second group is there when the key is assigned to.
var topKey = regexp.MustCompile(`(?:@Body\(["']|\brequest\.(?:json|data|get_json\(\))(?:\.get\(|\[)["']|` + requestBody + `\??\.)(\w+)((?:["']\])? *=[^=])?`)

// SoleKey is for Body.SoleKey. It reads no type, and so costs little.
func (r *Reader) SoleKey(code []trace.Span) (key string) {
	for _, span := range code {
		for _, match := range topKey.FindAllStringSubmatch(r.code(span), maxWork) {
			if key != "" && key != match[1] || match[2] != "" {
				return ""
			}
			key = match[1]
		}
		if key != "" {
			break
		}
	}
	return key
}

func (r *Reader) code(span trace.Span) string {
	text := linesOf(r.read(span.File), span)
	return withoutComments(span.File, text[:min(len(text), longestDeclaration)])
}

func linesOf(text string, span trace.Span) string {
	lines := strings.Split(text, "\n")
	last := max(min(span.Last, len(lines)), 0)
	return strings.Join(lines[min(max(span.First-1, 0), last):last], "\n")
}

var (
	// bindings match the ways that code names its body's type. The last group is the type; one before it is
	// the key under which the body holds it.
	bindings = []*regexp.Regexp{
		regexp.MustCompile(`@RequestBody(?:\([^)]*\))?\s+(?:@\w+(?:\([^)]*\))?\s+|final\s+)*([\w.<>]+)`),
		regexp.MustCompile(`@Body\((?:["'](\w+)["'])?(?:[^()]|\([^()]*\))*\)\s*\w+\s*:\s*([\w.<>\[\]]+)`),
		regexp.MustCompile(`\bserializer_class\s*=\s*([\w.]+)`),
		regexp.MustCompile(`([\w.]+)\((?:[\w=]+,\s*)?(?:data\s*=\s*request\.data|request\.POST|\*\*request\.)`),
		regexp.MustCompile(`@(?:\w+\.)?(?:body|input|arguments|use_args)\(([\w.]+)`),
		regexp.MustCompile(`(\w+)(?:\(\))?\.(?:load|model_validate|(?:safeP|p)arse(?:Async)?|validate(?:Async)?)\((?:await )?(?:req|request|ctx|c)\b[\w.]*(?:body|json|data)`),
		regexp.MustCompile(`\.body\s+as\s+(\w+)|:\s*(\w+)\s*=\s*(?:req|request)\.body\b|\b[bB]ody\s*:\s*([A-Z]\w+|\w+Schema)\b`),
	}
	// decodes matches a Go call that fills a variable from the request.
	decodes = regexp.MustCompile(`(?:\.Decode|\b\w*(?:Bind|BodyParser|[rR]eadJSON|[dD]ecodeJSON|[dD]ecodeBody|[pP]arseJSON)\w*|\bUnmarshal|\b[dD]ecode)\((?:[\w.]+,\s*)*&?(\w+)[,)]`)
	// validator matches a schema that is written in place.
	validator = regexp.MustCompile(`\b(?:z|Joi|joi|yup|Type)\s*\.(?:[oO]bject|strictObject)\(`)
	notABody  = regexp.MustCompile(`(?i)(query|querystring|params|response|reply|\d{3})(schema)?\s*[:=]\s*$`)
	signature = regexp.MustCompile(`\bdef \w+\(`)
	injected  = regexp.MustCompile(`Depends\(|\w+Dep\b|Current\w+|Request\b|Response\b|Session\b`)
	formClass = regexp.MustCompile(`Form\(request\.POST`)
)

func (r *reading) boundType(file, text string) *openapi3.Schema {
	for _, binding := range bindings {
		match := binding.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		groups := slices.DeleteFunc(match[1:], func(group string) bool { return group == "" })
		kind := groups[len(groups)-1]
		schema := r.named(file, kind)
		if schema == nil {
			schema = r.expression(file, kind, "")
		}
		if isStructure(schema) && len(groups) == 2 {
			return openapi3.NewObjectSchema().WithProperty(groups[0], schema).WithRequired(groups[:1])
		} else if isStructure(schema) {
			return schema
		}
	}
	for _, kind := range candidateTypes(languageOf(file), text) {
		if schema := r.expression(file, kind, ""); isStructure(schema) {
			// A schema for the whole request holds the body's.
			if inner := schema.Properties["body"]; inner != nil && isStructure(inner.Value) {
				return inner.Value
			}
			return schema
		}
	}
	return nil
}

func isStructure(schema *openapi3.Schema) bool {
	return schema != nil && (len(schema.Properties) > 0 || schema.Items != nil && len(schema.Items.Value.Properties) > 0)
}

// candidateTypes are expressions that may be the body's type, where no binding says so outright.
func candidateTypes(l language, text string) (all []string) {
	const most = 8
	first := func(text string) {
		statements := members(text)
		all = append(all, statements[:min(1, len(statements))]...)
	}
	switch l {
	case golang:
		for _, call := range decodes.FindAllStringSubmatch(text, most) {
			declared := regexp.MustCompile(`\bvar ` + call[1] + ` +()[^=]|\b` + call[1] + ` *:?= *(?:&|new\()?()[\w.\[\]]+ *[{)]`)
			if at := declared.FindStringSubmatchIndex(text); at != nil {
				first(text[max(at[2], at[4]):])
			}
		}
	case script:
		for _, at := range validator.FindAllStringIndex(text, most) {
			if !notABody.MatchString(text[max(0, at[0]-40):at[0]]) {
				first(text[at[0]:])
			}
		}
	case python:
		if at := signature.FindStringIndex(text); at != nil {
			parameters, _ := enclosed(text[at[1]-1:])
			for _, parameter := range members(parameters) {
				if _, kind, typed := strings.Cut(parameter, ":"); typed && !injected.MatchString(strings.TrimSuffix(kind, "Request")) {
					all = append(all, kind)
				}
			}
		}
	}
	return all
}

const requestBody = `\b(?:req|request|ctx\.request)\.body`

var (
	// reads match code that takes single fields from the request. The group is a field's dotted path.
	reads = []*regexp.Regexp{
		regexp.MustCompile(requestBody + `\??\.((?:\w+\??\.)*\w+\(?)`),
		regexp.MustCompile(`\b(?:body|check)\(["']([\w.]+)["']`),
		regexp.MustCompile(`\b(?:request\.(?:json|data|form|POST|get_json\(\))|data|payload|body)(?:\.get\(|\[)["'](\w+)["']`),
		regexp.MustCompile(`\b(?:(?:Post)?FormValue|(?:Default)?PostForm)\("(\w+)"`),
	}
	unpacks        = regexp.MustCompile(`\{([^{}]*)\}\s*=\s*` + requestBody + `((?:\.\w+)*)`)
	takesAll       = regexp.MustCompile(`\brequest\.|` + requestBody + `|\b(body|check)\(|Form`)
	formRead       = regexp.MustCompile(`FormValue\(|PostForm\(|request\.(form|POST)\b`)
	leadName       = regexp.MustCompile(`(?:^|,)\s*(\w+)`)
	firstParameter = regexp.MustCompile(`^\s*(?:=\s*(?:async\s*)?)?\(\s*(?:(\w+)|\{([^{}]*)\})`)
	// handsOn matches a call that is given a part of the body: create(req.body.article, …).
	handsOn = regexp.MustCompile(`(\w+)\(\s*(?:\{\s*\.\.\.)?` + requestBody + `((?:\.\w+)*)\s*[,)}]`)
)

// fieldsRead lists the fields that untyped code takes from the body, itself or in a function that it hands the body to.
func (r *Reader) fieldsRead(file, text string) *openapi3.Schema {
	if !takesAll.MatchString(text) {
		return nil
	}
	var paths []string
	for _, read := range reads {
		for _, match := range read.FindAllStringSubmatch(text, maxWork) {
			paths = append(paths, match[1])
		}
	}
	unpack := func(under, names string) {
		for _, name := range leadName.FindAllStringSubmatch(names, maxWork) {
			paths = append(paths, under+"."+name[1])
		}
	}
	for _, match := range unpacks.FindAllStringSubmatch(text, maxDepth) {
		unpack(match[2], match[1])
	}
	for _, call := range handsOn.FindAllStringSubmatch(text, maxDepth) {
		callee, _ := r.lookUp(file, call[1])
		parameter := firstParameter.FindStringSubmatch(callee.rest)
		if parameter == nil {
			continue
		}
		if unpack(call[2], parameter[2]); parameter[1] != "" {
			code, _, _ := strings.Cut(callee.rest, "\n}")
			uses := regexp.MustCompile(`\{([^{}]*)\}\s*=\s*` + parameter[1] + `\b|[^.\w]` + parameter[1] + `\??\.(\w+)[^\w(]`)
			for _, use := range uses.FindAllStringSubmatch(withoutComments(callee.file, code), maxWork) {
				unpack(call[2], use[1]+use[2])
			}
		}
	}
	return objectOf(paths)
}

// objectOf makes a schema of dotted paths, whose types only their names hint at.
func objectOf(paths []string) *openapi3.Schema {
	root := openapi3.NewObjectSchema()
	for _, path := range paths {
		steps := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '?' })
		steps = slices.DeleteFunc(steps, func(step string) bool { return step == "length" || strings.HasSuffix(step, "(") })
		parent := root
		for i, step := range steps[:min(len(steps), maxDepth)] {
			known := parent.Properties[step]
			if i < len(steps)-1 && (known == nil || known.Value.Properties == nil) {
				parent.WithProperty(step, openapi3.NewObjectSchema())
				parent.Required = append(parent.Required, step)
			} else if known == nil {
				parent.WithProperty(step, byName(step))
			}
			parent = parent.Properties[step].Value
		}
	}
	if len(root.Properties) == 0 {
		return nil
	}
	return root
}

var (
	numberName = regexp.MustCompile(`(^| )(id|price|amount|quantity|qty|count|age|total|stock|rating|year)$`)
	flagName   = regexp.MustCompile(`^(is|has) |^(done|completed|published|active|enabled)$`)
	listName   = regexp.MustCompile(`(^| )(list|tags|items)$`)
)

func byName(name string) *openapi3.Schema {
	switch words := strings.Join(values.Words(name), " "); {
	case strings.HasSuffix(" "+words, " ids"):
		return openapi3.NewArraySchema().WithItems(openapi3.NewIntegerSchema())
	case listName.MatchString(words):
		return openapi3.NewArraySchema().WithItems(openapi3.NewStringSchema())
	case numberName.MatchString(words):
		return openapi3.NewIntegerSchema()
	case flagName.MatchString(words):
		return openapi3.NewBoolSchema()
	}
	return openapi3.NewStringSchema()
}
