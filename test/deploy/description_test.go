//go:build heavy

package deploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/app/githubtest"
)

func readNodeModule(t *testing.T, path string, into any) {
	t.Helper()
	modules := os.Getenv("LOADGATE_TEST_NODE_MODULES")
	if modules == "" {
		t.Fatal("LOADGATE_TEST_NODE_MODULES is not set; use `make test-heavy`")
	}
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(modules, path))), into))
}

// description is GitHub's API description. It is large, so only the operations in use are parsed.
type description struct {
	Paths      map[string]map[string]json.RawMessage
	Components map[string]map[string]json.RawMessage

	templates  []template
	operations map[string]*openapi3.Operation
}

type template struct {
	path    string
	pattern *regexp.Regexp
}

var (
	placeholder = regexp.MustCompile(`\{([^}]+)\}`)
	reference   = regexp.MustCompile(`\{\s*"\$ref":\s*"#/components/([^/"]+)/([^"]+)"\s*\}`)
)

func readDescription(t *testing.T) *description {
	d := &description{operations: map[string]*openapi3.Operation{}}
	readNodeModule(t, "@octokit/openapi/generated/api.github.com.json", d)
	for path := range d.Paths {
		pattern := placeholder.ReplaceAllString(path, `([^/]+)`)
		// A ref or a file's path may hold slashes.
		if strings.HasSuffix(path, "/{ref}") && strings.Contains(path, "/git/") || strings.HasSuffix(path, "/{path}") {
			pattern = strings.TrimSuffix(pattern, `([^/]+)`) + `(.+)`
		}
		d.templates = append(d.templates, template{path, regexp.MustCompile("^" + pattern + "$")})
	}
	// A literal segment wins over a parameter, and sorts before its brace.
	slices.SortFunc(d.templates, func(a, b template) int { return strings.Compare(a.path, b.path) })
	return d
}

func (d *description) inline(text []byte) []byte {
	return reference.ReplaceAllFunc(text, func(match []byte) []byte {
		parts := reference.FindSubmatch(match)
		return d.inline(d.Components[string(parts[1])][string(parts[2])])
	})
}

// find returns a request's operation, and the values of its path's parameters.
func (d *description) find(r githubtest.Record) (*openapi3.Operation, url.Values) {
	for _, t := range d.templates {
		text, described := d.Paths[t.path][strings.ToLower(r.Method)]
		if !described || !t.pattern.MatchString(r.Path) {
			continue
		}
		values, found := url.Values{}, t.pattern.FindStringSubmatch(r.Path)
		for i, name := range placeholder.FindAllStringSubmatch(t.path, -1) {
			values.Set(name[1], found[i+1])
		}
		key := r.Method + t.path
		if d.operations[key] == nil {
			d.operations[key] = d.parseRequestOf(text)
		}
		return d.operations[key], values
	}
	return nil, nil
}

func (d *description) parseRequestOf(operation json.RawMessage) *openapi3.Operation {
	var request struct {
		Parameters  json.RawMessage `json:"parameters"`
		RequestBody json.RawMessage `json:"requestBody"`
	}
	parsed := new(openapi3.Operation)
	if err := json.Unmarshal(operation, &request); err != nil {
		panic(err)
	}
	if err := json.Unmarshal(d.inline(must(json.Marshal(request))), parsed); err != nil {
		panic(err)
	}
	return parsed
}

func (d *description) check(r githubtest.Record) error {
	operation, inPath := d.find(r)
	if operation == nil {
		return errors.New("GitHub has no such operation")
	}
	inQuery, err := url.ParseQuery(r.Query)
	return errors.Join(err, checkParameters(operation, "path", inPath), checkParameters(operation, "query", inQuery), checkBody(operation, r.Body))
}

func checkParameters(operation *openapi3.Operation, in string, values url.Values) error {
	for _, p := range operation.Parameters {
		if p.Value.In == in && p.Value.Required && !values.Has(p.Value.Name) {
			return fmt.Errorf("the parameter %s is missing", p.Value.Name)
		}
	}
	for name := range values {
		p := operation.Parameters.GetByInAndName(in, name)
		if p == nil {
			return fmt.Errorf("there is no parameter %s", name)
		}
		// On the wire a value has no type, so any reading of it may fit.
		text, schema := values.Get(name), p.Schema.Value
		number, notNumber := strconv.ParseFloat(text, 64)
		truth, notTruth := strconv.ParseBool(text)
		fits := notNumber == nil && schema.VisitJSON(number) == nil || notTruth == nil && schema.VisitJSON(truth) == nil
		if err := schema.VisitJSON(text); err != nil && !fits {
			return fmt.Errorf("the parameter %s: %w", name, err)
		}
	}
	return nil
}

func checkBody(operation *openapi3.Operation, body string) error {
	switch described := operation.RequestBody; {
	case body == "" && described != nil && described.Value.Required:
		return errors.New("the body is missing")
	case body == "":
		return nil
	case described == nil:
		return errors.New("the operation takes no body")
	}
	var value any
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		return err
	}
	schema := operation.RequestBody.Value.Content.Get("application/json").Schema.Value
	// GitHub's discriminators name no schemas, and its alternatives tell themselves apart.
	schema.Discriminator = nil
	return errors.Join(schema.VisitJSON(value), undeclared(schema, value))
}

// undeclared finds the fields that GitHub would silently ignore, which its schemas allow.
func undeclared(schema *openapi3.Schema, value any) (err error) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				err = errors.Join(err, undeclared(schema.Items.Value, item))
			}
		}
	case map[string]any:
		for name, field := range value {
			if property := schema.Properties[name]; property != nil {
				err = errors.Join(err, undeclared(property.Value, field))
			} else if len(schema.Properties) > 0 {
				err = errors.Join(err, fmt.Errorf("there is no field %s", name))
			}
		}
	}
	return err
}
