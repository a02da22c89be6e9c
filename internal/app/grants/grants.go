// Package grants decides what a repository's commands get from the server: which of its
// environment variables, which secrets, and which hosts they may send load to.
package grants

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Grants is the operator's file. The zero value grants nothing.
type Grants struct {
	// Environment names further variables of the server that every command gets.
	Environment []string `yaml:"environment"`
	// Repositories is keyed by OWNER/NAME or OWNER/*.
	Repositories map[string]Grant `yaml:"repositories"`
}

// Grant is what one repository gets.
type Grant struct {
	Secrets map[string]Value `yaml:"secrets"`
	Build   map[string]Value `yaml:"build"`
	Targets []string         `yaml:"targets"`
	// Submodules names repositories of the same owner that a commit may have as submodules, besides
	// those that its target branch has.
	Submodules []string `yaml:"submodules"`
	// PublicLogs shows a run's whole page to anyone with its link, on a public repository too.
	PublicLogs bool `yaml:"public_logs"`
}

// Value is a scalar as it is written: 0070 is not the number 56.
type Value string

// UnmarshalYAML implements yaml.Unmarshaler.
func (v *Value) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: put the value in quotes", node.Line)
	}
	*v = Value(node.Value)
	return nil
}

// quotedValue is how the parser's messages show a value, which may be a secret.
var quotedValue = regexp.MustCompile(" `[^`]*`")

func decode(data []byte) (g Grants, err error) {
	if data, err = textfile.Decode(data); err != nil {
		return g, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&g); err != nil && !errors.Is(err, io.EOF) {
		return g, errors.New(quotedValue.ReplaceAllString(err.Error(), ""))
	}
	return g, nil
}

var (
	repositoryKey = regexp.MustCompile(`^[\w.-]+/([\w.-]+|\*)$`)
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	hostPattern   = regexp.MustCompile(`^([\w*-]+(\.[\w*-]+)*|\[[0-9a-fA-F:]+\])(:\d+)?$`)
)

// Load reads the file, filling in each ${NAME} from the server's environment.
func Load(file string, lookup func(string) (string, bool)) (Grants, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Grants{}, err
	}
	g, err := decode(data)
	if err != nil {
		return Grants{}, fmt.Errorf("%s: %w", file, err)
	}
	for _, name := range g.Environment {
		if !variableName.MatchString(name) || strings.HasPrefix(name, "LOADGATE_") {
			return Grants{}, fmt.Errorf("%s: environment: list names only, and none of the server's own LOADGATE_ variables", file)
		}
	}
	for key, grant := range g.Repositories {
		if err := grant.prepare(key, lookup); err != nil {
			return Grants{}, fmt.Errorf("%s: repositories: %s: %w", file, key, err)
		}
	}
	return g, nil
}

func (g Grant) prepare(key string, lookup func(string) (string, bool)) error {
	if !repositoryKey.MatchString(key) {
		return errors.New("write the repository as OWNER/NAME or OWNER/*")
	}
	for _, values := range []map[string]Value{g.Secrets, g.Build} {
		for name, value := range values {
			if !variableName.MatchString(name) {
				return fmt.Errorf("%q is not a variable's name", name)
			}
			expanded, err := config.Expand(string(value), lookup)
			if unset, ok := errors.AsType[*config.UnsetError](err); ok {
				return fmt.Errorf("%s: %s is not in the server's environment", name, unset.Names[0])
			}
			values[name] = Value(expanded)
		}
	}
	for _, name := range g.Submodules {
		if !repositoryKey.MatchString(name) {
			return errors.New("submodules: write each repository as OWNER/NAME or OWNER/*")
		}
	}
	for _, host := range g.Targets {
		if !hostPattern.MatchString(host) {
			return errors.New("targets: list hosts such as *.preview.example.com or staging.internal:8080, with no scheme or path")
		}
	}
	return nil
}

// For returns what a pull request to the repository gets: its owner's grant and its own together.
// A fork gets nothing secret. Build is nil without a `build` grant.
func (g Grants) For(repository string, fork bool) Grant {
	merged := Grant{Secrets: map[string]Value{}}
	owner, _, _ := strings.Cut(repository, "/")
	for _, wanted := range []string{owner + "/*", repository} {
		for key, grant := range g.Repositories {
			if !strings.EqualFold(key, wanted) {
				continue
			}
			merged.Targets = append(merged.Targets, grant.Targets...)
			merged.PublicLogs = merged.PublicLogs || grant.PublicLogs
			if fork {
				continue
			}
			merged.Submodules = append(merged.Submodules, grant.Submodules...)
			maps.Copy(merged.Secrets, grant.Secrets)
			if merged.Build == nil && grant.Build != nil {
				merged.Build = map[string]Value{}
			}
			maps.Copy(merged.Build, grant.Build)
		}
	}
	return merged
}

// Secret looks up a ${NAME} of the repository's config.
func (g Grant) Secret(name string) (string, bool) {
	value, ok := g.Secrets[name]
	return string(value), ok
}

// BuildEnviron returns the NAME=value entries that the build alone gets.
func (g Grant) BuildEnviron() []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(g.Build)) {
		entries = append(entries, name+"="+string(g.Build[name]))
	}
	return entries
}

// AllowsSubmodule reports whether the repository OWNER/NAME is among the granted submodules.
func (g Grant) AllowsSubmodule(repository string) bool {
	return slices.ContainsFunc(g.Submodules, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(repository))
		return matched
	})
}

// AllowsTarget reports whether HOST or HOST:PORT may get load. A * stays within one label of the
// name, and an entry with no port allows any.
func (g Grant) AllowsTarget(address string) bool {
	host, port := splitAddress(address)
	return host != "" && slices.ContainsFunc(g.Targets, func(target string) bool {
		pattern, onlyPort := splitAddress(target)
		matched, _ := path.Match(pattern, host)
		return matched && (onlyPort == "" || onlyPort == port)
	})
}

// splitAddress returns the host with slashes between its labels, where path.Match stops a *.
func splitAddress(address string) (labels, port string) {
	u := url.URL{Host: strings.ToLower(address)}
	return strings.ReplaceAll(strings.TrimSuffix(u.Hostname(), "."), ".", "/"), u.Port()
}
