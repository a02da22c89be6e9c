package state

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

func TestTheReportSaysWhatTheFillDid(t *testing.T) {
	t.Parallel()
	s := Service{Result: &measure.Result{}}
	s.Fill = &Fill{
		Tables: []FilledTable{{Name: "a", Added: 1000}, {Name: "b", Added: 234}, {Name: "odd", Refusal: "no room"}},
		Setbacks: []Setback{
			{Endpoint: "GET /a", Failed: true, Tables: []string{"a"}},
			{Endpoint: "GET /b", Tables: []string{"b"}}, {Endpoint: "GET /c", Tables: []string{"b", "c"}},
		},
		EmptyLists: []int{0, 1},
	}
	for index, path := range []string{"/empty", "/empty-and-no-query", "/full"} {
		s.Picks = append(s.Picks, Pick{Endpoint: endpoint.Endpoint{Method: "GET", Path: path}, TouchesQuery: index != 1})
		s.Result.Endpoints = append(s.Result.Endpoints,
			measure.Measured{Endpoint: report.Endpoint{Method: "GET", Path: path, Verdict: report.Pass}, Operation: index})
	}
	s.ApplyFill()
	for index, want := range []report.Verdict{report.Inconclusive, report.Pass, report.Pass} {
		if row := s.Result.Endpoints[index]; row.Verdict != want {
			t.Errorf("%s is %s, want %s", row.Path, row.Verdict, want)
		}
	}
	for _, phrase := range []string{
		"1,234 made-up rows in 2 tables", "Could not fill `odd` (`no room`)", "in `a`, since `GET /a` failed",
		"in `b`, `c`, since more rows make `GET /b`, `GET /c` too slow",
	} {
		if notes := strings.Join(s.Result.Notes, " "); !strings.Contains(notes, phrase) {
			t.Errorf("%q lacks %q", notes, phrase)
		}
	}
}

func TestAChangedQueryDoesNotPassOnAnUnknownDatabase(t *testing.T) {
	t.Parallel()
	for measuredOn, want := range map[string]report.Verdict{"": report.Inconclusive, "9,000 books": report.Pass} {
		row := report.Endpoint{Method: "GET", Path: "/books", Verdict: report.Pass, MeasuredOn: measuredOn}
		s := Service{
			Picks:  []Pick{{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/books"}, TouchesQuery: true}},
			Result: &measure.Result{Endpoints: []measure.Measured{{Endpoint: row}}},
		}
		s.Fill = &Fill{Problem: "locked"}
		if s.ApplyFill(); s.Result.Endpoints[0].Verdict != want {
			t.Errorf("on %q it is %s", measuredOn, s.Result.Endpoints[0].Verdict)
		}
	}
}
