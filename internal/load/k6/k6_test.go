package k6

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/proc"
)

func installed(t *testing.T, script string) (Program, Job) {
	t.Helper()
	program, err := Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	job := Job{Dir: t.TempDir(), Script: "script.js"}
	if err := os.WriteFile(filepath.Join(job.Dir, job.Script), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return program, job
}

func TestScriptSeesOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("PRIVATE", "leaked")
	t.Setenv("K6_ITERATIONS", "3")
	program, job := installed(t, `export default function () { console.log(__ENV.GIVEN + " " + __ENV.PRIVATE) }`)
	var output strings.Builder
	job.Env, job.Stdout = []string{"GIVEN=hello"}, &output
	if err := program.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimSpace(output.String()); got != "hello undefined" {
		t.Errorf("output = %q", got)
	}
}

func TestScriptErrorIsQuoted(t *testing.T) {
	program, job := installed(t, `throw new Error("broken on purpose"); export default function () {}`)
	for _, err := range []error{program.Run(t.Context(), job), program.Inspect(t.Context(), filepath.Join(job.Dir, job.Script))} {
		if err == nil || !strings.Contains(err.Error(), "broken on purpose") {
			t.Errorf("error = %v, want k6's message", err)
		}
	}
}

type cancelOnWrite context.CancelFunc

func (c cancelOnWrite) Write(p []byte) (int, error) { c(); return len(p), nil }

func TestCancellingStopsK6(t *testing.T) {
	program, job := installed(t, `import { sleep } from "k6"; export default function () { console.log("up"); sleep(600) }`)
	ctx, cancel := context.WithCancel(t.Context())
	job.Stdout = cancelOnWrite(cancel)
	if err := program.Run(ctx, job); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want cancellation", err)
	}
}

func TestMissingK6NamesTheRemedy(t *testing.T) {
	for _, name := range []string{"PATH", "XDG_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("LOADGATE_K6", "")
	if _, err := Find(t.Context()); !errors.Is(err, ErrMissing) {
		t.Errorf("error = %v, want ErrMissing", err)
	}
	t.Setenv("LOADGATE_K6", "/nowhere/k6")
	if _, err := Find(t.Context()); err == nil || !strings.Contains(err.Error(), "LOADGATE_K6") {
		t.Errorf("error = %v, want one that names LOADGATE_K6", err)
	}
}

func TestAK6ThatOutgrowsItsLimitIsStopped(t *testing.T) {
	program, job := installed(t, `import { sleep } from "k6"; export default function () { sleep(600) }`)
	command := proc.Command{Path: program.Path, Args: []string{"run", "--address=", "--no-usage-report", job.Script}, Dir: job.Dir}
	if err := runWithin(t.Context(), 1<<20, command); !errors.Is(err, ErrMemory) {
		t.Errorf("error = %v, want ErrMemory", err)
	}
}
