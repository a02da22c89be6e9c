package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run/search"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

// ForGuess returns the options for running a config that nobody has read. It gets no secret and, in a
// terminal too, the sandbox's private network wherever one can be had. A server has decided that already.
func (o Options) ForGuess(ctx context.Context, repo *git.Repo) Options {
	o.Secret = func(string) (string, bool) { return "", false }
	server, _ := settings.Read[settings.Server](os.LookupEnv) // A mistake in its other variables is the server's to report.
	if o.Sandbox != nil || o.Scope != "" || server.SandboxOff() {
		return o
	}
	box, err := sandbox.Open(ctx, sandbox.Options{DataDir: o.DataDir, Lookup: os.LookupEnv})
	if err != nil {
		return o
	}
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	// The sandbox cannot write to the user's package caches, so the repository gets its own.
	o.Sandbox, o.Scope, o.Environ = box, repo.Dir, service.ToolchainEnviron(o.Environ)
	return o
}

// Unconfined is what to tell of a guess that ran with no sandbox.
const Unconfined = "The guessed service ran with no sandbox, so an address that is written into its code was within its reach."

// Search looks for a config that works for a commit. The options are those of ForGuess.
func Search(ctx context.Context, o Options, repo *git.Repo, commit string) (search.Result, error) {
	return search.Run(ctx, search.Request{Grants: o.grants(redact.New()), Repo: repo, Commit: commit})
}

// findConfig searches base's files, so that a pull request has no say in how it is measured.
func findConfig(ctx context.Context, facts *state.Run, repo *git.Repo, o *Options) error {
	changes, err := repo.Changes(ctx, facts.Base, facts.Head)
	if err != nil {
		return err
	}
	var changed []string
	for _, c := range changes {
		changed = append(changed, c.OldPath, c.NewPath)
	}
	changed = slices.DeleteFunc(changed, func(file string) bool { return file == "" || trace.Inert(file) })
	if facts.Sweep == nil && facts.Intent+o.AlsoIntent == "" && len(changed) == 0 {
		return state.Stopf(report.Skipped, "the change touches nothing that is built, started or served")
	}
	head, err := repo.Tree(ctx, facts.Head)
	if err != nil {
		return err
	}
	defer head.Close()

	*o = o.ForGuess(ctx, repo)
	o.progress("looking for a way to start the service, since there is no " + config.FileName)
	found, err := search.Run(ctx, search.Request{Grants: o.grants(redact.New()), Repo: repo, Commit: facts.Base, Head: head, Reuse: true})
	if err != nil {
		return err
	}
	facts.SuggestedConfig = found.Config
	facts.Note(found.Notes...)
	if !found.Works {
		stop := state.Stopf(report.Skipped, "this repository has no `%s`, and no way was found to start its service. %s", config.FileName, found.Question)
		if len(found.Tried) > 0 {
			stop.Log = strings.TrimSpace(found.Log + "\n\nTried:\n" + strings.Join(found.Tried, "\n"))
		}
		return stop
	}
	facts.FoundConfig = found.Config
	missed := found.Missed(changed)
	for _, other := range found.Unstarted {
		if slices.Contains(missed, other) {
			facts.Unstarted = append(facts.Unstarted, *state.Stopf(report.Inconclusive, "the change may reach %s, which was not started. %s", other.Name, other.Question))
		} else {
			facts.Note(other.Name + " was not started, and is not in the config.")
		}
	}
	note := fmt.Sprintf("This repository has no `%s`, so a config was worked out from base's files.", config.FileName)
	if o.PullRequest != nil {
		note += " Until it is committed, this check never blocks."
	}
	if facts.Note(note); found.Question != "" {
		facts.Note(found.Question)
	}
	if o.Sandbox == nil {
		facts.Note(Unconfined)
	}
	return nil
}
