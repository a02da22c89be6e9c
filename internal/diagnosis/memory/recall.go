package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const (
	// causesPerCue and maxCandidates bound the work of recall.
	causesPerCue  = 12
	maxCandidates = 150
	maxMatches    = 3
	// maxLessonsShown is for one match.
	maxLessonsShown = 3
)

// Query describes a new regression.
type Query struct {
	// Origin's own earlier runs are never a match.
	Origin
	// Commits are those of base..head, in a terminal. What they caused and nothing fixed is this same
	// regression.
	Commits    []string
	Signatures []Signature
	// Topic is its error or its statement, by which a lesson that is worded otherwise is found.
	Topic string
	// Embedder may be nil.
	Embedder *llm.Embedder
}

// Match is an earlier regression that is strongly like a new one.
type Match struct {
	Cause
	// Shared is a clause that says what the two have in common.
	Shared  string   `json:"shared"`
	Lessons []Lesson `json:"lessons,omitempty"`

	score int
}

// Precedent is the match as a report gives it.
func (m Match) Precedent() report.Precedent {
	p := report.Precedent{PullRequest: m.PullRequest, Commit: m.Commit, Match: m.Shared}
	for _, l := range m.Lessons {
		p.Lessons = append(p.Lessons, report.Lesson{ID: l.ID, Text: l.Text, Author: l.Author})
	}
	if m.Fix != nil {
		p.FixedBy = m.Fix.Clause()
	}
	return p
}

// Recall returns the best few matches, at most one for each pull request. Those with a lesson come
// first, then those with a fix, and among equals the closest and then the newest. After these
// exact matches come the lessons that only bear on the topic.
func (s *Store) Recall(ctx context.Context, q Query) (matches []Match, err error) {
	signatures, cues := q.cues()
	err = s.read(ctx, func(g *graph) {
		// A later relation's matches rank below all of an earlier one's, so it is read only to fill up.
		for _, r := range cueRelations {
			if len(matches) == maxMatches {
				break
			}
			candidates, cuedBy := g.candidates(cues, r)
			for _, c := range candidates {
				for _, i := range cuedBy[c.node()] {
					if m, alike := compare(signatures[i], c); alike && !q.owns(c) {
						matches = append(matches, m)
					}
				}
			}
			matches = best(matches)
		}
		g.addLessons(matches)
	})
	if err != nil {
		return nil, err
	}
	return s.addReworded(ctx, q, matches)
}

func (q Query) owns(c Cause) bool {
	return c.change() == q.change() || c.PullRequest == 0 && c.Fix == nil && slices.Contains(q.Commits, c.Commit)
}

// cues returns the signatures that count, and for each of their cues the indexes of those that have it.
func (q Query) cues() (signatures []Signature, cues map[Node][]int) {
	cues = map[Node][]int{}
	for i, signature := range q.Signatures[:min(len(q.Signatures), maxMatches)] {
		signatures = append(signatures, signature.cleaned())
		for _, cue := range signatures[i].cues() {
			cues[cue] = append(cues[cue], i)
		}
	}
	return signatures, cues
}

var cueRelations = []relation{cuesTaught, cuesFixed, cuesSeen}

// candidates returns the causes that share most cues, and the signatures with which each shares one.
func (g *graph) candidates(cues map[Node][]int, r relation) (causes []Cause, cuedBy map[Node][]int) {
	starts := slices.SortedFunc(maps.Keys(cues), func(a, b Node) int { return cmp.Compare(a.Key, b.Key) })
	var nodes []Node
	cuedBy = map[Node][]int{}
	for _, e := range g.follow(starts, []relation{r}, causesPerCue) {
		if cuedBy[e.to] == nil {
			nodes = append(nodes, e.to)
		}
		cuedBy[e.to] = append(cuedBy[e.to], cues[e.from]...)
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return len(cuedBy[b]) - len(cuedBy[a]) })
	for n, signatures := range cuedBy {
		slices.Sort(signatures)
		cuedBy[n] = slices.Compact(signatures)
	}
	return load[Cause](g, nodes[:min(len(nodes), maxCandidates)]...), cuedBy
}

func (g *graph) addLessons(matches []Match) {
	for i, m := range matches {
		matches[i].Lessons = load[Lesson](g, nodesOf(lessonKind, m.LessonIDs[max(len(m.LessonIDs)-maxLessonsShown, 0):])...)
	}
}

// timedKinds are the diagnoses that are read from timings. On a busy machine, one fault can get any of them.
var timedKinds = []string{"cpu_work", "added_wait", "serialized", "logging"}

// compare weighs a cause that shares a cue with the signature. They are unlike all the same when both
// have an error and those differ. With no error to go by, they are unlike when two firm diagnoses
// differ, unless that would hide a lesson.
func compare(s Signature, c Cause) (m Match, alike bool) {
	sameError := s.Error != "" && gist(s.Error) == gist(c.Error)
	firm := !slices.Contains(timedKinds, s.Kind) && !slices.Contains(timedKinds, c.Kind)
	if !sameError && (differ(s.Error, c.Error) || differ(s.Kind, c.Kind) && firm && len(c.LessonIDs) == 0) {
		return Match{}, false
	}
	m.Cause = c
	var shared []string
	note := func(same bool, score int, what string) {
		if same {
			m.score, shared = m.score+score, append(shared, what)
		}
	}
	note(sameError, 4, "error")
	note(s.Class == c.Class, 1, "class")
	note(s.Kind != "" && s.Kind == c.Kind, 2, "kind of cause")
	theirs := c.endpointNodes()
	note(slices.ContainsFunc(s.endpointNodes(), func(n Node) bool { return slices.Contains(theirs, n) }), 2, "endpoint")
	at := slices.IndexFunc(s.suspects(), func(file string) bool { return slices.Contains(c.suspects(), file) })
	if at >= 0 {
		note(true, 2, "file ("+format.Quote(s.suspects()[at])+")")
	}
	// The class and the endpoint alone are too little, although a file that both changed gave a cue.
	if len(shared) < 2 || at < 0 && !sameError && len(shared) < 3 {
		return Match{}, false
	}
	last := len(shared) - 1
	m.Shared = "the same " + strings.Join(shared[:last], ", ") + " and " + shared[last]
	if !sameError && differ(s.Kind, c.Kind) {
		m.Shared += ", though it was then diagnosed as " + format.Quote(c.Kind)
	}
	return m, true
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func best(matches []Match) []Match {
	answer := func(m Match) int { return slices.Index(cueRelations, m.cueRelation()) }
	slices.SortStableFunc(matches, func(a, b Match) int {
		return cmp.Or(answer(a)-answer(b), b.score-a.score, b.At.Compare(a.At), cmp.Compare(a.ID, b.ID))
	})
	seen := map[Node]bool{}
	matches = slices.DeleteFunc(matches, func(m Match) bool {
		repeated := seen[m.change()]
		seen[m.change()] = true
		return repeated
	})
	return matches[:min(len(matches), maxMatches)]
}

func nodesOf(kind Kind, keys []string) []Node {
	nodes := make([]Node, len(keys))
	for i, key := range keys {
		nodes[i] = Node{kind, key}
	}
	return nodes
}
