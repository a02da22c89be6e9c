package counters

import (
	"context"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/load/rounds"
)

const (
	// mostRequests is counted of an operation whose requests keep differing, and mostFailures are put up with.
	mostRequests, mostFailures = 4, 12
	// slowRequest is the time above which an operation is not asked a third time.
	slowRequest = time.Second
	// quietSpan is how long the databases are watched with no request under way.
	quietSpan = 250 * time.Millisecond
	// afterReply is how long a second count waits for work that a service does once it has answered. Where
	// such work was seen to go on, it waits that much longer, up to longestLinger.
	afterReply, longestLinger = 30 * time.Millisecond, 2 * time.Second
	// longestDrain bounds the wait for a request that k6 gave up on.
	longestDrain = 15 * time.Second
)

// Pass is what was counted at one size of data.
type Pass struct {
	Base, Head Tally
	// Background has the statements that ran with no request under way, as a poller's do.
	Background map[string]bool
	// Proven says that an operation has a fault, so that others may have been left out.
	Proven bool
	// Busy says that a Proven pass has not waited for a request that k6 gave up on.
	Busy bool
}

// Tables lists, by the operation's index, the tables that it used on either side.
func (p Pass) Tables() map[int][]string {
	tables := map[int][]string{}
	for operation := range p.Head.Work {
		tables[operation] = comparisonOf(operation, Pass{}, p).tableNames()
	}
	return tables
}

// Test describes a pass. Both sides must have a database.
type Test struct {
	// Player says how to start k6. Its users and observers are set here.
	Player     rounds.Options
	Base, Head Subject
	// Operations exist on both sides, and are in the order in which they matter.
	Operations []rounds.Operation
	// Earlier is the pass on less data, or the zero Pass. Its suspects go first.
	Earlier Pass
	// Screening leaves out all but the suspects, unless one of them has a fault.
	Screening bool
	// Thorough goes on after a fault as if there were none, for when it may not fail the check.
	Thorough bool
}

// counting is a pass under way, and the observer of its rounds.
type counting struct {
	ctx        context.Context
	base, head *side
	background map[string]bool
	// linger is how long a span lasts beyond its reply.
	linger time.Duration
	// busy is set from a request's time-out until the sides have been waited for.
	busy bool
}

// Count sends each operation to both sides a few times, one request at a time. It fails only when k6
// does or ctx ends: a side whose counters cannot be read has that in its Tally.
func Count(ctx context.Context, test Test) (Pass, error) {
	c := &counting{ctx: ctx, background: map[string]bool{}}
	test.Player.Users, test.Player.Observers = 2, []rounds.Observer{c}
	player, err := rounds.Start(ctx, test.Player)
	if err != nil {
		return Pass{}, err
	}
	defer player.Close()
	var opening sync.WaitGroup
	opening.Go(func() { c.base = openSide(ctx, test.Base) })
	c.head = openSide(ctx, test.Head)
	opening.Wait()
	defer c.close()

	c.listen()
	agenda := newAgenda(test)
	for _, op := range agenda.operations {
		if c.base.Err != nil || c.head.Err != nil || c.busy && agenda.proven() {
			break
		}
		if agenda.skips(op) {
			continue
		}
		if err := c.count(player, op, agenda.suspects[op.Index]); err != nil {
			return Pass{}, err
		}
		agenda.review(op, c.pass())
	}
	if c.busy && !agenda.proven() {
		c.drain()
	}
	pass := c.pass()
	pass.Proven = agenda.proven()
	return pass, ctx.Err()
}

func (c *counting) pass() Pass {
	return Pass{Base: c.base.Tally, Head: c.head.Tally, Background: c.background, Busy: c.busy}
}

// count takes a second look where one side alone seems to run a costly statement. The other may only
// have run it after its reply, or it may be left over from an earlier request.
func (c *counting) count(player *rounds.Player, op rounds.Operation, suspect bool) error {
	if c.busy {
		c.drain()
	}
	c.linger = 0
	onBase, onHead, err := c.ask(player, op, suspect)
	if err == nil && len(onBase) > 1 && c.lopsided(typicalWork(onBase), typicalWork(onHead)) {
		c.linger = afterReply + min(c.drain(), longestLinger)
		onBase, onHead, err = c.ask(player, op, suspect)
	}
	if len(onBase) > 0 && c.base.Err == nil && c.head.Err == nil {
		c.base.keep(c.ctx, op.Index, typicalWork(onBase))
		c.head.keep(c.ctx, op.Index, typicalWork(onHead))
	}
	return err
}

