package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const (
	maxVUs  = 1000
	maxRows = 10_000_000
)

func readPolicy(top *section) Policy {
	script, fix := top.get("script"), top.get("fix")
	fixes := fix.flag(false)
	return Policy{
		Auth:             readAuth(top.get("auth").section()),
		Endpoints:        readEndpoints(top.get("endpoints").section()),
		Requests:         readRequests(top.get("requests"), script.given()),
		Script:           script.file(""),
		Traffic:          readFiles(top.get("traffic")),
		Skip:             readSkip(top.get("skip").section()),
		Data:             readData(top.get("data").section()),
		Load:             readLoad(top.get("load").section()),
		Thresholds:       readThresholds(top.get("thresholds").section()),
		Gate:             top.get("gate").flag(true),
		Strict:           top.get("strict").flag(false),
		CommentOnChanges: top.get("comment").choice("always", "changes") == "changes",
		Fix:              fixes,
		FixesOff:         fix.given() && !fixes,
		Runbooks:         top.get("runbooks").file(""),
		Telemetry:        readTelemetry(top.get("telemetry").section()),
	}
}

func readFiles(v value) []string {
	var files []string
	for _, item := range v.items() {
		if file := item.file(""); file != "" {
			files = append(files, file)
		}
	}
	return files
}

func readEndpoints(s *section) Endpoints {
	return Endpoints{Always: readPatterns(s.get("always")), Never: readPatterns(s.get("never"))}
}

func readPatterns(v value) []endpoint.Pattern {
	var patterns []endpoint.Pattern
	for _, item := range v.items() {
		if text := item.text(); text != "" {
			patterns = append(patterns, readPattern(item, text))
		}
	}
	return patterns
}

func readPattern(at value, text string) endpoint.Pattern {
	pattern, err := endpoint.ParsePattern(text)
	if err != nil {
		at.failf("%v", err)
	}
	return pattern
}

var functionName = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func readRequests(v value, hasScript bool) []Request {
	var requests []Request
	for _, entry := range v.entries() {
		// A query is refused below, and is no part of the key that the message shows.
		entry.key, _, _ = strings.Cut(entry.key, "?")
		s := entry.section()
		request := Request{
			Match:    readPattern(entry, entry.name),
			Headers:  readHeaders(s.get("headers")),
			Body:     s.get("body").body(),
			Function: s.get("function").text(),
			Weight:   s.get("weight").positive("", "a number above zero, such as 2 or 0.5; to leave an endpoint out, list it under endpoints.never"),
			Budget:   readBudget(s.get("budget").section()),
		}
		for _, param := range s.get("params").entries() {
			request.Params = put(request.Params, param.name, param.json())
		}
		switch function := s.get("function"); {
		case request.Function == "":
		case !functionName.MatchString(request.Function):
			function.expected("the name of a function that the script exports, such as checkout")
		case !hasScript:
			function.failf("needs `script:` at the top level, naming the file that exports the function")
		}
		requests = append(requests, request)
	}
	return requests
}

func readBudget(s *section) Budget {
	return Budget{P50: s.get("p50").duration(0), P95: s.get("p95").duration(0)}
}

func readSkip(s *section) Skip {
	return Skip{Paths: s.get("paths").texts(), Labels: s.get("labels").texts(), Drafts: s.get("drafts").flag(false)}
}

func readData(s *section) Data {
	return Data{Fill: s.get("fill").flag(true), Rows: s.get("rows").count(100_000, maxRows)}
}

func readLoad(s *section) Load {
	vus, maxDuration := s.get("vus").count(8, maxVUs), s.get("max_duration").duration(time.Minute)
	return Load{
		VUs:            vus,
		MaxDuration:    maxDuration,
		MaxDurationSet: s.get("max_duration").given(),
		Rate:           s.get("rate").positive("/s", "requests a second, above zero, such as 200"),
		Timeout:        s.get("timeout").duration(5 * time.Second),
		MaxWarmup:      s.get("max_warmup").durationOrZero(min(20*time.Second, maxDuration)),
	}
}

func readThresholds(s *section) Thresholds {
	thresholds := Thresholds{
		Latency: s.get("latency").percent(0.05),
		Tail:    s.get("tail").percent(0.25),
		Floor:   s.get("floor").durationOrZero(100 * time.Microsecond),
		Errors:  s.get("errors").percent(0.01),
		Memory:  s.get("memory").percent(0.25),
	}
	if thresholds.Errors > 1 {
		s.get("errors").expected("percentage points, from 0% to 100%")
	}
	return thresholds
}
