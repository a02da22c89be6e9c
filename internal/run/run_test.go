package run

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const withKey = "auth: {headers: {X-Key: '${KEY}'}}"

func withMode(t *testing.T, base, head, moreConfig string) Options {
	t.Helper()
	return committed(t, files{config.FileName: fixtureConfig(t, moreConfig), "mode": base}, files{"mode": head, "touched": "yes"})
}

func classesOf(result report.Report) string {
	var got []string
	for _, e := range result.Endpoints {
		got = append(got, strings.TrimSpace(fmt.Sprint(e.Path, " ", e.Verdict, " ", e.Class)))
	}
	slices.Sort(got)
	return strings.Join(got, ", ")
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	const crashed = "/basket regression crash, /orders regression crash"
	for name, c := range map[string]struct {
		base, head string
		verdict    report.Verdict
		endpoints  string
		phrase     string
	}{
		"errors, with their cause": {"", "fails", report.Regression, "/basket pass, /orders regression errors", "for [redacted]: database is locked"},
		"a crash under load":       {"", "dies", report.Regression, "/basket pass, /orders regression crash", "fatal error: out of buffers"},
		"a crash in validation":    {"", "dies at once", report.Regression, crashed, "exited with status 3 on its first requests"},
		"both sides crash":         {"dies", "dies", report.Inconclusive, "/basket pass, /orders inconclusive", "base exited with status 3"},
		"a leak":                   {"", "leaks", report.Regression, "/basket pass, /orders regression memory", "a request: head has come to hold"},
		"refused on both sides":    {"guarded", "guarded", report.Inconclusive, "/basket inconclusive, /orders pass", "unknown key [redacted]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := expect(t, withMode(t, c.base, c.head, withKey), c.verdict, c.phrase)
			if got := classesOf(result); got != c.endpoints {
				t.Errorf("endpoints: %s\nwant: %s\n%s", got, c.endpoints, result.Text())
			}
		})
	}
}

func TestEarlyEnds(t *testing.T) {
	t.Parallel()
	builds := files{config.FileName: fixtureConfig(t, "  build: sh build.sh"), "build.sh": "true"}
	breaks := files{"build.sh": "echo undefined: total; exit 1"}
	plain := "service: {start: 'false'}\n"
	for name, c := range map[string]struct {
		base, head files
		pull       *PullRequest
		verdict    report.Verdict
		phrase     string
	}{
		"head does not build": {builds, breaks, nil, report.Error, "undefined: total"},
		"base does not build": {files{config.FileName: builds[config.FileName], "build.sh": breaks["build.sh"]}, builds, nil, report.Inconclusive, "base does not build"},
		"never ready": {
			files{config.FileName: "service: {start: 'echo waiting for the database; sleep 60', ready_timeout: 1s}"}, files{"main.rb": "x"},
			nil, report.Error, "waiting for the database",
		},
		"a config mistake":    {builds, files{config.FileName: "service: {stort: x}"}, nil, report.Error, ".loadgate.yml:1"},
		"a missing secret":    {files{config.FileName: fixtureConfig(t, "auth: {bearer: '${ABSENT}'}")}, breaks, nil, report.Error, "ABSENT"},
		"a broken spec":       {files{config.FileName: plain + "openapi: api.yaml", "api.yaml": fixtureSpec}, files{"api.yaml": "paths: [\n"}, nil, report.Error, "api.yaml"},
		"no config":           {files{"go.mod": "module shop"}, files{"main.go": "package main"}, nil, report.Skipped, "start:"},
		"docs only":           {files{config.FileName: plain}, files{"README.md": "words"}, nil, report.Skipped, "reaches no endpoint"},
		"skipped paths":       {files{config.FileName: plain + "skip: {paths: [web]}"}, files{"web/app.rb": "x"}, nil, report.Skipped, "skip.paths"},
		"a skipped draft":     {files{config.FileName: plain + "skip: {drafts: true}"}, breaks, &PullRequest{Draft: true}, report.Skipped, "draft"},
		"a skipped label":     {files{config.FileName: plain + "skip: {labels: wip}"}, breaks, &PullRequest{Labels: []string{"WIP"}}, report.Skipped, "WIP"},
		"head's own skipping": {builds, files{config.FileName: builds[config.FileName] + "skip: {paths: ['*']}", "build.sh": "exit 1"}, nil, report.Error, "edits `skip.paths`"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := committed(t, c.base, c.head)
			options.PullRequest = c.pull
			if result := expect(t, options, c.verdict, c.phrase); len(result.Endpoints) > 0 || result.Analysis == "" {
				t.Errorf("%d endpoints, and the analysis %q", len(result.Endpoints), result.Analysis)
			}
		})
	}
}

