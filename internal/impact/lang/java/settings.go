package java

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// settings holds the default profile's properties for each module.
type settings map[string]properties

// properties are keyed in lower case without dashes, since Spring accepts several spellings.
type properties map[string]string

var (
	settingsFile = regexp.MustCompile(`^(application|bootstrap)(-([\w-]+))?\.(properties|ya?ml)$`)
	propertyLine = regexp.MustCompile(`(?m)^[ \t]*([^#!=:\s]+)[ \t]*[=:][ \t]*(.*?)[ \t]*$`)
	placeholder  = regexp.MustCompile(`\$\{([^:{}]+)(:([^{}]*))?\}`)
)

func canonical(key string) string { return strings.ToLower(strings.ReplaceAll(key, "-", "")) }

func readSettings(b *graph.Builder) settings {
	s, profiles := settings{}, map[string]settings{}
	for _, file := range b.Paths() {
		match := settingsFile.FindStringSubmatch(path.Base(file))
		if match == nil {
			continue
		}
		into := s
		if profile := match[3]; profile != "" {
			if profiles[profile] == nil {
				profiles[profile] = settings{}
			}
			into = profiles[profile]
		}
		if into[module(file)] == nil {
			into[module(file)] = properties{}
		}
		into[module(file)].read(match[4], b.ReadFile(file))
	}
	for name, own := range s {
		for profile := range strings.SplitSeq(own["spring.profiles.active"], ",") {
			maps.Copy(own, profiles[strings.TrimSpace(profile)][name])
		}
	}
	return s
}

func (p properties) read(extension string, text []byte) {
	if extension == "properties" {
		for _, match := range propertyLine.FindAllSubmatch(text, -1) {
			p[canonical(string(match[1]))] = string(match[2])
		}
		return
	}
	// Maven fills in @name@, which is not YAML until it has. Later documents are for other profiles.
	text = bytes.ReplaceAll(text, []byte(": @"), []byte(": _"))
	var document yaml.Node
	if yaml.NewDecoder(bytes.NewReader(text)).Decode(&document) == nil && len(document.Content) > 0 {
		p.flatten("", document.Content[0], 0, new(maxProperties))
	}
}

// maxProperties stops YAML aliases from multiplying a small file into a huge one.
const maxProperties, maxNesting = 10_000, 8

func (p properties) flatten(prefix string, section *yaml.Node, depth int, left *int) {
	for i := 0; section.Kind == yaml.MappingNode && i+1 < len(section.Content) && *left > 0 && depth <= maxNesting; i += 2 {
		*left--
		name, value := section.Content[i].Value, cmp.Or(section.Content[i+1].Alias, section.Content[i+1])
		switch key := prefix + canonical(name); {
		case name == "<<":
			p.flatten(prefix, value, depth+1, left)
		case value.Kind == yaml.MappingNode:
			p[key] = ""
			p.flatten(key+".", value, depth+1, left)
		case value.Kind == yaml.ScalarNode && value.Tag != "!!null":
			p[key] = value.Value
		}
	}
}

// of returns a source file's properties. A module with none is a library of the one that has them.
func (s settings) of(file string) properties {
	if own := s[module(file)]; own != nil || len(s) != 1 {
		return own
	}
	return slices.Collect(maps.Values(s))[0]
}

func (s settings) basePath(file string) string {
	p := s.of(file)
	context, _ := s.expand(file, cmp.Or(p["server.servlet.contextpath"], p["server.contextpath"], p["spring.webflux.basepath"]), 0)
	servlet, _ := s.expand(file, p["spring.mvc.servlet.path"], 0)
	return strings.TrimRight(graph.Join(context, servlet), "/")
}

// expand fills in ${name} and ${name:default}.
func (s settings) expand(file, text string, depth int) (expanded string, known bool) {
	if !placeholder.MatchString(text) {
		return text, true
	}
	known = depth < maxNesting && len(text) < 1000
	text = placeholder.ReplaceAllStringFunc(text, func(reference string) string {
		match := placeholder.FindStringSubmatch(reference)
		if value, set := s.of(file)[canonical(match[1])]; set {
			return value
		}
		known = known && match[2] != ""
		return match[3]
	})
	if !known {
		return "", false
	}
	return s.expand(file, text, depth+1)
}
