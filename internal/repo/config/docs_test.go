package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

const schemaFile = "../../../docs/loadgate.schema.json"

// parserKeys gives the valid keys of every section, by its dotted name. A name of the user's is *.
func parserKeys(t *testing.T) map[string][]string {
	t.Helper()
	r := &reader{partial: true}
	if _, err := r.read([]byte("service: {auth: {}}\nservices: {NAME: {auth: {}}}\nrequests: {/NAME: {}}\ntelemetry: {sources: {NAME: {}}}")); err != nil {
		t.Fatal(err)
	}
	keys := map[string][]string{}
	for _, s := range r.sections {
		keys[strings.NewReplacer("/NAME", "*", "NAME", "*").Replace(s.key)] = slices.Sorted(slices.Values(s.valid))
	}
	return keys
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// walkSchema visits every schema below s with its dotted key.
func walkSchema(s *jsonschema.Schema, key string, visit func(string, *jsonschema.Schema)) {
	visit(key, s)
	if s.Ref != nil {
		walkSchema(s.Ref, key, visit)
	}
	for name, property := range s.Properties {
		walkSchema(property, strings.TrimPrefix(key+"."+name, "."), visit)
	}
	if named, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		walkSchema(named, key+".*", visit)
	}
}

func TestSchemaHasTheParsersKeys(t *testing.T) {
	keys := map[string][]string{}
	walkSchema(compileSchema(t), "", func(key string, s *jsonschema.Schema) {
		if s.AdditionalProperties == false {
			keys[key] = slices.Sorted(maps.Keys(s.Properties))
		}
	})
	equal(t, parserKeys(t), keys)
}

func TestSchemaHasTheParsersDefaults(t *testing.T) {
	checked := 0
	walkSchema(compileSchema(t), "", func(key string, s *jsonschema.Schema) {
		if s.Default == nil || strings.Contains(key, "*") {
			return
		}
		setting, err := json.Marshal(*s.Default)
		equal(t, nil, err)
		text := strings.ReplaceAll(key, ".", ": {") + ": " + string(setting) + strings.Repeat("}", strings.Count(key, "."))
		base := map[string]string{"service": "{start: x}", "target": "{base: 'http://a', head: 'http://b'}"}
		side, _, _ := strings.Cut(key, ".")
		if base[side] == "" {
			equal(t, mustParse(t, minimal), mustParse(t, minimal+text))
		} else {
			equal(t, mustParse(t, side+": "+base[side]), mustParse(t, strings.Replace(text, "{", "{<<: "+base[side]+", ", 1)))
		}
		checked++
	})
	if checked == 0 {
		t.Error("the schema states no default")
	}
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	root := value{reader: &reader{lines: strings.Split(text, "\n")}}.holding(document.Content[0])
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(string(root.json())))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(instance)
}

func TestSchemaAndParserAgree(t *testing.T) {
	schema := compileSchema(t)
	for text, valid := range map[string]bool{
		readFile(t, "testdata/full.yml"):                    true,
		minimal + oauth2Auth:                                true,
		minimal + "load:\ngate: no\nx-a: 1":                 true,
		minimal + "thresholds: {latency: 5 %, floor: 0}":    true,
		minimal + "thresholds: {latency: 5}":                false,
		minimal + "load: {max_duration: 60}":                false,
		minimal + "load: {vus: 1001}":                       false,
		minimal + "comment: never":                          false,
		minimal + "auth: {login: {token: a}}":               false,
		"service: {build: make}":                            false,
		"service: {start: x, ready: healthz}":               false,
		"target: {head: 'https://pr-{number}.example.com'}": false,
		"gate: true": false,
	} {
		_, parseErr := Parse(FileName, []byte(text))
		if schemaErr := validate(t, schema, text); (parseErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%s\nparser: %v\nschema: %v", text, parseErr, schemaErr)
		}
	}
}

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	namesSide = regexp.MustCompile(`(?m)^(services?|target):`)
)

func TestExamplesInTheDocsAreValid(t *testing.T) {
	schema := compileSchema(t)
	for _, page := range []string{"configuration.md", "getting-started.md"} {
		blocks := yamlBlock.FindAllStringSubmatch(readFile(t, "../../../docs/"+page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, block := range blocks {
			text := block[1]
			if !namesSide.MatchString(text) {
				text += minimal
			}
			equal(t, nil, mustParse(t, text).Warnings)
			if err := validate(t, schema, text); err != nil {
				t.Errorf("%s: %v\nin:\n%s", page, err, text)
			}
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := readFile(t, "../../../docs/configuration.md")
	for section, keys := range parserKeys(t) {
		for _, key := range keys {
			if !regexp.MustCompile("[`.]" + key + "[`.]").MatchString(page) {
				t.Errorf("configuration.md lacks %s under %q", key, section)
			}
		}
	}
}