func TestSidesThatWouldRunOneProgramAreRefused(t *testing.T) {
	t.Parallel()
	shared := filepath.Join(t.TempDir(), "app")
	cfg := fmt.Sprintf("service:\n  build: cp mode %s\n  %s %s\n", shared, fixtureService(t), shared)
	expect(t, committed(t, files{config.FileName: cfg, "mode": "", "app.rb": "1"}, files{"app.rb": "2"}), report.Error, "they would run the same code")
}

func TestIntentReplacesTheDiff(t *testing.T) {
	t.Parallel()
	options := committed(t, files{config.FileName: coarse + "service:\n  " + fixtureService(t)}, files{"README.md": "words"})
	options.Intent = "checkout under load"
	if got := classesOf(expect(t, options, report.Pass)); got != "/basket pass" {
		t.Errorf("endpoints: %s", got)
	}
	options.Intent = "zebra"
	expect(t, options, report.Error, "no operation matches", "GET /orders")
}

func TestOnlyTheServicesThatTheDiffReachesAreBuilt(t *testing.T) {
	t.Parallel()
	cfg := coarse + fmt.Sprintf("services:\n  shop: {dir: shop, %s}\n  other: {dir: other, build: 'exit 1', start: 'false'}\n", fixtureService(t))
	options := committed(t, files{config.FileName: cfg, "shop/app.rb": "1", "other/app.rb": "1"}, files{"shop/app.rb": "2", "shop/mode": "fails"})
	result := expect(t, options, report.Regression, "shop: GET /orders fails")
	if strings.Contains(result.Text(), "other:") {
		t.Errorf("the other service was touched:\n%s", result.Text())
	}
}

func TestCrashOfAServiceThatHeadAddedIsHeads(t *testing.T) {
	t.Parallel()
	cfg := fmt.Sprintf("services:\n  shop: {dir: shop, %s}\n", fixtureService(t))
	options := committed(t, files{"README.md": "words"}, files{config.FileName: cfg, "shop/app.rb": "1", "shop/mode": "dies"})
	expect(t, options, report.Regression, "head, which")
}

func TestDeployedSides(t *testing.T) {
	t.Parallel()
	base, head := httptest.NewServer(fixture("")), httptest.NewServer(fixture("fails"))
	defer base.Close()
	defer head.Close()
	cfg := coarse + fmt.Sprintf("target: {base: '%s', head: '{deployment}'}", base.URL)
	options := committed(t, files{config.FileName: cfg}, files{"app.rb": "changed"})

	options.AwaitDeployment = func(context.Context, string) (string, error) { return head.URL, nil }
	options.AllowTarget = func(host string) bool { return host == base.Listener.Addr().String() }
	expect(t, options, report.Error, "may not send requests to")
	options.AllowTarget = nil
	expect(t, options, report.Regression, "GET /orders fails", "unlike hardware")
}

func TestSecretInATargetsURLStaysHidden(t *testing.T) {
	t.Parallel()
	options := committed(t, files{config.FileName: "target: {base: 'http://${KEY}.test', head: 'http://head.test'}"}, files{"app.rb": "1"})
	options.AllowTarget = func(string) bool { return false }
	expect(t, options, report.Error, "[redacted].test")
}

func TestMendedWriteDoesNotMakeReadsLookSlow(t *testing.T) {
	t.Parallel()
	options := committed(t, files{config.FileName: coarse + "service:\n  " + fixtureService(t), "mode": "cannot write", "app.rb": "1"}, files{"mode": "writes", "app.rb": "2"})
	expect(t, options, report.Pass, "1 improved")
}

func TestInterruptedRunLeavesNothingAndResumes(t *testing.T) {
	options := withMode(t, "", "fails", "")
	journal := newJournal(t, options)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)

	ctx, cancel := context.WithCancel(t.Context())
	options.OnProgress = func(line string) {
		if line == "warming up" {
			cancel()
		}
	}
	if _, err := Run(ctx, journal, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, want cancellation", err)
	}
	if left, _ := os.ReadDir(scratch); slices.ContainsFunc(left, os.DirEntry.IsDir) {
		t.Errorf("left behind: %v", left)
	}

	var taken []pipeline.Action
	options.OnProgress, options.OnStep = nil, func(action pipeline.Action) { taken = append(taken, action) }
	result, err := Run(t.Context(), journal, options)
	if err != nil || result.Verdict != report.Regression || fmt.Sprint(taken) != "[run_test preflight correlate detect_anomalies analyze screen report]" {
		t.Errorf("resumed with %v to %s, %v", taken, result.Verdict, err)
	}
}