// lopsided leaves out hundreds of calls, which no race explains and which are slow to repeat.
func (c *counting) lopsided(base, head Work) bool {
	for fingerprint, s := range head.Statements {
		costly := s.Calls-base.Statements[fingerprint].Calls >= fewestRepeats ||
			!base.runs(fingerprint) && (s.Rows >= fewestRows || s.Examined >= marginsFor(c.head.Kind).scan)
		if costly && s.Calls < 300 {
			return true
		}
	}
	return false
}

// ask sends the operation until two requests in a row run the same statements, since one alone may be the
// one that fills a cache. One is enough where nothing suggests that the sides differ. It returns no work
// for an operation that could not be counted.
func (c *counting) ask(player *rounds.Player, op rounds.Operation, suspect bool) (onBase, onHead []Work, err error) {
	order := rounds.Order{Sides: []rounds.Side{rounds.Base, rounds.Head}, Together: true, Requests: 1, Bodies: rounds.AllBodies, Repeatable: op.Safe()}
	for failures := 0; len(onBase) < mostRequests && failures < mostFailures; {
		pair, err := player.Play(c.ctx, op, order)
		if err != nil {
			return nil, nil, err
		}
		if c.busy = pair.Base.Stalled || pair.Head.Stalled; c.busy {
			onBase, onHead = c.cutShort(pair)
			return onBase, onHead, nil
		}
		slow := max(pair.Base.Took, pair.Head.Took) > slowRequest
		if !succeeded(pair.Base) || !succeeded(pair.Head) {
			// The next request gets other values, in case these are why.
			if failures, order.Repeatable = failures+1, false; slow {
				failures += mostFailures / 3
			}
			continue
		}
		onBase, onHead = append(onBase, c.workOf(pair.Base)), append(onHead, c.workOf(pair.Head))
		last := len(onBase) - 1
		if last == 0 && !suspect && alike(onBase[0], onHead[0], marginsFor(c.head.Kind)) {
			return onBase, onHead, nil
		}
		if last > 0 && (slow || sameCalls(onBase[last-1], onBase[last]) && sameCalls(onHead[last-1], onHead[last])) {
			return onBase[last-1:], onHead[last-1:], nil
		}
	}
	if len(onBase) < 2 {
		return nil, nil, nil
	}
	return onBase, onHead, nil
}

// cutShort gives what head had done by the time that k6 gave up on it, if base answered.
func (c *counting) cutShort(pair rounds.Pair) (onBase, onHead []Work) {
	if !succeeded(pair.Base) || pair.Head.TimedOut == 0 {
		return nil, nil
	}
	unfinished := Work{Usage: c.head.latest, Took: pair.Head.Took, Unfinished: true}
	return []Work{c.workOf(pair.Base)}, []Work{unfinished.without(c.background)}
}

func succeeded(round rounds.Round) bool { return len(round.Latencies) == 1 && len(round.Kept) == 1 }

func (c *counting) workOf(round rounds.Round) Work {
	reply := round.Kept[0]
	return Work{
		Usage: c.on(round.Side).latest, Took: time.Duration(round.Latencies[0] * float64(time.Millisecond)),
		ReplyBytes: float64(reply.Size()), ReplyItems: longestArray(reply.Body),
	}.without(c.background)
}

// listen notes what the sides run of their own accord.
func (c *counting) listen() {
	c.watch()
	for _, s := range []*side{c.base, c.head} {
		for fingerprint := range s.latest.Statements {
			c.background[fingerprint] = true
		}
	}
}

// drain waits out a request that is still running, whose statements would count for the next operation. It
// returns how long the sides stayed busy.
func (c *counting) drain() (busyFor time.Duration) {
	c.busy = false
	for began := time.Now(); busyFor < longestDrain && c.ctx.Err() == nil; busyFor = time.Since(began) {
		if !c.watch() {
			return busyFor
		}
	}
	c.listen()
	return busyFor
}

// watch reports whether a statement ran that is not known to be background.
func (c *counting) watch() (busy bool) {
	c.base.begin(c.ctx)
	c.head.begin(c.ctx)
	time.Sleep(quietSpan)
	for _, s := range []*side{c.base, c.head} {
		s.end(c.ctx)
		busy = busy || len(Work{Usage: s.latest}.without(c.background).Statements) > 0
	}
	return busy
}

func (c *counting) BeforeRound(turn rounds.Turn) { c.on(turn.Side).begin(c.ctx) }

func (c *counting) AfterRound(round rounds.Round) {
	time.Sleep(time.Until(round.Start.Add(round.Took + c.linger)))
	c.on(round.Side).end(c.ctx)
}

func (c *counting) on(name rounds.Side) *side {
	if name == rounds.Base {
		return c.base
	}
	return c.head
}

// close returns once the hooks are idle again.
func (c *counting) close() {
	c.base.close(c.ctx)
	c.head.close(c.ctx)
	time.Sleep(hooks.Lag)
}
