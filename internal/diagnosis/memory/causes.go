package memory

import (
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/report"
)

// Cause is one kind of regression in one pull request or local commit.
type Cause struct {
	ID string `json:"id"`
	// Origin's commit is the latest that showed it.
	Origin
	Signature
	// Suspected is what the run gave as the cause. Nobody confirmed it, and a fork's is not kept.
	Suspected string    `json:"suspected,omitempty"`
	Fork      bool      `json:"fork,omitempty"`
	At        time.Time `json:"at"`
	LessonIDs []string  `json:"lesson_ids,omitempty"`
	Fix       *Fix      `json:"fix,omitempty"`
	// Doubted means that the same commit passed when it was measured again.
	Doubted bool `json:"doubted,omitempty"`
}

func (c Cause) node() Node { return Node{causeKind, c.ID} }

// Fix is what mended a regression: a later commit, or the merged pull request of a proposal. It holds
// no commit message, which would be the author's word.
type Fix struct {
	Origin
	// Withdrawn means that the commit took back the changes to the files, rather than passed.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Clause names the fix, after "fixed by".
func (f Fix) Clause() string {
	switch {
	case f.PullRequest > 0:
		return fmt.Sprintf("the measured patch that was merged as pull request %d", f.PullRequest)
	case f.Withdrawn:
		return f.Label() + ", which took the change back"
	default:
		return f.Label() + ", which passed"
	}
}

func (f Fix) node() Node {
	return Node{fixKind, f.Label()}
}

func (run Run) causes() []Cause {
	var causes []Cause
	for i, s := range Signatures(run.Report, run.Files) {
		c := Cause{Origin: run.Origin, Signature: s.cleaned(), Fork: run.Fork, At: run.At}
		if i == 0 && !run.Fork {
			c.Suspected = clean(run.Report.Cause, maxTextBytes)
		}
		// A later push that regresses otherwise is another cause, so it cannot borrow a lesson.
		c.ID = digest(slices.Concat([]string{run.change().Key, c.Service, string(c.Class), c.Kind, c.Error},
			slices.Sorted(slices.Values(c.Endpoints)), slices.Sorted(slices.Values(c.Files)))...)
		causes = append(causes, c)
	}
	return causes
}

// inherit gives a cause what was known of it before, and the lessons that were taught at its commit.
func (g *graph) inherit(c *Cause) {
	if before, known := loadOne[Cause](g, c.node()); known {
		c.LessonIDs, c.Fix = before.LessonIDs, before.Fix
	}
	for _, lesson := range load[Lesson](g, g.targets(c.change(), taught, maxLessonsOfChange)...) {
		if lesson.Commit == c.Commit && !slices.Contains(lesson.CauseIDs, c.ID) {
			lesson.CauseIDs, c.LessonIDs = append(lesson.CauseIDs, c.ID), append(c.LessonIDs, lesson.ID)
			g.put(lesson)
			g.link(c.node(), explainedBy, lesson.node(), c.At)
		}
	}
}

func (g *graph) addCause(c Cause) {
	g.put(c)
	g.linkCause(c, c.At)
}

// linkCause ties the cause to its change, its endpoints and its cues, or with a zero time unties it.
func (g *graph) linkCause(c Cause, at time.Time) {
	g.link(c.change(), caused, c.node(), at)
	g.link(c.node(), causedBy, c.change(), at)
	for _, e := range c.endpointNodes() {
		g.link(e, suffered, c.node(), at)
		g.link(c.node(), affects, e, at)
	}
	g.index(c, at)
}

// cueRelation is empty for a cause that is not worth recalling. A fork can stage a regression and its
// fix, so those do not raise its rank.
func (c Cause) cueRelation() relation {
	switch {
	case len(c.LessonIDs) > 0:
		return cuesTaught
	case c.Doubted:
		return ""
	case c.Fix != nil && !c.Fork:
		return cuesFixed
	default:
		return cuesSeen
	}
}

// index links the cause's cues to it, or with a zero time unlinks them.
func (g *graph) index(c Cause, at time.Time) {
	if r := c.cueRelation(); r != "" {
		for _, cue := range c.cues() {
			g.link(cue, r, c.node(), at)
		}
	}
}

// amend stores a change to a cause, and keeps its edges in step.
func (g *graph) amend(c Cause, edit func(*Cause)) {
	before := c
	edit(&c)
	g.put(c)
	if before.Fix != nil {
		g.unlink(c.node(), fixedBy, before.Fix.node())
	}
	if c.Fix != nil {
		g.link(c.node(), fixedBy, c.Fix.node(), c.At)
	}
	if before.cueRelation() != c.cueRelation() {
		g.index(before, time.Time{})
		g.index(c, c.At)
	}
}

func (g *graph) causesOf(changes ...Node) []Cause {
	const most = 50
	var nodes []Node
	for _, e := range g.follow(changes, []relation{caused}, most) {
		nodes = append(nodes, e.to)
	}
	return load[Cause](g, nodes...)
}

// reviewCauses notes what the run shows of the regressions that came before it in the same pull
// request, or in a terminal on the same branch.
func (g *graph) reviewCauses(run Run) {
	earlier := []Node{run.change()}
	if run.PullRequest == 0 {
		for _, commit := range append(slices.Clone(run.Commits), run.Report.BaseCommit) {
			if commit != run.Commit {
				earlier = append(earlier, Node{commitKind, commit})
			}
		}
	}
	for _, c := range g.causesOf(earlier...) {
		passes, returns := run.retest(c)
		switch {
		case returns && (c.Doubted || c.Fix != nil) && c.change() == run.change():
			g.amend(c, func(c *Cause) { c.Doubted, c.Fix = false, nil })
		case c.Fix != nil || c.Doubted || returns:
		case passes && c.Commit == run.Commit:
			g.amend(c, func(c *Cause) { c.Doubted = true })
		case passes:
			g.amend(c, func(c *Cause) { c.Fix = &Fix{Origin: Origin{Commit: run.Commit}} })
		case run.withdraws(c):
			g.amend(c, func(c *Cause) { c.Fix = &Fix{Origin: Origin{Commit: run.Commit}, Withdrawn: true} })
		}
	}
}

// retest reports whether all the cause's endpoints passed in the run, and whether any regressed in
// the same way. Where base has the regression, only an improvement is a pass.
func (run Run) retest(c Cause) (passes, returns bool) {
	wanted, passed := c.endpointNodes(), map[Node]bool{}
	for _, e := range run.Report.Endpoints {
		if n := endpointOf(e).node(); slices.Contains(wanted, n) {
			passed[n] = e.Verdict == report.Pass && (e.Improved || c.Commit != run.Report.BaseCommit)
			returns = returns || classOf(e) == c.Class
		}
	}
	return !slices.ContainsFunc(wanted, func(n Node) bool { return !passed[n] }), returns
}

// withdraws reports whether nothing is left of the change that can affect the service. With any file
// left, the cause may only have moved.
func (run Run) withdraws(c Cause) bool {
	emptied := run.DiffKnown && len(run.Files) == 0 && len(c.Files) > 0
	return emptied && c.Commit != run.Commit && c.Commit != run.Report.BaseCommit &&
		(run.Report.Verdict == report.Skipped || run.Report.Verdict == report.Pass)
}
