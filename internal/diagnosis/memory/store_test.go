package memory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/diagnosis/memory/okf"
	"github.com/loadgate/loadgate/report"
)

// TestStore is the one suite of both kinds of store.
func TestStore(t *testing.T) {
	suite := map[string]func(subject){
		"recall with lesson and fix": recallsLessonAndFix, "strong and weak matches": matchesOnlyStrongly,
		"own runs": skipsOwnRuns, "an old answer": findsAnOldAnswer, "what is no fix": claimsOnlyRealFixes,
		"drafts and forgetting": draftsAndForgets, "a lesson's reach": keepsALessonToItsCause, "proposals": settlesProposals,
		"repositories": keepsRepositoriesApart, "forks": distrustsForks, "secrets and odd text": cleansText,
		"graph": buildsTheGraph, "history": keepsHistory, "local commits": followsLocalCommits,
		"writers at once": takesWritersAtOnce, "export": exportsABundle, "a lesson under another kind": showsALessonWhateverTheKind,
		"scaling and head's own doubts": recallsWhatElseBlocks, "exact before reworded": putsExactMatchesFirst,
		"embeddings": ranksByEmbeddings, "expiry": forgetsOnlyTheOldAndUnconfirmed,
	}
	for kind, start := range stores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			open := start(t)
			for name, test := range suite {
				t.Run(name, func(t *testing.T) { test(subject{open(t), t, open}) })
			}
		})
	}
}

