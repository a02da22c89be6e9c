package app

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/report"
)

func variablesOf(model *llmtest.Server) (variables []string) {
	for name, value := range model.Env() {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// fixing is a world with a model, whose runs end as the test says.
func fixing(t *testing.T) *team {
	t.Helper()
	model := llmtest.New(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Status: http.StatusBadRequest} })
	return &team{world: scripted(t, variablesOf(model)...)}
}

func (w *world) git(input string, args ...string) string {
	w.t.Helper()
	output, err := w.Git(input, args...)
	w.check(err)
	return output
}

// measuredFix commits the files on top of head as try_fix would, on the branch `measured`.
func (w *world) measuredFix(head string, files map[string]string) *report.Fix {
	w.t.Helper()
	w.git("", "update-ref", "refs/heads/measured", head)
	w.commit("measured", files)
	return w.fixBetween(head, "measured")
}

func (w *world) fixBetween(head, patched string) *report.Fix {
	w.t.Helper()
	// The last line keeps the patch's own end from being trimmed.
	diff := w.git(w.git("", "rev-parse", patched)+" "+head+"\nend\n", "diff-tree", "-r", "-p", "--no-commit-id", "--stdin")
	return &report.Fix{Patch: strings.TrimSuffix(diff, "end"), Tested: true, Endpoints: []report.FixedEndpoint{{
		Method: "GET", Path: "/orders|@everyone", Finding: "is within the threshold, fixes #7",
		Base: report.Side{P50: 10, P95: 12}, Head: report.Side{P50: 80, P95: 95, ErrorRate: 0.25}, Fixed: report.Side{P50: 11, P95: 13},
	}}}
}

func (r *walk) regress(fix *report.Fix) {
	r.finish(report.Regression, func(result *report.Report) {
		result.Endpoints, result.Fix = []report.Endpoint{ordersSlowerBy(7)}, fix
	})
}

// withFix opens pull request 1, whose run ends with a measured fix.
func (tm *team) withFix() (head string) {
	tm.t.Helper()
	run := tm.open()
	run.regress(tm.measuredFix(run.Head, map[string]string{"app.go": "package app\n"}))
	tm.expectChecks("failure")
	return run.Head
}

func (tm *team) awaitReplies(count int) []githubtest.Comment {
	tm.t.Helper()
	var replies []githubtest.Comment
	tm.await("the replies", func() bool {
		_, replies = tm.byBot(1)
		return len(replies) >= count
	})
	return replies
}

func (w *world) expectNothingProposed() {
	w.t.Helper()
	if branches := w.git("", "branch", "--list", "loadgate*"); branches != "" || len(w.Proposals()) > 0 {
		w.t.Errorf("branches: %q; proposals: %+v", branches, w.Proposals())
	}
}

// expectProposal checks that the only proposal is one commit on head, with the tree that was measured.
func (w *world) expectProposal(head string) githubtest.Proposal {
	w.t.Helper()
	const measured = "measured"
	proposals := w.Proposals()
	if len(proposals) != 1 || proposals[0].Base != "topic" {
		w.t.Fatalf("proposals: %+v", proposals)
	}
	branch := proposals[0].Branch
	if got, want := w.git("", "rev-parse", branch+"^{tree}", branch+"^", "topic"), w.git("", "rev-parse", measured+"^{tree}", head, head); got != want {
		w.t.Errorf("the tree, its parent and the author's branch are\n%s\nwant\n%s\n%s", got, want, w.git("", "diff", measured, branch))
	}
	return proposals[0]
}

