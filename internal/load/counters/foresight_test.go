package counters

import (
	"fmt"
	"testing"
)

func TestATableThatIsReadWholeIsKeptSmall(t *testing.T) {
	t.Parallel()
	whole := func(sql string) ran { return costs(sql, [3]float64{1, 10, 1}, [3]float64{}) }
	everything := whole("SELECT * FROM tickets WHERE code <> ? ORDER BY id")
	for name, c := range map[string]struct {
		base, head version
		want       string
	}{
		"on base":                   {runs(3, everything), runs(3, everything, tagsOfOne), "[{0 tickets true false map[tickets:1000]}]"},
		"on head alone":             {runs(3, onePage), runs(3, everything), "[{0 tickets false false map[tickets:5000]}]"},
		"listed, with its children": {runs(10, everything, tagsOfAll), runs(3, onePage), "[{0 tickets true true map[tags:4000 tickets:1000]}]"},
		"updated":                   {runs(0, lookup("UPDATE tags SET code = code + ?", 1)), runs(0), "[{0 tags true false map[tags:1000]}]"},
		"through a limit":           {runs(3, whole("SELECT * FROM tickets LIMIT ?")), runs(3, onePage), "[]"},
		"all of one tenant's":       {runs(3, whole("SELECT * FROM tickets WHERE tickets.shop_id = ?")), runs(3, onePage), "[]"},
		"some of its rows":          {runs(3, costs(everything.sql, allMine.small, allMine.large)), runs(3, onePage), "[]"},
		"with a lost index":         {runs(3, everything).with("code"), runs(3, everything), "[]"},
	} {
		small, _ := passes(c.base, c.head)
		small.Base.Work[0] = Work{Usage: small.Base.Work[0].Usage, ReplyItems: c.base.items}
		if got := fmt.Sprint(small.WholeReads()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestATableStaysLargeForAnotherEndpointsChangedQuery(t *testing.T) {
	t.Parallel()
	list := runs(3, costs("SELECT * FROM tickets", [3]float64{1, 10, 1}, [3]float64{}))
	small, _ := passes(list, list)
	other, _ := passes(runs(1, lookup("SELECT * FROM tickets WHERE code = ?", 4)), runs(1, lookup("SELECT * FROM tickets WHERE lower(code) = ?", 90)))
	small.Base.Work[1], small.Head.Work[1] = other.Base.Work[0], other.Head.Work[0]
	if reads, suspects := small.WholeReads(), small.Suspects(); len(reads) > 0 || fmt.Sprint(suspects) != "map[1:true]" {
		t.Errorf("limits %v, suspects %v", reads, suspects)
	}
}

func TestAnUnpagedListWithQueriesForEachRowIsDear(t *testing.T) {
	t.Parallel()
	repeated := costs(tagsOfOne.sql, [3]float64{15, 45, 3}, tagsOfOne.large)
	for want, base := range map[string]version{"[tags tickets]": runs(3, oneUser, allMine, repeated), "[]": runs(3, oneUser, onePage, repeated)} {
		if small, _ := passes(base, runs(3, onePage)); fmt.Sprint(small.DearLists()) != want {
			t.Errorf("got %v, want %s", small.DearLists(), want)
		}
	}
}
