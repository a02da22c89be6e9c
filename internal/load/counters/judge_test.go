package counters

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// ran is a statement's calls, rows and blocks, with little data and with much.
type ran struct {
	sql          string
	small, large [3]float64
	scans        string
	unpriced     bool
	ms           float64
}

// version is one side of a change: what a request runs, and how many items it returns with much data.
type version struct {
	runs    []ran
	items   float64
	indexed []string
}

func (v version) tallies() (small, large Tally) {
	tally := func(size int, items float64, tableRows int) Tally {
		work := Work{ReplyItems: items, ReplyBytes: 100 * items, Scans: map[string][]Scan{}}
		for _, r := range v.runs {
			counts := [][3]float64{r.small, r.large}[size]
			work.Add(r.sql, Statement{Cost: Cost{Calls: counts[0], Rows: counts[1], Examined: counts[2], MS: r.ms}, Unpriced: r.unpriced})
			if r.scans != "" {
				work.Scans[r.sql] = []Scan{{Table: r.scans}}
			}
		}
		return Tally{Kind: data.Postgres, Queried: true, Work: map[int]Work{0: work}, Catalog: data.Catalog{Tables: []*data.Table{
			table("tickets", tableRows, v.indexed...), table("tags", tableRows), table("users", 100000),
		}}}
	}
	return tally(0, min(v.items, 3), 10), tally(1, v.items, 50000)
}

func table(name string, rows int, indexed ...string) *data.Table {
	t := &data.Table{Name: name, Rows: rows, Indexes: []data.Index{{Name: "pk", Columns: []string{"id"}, Primary: true}}}
	for _, column := range []string{"id", "owner", "code", "created_at", "ticket_id"} {
		t.Columns = append(t.Columns, &data.Column{Name: column})
	}
	for _, columns := range indexed {
		t.Indexes = append(t.Indexes, data.Index{Name: "by_" + columns, Columns: strings.Split(columns, ",")})
	}
	return t
}

