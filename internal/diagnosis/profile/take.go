package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// The load goes on for enoughTime and enoughRequests, unless the deadline is near.
	enoughTime     = 2200 * time.Millisecond
	enoughRequests = 20
	// enoughLeaked ends it sooner, since a profiler takes long to report on many objects.
	enoughLeaked = 16 << 20
	roundTime    = 150 * time.Millisecond
)

// Job describes a capture.
type Job struct {
	Base, Head Subject
	// Play sends the endpoint's requests. Users is the most that it can send at once.
	Play  func(context.Context, rounds.Order) (rounds.Pair, error)
	Users int
	// Leak is the bytes that head keeps of each request. Unless zero, memory is profiled in place of time.
	Leak float64
	// Slowdown is the measured one, as a fraction.
	Slowdown float64
	Redactor *redact.Redactor
}

// Take profiles both sides under the same requests, and is done by the deadline that ctx must have.
// Whatever goes wrong ends up in the capture's Missing.
func Take(ctx context.Context, job Job) Capture {
	var sent measure.Sent
	play := job.Play
	job.Play = func(ctx context.Context, order rounds.Order) (rounds.Pair, error) {
		played, err := play(ctx, order)
		sent.Base.Requests, sent.Base.Failures = sent.Base.Requests+played.Base.Requests(), sent.Base.Failures+len(played.Base.Failures)
		sent.Head.Requests, sent.Head.Failures = sent.Head.Requests+played.Head.Requests(), sent.Head.Failures+len(played.Head.Failures)
		return played, err
	}
	capture, err := job.take(ctx)
	if err != nil {
		capture = Capture{Missing: format.Excerpt(job.Redactor.String(whyMissing(ctx, err)))}
	}
	capture.Sent, capture.End = sent, time.Now().UTC()
	return capture
}

func whyMissing(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return "profiling did not finish within LOADGATE_PROFILE_TIME"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok { // Its path is the machine's.
		return "the profiler's files cannot be used: " + pathErr.Err.Error()
	}
	if errors.Is(err, errNoHook) {
		return errNoHook.Error()
	}
	return err.Error()
}

func (j Job) take(ctx context.Context) (Capture, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, users := forMemory, j.Users
	if j.Leak == 0 {
		var err error
		m = forTime
		if users, err = j.usersNeeded(ctx); err != nil {
			return Capture{}, err
		}
	}
	var sides [2]profiled
	subjects := [2]Subject{j.Base, j.Head}
	defer sides[0].close()
	defer sides[1].close()
	if err := onBoth(func(i int) error { return sides[i].start(ctx, subjects[i], m) }); err != nil {
		return Capture{}, err
	}
	if err := j.load(ctx, users, &sides); err != nil {
		return Capture{}, err
	}

	var kept [2]Side
	var runtimes [2]string
	err := onBoth(func(i int) error {
		recordings, err := sides[i].stop(ctx)
		if err != nil {
			return err
		}
		var samples []sample
		samples, runtimes[i] = tidy(recordings, readSources(subjects[i].Tree, subjects[i].Checkout, subjects[i].ServiceDir), j.Redactor)
		kept[i] = Side{Pprof: encode(samples), Requests: sides[i].requests, Latency: sides[i].milliseconds / float64(sides[i].requests)}
		return nil
	})
	runtime := cmp.Or(runtimes[1], runtimes[0])
	if err == nil && runtime == "" {
		err = errors.New("the profiler saw none of the repository's files run, as with compiled code that has no source map")
	}
	return Capture{Runtime: runtime, Users: users, Base: kept[0], Head: kept[1]}, err
}

func onBoth(work func(side int) error) error {
	var working errgroup.Group
	for i, side := range bothSides {
		working.Go(func() error {
			if err := work(i); err != nil {
				return fmt.Errorf("the profiler failed on %s: %w", side, err)
			}
			return nil
		})
	}
	return working.Wait()
}

var bothSides = []rounds.Side{rounds.Base, rounds.Head}

// usersNeeded is one if a single user meets the slowdown, since requests that queue behind one another
// wait at lines that are not to blame. A lock or a pool shows only with all of them.
func (j Job) usersNeeded(ctx context.Context) (int, error) {
	played, err := j.Play(ctx, rounds.Order{Sides: bothSides, Users: 1, Requests: 30, Limit: roundTime})
	if err != nil || len(played.Base.Latencies) == 0 || len(played.Head.Latencies) == 0 {
		return 1, err
	}
	if stats.Median(played.Head.Latencies) < stats.Median(played.Base.Latencies)*(1+j.Slowdown/3) {
		return j.Users, nil
	}
	return 1, nil
}

// load sends both sides the same requests, in turns. Both record throughout, so that what they do in the
// background weighs the same in each profile.
func (j Job) load(ctx context.Context, users int, sides *[2]profiled) error {
	began := time.Now()
	deadline, _ := ctx.Deadline()
	// The rest is for the profilers to answer in.
	window := time.Until(deadline) * 3 / 5
	for perUser := 1; ; {
		turn := time.Now()
		played, err := j.Play(ctx, rounds.Order{Sides: bothSides, Users: users, Requests: perUser * users, Limit: window})
		if err != nil {
			return err
		}
		for i, side := range bothSides {
			round := played.On(side)
			if len(round.Latencies) <= len(round.Failures) {
				return fmt.Errorf("%s failed the requests that were to be profiled", side)
			}
			sides[i].requests += len(round.Latencies)
			for _, latency := range round.Latencies {
				sides[i].milliseconds += latency
			}
		}
		each, spent := time.Since(turn)/time.Duration(perUser), time.Since(began)
		served := sides[1].requests
		leakedEnough := j.Leak*float64(served) > enoughLeaked && served >= 3*enoughRequests
		if spent+each > window || leakedEnough || spent > enoughTime && served >= enoughRequests {
			return nil
		}
		perUser = min(max(int(min(roundTime, window-spent)/each), 1), 8*perUser)
	}
}
