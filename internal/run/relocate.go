package run

import (
	"encoding/json"

	"github.com/loadgate/loadgate/pipeline"
)

// Relocate returns the state of the same run, with its repository in another folder.
func Relocate(state pipeline.State, repo string) (pipeline.State, error) {
	r := newRunner(Options{})
	err := r.load(state)
	if err == nil {
		r.facts.Repo = repo
		state.Facts, err = json.Marshal(r.facts)
	}
	return state, err
}
