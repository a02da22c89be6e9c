package usage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// edges reads lines such as "GET /a reads notes".
func edges(lines ...string) (all []Edge) {
	for _, line := range lines {
		words := strings.Fields(line)
		all = append(all, Edge{Endpoint: endpoint.Endpoint{Method: words[0], Path: words[1]}, Use: Use{Kind(words[2]), words[3]}})
	}
	return all
}

func TestEdgeIsRetiredByThreeCompleteSweepsInARow(t *testing.T) {
	t.Parallel()
	edge := edges("GET /a/{id} reads notes")
	miss := Sighting{Complete: true}
	unwatched := Sighting{Complete: true, Unwatched: map[Caller]bool{edge[0].caller(): true}}
	resumed := Sighting{ID: "one", Complete: true}
	for name, c := range map[string]struct {
		sweeps        []Sighting
		kept, retired int
	}{
		"two misses":                  {[]Sighting{miss, miss}, 1, 0},
		"three misses":                {[]Sighting{miss, {}, miss, miss}, 0, 1},
		"incomplete sweeps":           {[]Sighting{miss, miss, {}, {}, {}}, 1, 0},
		"its endpoint did not work":   {[]Sighting{unwatched, unwatched, unwatched}, 1, 0},
		"one sweep, resumed twice":    {[]Sighting{resumed, resumed, resumed}, 1, 0},
		"seen again, spelled its way": {[]Sighting{miss, miss, {Edges: edges("GET /a/{key} reads notes")}, miss, miss}, 1, 0},
	} {
		m := Map{}.After(Sighting{Edges: edge})
		for _, sweep := range c.sweeps {
			m = m.After(sweep)
		}
		if len(m.Edges) != c.kept || len(m.Retired) != c.retired {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func TestChangeSpreadsOverWhatItWritesOrCalls(t *testing.T) {
	t.Parallel()
	known := edges("POST /notes writes notes", "POST /notes reads users", "GET /notes reads notes", "PUT /notes writes notes",
		"GET /users reads users", "GET /quote needs prices", "GET /offer needs prices", "GET /prices reads prices")
	var plumbing []Edge
	for i := range 6 {
		plumbing = append(plumbing, edges(fmt.Sprintf("GET /%d writes sessions", i))...)
	}
	withOwn := append(edges("POST /notes writes notes", "POST /notes writes sessions", "PUT /session writes sessions"), plumbing...)
	changed := func(method, path string, query bool) Changed {
		return Changed{Endpoint: endpoint.Endpoint{Method: method, Path: path}, Writes: true, Query: query}
	}
	for _, c := range []struct {
		edges  []Edge
		change Changed
		want   []string
	}{
		{known, changed("POST", "/notes", false), []string{"GET /notes", "PUT /notes"}},
		{known, changed("GET", "/notes", true), nil},
		{known, Changed{Endpoint: known[0].Endpoint, Query: true}, nil},
		{known, changed("GET", "/quote", false), []string{"GET /offer"}},
		{plumbing, changed("GET", "/0", false), nil},
		{withOwn, changed("POST", "/notes", true), nil},
		{withOwn, changed("PUT", "/session", false), []string{"POST /notes", "GET /0", "GET /1", "GET /2", "GET /3", "GET /4", "GET /5"}},
		{plumbing, changed("GET", "/0", true), []string{"GET /1", "GET /2", "GET /3", "GET /4", "GET /5"}},
	} {
		var got []string
		for _, sharer := range Spread(c.edges, []Changed{c.change}) {
			got = append(got, sharer.String())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v spreads to %v, want %v", c.change, got, c.want)
		}
	}
}
