package trace

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// recipe is a Makefile's rule or a package.json's script, which runs only when it is asked for.
type recipe struct {
	names []string
	script
}

var ruleLine = regexp.MustCompile(`^([^\s:=][^:=]*)::?([^=].*|)$`)

func packageScripts(dir, text string) (recipes []recipe) {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(text), &manifest) // a broken manifest runs no script
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		names := []string{name, strings.TrimPrefix(name, "pre"), strings.TrimPrefix(name, "post")}
		recipes = append(recipes, recipe{names, script{dir, manifest.Scripts[name]}})
	}
	return recipes
}

// makeRules splits a Makefile or a justfile. What may always run is its variables and includes, its
// first rule, and the rules whose target is a pattern or a variable.
func makeRules(dir, text string) (always string, rules []recipe) {
	type section struct{ names, lines []string }
	outside := &section{}
	var sections []*section
	current, first := outside, true
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		rule := ruleLine.FindStringSubmatch(shellComment.ReplaceAllString(line, ""))
		switch {
		case rule != nil:
			special := strings.HasPrefix(line, ".")
			if current, line = outside, rule[2]; special || !first && !strings.ContainsAny(rule[1], "%$") {
				current = &section{names: strings.Fields(rule[1])}
				sections = append(sections, current)
			}
			first = first && special
		case line != "" && !strings.ContainsAny(line[:1], " \t#"):
			current = outside
		}
		current.lines = append(current.lines, line)
	}
	for _, s := range sections {
		rules = append(rules, recipe{s.names, script{dir, strings.Join(s.lines, "\n")}})
	}
	return strings.Join(outside.lines, "\n"), rules
}
