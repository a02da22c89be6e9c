// Package replies checks that base and head do the same work for a request, since otherwise their
// times mean nothing. It compares what they answer before the timed rounds and during them.
package replies

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Users is how many k6 must have.
const Users = 4

const (
	// firstRequests is all that an operation costs when nothing is amiss.
	firstRequests = 3
	// A closer look is several rounds, with the sides going first in turn.
	closerRequests = 12
	closerRounds   = 8
	// mostStalls keeps a head that stalls on everything from using up the run here.
	mostStalls = 3
)

// Input is two sides that are up, and the validated traffic for them.
type Input struct {
	Plan *traffic.Plan
	// Players sends the plan's requests. Its k6 is left running, for the timed rounds.
	Players *rounds.Supply
	// BaseSpec and HeadSpec may be nil.
	BaseSpec, HeadSpec *openapi.Spec
	Timeout            time.Duration
	Redactor           *redact.Redactor

	// Never is what the config forbids, which a reply may lead to.
	Never []endpoint.Pattern

	// Restart gives both sides new processes, and PIDs lists a side's. Both are nil for deployed sides.
	Restart func(context.Context) error
	PIDs    func(rounds.Side) []int
}

// comparer carries out Compare.
type comparer struct {
	Input
	// pages holds what was asked for outside the rounds.
	pages map[pageKey]rounds.Reply
}

type pageKey struct {
	side    rounds.Side
	address string
}

// Compare sends a few requests of each operation to both sides. An operation whose handler runs on
// neither gets its Problem in the plan. The result must observe the timed rounds, and then Finish.
func Compare(ctx context.Context, in Input) (*Comparison, error) {
	result := &Comparison{watches: map[int]*watch{}, comparer: &comparer{Input: in, pages: map[pageKey]rounds.Reply{}}}
	var reads, writes []*watch
	for index, op := range in.Plan.Operations {
		if op.Problem != nil || op.Neighbour {
			continue
		}
		w := &watch{
			Operation: rounds.Operation{Endpoint: op.Endpoint, Index: index}, redactor: in.Redactor, headAlone: op.New || op.HeadOnly,
			base: promiseOf(in.BaseSpec, op.Endpoint), head: promiseOf(in.HeadSpec, op.Endpoint),
		}
		result.watches[index] = w
		switch {
		case !op.Sound && !w.headAlone: // It fails on head, which is for the measurement to show.
		case op.Safe() || op.Method == endpoint.Any:
			reads = append(reads, w)
		case w.headAlone:
			result.postponed = append(result.postponed, w)
		default:
			writes = append(writes, w)
		}
	}
	// Reads go first, while nothing can have made the sides' data differ.
	return result, result.comparer.examineAll(ctx, slices.Concat(reads, writes))
}

func (c *comparer) examineAll(ctx context.Context, watches []*watch) error {
	stalls := 0
	for _, w := range watches {
		stalled, err := c.examine(ctx, w)
		if err != nil {
			return err
		}
		if !stalled {
			continue
		}
		stalls++
		if c.Restart != nil {
			c.Players.Close()
			if c.Restart(ctx) != nil {
				break // The measurement reports a side that is down.
			}
		}
		if stalls == mostStalls {
			break
		}
	}
	return ctx.Err()
}

// play keeps the bodies of one untimed round on each side.
func (c *comparer) play(ctx context.Context, w *watch, order rounds.Order) (rounds.Pair, error) {
	player, err := c.Players.Player(ctx)
	if err != nil {
		return rounds.Pair{}, err
	}
	order.Users, order.Bodies, order.Limit = cmp.Or(order.Users, Users), rounds.AllBodies, time.Second
	return player.Play(ctx, w.Operation, order)
}

// follow asks for an address. One that the config forbids gets an empty reply.
func (c *comparer) follow(ctx context.Context, op rounds.Operation, side rounds.Side, address string) (rounds.Reply, error) {
	to, err := url.Parse(address)
	forbids := func(never endpoint.Pattern) bool {
		return never.Match(endpoint.Endpoint{Method: http.MethodGet, Path: to.Path})
	}
	if err != nil || slices.ContainsFunc(c.Never, forbids) {
		return rounds.Reply{}, nil //nolint:nilerr // The service made the address up, and it leads nowhere.
	}
	player, err := c.Players.Player(ctx)
	if err != nil {
		return rounds.Reply{}, err
	}
	return player.Get(ctx, op, side, address)
}

// get is follow for a page that does not change.
func (c *comparer) get(ctx context.Context, op rounds.Operation, side rounds.Side, address string) (rounds.Reply, error) {
	const mostPages = 64
	key := pageKey{side, address}
	if page, ok := c.pages[key]; ok {
		return page, nil
	}
	page, err := c.follow(ctx, op, side, address)
	if len(c.pages) < mostPages {
		c.pages[key] = page
	}
	return page, err
}

// examine compares one operation's replies, and reports whether a side stalled on it.
func (c *comparer) examine(ctx context.Context, w *watch) (stalled bool, err error) {
	sides := []rounds.Side{rounds.Base, rounds.Head}
	if w.headAlone {
		sides = sides[1:]
	}
	// A write is sent to both sides by one user, who may need what it made.
	pair, err := c.play(ctx, w, rounds.Order{Sides: sides, Together: w.Safe(), Users: 1, Requests: firstRequests})
	if err != nil || pair.Base.Stalled || pair.Head.Stalled {
		return err == nil, err
	}
	w.noteHead(pair.Head.Kept)
	if len(pair.Base.Latencies) > 0 {
		w.lone = time.Duration(slices.Min(pair.Base.Latencies) * float64(time.Millisecond))
	}
	if exercised, err := c.findStandIns(ctx, w, pair); err != nil || !exercised {
		return false, err
	}
	w.compare(pair.Base.Kept, pair.Head.Kept, false)

	for round := 0; round < closerRounds && w.inDoubt(); round++ {
		slices.Reverse(sides)
		if pair, err = c.play(ctx, w, rounds.Order{Sides: sides, Requests: closerRequests}); err != nil || pair.Base.Stalled || pair.Head.Stalled {
			return err == nil, err
		}
		w.compare(pair.Base.Kept, pair.Head.Kept, false)
	}
	if w.accepts && !w.headAlone {
		w.backlog, err = c.findBacklog(ctx, w)
	}
	return false, err
}

// findStandIns reports whether the operation's handler runs on either side, and sets its Problem if not.
func (c *comparer) findStandIns(ctx context.Context, w *watch, pair rounds.Pair) (exercised bool, err error) {
	fromHead := successes(pair.Head.Kept)
	onBase, err := inquiry{c, w.Operation, rounds.Base, w.base}.standIn(ctx, successes(pair.Base.Kept))
	if err != nil {
		return false, err
	}
	onHead, err := inquiry{c, w.Operation, rounds.Head, w.head}.standIn(ctx, fromHead)
	if err != nil {
		return false, err
	}
	switch op := &c.Plan.Operations[w.Index]; {
	case onHead != nil && (onBase != nil || w.headAlone):
		op.Problem = &traffic.Problem{Status: fromHead[0].Status, Message: onHead.message, Remedy: cmp.Or(onHead.remedy, c.Plan.AuthRemedy), OnBase: !op.New}
		return false, nil
	case onHead != nil && digestOf(fromHead[0]).kind != kindError:
		w.standIn = lookOf(fromHead[0])
	case onBase != nil:
		w.headAlone = true
	}
	return true, nil
}
