package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/indexes"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// These bound the timing of head with its indexes, which the counts have vouched for already.
const longestFixWarmup, longestFixTiming = 3 * time.Second, 20 * time.Second

// indexSuspects lists the operations, by index, whose regression an index might mend.
func indexSuspects(s *state.Service) (operations []int) {
	if s.Result == nil || s.Counts == nil {
		return nil
	}
	for _, row := range s.Regressed() {
		var suspect bool
		switch found := s.Counts.Of(row.Operation); {
		case row.New || row.Class == report.Crash || row.Class == report.Memory:
		case found.Fault != nil:
			suspect = found.Fault.Kind == counters.MissingIndex || found.Fault.Kind == counters.SlowQuery
		case found.Counted:
			suspect = indexes.FarMore(found.Head.Examined, found.Base.Examined)
		default:
			suspect = len(s.Counts.LostIndexes) > 0 && timingAloneShows(row)
		}
		if suspect {
			operations = append(operations, row.Operation)
		}
	}
	return operations
}

// timingAloneShows is false for a regression that needed other endpoints' load or rows, and so would pass by itself.
func timingAloneShows(row measure.Measured) bool {
	return len(row.Alongside) == 0 && (row.Class == report.Latency || row.Class == report.Timeouts)
}

// closeUnlessIndexWanted leaves the sides up for try_fix, which would otherwise build and fill them again.
// They would only disturb a service that has yet to be measured.
func closeUnlessIndexWanted(facts *state.Run, s *state.Service, pair *sides.Pair) {
	pending := slices.ContainsFunc(facts.Active(), func(other *state.Service) bool { return other.Result == nil })
	if pending || len(indexSuspects(s)) == 0 {
		pair.Close()
	}
}

// tryIndexes sifts candidates by their counts on head's throwaway database, and times those that it keeps.
func tryIndexes(ctx context.Context, measured *state.Service, pair *sides.Pair, seed uint32) (fix report.Fix, err error) {
	defer pair.Close()
	s, err := scratchCopy(measured)
	if err != nil {
		return fix, err
	}
	wasUp := pair.HeadSide != nil
	if err := pair.Up(ctx); err != nil {
		return fix, err
	}
	release, err := pair.OwnMachine(ctx)
	if err != nil {
		return fix, err
	}
	defer release()
	if wasUp {
		err = pair.Restart(ctx) // The load has left its rows, and may have left head with a backlog.
	} else {
		_, err = fillSides(ctx, s, pair, seed)
	}
	if err != nil {
		return fix, err
	}

	pair.Progress("looking for an index that mends it")
	trial := &indexTrial{s: s, pair: pair, seed: seed, suspects: indexSuspects(measured)}
	if err := trial.sift(ctx, measured.Counts); err != nil {
		return fix, err
	}
	fix.SQL, fix.Transactional, fix.Undo = indexes.Scripts(trial.kept)
	if pair.Redactor.String(fix.SQL) != fix.SQL {
		return fix, errors.New("the index that helps holds what looks like a credential")
	}
	if err := trial.checkOthers(ctx, measured.Counts); err != nil {
		return fix, err
	}
	pair.Progress("measuring head with the index")
	if fix.Endpoints, err = trial.measure(ctx, measured); err != nil {
		return fix, err
	}
	// The fix stands without this figure, and then says that it lacks it.
	fix.Writes, _ = trial.writeCosts(ctx)
	return fix, nil
}

// checkOthers fails when an index misleads the planner in another operation that reads its table.
func (t *indexTrial) checkOthers(ctx context.Context, counts *counters.Result) error {
	var others []int
	for _, found := range counts.Findings {
		if t.indexesOneOf(found.Tables) && t.s.Plan.Operations[found.Operation].Safe() && !slices.Contains(t.suspects, found.Operation) {
			others = append(others, found.Operation)
		}
	}
	pass, err := t.count(ctx, t.s, others)
	for _, operation := range others {
		before := max(counts.Of(operation).Head.Examined, indexes.Examined(pass.Base.Work[operation]))
		if indexes.FarMore(indexes.Examined(pass.Head.Work[operation]), before) {
			return fmt.Errorf("the index that helps makes %s read far more", format.Quote(t.s.Plan.Operations[operation].String()))
		}
	}
	return err
}

