package run

import (
	"context"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/run/state"
)

// limitWholeReads keeps small the tables that a request reads or changes whole, or all the caller's rows of.
// few is the fill so far.
func (f *filling) limitWholeReads(few data.Result) {
	const dearRows = 40
	for _, table := range f.small.DearLists() {
		f.restraints.LimitOwn(table, dearRows)
	}
	for _, read := range f.small.WholeReads() {
		for table, rows := range read.Limits {
			f.restraints.Limit(table, rows)
		}
		// The service counts on there being one row, as of totals, so more would raise a false alarm.
		if (!read.OnBase || !read.Listed) && slices.ContainsFunc(few, func(table data.Filled) bool { return table.Table == read.Table && table.Lone }) {
			f.restraints.Limit(read.Table, 0)
		}
	}
}

// focus names the tables that get most rows: those of the operations that the diff or the counts point to, or
// else those of all. Where an index is lost the writes point to nothing, since all of them may add to its table.
func (f *filling) focus() []string {
	isSuspect, lessIndexed := f.small.Suspects(), f.small.LessIndexed()
	tables := slices.Clone(lessIndexed)
	for index, used := range f.uses {
		if isSuspect[index] && (len(lessIndexed) == 0 || f.s.Plan.Operations[index].Safe()) || !f.isBroad(index) {
			tables = append(tables, used...)
		}
	}
	if len(tables) == 0 {
		return slices.Concat(slices.Collect(maps.Values(f.uses))...)
	}
	return tables
}

// isBroad reports whether only a broad change picked the operation.
func (f *filling) isBroad(operation int) bool {
	picked := f.s.Plan.Operations[operation].Endpoint
	return slices.ContainsFunc(f.s.Picks, func(p state.Pick) bool { return p.Broad && p.Endpoint == picked })
}

// learnTables counts again on the unfilled sides, for operations that failed too soon to show their tables.
func (f *filling) learnTables(ctx context.Context, harms []harm) error {
	var unknown []rounds.Operation
	for _, h := range harms {
		op := &f.s.Plan.Operations[h.operation]
		op.Problem = nil // any came from the rows that have now gone
		if len(f.uses[h.operation]) == 0 && isCountable(*op) {
			unknown = append(unknown, rounds.Operation{Endpoint: op.Endpoint, Index: h.operation})
		}
	}
	pass, err := countSome(ctx, f.s.Plan, f.pair, nextSeed(f.s, f.seed), counters.Test{Operations: unknown})
	maps.Copy(f.uses, pass.Tables())
	return err
}

// restrain holds back the tables of each harmed operation, or else all, and reports whether any was left to hold back.
func (f *filling) restrain(harms []harm, filled data.Result) (changed bool) {
	for _, h := range harms {
		own := slices.DeleteFunc(slices.Clone(filled), func(table data.Filled) bool { return !slices.Contains(f.uses[h.operation], table.Table) })
		if h.fatal {
			// With other rows it may well start on them.
			own, f.s.Fill.WhileRunning = filled, false
		}
		holdBack := func(suspects data.Result) []string {
			if h.failed {
				f.stale = true
				return f.restraints.Distrust(suspects)
			}
			f.excesses[h.operation] = h.excess
			return f.restraints.Shrink(suspects, shrinkMargin*h.excess)
		}
		tables := holdBack(own)
		if len(tables) == 0 && !changed {
			tables = holdBack(filled)
		}
		if len(tables) > 0 {
			changed, f.distrusted[h.operation] = true, f.distrusted[h.operation] || h.failed
			f.s.Fill.Setbacks = append(f.s.Fill.Setbacks, state.Setback{Endpoint: f.s.Plan.Operations[h.operation].String(), Failed: h.failed, Tables: tables})
		}
	}
	return changed
}
