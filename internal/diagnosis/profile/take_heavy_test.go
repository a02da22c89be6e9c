//go:build heavy

package profile

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// A fixture has its faults when $FAULT is set. A comment with a sample type marks the line of each.
func TestHeavyEachRuntimeShowsTheLineOfACost(t *testing.T) {
	const goFile, javaFile, javac = "go/cmd/shop/main.go", "java/src/shop/Shop.java", "javac -d out src/shop/Shop.java"
	times, leak := []string{CPU, Wait}, []string{Retained}
	for name, c := range map[string]struct {
		file   string
		recipe config.Service
		kinds  []string
	}{
		"Go with its own flags":      {goFile, config.Service{Build: "go build -o shop ./cmd/shop", Start: "./shop", Env: map[string]string{"GOFLAGS": "-trimpath -buildvcs=false"}}, times},
		"Go run of a file, leaking":  {goFile, config.Service{Start: "go run -trimpath cmd/shop/main.go"}, leak},
		"Python forked":              {"python/forked.py", config.Service{Start: "python3 forked.py"}, times},
		"Python leaking":             {"python/forked.py", config.Service{Start: "python3 forked.py"}, leak},
		"Python awaiting":            {"python/awaiting.py", config.Service{Start: "python3 awaiting.py"}, times},
		"Node with a source map":     {"node/server.js", config.Service{Build: "node minify.js", Start: "node dist/out.js"}, times},
		"Node in a cluster, leaking": {"node/server.js", config.Service{Start: "node server.js"}, leak},
		"JVM":                        {javaFile, config.Service{Build: javac, Start: "java -cp out shop.Shop"}, times},
		"JVM leaking":                {javaFile, config.Service{Build: javac, Start: "java -cp out shop.Shop"}, leak},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.recipe.Dir, _, _ = strings.Cut(c.file, "/")
			capture := captureOf(t, c.recipe, c.kinds[0] == Retained)
			if capture.Missing != "" || capture.Head.Requests == 0 || capture.Base.Requests != capture.Head.Requests {
				t.Fatalf("%d and %d requests, missing: %s", capture.Base.Requests, capture.Head.Requests, capture.Missing)
			}
			source, _ := os.ReadFile("testdata/" + c.file)
			var earlier string
			for _, kind := range c.kinds {
				line := 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.HasSuffix(line, " "+kind) })
				gains := costs(t, capture.Head, kind)
				for place, cost := range costs(t, capture.Base, kind) {
					gains[place] -= cost
				}
				delete(gains, earlier) // On a busy machine, the line that computes also waits for a core.
				earlier = fmt.Sprint(c.file, ":", line)
				places := slices.SortedFunc(maps.Keys(gains), func(a, b string) int { return int(gains[b] - gains[a]) })
				if want := fmt.Sprint(c.file, ":", line); len(places) == 0 || places[0] != want {
					t.Errorf("head's %s did not grow most at %s: %v", kind, want, gains)
				}
			}
		})
	}
}

// costs adds up a sample type by the innermost line of the repository's.
func costs(t *testing.T, side Side, kind string) map[string]int64 {
	t.Helper()
	parsed, err := side.Parse()
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for _, each := range parsed.Sample {
		var own []string
		for _, location := range each.Location {
			at := location.Line[0]
			if IsOwn(at.Function.Filename) {
				own = append(own, fmt.Sprint(at.Function.Filename, ":", at.Line))
			} else if strings.Contains(at.Function.Filename, os.TempDir()) {
				t.Errorf("%s is a path of this machine", at.Function.Filename)
			}
		}
		if value := each.Value[slices.Index(kinds, kind)]; own != nil && value > 0 {
			sums[own[0]] += value
		}
	}
	return sums
}

func captureOf(t *testing.T, recipe config.Service, leak bool) Capture {
	t.Helper()
	fixtures, files := os.DirFS("testdata"), map[string]string{}
	_ = fs.WalkDir(fixtures, ".", func(name string, _ fs.DirEntry, _ error) error {
		if text, err := fs.ReadFile(fixtures, name); err == nil {
			files[name] = string(text)
		}
		return nil
	})
	made := gittest.New(t)
	commit := made.Commit(files)
	repo, err := git.Open(t.Context(), made.Dir)
	if err != nil {
		t.Fatal(err)
	}
	urls := map[rounds.Side]string{}
	start := func(name rounds.Side, env ...string) Subject {
		side, err := service.Build(t.Context(), service.Spec{Name: string(name), Repo: repo, Commit: commit, Service: recipe, ExtraEnv: env})
		if err == nil {
			t.Cleanup(func() { side.Close() })
			err = side.Start(t.Context())
		}
		if err != nil {
			t.Fatalf("%+v", err)
		}
		urls[name] = side.URL()
		return Subject{PIDs: side.PIDs(), ProfileDir: service.ProfileDir(side), Tree: fixtures, Checkout: side.Dir(), ServiceDir: recipe.Dir}
	}
	job := Job{Base: start(rounds.Base), Head: start(rounds.Head, "FAULT=1"), Users: 1, Redactor: redact.New()}
	if leak {
		job.Leak = 100 << 10
	}
	job.Play = func(_ context.Context, order rounds.Order) (pair rounds.Pair, _ error) {
		for _, side := range order.Sides {
			for range order.Requests {
				began := time.Now()
				reply, err := http.Get(urls[side])
				if err != nil {
					return pair, err
				}
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
				pair.On(side).Latencies = append(pair.On(side).Latencies, time.Since(began).Seconds()*1000)
			}
		}
		return pair, nil
	}
	if _, err := job.Play(t.Context(), rounds.Order{Sides: bothSides, Requests: 5}); err != nil { // A run's sides are warm.
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return Take(ctx, job)
}
