package acceptance

import (
	"math"

	"github.com/loadgate/loadgate/report"
)

// Two runs of one commit differ by more than their intervals say, since each has its own processes
// and its own moment on the machine. So growth must also exceed a floor and a share of what was accepted.
const (
	latencyFloor = 0.05
	tailFloor    = 0.5
	errorFloor   = 0.01
	share        = 0.25
	// plainly is a rise in time that needs no interval.
	plainly = 1.5
	// A leak's rate and a crash's moment have no interval, and vary with the mix of requests.
	leakFactor  = 2
	crashFactor = 4
	// fewRequests is so early a crash that an earlier one is no worse.
	fewRequests = 100
)

func grew(was, now report.Endpoint) bool {
	return failsMore(was, now) || leaksFaster(was, now) || crashesSooner(was, now) ||
		slower(typical(was), typical(now), latencyFloor) || slower(tail(was), tail(now), tailFloor)
}

func leaksFaster(was, now report.Endpoint) bool {
	return was.Leak > 0 && now.Leak > leakFactor*was.Leak
}

func crashesSooner(was, now report.Endpoint) bool {
	return now.Class == report.Crash && was.CrashedAfter > max(fewRequests, crashFactor*now.CrashedAfter)
}

func failsMore(was, now report.Endpoint) bool {
	before, after := excessErrors(was), excessErrors(now)
	noise := math.Hypot(before.High-before.Estimate, after.Estimate-after.Low)
	return after.Estimate-before.Estimate > max(noise, errorFloor, share*before.Estimate)
}

func excessErrors(e report.Endpoint) report.Change {
	if e.Errors != nil {
		return *e.Errors
	}
	excess := e.Head.ErrorRate - e.Base.ErrorRate
	return report.Change{Estimate: excess, Low: excess, High: excess}
}

// latency is one measure of an endpoint's speed: its change against base, if known, and each side's time.
type latency struct {
	change         *report.Change
	baseMS, headMS float64
	users          int
}

func typical(e report.Endpoint) latency { return latency{e.Latency, e.Base.P50, e.Head.P50, e.Users} }

func tail(e report.Endpoint) latency { return latency{e.Tail, e.Base.P95, e.Head.P95, e.Users} }

func slower(was, now latency, floor float64) bool {
	if was.change == nil || now.change == nil {
		return was.users == now.users && was.headMS > 0 && now.headMS > (plainly+floor)*was.headMS
	}
	before, after := *was.change, *now.change
	rise := after.Estimate - max(before.Estimate, 0)
	if rise <= max(floor, share*before.Estimate) {
		return false
	}
	beyondNoise := rise > math.Hypot(before.High-before.Estimate, after.Estimate-after.Low)
	// Times under different loads cannot be compared, but ratios can.
	if before.Estimate < 1 || was.headMS <= was.baseMS || was.users != now.users {
		return beyondNoise
	}
	// Where head takes several times as long, a small wobble of base moves the ratio a long way. Head's
	// own time will not do either: it stays the same when head undoes a speed-up that base has had since.
	added := (now.headMS - now.baseMS) / (was.headMS - was.baseMS)
	return added > plainly+floor || beyondNoise && added > 1.1+floor
}
