package trace

import (
	"path"
	"regexp"
	"strings"
)

var (
	specVersion   = regexp.MustCompile(`(?m)^["']?(openapi|swagger)["']?\s*:\s*["']?[23]|"(openapi|swagger)"\s*:\s*"[23]`)
	fileReference = regexp.MustCompile(`\$ref["']?\s*:\s*["']?([^"'#\s,}]+)`)
	likelySpec    = regexp.MustCompile(`(?i)api|swagger|spec|oas|contract`)
)

func isStructured(file string) bool {
	ext := path.Ext(file)
	return ext == ".yaml" || ext == ".yml" || ext == ".json"
}

func isSpec(text string) bool {
	return (strings.Contains(text, "openapi") || strings.Contains(text, "swagger")) &&
		strings.Contains(text, "paths") && specVersion.MatchString(text)
}

// describesAPI reports whether the file is an OpenAPI document, or one that a document refers to.
func (c *commit) describesAPI(file string) bool {
	if !isStructured(file) || roleOf(file) == dependencies || inHiddenFolder(file) {
		return false
	}
	if isSpec(c.text(file)) {
		return true
	}
	if c.specFiles == nil {
		c.specFiles = map[string]bool{}
		for _, candidate := range c.paths {
			if isStructured(candidate) && likelySpec.MatchString(candidate) && isSpec(c.text(candidate)) {
				c.addSpecFile(candidate)
			}
		}
	}
	return c.specFiles[file]
}

func (c *commit) addSpecFile(file string) {
	if c.specFiles[file] {
		return
	}
	c.specFiles[file] = true
	for _, match := range fileReference.FindAllStringSubmatch(c.text(file), -1) {
		c.addSpecFile(path.Join(path.Dir(file), match[1]))
	}
}
