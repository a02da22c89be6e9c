package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
	"github.com/loadgate/loadgate/internal/diagnosis/profile/profiletest"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/report"
)

type (
	stacks = profiletest.Stacks
	files  = map[string]string
)

func citedIn(c *Conclusion) string {
	var places []string
	for _, l := range c.Diagnosis.Locations {
		places = append(places, plainPlace(l))
	}
	return strings.Join(places, " ")
}

// alike has three functions that were changed in the same way, below lines that shift them all.
const alike = `+import decimal
+
def tax(x):
+    x = normal(x, 1)
    return x
def price(x):
-    x = lookup(x)
+    x = normal(lookup(x), 2)
    return x
def label(x):
+    x = normal(x, 3)
    return x
def show(x):
    a = tax(x)
    b = price(x)
    return label(a + b)
`

// ranked has a constant that sets the work of unchanged code, in a handler with a harmless change.
const ranked = `-ROUNDS = 100
+ROUNDS = 900
def rank(items):
    for _ in range(ROUNDS):
        mix(items)
def show(items):
-    best = rank(items)
+    best = rank(items) or []
    return best
`

// inlined has an edited handler that calls a new function.
var inlined = files{
	"a.js": "-app.get('/orders', (req, res) => {\n+app.get('/orders', async (req, res) => {\n+  label(res);\n+  remember(req);\n  send();\n});\n",
	"b.js": "+function remember(req) {\n+  const key = req.url.trim();\n+  history.push(copy(key));\n+}\n",
}

