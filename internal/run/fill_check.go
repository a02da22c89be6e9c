package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/state"
)

const (
	// longestSearch is how long further harm is looked for, once it is sure that the fill will be done again.
	// Suspects get longer, since a fault in one spares the run that fill.
	longestSearch, longestScreening = 10 * time.Second, time.Minute
	// mostRevivals is how often the sides are restarted after a suspect has stalled one, so that the others can be counted.
	mostRevivals = 2
	// With more suspects than fewSuspects, the reads are counted before any write is sent.
	fewSuspects = 16
	// countableExcess is how many times too dear to time a request may be, and still be counted.
	countableExcess = 3
)

// harm is an operation that worked before the fill, and now fails or costs too much.
type harm struct {
	operation int
	failed    bool
	// fatal says that base has died, which any table's rows may have caused, through work that it does on its own.
	fatal  bool
	excess float64
}

// inspection is one look at how the operations fare on the filled data.
type inspection struct {
	*filling
	// last says that the fill will not be done again, whatever is found.
	last  bool
	after map[int]trial
	harms []harm
	// stalling has the endpoints that stalled a side, and tooDear those whose plain request was far too slow.
	// Their other requests would only be so again.
	stalling, tooDear map[string]bool
	// halted says that a side is down or still at work, so that later requests would be blamed for it.
	halted bool
}

// check sends each operation again, on the filled data. The suspects go first and are counted at once: where
// that proves a fault the rest need not wait, and otherwise they have been counted before any table shrinks.
func (f *filling) check(ctx context.Context, last bool) ([]harm, error) {
	in := &inspection{filling: f, last: last, after: map[int]trial{}, stalling: map[string]bool{}, tooDear: map[string]bool{}}
	isSuspect := f.small.Suspects()
	var reads, writes, others []int
	for index, op := range f.s.Plan.Operations {
		switch {
		case !isSuspect[index]:
			others = append(others, index)
		case op.Safe() || len(isSuspect) <= fewSuspects:
			reads = append(reads, index)
		default:
			writes = append(writes, index)
		}
	}
	var err error
	open := func() bool { return err == nil && !in.halted && !f.screened.Proven }
	for _, suspects := range [][]int{reads, writes} {
		if open() {
			err = in.examine(ctx, suspects, isSuspect)
		}
	}
	if open() {
		err = in.send(ctx, others, longestSearch)
	}
	f.s.Fill.EmptyLists = in.emptyLists()
	return in.harms, err
}

// examine sends some of the suspects, and counts those that answered.
func (in *inspection) examine(ctx context.Context, suspects []int, isSuspect map[int]bool) error {
	in.sortByCost(suspects)
	unharmed := func(index int) bool { return !in.stalling[in.s.Plan.Operations[index].Key()] }
	err := in.send(ctx, suspects, longestScreening)
	for revivals := 1; err == nil && in.halted && revivals <= mostRevivals && slices.ContainsFunc(suspects, unharmed); revivals++ {
		if in.halted, err = false, in.pair.Restart(ctx); err == nil && revivals < mostRevivals {
			err = in.send(ctx, suspects, longestScreening)
		}
	}
	if err != nil || in.halted {
		return err
	}
	return in.screen(ctx, suspects, isSuspect)
}

// sortByCost puts last the operations that are likeliest to stall a side: the slow ones, and then the variants.
func (in *inspection) sortByCost(operations []int) {
	slices.SortStableFunc(operations, func(a, b int) int {
		return cmp.Or(in.variantRank(a)-in.variantRank(b), cmp.Compare(in.before[a].took, in.before[b].took))
	})
}

func (in *inspection) variantRank(operation int) int {
	return min(len(in.s.Plan.Operations[operation].Variant), 1)
}

// patience is how long a request may take. While the fill can still be cut back, one that is far too slow is not waited for.
func (in *inspection) patience() time.Duration {
	timeout, slowest := in.pair.Change.Settings.Load.Timeout, time.Duration(0)
	for _, before := range in.before {
		slowest = max(slowest, before.took)
	}
	if in.last {
		return timeout
	}
	return min(timeout, 4*countableExcess*(dearestRequest+slowest))
}

