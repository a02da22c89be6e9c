package traffic

import (
	"cmp"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

type planner struct {
	plan       *Plan
	in         Input
	base, head side
	made       map[madeKey]int
}

type side struct {
	catalog *request.Catalog
	book    *Book
}

type madeKey struct {
	catalog  *request.Catalog
	endpoint endpoint.Endpoint
}

func newPlanner(in Input) *planner {
	if in.Allow == nil {
		in.Allow = func(string) bool { return true }
	}
	plan := &Plan{Operations: []Operation{}, Recipes: []*request.Recipe{}, Functions: in.Functions, TimeoutMS: cmp.Or(in.Policy.Load.Timeout, defaultTimeout).Milliseconds()}
	p := &planner{plan: plan, in: in, made: map[madeKey]int{}}
	p.base = side{request.NewCatalog(cmp.Or(in.Base, in.Head), in.Policy, in.Allow), &plan.Base}
	p.head = side{p.base.catalog, &plan.Head}
	if in.Head != nil && in.Base != nil && in.Head != in.Base {
		p.head.catalog = request.NewCatalog(in.Head, in.Policy, in.Allow)
	}
	for _, s := range []side{p.base, p.head} {
		*s.book = Book{Recipes: map[string]int{}, Security: map[string][]request.Scheme{}, TokenPath: s.catalog.TokenPath()}
	}
	plan.AuthRemedy = authRemedy(p.head.catalog, in.Policy.Auth)
	return p
}

func (p *planner) add(pick Pick) {
	sent := pick.Endpoint
	if sent.Method == endpoint.Any {
		sent.Method = "GET"
	}
	if hazard, remedy := p.hazard(pick, sent); hazard != "" {
		p.plan.LeftOut = append(p.plan.LeftOut, LeftOut{Endpoint: pick.Endpoint, Hazard: hazard, Reason: hazard + "; " + remedy})
		return
	}
	p.plan.Operations = append(p.plan.Operations, p.operation(pick, sent))
}

func (p *planner) operation(pick Pick, sent endpoint.Endpoint) Operation {
	op := Operation{Endpoint: pick.Endpoint, New: pick.New, Base: absent}
	if !pick.New {
		op.Base = p.include(p.base, sent)
	}
	op.Head = p.include(p.head, sent)
	if op.Problem = unfilled(p.plan.Recipes[op.Head]); op.Problem != nil && !pick.New {
		// Base's way to an id still shows what head does with it.
		if op.Problem = unfilled(p.plan.Recipes[op.Base]); op.Problem == nil {
			op.Head = op.Base
			for _, setUp := range p.plan.Recipes[op.Base].SetUps() {
				p.include(p.head, setUp)
			}
		} else {
			op.Problem.OnBase = true
		}
	}
	return op
}

func (p *planner) hazard(pick Pick, sent endpoint.Endpoint) (hazard, remedy string) {
	if !p.in.Allow(sent.Method) {
		return "it would change a deployed target", "add " + sent.Method + " to target.methods to test it"
	}
	if pick.Requested || p.in.Policy.RequestFor(sent).Function != "" {
		return "", ""
	}
	return cmp.Or(p.head.catalog.Hazard(sent), p.base.catalog.Hazard(sent)), "name it under endpoints.always to test it"
}

// include adds an endpoint's recipe to a side's book, with the recipes that it needs in turn.
func (p *planner) include(s side, e endpoint.Endpoint) int {
	if index, ok := s.book.Recipes[e.String()]; ok {
		return index
	}
	index := p.make(p.catalogFor(s, e), e)
	r := p.plan.Recipes[index]
	s.book.Recipes[e.String()] = index
	s.book.Security[r.String()] = s.catalog.Security(e)
	for _, setUp := range r.SetUps() {
		p.include(s, setUp)
	}
	return index
}

func (p *planner) make(catalog *request.Catalog, e endpoint.Endpoint) int {
	if op, ok := catalog.Operation(e); ok {
		e = op.Endpoint
	}
	key := madeKey{catalog, e}
	if _, ok := p.made[key]; !ok {
		p.made[key] = len(p.plan.Recipes)
		p.plan.Recipes = append(p.plan.Recipes, catalog.Recipe(e))
	}
	return p.made[key]
}

// catalogFor gives each side its own spec, but one recipe to both wherever that fits both.
func (p *planner) catalogFor(s side, e endpoint.Endpoint) *request.Catalog {
	onBase, inBase := p.base.catalog.Operation(e)
	onHead, inHead := p.head.catalog.Operation(e)
	switch {
	case !inBase && inHead:
		return p.head.catalog
	case !inHead || s == p.base:
		return p.base.catalog
	case p.base.catalog != p.head.catalog && request.SameRequest(onBase, onHead):
		lacking := slices.ContainsFunc(p.plan.Recipes[p.make(p.base.catalog, e)].SetUps(), func(setUp endpoint.Endpoint) bool {
			_, ok := p.head.catalog.Operation(setUp)
			return !ok
		})
		if !lacking {
			return p.base.catalog
		}
	}
	return p.head.catalog
}

func (p *planner) addLogin(e endpoint.Endpoint) {
	for _, s := range []side{p.base, p.head} {
		p.include(s, e)
		s.book.Login = e.String()
	}
}

// addWhoAmI lets the runtime learn which account it must keep its writes away from.
func (p *planner) addWhoAmI() {
	needed := false
	for _, r := range p.plan.Recipes {
		r.Walk(func(node *values.Node) { needed = needed || node.Reference != nil && node.Reference.Account })
	}
	for _, s := range []side{p.base, p.head} {
		if e, ok := s.catalog.WhoAmI(); ok && needed {
			p.include(s, e)
			s.book.WhoAmI = e.String()
		}
	}
}
