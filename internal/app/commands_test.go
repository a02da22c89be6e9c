package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

func TestCommands(t *testing.T) {
	w := scripted(t)
	w.open()
	w.say(githubtest.Reader, "/loadtest cancel")
	w.say(githubtest.Reader, "/loadtest")
	w.say("stranger", "/loadtest help")
	w.say(githubtest.Writer, "/loadtest help")
	w.say(githubtest.Writer, "/loadtest accept it is fine")
	w.expectChecks("in_progress")
	w.expectReplies("`/loadtest cancel`", "has not reported a regression yet")

	lateCancel := w.Say(1, githubtest.Writer, "/loadtest cancel")
	w.say(githubtest.Writer, "Thanks!\r\n  /LOADTEST   the checkout   flow")
	if run := w.nextWalk(); run.AlsoIntent != "the checkout flow" || run.Intent != "" {
		t.Errorf("AlsoIntent = %q, Intent = %q", run.AlsoIntent, run.Intent)
	}
	w.deliver(lateCancel)
	w.expectChecks("cancelled", "in_progress")

	w.say(githubtest.Writer, "/loadtest Cancel")
	w.say(githubtest.Writer, "/loadtest cancel")
	w.expectChecks("cancelled", "cancelled")
	w.expectReplies("", "", "nothing to cancel")

	for _, c := range w.Comments(1) {
		if acknowledged := len(c.Reactions) == 1; acknowledged != (c.Author == githubtest.Writer) {
			t.Errorf("%s's %q has the reactions %v", c.Author, c.Body, c.Reactions)
		}
	}
}

func grantsFile(t *testing.T) (variable string) {
	t.Helper()
	return granting(t, `{secrets: {API_KEY: "${SHOP_KEY}"}, build: {NPM_TOKEN: npm}, targets: [staging.test]}`)
}

func TestRunGetsItsGrantAndNothingOfTheServer(t *testing.T) {
	w := scripted(t, grantsFile(t), "SHOP_KEY=granted")
	run := w.open()
	if key, _ := run.Secret("API_KEY"); key != "granted" || !slices.Equal(run.BuildEnviron, []string{"NPM_TOKEN=npm"}) {
		t.Errorf("API_KEY = %q, BuildEnviron = %v", key, run.BuildEnviron)
	}
	if _, ok := run.Secret("LOADGATE_GITHUB_WEBHOOK_SECRET"); ok {
		t.Error("the config can read the server's environment")
	}
	if all := strings.Join(run.Environ, "\n"); strings.Contains(all, "LOADGATE_") || strings.Contains(all, "SHOP_KEY") || !strings.Contains(all, "PATH=") {
		t.Error("the commands' environment is not the allow-listed one")
	}
	if !run.AllowTarget("staging.test") || run.AllowTarget("other.test") {
		t.Error("the allowed hosts are not the granted ones")
	}
}

func TestForkRunsOnlyTheApprovedCommit(t *testing.T) {
	w := scripted(t, grantsFile(t), "SHOP_KEY=granted")
	head, opened := w.draft(githubtest.Pull{Fork: true})
	w.deliver(opened)
	w.expectChecks("action_required")
	w.expectReport("/loadtest " + head)

	w.say(githubtest.Reader, "/loadtest "+head)
	w.say(githubtest.Writer, "/loadtest")
	w.say(githubtest.Writer, "/loadtest "+head[:12])
	w.deliver(w.Rerun(w.Checks()[0]))
	w.expectChecks("action_required", "action_required")
	w.expectReplies("needs an approval", "all 40 digits")

	w.say(githubtest.Writer, "/loadtest "+head)
	run := w.nextWalk()
	if _, ok := run.Secret("API_KEY"); ok || len(run.BuildEnviron) > 0 || !run.PullRequest.Fork || run.Head != head {
		t.Errorf("the fork's run got %+v", run.Options)
	}
	run.finish(report.Pass)
	w.expectChecks("action_required", "action_required", "success")

	next, pushed := w.push()
	w.deliver(pushed)
	w.say(githubtest.Writer, "/loadtest "+head)
	w.expectChecks("action_required", "action_required", "success", "action_required")
	w.expectReport("/loadtest " + next)
	w.expectReplies("", "", "not this pull request's head")
	if len(w.walks) > 0 {
		t.Error("a commit ran without approval")
	}
}

func TestAwaitDeployment(t *testing.T) {
	w := scripted(t)
	run := w.open()
	await := func(environment string, patience time.Duration) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return run.AwaitDeployment(ctx, environment)
	}

	// Known only to the API, as after a lost event.
	w.Deploy(run.Head, "docs", "success", "https://docs.test")
	if url, err := await("docs", w.patience); url != "https://docs.test" || err != nil {
		t.Errorf("docs: %q, %v", url, err)
	}
	pending := w.Deploy(run.Head, "preview", "in_progress", "")
	if url, err := await("preview", 300*time.Millisecond); err == nil {
		t.Errorf("a pending deployment gave %q", url)
	}
	w.deliver(w.Deploy(run.Head, "broken", "failure", ""))
	if _, err := await("broken", w.patience); err == nil || !strings.Contains(err.Error(), "failure") {
		t.Errorf("broken: %v", err)
	}

	// Known only from events, which come out of order.
	w.Intercept(failing("GET", "/deployments", 1000, false))
	w.deliver(w.Deploy(run.Head, "preview", "success", "https://pr-1.test"), pending)
	if url, err := await("Preview", w.patience); url != "https://pr-1.test" || err != nil {
		t.Errorf("preview: %q, %v", url, err)
	}
}

func TestReplacedDeploymentIsNoFailure(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.deliver(w.Deploy(run.Head, "docs", "inactive", "https://docs.test"), w.Deploy(run.Head, "preview", "success", "https://pr-1.test"))
	if url, err := run.AwaitDeployment(t.Context(), ""); url != "https://pr-1.test" || err != nil {
		t.Errorf("any environment: %q, %v", url, err)
	}
	// It waits for the commit to be deployed again. The wait grows until it has seen the state.
	for wait := 200 * time.Millisecond; run.ctx.Err() == nil; wait *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		_, err := run.AwaitDeployment(ctx, "docs")
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || wait > w.patience {
			t.Fatalf("after %s: %v", wait, err)
		}
	}
	w.expectChecks("cancelled")
	expectParts(t, w.Checks()[0].Output.Title, "deployment was replaced")
}
