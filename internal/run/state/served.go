package state

import (
	"path"
	"path/filepath"
	"strings"
)

// Served is what a server knew of its run, for whoever resumes the run elsewhere.
type Served struct {
	Repository  string `json:"repository"`
	Scope       string `json:"scope,omitempty"`
	PullRequest int    `json:"pull_request"`
	BaseBranch  string `json:"base_branch,omitempty"`
	Fork        bool   `json:"fork,omitempty"`
	AlsoIntent  string `json:"also_intent,omitempty"`
	// Confined is false when the operator trusted the code with no sandbox.
	Confined bool `json:"confined,omitempty"`
}

// RepositoryName is the repository's name without its owner or its folder.
func (r *Run) RepositoryName() string {
	name := filepath.ToSlash(r.Repo)
	if r.Served != nil {
		name = r.Served.Repository
	}
	return strings.TrimSuffix(path.Base(name), ".git")
}
