package traffic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	validationScript = "validate.js"
	resultMark       = "loadgate-validation "
	// maxRepairs is small because each validation searches many repairs; the next confirms them.
	maxRepairs = 2
)

// Validation is what one user saw on each side. It round-trips through JSON.
type Validation struct {
	// Operations follows Plan.Operations, and then Plan.Creators.
	Operations []Outcomes `json:"operations"`
	// Tunings holds the repairs that the plan lacks, by recipe.
	Tunings map[int]request.Tuning `json:"tunings,omitempty"`
	// TokenStyles is set, for base and head, when a token must be sent another way.
	TokenStyles []int `json:"tokenStyles,omitempty"`
	// CreatedOnBase and CreatedOnHead are for Book.Created.
	CreatedOnBase []string `json:"createdOnBase,omitempty"`
	CreatedOnHead []string `json:"createdOnHead,omitempty"`
	// Repairs is how often the plan had been repaired.
	Repairs int `json:"repairs"`
}

// Outcomes holds an operation's outcome on each side where it was tried.
type Outcomes struct {
	Base *Outcome `json:"base,omitempty"`
	Head *Outcome `json:"head,omitempty"`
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
	// Login is set when it is the login that failed.
	Login bool `json:"login,omitempty"`
	// Fields are the values that the reply names, such as body.email.
	Fields []string `json:"fields,omitempty"`
}

// Validate tries every operation with one user on each side, and searches for repairs to those
// that fail. It writes the plan to dir, and leaves the plan itself unchanged.
func (p *Plan) Validate(ctx context.Context, program k6.Program, dir string, env []string, seed uint32) (Validation, error) {
	if err := errors.Join(p.Write(dir), p.write(dir, validationScript, p.script(validationFiles))); err != nil {
		return Validation{}, err
	}
	var output bytes.Buffer
	env = append(slices.Clone(env), "LOADGATE_SEED="+strconv.FormatUint(uint64(seed), 10))
	if err := program.Run(ctx, k6.Job{Dir: dir, Script: validationScript, Env: env, Stdout: &output}); err != nil {
		return Validation{}, fmt.Errorf("validating the traffic: %w", err)
	}
	return p.readValidation(output.Bytes())
}

func (p *Plan) readValidation(output []byte) (Validation, error) {
	var result struct {
		Operations    []Outcomes       `json:"operations"`
		Tunings       []request.Tuning `json:"tunings"`
		TokenStyles   []int            `json:"tokenStyles"`
		CreatedOnBase []string         `json:"createdOnBase"`
		CreatedOnHead []string         `json:"createdOnHead"`
		Error         string           `json:"error"`
	}
	at := bytes.LastIndex(append([]byte("\n"), output...), []byte("\n"+resultMark))
	if at < 0 {
		return Validation{}, errors.New("k6 ended before it had validated the traffic")
	}
	if err := json.NewDecoder(bytes.NewReader(output[at+len(resultMark):])).Decode(&result); err != nil {
		return Validation{}, fmt.Errorf("reading k6's validation of the traffic: %w", err)
	}
	redactor := redact.New()
	if len(result.Operations) != len(p.toValidate()) || len(result.Tunings) != len(p.Recipes) {
		return Validation{}, fmt.Errorf("validating the traffic: %s", redactor.String(result.Error))
	}
	v := Validation{Operations: result.Operations, Tunings: map[int]request.Tuning{}, Repairs: p.Repairs}
	v.CreatedOnBase, v.CreatedOnHead = result.CreatedOnBase, result.CreatedOnHead
	for i, tuning := range result.Tunings {
		if !maps.Equal(tuning, p.Recipes[i].Tuning) {
			v.Tunings[i] = tuning
		}
	}
	if !slices.Equal(result.TokenStyles, []int{p.Base.TokenStyle, p.Head.TokenStyle}) {
		v.TokenStyles = result.TokenStyles
	}
	for _, both := range v.Operations {
		for _, outcome := range []*Outcome{both.Base, both.Head} {
			if outcome != nil {
				outcome.Message = redactor.String(outcome.Message)
			}
		}
	}
	return v, nil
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
	for index, tuning := range v.Tunings {
		p.Recipes[index].Tuning = tuning
	}
	p.Base.Created = append(p.Base.Created, v.CreatedOnBase...)
	p.Head.Created = append(p.Head.Created, v.CreatedOnHead...)
	if len(v.TokenStyles) == 2 {
		p.Base.TokenStyle, p.Head.TokenStyle = v.TokenStyles[0], v.TokenStyles[1]
	}
	all := p.toValidate()
	for i, outcomes := range v.Operations {
		if op := all[i]; op.Problem == nil {
			op.Problem = p.problem(op, outcomes)
			// A proven operation has no outcomes, and keeps what the earlier validation found.
			if base, head := outcomes.Base, outcomes.Head; base != nil && head != nil {
				op.HeadOnly = head.Works && base.Successes == 0
			}
			if outcomes.Head != nil {
				op.Sound = outcomes.Head.Works && (outcomes.Base == nil || outcomes.Base.Works)
			}
			p.noteRefusal(&p.Base, op.Base, outcomes.Base)
			p.noteRefusal(&p.Head, op.Head, outcomes.Head)
		}
	}
}

// Reopen readies a settled plan for a validation on a database that has since been filled. That tries
// only the operations that rows may mend. It reports whether there are any.
func (p *Plan) Reopen() bool {
	for i := range p.Creators {
		p.Creators[i].Proven = true
	}
	reopened := false
	for i := range p.Operations {
		op := &p.Operations[i]
		if op.Proven = op.Problem == nil || op.Problem.Final; !op.Proven {
			op.Problem, reopened = nil, true
		}
	}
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
