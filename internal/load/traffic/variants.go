package traffic

import (
	"net/http"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
)

// Beside each list's largest page, which is always planned, these bound the variants.
const (
	maxVariantsEach  = 6
	maxVariantsInAll = 40
)

// addVariants plans other ways to ask for an operation that both sides have.
func (p *planner) addVariants(op Operation, pick Pick) {
	if op.New || op.Neighbour || op.Problem != nil || p.plan.Recipes[op.Base].Method != http.MethodGet {
		return
	}
	taken := 0
	for _, variant := range request.Variants(p.base.catalog, p.head.catalog, p.plan.Recipes[op.Base], pick.Code) {
		if variant.Recorded {
			if p.recorded++; p.recorded > maxVariantsInAll {
				continue
			}
		} else if !variant.Always {
			if pick.Broad || taken == maxVariantsEach || p.touched == maxVariantsInAll {
				continue
			}
			taken, p.touched = taken+1, p.touched+1
		}
		candidate := Operation{Endpoint: op.Endpoint, Base: p.keep(variant.Recipe(p.plan.Recipes[op.Base], op.Base))}
		if candidate.Head = candidate.Base; op.Head != op.Base {
			candidate.Head = p.keep(variant.Recipe(p.plan.Recipes[op.Head], op.Head))
		}
		for _, setUp := range p.plan.Recipes[candidate.Base].SetUps() {
			p.include(p.base, setUp)
			p.include(p.head, setUp)
		}
		p.plan.Variants = append(p.plan.Variants, candidate)
	}
}

// admitVariants moves the variants that validation found to work to the end of Operations. outcomes
// follows Variants.
func (p *Plan) admitVariants(outcomes []Outcomes) {
	var waiting []Operation
	for i, op := range p.Variants {
		if op.Proven = true; outcomes[i].Base == nil {
			waiting = append(waiting, op)
		} else {
			op.Sound = outcomes[i].Head != nil && outcomes[i].Head.Works
			p.Operations = append(p.Operations, op)
		}
	}
	p.Variants = slices.Clip(waiting)
	for i := range p.Operations {
		if r := p.Recipes[p.Operations[i].Head]; r.Variant != nil {
			p.Operations[i].Variant = r.VariantName()
		}
	}
}
