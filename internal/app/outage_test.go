package app

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

func TestOutageWhileFetchingDoesNotCountAgainstTheRun(t *testing.T) {
	for name, pathEnd := range map[string]string{"API": "/pulls/1", "git": "/info/refs"} {
		t.Run(name, func(t *testing.T) {
			w := unstarted(t)
			w.environ = append(w.environ, "LOADGATE_WORKERS=0")
			w.start()
			_, opened := w.draft(githubtest.Pull{})
			w.deliver(opened)
			w.expectChecks("queued")

			// One more attempt that counted would be the last.
			w.exec(`UPDATE runs SET attempts = 2`)
			w.Intercept(failing("GET", pathEnd, 5, false))
			w.environ = append(w.environ, "LOADGATE_WORKERS=1")
			w.start()
			w.nextWalk().finish(report.Pass)
			w.expectChecks("success")
		})
	}
}

func TestLongOutageEndsUnderTheLastKnownPolicy(t *testing.T) {
	w := unstarted(t)
	w.commit("main", map[string]string{".loadgate.yml": "service: {start: ./app}\ngate: false\n"})
	w.start()
	w.open().finish(report.Pass)
	w.expectChecks("success")

	w.Intercept(failing("GET", "/info/refs", 1000, false))
	w.say(githubtest.Writer, "/loadtest")
	w.await("the run start", func() bool { return slices.Equal(w.states(), []string{"success", "in_progress"}) })
	w.exec(`UPDATE runs SET started_at = now() - interval '11 minutes'`)
	w.expectChecks("success", "neutral")
	w.expectReport("502")
}

func TestCommandWhosePermissionCannotBeReadIsRefusedInTheEnd(t *testing.T) {
	w := scripted(t)
	w.open()
	w.Intercept(failing("GET", "/permission", 1000, false))
	w.say(githubtest.Writer, "/loadtest help")
	w.exec(`UPDATE requests SET created_at = now() - interval '1 minute'`)
	_, pushed := w.push()
	w.deliver(pushed)
	w.expectChecks("cancelled", "in_progress")
	w.expectReplies()
}

func TestCommandIsObeyedWhenItsReactionHangs(t *testing.T) {
	w := scripted(t)
	w.open()
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/reactions") {
			next.ServeHTTP(rw, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	w.say(githubtest.Writer, "/loadtest cancel")
	w.expectChecks("cancelled")
}

func TestGitHubWithNoOptionalCallIsServed(t *testing.T) {
	w := unstarted(t)
	optional := regexp.MustCompile(`/(app|app/hook/.*|installation/token|reactions)$`)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if optional.MatchString(r.URL.Path) {
			http.NotFound(rw, r)
			return
		}
		next.ServeHTTP(rw, r)
	})
	w.start()
	w.open().finish(report.Regression, regressing(0.3, "/orders"))
	w.expectChecks("failure")
	w.say(githubtest.Writer, "/loadtest accept worth it")
	w.expectChecks("success")
	w.expectReport("worth it")
	if w.LiveGitTokens() != 1 {
		t.Errorf("%d tokens are live, want the one that could not be revoked", w.LiveGitTokens())
	}
}
