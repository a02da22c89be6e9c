package traffic

import (
	"maps"
	"net/http"
	"slices"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// maxRepairs is small because each validation searches many repairs; the next confirms them.
const maxRepairs = 2

// Validation is what one user saw on each side. It round-trips through JSON.
type Validation struct {
	// Operations follows Plan.Operations, then Plan.Creators, then Plan.Variants.
	Operations []Outcomes `json:"operations"`
	// Tunings holds the repairs that the plan lacks, by recipe.
	Tunings map[int]request.Tuning `json:"tunings,omitempty"`
	// Choices holds the other tunings that the plan lacks, which need no validation to confirm them.
	Choices map[int]request.Tuning `json:"choices,omitempty"`
	// TokenStyles is set, for base and head, when a token must be sent another way.
	TokenStyles []int `json:"tokenStyles,omitempty"`
	// CreatedOnBase and CreatedOnHead are for Book.Created.
	CreatedOnBase []string `json:"createdOnBase,omitempty"`
	CreatedOnHead []string `json:"createdOnHead,omitempty"`
	// StallingBase and StallingHead are for Book.Stalling.
	StallingBase []int `json:"stallingBase,omitempty"`
	StallingHead []int `json:"stallingHead,omitempty"`
	// Repairs is how often the plan had been repaired.
	Repairs int `json:"repairs"`
}

// Outcomes holds an operation's outcome on each side where it was tried.
type Outcomes struct {
	Base *Outcome `json:"base,omitempty"`
	Head *Outcome `json:"head,omitempty"`
	// Untried says why it never had its turn, and ByHead that head is to blame.
	Untried string `json:"untried,omitempty"`
	ByHead  bool   `json:"byHead,omitempty"`
}

// Outcome is how an operation's best request fared on one side.
type Outcome struct {
	// Works is set when the request succeeds and can be repeated, if not every time.
	Works     bool `json:"works,omitempty"`
	Successes int  `json:"successes,omitempty"`
	// The rest describes the failure of one that does not work.
	Status  int    `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	// Unsent is set when no request could be made, and SetUp names the set-up request to blame.
	Unsent bool   `json:"unsent,omitempty"`
	SetUp  string `json:"setUp,omitempty"`
	// Stalls is set when the side then stopped answering.
	Stalls bool `json:"stalls,omitempty"`
	// Endless is set when the reply began, and did not end in time.
	Endless bool `json:"endless,omitempty"`
	// Login is set when it is the login that failed.
	Login bool `json:"login,omitempty"`
	// Fields are the values that the reply names, such as body.email.
	Fields []string `json:"fields,omitempty"`
}

// newValidation holds the outcomes, and what the validated copy of a plan has that the plan lacks.
func newValidation(plan, validated *Plan, outcomes []Outcomes) Validation {
	v := Validation{
		Operations: outcomes, Tunings: map[int]request.Tuning{}, Choices: map[int]request.Tuning{}, Repairs: plan.Repairs,
		CreatedOnBase: validated.Base.Created[len(plan.Base.Created):], StallingBase: validated.Base.Stalling,
		CreatedOnHead: validated.Head.Created[len(plan.Head.Created):], StallingHead: validated.Head.Stalling,
	}
	for i, r := range validated.Recipes {
		switch before := plan.Recipes[i].Tuning; {
		case maps.Equal(r.Tuning, before):
		case r.Variant != nil || r.Tuning.SameRepairs(before):
			v.Choices[i] = r.Tuning
		default:
			v.Tunings[i] = r.Tuning
		}
	}
	if validated.Base.TokenStyle != plan.Base.TokenStyle || validated.Head.TokenStyle != plan.Head.TokenStyle {
		v.TokenStyles = []int{validated.Base.TokenStyle, validated.Head.TokenStyle}
	}
	return v
}

// Repairable reports whether Repair would change the plan's requests, and may still be tried.
func (v Validation) Repairable() bool {
	return v.Repairs < maxRepairs && len(v.Tunings)+len(v.TokenStyles) > 0
}

// Repair takes the repairs that a validation found. Operations that none helped get their Problem
// now, and the next validation tries only those that were repaired.
func (p *Plan) Repair(v Validation) {
	p.Settle(v)
	for _, op := range p.toValidate() {
		_, onBase := v.Tunings[op.Base]
		_, onHead := v.Tunings[op.Head]
		op.Proven = op.Problem == nil && !onBase && !onHead
	}
	p.Repairs++
}

// Settle takes a last validation, and sets Problem on what cannot be exercised. Write the plan
// again afterwards.
func (p *Plan) Settle(v Validation) {
	for _, tunings := range []map[int]request.Tuning{v.Tunings, v.Choices} {
		for index, tuning := range tunings {
			p.Recipes[index].Tuning = tuning
		}
	}
	p.Base.Stalling, p.Head.Stalling = v.StallingBase, v.StallingHead
	p.Base.Created = append(p.Base.Created, v.CreatedOnBase...)
	p.Head.Created = append(p.Head.Created, v.CreatedOnHead...)
	if len(v.TokenStyles) == 2 {
		p.Base.TokenStyle, p.Head.TokenStyle = v.TokenStyles[0], v.TokenStyles[1]
	}
	all := p.toValidate()
	judged := len(all) - len(p.Variants)
	for i, outcomes := range v.Operations[:judged] {
		if op := all[i]; op.Problem == nil {
			op.Problem = p.problem(op, outcomes)
			// A proven operation has no outcomes, and keeps what the earlier validation found.
			if base, head := outcomes.Base, outcomes.Head; base != nil && head != nil {
				op.HeadOnly = head.Works && base.Successes == 0
			}
			if outcomes.Head != nil {
				op.Sound = outcomes.Head.Works && (outcomes.Base == nil || outcomes.Base.Works)
			}
			op.Sound = op.Sound && op.Problem == nil
			p.noteRefusal(&p.Base, op.Base, outcomes.Base)
			p.noteRefusal(&p.Head, op.Head, outcomes.Head)
		}
	}
	p.admitVariants(v.Operations[judged:])
}

// LeaveOutStreams moves the operations that turned out to be streams to LeftOut, and returns them. It
// changes the indexes of the rest, so call it before any is in use.
func (p *Plan) LeaveOutStreams() []LeftOut {
	const hazard = "it is a stream: its reply does not end"
	known := len(p.LeftOut)
	p.Operations = slices.DeleteFunc(p.Operations, func(op Operation) bool {
		isStream := op.Problem != nil && op.Problem.Stream
		if isStream && !op.Neighbour {
			p.LeftOut = append(p.LeftOut, LeftOut{Endpoint: op.Endpoint, Hazard: hazard, Reason: hazard})
		}
		return isStream
	})
	return p.LeftOut[known:]
}

// Reopen readies a settled plan for a validation on a database that has since been filled, and reports
// whether there is anything to try. That is what rows may mend, and the reads, since rows decide what they
// should ask for and may make one stall a side. A few rows can only show that a filter hides them.
func (p *Plan) Reopen(fewRows bool) bool {
	for i := range p.Creators {
		p.Creators[i].Proven = true
	}
	for i := range p.Variants {
		p.Variants[i].Proven = false
	}
	for i := range p.Operations {
		op := &p.Operations[i]
		if op.Problem == nil {
			// A read with no parameter has nothing to choose.
			r := p.Recipes[op.Head]
			mayHideRows := slices.ContainsFunc(r.Parameters, func(p request.Parameter) bool { return p.Need == values.Usual })
			op.Proven, op.Searched = fewRows && !mayHideRows || !r.Safe() || op.Broad && len(r.Parameters) == 0, false
		} else if op.Proven = op.Problem.Final; !op.Proven {
			op.Problem, op.Searched, op.Retried = nil, op.Retried && !fewRows, true
		}
	}
	reopened := slices.ContainsFunc(p.toValidate(), func(op *Operation) bool { return !op.Proven })
	if reopened {
		p.Repairs = 0
	}
	return reopened
}

func (p *Plan) noteRefusal(book *Book, index int, outcome *Outcome) {
	if outcome == nil || outcome.Status != http.StatusUnauthorized && outcome.Status != http.StatusForbidden {
		return
	}
	if name := p.Recipes[index].String(); !slices.Contains(book.Refused, name) {
		book.Refused = append(book.Refused, name)
	}
}