func (in *inspection) send(ctx context.Context, operations []int, longest time.Duration) (err error) {
	var player *rounds.Player
	stop := func() {
		if player != nil {
			player.Close()
			player = nil
		}
	}
	defer stop()
	began := time.Now()
	for _, index := range operations {
		op := &in.s.Plan.Operations[index]
		before, known := in.before[index]
		_, sent := in.after[index]
		switch {
		case in.halted || !in.last && time.Since(began) > longest && len(in.worthRefilling(in.harms)) > 0:
			return nil
		case (in.stalling[op.Key()] || in.tooDear[op.Key()]) && !in.last, sent || known && !before.works || !known && op.Problem != nil || len(witnesses(*op)) == 0:
			continue
		case op.Problem != nil: // validation has met the failure already
			if in.after[index] = (trial{}); op.Problem.OnBase || op.New {
				in.harms = append(in.harms, harm{operation: index, failed: true})
			}
			continue
		case player == nil:
			if player, err = in.startPlayer(ctx, in.s.Plan, in.patience()); err != nil {
				return err
			}
		}
		if in.after[index], err = try(ctx, player, rounds.Operation{Endpoint: op.Endpoint, Index: index}, witnesses(*op), before); err != nil {
			return err
		}
		if in.assess(index); in.halted && in.last {
			// Nothing is left to cut back, so this operation gives way to the others.
			op.Problem = &traffic.Problem{
				Message: "the service stopped answering after it on the filled database, even without the change",
				Remedy:  "data: {rows: 1000}", OnBase: !op.New, Final: true,
			}
			stop()
			if in.halted, err = false, in.pair.Restart(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inspection) assess(index int) {
	after := in.after[index]
	switch excess := after.excess(in.before[index]); {
	case after.stalled:
		in.harms, in.halted = append(in.harms, harm{operation: index, excess: stalledExcess}), true
		in.stalling[in.s.Plan.Operations[index].Key()] = true
	case !after.works:
		_, in.halted = in.pair.BaseSide.Exited()
		in.harms = append(in.harms, harm{operation: index, failed: true, fatal: in.halted})
	case excess > 1 && in.shrinkingHelps(index, excess):
		in.harms = append(in.harms, harm{operation: index, excess: excess})
		if op := in.s.Plan.Operations[index]; op.Variant == "" && excess > countableExcess {
			in.tooDear[op.Key()] = true
		}
	}
}

// screen counts the suspects that base answers soon enough: plain requests before variants, and the quickest first.
// One that had no fault on an earlier fill waits for the last count.
func (in *inspection) screen(ctx context.Context, suspects []int, isSuspect map[int]bool) (err error) {
	operations := slices.DeleteFunc(countable(in.s.Plan), func(op rounds.Operation) bool {
		after := in.after[op.Index]
		answers := !in.stalling[op.Key()] && after.works && after.excess(in.before[op.Index]) <= countableExcess
		return isSuspect[op.Index] && (!slices.Contains(suspects, op.Index) || in.cleared[op.Index] || !answers)
	})
	if !slices.ContainsFunc(operations, func(op rounds.Operation) bool { return isSuspect[op.Index] }) {
		return nil
	}
	slices.SortStableFunc(operations, func(a, b rounds.Operation) int {
		return cmp.Or(in.variantRank(a.Index)-in.variantRank(b.Index), cmp.Compare(in.after[a.Index].took, in.after[b.Index].took))
	})
	in.screened, err = countSome(ctx, in.s.Plan, in.pair, nextSeed(in.s, in.seed), counters.Test{Operations: operations, Earlier: in.small, Screening: true})
	for index := range in.screened.Head.Work {
		in.cleared[index] = true
	}
	return err
}

// emptyLists are the operations of the endpoints that listed nothing, however they were asked.
func (in *inspection) emptyLists() (empty []int) {
	listsRows := map[string]bool{}
	for index, op := range in.s.Plan.Operations {
		if after := in.after[index]; after.listsNothing {
			empty = append(empty, index)
		} else if after.works {
			listsRows[op.Key()] = true
		}
	}
	return slices.DeleteFunc(empty, func(index int) bool { return listsRows[in.s.Plan.Operations[index].Key()] })
}

// shrinkingHelps is false once fewer rows have failed to halve an operation's cost: it is that of a full page.
// A plain request that is still far too dear may list a table which was too small for the first cut.
func (f *filling) shrinkingHelps(operation int, excess float64) bool {
	earlier, shrunk := f.excesses[operation]
	return !shrunk || excess < earlier/2 || excess > countableExcess && f.s.Plan.Operations[operation].Variant == ""
}

// worthRefilling leaves out some of the harms, if there are few. In a large service some variants always fail, and
// so do operations that the change is not known to reach; they do not decide the verdict.
func (f *filling) worthRefilling(harms []harm) []harm {
	const fewInAll, someInAll = 10, 4
	endpoints := map[string]bool{}
	for _, h := range harms {
		endpoints[f.s.Plan.Operations[h.operation].Key()] = true
	}
	few, some := len(endpoints)*fewInAll <= len(f.before), len(endpoints)*someInAll <= len(f.before)
	return slices.DeleteFunc(slices.Clone(harms), func(h harm) bool {
		op := f.s.Plan.Operations[h.operation]
		minor := h.failed && (f.isBroad(h.operation) || op.Neighbour || op.Variant != "")
		return !h.fatal && (few && minor || some && f.hadItsTurn(h))
	})
}

// hadItsTurn reports whether tables were held back for the same harm already, and the operation is one of many.
// A second time would take their rows from all the others. What fails on head alone would be blamed on the change.
func (f *filling) hadItsTurn(h harm) bool {
	op := f.s.Plan.Operations[h.operation]
	reached := slices.DeleteFunc(slices.Clone(f.s.Picks), func(p state.Pick) bool { return p.Broad })
	_, shrunk := f.excesses[h.operation]
	again := h.failed && f.distrusted[h.operation] || !h.failed && shrunk && h.excess <= countableExcess
	return again && !op.New && !op.HeadOnly && (f.isBroad(h.operation) || len(reached) > fewSuspects)
}

// unusable is an error when the rows have broken most of the operations. A few are left to be reported one by one.
func (f *filling) unusable(harms []harm) error {
	broken := slices.DeleteFunc(slices.Clone(harms), func(h harm) bool { return !h.failed && h.excess < stalledExcess })
	if f.screened.Proven || 2*len(broken) <= len(f.before) {
		return nil
	}
	return errors.New(f.s.Plan.Operations[broken[0].operation].String() + " did not work on the made-up rows")
}
