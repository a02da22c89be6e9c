package golang

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// calledByLibraries matches the methods that dependencies call through their own interfaces, so
// that any use of the type may run them.
var calledByLibraries = regexp.MustCompile(`^((Unm|M)arshal|Before|After|Gorm|Trace(Query|Batch))[A-Z]?\w*$|` +
	`^(String|Error|Unwrap|Is|As|Scan|Value|ServeHTTP|RoundTrip|Read|ReadFrom|Write|WriteTo|WriteHeader|Header|Flush|Hijack|` +
	`Len|Less|Swap|Push|Pop|TableName|Validate|Valid|Bind|Render|Format|Fire|Enabled|LogValue|Describe|Collect|IsZero|Visit\w+Response)$`)

// linkTypes connects each type to its fields, and each interface to its implementations.
func (p *program) linkTypes() {
	for _, o := range p.types {
		t := p.typeOf(o)
		for _, method := range o.methods {
			if calledByLibraries.MatchString(method.name) {
				p.b.Refer(o.whole, method.def)
			}
		}
		if memberList(o.typeExpr) == nil || t == nil || t.named != o {
			p.referToTypes(o.def, o.file, o.typeExpr)
			continue
		}
		for _, name := range t.under.order {
			p.linkMember(o, t.under.members[name])
		}
	}
	p.indexPromotedMethods()
	for _, o := range p.types {
		if o.typ != nil && o.typ.named == o && o.typ.under != nil && o.typ.under.abstract {
			p.linkImplementations(o.typ.under)
		}
	}
}

func (p *program) linkMember(owner, member *object) {
	p.b.Add(member.def)
	if member.kind == function {
		p.b.Offer(guessKey(owner.file, member.name), member.def)
		return
	}
	p.b.Refer(owner.whole, member.def)
	// Encoders see only exported and embedded fields. Code that uses the others names them.
	if token.IsExported(member.name) || slices.Contains(member.owner.embedded, member) {
		p.referToTypes(owner.whole, owner.file, member.typeExpr)
	}
}

func (p *program) referToTypes(from *graph.Def, f *file, expr ast.Expr) {
	r := resolver{program: p, file: f}
	r.expr(expr)
	for _, ref := range r.refs {
		p.b.Refer(from, ref.target)
	}
}

// indexPromotedMethods lists a struct under the methods of what it embeds, since it may satisfy an
// interface with those alone.
func (p *program) indexPromotedMethods() {
	for _, o := range p.types {
		if shape := o.typ.shape(); shape != nil && !shape.abstract {
			for _, embedded := range shape.embedded {
				if t := p.typeOf(embedded); t != nil && t.named != nil {
					for _, method := range t.named.methods {
						p.receivers[method.name] = append(p.receivers[method.name], o)
					}
				}
			}
		}
	}
}

// maxCandidates keeps matching linear when very many types have the same methods. Beyond it, the
// methods are matched by name and signature alone.
const maxCandidates = 100

func (p *program) linkImplementations(contract *typ) {
	var methods []*object
	for _, name := range contract.order {
		if o := contract.members[name]; o.kind == function {
			methods = append(methods, o)
		}
	}
	if len(methods) == 0 {
		return
	}
	rarest := slices.MinFunc(methods, func(a, b *object) int { return len(p.receivers[a.name]) - len(p.receivers[b.name]) })
	if len(p.receivers[rarest.name]) > maxCandidates {
		for _, method := range methods {
			p.linkBySignature(method)
		}
		return
	}
	for _, candidate := range p.receivers[rarest.name] {
		for i, found := range p.implementationIn(candidate.typ, methods) {
			if found != nil {
				methods[i].implementations = append(methods[i].implementations, found)
				p.b.Refer(methods[i].def, found.def)
			}
		}
	}
}

// implementationIn returns the type's method for each abstract one, or nothing if it lacks any. An
// entry is nil for a method that an embedded dependency may provide.
func (p *program) implementationIn(t *typ, methods []*object) (found []*object) {
	for _, method := range methods {
		o, outer := p.member(t, method.name, 0)
		if o == nil && outer == nil || o != nil && (o.kind != function || !compatible(o, method)) {
			return nil
		}
		found = append(found, o)
	}
	return found
}

func (p *program) linkBySignature(abstract *object) {
	if p.bySignature[abstract.name] == nil {
		p.bySignature[abstract.name] = map[string]*object{}
		for _, receiver := range p.receivers[abstract.name] {
			if method, _ := p.member(receiver.typ, abstract.name, 0); method != nil && method.kind == function {
				p.addToGroup(p.bySignature[abstract.name], method)
			}
		}
	}
	if signature(abstract) == vague {
		p.b.Guess(abstract.def, guessKey(abstract.file, abstract.name))
		return
	}
	for _, key := range []string{vague, signature(abstract)} {
		if group := p.bySignature[abstract.name][key]; group != nil {
			abstract.implementations = group.implementations
			p.b.Refer(abstract.def, group.def)
		}
	}
}

func (p *program) addToGroup(groups map[string]*object, method *object) {
	key := signature(method)
	if groups[key] == nil {
		groups[key] = &object{def: &graph.Def{}, details: &details{}}
	}
	groups[key].implementations = append(groups[key].implementations, method)
	p.b.Refer(groups[key].def, method.def)
}

func compatible(a, b *object) bool {
	if arity(a) != arity(b) {
		return false
	}
	first, second := signature(a), signature(b)
	return first == second || first == vague || second == vague
}

// vague is the signature of a method that names an alias or a type parameter, and so may match any.
const vague = "?"

func arity(method *object) [2]int {
	if t, ok := method.typeExpr.(*ast.FuncType); ok {
		return [2]int{t.Params.NumFields(), t.Results.NumFields()}
	}
	return [2]int{}
}

// signature spells out the program's own types that a method takes and returns.
func signature(method *object) string {
	var key strings.Builder
	ast.Inspect(method.typeExpr, func(node ast.Node) bool {
		if parameter, ok := node.(*ast.Field); ok {
			key.WriteString(strings.Repeat(ownTypes(method.file, parameter.Type)+",", max(1, len(parameter.Names))))
			return false
		}
		return true
	})
	if strings.Contains(key.String(), vague) {
		return vague
	}
	return key.String()
}

func ownTypes(f *file, expr ast.Expr) (names string) {
	ast.Inspect(expr, func(node ast.Node) bool {
		var o *object
		switch e := node.(type) {
		case *ast.SelectorExpr:
			if from := f.imports[baseName(e.X)]; from != nil && from.pkg != nil {
				o = from.pkg.scope[e.Sel.Name]
			}
		case *ast.Ident:
			if o = f.lookup(e.Name); o == nil && !basicTypes[e.Name] && e.Name != "any" {
				names += vague
			}
		default:
			return true
		}
		if o != nil && o.kind == typeName {
			if names += o.file.pkg.dir + "." + o.name; o.typ == nil || o.typ.named != o {
				names += vague
			}
		}
		return false
	})
	return names
}
