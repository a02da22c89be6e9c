package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
)

// beginAsServer journals the first step of a fork's pull request.
func beginAsServer(t *testing.T, server *Server, s shop, box *sandbox.Sandbox) (id string) {
	t.Helper()
	journal, err := filejournal.Create(server.DataDir)
	check(t, err)
	driver := run.NewDriver(run.Options{Repository: "acme/shop", PullRequest: &run.PullRequest{Number: 7, Fork: true}, Sandbox: box})
	defer driver.Close()
	run, err := pipeline.Open(t.Context(), journal, driver.Perform)
	check(t, err)
	check(t, run.Step(t.Context(), pipeline.SelectMode, pipeline.Inputs{RepoPath: s.Dir, Ref: "main"}))
	return journal.ID()
}

func TestRunThatBeganInASandboxResumesInOne(t *testing.T) {
	t.Parallel()
	server, s, box := newServer(t), newShop(t, "README.md"), sandbox.Refusing(errors.New("the test's sandbox"))
	server.Confine = func(_ context.Context, o run.Options) (run.Options, error) {
		if o.Repository != "acme/shop" || !o.PullRequest.Fork || o.PullRequest.Number != 7 {
			t.Errorf("confining %+v", o)
		}
		o.Sandbox = box
		return o, nil
	}

	// The second fork is of a local run, which must not shed the confinement.
	c := connect(t, server)
	copied := connect(t, server).do("fork_from_past", args{"app_id": beginAsServer(t, server, s, box)}, pipeline.ReadDiff).AppID
	c.do("fork_from_past", args{"app_id": copied}, pipeline.ReadDiff)
	if end := c.walkTo("")[pipeline.Report].Report; !strings.Contains(end.Reason, "the test's sandbox") {
		t.Errorf("the run reports:\n%s", end.Text())
	}

	c.do("fork_from_past", args{"app_id": beginAsServer(t, server, s, nil)}, pipeline.ReadDiff)
	c.walkTo(pipeline.RunTest)
	s.await(t, 2)
}

func TestEachWalkOfASessionIsItsOwnRunToMemory(t *testing.T) {
	t.Parallel()
	server, s, ids := newServer(t), newShop(t, "README.md"), make(chan string, 8)
	options := server.Options
	server.Options = func(repo, runID string) run.Options {
		ids <- runID
		return options(repo, runID)
	}
	c := connect(t, server)
	c.start(s)
	c.do("reset_session", nil, pipeline.SelectMode)
	c.start(s)
	c.do("fork_at", args{"seq": 0}, pipeline.ReadDiff)
	c.do("step", args{"action": "read_diff"}, pipeline.ExtractEndpoints)
	if seen := []string{<-ids, <-ids, <-ids}; len(slices.Compact(slices.Clone(seen))) != 3 {
		t.Errorf("the ids are %v", seen)
	}
}