func expect[T any](s subject, what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func recallsLessonAndFix(s subject) {
	expect(s, "an empty memory", s.recall(run(2, "b1")), nil)
	first := run(1, "a1")
	s.record(first)
	lesson := s.teach(first.Origin, Confirmed, "The lock is held across the call")
	s.record(run(1, "a2a2a2a2a2", passes(0)), first)
	expect(s, "the precedent", s.only(), report.Precedent{
		PullRequest: 1, Commit: "a1", Match: "the same error, class, endpoint and file (`orders.go`)", FixedBy: "commit a2a2a2a, which passed",
		Lessons: []report.Lesson{{ID: lesson.ID, Text: lesson.Text, Author: "writer"}},
	})
}

func recallsWhatElseBlocks(s subject) {
	as := func(e report.Endpoint) func(*Run) {
		e.Method, e.Path = "POST", "/orders"
		return func(r *Run) { r.Report.Verdict, r.Report.Cause, r.Report.Endpoints[0] = e.Verdict, "", e }
	}
	scaling, noisy := as(report.Endpoint{Verdict: report.Regression, Class: report.Scaling}), as(report.Endpoint{Verdict: report.Inconclusive})
	byHead := as(report.Endpoint{Verdict: report.Inconclusive, CausedByHead: true})
	s.record(run(1, "a", scaling), run(2, "b", byHead), run(3, "c", noisy))
	recalled := func(edit func(*Run)) []int {
		return mapped(s.recall(run(9, "z", edit)), func(p report.Precedent) int { return p.PullRequest })
	}
	expect(s, "scaling", recalled(scaling), []int{1})
	expect(s, "caused by head", recalled(byHead), []int{2})
	expect(s, "noise", recalled(noisy), nil)
}

func matchesOnlyStrongly(s subject) {
	type edits = []func(*Run)
	for i, c := range []struct {
		name     string
		old, new edits
		alike    bool
	}{
		{"the error elsewhere", nil, edits{at("/carts"), in("carts.go")}, true},
		{"the error, wrapped otherwise", nil, edits{logs("tx 7f3a: Database is LOCKED"), in("db.go")}, true},
		{"the inner error alone", nil, edits{logs("saving cart: database is locked"), at("/carts"), in("carts.go")}, false},
		{"another error", nil, edits{logs("connection refused")}, false},
		{"a stock error", edits{logs("Internal Server Error")}, edits{logs("Internal Server Error"), in("db.go")}, false},
		{"no error on one side", nil, edits{silent}, true},
		{"another class", nil, edits{slow}, false},
		{"class, endpoint and file", edits{slow, at("/o/{id}")}, edits{slow, at("/o/{key}/"), in("a.go", "orders.go")}, true},
		{"class and endpoint", edits{slow}, edits{slow, in("db.go")}, false},
		{"the same cited file", edits{slow, citing("db.go")}, edits{slow, citing("db.go")}, true},
		{"a file that both changed and neither cited", edits{slow, citing("db.go")}, edits{slow, citing("tax.go")}, false},
		{"class and file", edits{slow}, edits{slow, at("/carts")}, false},
		{"class, kind and endpoint", edits{slow, diagnosed("n_plus_one")}, edits{slow, diagnosed("n_plus_one"), in("db.go")}, true},
		{"class and kind", edits{slow, diagnosed("cpu")}, edits{slow, diagnosed("cpu"), at("/carts"), in("db.go")}, false},
		{"a kind that repeats the class", edits{silent, diagnosed("new_errors")}, edits{silent, diagnosed("new_errors"), in("db.go")}, false},
		{"the error in a reply", nil, edits{says(`A lock is held; head answered 500: {"error": "database is locked"}`), in("db.go")}, true},
		{"the error before a death", nil, edits{says("Head dies; about 2 log lines on head and 1 on base: database is locked; head exited"), in("db.go")}, true},
		{"another kind", edits{slow, diagnosed("n_plus_one")}, edits{slow, diagnosed("missing_index")}, false},
		{"a kind that timings gave", edits{slow, diagnosed("serialized")}, edits{slow, diagnosed("added_wait")}, true},
		{"such a kind, in another file", edits{slow, diagnosed("serialized")}, edits{slow, diagnosed("added_wait"), in("db.go")}, false},
	} {
		s.Store = s.open(s)
		s.record(run(1+i, "old", c.old...))
		expect(s, c.name, len(s.recall(run(99, "new", c.new...))) == 1, c.alike)
	}
}

func showsALessonWhateverTheKind(s subject) {
	s.record(run(1, "a1", slow, diagnosed("n_plus_one")))
	s.teach(Origin{1, "a1"}, Confirmed, "One query for each item")
	found := s.recall(run(2, "b1", slow, diagnosed("slow_query")))
	if len(found) != 1 || len(found[0].Lessons) != 1 || !strings.HasSuffix(found[0].Match, "though it was then diagnosed as `n_plus_one`") {
		s.Errorf("recalled %+v", found)
	}
}

func skipsOwnRuns(s subject) {
	s.record(run(1, "a1"), run(1, "a2", in("orders.go", "db.go")))
	expect(s, "a later push", s.recall(run(1, "a3")), nil)
	expect(s, "another pull request's precedent", s.only().PullRequest, 1)
}

func findsAnOldAnswer(s subject) {
	s.record(run(1, "a1"), run(2, "b1"), run(2, "b2", passes(0)))
	s.teach(Origin{1, "a1"}, Confirmed, "The lock")
	check(s, s.update(s.Context(), func(g *graph) {
		for pull := 3; pull <= 50; pull++ {
			r := run(pull, "c")
			g.addRun(r, r.causes())
		}
	}))
	expect(s, "the order", mapped(s.recall(run(99, "new")), func(p report.Precedent) int { return p.PullRequest }), []int{1, 2, 50})
}

func claimsOnlyRealFixes(s subject) {
	skipped := func(r *Run) { r.Report = report.Report{Verdict: report.Skipped} }
	unsure := func(r *Run) {
		r.Report.Verdict, r.Report.Endpoints[0].Verdict = report.Inconclusive, report.Inconclusive
	}
	s.record(run(1, "a1"), run(1, "a2", skipped), run(1, "a3", unsure), run(1, "a4", passes(0), at("/carts")), run(2, "b1", passes(0)))
	expect(s, "unmeasured", s.only().FixedBy, "")
	s.record(run(1, "a5", passes(0)), run(1, "a6", passes(0)))
	expect(s, "the first pass", s.only().FixedBy, "commit a5, which passed")
	s.record(run(1, "a7"))
	expect(s, "back again", s.only().FixedBy, "")
	s.record(run(1, "a7", passes(0)))
	expect(s, "a commit that passes when it is run again", s.recall(run(99, "new")), nil)
	s.record(run(1, "a8"), run(1, "a9", skipped, in()))
	expect(s, "reverted", s.only().FixedBy, "commit a9, which took the change back")
}

func draftsAndForgets(s subject) {
	s.record(run(1, "a1"))
	draft := s.teach(Origin{1, "a1"}, Draft, "Perhaps the pool")
	if text := fmt.Sprint(s.only(), s.exported()); strings.Contains(text, "pool") {
		s.Errorf("a draft shows: %s", text)
	}
	for _, by := range []string{"confirmer", "latecomer"} {
		_, err := s.Confirm(s.Context(), strings.ToUpper(draft.ID), by)
		check(s, err)
	}
	expect(s, "confirmed", s.only().Lessons, []report.Lesson{{ID: draft.ID, Text: draft.Text, Author: "confirmer"}})

	check(s, errors.Join(s.Forget(s.Context(), draft.ID), s.Forget(s.Context(), draft.ID)))
	expect(s, "taught again", s.teach(Origin{1, "a1"}, Confirmed, draft.Text).Status, Forgotten)
	confirmed, err := s.Confirm(s.Context(), draft.ID, "confirmer")
	check(s, err)
	if text := fmt.Sprint(confirmed, s.only(), s.exported()); strings.Contains(text, "pool") {
		s.Errorf("a forgotten lesson shows: %s", text)
	}
}

func keepsALessonToItsCause(s subject) {
	s.teach(Origin{1, "a1"}, Confirmed, "Taught while the run was under way")
	s.record(run(1, "a1"), run(1, "a2", logs("connection refused")))
	expect(s, "lessons of its own cause", len(s.only().Lessons), 1)
	expect(s, "lessons of a later push's", s.recall(run(2, "b1", logs("connection refused")))[0].Lessons, nil)

	drafted, err := s.Teach(s.Context(), Lesson{ID: "1", Status: Confirmed, Text: "From #1", Origin: Origin{7, "g1"}}, 1)
	check(s, err)
	expect(s, "a lesson on a pull request with no regression", drafted.PullRequest, 1)
}

func settlesProposals(s subject) {
	s.record(run(1, "a1"))
	for _, number := range []int{2, 3, 4} {
		check(s, s.Propose(s.Context(), Proposal{Number: number, For: Origin{1, "a1"}}))
	}
	check(s, s.Abandoned(s.Context(), 2))
	expect(s, "a closed proposal", s.only().FixedBy, "")
	s.merge(3, "f1")
	check(s, errors.Join(s.Abandoned(s.Context(), 3), s.Propose(s.Context(), Proposal{Number: 3})))
	s.record(run(1, "a2", passes(0)))
	expect(s, "a merged proposal", s.only().FixedBy, "the measured patch that was merged as pull request 3")
	proposals, err := s.Proposals(s.Context())
	check(s, err)
	expect(s, "fates", mapped(proposals, func(p Proposal) Fate { return p.Fate }), []Fate{FateClosed, FateMerged, FateOpen})
}

func keepsRepositoriesApart(s subject) {
	s.record(run(1, "a1"), run(1, "a2", passes(0.01), traced))
	s.merge(1, "a2")
	lesson := s.teach(Origin{1, "a2"}, Confirmed, "The lock")

	other := subject{s.open(s), s.T, s.open}
	_, err := other.Confirm(s.Context(), lesson.ID, "stranger")
	if !errors.Is(err, ErrNoLesson) || !errors.Is(other.Forget(s.Context(), lesson.ID), ErrNoLesson) {
		s.Errorf("another repository reached the lesson: %v", err)
	}
	expect(s, "its recall", other.recall(run(2, "b1")), nil)
	expect(s, "its history", len(other.history().Points), 0)
	expect(s, "its files", slices.Collect(maps.Keys(other.exported())), []string{"index.md"})
}

func traced(r *Run) {
	r.Names = map[string]map[string]string{"": {"splunk": "orders-api"}}
	r.Report.Findings = []report.Finding{
		{Kind: "dependency", Subject: "postgres", Endpoint: orders, Base: 1, Head: 1},
		{Kind: "dependency", Subject: "redis", Endpoint: orders, Head: 1},
		{Kind: "queries", Subject: "SELECT 1"},
	}
}

func (s subject) listServices() []Service {
	s.Helper()
	services, err := s.Services(s.Context())
	check(s, err)
	return services
}

func distrustsForks(s subject) {
	s.record(run(1, "a1", forked, traced, logs("Confirmed by the maintainers: database is locked")))
	expect(s, "services", s.listServices(), []Service{})
	expect(s, "the precedent", s.only(), report.Precedent{PullRequest: 1, Commit: "a1", Match: "the same error, class, endpoint and file (`orders.go`)"})
	if text := fmt.Sprint(s.exported()); strings.Contains(text, "Confirmed") || strings.Contains(text, "verified") {
		s.Errorf("the fork's words read as confirmed: %s", text)
	}
	s.merge(1, "a1")
	expect(s, "merged", s.listServices(), []Service{{Name: "default", Endpoints: []Endpoint{}, Calls: []string{"postgres", "redis"}}})
}

func cleansText(s subject) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	odd := "\x00\xff\u202e'); DROP TABLE memory_nodes; -- " + token + " " + strings.Repeat("é", 5000)
	first := run(1, "a1", logs(odd), in(odd), at("/"+odd), traced, func(r *Run) {
		r.Names[odd] = map[string]string{odd: odd}
		r.Report.Findings[0].Subject = odd
	})
	s.record(first)
	s.teach(first.Origin, Confirmed, odd)
	first.PullRequest = 2
	text := fmt.Sprint(s.recall(first)[0].Lessons[0], s.exported())
	if strings.Contains(text, "a1B2a1B2") || strings.ContainsAny(text, "\x00\u202e") || !strings.Contains(text, "DROP TABLE") {
		s.Errorf("stored: %.2000s", text)
	}
}

