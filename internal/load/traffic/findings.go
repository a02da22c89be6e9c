package traffic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const findingsMark = "loadgate-validation "

// findings is what the validation script prints as it ends.
type findings struct {
	Operations []Outcomes `json:"operations"`
	// Tunings follows Plan.Recipes.
	Tunings []request.Tuning `json:"tunings"`
	Base    sideFindings     `json:"base"`
	Head    sideFindings     `json:"head"`
	// Stalled is set when it ended early, because a side had stopped answering.
	Stalled bool   `json:"stalled"`
	Error   string `json:"error"`
}

type sideFindings struct {
	TokenStyle int      `json:"tokenStyle"`
	Created    []string `json:"created"`
	Stalling   []int    `json:"stalling"`
}

// readFindings takes the last marked line, since a user's function may print before it.
func readFindings(output []byte, plan *Plan, redactor *redact.Redactor) (findings, error) {
	at := bytes.LastIndex(append([]byte("\n"), output...), []byte("\n"+findingsMark))
	if at < 0 {
		return findings{}, errors.New("k6 ended before it had validated the traffic")
	}
	var found findings
	if err := json.NewDecoder(bytes.NewReader(output[at+len(findingsMark):])).Decode(&found); err != nil {
		return findings{}, fmt.Errorf("reading k6's validation of the traffic: %w", err)
	}
	if len(found.Operations) != len(plan.toValidate()) || len(found.Tunings) != len(plan.Recipes) {
		return findings{}, fmt.Errorf("validating the traffic: %s", redactor.String(found.Error))
	}
	for _, both := range found.Operations {
		for _, outcome := range []*Outcome{both.Base, both.Head} {
			if outcome != nil {
				outcome.Message = redactor.String(outcome.Message)
			}
		}
	}
	return found, nil
}

func (f findings) applyTo(plan *Plan) {
	for i, tuning := range f.Tunings {
		plan.Recipes[i].Tuning = tuning
	}
	for book, side := range map[*Book]sideFindings{&plan.Base: f.Base, &plan.Head: f.Head} {
		book.TokenStyle, book.Stalling = side.TokenStyle, side.Stalling
		book.Created = append(book.Created, side.Created...)
	}
}
