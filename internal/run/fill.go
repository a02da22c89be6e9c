package run

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
)

const (
	// The fill is tried this often, but only once more after longestRefilling.
	fillAttempts     = 4
	longestRefilling = 20 * time.Second
	// A step that takes this long is waiting for a lock that the service holds.
	leastFillTime, fillTimePerRow = time.Minute, 500 * time.Microsecond
)

// filling is the work of filling one pair's databases.
type filling struct {
	s    *state.Service
	pair *sides.Pair
	seed uint32

	restraints data.Restraints
	// before is how each operation, by index, fared on no more than a few rows.
	before map[int]trial
	// excesses has what each operation cost when its tables were last shrunk for it.
	excesses map[int]float64
	// distrusted has the operations whose failure has held back tables, and cleared the suspects that were counted and had no fault.
	distrusted, cleared map[int]bool
	// uses has the tables of each operation, as far as they are known.
	uses map[int][]string
	fillCounts
	// stale says that the few rows have yet to be counted, or will now be different.
	stale bool
}

// fillCounts are taken on the way. Both are the zero Pass when nothing was filled.
type fillCounts struct {
	// small is what the operations cost on a few rows, and screened what the suspects among them cost on many.
	small, screened counters.Pass
}

// fillSides fills the databases that the run made, in two steps, and leaves the sides on a snapshot of the
// result. Unless the counts have proved a fault already, the plan has been validated on it.
func fillSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) (fillCounts, error) {
	s.Fill = nil
	if !pair.Change.Settings.Data.Fill || pair.HeadSide == nil || pair.Died() {
		return fillCounts{}, nil
	}
	f := &filling{
		s: s, pair: pair, seed: seed, stale: true, before: map[int]trial{}, excesses: map[int]float64{}, uses: map[int][]string{},
		distrusted: map[int]bool{}, cleared: map[int]bool{},
	}
	databases, err := f.databases(ctx)
	if err == nil && len(slices.Concat(databases...)) == 0 {
		return fillCounts{}, nil
	}
	s.Fill = &state.Fill{}
	forgetProblems := s.Plan.MarkProblems()
	if err == nil && data.Uneven(ctx, databases) {
		// A write that only one side took in validation has left it with rows that the other lacks.
		err = pair.Reset(ctx)
	}
	if err == nil {
		err = f.fillUntilHarmless(ctx)
	}
	switch {
	case err == nil && f.screened.Proven:
		return f.fillCounts, nil
	case err == nil:
		return f.fillCounts, validateFilled(ctx, s, pair, seed)
	case ctx.Err() != nil:
		return fillCounts{}, ctx.Err()
	}
	// The timing can still give a verdict, and the counts will say that the tables were nearly empty.
	s.Fill = &state.Fill{Problem: format.Excerpt(pair.Redactor.String(err.Error()))}
	if err := pair.Reset(ctx); err != nil {
		return fillCounts{}, err
	}
	forgetProblems()
	return fillCounts{}, validateFilled(ctx, s, pair, seed)
}

// fillUntilHarmless starts again with less when the rows make an endpoint fail, or too slow to measure. That
// is the filler's fault, and not the change's.
func (f *filling) fillUntilHarmless(ctx context.Context) error {
	began, last, forgetProblems := time.Now(), false, f.s.Plan.MarkProblems()
	for attempt := 1; ; attempt++ {
		filled, err := f.fill(ctx)
		if err != nil {
			return err
		}
		harms, err := f.check(ctx, last)
		if err != nil {
			return err
		}
		weighty := f.worthRefilling(harms)
		if f.screened.Proven || last || len(weighty) == 0 {
			f.journal(filled)
			return f.unusable(harms)
		}
		forgetProblems()
		if err := f.pair.Reset(ctx); err != nil {
			return err
		}
		if err := f.learnTables(ctx, harms); err != nil {
			return err
		}
		last = !f.restrain(weighty, filled) || attempt+1 == fillAttempts || attempt > 1 && time.Since(began) > longestRefilling
	}
}

