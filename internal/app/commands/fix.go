package commands

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/triage"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/llm/fix"
	"github.com/loadgate/loadgate/report"
)

const (
	// runPoll is how soon the end of a run that tries a fix is noticed.
	runPoll = 500 * time.Millisecond
	// fixPatience is longer than other commands', since giving up can leave a branch with no pull request.
	fixPatience = 2 * time.Minute
)

// awaitRun puts the job off, at no cost to its attempts, until its run has ended. It returns how long
// the errand has had something to do.
func (e *errand) awaitRun(ctx context.Context) (age time.Duration, err error) {
	if e.run, age, err = e.Store.Errands.RunFor(ctx, e.job); e.run.Status == store.Queued || e.run.Status == store.Running {
		return 0, river.JobSnooze(runPoll)
	}
	return min(age, time.Since(e.job.QueuedAt)), err
}

func (e errand) fix(ctx context.Context) (string, error) {
	head, result := fmt.Sprintf("`%.7s`", e.run.Head), e.run.Report
	switch {
	case result == nil:
		return fmt.Sprintf("No fix was proposed, since the run of %s was stopped. %s.", head, report.Prose(e.run.Reason)), nil
	case result.Verdict != report.Regression:
		return fmt.Sprintf("There is nothing to fix: the run of %s found no regression. Its verdict is %s.", head, report.Code(string(result.Verdict))), nil
	case result.Fix == nil:
		return fmt.Sprintf("No fix was proposed: the run of %s ended before it could try one.", head), nil
	case !result.Fix.Offered():
		return fmt.Sprintf("No fix is offered for %s: %s. To try again, comment `/loadtest`, and `/loadtest fix` once that run has ended.",
			head, report.Prose(strings.TrimRight(result.Fix.Refusal, ". "))), nil
	}
	reply, err := proposer{errand: e, repo: e.App.Repository(e.pull.Repository), fix: *result.Fix}.propose(ctx)
	if why := obstacle(err, branchFor(e.pull.Number, e.run)); why != "" {
		return byHand(why, e.run.Head, *result.Fix), nil
	}
	return reply, err
}

// branchFor gives one fix of one commit the same branch every time, so that it is proposed once.
func branchFor(pullRequest int, run store.Run) string {
	digest := sha256.Sum256([]byte(run.Head + run.Report.Fix.Patch + run.Report.Fix.SQL))
	return fmt.Sprintf("loadgate-fix/%d-%x", pullRequest, digest[:4])
}

// proposer offers a measured fix.
type proposer struct {
	errand
	repo *github.Repository
	fix  report.Fix
}

// staleError says why the measured commit is no longer the one to patch.
type staleError string

func (e staleError) Error() string { return string(e) }

func (p proposer) propose(ctx context.Context) (reply string, err error) {
	if p.run.Fork {
		reply = byHand("This branch is in a fork, so loadgate cannot open a pull request against it.", p.run.Head, p.fix)
		err = p.checkCurrent(ctx)
	} else {
		reply, err = p.open(ctx)
	}
	if stale, ok := errors.AsType[staleError](err); ok {
		return fmt.Sprintf("No fix was proposed, since it was measured on `%.7s`. %s.", p.run.Head, stale), nil
	}
	if errors.Is(err, fix.ErrUnfaithful) || errors.Is(err, fix.ErrForbidden) {
		return fmt.Sprintf("No fix was proposed: %s.", report.Prose(err.Error())), nil
	}
	return reply, err
}

func (p proposer) checkCurrent(ctx context.Context) error {
	present, err := p.repo.PullRequest(ctx, p.pull.Number)
	if reason := triage.Obsolete(p.run.Head, present); err == nil && reason != "" {
		return staleError(reason)
	}
	return err
}

func (p proposer) open(ctx context.Context) (string, error) {
	files, err := p.files(ctx)
	if err != nil {
		return "", err
	} else if len(files) == 0 {
		return byHand("No pull request was opened, since loadgate cannot tell how this repository adds a migration.", p.run.Head, p.fix), p.checkCurrent(ctx)
	}
	base, err := p.repo.HeadBranch(ctx, p.pull.Number)
	if err != nil {
		return "", err
	}
	proposal, err := offer{
		branch: branchFor(p.pull.Number, p.run), base: base, parent: p.run.Head, files: files, stillWanted: p.checkCurrent,
		title: title(p.pull.Number), message: commitMessage(p.run.Head, p.fix), body: description(p.pull.Number, p.run.Head, p.fix),
	}.open(ctx, p.repo)
	if err == nil {
		err = p.record(ctx, proposal, files)
	}
	if err == nil && proposal.Open {
		err = p.Store.Errands.Follow(ctx, store.FollowJob{PullID: p.pull.ID, Proposal: proposal.Number, Since: time.Now()})
	}
	return announce(proposal, p.fix), err
}

func (p proposer) files(ctx context.Context) ([]github.File, error) {
	if p.fix.SQL != "" {
		return p.migration(ctx)
	}
	patched, err := fix.Replay(p.fix.Patch, func(path string) ([]byte, error) { return p.repo.ReadFile(ctx, p.run.Head, path) })
	files := make([]github.File, len(patched))
	for i, file := range patched {
		files[i] = github.File(file)
	}
	return files, err
}

// migration returns no files unless the repository's way to add one is plain.
func (p proposer) migration(ctx context.Context) ([]github.File, error) {
	paths, whole, err := p.repo.Paths(ctx, p.run.Head)
	newest, plain := newestMigration(paths)
	if err != nil || !whole || !plain {
		return nil, err
	}
	content, err := p.repo.ReadFile(ctx, p.run.Head, newest.path)
	// The run's time gives each try the same file.
	return newest.next(string(content), p.fix, p.run.CreatedAt), err
}

// record also settles a proposal that was closed before memory had heard of it.
func (p proposer) record(ctx context.Context, proposal github.Proposal, files []github.File) error {
	noted := memory.Proposal{Number: proposal.Number, For: memory.Origin{PullRequest: p.pull.Number, Commit: p.run.Head}}
	for _, file := range files {
		noted.Files = append(noted.Files, file.Path)
	}
	err := p.memory.Propose(ctx, noted)
	if err == nil && !proposal.Open && !proposal.Merged {
		err = p.memory.Abandoned(ctx, proposal.Number)
	}
	return err
}
