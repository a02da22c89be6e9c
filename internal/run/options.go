package run

import (
	"cmp"
	"context"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/pipeline"
)

// Options describe one run, and what its driver grants to it.
type Options struct {
	// Repo is a git directory that holds both revisions. Base is the tip of the target branch.
	Repo, Base, Head string
	// Intent replaces the diff as the source of endpoints. AlsoIntent adds to it.
	Intent, AlsoIntent string
	// SplunkIndex and SplunkSPL are the inputs of select_mode and correlate.
	SplunkIndex, SplunkSPL string
	// Fix asks for a measured fix, whatever the config says.
	Fix bool
	// Pilot chooses the steps. Nil leaves them to the default driver.
	Pilot *Pilot
	// Sweep makes the run a sweep of the branch whose tip is both Base and Head. Since is the revision that
	// it compares with. Empty: the branch as it was a week ago.
	Sweep bool
	Since string

	// RunID names the run in its store. Repository is owner/name, and is empty in a terminal.
	RunID, Repository string
	DataDir           string
	// PullRequest is nil in a terminal.
	PullRequest *PullRequest
	// Scope names the repository on a server, where caches must not cross from one to another.
	// It is empty in a terminal.
	Scope string
	// MachineLock is the file through which runs take turns to measure. Empty: the machine's own.
	MachineLock string
	// Seed decides the request data and the order of the rounds. Zero picks one at random.
	Seed uint32

	// Secret looks up a ${NAME} of the config.
	Secret func(name string) (string, bool)
	// Environ is the environment of the service's commands. BuildEnviron adds to it for the build.
	Environ, BuildEnviron []string
	// SubmoduleToken reads private submodules. It may be nil.
	SubmoduleToken git.TokenSource
	// AllowTarget says whether a deployed side's host may get load. Nil allows any.
	AllowTarget func(host string) bool
	// AwaitDeployment waits for head's deployment and returns its URL, or "" when it has none.
	// It may be nil.
	AwaitDeployment func(ctx context.Context, environment string) (url string, err error)

	Integrations Integrations
	// Memory is the repository's. Without it a run recalls and remembers nothing, and without a
	// Sandbox its commands run unconfined.
	Memory  *memory.Store
	Sandbox *sandbox.Sandbox
	// Map holds the sweeps' map, for a run that has no Memory.
	Map *memory.Store

	// OnStep is called as each action starts, and OnProgress with what it is doing. Both may be nil.
	OnStep     func(pipeline.Action)
	OnProgress func(line string)
}

// PullRequest holds the facts that skip rules and target URLs read.
type PullRequest struct {
	Number int
	Draft  bool
	Labels []string
	Fork   bool
	// Accepted is true once a writer has accepted one of its results, so a regression may not fail it.
	Accepted bool
	// BaseBranch is the branch that it would be merged into.
	BaseBranch string
}

// served is nil in a terminal.
func (o Options) served() *state.Served {
	pull := o.PullRequest
	if pull == nil {
		return nil
	}
	return &state.Served{
		Repository: o.Repository, Scope: o.Scope, PullRequest: pull.Number, BaseBranch: pull.BaseBranch,
		Fork: pull.Fork, AlsoIntent: o.AlsoIntent, Confined: o.Sandbox != nil,
	}
}

// Resuming returns the options for going on with a server's run. It grants and confines nothing.
func (o Options) Resuming(s state.Served) Options {
	o.Repository, o.Scope, o.AlsoIntent = s.Repository, s.Scope, s.AlsoIntent
	o.PullRequest = &PullRequest{Number: s.PullRequest, BaseBranch: s.BaseBranch, Fork: s.Fork}
	return o
}

func (o Options) inputs(action pipeline.Action) pipeline.Inputs {
	switch action {
	case pipeline.SelectMode:
		return pipeline.Inputs{RepoPath: o.Repo, Ref: o.Base, Head: o.Head, Intent: o.Intent, SplunkIndex: o.SplunkIndex}
	case pipeline.Correlate:
		return pipeline.Inputs{SplunkSPL: o.SplunkSPL}
	default:
		return pipeline.Inputs{}
	}
}

func (o Options) progress(line string) {
	if o.OnProgress != nil {
		o.OnProgress(line)
	}
}

// grants is the part of the options that the sides need.
func (o Options) grants(redactor *redact.Redactor) sides.Grants {
	grants := sides.Grants{
		DataDir: o.DataDir, MachineLock: o.MachineLock, Scope: o.Scope, Sandbox: o.Sandbox, Secret: o.Secret, Environ: o.Environ, BuildEnviron: o.BuildEnviron,
		AllowTarget: o.AllowTarget, AwaitDeployment: o.AwaitDeployment, Redactor: redactor, Progress: o.progress,
	}
	if pull := o.PullRequest; pull != nil {
		grants.PullRequest, grants.Fork, grants.Accepted = pull.Number, pull.Fork, pull.Accepted
	}
	return grants
}

// openRepo opens Repo or, without one, the repository that the journal names.
func (o Options) openRepo(ctx context.Context, journalled string) (*git.Repo, error) {
	repo, err := git.Open(ctx, cmp.Or(o.Repo, journalled))
	if err != nil || o.SubmoduleToken == nil {
		return repo, err
	}
	return repo.WithTokens(o.SubmoduleToken), nil
}