func TestTheProfilesNameTheChangedLine(t *testing.T) {
	t.Parallel()
	computes := factsOf(report.Latency, takes(15, 60), cpu(9))
	for name, c := range map[string]struct {
		facts        Facts
		sampleType   string
		files        files
		base, head   stacks
		cited, cause string
	}{
		"the costly one of three changed alike, whose time is in a library": {
			facts: computes, files: files{"shop/tax.py": alike},
			base:  stacks{"shop/tax.py:10:show > shop/tax.py:4:price > <lib>/db.py:1:lookup": 0.4, "shop/tax.py:11:show": 3},
			head:  stacks{"shop/tax.py:14:show > shop/tax.py:7:price > <lib>/re.py:1:normal": 18, "shop/tax.py:13:show > shop/tax.py:4:tax": 1.5, "shop/tax.py:15:show": 3},
			cited: "shop/tax.py:7", cause: "^`price()` at shop/tax.py:7 takes 18.0 ms a request on head and 0.40 ms on base: 92% of the slowdown. The added time is spent computing.$",
		},
		"each of two that share the slowdown": {
			facts: computes, files: files{"a.py": alike}, base: stacks{"a.py:11:show": 3},
			head:  stacks{"a.py:13:show > a.py:4:tax": 4, "a.py:15:show > a.py:10:label": 6, "a.py:15:show": 3},
			cited: "a.py:10 a.py:4", cause: "60% of the slowdown",
		},
		"the longer of two sleeps": {
			facts: factsOf(report.Latency, waits), sampleType: profile.Wait,
			files: files{"a.go": "func show() {\n+\ttime.Sleep(short)\n\task()\n+\ttime.Sleep(long)\n}\n"},
			base:  stacks{"a.go:2:main.show": 5}, head: stacks{"a.go:2:main.show": 1, "a.go:3:main.show": 5, "a.go:4:main.show": 9},
			cited: "a.go:4", cause: "spent waiting",
		},
		"work that the clocks took for a queue": {
			facts: factsOf(report.Latency, queues), files: files{"a.py": alike},
			base: stacks{"a.py:11:show": 1}, head: stacks{"a.py:13:show > a.py:4:tax": 5, "a.py:15:show": 1}, cited: "a.py:4", cause: "spent computing.$",
		},
		"work that waited for a core": {
			facts: computes, sampleType: profile.Wait, files: files{"a.py": alike},
			base: stacks{"a.py:11:show": 1}, head: stacks{"a.py:13:show > a.py:4:tax": 5, "a.py:15:show": 1}, cited: "a.py:4", cause: "spent computing.$",
		},
		"the line inside a new helper": {
			facts: computes, files: files{"a.js": "+function sign(x) {\n+  const key = load();\n+  return scrypt(x, key);\n+}\napp.get('/orders', (req) => {\n+  sign(req);\n  send();\n});\n"},
			base: stacks{"a.js:2:": 1}, head: stacks{"a.js:6: > a.js:3:sign > <lib>/crypto:1:scrypt": 9, "a.js:7:": 1},
			cited: "a.js:3", cause: "^`sign()` at a.js:3 takes 9.0 ms a request on head and none on base",
		},
		"the caller of several new helpers first": {
			facts: computes, files: files{"a.py": "+def one():\n+    x()\n+def two():\n+    y()\ndef show():\n+    one(two())\n    send()\n"},
			base: stacks{"a.py:2:show": 1}, head: stacks{"a.py:6:show > a.py:2:one": 5, "a.py:6:show > a.py:4:two": 5, "a.py:7:show": 1},
			cited: "a.py:6 a.py:2 a.py:4",
		},
		"not costly code that was only moved and rewritten": {
			facts: computes, files: files{"a.py": "+def render(rows):\n+    return page.fill(rows)\ndef show(found):\n-    out = Template(source).fill(found)\n+    out = render(found)\n    return out\ndef audit():\n+    digest()\n    pass\n"},
			base:  stacks{"a.py:2:show > <lib>/t.py:1:fill": 20},
			head:  stacks{"a.py:4:show > a.py:2:render > <lib>/t.py:1:fill": 20, "a.py:7:audit": 8},
			cited: "a.py:7",
		},
		"not a new wrapper that only passes the request on": {
			facts: computes, files: files{"w.py": "+def timed(call):\n+    return call()\n", "a.py": "def show():\n    work()\ndef audit():\n+    digest()\n    pass\n"},
			base:  stacks{"a.py:2:show": 20},
			head:  stacks{"w.py:2:timed > a.py:2:show": 20, "a.py:4:audit": 8},
			cited: "a.py:4",
		},
		"a constant, not the changed line that leads to its loop": {
			facts: computes, files: files{"a.py": ranked},
			base: stacks{"a.py:6:show > a.py:4:rank": 0.2}, head: stacks{"a.py:6:show > a.py:4:rank": 9},
			cited: "a.py:1", cause: "^`rank()` at a.py:4 takes 9.0 ms a request on head and 0.20 ms on base: 100% of the slowdown, from the change at a.py:1.",
		},
		"the new caller of older code that was touched too": {
			facts: computes, files: files{"a.py": "def slug(x):\n-    return clean(x.lower())\n+    return clean(x.casefold())\ndef show(all):\n+    same = [slug(x) for x in all]\n    return slug(all[0])\n"},
			base: stacks{"a.py:4:show > a.py:2:slug": 0.3}, head: stacks{"a.py:4:show > a.py:2:slug": 9, "a.py:5:show > a.py:2:slug": 0.3}, cited: "a.py:4",
		},
		"an argument on another line of the statement": {
			facts: computes, files: files{"a.py": "+TITLE = 1\ndef show(x):\n+    note(x)\n    return derive(\n        x,\n-        rounds=10,\n+        rounds=900,\n    )\n"},
			base: stacks{"a.py:2:show": 1}, head: stacks{"a.py:4:show": 9}, cited: "a.py:6",
		},
		"a setting in another file": {
			facts: computes, files: files{"app.yml": "-hash_rounds: 4\n+hash_rounds: 12\nname: x\n-title: a\n+title: b\n", "a.js": "function show(x) {\n  return hash(x, config.hashRounds);\n}\n"},
			base: stacks{"a.js:2:show": 1}, head: stacks{"a.js:2:show": 9}, cited: "app.yml:1",
		},
		"a cache that was removed": {
			facts: computes, files: files{"a.py": "-@lru_cache\ndef rates():\n    return parse(FILE)\ndef other():\n+    note()\n    pass\n"},
			base: stacks{"a.py:5:other": 1}, head: stacks{"a.py:2:rates": 9, "a.py:5:other": 1}, cited: "a.py:1 (deleted)",
		},
		"the constant that sizes a pool": {
			facts: factsOf(report.Latency, takes(4.8, 18)), sampleType: profile.Wait,
			files: files{"a.go": "const (\n-\tpoolSize   = 32\n+\tpoolSize   = 3\n)\nvar pool = make(chan int, poolSize)\nfunc query() {\n\tpool <- 1\n}\n", "b.go": plain},
			base:  stacks{"a.go:6:main.query": 0.1}, head: stacks{"a.go:6:main.query": 13}, cited: "a.go:2", cause: "A pool is probably exhausted",
		},
		"no line for unchanged code that no edit is tied to": {
			facts: computes, files: files{"a.py": "def show():\n    render()\n", "b.py": "def f():\n+    sorted(x)\n    pass\ndef g():\n+    y()\n    pass\n"},
			base: stacks{"a.py:2:show": 1}, head: stacks{"a.py:2:show": 9}, cause: "^`show()` at a.py:2 takes 9.0 ms",
		},
		"not a renamed variable, when a library was upgraded": {
			facts: computes, files: files{"poetry.lock": "-1\n+2\n", "a.py": "def show():\n-    out = render()\n-    return out\n+    page = render()\n+    return page\n"},
			base: stacks{"a.py:2:show > <lib>/t.py:1:render": 1}, head: stacks{"a.py:2:show > <lib>/t.py:1:render": 9},
		},
		"not a new sleep that never ran": {
			facts: factsOf(report.Latency, waits), sampleType: profile.Wait,
			files: files{"go.sum": "-1\n+2\n", "a.go": "func list() {\n\task()\n}\n", "b.go": sleep, "c.go": plain},
			base:  stacks{"a.go:2:list > <lib>/c.go:1:get": 1}, head: stacks{"a.go:2:list > <lib>/c.go:1:get": 11},
		},
		"the lost limit, not what handles the rows": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.UnboundedList, Clause: "fetches more rows", Statement: "SELECT name FROM items"})),
			files: files{"a.py": "def show():\n-    rows = run(\"SELECT name FROM items LIMIT 50\")\n+    rows = run(\"SELECT name FROM items\")\n    return rows\n", "b.py": "def dress(row):\n+    label(row)\n    pass\n"},
			base:  stacks{}, head: stacks{"b.py:2:dress": 9}, cited: "a.py:2",
		},
		"a share of all the added CPU, of which the profile saw part": {
			facts: computes, files: files{"a.py": alike}, base: stacks{}, head: stacks{"a.py:13:show > a.py:4:tax": 2.2}, cited: "a.py:4", cause: "25% of the slowdown",
		},
		"nothing from a few samples": {
			facts: factsOf(report.Latency, takes(5.2, 5.3), cpu(0.35)), files: files{"a.py": alike},
			base: stacks{"a.py:11:show": 0.2}, head: stacks{"a.py:15:show": 0.2, "a.py:13:show > a.py:4:tax": 0.06}, cause: "^Head uses 0.35 ms of CPU",
		},
		"nothing that explains little of the slowdown": {
			facts: factsOf(report.Latency, takes(300, 305)), files: files{"a.py": alike},
			base: stacks{"a.py:11:show": 3}, head: stacks{"a.py:15:show": 3, "a.py:13:show > a.py:4:tax": 1}, cause: "^Head spends 295 ms longer",
		},
		"a leak, by what is still in use": {
			facts: factsOf(report.Memory), sampleType: profile.Retained, files: files{"a.py": alike},
			base: stacks{}, head: stacks{"a.py:15:show > a.py:10:label": 32, "a.py:13:show > a.py:4:tax": 0.2},
			cited: "a.py:10", cause: "^`label()` at a.py:10 allocates memory that head never frees: 99% of the leak.$",
		},
		"the line that keeps what unchanged code allocates": {
			facts: factsOf(report.Memory), sampleType: profile.Retained,
			files: files{"a.js": "function show() {\n+  count++;\n  const body = build();\n+  seen.push(body);\n}\n", "b.js": "function f() {\n+  list.push(1);\n}\n"},
			base:  stacks{}, head: stacks{"a.js:3:show": 32}, cited: "a.js:4",
		},
		"the line that keeps what an edited line allocates": {
			facts: factsOf(report.Memory), sampleType: profile.Retained,
			files: files{"a.js": "function build() {\n-  return render(all);\n+  return render(all, 1);\n}\nfunction show() {\n  const body = build();\n+  seen.push(body);\n}\n"},
			base:  stacks{}, head: stacks{"a.js:5:show > a.js:2:build": 32}, cited: "a.js:6",
		},
		"a leak outside the heap, by its handles": {
			facts: factsOf(report.Memory, func(s *scene) { s.row.Leak = 1 << 20 }), sampleType: profile.Retained,
			files: files{"a.js": "function show() {\n+  seen.push(Buffer.alloc(size));\n}\n", "b.js": "function f() {\n+  list.push(1);\n}\n"},
			base:  stacks{}, head: stacks{"a.js:~1:show": 0.5}, cited: "a.js:2", cause: "never frees, from the change at a.js:2.",
		},
		"a line of an inlined function, when the profiler knows only its caller": {
			facts: factsOf(report.Memory), sampleType: profile.Retained, files: inlined,
			base: stacks{}, head: stacks{"a.js:~1:": 32}, cited: "b.js:3", cause: "^The function at a.js:1 allocates",
		},
		"no line of several in a function that is all the profiler knows": {
			facts: computes, files: inlined, base: stacks{"a.js:~1:": 1}, head: stacks{"a.js:~1:": 9}, cause: "^The function at a.js:1 takes 9.0 ms",
		},
		"the line behind an ORM's query": {
			facts: factsOf(report.Scaling, scales(counters.Fault{Kind: counters.NPlusOne, Clause: "runs more queries"})), sampleType: profile.Wait,
			files: files{"a.py": "def show(o):\n+    return o.extras\ndef items():\n+    for item in all_items: pass\n"},
			base:  stacks{}, head: stacks{"a.py:2:show > <lib>/orm.py:1:load": 9}, cited: "a.py:2", cause: "^A request runs more queries, from a.py:2.",
		},
		"the migration, not the query that misses its index": {
			facts: factsOf(report.Scaling, scales(lostIndex)), sampleType: profile.Wait,
			files: files{"a.py": "def show():\n-    find(a)\n+    find(a, b)\n", "7.sql": "+DROP INDEX items_by_sku;\n"},
			base:  stacks{"a.py:2:show": 1}, head: stacks{"a.py:2:show": 9}, cited: "7.sql:1",
		},
		"the twin for the database that the profile shows": {
			facts: factsOf(report.Latency, waits), sampleType: profile.Wait,
			files: files{"mysql/a.go": "func list() {\n-\tq += \" LIMIT ?\"\n\trun(q)\n}\n", "sqlite/a.go": "func list() {\n-\tq += \" LIMIT ?\"\n\trun(q)\n}\n"},
			base:  stacks{"sqlite/a.go:3:list": 1}, head: stacks{"sqlite/a.go:2:list": 11}, cited: "sqlite/a.go:2 (deleted)",
		},
	} {
		if c.sampleType == "" {
			c.sampleType = profile.CPU
		}
		c.facts.Profiles = profiletest.Capture(orders, c.sampleType, c.base, c.head)
		got := Diagnose(c.facts, changeOf(c.files, nil), &Ledger{})
		if citedIn(got) != c.cited || !strings.Contains("^"+got.Cause+"$", c.cause) {
			t.Errorf("%s: got %q, %q; want %q, %q", name, citedIn(got), got.Cause, c.cited, c.cause)
		}
	}
}

