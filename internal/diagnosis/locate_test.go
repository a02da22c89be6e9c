package diagnosis

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/report"
)

// changeOf reads files in which + and - start the added and the removed lines.
func changeOf(files map[string]string, reach map[string][]trace.Span) Change {
	base, head := fstest.MapFS{}, fstest.MapFS{}
	diff := Diff{Base: base, Head: head, Reach: reach, Paths: slices.Sorted(maps.Keys(files)), Redact: strings.NewReplacer("hush", "[redacted]").Replace}
	extend := func(ranges []git.LineRange, number int) []git.LineRange {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last == number-1 {
			ranges[last].Last = number
			return ranges
		}
		return append(ranges, git.LineRange{First: number, Last: number})
	}
	for _, name := range diff.Paths {
		change := git.Change{OldPath: name, NewPath: name}
		var before, after []string
		for text := range strings.Lines(files[name]) {
			switch text[0] {
			case '+':
				after = append(after, text[1:])
				change.Added = extend(change.Added, len(after))
			case '-':
				before = append(before, text[1:])
				change.Removed = extend(change.Removed, len(before))
			default:
				before, after = append(before, text), append(after, text)
			}
		}
		base[name], head[name] = &fstest.MapFile{Data: []byte(strings.Join(before, ""))}, &fstest.MapFile{Data: []byte(strings.Join(after, ""))}
		diff.Changes = append(diff.Changes, change)
	}
	return ReadChange(diff)
}

func TestTheCausePointsToTheLine(t *testing.T) {
	failing := func(effects ...effect) Facts { return factsOf(report.Errors, append(effects, answers(500, ""))...) }
	for name, c := range map[string]struct {
		facts Facts
		files map[string]string
		reach map[string][]trace.Span
		want  string
	}{
		"that the endpoint reaches": {
			facts: factsOf(report.Latency, waits), files: map[string]string{"a.go": sleep, "b.go": plain},
			reach: map[string][]trace.Span{"GET /other": {{File: "a.go", First: 1, Last: 3}}, orders: {{File: "b.go", First: 1, Last: 3}}}, want: "b.go:2",
		},
		"not a test, a comment or a document": {
			facts: factsOf(report.Latency, waits), want: "z.go:3",
			files: map[string]string{"a_test.go": sleep, "README.md": sleep, "z.go": "func f() {\n+\t// time.Sleep(1)\n+\task()\n}\n"},
		},
		"not the inside of a long comment": {
			facts: factsOf(report.Latency, waits), want: "z.py:6",
			files: map[string]string{
				"a.go": "/*\n+Never call time.Sleep(1) here.\n*/\n", "z.py": "def f():\n    \"\"\"Asks.\n\n+    It may sleep(1).\n    \"\"\"\n+    ask()\n",
			},
		},
		"of the statement": {
			facts: factsOf(report.Latency, waits, counted(probe.Statement{Calls: pair(1, 1), MS: pair(0.1, 9)})), want: "b.go:2",
			files: map[string]string{"a.go": "+q = `SELECT total FROM orders`\n", "b.go": "x\r\n+q = `SELECT name FROM items WHERE id = $1`\r\n"},
		},
		"of the message": {
			facts: failing(logLines("saving 7: the stock is gone")), want: "b.go:1",
			files: map[string]string{"a.go": "+return errors.New(\"something else\")\n", "b.go": "+report(\"saving %d: the stock is gone\", id)\n"},
		},
		"of the last words before a death": {
			facts: factsOf(report.Crash, dies, logLines("the journal is full"), func(s *scene) { s.seen.Lines[0].Alarming = false }), want: "a.go:3",
			files: map[string]string{"a.go": "func f() {\n+\tif id > 500 {\n+\t\tlog.Fatal(\"the journal is full\")\n+\t}\n}\n"},
		},
		"of a Java frame": {
			facts: failing(logLines("NullPointerException", logs.Frame{File: "shop/Util.java", Line: 1}, logs.Frame{File: "shop/Store.java", Line: 3})),
			files: map[string]string{"src/main/java/shop/Api.java": "+throw x;\n", "src/main/java/shop/Store.java": "+a();\nb();\n+c();\n", "src/main/java/shop/Util.java": "u();\n"},
			want:  "src/main/java/shop/Store.java:3",
		},
		"of a Go frame under its module's name": {
			facts: failing(logLines("panic", logs.Frame{File: "example.com/shop/store/db.go", Line: 2})),
			files: map[string]string{"a.go": plain, "store/db.go": plain}, want: "store/db.go:2",
		},
		"of the migration that drops the index": {
			facts: factsOf(report.Scaling, scales(lostIndex)), want: "migrations/7.sql:2",
			files: map[string]string{"api.py": perRowQuery, "migrations/7.sql": "+DROP INDEX orders_by_day;\n+DROP INDEX items_by_sku;\n"},
			reach: map[string][]trace.Span{orders: {{File: "api.py", First: 1, Last: 3}}},
		},
		"that calls for the statement's table in a loop": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.NPlusOne})), want: "b.go:3",
			files: map[string]string{"a.go": plain, "b.go": "for _, o := range orders {\n+\ttotal += o.Price\n+\to.Name = s.loadItem(o)\n}\n"},
		},
		"that calls for the table, not one that handles its rows": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.SlowQuery})), want: "b.go:2",
			files: map[string]string{"a.go": plain, "b.go": "func f() {\n-\tif all == nil {\n-\t\tout.Items = wrap([]Item{})\n-\t}\n+\tall := s.ListItems(id)\n+\tout.Items = all\n}\n"},
		},
		"of an ORM's query, by the names that are new in the statement": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.SlowQuery, NewNames: "count tag_count tag_string"})), want: "q.py:3",
			files: map[string]string{
				"m.py": "class Mark:\n+    tag_count = 0\n+    tag_string = str()\n",
				"q.py": "def all():\n+    return Mark.all \\\n+        .annotate(tag_count=Count('tags'),\n+                  tag_string=Concat('tags__name'))\n",
			},
		},
		"for the database that was used": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.UnboundedList})), want: "db/sqlite/items.go:2 (deleted)",
			files: map[string]string{"db/mysql/items.go": "q := all\n-q += limit\n", "db/sqlite/items.go": "q := all\n-q += limit\n"},
		},
		"that was deleted, by its number on base": {
			facts: factsOf(report.Scaling, scales(lostIndex)), want: "models.py:2 (deleted)",
			files: map[string]string{"models.py": "sku = Column()\n-Index('items_by_sku', sku)\n\n\n\nclass Order:\n"},
		},
	} {
		got := Diagnose(c.facts, changeOf(c.files, c.reach), &Ledger{})
		if places := got.Diagnosis.Locations; len(places) == 0 || plainPlace(places[0]) != c.want {
			t.Errorf("%s: got %v, want %s (%s)", name, places, c.want, got.Cause)
		}
	}
}