func TestAFixIsMeasuredProposedAndRemembered(t *testing.T) {
	tm := fixing(t)
	padding := strings.Repeat("// a long file\n", 80_000)
	tm.commit("topic", map[string]string{"api/[...slug].ts": "\ufeffa\r\nslow\r\nz", "big.go": padding + "slow\n"})
	executable := func(branch, parent, content string) {
		tm.git("commit refs/heads/"+branch+"\ncommitter w <w@example.com> now\ndata 0\nfrom "+parent+
			"\nM 100755 inline run.sh\ndata <<END\n"+content+"\nEND\n", "fast-import", "--quiet", "--date-format=now")
	}
	executable("topic", tm.git("", "rev-parse", "topic"), "pool=1")
	first := tm.open()
	tm.command(1, "/loadtest fix", "still under way")
	first.regress(nil)
	tm.expectChecks("failure")

	tm.say(githubtest.Writer, "/loadtest fix")
	second := tm.nextWalk()
	if first.Fix || !second.Fix {
		t.Errorf("a fix was asked of the first run: %t, and of the second: %t", first.Fix, second.Fix)
	}
	tm.command(1, "/loadtest fix", "already being tried")
	executable("measured", second.Head, "pool=9")
	tm.commit("measured", map[string]string{"api/[...slug].ts": "\ufeffa\r\nquick ✓\r\nz", "big.go": padding + "quick\n"})
	second.regress(tm.fixBetween(second.Head, "measured"))
	expectParts(t, tm.awaitReplies(3)[2].Body, "The measured fix is in #2", "p50 80")
	proposal := tm.expectProposal(second.Head)
	expectParts(t, proposal.Body, "regression in #1", "`GET /orders\\|@everyone`", "p50 10", "25% failed", "p50 11", "fixes `#7`", "tests pass")

	// The App's own pull request is measured like any other, and asks for no fix.
	tm.deliver(tm.OpenedByApp(proposal.Number))
	own := tm.nextWalk()
	if own.Fix || own.Base != second.Head {
		t.Errorf("the proposal's run: %+v", own.Options)
	}
	own.regress(tm.measuredFix(own.Head, map[string]string{"app.go": "package app\n"}))
	tm.expectChecks("failure", "failure", "failure")

	stored := tm.storedMemory()
	regressed := report.Report{Verdict: report.Regression, Endpoints: []report.Endpoint{ordersSlowerBy(7)}}
	tm.check(stored.Record(t.Context(), memory.Run{
		ID: "second", Origin: memory.Origin{PullRequest: 1, Commit: second.Head}, Report: regressed, Files: []string{"big.go"}, DiffKnown: true,
	}))
	tm.close(proposal.Number, true)
	proposals, err := stored.Proposals(t.Context())
	if err != nil || len(proposals) != 1 || proposals[0].Fate != memory.FateMerged || len(proposals[0].Files) != 3 || len(tm.Proposals()) != 1 {
		t.Errorf("proposals: %+v, %v", proposals, err)
	}

	tm.stop()
	tm.measurements, tm.walk = make(chan report.Endpoint, 1), tm.walkWithMeasurement
	tm.start()
	_, comment := tm.propose(githubtest.Pull{Branch: "later"}, "big.go", ordersSlowerBy(7))
	expectParts(t, comment, "seen before in #1", "Fixed by the measured patch that was merged as pull request 2")
}

func TestAFixIsProposedOnce(t *testing.T) {
	tm := fixing(t)
	run := tm.open()
	run.regress(tm.measuredFix(run.Head, map[string]string{"app.go": "", "config/pool.ini": "size = 9"}))
	tm.expectChecks("failure")
	tm.expectReport("`/loadtest fix` opens a pull request")

	// Each write goes through and is answered with a 502, and the command comes twice.
	refs, pulls := failing("POST", "/git/refs", 2, true), failing("POST", "/pulls", 1, true)
	tm.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		refs(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { pulls(w, r, next) }))
	})
	tm.say(githubtest.Writer, "/loadtest fix")
	tm.say(githubtest.Writer, "/loadtest fix")
	tm.awaitReplies(2)
	tm.expectReplies("is in #2", "is in #2")
	tm.expectProposal(run.Head)

	// A list that trails the pull request's creation leads to a 422.
	var once sync.Once
	tm.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pulls") {
			once.Do(func() { r.URL.RawQuery = "state=closed" })
		}
		next.ServeHTTP(w, r)
	})
	tm.command(1, "/loadtest fix", "is in #2")

	tm.close(2, false)
	tm.command(1, "/loadtest fix", "#2, which was closed")
	tm.expectProposal(run.Head)
	if proposals, err := tm.storedMemory().Proposals(t.Context()); err != nil || len(proposals) != 1 || proposals[0].Fate != memory.FateClosed {
		t.Errorf("proposals: %+v, %v", proposals, err)
	}
}

