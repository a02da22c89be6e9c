package memory

import (
	"context"
	"slices"
	"time"
)

// expiring lists the edges that go when no run has seen them for long, by the kind at which they start.
// A cause's edges go with the cause, and those of lessons and histories stay.
var expiring = map[Kind][]relation{
	serviceKind:     {serves, calls, namedAs},
	endpointKind:    {calls},
	dependencyKind:  {calledBy},
	fileKind:        {changedIn},
	pullRequestKind: {changes, addsCallTo},
	commitKind:      {changes, addsCallTo},
}

// expiryBatch keeps each transaction short, since runs wait for it.
const expiryBatch = 2000

// expiryClock is a memory's record of its own forgetting.
type expiryClock struct {
	// Since is when a version that forgets first saw this memory. Nothing counts as older.
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
}

func (expiryClock) node() Node { return Node{clockKind, "expiry"} }

// ForgettingAfter returns the same memory, which now calls Expire whenever it records a run. It is for a
// terminal, where nothing else comes by.
func (s *Store) ForgettingAfter(age time.Duration) *Store {
	return &Store{tables: s.tables, forgetAfter: age}
}

// Expire deletes the drafts, the unconfirmed causes and the edges that are older than age at the time
// now. What was stored before the first call counts as stored then. An age of zero keeps everything.
// It is cheap to call often, since it looks at most once a day, or four times in a shorter age.
func (s *Store) Expire(ctx context.Context, age time.Duration, now time.Time) error {
	if age <= 0 {
		return nil
	}
	var clock expiryClock
	var started bool
	if err := s.read(ctx, func(g *graph) { clock, started = loadOne[expiryClock](g, clock.node()) }); err != nil {
		return err
	}
	cutoff := moment(now.Add(-age))
	switch {
	case !started:
		clock.Since = moment(now)
	case cutoff.Before(clock.Since) || now.Sub(clock.Last) < min(age/4, 24*time.Hour):
		return nil
	default:
		if err := s.expireBefore(ctx, cutoff); err != nil {
			return err
		}
	}
	clock.Last = moment(now)
	return s.update(ctx, func(g *graph) { g.put(clock) })
}

func (s *Store) expireBefore(ctx context.Context, cutoff time.Time) error {
	err := s.update(ctx, func(g *graph) { g.forgetUses(cutoff) })
	var kept int
	for more := true; more && err == nil; {
		err = s.update(ctx, func(g *graph) {
			// The causes that stay are found again each time.
			limit := kept + expiryBatch
			old := g.older(causeKind, []relation{causedBy}, cutoff, limit)
			more, kept = len(old) == limit, g.expireCauses(old, g.expireDrafts(cutoff))
		})
	}
	for kind, relations := range expiring {
		for more := true; more && err == nil; {
			err = s.update(ctx, func(g *graph) {
				old := g.older(kind, relations, cutoff, expiryBatch)
				for _, e := range old {
					g.unlink(e.from, e.relation, e.to)
				}
				more = len(old) == expiryBatch
			})
		}
	}
	return err
}

// expireDrafts returns the causes of the lessons and drafts that remain.
func (g *graph) expireDrafts(cutoff time.Time) (explained map[string]bool) {
	explained = map[string]bool{}
	for _, l := range loadAll[Lesson](g, lessonKind) {
		if l.Status == Draft && l.At.Before(cutoff) {
			g.remove(l.node())
			continue
		}
		for _, id := range l.CauseIDs {
			explained[id] = true
		}
	}
	return explained
}

// expireCauses spares one that is explained, or whose measured fix was merged, and counts those.
func (g *graph) expireCauses(old []edge, explained map[string]bool) (kept int) {
	var nodes []Node
	for _, e := range old {
		nodes = append(nodes, e.from)
	}
	unconfirmed := slices.DeleteFunc(load[Cause](g, nodes...), func(c Cause) bool {
		return explained[c.ID] || len(c.LessonIDs) > 0 || c.Fix != nil && c.Fix.PullRequest > 0
	})
	for _, c := range unconfirmed {
		g.linkCause(c, time.Time{})
		if c.Fix != nil {
			g.unlink(c.node(), fixedBy, c.Fix.node())
		}
		g.remove(c.node())
	}
	return len(old) - len(unconfirmed)
}
