package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// inclusion matches the ways in which template languages name another template.
var inclusion = regexp.MustCompile(`(?:\b(?:include|extends|import|from|layout)[ \t]*[ (]|\{\{#?>|` +
	`\b(?:th:(?:replace|insert|include)|layout:decorate)=)[ \t"'~{]*([\pL\pN_./-]+)`)

// inclusions maps a template's name, without its extension, to the templates that use it.
type inclusions map[string][]string

func templateStem(name string) string {
	if ext := path.Ext(name); templateTypes[ext] {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func (c *commit) inclusions() inclusions {
	users := inclusions{}
	for _, file := range c.paths {
		if !templateTypes[path.Ext(file)] {
			continue
		}
		for _, match := range inclusion.FindAllStringSubmatch(c.text(file), -1) {
			name := strings.TrimPrefix(templateStem(match[1]), "/")
			if strings.HasPrefix(name, ".") {
				name = path.Join(path.Dir(file), name)
			}
			users[name] = append(users[name], file)
		}
	}
	return users
}

// around lists the templates that include or extend the file, directly or through others.
func (users inclusions) around(file string) []string {
	found, seen := []string{file}, map[string]bool{file: true}
	for i := 0; i < len(found); i++ {
		for _, name := range tails(templateStem(found[i])) {
			for _, user := range users[name] {
				if !seen[user] {
					seen[user], found = true, append(found, user)
				}
			}
		}
	}
	return slices.Delete(found, 0, 1)
}
