package impact_test

import (
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func TestChangedWritePicksThoseThatShareItsTable(t *testing.T) {
	t.Parallel()
	served := routes("PUT /notes, GET /notes, GET /digest, GET /export")
	uses := []usage.Edge{{Endpoint: served[0].Endpoint, Use: usage.Use{Kind: usage.Writes, Name: "notes"}}}
	for _, reader := range routes("GET /notes, GET /digest, GET /export, GET /removed-since") {
		uses = append(uses, usage.Edge{Endpoint: reader.Endpoint, Use: usage.Use{Kind: usage.Reads, Name: "notes"}})
	}
	never, err := endpoint.ParsePattern("GET /export")
	if err != nil {
		t.Fatal(err)
	}
	changed := []trace.Span{{File: "store.go", First: 1, Last: 9}}
	write, read := trace.Reach{Route: served[0], Changed: changed}, trace.Reach{Route: served[1], Changed: changed}
	writing := write
	writing.TouchesWrite = true
	for name, c := range map[string]struct {
		reached []trace.Reach
		want    []string
	}{
		"the write's own code":          {[]trace.Reach{write}, []string{"GET /notes", "GET /digest"}},
		"code that a read runs too":     {[]trace.Reach{write, read}, nil},
		"such code, with a write in it": {[]trace.Reach{writing, read}, []string{"GET /digest"}},
	} {
		result := impact.Choose(impact.Input{
			Impact: trace.Result{Reached: c.reached, Base: served, Head: served}, Uses: uses, Rules: config.Endpoints{Never: []endpoint.Pattern{never}},
		})
		var got []string
		for _, p := range result.Picks[len(c.reached):] {
			got = append(got, p.String())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: picked %v besides, want %v", name, got, c.want)
		}
	}
}
