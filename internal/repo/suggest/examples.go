package suggest

import (
	"path"
	"regexp"
	"strings"
)

var (
	// exampleSettings matches config.ts.example and config.example.yml, but no .env, whose values are passed one by one.
	exampleSettings = regexp.MustCompile(`^(.+?)(?:[._-](?:example|sample|dist|template)(\.(?:[cm]?[jt]s|py|json|ya?ml|toml|ini))|(\.(?:[cm]?[jt]s|py|json|ya?ml|toml|ini))\.(?:example|sample|dist|template))$`)
	lacksFile       = regexp.MustCompile(`(?im)^.*(cannot find module|no module named|no such file|not found|does not exist).*$`)
)

// copyExamples makes the files of settings that a project leaves to each developer, where an error names them.
func (s *Guess) copyExamples(t Trouble) string {
	complaints := strings.Join(lacksFile.FindAllString(t.Output, -1), "\n")
	var made []string
	for _, file := range s.project.repo.files {
		name, inside := strings.CutPrefix(file, s.project.dir+"/")
		match := exampleSettings.FindStringSubmatch(name)
		if match == nil || !inside && s.project.dir != "." {
			continue
		}
		target := exampleTarget(name)
		if !s.project.has(target) && regexp.MustCompile(`[/.'"\s]`+regexp.QuoteMeta(path.Base(match[1]))+`\b`).MatchString(complaints) {
			s.before, made = appendNew(s.before, "cp "+shellWord("./"+name)+" "+shellWord("./"+target)), append(made, target)
			s.copied = appendNew(s.copied, name)
		}
	}
	if len(made) == 0 {
		return ""
	}
	return "making " + strings.Join(made, " and ") + " from the example"
}

// exampleTarget is the file that an example stands for. Any other file stands for itself.
func exampleTarget(name string) string { return exampleSettings.ReplaceAllString(name, "$1$2$3") }
