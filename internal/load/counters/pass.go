package counters

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/load/rounds"
)

const (
	// mostRequests is sent to an operation whose requests keep differing.
	mostRequests = 4
	// slowRequest is the time above which an operation is not asked a third time.
	slowRequest = time.Second
	// quietSpan is how long the databases are watched with no request under way.
	quietSpan = 250 * time.Millisecond
	// afterReply is how long a second count waits for work that a service does once it has answered.
	afterReply = 30 * time.Millisecond
	// longestDrain bounds the wait for a request that k6 gave up on.
	longestDrain = 15 * time.Second
)

// Pass is what was counted at one size of data.
type Pass struct {
	Base, Head Tally
	// Background has the statements that ran with no request under way, as a poller's do.
	Background map[string]bool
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
	// Operations are in order of rank, and exist on both sides.
	Operations []rounds.Operation
	// Budget is the time after which no further operation is begun.
	Budget time.Duration
}

// counting is a pass under way, and the observer of its rounds.
type counting struct {
	ctx        context.Context
	base, head *side
	background map[string]bool
	// linger is how long a span lasts beyond its reply.
	linger time.Duration
}

// Count sends each operation to both sides a few times, one request at a time. It fails only when k6
// does or ctx ends: a side whose counters cannot be read has that in its Tally.
func Count(ctx context.Context, test Test) (Pass, error) {
	c := &counting{ctx: ctx, background: map[string]bool{}}
	test.Player.Users, test.Player.Observers = 1, []rounds.Observer{c}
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
	deadline := time.Now().Add(test.Budget)
	for _, op := range readsFirst(test.Operations) {
		if c.base.Err != nil || c.head.Err != nil || time.Now().After(deadline) {
			break
		}
		if err := c.count(player, op); err != nil {
			return Pass{}, err
		}
	}
	return Pass{Base: c.base.Tally, Head: c.head.Tally, Background: c.background}, ctx.Err()
}

// readsFirst counts the lists before a write can have emptied them.
func readsFirst(operations []rounds.Operation) []rounds.Operation {
	reads := slices.DeleteFunc(slices.Clone(operations), func(op rounds.Operation) bool { return !op.Safe() })
	return append(reads, slices.DeleteFunc(slices.Clone(operations), rounds.Operation.Safe)...)
}

// count takes a second look where one side alone seems to run a costly statement. The other may only
// have run it a moment after its reply.
func (c *counting) count(player *rounds.Player, op rounds.Operation) error {
	c.linger = 0
	onBase, onHead, err := c.ask(player, op)
	if err == nil && len(onBase) > 1 && c.lopsided(typicalWork(onBase), typicalWork(onHead)) {
		c.linger = afterReply
		onBase, onHead, err = c.ask(player, op)
	}
	// One request alone may be the one that fills a cache.
	if len(onBase) > 1 && c.base.Err == nil && c.head.Err == nil {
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

// ask sends the operation until two requests in a row run the same statements.
func (c *counting) ask(player *rounds.Player, op rounds.Operation) (onBase, onHead []Work, err error) {
	order := rounds.Order{Sides: []rounds.Side{rounds.Base, rounds.Head}, Requests: 1, Bodies: rounds.AllBodies, Repeatable: op.Safe()}
	for range mostRequests {
		pair, err := player.Play(c.ctx, op, order)
		if err != nil {
			return nil, nil, err
		}
		if pair.Base.Stalled || pair.Head.Stalled {
			c.drain()
			return nil, nil, nil
		}
		if !succeeded(pair.Base) || !succeeded(pair.Head) {
			continue
		}
		onBase, onHead = append(onBase, c.workOf(pair.Base)), append(onHead, c.workOf(pair.Head))
		if last := len(onBase) - 1; last > 0 && (max(pair.Base.Took, pair.Head.Took) > slowRequest ||
			sameCalls(onBase[last-1], onBase[last]) && sameCalls(onHead[last-1], onHead[last])) {
			return onBase[last-1:], onHead[last-1:], nil
		}
	}
	return onBase, onHead, nil
}

func succeeded(round rounds.Round) bool { return len(round.Latencies) == 1 && len(round.Kept) == 1 }

func (c *counting) workOf(round rounds.Round) Work {
	reply := round.Kept[0]
	return Work{Usage: c.on(round.Side).latest, ReplyBytes: float64(reply.Size()), ReplyItems: longestArray(reply.Body)}.without(c.background)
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

// drain waits out a request that is still running, whose statements would count for the next operation.
func (c *counting) drain() {
	for deadline := time.Now().Add(longestDrain); time.Now().Before(deadline) && c.ctx.Err() == nil; {
		if !c.watch() {
			return
		}
	}
	c.listen()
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
	time.Sleep(c.linger)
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
