package app

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestInterruptCancelsTheRunsThatNobodyElseCanTake(t *testing.T) {
	for name, c := range map[string]struct {
		variables []string
		queued    string
	}{
		"own Postgres":    {[]string{"LOADGATE_WORKERS=1", "LOADGATE_DATABASE_URL="}, "cancelled"},
		"shared database": {[]string{"LOADGATE_WORKERS=1"}, "queued"},
	} {
		t.Run(name, func(t *testing.T) {
			w := scripted(t, c.variables...)
			w.open()
			w.await("the first check", func() bool { return len(w.Checks()) == 1 })
			w.another()
			w.await("the second check", func() bool { return len(w.Checks()) == 2 })

			w.interrupt()
			if want := []string{"cancelled", c.queued}; !slices.Equal(w.states(), want) {
				t.Errorf("the checks are %v, want %v", w.states(), want)
			}
			expectParts(t, w.Checks()[0].Output.Title, "The server was stopped")
		})
	}
}

func TestShutdownPublishesWhatHasJustFinished(t *testing.T) {
	w := scripted(t)
	run := w.open()
	w.expectChecks("in_progress")
	var held atomic.Bool
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/repos/") || held.Swap(true) {
			next.ServeHTTP(rw, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	run.finish(report.Pass)
	w.await("publishing begin", held.Load)
	w.stop()
	if !slices.Equal(w.states(), []string{"success"}) {
		t.Errorf("the checks are %v", w.states())
	}
	w.expectReport("Pass")
}
