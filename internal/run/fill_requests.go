package run

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
)

// A request that the fill has made dearer than these leaves too few samples to time. The tables then shrink
// until it should cost a third of them.
const (
	dearestRequest = 250 * time.Millisecond
	dearestSetUp   = 10 * time.Second
	largestReply   = 2 << 20
	shrinkMargin   = 3
	// stalledExcess stands in for the cost of a request that never ended.
	stalledExcess = 1000
	// trialRequests is how many must all fail before the fill is blamed.
	trialRequests = 4
)

// trial is the best that an operation did in a few requests.
type trial struct {
	works, stalled  bool
	took, preparing time.Duration
	size            int
	listsNothing    bool
}

// excess is the trial's cost over what can be measured, allowing for what it cost before the fill.
func (t trial) excess(before trial) float64 {
	return max(
		float64(t.took)/float64(dearestRequest+3*before.took),
		float64(t.preparing)/float64(dearestSetUp+3*before.preparing),
		float64(t.size)/float64(largestReply+3*before.size))
}

func (f *filling) startPlayer(ctx context.Context, plan *traffic.Plan, timeout time.Duration) (*rounds.Player, error) {
	options, err := briefOptions(f.pair, plan, nextSeed(f.s, f.seed))
	if err != nil {
		return nil, err
	}
	options.Users, options.Timeout = 2, timeout // one user for each side
	return rounds.Start(ctx, options)
}

// createRows has the caller make a row of each resource on both sides, for the filler to clone, and then
// notes how the operations fare with no more than that. Validation has shown that of those that will be counted.
func (f *filling) createRows(ctx context.Context) error {
	plan := f.s.Plan.CreatorPlan()
	creators := len(plan.Operations)
	plan.Operations = append(plan.Operations, f.s.Plan.Operations...)
	player, err := f.startPlayer(ctx, plan, f.pair.Change.Settings.Load.Timeout)
	if err != nil {
		return err
	}
	defer player.Close()
	for position, op := range plan.Operations {
		played, index := rounds.Operation{Endpoint: op.Endpoint, Index: position}, position-creators
		_, known := f.before[index]
		switch {
		case index < 0:
			_, err = player.Play(ctx, played, rounds.Order{Sides: []rounds.Side{rounds.Base, rounds.Head}, Together: true, Requests: 1})
		case known || op.Problem != nil || len(witnesses(op)) == 0:
		case op.Sound && isCountable(op):
			f.before[index] = trial{works: true}
		default:
			f.before[index], err = try(ctx, player, played, witnesses(op), trial{took: time.Hour})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// witnesses are the sides that an operation is sent to. The first shows what the fill did: base, where it has
// the operation, so that nothing the change does can shrink the data. A write goes to both sides or neither.
func witnesses(op traffic.Operation) []rounds.Side {
	onlyHead := op.New || op.HeadOnly
	switch {
	case onlyHead && op.Safe():
		return []rounds.Side{rounds.Head}
	case onlyHead:
		return nil
	case op.Safe():
		return []rounds.Side{rounds.Base}
	}
	return []rounds.Side{rounds.Base, rounds.Head}
}

// try sends an operation until it has worked at a cost that can be measured, a few times at most.
func try(ctx context.Context, player *rounds.Player, op rounds.Operation, sides []rounds.Side, before trial) (best trial, _ error) {
	for range trialRequests {
		pair, err := player.Play(ctx, op, rounds.Order{Sides: sides, Together: true, Requests: 1, Bodies: rounds.AllBodies})
		if err != nil {
			return best, err
		}
		round := pair.On(sides[0])
		if round.Stalled || round.TimedOut > 0 {
			return trial{stalled: true}, nil
		}
		if len(round.Latencies) == 0 {
			continue
		}
		this := trial{works: true, took: time.Duration(round.Latencies[0] * float64(time.Millisecond)), preparing: pair.Preparing}
		if len(round.Kept) > 0 {
			this.size, this.listsNothing = round.Kept[0].Size(), op.Method == http.MethodGet && isEmptyList(round.Kept[0].Body)
		}
		second := best.works
		if !second || this.excess(before) < best.excess(before) {
			best = this
		}
		// A little too slow may be chance.
		if excess := best.excess(before); excess <= 1 || excess > shrinkMargin || second {
			break
		}
	}
	return best, nil
}

// isEmptyList recognises [], and an envelope such as {"items": [], "total": 0}, but not a thing that has
// a name and an empty list of tags.
func isEmptyList(body string) bool {
	if !gjson.Valid(body) {
		return false
	}
	lists, content := weigh("", gjson.Parse(body))
	return lists && !content
}

var (
	contentField = regexp.MustCompile(`(?i)^(id|uuid|name|title|slug)$`)
	totalField   = regexp.MustCompile(`(?i)count|^total$`)
	asideField   = regexp.MustCompile(`(?i)^(errors|warnings|_?links)$`)
)

// weigh reports whether a value holds a list, and whether it holds anything but an envelope.
func weigh(field string, value gjson.Result) (lists, content bool) {
	switch {
	case asideField.MatchString(field):
		return false, false
	case value.IsArray():
		return true, value.Get("0").Exists()
	case !value.IsObject():
		return false, contentField.MatchString(field) || totalField.MatchString(field) && value.Num > 0
	}
	value.ForEach(func(key, member gjson.Result) bool {
		isList, isContent := weigh(key.Str, member)
		lists, content = lists || isList, isContent
		return !content
	})
	return lists, content
}