func TestCostsAreComparedPerRequest(t *testing.T) {
	t.Parallel()
	facts := factsOf(report.Latency, takes(15, 60), cpu(9))
	facts.Profiles = profiletest.Capture(orders, profile.CPU, stacks{"a.py:10:show > a.py:4:price": 10}, stacks{"a.py:14:show > a.py:7:price": 10})
	facts.Profiles.Base.Requests, facts.Profiles.Base.Latency = 10*profiletest.Requests, 1
	if got := Diagnose(facts, changeOf(files{"a.py": alike}, nil), &Ledger{}); !strings.Contains(got.Cause, "10.0 ms a request on head and 1.0 ms on base") {
		t.Error(got.Cause)
	}
}

func TestTheShareIsOfTheSlowdownThatTheClockSaw(t *testing.T) {
	t.Parallel()
	for latency, want := range map[float64]string{10: "20% of the slowdown", 40: "Head spends"} {
		facts := factsOf(report.Latency, waits)
		facts.Profiles = profiletest.Capture(orders, profile.Wait, stacks{}, stacks{"a.py:14:show > a.py:7:price": 2})
		facts.Profiles.Head.Latency = latency
		if got := Diagnose(facts, changeOf(files{"a.py": alike}, nil), &Ledger{}); !strings.Contains(got.Cause, want) {
			t.Errorf("%v ms: %s", latency, got.Cause)
		}
	}
}

