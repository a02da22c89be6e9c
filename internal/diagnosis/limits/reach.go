package limits

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
)

// reach reports whether the measured service can get the setting, and notes the variable through which it does.
// Its own code and config are taken to reach it. What describes a deployment does only when a command renders
// it, the code reads it, or service.env repeats a variable that it defines.
func (f *finder) reach(s *Setting) bool {
	if isConfig(s.File) {
		s.Variable = f.variableOf(*s)
	}
	if s.Variable != "" || !describesDeployment(s.File) {
		return true
	}
	commands := f.commands()
	if strings.Contains(commands, path.Base(s.File)) || renderer(s.File).MatchString(commands) {
		return true
	}
	return f.anyText(func(file string) bool { return !describesDeployment(file) && !isConfig(file) }, func(text string) bool {
		return strings.Contains(text, path.Base(s.File))
	})
}

var (
	helmValues = regexp.MustCompile(`(^|/)values([-._][^/]*)?\.ya?ml$`)
	terraform  = regexp.MustCompile(`\.(tf|tfvars|tfvars\.json)$`)
	runsHelm   = regexp.MustCompile(`\bhelm(file)?\s`)
	runsTF     = regexp.MustCompile(`\b(terraform|tofu|terragrunt)\s`)
	word       = regexp.MustCompile(`[\w./-]+`)
)

func describesDeployment(file string) bool {
	return trace.Inert(file) || helmValues.MatchString(file) || terraform.MatchString(file)
}

// renderer matches the program that would read the file without being told its name.
func renderer(file string) *regexp.Regexp {
	if terraform.MatchString(file) {
		return runsTF
	}
	return runsHelm
}

// commands is the text of what builds and starts the service, with that of the scripts that it names.
func (f *finder) commands() string {
	service := f.Service
	parts := append([]string{service.Build, service.Start}, slices.Collect(maps.Values(service.Env))...)
	for _, need := range service.Needs {
		parts = append(parts, need.Command)
	}
	for _, name := range word.FindAllString(strings.Join(parts, " "), -1) {
		if name == "make" {
			name = "Makefile"
		}
		parts = append(parts, f.text(path.Join(service.Dir, name)))
	}
	return strings.Join(parts, "\n")
}

// variableOf finds the entry of service.env that has the setting's value, and that the setting defines: by having
// its name, or through a chart's template or a Terraform resource.
func (f *finder) variableOf(s Setting) string {
	for _, name := range slices.Sorted(maps.Keys(f.Service.Env)) {
		if f.Service.Env[name] != strconv.Itoa(s.Value) {
			continue
		}
		if name == s.Name() || name == s.Path[len(s.Path)-1] {
			return name
		}
		reference, defines := ".Values."+strings.Join(s.Path, "."), func(file string) bool { return strings.Contains("/"+file, "/templates/") }
		if terraform.MatchString(s.File) {
			reference, defines = "var."+s.Name(), terraform.MatchString
		}
		binding := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `["']?\s*,?\s*(["']?value["']?\s*)?[:=][^\n]*` + regexp.QuoteMeta(reference) + `([^\w.]|$)`)
		if f.anyText(defines, binding.MatchString) {
			return name
		}
	}
	return ""
}

// overridden reports whether the setting is the default of a Terraform variable that a .tfvars file beside it sets.
func (f *finder) overridden(s Setting) bool {
	if path.Ext(s.File) != ".tf" || s.Path[len(s.Path)-1] != "default" {
		return false
	}
	beside := func(file string) bool {
		return path.Dir(file) == path.Dir(s.File) && strings.Contains(file, ".tfvars") && terraform.MatchString(file)
	}
	return f.anyText(beside, func(text string) bool {
		return slices.ContainsFunc(read("", text), func(other Setting) bool { return other.Name() == s.Name() })
	})
}
