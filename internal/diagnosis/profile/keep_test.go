package profile

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var tree = fstest.MapFS{
	"api/go.mod": {Data: []byte("module example.test/api/v2\n")}, "api/cmd/main.go": {}, "api/vendor/x.test/y/y.go": {},
	"src/shop/__init__.py": {}, "src/shop/tax.py": {}, "src/shop/flask/app.py": {}, "web/app.ts": {},
	"api/src/main/java/shop/Tax.java": {}, "jobs/src/main/java/shop/Tax.java": {}, "api/src/test/java/shop/Fake.java": {},
	"a/src/shop/Twin.java": {}, "b/src/shop/Twin.java": {},
}

func TestFilesAreNamedFromTheRootOrAsLibraries(t *testing.T) {
	t.Parallel()
	files := readSources(tree, "/home/ann/checkout", "api")
	for file, want := range map[string]string{
		"/home/ann/checkout/web/app.ts":                                   "web/app.ts",
		"/home/ann/checkout/web/dist/app.js":                              "<lib>/app.js",
		"/home/ann/checkout/node_modules/a/node_modules/b/i.js":           "<lib>/b/i.js",
		"/home/ann/checkout/api/vendor/x.test/y/y.go":                     "<lib>/x.test/y/y.go",
		"/home/ann/go/pkg/mod/x.test/z@v1.0.0/z.go":                       "<lib>/x.test/z@v1.0.0/z.go",
		"/usr/local/go/src/net/http/server.go":                            "<lib>/net/http/server.go",
		"example.test/api/v2/cmd/main.go":                                 "api/cmd/main.go",
		"example.test/api/v2@v2.0.0/cmd/main.go":                          "api/cmd/main.go",
		"/home/ann/installed/lib/python3.12/site-packages/shop/tax.py":    "src/shop/tax.py",
		"/home/ann/installed/lib/python3.12/site-packages/flask/app.py":   "<lib>/flask/app.py",
		"/home/ann/.pyenv/versions/3.12.1/lib/python3.12/json/decoder.py": "<lib>/json/decoder.py",
		"shop/Tax.java": "api/src/main/java/shop/Tax.java", "shop/Fake.java": "<lib>/shop/Fake.java", "shop/Twin.java": "<lib>/shop/Twin.java",
	} {
		runtime := ""
		if strings.HasSuffix(file, ".java") {
			runtime = jvmRuntime
		}
		if got := files.name(runtime, file); got != want {
			t.Errorf("%s is named %s, want %s", file, got, want)
		}
	}
}

func TestSecretsAndOtherThreadsWaitsAreNotKept(t *testing.T) {
	t.Parallel()
	redactor := redact.New()
	redactor.Add("hunter2hunter2")
	samples, runtime := tidy([]recording{{Runtime: "Node", Samples: []sample{
		{Kind: Wait, Value: 1, Count: 1, Stack: []frame{{File: "node:timers"}}},
		{Kind: "made up", Value: 1, Count: 1, Stack: []frame{{File: "/c/web/app.ts"}}},
		{Kind: Wait, Value: 1, Count: 1, Stack: []frame{{File: "hunter2hunter2.js", Function: "hunter2hunter2"}, {File: "/c/web/app.ts"}}},
	}}}, readSources(tree, "/c", ""), redactor)
	if len(samples) != 1 || runtime != "Node" || strings.Contains(fmt.Sprint(samples), "hunter2") {
		t.Errorf("kept %v of %s", samples, runtime)
	}
}

func TestALargeProfileKeepsItsTotalAndItsHeaviestStack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	samples, total := []sample{{Kind: CPU, Value: 1e6, Count: 1, Stack: []frame{{File: "tax.py", Line: 41}}}}, int64(1e6)
	for range 4000 {
		stack := []frame{{File: "app.py", Line: random.Int64N(1000)}}
		for range 15 {
			stack = append(stack, frame{File: libraryPrefix + "x.py", Function: fmt.Sprint(random.IntN(5000))})
		}
		samples, total = append(samples, sample{Kind: CPU, Value: 10, Count: 1, Stack: stack}), total+10
	}
	side := Side{Pprof: encode(samples)}
	parsed, err := side.Parse()
	if err != nil || len(side.Pprof) > MaxBytes {
		t.Fatalf("%d bytes: %v", len(side.Pprof), err)
	}
	for _, each := range parsed.Sample {
		total -= each.Value[1]
	}
	if first := parsed.Sample[0].Location[0].Line[0]; total != 0 || first.Line != 41 || len(parsed.Sample) < 100 {
		t.Errorf("%d ns were lost, and the first of %d stacks ends at line %d", total, len(parsed.Sample), first.Line)
	}
}

// Each case stands in for a hook that goes wrong.
func TestAFailingProfilerGivesItsReason(t *testing.T) {
	t.Parallel()
	write := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path+".json", []byte(text), 0o600) }
	}
	for want, answer := range map[string]func(path string) error{
		"no profiler answered":                nil,
		"cpu profiling already in use":        write(`{"error": "cpu profiling already in use\nmore"}`),
		"its answer cannot be read":           write(`{"samples": 1`),
		"saw none of the repository's files":  write(`{"runtime": "Node"}`),
		"the profiler's files cannot be used": func(path string) error { return os.Symlink("/", path+".json") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			subject := func() Subject {
				dir := filepath.Join(t.TempDir(), "profile")
				go until(ctx, func() (bool, error) { //nolint:errcheck // The capture shows how it went.
					if _, err := os.Stat(filepath.Join(dir, "order")); err != nil || answer == nil {
						return answer == nil, nil
					}
					_ = os.WriteFile(filepath.Join(dir, "1.on"), nil, 0o600)
					return true, answer(filepath.Join(dir, "1"))
				})
				return Subject{ProfileDir: dir, Tree: tree}
			}
			play := func(_ context.Context, order rounds.Order) (pair rounds.Pair, _ error) {
				time.Sleep(20 * time.Millisecond)
				pair.Base.Latencies = make([]float64, order.Requests)
				pair.Head = pair.Base
				return pair, nil
			}
			capture := Take(ctx, Job{Base: subject(), Head: subject(), Play: play, Users: 1, Redactor: redact.New()})
			if !strings.Contains(capture.Missing, want) || strings.Contains(capture.Missing, os.TempDir()+"/") || capture.Head.Pprof != nil {
				t.Errorf("missing: %q", capture.Missing)
			}
		})
	}
}

func TestTheDeadlineEndsARequestThatHangs(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	hang := func(ctx context.Context, _ rounds.Order) (rounds.Pair, error) {
		<-ctx.Done()
		return rounds.Pair{}, ctx.Err()
	}
	if capture := Take(ctx, Job{Play: hang, Redactor: redact.New()}); !strings.Contains(capture.Missing, "did not finish") {
		t.Errorf("missing: %q", capture.Missing)
	}
}

func TestGosCollectorIsChargedToWhatAllocates(t *testing.T) {
	t.Parallel()
	at := func(function string, value int64) sample {
		return sample{Kind: CPU, Value: value, Count: 1, Stack: []frame{{Function: function}}}
	}
	got := map[string]int64{}
	for _, each := range chargeCollection([]sample{at("runtime.gcBgMarkWorker", 80), at("price", 5)}, []sample{at("price", 3000), at("render", 1000)}) {
		got[each.Stack[len(each.Stack)-1].Function] += each.Value
	}
	if len(got) != 2 || got["price"] != 65 || got["render"] != 20 {
		t.Errorf("charged %v", got)
	}
}