func TestWithNoProfileALineIsNotGuessed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		facts Facts
		files files
		cause string
	}{
		"three changed alike":        {factsOf(report.Latency, takes(15, 60), cpu(9)), files{"a.py": alike}, "Head uses"},
		"two sleeps":                 {factsOf(report.Latency, waits), files{"a.go": sleep, "b.go": sleep}, "Head spends"},
		"two sleeps in one function": {factsOf(report.Latency, waits), files{"a.go": "func f() {\n+\ttime.Sleep(a)\n+\ttime.Sleep(b)\n}\n"}, "Head spends"},
		"one edit of several calls":  {factsOf(report.Latency, takes(15, 60), cpu(9)), files{"a.go": "func f() {\n+\tlabel(w)\n+\tcheck(r)\n}\n"}, "Head uses"},
		"a call of a new function":   {factsOf(report.Latency, takes(15, 60), cpu(9)), inlined, "Head uses"},
		"a sort among other edits": {
			factsOf(report.Latency, takes(15, 60), cpu(9)), files{"a.go": "func f() {\n+\tsort.Ints(x)\n}\n", "b.go": plain}, "Head uses",
		},
		"a query among other edits": {
			factsOf(report.Latency, takes(6, 15), deployed), files{"a.go": "func f() {\n+\tq.Where(x)\n}\n", "b.go": plain}, "The cause is unknown",
		},
		"twins for databases, none known to be used": {
			factsOf(report.Latency, takes(6, 15), deployed), files{"mysql/a.go": "q()\n-q += \" LIMIT ?\"\n", "sqlite/a.go": "q()\n-q += \" LIMIT ?\"\n"}, "The cause is unknown",
		},
	} {
		ledger := &Ledger{}
		got := Diagnose(c.facts, changeOf(c.files, nil), ledger)
		if citedIn(got) != "" || !strings.HasPrefix(got.Cause, c.cause) || slices.ContainsFunc(ledger.Findings, func(f report.Finding) bool { return f.Source == fromDiff }) {
			t.Errorf("%s: got %q, %q, %+v", name, citedIn(got), got.Cause, ledger.Findings)
		}
	}
}

// BenchmarkBlame has as many changed lines as are read, and a profile of 2,000 stacks.
func BenchmarkBlame(b *testing.B) {
	var source strings.Builder
	base, head := stacks{}, stacks{}
	for i := range 750 {
		fmt.Fprintf(&source, "def f%d(x):\n-    y = load(x, %[1]d)\n+    y = load(x, %[1]d, True)\n    return render(y)\n", i)
	}
	for i := range 2000 {
		stack := fmt.Sprintf("a.py:3:f0 > a.py:6:f1 > a.py:%d:f > <lib>/t.py:%d:fill", 3*(i%750)+3, i)
		base[stack], head[stack] = 0.01, 0.05
	}
	facts := factsOf(report.Latency, takes(15, 60), cpu(9))
	facts.Profiles = profiletest.Capture(orders, profile.CPU, base, head)
	for b.Loop() {
		Diagnose(facts, changeOf(files{"a.py": source.String()}, nil), &Ledger{})
	}
}