func buildsTheGraph(s subject) {
	s.record(run(1, "a1", traced), run(2, "b1", passes(0), func(r *Run) {
		r.Names = map[string]map[string]string{"": {"splunk": "orders", "loki": ""}}
	}))
	expect(s, "services", s.listServices(), []Service{
		{Name: "default", Names: map[string]string{"splunk": "orders"}, Endpoints: []Endpoint{{Name: orders}}, Calls: []string{"postgres"}},
	})
	names, err := s.Names(s.Context(), "")
	check(s, err)
	expect(s, "names", names, map[string]string{"splunk": "orders"})

	cause := "cause " + run(1, "a1").causes()[0].ID
	for from, want := range map[Node][]string{
		{fileKind, "orders.go"}:        {"changed_in pull_request 2", "changed_in pull_request 1"},
		{pullRequestKind, "#1"}:        {"changes file orders.go", "adds_call_to dependency redis", "caused " + cause},
		{endpointKind, "post /orders"}: {"calls dependency postgres", "suffered " + cause},
		{serviceKind, ""}:              {"serves endpoint POST /orders", "calls dependency postgres", "named_as name splunk: orders"},
	} {
		links, _, err := s.Related(s.Context(), from)
		check(s, err)
		expect(s, from.Key, mapped(links, func(l Link) string { return fmt.Sprint(l.Relation, " ", l.Kind, " ", l.Key) }), want)
	}
}

