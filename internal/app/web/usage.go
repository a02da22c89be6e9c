package web

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/loadgate/loadgate/report"
)

// A map of a hundred endpoints in one picture is a tangle, and no phone can show it. So each table or
// service is drawn on its own, with an arrow for each endpoint that uses it.
const (
	mostOpenHubs   = 12
	mostOpenSpokes = 8
	// mostSpokes bounds the page's size.
	mostSpokes = 1000
)

// usageMap draws what a run's endpoints use. What a regression touches comes first.
type usageMap struct {
	Open, Folded []*hub
	// LeftOut counts the arrows that the page has no room for.
	LeftOut int
}

// hub is a table, a need or an outside service.
type hub struct {
	hubName
	Regressed    bool
	Open, Folded []spoke
	Users        int
}

type hubName struct{ Kind, Service, Name string }

// spoke is an endpoint's use of a hub.
type spoke struct {
	Endpoint, Verb string
	Regressed      bool
}

// UsageMap is nil when nothing is known, and on a public page unless it is a sweep's, whose check lists the same.
func (p runPage) UsageMap() *usageMap {
	if len(p.Report.Uses) == 0 || p.Public && p.Report.Sweep == nil {
		return nil
	}
	hubs := hubsOf(p.Report)
	// The hubs with the most users are cut first, all to one length.
	longest := sort.Search(mostSpokes, func(n int) bool {
		spokes := 0
		for _, h := range hubs {
			spokes += min(h.Users, n+1)
		}
		return spokes > mostSpokes
	})
	m := &usageMap{}
	for i, h := range hubs {
		shown := min(h.Users, longest)
		if i < mostOpenHubs {
			shown = max(shown, min(h.Users, mostOpenSpokes))
		}
		m.LeftOut += h.Users - shown
		h.Open, h.Folded = h.Open[:min(shown, mostOpenSpokes)], h.Open[min(shown, mostOpenSpokes):shown]
		if i < mostOpenHubs {
			m.Open = append(m.Open, h)
		} else if shown > 0 {
			m.Folded = append(m.Folded, h)
		}
	}
	return m
}

func hubsOf(r report.Report) []*hub {
	regressed := map[string]bool{}
	for _, e := range r.Endpoints {
		regressed[report.Uses{Service: e.Service, Method: e.Method, Path: e.Path}.Name()] = e.Verdict == report.Regression
	}
	hubs := map[hubName]*hub{}
	for _, u := range r.Uses {
		add := func(kind, verb string, names []string) {
			for _, name := range names {
				id := hubName{kind, u.Service, name}
				if hubs[id] == nil {
					hubs[id] = &hub{hubName: id}
				}
				h := hubs[id]
				h.Open = append(h.Open, spoke{Endpoint: u.Method + " " + u.Path, Verb: verb, Regressed: regressed[u.Name()]})
				h.Users, h.Regressed = len(h.Open), h.Regressed || regressed[u.Name()]
			}
		}
		add("table", "writes", u.Writes)
		add("table", "reads", slices.DeleteFunc(slices.Clone(u.Reads), func(table string) bool { return slices.Contains(u.Writes, table) }))
		add("need", "calls", u.Needs)
		add("service", "calls", u.Calls)
	}
	for _, h := range hubs {
		slices.SortStableFunc(h.Open, func(a, b spoke) int {
			return cmp.Or(regressedFirst(a.Regressed, b.Regressed), cmp.Compare(b.Verb, a.Verb))
		})
	}
	return slices.SortedFunc(maps.Values(hubs), func(a, b *hub) int {
		return cmp.Or(regressedFirst(a.Regressed, b.Regressed), cmp.Compare(b.Users, a.Users),
			cmp.Compare(a.Service, b.Service), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}

func regressedFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
