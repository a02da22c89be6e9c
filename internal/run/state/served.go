package run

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

// served is nil in a terminal.
func (o Options) served() *Served {
	pull := o.PullRequest
	if pull == nil {
		return nil
	}
	return &Served{
		Repository: o.Repository, Scope: o.Scope, PullRequest: pull.Number, BaseBranch: pull.BaseBranch,
		Fork: pull.Fork, AlsoIntent: o.AlsoIntent, Confined: o.Sandbox != nil,
	}
}

// Resuming returns the options for going on with a server's run. It grants and confines nothing.
func (o Options) Resuming(s Served) Options {
	o.Repository, o.Scope, o.AlsoIntent = s.Repository, s.Scope, s.AlsoIntent
	o.PullRequest = &PullRequest{Number: s.PullRequest, BaseBranch: s.BaseBranch, Fork: s.Fork}
	return o
}
