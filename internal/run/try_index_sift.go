package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/indexes"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
)

const (
	mostIndexTries = 12
	mostIndexes    = 6
	// longestSift is when no further candidate is begun.
	longestSift = time.Minute
	// longestDDL ends a statement that waits for a transaction which the service never closes.
	longestDDL = 30 * time.Second
)

// indexTrial is the search for indexes on one pair that is up. Only head's database is changed.
type indexTrial struct {
	s        *state.Service
	pair     *sides.Pair
	seed     uint32
	suspects []int

	// without and with are the suspects' counts before any index, and with those that are kept.
	without, with counters.Pass
	kept          []indexes.Index
	tries         int
	deadline      time.Time
	// refused is the database's first objection to a candidate.
	refused error
}

// sift leaves the indexes that it keeps on head's database, and fails when there is none.
func (t *indexTrial) sift(ctx context.Context, counts *counters.Result) (err error) {
	t.deadline = time.Now().Add(longestSift)
	if t.without, err = t.count(ctx, t.s, t.suspects); err != nil {
		return err
	}
	t.with = t.without
	lost := t.lost(ctx, counts.LostIndexes)
	for _, costly := range indexes.CostlyIn(t.without, t.suspects) {
		scans := t.without.Head.Work[costly.Operation].Scans[costly.Fingerprint]
		if err := t.cure(ctx, costly, indexes.Candidates(counts.Database, t.without.Head.Catalog, costly.In(t.without).Example.SQL, scans, lost)); err != nil {
			return err
		}
	}
	// With no statements to go by, the timing alone judges what head lost.
	if len(t.kept) == 0 && slices.ContainsFunc(t.suspects, func(operation int) bool { return len(t.without.Head.Work[operation].Statements) == 0 }) {
		for _, index := range lost[:min(len(lost), mostIndexes)] {
			if t.create(ctx, index) == nil {
				t.kept = append(t.kept, index)
			}
		}
	}
	switch {
	case len(t.kept) > 0:
		return nil
	case t.refused != nil:
		return fmt.Errorf("no index helped, and %w", t.refused)
	case t.tries > 0:
		return fmt.Errorf("no index helped, of the %d that were tried", t.tries)
	default:
		return errors.New("no new index could serve head's statements")
	}
}

func (t *indexTrial) lost(ctx context.Context, lost []counters.Index) (restored []indexes.Index) {
	for _, index := range lost {
		if base, err := databaseWith(ctx, t.pair.BaseSide, index.Table); err == nil {
			if again, ok := indexes.Restored(ctx, base, t.without.Head.Catalog, index); ok {
				restored = append(restored, again)
			}
		}
	}
	return restored
}

// cure keeps the first candidate that brings a statement back to base's cost. Failing that it keeps the best,
// and tries the rest beside it, since a join may need one on each table.
func (t *indexTrial) cure(ctx context.Context, costly indexes.Costly, candidates []indexes.Index) error {
	if costly.CuredIn(t.with) || len(t.kept) == mostIndexes {
		return nil
	}
	var best *indexes.Index
	bestPass := t.with
	for _, candidate := range candidates {
		if t.tries == mostIndexTries || time.Now().After(t.deadline) {
			break
		}
		if slices.ContainsFunc(t.kept, func(kept indexes.Index) bool { return kept.Name == candidate.Name }) {
			continue
		}
		if t.tries++; t.create(ctx, candidate) != nil {
			continue
		}
		pass, err := t.count(ctx, t.s, t.suspects)
		if err != nil {
			return err
		}
		harmless := costly.In(pass).Calls > 0 && !indexes.Worsened(t.with, pass)
		if harmless && costly.CuredIn(pass) {
			t.kept, t.with = append(t.kept, candidate), pass
			return nil
		}
		// A later candidate is wider or less likely, and has to be clearly better.
		if harmless && costly.ExcessIn(pass) < 0.7*costly.ExcessIn(bestPass) {
			best, bestPass = &candidate, pass
		}
		if err := t.drop(ctx, candidate); err != nil {
			return err
		}
	}
	if best == nil {
		return nil
	}
	if err := t.create(ctx, *best); err != nil {
		return err
	}
	t.kept, t.with = append(t.kept, *best), bestPass
	return t.cure(ctx, costly, candidates)
}

func (t *indexTrial) count(ctx context.Context, s *state.Service, operations []int) (counters.Pass, error) {
	return countSides(ctx, only(s, operations), t.pair, nextSeed(t.s, t.seed))
}

// create runs the very statements that would be offered.
func (t *indexTrial) create(ctx context.Context, index indexes.Index) error {
	err := t.execute(ctx, index, index.Create()...)
	if err != nil {
		t.refused = cmp.Or(t.refused, fmt.Errorf("the database refused one on %s, saying %s", format.Quote(index.String()), format.Quote(err.Error())))
		_ = t.execute(ctx, index, index.Drop()) // Postgres leaves an invalid index behind, and the others none.
	}
	return err
}

func (t *indexTrial) drop(ctx context.Context, index indexes.Index) error {
	err := t.execute(ctx, index, index.Drop())
	if err != nil && index.Kind == data.MySQL {
		// MySQL has given up a foreign key's own index for this one, and wants that back first.
		err = t.execute(ctx, index, append(index.ForeignKeyIndexes(), index.Drop())...)
	}
	return err
}

// restart puts the indexes back, which the snapshot lacks.
func (t *indexTrial) restart(ctx context.Context) error {
	if err := t.pair.Restart(ctx); err != nil {
		return err
	}
	return t.eachKept(ctx, t.create)
}

func (t *indexTrial) eachKept(ctx context.Context, do func(context.Context, indexes.Index) error) error {
	for _, index := range t.kept {
		if err := do(ctx, index); err != nil {
			return err
		}
	}
	return nil
}

func (t *indexTrial) execute(ctx context.Context, index indexes.Index, statements ...string) error {
	ctx, cancel := context.WithTimeout(ctx, longestDDL)
	defer cancel()
	database, err := databaseWith(ctx, t.pair.HeadSide, index.Table.Name)
	for _, statement := range statements {
		if err == nil {
			_, err = database.DB.ExecContext(ctx, statement)
		}
	}
	return err
}

// databaseWith looks only among those that the run made for the side.
func databaseWith(ctx context.Context, side *service.Side, table string) (data.Database, error) {
	databases, err := side.Databases(ctx)
	for _, database := range databases {
		if len(databases) == 1 {
			return database, nil
		}
		if catalog, err := database.Catalog(ctx); err == nil && catalog.Table(table) != nil {
			return database, nil
		}
	}
	return data.Database{}, cmp.Or(err, fmt.Errorf("no database has the table %s", format.Quote(table)))
}

// only is the service with all but some operations set aside. Each keeps its index.
func only(s *state.Service, operations []int) *state.Service {
	plan := *s.Plan
	plan.Operations = slices.Clone(plan.Operations)
	for index := range plan.Operations {
		if !slices.Contains(operations, index) {
			plan.Operations[index].Problem = &traffic.Problem{Message: "it is not part of this trial"}
		}
	}
	return &state.Service{Name: s.Name, Script: state.Script{Plan: &plan}}
}