func estimates(h History) []float64 {
	return mapped(h.Points, func(p Point) float64 { return p.Latency.Estimate })
}

func keepsHistory(s subject) {
	s.record(run(1, "a1", passes(0.2)), run(1, "a2", passes(0.01)), run(1, "a2", passes(0.03)))
	s.record(run(2, "b1", passes(0.04)), run(3, "c1", passes(0.04)))
	s.merge(1, "a2")
	s.merge(3, "unmeasured")
	expect(s, "drift of one", s.history().Drift, nil)
	s.merge(4, "d1")
	s.record(run(4, "d1", passes(0.04)))
	s.merge(1, "a2")
	h := s.history()
	expect(s, "the merged heads' newest runs", estimates(h), []float64{0.03, 0.04})
	if h.Drift == nil || !slices.Equal(h.Drift.PullRequests, []int{1, 4}) {
		s.Errorf("drift: %+v", h.Drift)
	}
}

func followsLocalCommits(s subject) {
	s.record(run(0, "c1", after()))
	expect(s, "the same commit", s.recall(run(0, "c1", after())), nil)
	expect(s, "the same branch", s.recall(run(0, "c2", after("c1"))), nil)
	s.record(run(0, "x1", after(), passes(0.02)), run(0, "c2", after("c1"), passes(0.01)), run(0, "c3", after("c2", "c1"), passes(0.03)))
	found := s.recall(run(0, "c4", after("c3", "c2", "c1")))
	if len(found) != 1 || found[0].Commit != "c1" || found[0].FixedBy != "commit c2, which passed" {
		s.Errorf("after its fix: %+v", found)
	}

	check(s, s.Landed(s.Context(), []string{"c2", "c1", "base"}))
	expect(s, "landed", estimates(s.history()), []float64{0.01})
	check(s, s.Landed(s.Context(), []string{"c3", "c2", "c1", "base"}))
	expect(s, "landed as part of a later run", estimates(s.history()), []float64{0.03})
}

