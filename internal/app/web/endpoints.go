package web

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/report"
)

const (
	// mostOpen is how many regressed endpoints start unfolded.
	mostOpen = 3
	// A run with more than mostCards endpoints shows only the worstCards in full.
	mostCards, worstCards = 50, 12
)

type endpointCard struct {
	report.Endpoint
	ID    string
	Badge badge
	Open  bool
	// Lead is the reading that stands beside the name.
	Lead     reading
	Readings []reading
	Onset    *report.Finding
	// LastMoments says what led up to a crash.
	LastMoments []string
	Charts      []*chart
	Tables      []dataTable
	History     string
}

// endpointCards gives each endpoint what its one line shows.
func endpointCards(rep report.Report, historyLink func(memory.Endpoint) string) []endpointCard {
	var changes []*report.Change
	for _, e := range rep.Endpoints {
		changes = append(changes, e.Latency)
	}
	shared := ratioScale(changes...)
	cards := make([]endpointCard, len(rep.Endpoints))
	for i, e := range rep.Endpoints {
		cards[i] = endpointCard{
			Endpoint: e, ID: fmt.Sprintf("endpoint-%d", i+1), Badge: endpointBadge(e), Lead: leadReading(e, shared),
			Open: i == 0 || i < mostOpen && e.Verdict == report.Regression && e.Finding != rep.Endpoints[0].Finding,
		}
		if historyLink != nil {
			cards[i].History = historyLink(memory.Endpoint{Service: e.Service, Name: e.Method + " " + e.Path})
		}
	}
	return cards
}

// cardGroup is the endpoints with one outcome.
type cardGroup struct {
	Badge badge
	Cards []endpointCard
}

// splitCards shows only the worst of a large service's endpoints in full, and groups the rest.
func splitCards(cards []endpointCard) (full []endpointCard, rest []cardGroup) {
	if len(cards) <= mostCards {
		return cards, nil
	}
	for _, card := range cards[worstCards:] {
		at := slices.IndexFunc(rest, func(g cardGroup) bool { return g.Badge == card.Badge })
		if at < 0 {
			at, rest = len(rest), append(rest, cardGroup{Badge: card.Badge})
		}
		rest[at].Cards = append(rest[at].Cards, card)
	}
	return cards[:worstCards], rest
}

func endpointBadge(e report.Endpoint) badge {
	b := verdictBadge(e.Verdict)
	switch {
	case e.Verdict == report.Regression:
		b.Word = "Regressed"
	case e.Verdict != report.Pass && e.Base.Requests+e.Head.Requests == 0:
		b.Word = notTested
	case e.Verdict != report.Pass:
	case e.New:
		b.Sign, b.Word = "+", "New"
	case e.Improved:
		b.Sign, b.Word = "↓", "Improved"
	default:
		b.Word = "Unchanged"
	}
	return b
}

const notTested = "Not tested"

type tally struct {
	Word  string
	Count int
}

// tallies counts the endpoints by outcome, in the report's order.
func tallies(cards []endpointCard, leftOut int) []tally {
	var all []tally
	add := func(word string, count int) {
		if at := slices.IndexFunc(all, func(t tally) bool { return t.Word == word }); at >= 0 {
			all[at].Count += count
		} else if count > 0 {
			all = append(all, tally{word, count})
		}
	}
	for _, card := range cards {
		add(card.Badge.Word, 1)
	}
	add(notTested, leftOut)
	return all
}
