package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// The search for readers stays a small part of a run.
const (
	mostReaders         = 100
	longestReaderSearch = time.Minute
)

// pickReaders adds the endpoints that read what a changed one writes, where the map cannot tell: it sends
// the changed writes and the other reads through the counting pass. Its error is that the sides do not start.
func pickReaders(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair, known usage.Map) error {
	mapped := map[string]bool{}
	for _, e := range known.Of(s.Name) {
		mapped[e.Key()] = true
	}
	writers := slices.DeleteFunc(slices.Clone(s.Picks), func(p state.Pick) bool { return !p.AltersWrites || p.New })
	// A changed query may write a table that the default branch does not.
	inDoubt := slices.ContainsFunc(writers, func(p state.Pick) bool { return p.TouchesQuery || !mapped[p.Key()] })
	others := unpicked(s)
	if !inDoubt || len(others) == 0 || pair.Change.Settings.Target != nil {
		return nil
	}
	if err := pair.Up(ctx); err != nil {
		return err
	}
	if databases, _ := pair.HeadSide.Databases(ctx); len(databases) == 0 {
		return nil
	}

	readers := slices.DeleteFunc(slices.Clone(others), func(e endpoint.Endpoint) bool { return mapped[e.Key()] || !e.Safe() && e.Method != endpoint.Any })
	if len(readers) > mostReaders {
		facts.Note(fmt.Sprintf("Of %s reads, only the nearest %d were searched for those that read what the change writes. A sweep maps them all.",
			format.Thousands(len(readers)), mostReaders))
		readers = nearestTo(writers[0].Path, readers)[:mostReaders]
	}
	seen, err := surveyReaders(ctx, facts, s, pair, writers, readers)
	if err != nil {
		facts.Note("The endpoints that read what the change writes could not be looked for: " + format.Excerpt(pair.Redactor.String(err.Error())) + ".")
	}
	addSharers(facts, s, known.After(usage.Sighting{Edges: seen}).Of(s.Name), writers, others)
	// What the search did to a side must not be taken for the change's doing.
	if err != nil || pair.Died() {
		return pair.Restart(ctx)
	}
	return nil
}

func unpicked(s *state.Service) []endpoint.Endpoint {
	picked := pickedKeys(s)
	return slices.DeleteFunc(slices.Clone(s.Routes), func(e endpoint.Endpoint) bool { return picked[e.Key()] })
}

func pickedKeys(s *state.Service) map[string]bool {
	picked := map[string]bool{}
	for _, p := range s.Picks {
		picked[p.Key()] = true
	}
	return picked
}

// nearestTo puts first the endpoints whose paths start most like the path.
func nearestTo(path string, endpoints []endpoint.Endpoint) []endpoint.Endpoint {
	shared := func(e endpoint.Endpoint) (n int) {
		for n < min(len(path), len(e.Path)) && path[n] == e.Path[n] {
			n++
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(endpoints), func(a, b endpoint.Endpoint) int { return cmp.Compare(shared(b), shared(a)) })
}

func surveyReaders(ctx context.Context, facts *state.Run, s *state.Service, pair *sides.Pair, writers []state.Pick, readers []endpoint.Endpoint) ([]usage.Edge, error) {
	pair.Progress("looking for the endpoints that read what the change writes")
	scratch := &state.Service{Name: s.Name, Prefix: s.Prefix, Picks: slices.Clone(writers)}
	scratch.Routes, scratch.Handlers, scratch.Validations = s.Routes, s.Handlers, s.Validations
	// The run goes on with the same databases, so it must not use these seeds again.
	defer func() { s.Validations = scratch.Validations }()
	for _, e := range readers {
		scratch.Picks = append(scratch.Picks, state.Pick{Endpoint: e, Broad: true})
	}
	v := newSurvey(scratch, pair, facts.Seed)
	ctx, cancel := context.WithTimeout(ctx, longestReaderSearch)
	defer cancel()
	if err := v.prepare(ctx); err != nil {
		return nil, err
	}
	release, err := pair.ShareMachine(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	// The run's own count reports counters that cannot be read.
	_, err = v.countTables(ctx)
	return v.edges, err
}

func addSharers(facts *state.Run, s *state.Service, edges []usage.Edge, writers []state.Pick, others []endpoint.Endpoint) {
	changed := make([]usage.Changed, len(writers))
	for i, p := range writers {
		changed[i] = usage.Changed{Endpoint: p.Endpoint, Writes: true, Query: p.TouchesQuery}
	}
	present := map[string]endpoint.Endpoint{}
	for _, e := range others {
		present[e.Key()] = e
	}
	for _, sharer := range usage.Spread(edges, changed) {
		if e, ok := present[sharer.Key()]; ok {
			s.Picks = append(s.Picks, state.Pick{Endpoint: e, Reason: sharer.Reason, Broad: true})
		}
	}
	keepUses(facts, s, edges)
}

// keepUses journals what a service's picks use, for the report. A sweep has the whole map already.
func keepUses(facts *state.Run, s *state.Service, edges []usage.Edge) {
	if facts.Sweep != nil {
		return
	}
	picked := pickedKeys(s)
	edges = slices.DeleteFunc(edges, func(e usage.Edge) bool { return !picked[e.Key()] })
	facts.Uses = append(slices.DeleteFunc(facts.Uses, func(u report.Uses) bool { return u.Service == s.Name }), state.UsesOf(edges)...)
}

// knownUses reads the sweeps' map. It is empty when there is none.
func knownUses(ctx context.Context, facts *state.Run, o Options, past history) (known usage.Map) {
	past.store = cmp.Or(o.Map, o.Memory)
	past.use(ctx, facts, "The map of what each endpoint uses could not be read", func(ctx context.Context) (err error) {
		known, err = past.store.Usage(ctx)
		return err
	})
	return known
}
