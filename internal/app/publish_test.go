package app

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// failing answers 502 to the first few matching requests, after carrying them out if asked to.
func failing(method, pathEnd string, times int32, carryOut bool) githubtest.Interceptor {
	var seen atomic.Int32
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method || !strings.HasSuffix(r.URL.Path, pathEnd) || seen.Add(1) > times {
			next.ServeHTTP(w, r)
			return
		}
		if carryOut {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	}
}

// answering gives every request for that path the same answer, and passes the others to rest.
func answering(pathEnd string, status int, rest githubtest.Interceptor) githubtest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, pathEnd) {
			rest(w, r, next)
			return
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("{}"))
	}
}

func TestCheckIsCreatedWhenTheChecksCannotBeListed(t *testing.T) {
	w := scripted(t)
	w.Intercept(answering("/check-runs", http.StatusNotFound, failing("POST", "/check-runs", 1, false)))
	w.open().finish(report.Pass)
	w.expectChecks("success")
}

func TestOwnCommentIsFoundWithoutTheAppsName(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusOK} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			w := scripted(t)
			run := w.open()
			w.Say(1, githubtest.Reader, "<!-- loadgate -->\nnot the App's")
			w.Intercept(answering("/app", status, failing("POST", "/comments", 1, true)))
			run.finish(report.Pass)
			w.expectChecks("success")
			w.expectReport("Pass")
			expectParts(t, w.Comments(1)[0].Body, "not the App's")
		})
	}
}

func TestCheckConcludesAfterACommentThatFailsTwice(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.expectChecks("in_progress")
	w.Intercept(failing("POST", "/comments", 2, false))
	run.finish(report.Pass)
	w.await("a green check", func() bool { return w.Checks()[0].Conclusion == "success" })
	w.expectReport("Pass")
}

func TestCheckThatWasCreatedDespiteAnErrorIsFound(t *testing.T) {
	w := scripted(t)
	w.Intercept(failing("POST", "/check-runs", 1, true))
	w.open().finish(report.Pass)
	w.expectChecks("success")
}

func TestOwnCommentIsFoundAmongMany(t *testing.T) {
	w := scripted(t)
	run := w.open()
	const impostor = "<!-- loadgate -->\nnot the App's"
	w.Say(1, githubtest.Reader, impostor)
	w.Say(1, "other[bot]", impostor)
	for i := range 230 {
		w.Say(1, githubtest.Reader, strconv.Itoa(i))
	}
	w.Intercept(failing("POST", "/comments", 1, true))
	run.finish(report.Pass)
	w.expectChecks("success")
	w.expectReport("Pass")

	w.Intercept(failing("POST", "/comments", 1, true))
	w.say(githubtest.Writer, "/loadtest help")
	w.expectChecks("success")
	w.expectReplies("Runs again")
	if comments := w.Comments(1); comments[0].Body != impostor || comments[1].Body != impostor {
		t.Error("someone else's comment was edited")
	}
}

func TestDeletedCommentComesBack(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Regression)
	w.expectChecks("failure")
	w.deliver(w.DeleteComment(w.expectReport().ID))
	w.expectChecks("failure")

	// With no event, it comes back with the next result.
	w.DeleteComment(w.expectReport("Regression").ID)
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Pass)
	w.expectChecks("failure", "success")
	w.expectReport("Pass")
}

func TestCheckConcludesWhenTheCommentCannotBeWritten(t *testing.T) {
	w := scripted(t)
	w.Intercept(failing("POST", "/comments", 1000, false))
	w.open().finish(report.Pass)
	w.await("a green check", func() bool { return len(w.Checks()) == 1 && w.Checks()[0].Conclusion == "success" })
}

func TestCommentOnChanges(t *testing.T) {
	w := scripted(t)
	quiet := func(r *report.Report) { r.Policy.CommentOnChanges = true }
	w.open().finish(report.Pass, quiet)
	w.expectChecks("success")
	if comments := w.Comments(1); len(comments) != 0 {
		t.Fatalf("commented with nothing changed: %+v", comments)
	}
	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Regression, quiet)
	w.expectChecks("success", "failure")
	w.expectReport("Regression")

	w.say(githubtest.Writer, "/loadtest")
	w.nextWalk().finish(report.Pass, quiet)
	w.expectChecks("success", "failure", "success")
	w.expectReport("Pass")
}

