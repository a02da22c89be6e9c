package webtest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/diagnosis/profile/profiletest"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/report"
)

// rediagnosed is the recorded run with another measurement of its worst endpoint, and that one's onset.
func rediagnosed(t testing.TB, cause string, edit func(*measure.Result, *measure.Measured, Object)) Object {
	facts, rep := Facts(t), Report(t)
	subjects := Get[[]Object](t, facts, "subjects")
	result := Get[measure.Result](t, subjects[0], "result")
	worst := &result.Endpoints[0]
	edit(&result, worst, subjects[0])
	rep.Endpoints[0], rep.Method, rep.Findings = worst.Endpoint, &result.Method, diagnosis.Departures(result)
	rep.Cause, rep.Analysis, rep.Diagnosis, rep.Notes = cause, "", nil, nil
	for i := range rep.Findings {
		rep.Findings[i].ID = fmt.Sprint("F", i+1)
	}
	if result.Death != nil {
		rep.Log = result.Death.Log
	}
	Set(t, subjects[0], "result", result)
	Set(t, facts, "subjects", subjects)
	Set(t, facts, "report", rep)
	return facts
}

// HostileFunction is a name in head's profile.
const HostileFunction = `</title><script>document.title = "ran"</script> and a name that is far too long for a narrow screen`

// Profiled is a run with profiles, whose head spends its time in price. The line that it cites was deleted.
func Profiled(t testing.TB) Object {
	const show = "<lib>/http/server.py:9:serve > server.py:40:show > "
	facts := rediagnosed(t, "Head is slower", func(_ *measure.Result, _ *measure.Measured, service Object) {
		Set(t, service, "profiles", profiletest.Capture("GET /items", profile.CPU,
			profiletest.Stacks{show + "shop/tax.py:30:price": 0.4, show + "<lib>/json.py:1:dumps": 3, show + "server.py:9:load": 4},
			profiletest.Stacks{
				show + "shop/tax.py:41:price > <lib>/re.py:1:compile > <lib>/re.py:2:parse > <lib>/re.py:3:scan": 14, show + "shop/tax.py:42:price": 2,
				show + "shop/tax.py:41:price > shop/<b>.py:1:" + HostileFunction: 2, show + "<lib>/json.py:1:dumps": 3, show + "server.py:9:load": 2,
			}))
	})
	rep := Get[report.Report](t, facts, "report")
	rep.Diagnosis = &report.Diagnosis{Locations: []report.Location{{File: "shop/tax.py", Line: 28, Deleted: true}}}
	Set(t, facts, "report", rep)
	return facts
}

// Leak is a run whose head leaks 33 KB a request, and is hardly slower.
func Leak(t testing.TB) Object {
	return rediagnosed(t, "Head's memory keeps growing with its requests, and base's does not", func(result *measure.Result, m *measure.Measured, _ Object) {
		m.Class, m.Leak, m.Latency = report.Memory, 33<<10, &report.Change{Estimate: 0.024, Low: -0.01, High: 0.06}
		m.Finding = "leaks 33.0 KB a request: head has come to hold 49 MB, against 20 MB on base"
		result.Memory = nil
		for i := range 12 {
			result.Memory = append(result.Memory, measure.MemoryPoint{Seconds: float64(i), Requests: 100 * i, Base: 20 << 20, Head: uint64(20<<20 + i*3300<<10)})
		}
	})
}

// Crash is a run whose head dies in its first round.
func Crash(t testing.TB) Object {
	return rediagnosed(t, "Head dies: out of slots", func(result *measure.Result, m *measure.Measured, _ Object) {
		m.Class, m.CrashedAfter, m.Finding = report.Crash, 320, "crashes head, which exited with status 3"
		m.Base.Requests, m.Head.Requests, m.Latency, m.Tail, m.Timeline = 56, 56, nil, nil, m.Timeline[:1]
		result.Method.Pairs, result.Memory = 0, result.Memory[:1]
		result.Death = &measure.Death{Side: "head", How: "exited with status 3", During: "GET /items", Log: "fatal: out of slots"}
	})
}

// Scaling is a run on filled tables, whose worst request has an optional parameter and a reply that differs.
func Scaling(t testing.TB) Object {
	return rediagnosed(t, "Head runs one more query for each row", func(result *measure.Result, m *measure.Measured, subject Object) {
		ordinary := *m
		ordinary.Verdict, ordinary.Timeline = report.Pass, nil
		m.Class, m.Variant, m.MeasuredOn, m.Finding = report.Scaling, "limit=100", "50,000 items", "runs a query for each row, where base runs 2 in all"
		m.Replies, m.Curl = &report.Replies{Base: `200 [{"id": 1, "name": "<pen>"}]`, Head: `200 [{"id": 1}]`}, `curl "http://localhost:$PORT"'/items?limit=100'`
		result.Endpoints = append([]measure.Measured{ordinary}, result.Endpoints...)
		Set(t, subject, "fill", state.Fill{Tables: []state.FilledTable{
			{Name: "items", Rows: 50_000, Added: 49_950}, {Name: "audit_entries_by_customer_and_region", Refusal: "a trigger raised an error"},
		}})
	})
}

// Large has each endpoint regress, with failures, a full timeline and five findings.
func Large(t testing.TB, services, endpointsEach int) Object {
	facts, rep := Facts(t), Report(t)
	model := Get[[]Object](t, facts, "subjects")[0]
	findings, log := rep.Findings[:5], strings.Repeat(`{"level":"error","message":"a <long> line"}`+"\n", 500)
	rep.Endpoints, rep.Findings = nil, nil
	var subjects []Object
	for s := range services {
		result, plan := Get[measure.Result](t, model, "result"), Get[traffic.Plan](t, model, "plan")
		measured, operation := result.Endpoints[0], plan.Operations[0]
		result.Endpoints, plan.Operations, measured.Timeline = nil, nil, nil
		for i := range 48 {
			moment := measure.Moment{Tally: measure.Tally{Requests: 320, Failures: 10 + i}, P50: 100.123 + float64(i), P95: 300.456 - float64(i)}
			measured.Timeline = append(measured.Timeline, measure.Point{Seconds: 10 + 1.234*float64(i), Base: moment, Head: moment})
		}
		for e := range endpointsEach {
			measured.Service, measured.Path = fmt.Sprint("service-", s), fmt.Sprintf("/api/v%d/customers/{customer}/things-%d/{id}", s, e)
			operation.Path = measured.Path
			result.Endpoints, plan.Operations = append(result.Endpoints, measured), append(plan.Operations, operation)
			rep.Endpoints = append(rep.Endpoints, measured.Endpoint)
			for _, f := range findings {
				f.ID, f.Service, f.Endpoint = fmt.Sprint("F", len(rep.Findings)+1), measured.Service, "GET "+measured.Path
				rep.Findings = append(rep.Findings, f)
			}
		}
		subject := maps.Clone(model)
		Set(t, subject, "name", measured.Service)
		Set(t, subject, "result", result)
		Set(t, subject, "plan", plan)
		Set(t, subject, "logs", map[string]string{"base": log, "head": log})
		subjects = append(subjects, subject)
	}
	Set(t, facts, "subjects", subjects)
	Set(t, facts, "report", rep)
	return facts
}
