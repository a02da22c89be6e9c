package main

import (
	"io"
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
)

func TestJudge(t *testing.T) {
	c := commit{Must: []string{"GET /a", "POST /b/"}, May: []string{"PUT /c"}}
	got := c.judge([]endpoint.Endpoint{{Method: "ANY", Path: "/a"}, {Method: "POST", Path: "/b"}, {Method: "PUT", Path: "/c"}})
	if !slices.Equal(got.missed, []string{"POST /b/"}) || !slices.Equal(got.extras, []string{"POST /b"}) {
		t.Errorf("got %+v", got)
	}
	if got.conclude(io.Discard) == nil {
		t.Error("half the endpoints were missed, and that met the goal")
	}
}

func TestGeneratedServicesReachOneRoute(t *testing.T) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := s.generate(t.Context(), dir, 1000); err != nil {
				t.Fatal(err)
			}
			repo, err := git.Open(t.Context(), dir)
			if err != nil {
				t.Fatal(err)
			}
			diff, err := repo.Diff(t.Context(), "main~1", "main")
			if err != nil {
				t.Fatal(err)
			}
			result, err := trace.Analyze(t.Context(), trace.Request{Diff: diff})
			if err != nil || len(result.Reached) != 1 || result.Reached[0].String() != changedEndpoint || len(result.Broad) > 0 {
				t.Errorf("reached %v, broad %v, error %v", result.Reached, result.Broad, err)
			}
		})
	}
}
