package traffic

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
)

// Draft is values that a model chose, already checked against the spec. It is data alone: it cannot
// add, remove or redirect a request.
type Draft struct {
	// Values is keyed by a request's endpoint.
	Values map[string]Values `json:"values"`
	// Repair is set when it is for a request that both sides refuse, and unset when it rewords one that works.
	Repair bool `json:"repair,omitempty"`
}

// Values is keyed by the sites of a recipe's blanks.
type Values map[string]json.RawMessage

// Trial returns a copy of a settled plan that holds the draft, in which only the operations that the
// draft concerns are left to validate. It is nil when there are none.
func (p *Plan) Trial(draft Draft) *Plan {
	trial := p.clone()
	trial.Repairs = maxRepairs
	for _, op := range trial.toValidate() {
		op.Proven = true
	}
	concerned := map[string]bool{}
	for i := range trial.Operations {
		op := &trial.Operations[i]
		request := p.requestFor(draft, *op)
		if op.Proven = draft.Values[request] == nil; !op.Proven {
			op.Problem, concerned[request] = nil, true
		}
	}
	for request := range concerned {
		for _, book := range []Book{trial.Base, trial.Head} {
			if index, ok := book.Recipes[request]; ok {
				fill(trial.Recipes[index], draft.Values[request])
			}
		}
	}
	if len(concerned) == 0 {
		return nil
	}
	return trial
}

// requestFor names the request of the operation that a draft may change, if any.
func (p *Plan) requestFor(draft Draft, op Operation) string {
	switch r := p.Recipes[op.Head]; {
	case draft.Repair && op.Problem != nil:
		return op.Problem.Refused
	case !draft.Repair && op.Sound && op.Base == op.Head && len(r.Tuning) == 0:
		return r.String()
	}
	return ""
}

func fill(r *request.Recipe, values Values) {
	for _, blank := range r.Blanks() {
		if value, ok := values[blank.Site]; ok {
			blank.Fill(value)
		}
	}
}

// Adopt reports whether a trial, settled with v, is the plan to go on with. An operation takes a repair
// only if its requests then work on every side, and is otherwise put back as it was. A rewording must
// work for all, with no repair.
func (p *Plan) Adopt(draft Draft, trial *Plan, v Validation) bool {
	helped, failed := false, !draft.Repair && len(v.Tunings) > 0
	for i := range trial.Operations {
		switch op := &trial.Operations[i]; {
		case op.Proven:
		case op.Sound:
			helped = true
		default:
			*op, failed = p.Operations[i], failed || !draft.Repair
		}
	}
	return helped && !failed
}

// Disturbing reports whether the requests may have left a side broken, or with other data than the other.
func (v Validation) Disturbing() bool {
	return slices.ContainsFunc(v.Operations, func(both Outcomes) bool {
		harmed := func(o *Outcome) bool {
			return o != nil && !o.Works && (o.Status == 0 || o.Status >= http.StatusInternalServerError)
		}
		return harmed(both.Base) || harmed(both.Head) || both.Base != nil && both.Head != nil && both.Base.Successes != both.Head.Successes
	})
}

// Refusals returns what the service said to each request that other values might mend.
func (p *Plan) Refusals() map[string]string {
	refusals := map[string]string{}
	for _, op := range p.Operations {
		if !op.Neighbour && op.Problem != nil && op.Problem.Refused != "" && refusals[op.Problem.Refused] == "" {
			refusals[op.Problem.Refused] = op.Problem.Message
		}
	}
	return refusals
}

// Filled lists the draft's requests that a trial of it holds.
func (d Draft) Filled(before *Plan) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Values)), func(request string) bool {
		return !slices.ContainsFunc(before.Operations, func(op Operation) bool { return before.requestFor(d, op) == request })
	})
}