func TestAFixThatCannotBeOpenedIsShown(t *testing.T) {
	tm := fixing(t)
	head := tm.withFix()
	tm.Intercept(githubtest.ReadOnlyContents)
	tm.command(1, "/loadtest fix", "no write access to contents", "git apply fix.patch", "-package main\n+package app\n")
	tm.expectNothingProposed()

	refusing := func(pathEnd, message string) githubtest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, pathEnd) {
				http.Error(w, `{"message": "`+message+`"}`, http.StatusUnprocessableEntity)
				return
			}
			next.ServeHTTP(w, r)
		}
	}
	tm.Intercept(refusing("/git/refs", "Repository rule violations found"))
	tm.command(1, "/loadtest fix", "`Repository rule violations found`", "+package app")
	tm.expectNothingProposed()
	tm.Intercept(refusing("/pulls", "Validation Failed"))
	tm.command(1, "/loadtest fix", "`Validation Failed`", "+package app")

	tm.Intercept(nil)
	branch := tm.git("", "branch", "--list", "loadgate*")
	theirs := tm.commit(branch, map[string]string{"mine.go": "package app\n"})
	tm.command(1, "/loadtest fix", "holds other changes", "+package app")
	if tip := tm.git("", "rev-parse", branch); tip != theirs {
		t.Errorf("someone's commit %s was replaced by %s", theirs, tip)
	}
	tm.git("", "branch", "-D", branch)
	tm.command(1, "/loadtest fix", "is in #2")
	tm.expectProposal(head)
}

func TestAStaleFixIsNotProposed(t *testing.T) {
	tm := fixing(t)
	tm.withFix()
	var once sync.Once
	tm.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/git/trees") {
			once.Do(func() { tm.push() })
		}
		next.ServeHTTP(w, r)
	})
	tm.command(1, "/loadtest fix", "No fix was proposed", "newer commit")
	tm.command(1, "/loadtest fix", "has no result yet")

	tm.say(githubtest.Writer, "/loadtest")
	tm.nextWalk().regress(nil)
	tm.expectChecks("failure", "failure")
	tm.say(githubtest.Writer, "/loadtest fix")
	tm.nextWalk()
	_, pushed := tm.push()
	tm.deliver(pushed)
	expectParts(t, tm.awaitReplies(3)[2].Body, "was stopped")
	if run := tm.nextWalk(); run.Fix {
		t.Error("a later push was asked for a fix")
	}
	tm.expectNothingProposed()
}

func TestFixesThatAreNotProposed(t *testing.T) {
	tm := fixing(t)
	run := tm.open()
	run.finish(report.Pass)
	checks := []string{"success"}
	tm.expectChecks(checks...)
	tm.command(1, "/loadtest fix", "found no regression")

	altered := tm.measuredFix(run.Head, map[string]string{"app.go": "package app\n"})
	altered.Patch = strings.Replace(altered.Patch, "+package app", "+package other", 1)
	for want, fix := range map[string]*report.Fix{
		"was measured and does not help":             {Refusal: "the model's patch was measured and does not help"},
		"`.loadgate.yml`, which a fix may not":       tm.measuredFix(run.Head, map[string]string{".loadgate.yml": "gate: false\n"}),
		"does not give the files that were measured": altered,
	} {
		tm.say(githubtest.Writer, "/loadtest")
		tm.nextWalk().regress(fix)
		checks = append(checks, "failure")
		tm.expectChecks(checks...)
		tm.command(1, "/loadtest fix", want)
	}
	tm.close(1, false)
	tm.command(1, "/loadtest fix", "is closed")
	tm.expectChecks(checks...)
	tm.expectNothingProposed()
}

func TestAForkIsShownItsFix(t *testing.T) {
	tm := fixing(t)
	head, opened := tm.draft(githubtest.Pull{Fork: true})
	tm.deliver(opened)
	tm.command(1, "/loadtest fix", "needs an approval", head)
	tm.expectChecks("action_required")

	tm.say(githubtest.Writer, "/loadtest "+head)
	tm.nextWalk().regress(nil)
	tm.expectChecks("action_required", "failure")
	tm.say(githubtest.Writer, "/loadtest fix")
	run := tm.nextWalk()
	if !run.Fix || !run.PullRequest.Fork {
		t.Errorf("the run: %+v", run.Options)
	}
	fix := tm.measuredFix(head, map[string]string{"app.go": "package app // ``` @everyone\n"})
	run.regress(fix)
	expectParts(t, tm.awaitReplies(2)[1].Body, "in a fork", "git apply", "````diff\n"+fix.Patch+"````", "p50 11")
	tm.expectNothingProposed()
}

func TestNoFixIsTriedWithoutAModel(t *testing.T) {
	tm := &team{world: scripted(t)}
	tm.open().regress(nil)
	tm.expectChecks("failure")
	tm.command(1, "/loadtest fix", "none is configured", "LOADGATE_MODEL_URL")
	tm.expectChecks("failure")
}

func TestAFixThatTheConfigTurnedOffIsTriedOnRequestWithoutAModel(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression, func(r *report.Report) { r.Policy.FixesOff = true })
	w.expectChecks("failure")
	w.say(githubtest.Writer, "/loadtest fix")
	if !w.nextWalk().Fix {
		t.Error("the run was not asked for a fix")
	}
}
