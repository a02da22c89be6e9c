package run

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
)

const (
	fillAttempts = 4
	// A step that takes this long is waiting for a lock that the service holds.
	leastFillTime, fillTimePerRow = time.Minute, 500 * time.Microsecond
)

// filling is the work of filling one pair's databases.
type filling struct {
	s    *state.Service
	pair *sides.Pair
	seed uint32

	restraints data.Restraints
	// before is how each operation, by index, fared before the fill.
	before map[int]trial
	// excesses has what each operation cost when its tables were last shrunk for it.
	excesses map[int]float64
	// uses has the tables of each operation, as far as they are known.
	uses map[int][]string
	// small is what the operations cost on the latest attempt's few rows.
	small counters.Pass
}

// fillSides fills the databases that the run made, in two steps, and leaves the sides on a snapshot of the
// result, with the plan validated on it. It returns the counts taken between the steps, which are the zero
// Pass when nothing was filled.
// Rows that make an endpoint fail, or too slow to measure, are the filler's fault and not the change's, so
// it then starts again with less.
func fillSides(ctx context.Context, s *state.Service, pair *sides.Pair, seed uint32) (counters.Pass, error) {
	s.Fill = nil
	if !pair.Change.Settings.Data.Fill || pair.HeadSide == nil || pair.Died() {
		return counters.Pass{}, nil
	}
	f := &filling{s: s, pair: pair, seed: seed, before: map[int]trial{}, excesses: map[int]float64{}, uses: map[int][]string{}}
	databases, err := f.databases(ctx)
	if err == nil && len(slices.Concat(databases...)) == 0 {
		return counters.Pass{}, nil
	}
	s.Fill = &state.Fill{}
	if err == nil {
		if err = f.fillUntilHarmless(ctx); err == nil {
			return f.small, validateFilled(ctx, s, pair, seed)
		}
	}
	if ctx.Err() != nil {
		return counters.Pass{}, ctx.Err()
	}
	// The timing can still give a verdict, and the counts will say that the tables were nearly empty.
	s.Fill = &state.Fill{Problem: format.Excerpt(pair.Redactor.String(err.Error()))}
	if err := pair.Reset(ctx); err != nil {
		return counters.Pass{}, err
	}
	return counters.Pass{}, validateFilled(ctx, s, pair, seed) // to clear the problems that the rows caused
}

func (f *filling) fillUntilHarmless(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		filled, err := f.fill(ctx)
		if err != nil {
			return err
		}
		harms, err := f.confirm(ctx)
		if err != nil {
			return err
		}
		if attempt == fillAttempts {
			harms = slices.DeleteFunc(harms, func(h harm) bool { return !h.failed && h.excess < stalledExcess }) // slow is better than empty
		}
		if len(harms) == 0 {
			f.journal(filled)
			return nil
		}
		if err := f.pair.Reset(ctx); err != nil {
			return err
		}
		if err := f.learnTables(ctx, harms); err != nil {
			return err
		}
		if changed := f.restrain(harms, filled); attempt == fillAttempts || !changed && harms[0].failed {
			return errors.New(f.s.Plan.Operations[harms[0].operation].String() + " did not work on the made-up rows")
		}
	}
}

func (f *filling) fill(ctx context.Context) (data.Result, error) {
	rows := f.pair.Change.Settings.Data.Rows
	f.pair.Progress("filling the database with " + format.Count(rows, "row"))
	if err := f.createRows(ctx); err != nil {
		return nil, err
	}
	var filler *data.Filler
	_, err := withinFillTime(ctx, 0, func(ctx context.Context) (_ data.Result, err error) {
		options := data.Options{Seed: uint64(f.seed), Now: time.Now(), Logins: logins(f.pair.Auth, f.pair.HeadSide.Lookup)}
		if filler, err = data.Prepare(ctx, f.databases, options); err != nil {
			return nil, err
		}
		return filler.Small(ctx, f.restraints)
	})
	if err == nil {
		err = f.countSmall(ctx)
	}
	if err != nil {
		return nil, err
	}
	filled, err := withinFillTime(ctx, rows, func(ctx context.Context) (data.Result, error) {
		return filler.Large(ctx, data.Size{Rows: rows, Focus: slices.Concat(slices.Collect(maps.Values(f.uses))...), Restraints: f.restraints})
	})
	if err != nil {
		return nil, err
	}
	return filled, f.pair.Snapshot(ctx)
}