func TestADeletedLineIsMarkedAndKnowsTheCodeBesideIt(t *testing.T) {
	const dropped = "-CREATE INDEX items_by_sku ON items (sku);\n"
	for migration, want := range map[string]report.Location{
		dropped: {File: "7.sql", Line: 1, Deleted: true},
		"+-- one\n+-- two\nBEGIN;\n" + dropped + "\n\n-- three\n": {File: "7.sql", Line: 2, Deleted: true, Near: &report.Location{File: "7.sql", Line: 3}},
	} {
		change := changeOf(files{"api.go": plain, "7.sql": migration}, map[string][]trace.Span{orders: {{File: "api.go", First: 1, Last: 3}}})
		got := Diagnose(factsOf(report.Scaling, scales(lostIndex)), change, &Ledger{})
		if !reflect.DeepEqual(got.Diagnosis.Locations, []report.Location{want}) || !strings.Contains(got.Cause, ", from "+place(want)+" (deleted)") {
			t.Errorf("got %+v and %q", got.Diagnosis.Locations, got.Cause)
		}
	}
}

func TestACauseInTheDatabaseCitesNoUnrelatedLine(t *testing.T) {
	change := changeOf(files{"api.go": plain, "auth.go": sleep}, map[string][]trace.Span{orders: {{File: "api.go", First: 1, Last: 3}}})
	if got := Diagnose(factsOf(report.Scaling, scales(lostIndex)), change, &Ledger{}); got.Diagnosis.Locations != nil || strings.Contains(got.Cause, ", from ") {
		t.Errorf("got %v and %q", got.Diagnosis.Locations, got.Cause)
	}
}

func TestAQuotedLineIsRedactedAndStaysText(t *testing.T) {
	ledger := &Ledger{}
	got := Diagnose(factsOf(report.Latency, waits), changeOf(map[string]string{"@all: <b>.js": "+await fetch(`http://x/?key=hush`);\n"}, nil), ledger)
	last := ledger.Findings[slices.IndexFunc(ledger.Findings, func(f report.Finding) bool { return f.Source == fromDiff })]
	if !strings.HasSuffix(last.Text, "`await fetch('http://x/?key=[redacted]');`") || !strings.Contains(got.Cause, "from `@all: <b>.js:1`") {
		t.Errorf("got %q and %q", last.Text, got.Cause)
	}
}

func TestAQueryInALoop(t *testing.T) {
	for code, want := range map[string]bool{
		"for o in orders:\n+    names.append(store.label_of(o))\n":              false,
		"+names = [db.execute(find, o) for o in orders]\n":                      true,
		"names = [\n+    db.execute(find, o)\n    for o in orders\n]\n":         true,
		"+names = [row[0] for row in db.execute(find)]\n":                       false,
		"+for row in db.execute(find):\n    pass\n":                             false,
		"+orders = Order.objects.filter(open=True)\n":                           false,
		"+db.execute('SELECT n FROM t FOR UPDATE')\n":                           false,
		"+const all = await Promise.all(ids.map((id) => Item.findByPk(id)));\n": true,
		"+const ids = db.prepare(find).all().map((row) => row.id);\n":           false,
		"+for (Order o : orders) names.add(itemRepository.findById(o.id));\n":   true,
		"for range 3 {\n+\tkey := r.URL.Query().Get(name)\n}\n":                 false,
		"-orders = orders.prefetch_related('items')\n":                          true,
	} {
		lines := changeOf(map[string]string{"api/views.py": code}, nil).lines
		if got := len(queryInLoop.among(lines)) > 0; got != want {
			t.Errorf("%q: got %v", code, got)
		}
	}
}
