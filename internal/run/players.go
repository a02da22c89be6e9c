package run

import (
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/replies"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

// nextSeed derives from the run's seed one that no k6 of this service has had, so that values which
// must be unique never come twice.
func nextSeed(s *state.Service, runSeed uint32) uint32 {
	s.Validations++
	return runSeed - s.Validations
}

// playerOptions describes a k6 with one user that sends the plan's requests to the sides as they now are.
func playerOptions(pair *sides.Pair, plan *traffic.Plan, seed uint32) (rounds.Options, error) {
	dir, env, err := pair.WriteScript(plan)
	return rounds.Options{
		K6: pair.K6(), Dir: dir, Env: env, Seed: seed, Users: 1, Timeout: pair.Change.Settings.Load.Timeout, Redactor: pair.Redactor,
	}, err
}

// briefOptions is playerOptions for a k6 that sends each operation only a few times.
func briefOptions(pair *sides.Pair, plan *traffic.Plan, seed uint32) (rounds.Options, error) {
	options, err := playerOptions(pair, plan, seed)
	options.Env = append(options.Env, traffic.ListLazily)
	return options, err
}

// newPlayers supplies k6 for the service's plan, with enough users for any phase. It must be closed.
func newPlayers(s *state.Service, pair *sides.Pair, runSeed uint32) *rounds.Supply {
	return &rounds.Supply{Options: func() (rounds.Options, error) {
		options, err := playerOptions(pair, s.Plan, nextSeed(s, runSeed))
		options.Users = max(measure.Users(pair.Change.Settings.Load), replies.Users)
		return options, err
	}}
}