var listTickets = []rounds.Operation{{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/api/tickets"}}}

func passes(base, head version) (small, large Pass) {
	small.Base, large.Base = base.tallies()
	small.Head, large.Head = head.tallies()
	return small, large
}

func judgeChange(base, head version) Finding {
	small, large := passes(base, head)
	return Judge(listTickets, small, large, strings.Clone).Findings[0]
}

func runs(items float64, statements ...ran) version { return version{runs: statements, items: items} }

func (v version) with(indexes ...string) version {
	v.indexed = indexes
	return v
}

func costs(sql string, small, large [3]float64) ran { return ran{sql: sql, small: small, large: large} }

func (r ran) scanning(table string) ran {
	r.scans = table
	return r
}

func (r ran) taking(ms float64) ran {
	r.ms = ms
	return r
}

var (
	onePage   = costs("SELECT * FROM tickets WHERE owner = ? LIMIT ?", [3]float64{1, 3, 1}, [3]float64{1, 100, 104})
	allMine   = costs("SELECT * FROM tickets WHERE owner = ?", [3]float64{1, 3, 1}, [3]float64{1, 220, 230})
	tagsOfOne = costs("SELECT * FROM tags WHERE ticket_id = ?", [3]float64{3, 9, 3}, [3]float64{100, 300, 400})
	tagsOfAll = costs("SELECT * FROM tags WHERE ticket_id IN (?, …)", [3]float64{1, 9, 1}, [3]float64{1, 500, 700})
	countAll  = costs("SELECT count(*) FROM tickets", [3]float64{1, 1, 1}, [3]float64{1, 1, 900}).scanning("tickets")
	oneUser   = costs("SELECT * FROM users WHERE id = ?", [3]float64{1, 1, 1}, [3]float64{1, 1, 4})
)

func lookup(sql string, blocks float64) ran {
	return costs(sql, [3]float64{1, 1, 1}, [3]float64{1, 1, blocks})
}

// regressions have the shapes of real ones. Each is also run forwards, as its own fix.
var regressions = map[string]struct {
	base, head version
	kind       Kind
	clause     string
}{
	"a query per row": {runs(100, onePage, tagsOfAll), runs(100, onePage, tagsOfOne), NPlusOne, "runs 2 queries on base; 1 + 1 for each row on head"},
	"a query per row, where the batch had to scan": {
		runs(100, onePage, lookup(tagsOfAll.sql, 5000).scanning("tags")), runs(100, onePage, tagsOfOne), NPlusOne, "1 + 1 for each row",
	},
	"a query per row of a page that a seed had filled": {
		runs(100, costs(onePage.sql, onePage.large, onePage.large)),
		runs(100, costs(onePage.sql, onePage.large, onePage.large), costs(tagsOfOne.sql, tagsOfOne.large, tagsOfOne.large)), NPlusOne, "1 + 1 for each row",
	},
	"two more queries for each row of a full page that had one": {
		runs(100, costs(onePage.sql, onePage.large, onePage.large), costs(oneUser.sql, tagsOfOne.large, tagsOfOne.large)),
		runs(100, costs(onePage.sql, onePage.large, onePage.large), costs(oneUser.sql, tagsOfOne.large, tagsOfOne.large), costs(tagsOfOne.sql, [3]float64{200, 9, 9}, [3]float64{200, 9, 9})),
		NPlusOne, "1 + 3 for each row",
	},
	"a query for some of the rows": {
		runs(100, onePage), runs(100, onePage, costs(oneUser.sql, [3]float64{2, 2, 2}, [3]float64{37, 37, 150})), NPlusOne, "38 on head, up from 3 with less data",
	},
	"a list that loses its limit": {runs(100, onePage), runs(220, allMine), UnboundedList, "fetches 100 rows on base; 220 on head, and its reply grows"},
	"an unbounded list of rows that each cost a query": {
		runs(100, onePage, tagsOfOne),
		runs(5000, costs("SELECT * FROM tickets", allMine.small, [3]float64{1, 5000, 90}), costs(tagsOfOne.sql, tagsOfOne.small, [3]float64{5000, 15000, 20000})),
		UnboundedList, "its reply grows",
	},
	"paging in the application": {runs(100, onePage), runs(100, allMine), AppPaging, "though the reply does not"},
	"filtering in the application": {
		runs(100, costs("SELECT * FROM tickets WHERE owner = ? AND code = ? LIMIT ?", onePage.small, onePage.large)), runs(100, allMine), AppPaging, "220 on head",
	},
	"counting in the application": {runs(1, lookup("SELECT count(*) FROM tickets WHERE owner = ?", 5)), runs(1, allMine), AppPaging, "fetches 1 row on base; 220 on head"},
	"a lost index for the order, beside a count that scans on both sides": {
		runs(50, countAll, lookup("SELECT * FROM tickets ORDER BY created_at DESC LIMIT ?", 8)).with("created_at"),
		runs(50, countAll, lookup("SELECT * FROM tickets ORDER BY created_at DESC LIMIT ?", 900).scanning("tickets")),
		MissingIndex, "examines 908 blocks on base; 1,800 on head, for want of an index on `tickets (created_at)`",
	},
	"an index defeated by a function": {
		runs(1, lookup("SELECT * FROM tickets t WHERE t.code = ?", 4)).with("code"),
		runs(1, lookup("SELECT * FROM tickets t WHERE lower(t.code) = ?", 90).scanning("t")).with("code"), MissingIndex, "`tickets (code)`",
	},
	"a new filter with no index": {
		runs(1, oneUser), runs(1, oneUser, lookup("SELECT * FROM tags WHERE code = ? ORDER BY id", 90).scanning("tags")), MissingIndex, "`tags (code)`",
	},
	"subqueries for each row": {
		runs(5, lookup("SELECT … FROM tickets JOIN tags ON tags.ticket_id = tickets.id", 540).scanning("tags")),
		runs(5, lookup("SELECT (SELECT count(*) FROM tags WHERE ticket_id = tickets.id) FROM tickets", 3141).scanning("tags")), SlowQuery, "540 blocks on base; 3,141 on head",
	},
	"the same statement, asked to skip far more rows": {
		runs(5, lookup("SELECT * FROM tickets LIMIT ? OFFSET ?", 5).taking(0.1)), runs(5, lookup("SELECT * FROM tickets LIMIT ? OFFSET ?", 900).taking(4)),
		SlowQuery, "5 blocks on base; 900 on head",
	},
	"grouping before paging, over a few hundred rows": {
		runs(100, lookup("SELECT count(*) FROM tickets WHERE owner = ?", 406).taking(3), costs(onePage.sql, onePage.small, [3]float64{1, 100, 406}), costs(tagsOfAll.sql, tagsOfAll.small, [3]float64{1, 331, 423})),
		runs(100, lookup("SELECT count(*) FROM (SELECT id FROM tickets GROUP BY id)", 1206).taking(2.6), costs("SELECT group_concat(code) FROM tickets GROUP BY id LIMIT ?", onePage.small, [3]float64{1, 100, 1206})),
		SlowQuery, "1,235 blocks on base; 2,412 on head",
	},
	"grouping before paging, which runs fewer queries": {
		runs(100, onePage, tagsOfAll), runs(100, costs("SELECT group_concat(code) FROM tickets GROUP BY id LIMIT ?", onePage.small, [3]float64{1, 100, 9000})),
		SlowQuery, "9,000 on head",
	},
}

func TestWorkThatGrowsOnHeadIsAFaultAndItsFixIsNone(t *testing.T) {
	t.Parallel()
	for name, c := range regressions {
		if f := judgeChange(c.base, c.head); f.Fault == nil || f.Fault.Kind != c.kind || !strings.Contains(f.Fault.Clause, c.clause) || !f.Differs {
			t.Errorf("%s: got %+v, want %s and %q", name, f.Fault, c.kind, c.clause)
		}
		if f := judgeChange(c.head, c.base); f.Fault != nil || f.Eased == (c.kind == NPlusOne) && !strings.Contains(name, "each cost a query") {
			t.Errorf("%s, forwards: got %+v", name, f)
		}
		if f := judgeChange(c.head, c.head); f.Fault != nil || f.Differs {
			t.Errorf("%s, on both sides: got %+v", name, f)
		}
	}
}

func TestHarmlessChangesAreNoFault(t *testing.T) {
	t.Parallel()
	renamed := func(r ran) ran {
		r.sql = strings.Replace(r.sql, "*", "id, title", 1)
		return r
	}
	unpriced := lookup("SELECT own_function(code) FROM tickets", 0)
	unpriced.unpriced = true
	for name, change := range map[string][2]version{
		"a constant extra query":          {runs(100, onePage), runs(100, onePage, oneUser)},
		"the same extra query five times": {runs(100, onePage), runs(100, onePage, costs(oneUser.sql, [3]float64{5, 5, 5}, [3]float64{5, 5, 20}))},
		"one more of a query per row":     {runs(100, onePage, tagsOfOne), runs(100, onePage, costs(tagsOfOne.sql, [3]float64{4, 9, 3}, [3]float64{101, 300, 400}))},
		"the children of a page":          {runs(100, onePage), runs(100, onePage, tagsOfAll)},
		"a rename in slow statements":     {runs(220, allMine, tagsOfOne, countAll), runs(220, renamed(allMine), renamed(tagsOfOne), renamed(countAll))},
		"a larger page":                   {runs(10, costs(onePage.sql, onePage.small, [3]float64{1, 10, 14})), runs(100, onePage)},
		"a second scan beside the first":  {runs(1, countAll), runs(1, countAll, lookup("SELECT max(code) FROM tickets WHERE code > ?", 900).scanning("tickets"))},
		"batches for a long list":         {runs(5000, allMine), runs(5000, allMine, costs(tagsOfAll.sql, tagsOfAll.small, [3]float64{10, 400, 700}))},
		"an index more to write":          {runs(1, lookup("INSERT INTO tickets VALUES (?, …)", 4)), runs(1, lookup("INSERT INTO tickets VALUES (?, …)", 13)).with("code")},
		"an index that turns a scan into many lookups": {
			runs(1, lookup("SELECT count(*) FROM tags JOIN tickets ON ticket_id = tickets.code", 30).scanning("tickets")),
			runs(1, lookup("SELECT count(*) FROM tags JOIN tickets ON ticket_id = tickets.code", 2800)).with("code"),
		},
		"a new column, and an index that is walked for its order": {
			runs(5, lookup("SELECT id FROM tickets WHERE owner = ? ORDER BY created_at LIMIT ?", 30)).with("owner"),
			runs(5, lookup("SELECT id, code FROM tickets WHERE owner = ? ORDER BY created_at LIMIT ?", 900).scanning("tickets")).with("owner", "created_at"),
		},
		"a rewrite that reads more blocks in less time": {
			runs(5, lookup("SELECT … FROM tickets JOIN tags ON tags.ticket_id = tickets.id", 540).scanning("tags").taking(5)),
			runs(5, lookup("SELECT (SELECT count(*) FROM tags WHERE ticket_id = tickets.id) FROM tickets", 3141).taking(3)),
		},
		"a rewrite of an unknown cost": {runs(1, unpriced), runs(1, countAll)},
	} {
		if f := judgeChange(change[0], change[1]); f.Fault != nil {
			t.Errorf("%s: got %+v", name, f.Fault)
		}
	}
}

func TestOnlyANewIndexThatCostsLittleTimeExcusesMoreBlocks(t *testing.T) {
	t.Parallel()
	const deepPage = "SELECT * FROM tickets LIMIT ? OFFSET ?"
	base := runs(5, lookup(deepPage, 5).taking(0.1))
	if judgeChange(base, runs(5, lookup(deepPage, 900).taking(40)).with("code")).Fault == nil {
		t.Error("a new index excused a statement that takes 400 times as long")
	}
	small, large := passes(base, runs(5, lookup(deepPage, 900).taking(4)))
	tickets := large.Head.Catalog.Tables[0]
	tickets.Columns = append(tickets.Columns, &data.Column{Name: "colour"})
	if Judge(listTickets, small, large, strings.Clone).Findings[0].Fault == nil {
		t.Error("a new column excused the blocks")
	}
}

func TestAnEndpointIsMeasuredOnTheTableThatItIsAbout(t *testing.T) {
	t.Parallel()
	small, large := runs(100, oneUser, onePage).tallies()
	judge := func(tally Tally) Finding {
		return Judge(listTickets, Pass{}, Pass{Base: tally, Head: tally}, strings.Clone).Findings[0]
	}
	if f := judge(large); f.MeasuredOn != "50,000 tickets" || f.NearlyEmpty || !slices.Equal(f.Tables, []string{"tickets", "users"}) {
		t.Errorf("filled: %+v", f)
	}
	if f := judge(small); f.MeasuredOn != "10 tickets" || !f.NearlyEmpty {
		t.Errorf("beside a full table of users: %+v", f)
	}
	small.Kind, small.Queried = data.SQLite, false
	if f := judge(small); f.Counted || !f.NearlyEmpty {
		t.Errorf("with no hook: %+v", f)
	}
}

func TestWithNoHookTheReplyShowsAListWithNoLimit(t *testing.T) {
	t.Parallel()
	for items, want := range map[float64]bool{20: false, 100: false, 400: true} {
		var small, large Pass
		small.Base, large.Base = runs(20).tallies()
		small.Head, large.Head = runs(items).tallies()
		large.Head.Kind, large.Head.Queried = data.SQLite, false
		if f := Judge(listTickets, small, large, strings.Clone).Findings[0]; f.Counted || (f.Fault != nil && f.Fault.Kind == UnboundedList) != want {
			t.Errorf("%v items: got %+v", items, f)
		}
	}
}

func TestWhatWasNotCountedIsSaid(t *testing.T) {
	t.Parallel()
	small, large := passes(runs(100, onePage), runs(100, onePage, oneUser))
	clear(large.Head.Work)
	if f := Judge(listTickets, small, large, strings.Clone).Findings[0]; !f.Missed || !f.Differs || f.Counted {
		t.Errorf("counted on a few rows only: got %+v", f)
	}
	small, large = passes(runs(100, onePage), runs(100, onePage))
	small.Base.Err = ErrNoStatements
	if result := Judge(listTickets, small, large, strings.Clone); result.Problem == "" {
		t.Error("with no first count nothing can be seen to grow, and that is no problem")
	}
}

func TestARequestThatTimedOutStillShowsAQueryPerRow(t *testing.T) {
	t.Parallel()
	judge := func(head version) Finding {
		small, large := passes(runs(100, onePage), head)
		large.Head.Work[0] = Work{Usage: large.Head.Work[0].Usage, Unfinished: true}
		return Judge(listTickets, small, large, strings.Clone).Findings[0]
	}
	if f := judge(runs(100, onePage, tagsOfOne)); f.Fault == nil || f.Fault.Clause != "runs 1 query on base; 101 on head before the request timed out" {
		t.Errorf("got %+v", f.Fault)
	}
	if f := judge(runs(220, allMine)); f.Fault != nil || !f.Missed {
		t.Errorf("with no reply, too many rows have no known cause: got %+v", f)
	}
}

func TestLostIndexes(t *testing.T) {
	t.Parallel()
	base := table("tickets", 0, "owner", "code", "created_at,id", "ticket_id")
	head := table("tickets", 0, "owner,id", "code", "id,created_at")
	head.Indexes[2].Name, head.Columns = "renamed", head.Columns[:4]
	before, after := data.Catalog{Tables: []*data.Table{base, table("gone", 0, "code"), table("same", 0)}}, data.Catalog{Tables: []*data.Table{head, table("same", 9)}}
	if got := fmt.Sprint(lostIndexes(before, after), changedTables(before, after)); got != "[tickets (created_at, id)] [gone tickets]" {
		t.Errorf("got %s", got)
	}
}

func TestAMigrationReachesTheEndpointsThatUseItsTables(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]bool{onePage.sql: true, oneUser.sql: false} {
		if f := judgeChange(runs(1, lookup(sql, 4)), runs(1, lookup(sql, 4)).with("code")); f.Differs != want {
			t.Errorf("%s: got %+v", sql, f)
		}
	}
}

func TestLongestArray(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]float64{`{"a":1,"b":2,"c":3,"items":[{"tags":[1]},{}]}`: 2, `[[],[],[1,2`: 3, `<html>`: 0, `]`: 0, `1 2`: 0} {
		if got := longestArray(body); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}

func TestOnlyAFewCheapQueriesThatDoNotGrowAreExtra(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		added ran
		want  int
	}{
		"a lookup":                   {oneUser, 1},
		"three lookups":              {costs(oneUser.sql, [3]float64{3, 3, 3}, [3]float64{3, 3, 12}), 3},
		"five lookups":               {costs(oneUser.sql, [3]float64{5, 5, 5}, [3]float64{5, 5, 20}), 0},
		"more lookups on more data":  {costs(oneUser.sql, [3]float64{1, 1, 1}, [3]float64{3, 3, 12}), 0},
		"a query that reads a table": {lookup(oneUser.sql, 200), 0},
	} {
		if got := judgeChange(runs(100, onePage), runs(100, onePage, c.added)).ExtraQueries; got != c.want {
			t.Errorf("%s: %d extra queries, want %d", name, got, c.want)
		}
	}
}
