package acceptance

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

// slow is an endpoint whose head takes headMS, with an interval of that relative width.
func slow(baseMS, headMS, width float64) report.Endpoint {
	change := headMS/baseMS - 1
	return report.Endpoint{
		Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Latency, Finding: "is slower",
		Base: report.Side{P50: baseMS}, Head: report.Side{P50: headMS},
		Latency: &report.Change{Estimate: change, Low: change * (1 - width), High: change * (1 + width)},
	}
}

func failing(rate float64) report.Endpoint {
	return report.Endpoint{
		Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Errors, Head: report.Side{ErrorRate: rate},
		Errors: &report.Change{Estimate: rate, Low: rate - 0.02, High: rate + 0.02},
	}
}

func leaking(perRequest float64) report.Endpoint {
	return report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Memory, Leak: perRequest}
}

func crashing(after int) report.Endpoint {
	return report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Regression, Class: report.Crash, CrashedAfter: after}
}

func with(e report.Endpoint, edit func(*report.Endpoint)) report.Endpoint {
	edit(&e)
	return e
}

func regression(endpoints ...report.Endpoint) report.Report {
	return report.Report{Verdict: report.Regression, HeadCommit: "0123456789", Endpoints: endpoints}
}

func TestWhatAnAcceptanceCovers(t *testing.T) {
	mild := slow(10, 13, 0.1)
	unpaired := func(e *report.Endpoint) { e.Latency, e.Base = nil, report.Side{} }
	leak := func(e *report.Endpoint) { e.Class = report.Memory }
	tail := func(change float64) func(*report.Endpoint) {
		return func(e *report.Endpoint) {
			e.Tail, e.Head.P95 = &report.Change{Estimate: change, Low: change - 0.1, High: change + 0.1}, 20*(1+change)
		}
	}
	for name, c := range map[string]struct {
		was, now report.Endpoint
		why      string
	}{
		"the same":                     {mild, mild, ""},
		"smaller":                      {mild, slow(10, 11, 0.1), ""},
		"a little larger":              {mild, slow(10, 13.6, 0.01), ""},
		"larger, in a wide interval":   {slow(10, 13, 0.5), slow(10, 15, 0.5), ""},
		"doubled":                      {mild, slow(10, 16, 0.1), "got worse"},
		"doubled, on a faster machine": {mild, slow(5, 8, 0.1), "got worse"},
		"on a slower machine":          {slow(1, 10, 0.1), slow(2, 20, 0.1), ""},
		"a fixed delay, a faster base": {slow(0.6, 20.6, 0.1), slow(0.3, 20.3, 0.1), ""},
		"a tripled delay, noisily":     {slow(0.5, 20, 0.9), slow(0.6, 60, 0.9), "got worse"},
		"a speed-up of base, undone":   {slow(10, 25, 0.1), slow(1, 25, 0.1), "got worse"},
		"a leak, then its slowdown":    {with(mild, leak), mild, ""},
		"a leak, then a new tail":      {with(with(slow(10, 10, 0), tail(0)), leak), with(slow(10, 10, 0), tail(0.45)), "new kind"},
		"a longer tail":                {with(mild, tail(0.3)), with(mild, tail(2)), "got worse"},
		"a wobbling tail":              {with(mild, tail(0.3)), with(mild, tail(0.7)), ""},
		"no base, the same":            {with(mild, unpaired), with(slow(10, 15, 0), unpaired), ""},
		"no base, slower":              {with(mild, unpaired), with(slow(10, 30, 0), unpaired), "got worse"},
		"latency, then growth":         {mild, with(mild, func(e *report.Endpoint) { e.Class = report.Growth }), ""},
		"a like leak":                  {leaking(1000), leaking(1600), ""},
		"a faster leak":                {leaking(1000), leaking(5000), "got worse"},
		"a leak behind the errors":     {failing(0.1), with(failing(0.1), func(e *report.Endpoint) { e.Leak = 1000 }), "leaks memory"},
		"a like crash":                 {crashing(5000), crashing(2000), ""},
		"a sooner crash":               {crashing(5000), crashing(50), "got worse"},
		"a crash at once, twice":       {crashing(20), crashing(0), ""},
		"a crash, then its slowdown":   {with(mild, func(e *report.Endpoint) { e.Class, e.CrashedAfter = report.Crash, 5000 }), mild, ""},
		"as many errors":               {failing(0.4), failing(0.46), ""},
		"more errors":                  {failing(0.1), failing(0.3), "got worse"},
		"latency, then errors":         {mild, failing(0.1), "new kind of regression, errors"},
		"errors, then latency":         {failing(1), mild, "new kind of regression, latency"},
		"another endpoint":             {mild, with(mild, func(e *report.Endpoint) { e.Method = "POST" }), "new regression"},
		"another service":              {mild, with(mild, func(e *report.Endpoint) { e.Service = "shop" }), "new regression"},
		"one that was inconclusive":    {with(mild, func(e *report.Endpoint) { e.Verdict = report.Inconclusive }), mild, "new regression"},
	} {
		got := Of(regression(c.was), "writer", "worth it").Apply(regression(c.now), "main")
		if notes := strings.Join(got.Notes, " "); (got.Accepted != nil) != (c.why == "") || !strings.Contains(notes, c.why) {
			t.Errorf("%s: accepted %v with the notes %q, want %q", name, got.Accepted != nil, notes, c.why)
		}
	}
}

