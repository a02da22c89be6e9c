package javascript

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// resolver finds the module that an import names.
type resolver struct {
	b       *graph.Builder
	modules map[string]*module
	// aliases holds, by folder, what its tsconfig.json and package.json declare.
	aliases map[string][]alias
	// packages holds the repository's own packages by name.
	packages map[string]workspace
	// installed holds the first part of the name of each dependency.
	installed map[string]bool
	found     map[[2]string]*module
}

// An alias rewrites a name that matches pattern. Both may hold one *.
type alias struct{ pattern, target string }

type workspace struct{ folder, main string }

func newResolver(b *graph.Builder, modules map[string]*module) *resolver {
	r := &resolver{b: b, modules: modules, aliases: map[string][]alias{}, packages: map[string]workspace{}, found: map[[2]string]*module{}}
	r.installed = map[string]bool{}
	for _, name := range b.Paths() {
		switch path.Base(name) {
		case "tsconfig.json", "jsconfig.json", "tsconfig.base.json":
			r.readTSConfig(name)
		case "package.json":
			r.readPackage(name)
		}
	}
	return r
}

// Each matches a string, which is kept, or something that tsconfig allows and JSON does not.
var (
	jsonComment = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|//[^\n]*|(?s:/\*.*?\*/)`)
	jsonComma   = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|,\s*([}\]])`)
)

func looseJSON(data []byte) []byte {
	return jsonComma.ReplaceAll(jsonComment.ReplaceAll(data, []byte("$1")), []byte("$1$2"))
}

type tsConfig struct {
	Extends string `json:"extends"`
	Options struct {
		BaseURL string              `json:"baseUrl"`
		Paths   map[string][]string `json:"paths"`
	} `json:"compilerOptions"`
}

func (r *resolver) readTSConfig(name string) {
	const maxExtends = 5
	folder := path.Dir(name)
	var paths map[string][]string
	var base, pathsFolder string
	for range maxExtends {
		var config tsConfig
		// A field of another shape is skipped, and the rest still serves.
		_ = json.Unmarshal(looseJSON(r.b.ReadFile(name)), &config)
		if paths == nil {
			paths, pathsFolder = config.Options.Paths, path.Dir(name)
		}
		if base == "" && config.Options.BaseURL != "" {
			base = locate(name, config.Options.BaseURL)
		}
		if !strings.HasPrefix(config.Extends, ".") {
			break
		}
		name = strings.TrimSuffix(locate(name, config.Extends), ".json") + ".json"
	}
	if base != "" {
		pathsFolder = base
	}
	// In reverse order, a longer pattern comes before the shorter one that it starts with.
	for _, pattern := range slices.Backward(slices.Sorted(maps.Keys(paths))) {
		for _, target := range paths[pattern] {
			r.aliases[folder] = append(r.aliases[folder], alias{pattern, path.Join(pathsFolder, target)})
		}
	}
	if base != "" {
		r.aliases[folder] = append(r.aliases[folder], alias{"*", path.Join(base, "*")})
	}
}

func (r *resolver) readPackage(name string) {
	var manifest struct {
		Name        string            `json:"name"`
		Main        string            `json:"main"`
		Imports     map[string]string `json:"imports"`
		Aliases     map[string]string `json:"_moduleAliases"`
		Runtime     map[string]string `json:"dependencies"`
		Development map[string]string `json:"devDependencies"`
	}
	// A field of another shape is skipped, and the rest still serves.
	_ = json.Unmarshal(r.b.ReadFile(name), &manifest)
	folder := path.Dir(name)
	for _, dependencies := range []map[string]string{manifest.Runtime, manifest.Development} {
		for dependency := range dependencies {
			first, _, _ := strings.Cut(dependency, "/")
			r.installed[first] = true
		}
	}
	if manifest.Name != "" && folder != "." {
		r.packages[manifest.Name] = workspace{folder, manifest.Main}
	}
	for _, pattern := range slices.Sorted(maps.Keys(manifest.Imports)) {
		r.aliases[folder] = append(r.aliases[folder], alias{pattern, path.Join(folder, manifest.Imports[pattern])})
	}
	for _, pattern := range slices.Sorted(maps.Keys(manifest.Aliases)) {
		target := path.Join(folder, manifest.Aliases[pattern])
		r.aliases[folder] = append(r.aliases[folder], alias{pattern, target}, alias{pattern + "/*", target + "/*"})
	}
}

func (r *resolver) resolve(from, name string) *module {
	key := [2]string{path.Dir(from), name}
	mod, known := r.found[key]
	if !known {
		mod = r.search(from, name)
		r.found[key] = mod
	}
	return mod
}

func (r *resolver) search(from, name string) *module {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "/") {
		return r.at(locate(from, name))
	}
	for folder := path.Dir(from); ; folder = path.Dir(folder) {
		for _, a := range r.aliases[folder] {
			if target, ok := a.apply(name); ok && r.at(target) != nil {
				return r.at(target)
			}
		}
		// Bundlers are told of these two outside any file that is read here.
		if strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/") {
			if mod := r.at(path.Join(folder, "src", name[2:])); mod != nil {
				return mod
			}
		}
		if folder == "." {
			return cmp.Or(r.inWorkspace(name), r.byFolder(from, name))
		}
	}
}

// byFolder reads a name such as "src/orders" or "@services/orders", which no dependency has, as a path.
// NODE_PATH, Babel and bundlers set these up outside any file that is read here.
func (r *resolver) byFolder(from, name string) *module {
	if first, _, nested := strings.Cut(name, "/"); !nested || r.installed[first] {
		return nil
	}
	name = strings.TrimLeft(name, "@~#$")
	for folder := path.Dir(from); ; folder = path.Dir(folder) {
		if mod := cmp.Or(r.at(path.Join(folder, name)), r.at(path.Join(folder, "src", name))); mod != nil || folder == "." {
			return mod
		}
	}
}

func (a alias) apply(name string) (string, bool) {
	before, after, wild := strings.Cut(a.pattern, "*")
	if !wild {
		return a.target, name == a.pattern
	}
	rest, starts := strings.CutPrefix(name, before)
	rest, ends := strings.CutSuffix(rest, after)
	return strings.Replace(a.target, "*", rest, 1), starts && ends
}

func (r *resolver) inWorkspace(name string) *module {
	for packageName := name; packageName != "."; packageName = path.Dir(packageName) {
		w, ok := r.packages[packageName]
		if !ok {
			continue
		}
		inside := name[len(packageName):]
		if inside == "" {
			inside = w.main
		}
		for _, candidate := range []string{path.Join(w.folder, inside), path.Join(w.folder, "src", inside), path.Join(w.folder, "src")} {
			if mod := r.at(candidate); mod != nil {
				return mod
			}
		}
	}
	return nil
}

// at tries a path as it is, with each extension, as a folder, and as the source of a built file.
func (r *resolver) at(name string) *module {
	if mod := r.modules[name]; mod != nil {
		return mod
	}
	stem := name
	if slices.Contains(extensions, path.Ext(name)) {
		stem = strings.TrimSuffix(name, path.Ext(name))
	}
	for _, candidate := range []string{stem, path.Join(name, "index")} {
		for _, ext := range extensions {
			if mod := r.modules[candidate+ext]; mod != nil {
				return mod
			}
		}
	}
	if before, after, built := strings.Cut("/"+name, "/dist/"); built {
		return r.at(strings.TrimPrefix(before+"/src/"+after, "/"))
	}
	return nil
}