func (t *indexTrial) indexesOneOf(tables []string) bool {
	return slices.ContainsFunc(t.kept, func(index indexes.Index) bool { return slices.Contains(tables, index.Table.Name) })
}

// measure times the suspects against base, and lists those that the indexes helped.
func (t *indexTrial) measure(ctx context.Context, measured *state.Service) (fixed []report.FixedEndpoint, _ error) {
	players := newPlayers(t.s, t.pair, t.seed)
	defer players.Close()
	test := timingOf(only(t.s, t.suspects), t.pair, players, t.seed)
	test.Restart, test.Load.MaxDuration = t.restart, min(test.Load.MaxDuration, longestFixTiming)
	test.Load.MaxWarmup = min(test.Load.MaxWarmup, max(longestFixWarmup, test.LeastWarmup))
	for i := range test.Operations {
		test.Operations[i].Neighbour = false
		test.Operations[i].Single = slices.ContainsFunc(measured.Regressed(), func(row measure.Measured) bool {
			return row.Operation == test.Operations[i].Index && row.Users == 1
		})
	}
	result, err := measure.Run(ctx, test)
	if err != nil {
		return nil, fmt.Errorf("head could not be measured with the index: %w", err)
	}
	refusal := errors.New("the measurement with the index ended too soon")
	for _, before := range measured.Regressed() {
		at := indexOfEndpoint(result.Endpoints, before)
		if at < 0 {
			continue
		}
		if after := result.Endpoints[at].Beside(before); t.helped(before, after) {
			after.Finding = t.examined(before.Operation) + after.Finding
			fixed = append(fixed, fixedEndpoint(t.s.Name, before.Endpoint, after))
		} else {
			refusal = fmt.Errorf("an index on %s was measured and does not help enough: with it %s %s",
				format.Quote(t.kept[0].String()), format.Quote(after.Method+" "+after.Path), after.Finding)
		}
	}
	switch {
	case len(fixed) > 0:
		return fixed, nil
	case t.refused != nil:
		return nil, fmt.Errorf("%w, and %w", refusal, t.refused)
	default:
		return nil, refusal
	}
}

// helped needs the counts and the timing to agree. Where the timing is too noisy to tell, the counts decide.
// They also do where they alone failed head, unless it stays much slower than base.
func (t *indexTrial) helped(before measure.Measured, after report.Endpoint) bool {
	const muchSlower = 0.25
	if _, counted := t.without.Head.Work[before.Operation]; !counted {
		return timingAloneShows(before) && helped(before.Endpoint, after)
	}
	noisy := after.Verdict == report.Inconclusive && !after.CausedByHead && after.Head.P50 > 0
	switch {
	case !indexes.Mended(t.without, t.with, before.Operation):
		return false
	case helped(before.Endpoint, after):
		return true
	case before.Class == report.Scaling:
		return (noisy || after.Class == report.Latency) && (after.Latency == nil || after.Latency.Low < muchSlower)
	default:
		return noisy && after.Head.P50*before.Base.P50 < before.Head.P50*after.Base.P50
	}
}

// examined starts a finding with what the indexes did to an operation's counts. It is empty when there are none.
func (t *indexTrial) examined(operation int) string {
	work, counted := t.with.Head.Work[operation]
	if !counted {
		return ""
	}
	unit := "block"
	if t.with.Head.Kind == data.MySQL {
		unit = "row"
	}
	return fmt.Sprintf("examines %s, down from %s; ",
		format.Count(int(indexes.Examined(work)), unit), format.Thousands(int(indexes.Examined(t.without.Head.Work[operation]))))
}
