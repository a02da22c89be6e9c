// Package commands carries out what triage hands on: the commands that teach, ask or propose a change, and
// the closing of a pull request. An errand holds no lock, and may run twice.
package commands

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/grants"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/diagnosis/explain"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/internal/text/slashcmd"
	"github.com/loadgate/loadgate/report"
)

const (
	// patience is how long a command that fails is tried again, before its author is told.
	patience = 10 * time.Second
	// answerTimeout leaves time to store the reply before the job's own limit.
	answerTimeout = 90 * time.Second
)

// Runner runs errands.
type Runner struct {
	Store     *store.Store
	App       *github.App
	Grants    grants.Grants
	Models    llm.Models
	Telemetry telemetry.Sources
	// Beat is the pool's. Waits for a proposal's checks are multiples of it.
	Beat time.Duration
	Log  *slog.Logger
}

// errand is one job, with its pull request.
type errand struct {
	Runner
	job      store.ErrandJob
	pull     store.Pull
	memory   *memory.Store
	redactor *redact.Redactor
	// run is the one whose fix is asked for.
	run store.Run
}

// Run does the errand. After an error, call it again.
func (r Runner) Run(ctx context.Context, job store.ErrandJob) error {
	pull, err := r.Store.Pulls.Get(ctx, job.PullID)
	if err != nil {
		return err
	}
	e := errand{Runner: r, job: job, pull: pull, memory: r.Store.Memory(pull.Repository.ID), redactor: r.redactorFor(pull)}
	e.Models = r.Models.ForRun()
	if job.Closing != nil {
		return e.close(ctx)
	}

	giveUpAt := job.QueuedAt.Add(patience)
	if job.Verb == slashcmd.Fix {
		age, err := e.awaitRun(ctx)
		if err != nil {
			return err
		}
		giveUpAt = time.Now().Add(fixPatience - age)
	}

	answerCtx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	reply, err := e.answer(answerCtx)
	if err != nil {
		if _, limited := github.Wait(err); limited || ctx.Err() != nil || time.Now().Before(giveUpAt) {
			return err
		}
		r.Log.Warn("gave up on a command", "command", job.Verb, "delivery", job.DeliveryID, "error", e.redactor.String(err.Error()))
		reply = fmt.Sprintf("`/loadtest %s` failed, and the server's log says why. Comment again to retry.", job.Verb)
	}
	return r.Store.Errands.Reply(ctx, job, reply)
}

func (r Runner) redactorFor(pull store.Pull) *redact.Redactor {
	redactor, grant := redact.New(), r.Grants.For(pull.Repository.FullName, false)
	redactor.Add(r.Telemetry.Secrets()...)
	for _, values := range []map[string]grants.Value{grant.Secrets, grant.Build} {
		for _, value := range values {
			redactor.Add(string(value))
		}
	}
	return redactor
}

func (e errand) origin() memory.Origin {
	return memory.Origin{PullRequest: e.pull.Number, Commit: e.job.Head}
}

func (e errand) close(ctx context.Context) error {
	closing := e.job.Closing
	if !closing.Merged {
		return e.memory.Abandoned(ctx, e.pull.Number)
	}
	return e.memory.Merged(ctx, memory.Merge{Origin: e.origin(), Branch: closing.Branch, At: closing.At})
}

// answer returns the reply, in Markdown.
func (e errand) answer(ctx context.Context) (string, error) {
	argument := strings.TrimSpace(e.job.Argument)
	switch e.job.Verb {
	case slashcmd.Learn:
		return e.learn(ctx, argument)
	case slashcmd.Confirm:
		return e.confirm(ctx, argument)
	case slashcmd.Forget:
		return e.forget(ctx, argument)
	case slashcmd.Ask:
		return e.ask(ctx, argument)
	case slashcmd.Fix:
		return e.fix(ctx)
	case slashcmd.Runbook:
		return e.runbook(ctx, firstWord(argument))
	default:
		return "", fmt.Errorf("%q is no errand", e.job.Verb)
	}
}

func (e errand) ask(ctx context.Context, question string) (string, error) {
	if question == "" {
		return "Put the question on the same line, as in `/loadtest ask why is checkout slower?`", nil
	}
	run, _, err := e.Store.Runs.NewestResult(ctx, e.pull.ID)
	if err != nil {
		return "", err
	}
	// The call log's redactor hides, in all that goes to a model, secrets that were granted after a lesson was stored.
	ctx, question = calllog.New(e.redactor, nil).Attach(ctx), e.redactor.String(question)
	lessons, err := e.memory.Search(ctx, question, e.Models.Embedder)
	if err != nil {
		return "", err
	}
	related := e.listLessons("Lessons of this repository that may bear on it:", lessons)
	if run.Report == nil {
		return "There are no findings to answer from yet. Ask again once a run has reported." + related, nil
	}
	answer := explain.Answer(ctx, e.Models, *run.Report, question)
	return fmt.Sprintf("From the run of `%.7s`:\n\n%s%s", run.Head, paragraphs(e.redactor.String(answer)), related), nil
}

// paragraphs keeps the lines and the bullets of plain text, and nothing else of what could be markup.
func paragraphs(text string) string {
	const most = 8000
	var blocks []string
	for line := range strings.Lines(fmt.Sprintf("%.*s", most, text)) {
		if item, isItem := strings.CutPrefix(line, "- "); isItem {
			blocks = append(blocks, "- "+report.Prose(item))
		} else if block := report.Prose(line); block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, "\n\n")
}
