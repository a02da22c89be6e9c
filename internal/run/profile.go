package run

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// profiledClasses are the regressions in which head costs more. In the others it fails.
var profiledClasses = []report.Class{report.Latency, report.Growth, report.Scaling, report.Memory}

// keepProfiles profiles the endpoint that the diagnosis will explain. The verdict is settled by then, and
// nothing here can fail the run.
func keepProfiles(ctx context.Context, s *state.Service, pair *sides.Pair, players *rounds.Supply) {
	focus, regressed := s.Known().Focus()
	if !regressed || !slices.Contains(profiledClasses, focus.Class) {
		return
	}
	began := time.Now()
	capture := profile.Capture{Missing: whyNoProfile(focus, pair)}
	if capture.Missing == "" {
		pair.Progress("profiling " + focus.Request())
		capture = takeProfiles(ctx, focus, pair, players)
	}
	capture.Endpoint, capture.Operation, capture.Seconds = focus.Request(), focus.Operation, time.Since(began).Seconds()
	s.Profiles = &capture
	s.TimeDiagnosis(began)
}

// whyNoProfile is empty when profiles can be taken and compared.
func whyNoProfile(focus measure.Measured, pair *sides.Pair) string {
	switch {
	case pair.HeadSide == nil:
		return "the sides are deployed, so no profiler reaches them"
	case pair.Added || focus.New:
		return "base does not have this endpoint"
	case len(focus.Alongside) > 0:
		return "the endpoint is slow only beside others, whose work a profile cannot tell from its own"
	case pair.Died():
		return "a side was no longer running"
	default:
		return ""
	}
}

func takeProfiles(ctx context.Context, focus measure.Measured, pair *sides.Pair, players *rounds.Supply) profile.Capture {
	allowed, err := settings.Read[settings.Profiles](os.LookupEnv)
	if err != nil {
		return profile.Capture{Missing: err.Error()}
	}
	// What is cut short still needs a moment to end.
	ctx, cancel := context.WithTimeout(ctx, allowed.Time*19/20)
	defer cancel()
	base, baseErr := pair.Change.Repo.Tree(ctx, pair.Change.Base)
	if baseErr == nil {
		defer base.Close()
	}
	head, headErr := pair.Change.Repo.Tree(ctx, pair.Change.Head)
	if headErr == nil {
		defer head.Close()
	}
	if baseErr != nil || headErr != nil {
		return profile.Capture{Missing: "the commits' files could not be listed"}
	}

	job := profile.Job{
		Base:  profile.Subject{PIDs: pair.BaseSide.PIDs(), ProfileDir: service.ProfileDir(pair.BaseSide), Tree: base, Checkout: pair.BaseSide.Dir(), ServiceDir: pair.Base.Dir},
		Head:  profile.Subject{PIDs: pair.HeadSide.PIDs(), ProfileDir: service.ProfileDir(pair.HeadSide), Tree: head, Checkout: pair.HeadSide.Dir(), ServiceDir: pair.Head.Dir},
		Users: pair.Change.Settings.Load.VUs, Redactor: pair.Redactor,
	}
	if focus.Class == report.Memory {
		job.Leak = max(focus.Leak, 1)
	}
	if focus.Latency != nil {
		job.Slowdown = focus.Latency.Estimate
	}
	op := rounds.Operation{Endpoint: endpoint.Endpoint{Method: focus.Method, Path: focus.Path}, Index: focus.Operation}
	job.Play = func(ctx context.Context, order rounds.Order) (rounds.Pair, error) {
		player, err := players.Player(ctx)
		if err != nil {
			return rounds.Pair{}, err
		}
		return player.Play(ctx, op, order)
	}
	return profile.Take(ctx, job)
}
