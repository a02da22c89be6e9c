package golang

import (
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

var moduleLine = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)

func declare(b *graph.Builder, sources []*source) *program {
	p := &program{
		b: b, importable: map[string]*pkg{}, external: map[string]*typ{},
		receivers: map[string][]*object{}, bySignature: map[string]map[string]*object{}, gatewayMethods: map[*object]bool{},
	}
	modules := map[string]string{}
	for _, name := range b.Paths() {
		if path.Base(name) == "go.mod" {
			if match := moduleLine.FindSubmatch(b.ReadFile(name)); match != nil {
				modules[path.Dir(name)] = string(match[1])
			}
		}
	}
	packages := map[[2]string]*pkg{}
	files := make([]*file, len(sources))
	for i, s := range sources {
		key := [2]string{path.Dir(s.path), s.syntax.Name.Name}
		if packages[key] == nil {
			packages[key] = &pkg{dir: key[0], name: key[1], scope: map[string]*object{}, loading: &graph.Def{}}
			if key[1] != "main" {
				p.importable[importPath(modules, key[0])] = packages[key]
			}
		}
		files[i] = &file{source: s, pkg: packages[key], imports: map[string]*object{}}
		b.Loads(packages[key].loading, s.path)
	}
	for _, f := range files {
		p.declareImports(f, modules)
		p.declareGlobals(f)
	}
	for _, f := range files {
		for _, decl := range f.syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				p.declareFunction(f, fn)
			}
		}
	}
	return p
}

func importPath(modules map[string]string, dir string) string {
	for root := dir; ; root = path.Dir(root) {
		if module, found := modules[root]; found {
			if root == "." {
				return path.Join(module, dir)
			}
			return module + dir[len(root):]
		}
		if root == "." {
			return dir
		}
	}
}

var (
	majorVersion = regexp.MustCompile(`[/.]v\d+$`)
	goAffix      = regexp.MustCompile(`^go-|[-.]go$`)
)

func (p *program) declareImports(f *file, modules map[string]string) {
	for _, spec := range f.syntax.Imports {
		full, _ := strconv.Unquote(spec.Path.Value)
		target := p.importable[full]
		for rest := full; len(modules) == 0 && target == nil && strings.Contains(rest, "/") && !isStandard(full); {
			_, rest, _ = strings.Cut(rest, "/")
			target = p.importable[rest]
		}
		o := &object{kind: imported, details: &details{path: full, pkg: target}}
		if target != nil {
			o.name = target.name
			p.b.Load(f.pkg.loading, target.loading)
		} else {
			for _, module := range modules {
				o.missing = o.missing || strings.HasPrefix(full, module+"/")
			}
			o.framework = unsupported.FindString(full)
			o.path = majorVersion.ReplaceAllString(full, "")
			o.name = goAffix.ReplaceAllString(path.Base(o.path), "")
		}
		if spec.Name != nil {
			o.name = spec.Name.Name
		}
		o.def = f.define(o.name, spanOf(spec.Path))
		p.b.Add(o.def)
		switch {
		case o.name == "." && target != nil:
			f.dotImports = append(f.dotImports, target)
		case o.name == "_" || o.name == ".":
			o.def.Name = "import " + full
			if full != "embed" {
				p.b.Load(f.pkg.loading, o.def)
			}
		default:
			o.def.Kind, f.imports[o.name] = graph.Import, o
		}
	}
}

func isStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

func (p *program) declareGlobals(f *file) {
	for _, decl := range f.syntax.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		var repeated *ast.ValueSpec
		for index, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				p.declareType(f, spec)
			case *ast.ValueSpec:
				if spec.Values != nil || group.Tok != token.CONST || repeated == nil {
					repeated = spec
				}
				p.declareValues(f, group, spec, repeated, index)
			}
		}
	}
}

// declareValues takes repeated, the spec whose expressions a constant without any repeats.
func (p *program) declareValues(f *file, group *ast.GenDecl, spec, repeated *ast.ValueSpec, index int) {
	def := f.define(spec.Names[0].Name, spanOf(spec))
	if text := string(f.slice(spanOf(repeated))); group.Tok == token.CONST && (repeated != spec || strings.Contains(text, "iota")) {
		def.Hash = mix(def.Hash+f.define("", spanOf(repeated)).Hash, strconv.Itoa(index))
	}
	for _, pattern := range embedPatterns(group.Doc, spec.Doc) {
		def.Strings, def.Hash = append(def.Strings, pattern), mix(def.Hash, pattern)
	}
	var decl *declaration
	for i, name := range spec.Names {
		o := &object{kind: variable, name: name.Name, file: f, def: def, typeExpr: repeated.Type, details: &details{}}
		if len(spec.Values) > 0 && (i == 0 || len(spec.Values) == len(spec.Names)) {
			o.value = spec.Values[i]
		}
		if decl == nil {
			decl = p.addDeclaration(o, spec)
		}
		o.decl = decl
		// `var _ Store = (*db)(nil)` only asks the compiler a question.
		if name.Name == "_" && spec.Type == nil {
			p.b.Load(f.pkg.loading, def)
		}
		p.enter(f.pkg, o)
	}
}

func embedPatterns(docs ...*ast.CommentGroup) (patterns []string) {
	for _, doc := range docs {
		if doc == nil {
			continue
		}
		for _, comment := range doc.List {
			if rest, found := strings.CutPrefix(comment.Text, "//go:embed "); found {
				patterns = append(patterns, strings.Fields(strings.ReplaceAll(rest, `"`, ""))...)
			}
		}
	}
	return patterns
}

func (p *program) declareFunction(f *file, fn *ast.FuncDecl) {
	o := &object{kind: function, name: fn.Name.Name, file: f, typeExpr: fn.Type, details: &details{}}
	o.def = f.define(o.name, spanOf(fn))
	p.addDeclaration(o, fn)
	switch {
	case fn.Recv != nil && len(fn.Recv.List) > 0:
		receiver := baseName(fn.Recv.List[0].Type)
		o.def.Name = receiver + "." + o.name
		p.b.Offer(guessKey(f, o.name), o.def)
		if owner := f.pkg.scope[receiver]; owner != nil && owner.kind == typeName {
			owner.methods = append(owner.methods, o)
			p.receivers[o.name] = append(p.receivers[o.name], owner)
		}
	case o.name == "init":
		p.b.Load(f.pkg.loading, o.def)
	default:
		p.enter(f.pkg, o)
	}
}

func (p *program) addDeclaration(o *object, node ast.Node) *declaration {
	o.decl = &declaration{object: o, node: node}
	p.declarations = append(p.declarations, o.decl)
	p.b.Add(o.def)
	return o.decl
}

// enter lets the first of several declarations of a name, each for its own platform, stand for all.
func (p *program) enter(in *pkg, o *object) {
	switch first := in.scope[o.name]; {
	case o.name == "_":
	case first == nil:
		in.scope[o.name] = o
	case o.name != "main":
		p.b.Refer(first.def, o.def)
		p.b.Refer(first.whole, o.whole)
	}
}
