package run

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// The test binary is also the service under test: with -serve, it behaves as the file `mode` in its
// checkout says.
func TestMain(m *testing.M) {
	serve := flag.Bool("serve", false, "be the service under test")
	if flag.Parse(); *serve {
		mode, _ := os.ReadFile("mode")
		// A service that leaves its database unused gets no pass.
		if url := os.Getenv("DATABASE_URL"); url != "" {
			if _, err := pgx.Connect(context.Background(), url); err != nil {
				log.Fatal(err)
			}
		}
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), fixture(strings.TrimSpace(string(mode)))))
	}
	os.Exit(m.Run())
}

const fixtureSpec = `{"openapi": "3.0.3", "info": {"title": "shop", "version": "1"}, "paths": {
  "/orders": {"get": {"summary": "List the orders", "responses": {"200": {"description": "ok"}}}},
  "/basket": {"get": {"summary": "Show the basket before checkout", "responses": {"200": {"description": "ok"}}}}}}`

// notebook is a service whose list takes a millisecond for each note that has been written.
func notebook(writes bool) http.Handler {
	var notes atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"openapi": "3.0.3", "paths": {"/notes": {"get": {"responses": {}}, "post": {"responses": {}}}}}`)
	})
	mux.HandleFunc("GET /notes", func(http.ResponseWriter, *http.Request) {
		time.Sleep(time.Duration(20+min(notes.Load(), 40)) * time.Millisecond)
	})
	mux.HandleFunc("POST /notes", func(w http.ResponseWriter, _ *http.Request) {
		if time.Sleep(5 * time.Millisecond); writes {
			notes.Add(1)
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return mux
}

func fixture(mode string) http.Handler {
	if strings.Contains(mode, "write") {
		return notebook(mode == "writes")
	}
	var served atomic.Int64
	var lock sync.Mutex
	var kept [][]byte
	mux := http.NewServeMux()
	mux.HandleFunc("/openapi.json", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, fixtureSpec) })
	mux.HandleFunc("/basket", func(w http.ResponseWriter, r *http.Request) {
		if mode == "guarded" && r.Header.Get("X-Key") != "right" {
			http.Error(w, "unknown key "+r.Header.Get("X-Key"), http.StatusUnauthorized)
		}
		time.Sleep(20 * time.Millisecond)
	})
	mux.HandleFunc("/orders", func(w http.ResponseWriter, r *http.Request) {
		switch n := served.Add(1); {
		case mode == "dies at once", mode == "dies" && n > 40:
			fmt.Println("fatal error: out of buffers")
			os.Exit(3)
		case mode == "fails" && n%3 == 0:
			log.Printf("saving order %d for %s: database is locked", n, r.Header.Get("X-Key"))
			w.WriteHeader(http.StatusInternalServerError)
		case mode == "answers nothing":
			w.WriteHeader(http.StatusNoContent)
		case mode == "answers an empty list":
			fmt.Fprint(w, "[]")
		case mode == "leaks":
			lock.Lock()
			kept = append(kept, []byte(strings.Repeat("x", 256<<10)))
			lock.Unlock()
		default:
			fmt.Fprint(w, `[{"id": 1}]`)
		}
		time.Sleep(20 * time.Millisecond)
	})
	return mux
}

func fixtureService(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("start: %s -serve", self)
}

// fixtureConfig tests both endpoints whatever the diff.
func fixtureConfig(t *testing.T, more string) string {
	t.Helper()
	return "service:\n  " + fixtureService(t) + "\n" + more + "\nendpoints: {always: ['GET /*']}\n" + coarse
}

// coarse settings keep a verdict the same on a busy machine. bench/verdicts tries the fine ones.
const coarse = "load: {max_warmup: 1s}\nthresholds: {latency: 50%, tail: 200%}\n"

type files = map[string]string

// committed commits base's files and then head's.
func committed(t *testing.T, base, head files) Options {
	t.Helper()
	repo := gittest.New(t)
	secrets := files{"KEY": "s3cr3t-value"}
	return Options{
		Repo: repo.Dir, Base: repo.Commit(base), Head: repo.Commit(head), DataDir: t.TempDir(), Environ: os.Environ(),
		MachineLock: filepath.Join(t.TempDir(), "lock"), // These services mostly sleep, so they can be measured side by side.
		Secret:      func(name string) (string, bool) { value, ok := secrets[name]; return value, ok },
	}
}

func newJournal(t *testing.T, options Options) filejournal.Journal {
	t.Helper()
	journal, err := filejournal.Create(options.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	return journal
}

// walkUntil returns the state in which the action comes next.
func walkUntil(t *testing.T, options Options, action pipeline.Action) pipeline.State {
	t.Helper()
	driver := NewDriver(options)
	defer driver.Close()
	run, err := pipeline.Open(t.Context(), newJournal(t, options), driver.Perform)
	for err == nil && !slices.Contains(run.State().Next(), action) {
		next := run.State().Next()
		if len(next) == 0 {
			t.Fatalf("the run ended without %s", action)
		}
		err = run.Step(t.Context(), next[0], options.inputs(next[0]))
	}
	if err != nil {
		t.Fatal(err)
	}
	return run.State()
}

// expect runs to the report, and checks its verdict and that its text holds each of the phrases.
func expect(t *testing.T, options Options, verdict report.Verdict, phrases ...string) report.Report {
	t.Helper()
	journal := newJournal(t, options)
	result, err := Run(t.Context(), journal, options)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(result.Text()), " ")
	if result.Verdict != verdict {
		t.Fatalf("verdict = %s, want %s:\n%s", result.Verdict, verdict, result.Text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the report lacks %q:\n%s", phrase, result.Text())
		}
	}
	stored, err := os.ReadFile(journal.Path)
	if err != nil || strings.Contains(string(stored)+text, "s3cr3t") || strings.Contains(text, "analysis was replaced") {
		t.Errorf("a secret got out, or the analysis failed its screen (%v):\n%s", err, stored)
	}
	return result
}

// perform takes the facts through one action, by way of their journalled form.
func perform(t *testing.T, driver *Driver, facts *state.Run, action pipeline.Action, inputs pipeline.Inputs) *state.Run {
	t.Helper()
	stored, err := json.Marshal(facts)
	if err == nil {
		_, stored, err = driver.Perform(t.Context(), action, inputs, pipeline.State{Facts: stored})
	}
	if err == nil {
		facts, err = state.Read(pipeline.State{Facts: stored})
	}
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

// selected is a driver and its facts after select_mode.
func selected(t *testing.T, options Options) (*Driver, *state.Run) {
	t.Helper()
	driver := NewDriver(options)
	t.Cleanup(driver.Close)
	return driver, perform(t, driver, &state.Run{}, pipeline.SelectMode, options.inputs(pipeline.SelectMode))
}
