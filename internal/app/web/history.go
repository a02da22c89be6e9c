package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

type historyPage struct {
	frame
	memory.History
	Repository string
	// Charts has one for each branch that changes were merged into.
	Charts []*chart
	// Changes has the newest first.
	Changes []mergedChange
}

type mergedChange struct {
	memory.Point
	Links   changeLinks
	Badge   badge
	Reading reading
	// Total is the product of its branch's changes up to this one.
	Total float64
}

// changeLinks lead to a change's pull request and its run. Either may be empty.
type changeLinks struct{ Pull, Run string }

func newHistoryPage(repository string, history memory.History, linksTo func(number int) changeLinks) historyPage {
	p := historyPage{frame: frame{Title: "History of " + history.Name}, History: history, Repository: repository}
	var changes []*report.Change
	for _, point := range history.Points {
		changes = append(changes, &point.Latency)
	}
	scale := ratioScale(changes...)
	var branches []string
	totals := map[string][]float64{}
	for _, point := range history.Points {
		if totals[point.Branch] == nil {
			branches, totals[point.Branch] = append(branches, point.Branch), []float64{0}
		}
		before := totals[point.Branch]
		total := (1+before[len(before)-1])*(1+point.Latency.Estimate) - 1
		totals[point.Branch] = append(before, total)
		p.Changes = append(p.Changes, mergedChange{
			Point: point, Links: linksTo(point.PullRequest), Badge: verdictBadge(point.Verdict), Total: total,
			Reading: latencyReading("Median", point.Base.P50, point.Head.P50, &point.Latency, scale),
		})
	}
	slices.Reverse(p.Changes)
	for _, branch := range branches {
		p.Charts = append(p.Charts, totalsChart(branch, totals[branch]))
	}
	return p
}

func totalsChart(branch string, totals []float64) *chart {
	line := series{side: headSide}
	for i, total := range totals {
		line.points = append(line.points, point{float64(i), 100 * total})
	}
	changes := len(totals) - 1
	c := newChart("Median latency on "+branch+", all changes together", "", "%", []series{line}, float64(max(changes, 4)))
	c.XTicks = slices.DeleteFunc(c.XTicks, isFraction)
	c.Legend = "by the number of merged changes"
	c.Summary = fmt.Sprintf("%s over %s.", format.Signed(totals[changes]), format.Count(changes, "merged change"))
	return c
}

func isFraction(t tick) bool { return strings.Contains(t.Label, ".") }
