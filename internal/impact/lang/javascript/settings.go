package javascript

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// settings remembers the values that may be prefixes, for code that asks a config library by key.
type settings struct {
	byKey map[string][]setting
	// variables holds what the committed .env files set. It is nil until first needed.
	variables    map[string]string
	probedConfig bool
}

type setting struct {
	text string
	unit *unit
}

var envFiles = []string{".env", "env-example"}

func containsAny(text string, words ...string) bool {
	text = strings.ReplaceAll(strings.ToLower(text), "_", "")
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func isConfig(name string) bool { return containsAny(name, "conf", "settings", "env") }

func mayBePrefix(key string) bool {
	return containsAny(key, "prefix", "basepath", "apipath", "apiroot", "apibase", "apiversion", "contextpath", "rootpath", "mountpath")
}

func (f *frame) noteSetting(key string, v value) {
	if text, ok := v.as(isText); ok && f.unit != nil && f.module.file.isConfig && mayBePrefix(key) {
		f.byKey[key] = append(f.byKey[key], setting{text.text, f.unit})
	}
}

// lookUpSetting answers config.get("app.apiPrefix") from the environment, a config object, the config
// package's default file or the call's own default.
func (f *frame) lookUpSetting(on string, s site) (value, bool) {
	key, exact := s.arg(0).exact()
	if !exact || !mayBePrefix(key) || !isConfig(on) {
		return value{}, false
	}
	steps := strings.Split(key, ".")
	last := steps[len(steps)-1]
	if len(f.byKey[last]) == 0 {
		f.probeConfig()
	}
	found := f.environment(key)
	for _, candidate := range f.byKey[last] {
		f.depend(f.unit, candidate.unit)
		found = f.join(found, textValue(candidate.text))
	}
	defaults := f.readJSON("config/default.json")
	for _, step := range steps {
		defaults = defaults.prop(step)
	}
	if fallback := s.arg(1); fallback.has(isText) {
		defaults = f.join(defaults, fallback)
	}
	return f.join(found, defaults), true
}

// probeConfig reads the factories that config files hand to a library, ahead of their turn.
func (f *frame) probeConfig() {
	if f.probedConfig {
		return
	}
	f.probedConfig = true
	for _, file := range f.files {
		if file.isConfig {
			f.load(f.modules[file.path])
		}
	}
	for _, c := range slices.Clone(f.unprobed) {
		if c.escaped && c.module.file.isConfig {
			f.probe(c)
		}
	}
}

var envLine = regexp.MustCompile(`(?m)^(?:export +)?(\w+) *= *["']?([^\s"'#]+)`)

// environment reads process.env.NAME.
func (f *frame) environment(name string) value {
	unset := value{kind: external, text: "process.env." + name}
	if !mayBePrefix(name) {
		return unset
	}
	if f.variables == nil {
		f.variables = map[string]string{}
		for _, file := range f.b.Paths() {
			if base := path.Base(file); slices.ContainsFunc(envFiles, func(known string) bool { return strings.HasPrefix(base, known) }) {
				for _, line := range envLine.FindAllStringSubmatch(string(f.b.ReadFile(file)), -1) {
					if f.variables[line[1]] == "" {
						f.variables[line[1]] = line[2]
					}
				}
			}
		}
	}
	if text := f.variables[name]; text != "" {
		return f.join(textValue(text), unset)
	}
	return unset
}

// readJSON returns the strings of a small JSON file, in their objects.
func (m *machine) readJSON(name string) value {
	const maxConfigBytes = 64 << 10
	if data := m.b.ReadFile(name); len(data) < maxConfigBytes {
		return fromJSON(data)
	}
	return value{}
}

func fromJSON(data json.RawMessage) value {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return textValue(text)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil {
		return value{}
	}
	o := newObject()
	for _, key := range slices.Sorted(maps.Keys(members)) {
		o.props.put(key, &slot{lazy: func() value { return fromJSON(members[key]) }})
	}
	return o
}
