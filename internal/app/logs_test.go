package app

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/githubtest"
)

func TestRepeatedErrorIsLoggedAtGrowingIntervals(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var text strings.Builder
		log := Settings{}.Logger(&text)
		for second := range 600 {
			log.Error("poll failed", "attempt", second, "error", errors.New("refused"))
			log.Info("routine")
			time.Sleep(time.Second)
		}
		log.Error("poll failed", "error", errors.New("another cause"))
		log.With("run", "one").Warn("lapsed")
		log.With("run", "two").Warn("lapsed")
		time.Sleep(time.Hour)
		for range 2 {
			log.Error("poll failed", "error", errors.New("refused"))
			time.Sleep(firstSilence)
		}
		// At 0, 1, 3 and 7 minutes, and then twice for the later outage.
		for part, want := range map[string]int{"refused": 6, "repeats=59\n": 1, "repeats=239\n": 1, "routine": 600, "another cause": 1, "lapsed": 2} {
			if got := strings.Count(text.String(), part); got != want {
				t.Errorf("%q is there %d times, want %d", part, got, want)
			}
		}
	})
}

func TestOutageOfPostgresRepeatsNoLine(t *testing.T) {
	w := scripted(t)
	w.open()
	w.expectChecks("in_progress")
	restore := w.cutDatabase()
	w.await("the outage", func() bool { return strings.Contains(w.log.String(), "could not look for stuck work") })
	// Ten polls of each loop.
	time.Sleep(time.Second)
	restore()
	seen := map[string]bool{}
	for line := range strings.Lines(w.log.String()) {
		_, line, _ = strings.Cut(line, " ")
		if seen[line] {
			t.Fatalf("this line is repeated: %s", line)
		}
		seen[line] = true
	}
	t.Logf("%d lines", len(seen))
	w.say(githubtest.Writer, "/loadtest cancel")
	w.expectChecks("cancelled")
}

// cutDatabase ends the server's connections, and refuses new ones until restore is called.
func (w *world) cutDatabase() (restore func()) {
	w.t.Helper()
	ctx := w.t.Context()
	config, err := pgx.ParseConfig(w.database)
	w.check(err)
	name := config.Database
	config.Database = "postgres"
	admin, err := pgx.ConnectConfig(ctx, config)
	w.check(err)
	_, err = admin.Exec(ctx, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS false`)
	w.check(err)
	_, err = admin.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1`, name)
	w.check(err)
	return func() {
		_, err := admin.Exec(ctx, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS true`)
		w.check(errors.Join(err, admin.Close(ctx)))
	}
}
