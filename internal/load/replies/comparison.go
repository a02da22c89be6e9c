package replies

import (
	"context"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Comparison is what is known of the sides' replies. It observes the timed rounds, since a reply may
// go bad only under load.
type Comparison struct {
	// watches is keyed by an operation's index.
	watches map[int]*watch
	// postponed holds the writes that only head takes. Before the timed rounds they would make the data differ.
	postponed []*watch
	comparer  *comparer
	last      rounds.Round
}

// BeforeRound has nothing to do.
func (*Comparison) BeforeRound(rounds.Turn) {}

// AfterRound compares the replies that a pair of rounds kept.
func (c *Comparison) AfterRound(round rounds.Round) {
	w, ok := c.watches[round.Index]
	if !ok {
		return
	}
	if round.Side == rounds.Head {
		w.noteHead(round.Kept)
	}
	// Only the two halves of a pair have serials in common.
	if len(c.last.Kept) > 0 && c.last.Index == round.Index && c.last.Side != round.Side {
		var pair rounds.Pair
		*pair.On(c.last.Side), *pair.On(round.Side) = c.last, round
		w.compare(pair.Base.Kept, pair.Head.Kept, true)
	}
	c.last = round
}

// WantsAllBodies is true of an operation whose replies may be going bad now and then.
func (c *Comparison) WantsAllBodies(op rounds.Operation) bool {
	w, ok := c.watches[op.Index]
	return ok && w.inDoubt()
}

// Lone is how long base took over one request of an operation with no other under way, or zero if it was not seen to.
func (c *Comparison) Lone(index int) time.Duration {
	if w, ok := c.watches[index]; ok {
		return w.lone
	}
	return 0
}

// Finish examines what had to wait for the timed rounds to end.
func (c *Comparison) Finish(ctx context.Context) error {
	c.comparer.Restart = nil
	return c.comparer.examineAll(ctx, c.postponed)
}

// Amend corrects an operation's measured row by what its replies showed.
func (c *Comparison) Amend(index int, row *report.Endpoint) {
	w, ok := c.watches[index]
	if !ok {
		return
	}
	if w.backlog != "" && row.Verdict != report.Regression {
		row.Verdict, row.Class, row.Finding = report.Regression, report.Latency, w.backlog
		row.Improved, row.Obstacle, row.CausedByHead = false, "", false
	}
	switch {
	case w.convincing():
		clause := w.lossExample.clause
		if !w.mostly(w.lost) {
			clause = fmt.Sprintf("%s, for %s of the requests compared", clause, format.Percent(float64(w.lost)/float64(w.compared)))
		}
		obstacle := "changed by head"
		if w.lossExample.loss == emptied {
			obstacle = "emptied by head"
		}
		withhold(row, w.lossExample, clause, obstacle)
		row.CausedByHead = row.Verdict == report.Inconclusive
	case w.deserted >= leastLosses/2 && 2*w.deserted > w.underLoad:
		withhold(row, w.desertedExample, w.desertedExample.clause, "not exercised")
	case w.smallerExample != nil && w.mostly(w.smaller+w.lost) && row.Verdict == report.Pass:
		row.Improved, row.Replies = false, &w.smallerExample.replies
		row.Finding += ", but " + w.smallerExample.clause
	}
	if w.accepts && row.Verdict == report.Pass {
		row.Improved = false
		row.Finding += "; it answers 202, so only the acceptance was timed, and not the work that follows"
	}
	if row.Verdict == report.Regression {
		row.Curl = curl(w.request, w.redactor)
	}
}

// withhold takes back any verdict but a regression: a slower head fails whatever its reply.
func withhold(row *report.Endpoint, shown *example, clause, obstacle string) {
	row.Improved, row.Replies = false, &shown.replies
	if row.Verdict == report.Regression {
		row.Finding += ", and " + clause
		return
	}
	row.Verdict, row.Obstacle, row.Finding = report.Inconclusive, obstacle, clause+", so its times do not measure the same work"
}