// fill restarts the sides on the rows, to clear their caches. A service that wipes its tables at every start,
// or cannot start on tables that exist, is filled while it runs, and again after each restart.
func (f *filling) fill(ctx context.Context) (data.Result, error) {
	f.pair.Progress("filling the database with " + format.Count(f.pair.Change.Settings.Data.Rows, "row"))
	filler, filled, err := f.addRows(ctx)
	if err != nil {
		return nil, err
	}
	if f.s.Fill.WhileRunning {
		f.pair.Refill = func(ctx context.Context) error {
			_, _, err := f.addRows(ctx)
			return err
		}
		return filled, nil
	}
	if f.pair.Snapshot(ctx) == nil && filler.StillThere(ctx) {
		return filled, nil
	}
	f.s.Fill.WhileRunning = true
	if err := f.pair.Reset(ctx); err != nil {
		return nil, err
	}
	return f.fill(ctx)
}

func (f *filling) addRows(ctx context.Context) (filler *data.Filler, _ data.Result, _ error) {
	if err := f.createRows(ctx); err != nil {
		return nil, nil, err
	}
	few, err := withinFillTime(ctx, 0, func(ctx context.Context) (_ data.Result, err error) {
		options := data.Options{Seed: uint64(f.seed), Now: time.Now(), Logins: logins(f.pair.Auth, f.pair.HeadSide.Lookup)}
		if filler, err = data.Prepare(ctx, f.databases, options); err != nil {
			return nil, err
		}
		return filler.Small(ctx, f.restraints)
	})
	if err == nil && f.stale {
		err = f.countSmall(ctx)
		f.limitWholeReads(few)
	}
	if err != nil {
		return nil, nil, err
	}
	rows := f.pair.Change.Settings.Data.Rows
	filled, err := withinFillTime(ctx, rows, func(ctx context.Context) (data.Result, error) {
		return filler.Large(ctx, data.Size{Rows: rows, Focus: f.focus(), Restraints: f.restraints})
	})
	return filler, filled, err
}

func withinFillTime(ctx context.Context, rows int, step func(context.Context) (data.Result, error)) (data.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, leastFillTime+time.Duration(rows)*fillTimePerRow)
	defer cancel()
	return step(ctx)
}

// countSmall first admits the requests that needed a few rows, so that they are counted at both sizes.
func (f *filling) countSmall(ctx context.Context) (err error) {
	resume := postponeFailedWrites(f.s.Plan)
	err = validateFewRows(ctx, f.s, f.pair, f.seed)
	if resume(); err != nil {
		return err
	}
	f.small, err = countSides(ctx, f.s, f.pair, nextSeed(f.s, f.seed))
	f.stale = false
	maps.Copy(f.uses, f.small.Tables())
	for index, work := range f.small.Base.Work {
		f.before[index] = trial{works: true, took: work.Took, size: int(work.ReplyBytes)}
	}
	return err
}

// postponeFailedWrites keeps a validation from trying them until resume is called, if they are many. Each
// search for a repair takes seconds, and a run that the counts fail never needs them.
func postponeFailedWrites(plan *traffic.Plan) (resume func()) {
	const few = 4
	var failed []*traffic.Problem
	for _, op := range plan.Operations {
		if op.Problem != nil && !op.Problem.Final && !op.Safe() {
			failed = append(failed, op.Problem)
		}
	}
	setFinal := func(final bool) {
		for _, problem := range failed {
			problem.Final = final
		}
	}
	setFinal(len(failed) > few)
	return func() { setFinal(false) }
}

func (f *filling) journal(filled data.Result) {
	for _, read := range f.small.WholeReads() {
		limited := func(table data.Filled) bool {
			return table.Table == read.Table && 2*table.Added > read.Limits[read.Table]
		}
		if read.OnBase && slices.ContainsFunc(filled, limited) {
			f.s.Fill.Setbacks = append(f.s.Fill.Setbacks, state.Setback{Endpoint: f.s.Plan.Operations[read.Operation].String(), Tables: []string{read.Table}})
		}
	}
	for _, table := range filled {
		if table.Added > 0 || table.Refusal != "" {
			f.s.Fill.Tables = append(f.s.Fill.Tables,
				state.FilledTable{Name: table.Table, Rows: table.Rows, Added: table.Added, Refusal: f.pair.Redactor.String(table.Refusal)})
		}
	}
}

// databases are the only ones that the filler is given: a side hands out those that the run made for it.
func (f *filling) databases(ctx context.Context) (databases [][]data.Database, _ error) {
	for _, side := range slices.Compact([]*service.Side{f.pair.BaseSide, f.pair.HeadSide}) {
		own, err := side.Databases(ctx)
		if err != nil {
			return nil, err
		}
		databases = append(databases, own)
	}
	return databases, nil
}
