package request

import (
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// Code is the source that an endpoint runs on its way to a change. It is empty where that is unknown.
type Code struct {
	// head is head's text of the handler, the changed definitions, and those between them.
	head string
	// base is base's text of each file that holds those definitions.
	base []string
	// reached and changed hold the folded names in head, and in those of its lines that base lacks.
	reached, changed map[string]bool
}

var identifier = regexp.MustCompile(`[\pL\d]+([_-][\pL\d]+)*`)

// NewCode takes head's reached definitions, and base's versions of their files.
func NewCode(head string, base ...string) Code {
	code := Code{head: head, base: base, reached: map[string]bool{}, changed: map[string]bool{}}
	for line := range strings.Lines(head) {
		isNew := !slices.ContainsFunc(base, func(file string) bool { return strings.Contains(file, strings.TrimSpace(line)) })
		for _, name := range identifier.FindAllString(line, -1) {
			// A getter or a constant holds the name too: getPageSize, QUERY_SORT.
			words := values.Words(name)
			for i := range words {
				folded := strings.Join(words[i:], "")
				code.reached[folded] = true
				code.changed[folded] = code.changed[folded] || isNew
			}
		}
	}
	return code
}

func (c Code) mentions(name string) bool { return c.reached[values.Fold(name)] }

// distance ranks a name: in a changed line, elsewhere in the reached code, or in neither.
func (c Code) distance(name string) int {
	switch {
	case c.changed[values.Fold(name)]:
		return 0
	case c.mentions(name):
		return 1
	}
	return 2
}

// queryReads match the ways that code reads a query parameter. Each has the name as its only group.
var queryReads = []*regexp.Regexp{
	// r.URL.Query().Get("a"), c.DefaultQuery("a", …), request.QueryIntParam(r, "a"), request.args.get('a'), params[:a]
	regexp.MustCompile(`(?i)(?:query\w*|FormValue|getParameter|searchParams|\bargs|request\.GET|\bparams|\bqs|\bq)(?:\(\))?(?:\.(?:get|has|fetch)\w*)?[(\[]\s*(?:\w+,\s*)?["':]([\w.-]+)["'\]),]`),
	// req.query.a
	regexp.MustCompile(`\b(?:req|request|ctx)\.query\??\.(\w+)\b(?:[^(]|$)`),
	// @RequestParam("a"), @Query('a'), @QueryParam("a"), and @RequestParam int a
	regexp.MustCompile(`@(?:RequestParam|QueryParam|Query)\((?:[^)"']*(?:name|value)\s*=\s*)?["'](\w+)["']`),
	regexp.MustCompile(`@RequestParam(?:\((?:\s*(?:required|defaultValue)\s*=\s*[^,)]*,?)*\))?\s+[\w<>.]+\s+(\w+)`),
	// a struct's tag, as gin and echo bind it
	regexp.MustCompile(`\b(?:form|query):"(\w+)`),
}

var (
	// unpackedQuery matches const {a, b = 1} = req.query.
	unpackedQuery = regexp.MustCompile(`\{([^{}]*)\}\s*=\s*(?:req|request|ctx)\.query\b`)
	unpackedName  = regexp.MustCompile(`(?:^|,)\s*(\w+)`)
	flagName      = regexp.MustCompile(`^(is|has|with|include|only|show) `)
)

// queryParameters are those that the code reads on both sides.
func (c Code) queryParameters() []Parameter {
	var all []Parameter
	for _, name := range queryNames(c.head) {
		if !c.baseReads(name) {
			continue
		}
		schema := openapi3.NewStringSchema()
		if c.isFlag(name) {
			schema = openapi3.NewBoolSchema()
		}
		p := newParameter(name, openapi3.ParameterInQuery, values.Build(schema.NewRef(), values.Place{Name: name}))
		p.Need = values.Optional
		all = append(all, p)
	}
	return all
}

func (c Code) baseReads(name string) bool {
	// Only the text around the name is searched, since a file may be large and serve many endpoints.
	const around = 300
	for _, file := range c.base {
		for at := 0; ; at += len(name) {
			found := strings.Index(file[at:], name)
			if found < 0 {
				break
			}
			if at += found; slices.Contains(queryNames(file[max(0, at-around):min(len(file), at+around)]), name) {
				return true
			}
		}
	}
	return false
}

func queryNames(text string) []string {
	var names []string
	for _, read := range queryReads {
		for _, match := range read.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	for _, unpacked := range unpackedQuery.FindAllStringSubmatch(text, -1) {
		for _, match := range unpackedName.FindAllStringSubmatch(unpacked[1], -1) {
			names = append(names, match[1])
		}
	}
	return unique(names)
}

// isFlag goes by the name, and by a truth value or a type that stands beside it in the code.
func (c Code) isFlag(name string) bool {
	word := `\b` + regexp.QuoteMeta(name) + `\b`
	beside := regexp.MustCompile(`(?i)bool\w*(\([^\n]*| +)` + word + `|` + word + `["')\]]* *(,|=+|!=+) *["']?(true|false)\b`)
	return beside.MatchString(c.head) || flagName.MatchString(phrase(name))
}