func TestHugeReportFits(t *testing.T) {
	w := scripted(t, "LOADGATE_PUBLIC_URL=https://loadgate.test/")
	w.open().finish(report.Regression, func(r *report.Report) {
		for i := range 1000 {
			path := fmt.Sprintf("/%s/%d", strings.Repeat("é", 16), i)
			r.Endpoints = append(r.Endpoints, report.Endpoint{Method: "GET", Path: path, Verdict: report.Regression, Finding: "is slower"})
		}
	})
	w.expectChecks("failure")
	check := w.Checks()[0]
	if want := "https://loadgate.test/runs/" + check.ExternalID + "?sig="; !strings.HasPrefix(check.DetailsURL, want) {
		t.Errorf("details_url = %q, want %q", check.DetailsURL, want)
	}
	body := w.expectReport("Regression", check.DetailsURL, "/0`").Body
	if len(body) > 65_000 || strings.Contains(body, "/999`") || !strings.Contains(check.Output.Summary, "/0`") {
		t.Errorf("the comment has %d bytes, or the worst rows were not the ones kept", len(body))
	}
}

func TestWriteThatLandsAfterItsConnectionBrokeIsNotRepeated(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.expectChecks("in_progress")
	var broken atomic.Bool
	land := make(chan func(), 1)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/comments") || broken.Swap(true) {
			next.ServeHTTP(rw, r)
			return
		}
		// The test ends the wait, so that the machine's speed does not.
		w.exec(`UPDATE pulls SET writing_until = now() + interval '1 hour'`)
		body, _ := io.ReadAll(r.Body)
		land <- func() { w.Say(1, githubtest.Bot, "<!-- loadgate -->\n"+string(body)) }
		panic(http.ErrAbortHandler)
	})
	run.finish(report.Pass)
	w.await("a pass that waits", func() (waited bool) {
		w.check(w.db.QueryRow(t.Context(), `
			SELECT EXISTS (SELECT FROM river_job WHERE kind = 'publish' AND (metadata ->> 'snoozes')::int > 1)`).Scan(&waited))
		return waited && broken.Load()
	})
	(<-land)()
	w.exec(`UPDATE pulls SET writing_until = NULL`)
	w.expectChecks("success")
	w.expectReport("Pass")
}

func TestCheckConcludesWhenItsSummaryIsRefused(t *testing.T) {
	w := scripted(t)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); strings.Contains(r.URL.Path, "/check-runs") && bytes.Contains(body, []byte("unwelcome")) {
			http.Error(rw, "{}", http.StatusUnprocessableEntity)
			return
		}
		next.ServeHTTP(rw, r)
	})
	w.open().finish(report.Error, func(r *report.Report) { r.Reason = "unwelcome" })
	w.expectChecks("failure")
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	for name, refuse := range map[string]func(http.ResponseWriter, time.Time){
		"secondary": func(w http.ResponseWriter, _ time.Time) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"primary": func(w http.ResponseWriter, until time.Time) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(until.Unix()+1, 10))
			w.WriteHeader(http.StatusForbidden)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scripted(t)
			var lock sync.Mutex
			var until time.Time
			w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
				lock.Lock()
				defer lock.Unlock()
				// The App's own calls have a limit of their own.
				if time.Now().Before(until) && strings.Contains(r.URL.Path, "/repos/") {
					t.Errorf("%s %s came during the limit", r.Method, r.URL.Path)
				}
				if until.IsZero() && strings.HasSuffix(r.URL.Path, "/pulls/1") {
					until = time.Now().Add(2 * time.Second)
					refuse(rw, until)
					return
				}
				next.ServeHTTP(rw, r)
			})
			w.open().finish(report.Pass)
			w.expectChecks("success")
		})
	}
}

func TestCheckGivesTheVerdictBeforeTheAnalysisAndAnnotatesTheLineOnce(t *testing.T) {
	w := scripted(t)
	walk := w.open()
	walk.OnProgress(run.VerdictPrefix + "Regression: GET /orders is slower.")
	walk.OnStep(pipeline.Analyze)
	w.expectChecks("in_progress")
	expectParts(t, w.Checks()[0].Output.Title, "Regression: GET /orders is slower.")

	walk.finish(report.Regression, regressing(0.3, "/orders"), func(r *report.Report) {
		r.Cause, r.Diagnosis = "Head waits for a lock", &report.Diagnosis{Locations: []report.Location{{File: "shop/tax.py", Line: 41}, {File: "app.go", Line: 1}}}
	})
	w.expectChecks("failure")
	w.say(githubtest.Writer, "/loadtest accept worth it")
	w.expectChecks("success")
	want := []githubtest.Annotation{{Path: "shop/tax.py", StartLine: 41, EndLine: 41, Level: "failure", Message: "Head waits for a lock"}}
	if got := w.Checks()[0].Output.Annotations; !slices.Equal(got, want) {
		t.Errorf("the annotations are %+v, want %+v", got, want)
	}
}