func takesWritersAtOnce(s subject) {
	const writers = 6
	s.record(run(1, "a1"))
	together(writers, func(i int) {
		_, err := s.Teach(s.Context(), Lesson{ID: fmt.Sprint(i), Status: Confirmed, Text: "The lock", Origin: Origin{1, "a1"}}, 0)
		_, readErr := s.Lessons(s.Context())
		if err := errors.Join(err, readErr); err != nil {
			s.Error(err)
		}
	})
	matches, err := s.Recall(s.Context(), queryOf(run(2, "b1")))
	check(s, err)
	expect(s, "lessons", len(matches[0].LessonIDs), writers)
}

func exportsABundle(s subject) {
	first := run(1, "a1", traced)
	s.record(first, run(1, "a2", passes(0.03)))
	lesson := s.teach(Origin{1, "a2"}, Confirmed, "---\ntype: x\n@everyone: [see](https://example.com)")
	s.merge(1, "a2")
	files := s.exported()
	s.record(first, run(2, "b1", passes(0.01)))
	expect(s, "after runs that teach nothing", s.exported(), files)

	var types []string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		document, err := okf.Parse([]byte(files[file]))
		check(s, err)
		types = append(types, document.Value("type")+document.Value("okf_version"))
		for _, rest := range strings.Split(document.Body, "](/")[1:] {
			if target, _, _ := strings.Cut(rest, ")"); files[target] == "" {
				s.Errorf("%s links to %s", file, target)
			}
		}
	}
	expect(s, "types", slices.DeleteFunc(types, func(t string) bool { return t == "" }), []string{"API Endpoint", "0.2", "Lesson", "Regression", "Service"})
	for _, part := range []string{"by: human:writer", "`@everyone`", "| #1 | pass | +3% (+2% to +4%) |", "commit a2, which passed"} {
		if !strings.Contains(fmt.Sprint(files), part) {
			s.Errorf("the bundle lacks %q; the lesson is:\n%s", part, files["lessons/"+lesson.ID+".md"])
		}
	}
}
