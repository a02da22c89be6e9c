package traffic

import (
	"cmp"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

type planner struct {
	plan       *Plan
	in         Input
	base, head side
	made       map[madeKey]int
	// size is that of the recipes' JSON.
	size int
	// touched counts the variants that were planned for what the change touches, and recorded the mixes that clients sent.
	touched, recorded int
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
	limits := request.Limits{Allow: in.Allow, Offline: in.Offline}
	learnt := in.learnt()
	p.base = side{request.NewCatalog(cmp.Or(in.Base, in.Head), in.Policy, limits, learnt), &plan.Base}
	p.head = side{p.base.catalog, &plan.Head}
	if in.Head != nil && in.Base != nil && in.Head != in.Base {
		p.head.catalog = request.NewCatalog(in.Head, in.Policy, limits, learnt)
	}
	for _, s := range []side{p.base, p.head} {
		*s.book = Book{Recipes: map[string]int{}, Security: map[string][]request.Scheme{}, TokenPath: s.catalog.TokenPath()}
	}
	plan.AuthRemedy = authRemedy(p.head.catalog, in.Policy.Auth)
	return p
}

func (in Input) learnt() request.Learnt {
	learnt := request.Learnt{Routes: in.Routes, Bodies: in.Bodies, Code: map[string]request.Code{}}
	known := slices.Clone(in.Routes)
	for _, pick := range in.Picks {
		learnt.Code[pick.sent().Key()] = pick.Code
		known = append(known, pick.Endpoint)
	}
	for _, op := range slices.Concat(in.Base.All(), in.Head.All()) {
		known = append(known, op.Endpoint)
	}
	learnt.Recorded = recorded.ByEndpoint(in.Recorded, known)
	return learnt
}

// sent is the pick's endpoint with the method that is used for it.
func (p Pick) sent() endpoint.Endpoint {
	if p.Method == endpoint.Any {
		p.Method = "GET"
	}
	return p.Endpoint
}

func (p *planner) add(pick Pick) {
	sent := pick.sent()
	leaveOut := func(hazard, remedy string) {
		if !pick.Neighbour {
			p.plan.LeftOut = append(p.plan.LeftOut, LeftOut{Endpoint: pick.Endpoint, Hazard: hazard, Reason: hazard + "; " + remedy})
		}
	}
	switch onBase, onHead := p.hazards(pick, sent); {
	case !p.in.Allow(sent.Method):
		leaveOut("it would change a deployed target", "add "+sent.Method+" to target.methods to test it")
	case onBase != "" || onHead != "" && (pick.New || pick.Neighbour):
		leaveOut(cmp.Or(onHead, onBase), "name it under endpoints.always to test it")
	case onHead != "":
		// Otherwise a pull request could take an endpoint out of its own gate by rewording the spec.
		op := p.operation(pick, sent)
		op.Problem = newHazard(pick.Endpoint, onHead)
		p.plan.Operations = append(p.plan.Operations, op)
	default:
		op := p.operation(pick, sent)
		p.plan.Operations = append(p.plan.Operations, op)
		p.addVariants(op, pick)
	}
}

func (p *planner) operation(pick Pick, sent endpoint.Endpoint) Operation {
	op := Operation{Endpoint: pick.Endpoint, New: pick.New, Neighbour: pick.Neighbour, Broad: pick.Broad && !pick.Requested, Base: absent}
	if !pick.New {
		op.Base = p.include(p.base, sent)
	}
	op.Head = p.include(p.head, sent)
	if !pick.New {
		request.VaryAlike(p.plan.Recipes[op.Base], p.plan.Recipes[op.Head])
	}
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

// hazards says what harm the pick would do by each side's spec, unless the user has asked for it.
func (p *planner) hazards(pick Pick, sent endpoint.Endpoint) (onBase, onHead string) {
	if pick.Requested || p.in.Policy.RequestFor(sent).Function != "" {
		return "", ""
	}
	return p.base.catalog.Hazard(sent), p.head.catalog.Hazard(sent)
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
		p.made[key] = p.keep(catalog.Recipe(e))
	}
	return p.made[key]
}

// keep adds a recipe to the plan, and returns its index.
func (p *planner) keep(r *request.Recipe) int {
	p.size += len(mustJSON(*r))
	p.plan.Recipes = append(p.plan.Recipes, r)
	return len(p.plan.Recipes) - 1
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
			return !ok || !p.head.catalog.MaySetUp(setUp)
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
