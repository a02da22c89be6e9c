package run

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// watchedRequests must all call a need before the endpoint counts as its user. One could coincide with a poll.
const watchedRequests = 3

// mapServices watches every endpoint of every service. unstarted is set when no service could be started.
func mapServices(ctx context.Context, facts *state.Run, w *sides.Workspace) (_ usage.Sighting, unstarted error) {
	w.Taps = new(service.Taps)
	defer w.Taps.Close()
	sighting := usage.Sighting{Complete: true, Unwatched: map[usage.Caller]bool{}}
	var started bool
	var gaps []string
	for _, chosen := range selectEndpoints(ctx, w, impact.Query{IgnoreDiff: true, All: true}) {
		pair := w.Pair(chosen.Unit.Name)
		v := newSurvey(&state.Service{Name: chosen.Unit.Name}, pair, facts.Seed)
		v.Adopt(chosen.Result, false)
		err := chosen.Err
		if err == nil && len(chosen.Picks) == 0 {
			err = state.Stopf(report.Skipped, "no endpoint is known; name the service's OpenAPI document under `openapi` in `%s`", config.FileName)
		}
		var watched map[endpoint.Endpoint]bool
		if err == nil {
			watched, err = v.watchAll(ctx, chosen.Picks, w.Taps)
		}
		started = started || pair.HeadSide != nil
		pair.Close()
		if err != nil {
			sighting.Complete, unstarted = false, cmp.Or(unstarted, err)
			gaps = append(gaps, "Not mapped in full: "+strings.TrimPrefix(v.Name+": ", ": ")+state.StopFor(err, w.Redactor).Reason)
		}
		facts.Sweep.Mapped += len(watched)
		for _, left := range v.unmapped(watched) {
			sighting.Unwatched[usage.CallerOf(v.Name, endpoint.Endpoint{Method: left.Method, Path: left.Path})] = true
			facts.Sweep.Unmapped = append(facts.Sweep.Unmapped, left)
		}
		sighting.Edges = append(sighting.Edges, v.edges...)
	}
	if facts.Sweep.Complete = sighting.Complete; started || len(gaps) == 0 {
		facts.Note(gaps...)
		return sighting, nil
	}
	facts.Note(gaps[1:]...) // The first is the run's reason.
	return sighting, unstarted
}

// watchAll returns the endpoints whose every kind of use was looked for. With an error, the edges so far still hold.
func (v *survey) watchAll(ctx context.Context, picks []impact.Pick, taps *service.Taps) (map[endpoint.Endpoint]bool, error) {
	v.pair.Progress("mapping what " + format.Count(len(picks), "endpoint") + " use")
	began := time.Now()
	if err := cmp.Or(v.readHosts(ctx, picks), v.prepare(ctx)); err != nil {
		return nil, err
	}
	release, err := v.pair.ShareMachine(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	// Some tables are read only once a list has rows.
	if _, err := fillSides(ctx, v.Service, v.pair, v.seed); err != nil {
		return nil, err
	}
	uncountable, err := v.countTables(ctx)
	if err != nil {
		return nil, err
	}
	watched, err := v.watchNeeds(ctx, taps)
	if err == nil && v.pair.Died() {
		err = errors.New("the service died while it was watched")
	}
	return watched, errors.Join(err, uncountable, v.readTraces(ctx, began))
}

// needWatch notes the needs that head calls during a request, and not while its rows are being made.
type needWatch struct {
	taps   *service.Taps
	called []string
}

func (n *needWatch) BeforeRound(rounds.Turn) { n.taps.Called() }
func (n *needWatch) AfterRound(rounds.Round) { n.called = n.taps.Called() }

func (v *survey) watchNeeds(ctx context.Context, taps *service.Taps) (map[endpoint.Endpoint]bool, error) {
	options, err := playerOptions(v.pair, v.Plan, nextSeed(v.Service, v.seed))
	if err != nil {
		return nil, err
	}
	watch := &needWatch{taps: taps}
	options.Observers = []rounds.Observer{watch}
	player, err := rounds.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	defer player.Close()
	watched := map[endpoint.Endpoint]bool{}
	for _, op := range countable(v.Plan) {
		var always []string
		worked := 0
		for range watchedRequests {
			pair, err := player.Play(ctx, op, rounds.Order{Sides: []rounds.Side{rounds.Head}, Requests: 1})
			if err != nil {
				return watched, err
			}
			if len(pair.Head.Latencies) == 0 {
				break
			}
			if worked++; worked == 1 {
				always = watch.called
			}
			always = slices.DeleteFunc(always, func(need string) bool { return !slices.Contains(watch.called, need) })
		}
		v.add(op.Endpoint, usage.Needs, always)
		if worked > 0 && !v.uncounted[op.Index] {
			watched[op.Endpoint] = true
		}
	}
	return watched, nil
}

// readTraces adds the outside services that head's spans name, if it sent any.
func (v *survey) readTraces(ctx context.Context, began time.Time) error {
	query := source.Query{Start: began, End: time.Now()}
	for _, p := range v.Picks {
		query.Endpoints = append(query.Endpoints, p.Endpoint)
	}
	calls, err := v.pair.Traces.Calls(ctx, query)
	for _, e := range query.Endpoints {
		v.add(e, usage.Calls, slices.DeleteFunc(calls[e.String()], isLocal))
	}
	return err
}

// readHosts adds the outside services that each endpoint's code names. In the sandbox a call to one
// fails, so the code may be all there is to go by.
func (v *survey) readHosts(ctx context.Context, picks []impact.Pick) error {
	tree, err := v.pair.Change.Repo.Tree(ctx, v.pair.Change.Head)
	if err != nil {
		return err
	}
	defer tree.Close()
	text := sourceFiles(tree)
	for _, p := range picks {
		var code []string
		for _, span := range p.Reached {
			code = append(code, linesOf(span, text)...)
		}
		v.add(p.Endpoint, usage.Calls, slices.DeleteFunc(trace.CalledHosts(strings.Join(code, "\n")), isLocal))
	}
	return nil
}

// isLocal is true of a need's host, which the taps name better.
func isLocal(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// unmapped lists the endpoints that were not watched, with why.
func (v *survey) unmapped(watched map[endpoint.Endpoint]bool) []report.LeftOut {
	if !v.Validated {
		return v.LeftOut
	}
	for _, op := range v.Plan.Operations {
		if watched[op.Endpoint] || op.Variant != "" || op.Neighbour {
			continue
		}
		reason := "it did not work while it was watched"
		if op.Problem != nil {
			reason = op.Problem.Message
		}
		v.LeaveOut(op.Endpoint, reason)
	}
	return v.LeftOut
}