func withinFillTime(ctx context.Context, rows int, step func(context.Context) (data.Result, error)) (data.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, leastFillTime+time.Duration(rows)*fillTimePerRow)
	defer cancel()
	return step(ctx)
}

// countSmall first admits the requests that needed a few rows, so that they are counted at both sizes.
func (f *filling) countSmall(ctx context.Context) (err error) {
	if len(f.s.Plan.Variants) > 0 || slices.ContainsFunc(f.s.Plan.Operations, func(op traffic.Operation) bool { return op.Problem != nil && !op.Problem.Final }) {
		if err := validateFilled(ctx, f.s, f.pair, f.seed); err != nil {
			return err
		}
	}
	f.small, err = countSides(ctx, f.s, f.pair, f.nextSeed())
	maps.Copy(f.uses, f.small.Tables())
	return err
}

// learnTables counts again on the unfilled sides, for operations that failed too soon to show their tables.
func (f *filling) learnTables(ctx context.Context, harms []harm) error {
	if !slices.ContainsFunc(harms, func(h harm) bool { return len(f.uses[h.operation]) == 0 }) {
		return nil
	}
	for _, h := range harms {
		f.s.Plan.Operations[h.operation].Problem = nil // it came from the rows that have now gone
	}
	pass, err := countSides(ctx, f.s, f.pair, f.nextSeed())
	maps.Copy(f.uses, pass.Tables())
	return err
}

// restrain holds back the tables of each harmed operation, or else all, and reports whether any was left to hold back.
func (f *filling) restrain(harms []harm, filled data.Result) (changed bool) {
	for _, h := range harms {
		own := slices.DeleteFunc(slices.Clone(filled), func(table data.Filled) bool { return !slices.Contains(f.uses[h.operation], table.Table) })
		holdBack := func(suspects data.Result) []string {
			if h.failed {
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
			changed = true
			f.s.Fill.Setbacks = append(f.s.Fill.Setbacks, state.Setback{Endpoint: f.s.Plan.Operations[h.operation].String(), Failed: h.failed, Tables: tables})
		}
	}
	return changed
}

func (f *filling) journal(filled data.Result) {
	for _, table := range filled {
		if table.Added > 0 || table.Refusal != "" {
			f.s.Fill.Tables = append(f.s.Fill.Tables,
				state.FilledTable{Name: table.Table, Rows: table.Rows, Added: table.Added, Refusal: f.pair.Redactor.String(table.Refusal)})
		}
	}
}

// nextSeed goes on counting down where the validations do, so that unique values never come twice.
func (f *filling) nextSeed() uint32 {
	f.s.Validations++
	return f.seed - f.s.Validations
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

var loginField = regexp.MustCompile(`(?i)(user|user_?name|e-?mail|login|identifier)$`)

// logins are the names that the config logs in with.
func logins(auth config.Auth, lookup func(string) (string, bool)) (names []string) {
	if auth.Basic != nil {
		names = append(names, auth.Basic.Username)
	}
	if auth.Login != nil {
		if auth.Login.Basic != nil {
			names = append(names, auth.Login.Basic.Username)
		}
		names = append(names, loginsIn("", gjson.ParseBytes(auth.Login.Body))...)
	}
	for i, name := range names {
		names[i], _ = config.Expand(name, lookup) // the login itself reports a missing variable
	}
	return names
}

func loginsIn(field string, value gjson.Result) (names []string) {
	if value.Type == gjson.String && loginField.MatchString(field) {
		return []string{value.Str}
	}
	if value.IsObject() {
		for key, member := range value.ForEach {
			names = append(names, loginsIn(key.Str, member)...)
		}
	}
	return names
}