func TestOnlyARegressionIsAccepted(t *testing.T) {
	terms := Of(regression(slow(10, 13, 0.1)), "writer", "worth it")
	for _, verdict := range []report.Verdict{report.Pass, report.Error, report.Inconclusive, report.Skipped} {
		if got := terms.Apply(report.Report{Verdict: verdict}, "main"); got.Accepted != nil || got.Notes != nil {
			t.Errorf("%s: %+v", verdict, got)
		}
	}
	for _, strict := range []bool{false, true} {
		r := regression(slow(10, 13, 0.1), report.Endpoint{Method: "GET", Path: "/new", Verdict: report.Inconclusive})
		r.Policy.Strict = strict
		if accepted := terms.Apply(r, "main").Accepted != nil; accepted == strict {
			t.Errorf("a new inconclusive endpoint with strict %v: accepted is %v", strict, accepted)
		}
	}
}

func TestAcceptanceOfWhatHeadCausedAndOfScaling(t *testing.T) {
	orders := report.Endpoint{Method: "GET", Path: "/orders", Verdict: report.Inconclusive}
	unmeasurable := with(orders, func(e *report.Endpoint) { e.CausedByHead = true })
	emptied := with(unmeasurable, func(e *report.Endpoint) { e.Replies = &report.Replies{Base: "[1]", Head: "[]"} })
	scaling := with(orders, func(e *report.Endpoint) { e.Verdict, e.Class, e.Head.Requests = report.Regression, report.Scaling, 80 })
	other := with(slow(10, 13, 0.1), func(e *report.Endpoint) { e.Path = "/quotes" })
	untimed, pushed := with(scaling, func(e *report.Endpoint) { e.Head.Requests = 0 }), regression(slow(10, 13, 0.1))
	pushed.HeadCommit = "9876543210"
	doubted := func(reason string, endpoints ...report.Endpoint) report.Report {
		return report.Report{Verdict: report.Inconclusive, CausedByHead: true, Reason: reason, Endpoints: endpoints}
	}
	for name, c := range map[string]struct {
		was, now report.Report
		covered  bool
	}{
		"the same reply":                    {doubted("", emptied), doubted("", emptied), true},
		"another doubt":                     {doubted("", emptied), doubted("", unmeasurable), false},
		"another obstacle":                  {doubted("", unmeasurable), doubted("", with(unmeasurable, func(e *report.Endpoint) { e.Obstacle = "answered 404" })), false},
		"noise, then head":                  {regression(other, orders), regression(other, emptied), false},
		"a regression, then no content":     {regression(slow(10, 13, 0.1)), doubted("", emptied), false},
		"no content, then a regression":     {doubted("", emptied), regression(slow(10, 13, 0.1)), false},
		"the same data":                     {doubted("50 rows, not 500"), doubted("50 rows, not 500"), true},
		"less data":                         {doubted("50 rows, not 500"), doubted("5 rows, not 500"), false},
		"a reply, then the data":            {doubted("", emptied), doubted("5 rows, not 500", emptied), false},
		"scaling":                           {regression(scaling), regression(scaling), true},
		"slow, then only scaling":           {regression(slow(10, 13, 0.1)), regression(scaling), true},
		"scaling, then slow":                {regression(scaling), regression(slow(10, 13, 0.1)), false},
		"untimed scaling, then timed":       {regression(untimed), regression(slow(10, 13, 0.1)), true},
		"untimed scaling, then a slow push": {regression(untimed), pushed, false},
		"errors, then scaling":              {regression(failing(0.1)), regression(scaling), false},
	} {
		if got := Of(c.was, "writer", "intended").Apply(c.now, "main"); (got.Accepted != nil) != c.covered {
			t.Errorf("%s: accepted is not %t; notes: %v", name, c.covered, got.Notes)
		}
	}
}
