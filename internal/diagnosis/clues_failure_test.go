package diagnosis

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/report"
)

func TestWhatAnErrorSaysHasRunOut(t *testing.T) {
	for message, want := range map[string]Kind{
		"psycopg_pool.PoolTimeout: couldn't get a connection after 1.00 sec":         PoolExhausted,
		"HikariPool-1 - Connection is not available, request timed out after 250ms.": PoolExhausted,
		"Knex: Timeout acquiring a connection. The pool is probably full.":           PoolExhausted,
		"Timed out fetching a new connection from the connection pool":               PoolExhausted,
		"psycopg2.pool.PoolError: connection pool exhausted":                         PoolExhausted,
		"redis: connection pool timeout":                                             PoolExhausted,
		"ReadTimeout: HTTPConnectionPool(host='tax', port=80): Read timed out.":      NewErrors,
		"[pool-2-thread-1] ERROR shop.Credit - the credit limit is exceeded":         NewErrors,
		"[ForkJoinPool.commonPool-worker-3] the basket is empty":                     NewErrors,
		"cannot print: the spool is full":                                            NewErrors,
		"Error: EMFILE":                                                              FileLeak,
		"TypeError: openFile is not a function":                                      NewErrors,
	} {
		if got := Diagnose(factsOf(report.Errors, answers(500, ""), logLines(message)), Change{}, &Ledger{}).Diagnosis.Kind; got != string(want) {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestALineIsACauseOnlyInStepWithTheFailures(t *testing.T) {
	for name, c := range map[string]struct {
		line  logs.NewLine
		cause string
	}{
		"one for each":             {logs.NewLine{Head: 200, Here: 200, Alarming: true}, "200 log lines"},
		"thinned out":              {logs.NewLine{Head: 5, Here: 5, Alarming: true}, "5 log lines"},
		"a stray":                  {logs.NewLine{Head: 1, Here: 1, Alarming: true}, "The cause is unknown; 1 log line"},
		"another endpoint's":       {logs.NewLine{Head: 200, Alarming: true}, "The cause is unknown; 200 log lines"},
		"on every request":         {logs.NewLine{Head: 1000, Here: 1000, Alarming: true}, "The cause is unknown; 1,000 log lines"},
		"chatter on every request": {logs.NewLine{Head: 1000, Here: 1000}, "The cause is unknown; head answered 500"},
	} {
		c.line.Message = "it is shut"
		facts := factsOf(report.Errors, answers(500, ""), func(s *scene) { s.seen.Failures, s.seen.Lines = pair(0, 200), []logs.NewLine{c.line} })
		if got := Diagnose(facts, Change{}, &Ledger{}).Cause; !strings.HasPrefix(got, c.cause) {
			t.Errorf("%s: got %q, want %q", name, got, c.cause)
		}
	}
}

func TestAFrameworksOwnErrorPageIsNoCause(t *testing.T) {
	const flask = "<!doctype html>\n<html lang=en>\n<title>500 Internal Server Error</title>\n<h1>Internal Server Error</h1>\n" +
		"<p>The server encountered an internal error and was unable to complete your request. Either the server is overloaded or there is an error in the application.</p>"
	for body, cause := range map[string]string{
		flask: "The cause is unknown; head answered 500: Internal Server Error The server encountered",
		`{"timestamp":"2026-01-02T10:00:00Z","status":500,"error":"Internal Server Error","path":"/orders"}`: "The cause is unknown",
		`{"message":"Something went wrong","requestId":"abcdef"}`:                                            "The cause is unknown",
		`{"message":"the ledger is shut","requestId":"abcdef"}`:                                              "head answered 500",
		`台帳は閉じています`:                                                                                          "head answered 500",
	} {
		if got := Diagnose(factsOf(report.Errors, answers(500, body)), Change{}, &Ledger{}).Cause; !strings.HasPrefix(got, cause) {
			t.Errorf("got %q, want %q", got, cause)
		}
	}
}

func TestTheTraceOfAnotherErrorIsNotCited(t *testing.T) {
	for lines, cited := range map[int]bool{979: true, 90: false} {
		facts := factsOf(report.Errors, answers(500, ""), logLines("saving failed"), func(s *scene) {
			s.seen.Lines = append(s.seen.Lines, logs.NewLine{Message: "Error: x", Head: lines, Here: lines, Alarming: true, Frames: []logs.Frame{{File: "orders.go", Line: 2}}})
		})
		if got := inquire(facts, facts.Result.Endpoints[0]).raisedAt(changeOf(map[string]string{"orders.go": plain}, nil)); (got != nil) != cited {
			t.Errorf("with %d lines, it cites %+v", lines, got)
		}
	}
}
