package replies

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

func ok(body string) rounds.Reply { return rounds.Reply{Status: 200, Body: body} }

func list(count int, row string) string {
	return "[" + strings.TrimSuffix(strings.Repeat(row+",", count), ",") + "]"
}

func TestLoss(t *testing.T) {
	t.Parallel()
	const row = `{"id":1,"title":"a"}`
	long := list(1000, row)
	cut := rounds.Reply{Status: 200, Body: long[:5003], Dropped: len(long) - 5003}
	file := func(size int) rounds.Reply {
		return rounds.Reply{Status: 200, ContentType: "application/pdf", Unread: true, Dropped: size}
	}
	table := func(rows int) rounds.Reply {
		return ok("<html><h1>Books</h1><table>" + strings.Repeat("<tr><td>a book", rows))
	}
	for name, c := range map[string]struct {
		base, head rounds.Reply
		want       loss
	}{
		"no rows on either side, in a new envelope": {ok(`{"items":[],"total":0}`), ok("[]"), noLoss},
		"a null for a list":                         {ok(`{"books":` + list(5, row) + `,"shelf":"a"}`), ok(`{"books":null,"shelf":"a"}`), emptied},
		"a side list is dropped":                    {ok(`{"id":1,"a":1,"b":1,"tags":["x"]}`), ok(`{"id":1,"a":1,"b":1,"tags":[]}`), smaller},
		"rows are grouped":                          {ok(list(20, row)), ok(list(2, list(10, row))), noLoss},
		"rows by id":                                {ok(`{"11":` + row + `,"12":` + row + `,"13":` + row + `}`), ok("{}"), emptied},
		"a long text is dropped":                    {ok(`{"id":1,"text":"` + strings.Repeat("a", 5000) + `"}`), ok(`{"id":1,"text":""}`), shrunk},
		"a count changes":                           {ok(`{"waiting":7}`), ok(`{"waiting":0}`), noLoss},
		"broken JSON":                               {ok(list(5, row)), ok(list(5, row)[:30]), retyped},
		"one side was cut":                          {ok(long), cut, noLoss},
		"the other side was cut":                    {cut, ok(list(100, row)), shrunk},
		"an unread file is emptied":                 {file(1 << 30), ok(""), emptied},
		"an unread file shrinks":                    {file(1 << 30), file(1 << 20), shrunk},
		"a file's size is not stated":               {file(1 << 30), file(0), noLoss},
		"a page loses its rows":                     {table(20), table(0), shrunk},
		"lines of text":                             {ok("id,title\n" + strings.Repeat("1,a\n", 20)), ok("id,title\n"), shrunk},
		"XML":                                       {ok(`<books>` + strings.Repeat(`<book id="1"/>`, 9) + `</books>`), ok("<books/>"), emptied},
		"an error with more to it":                  {ok(`{"id":1,"name":"a"}`), ok(`{"error":"no","retry":true}`), replaced},
		"no longer ok":                              {ok(`{"ok":true}`), ok(`{"ok":false}`), replaced},
		"an error beside all the rest":              {ok(`{"id":1,"name":"a"}`), ok(`{"id":1,"name":"a","error":"no avatar"}`), noLoss},
		"a short list that was not read":            {rounds.Reply{Status: 200, ContentType: "application/json", Unread: true, Dropped: 2}, ok("[]"), noLoss},
		"base only fails":                           {ok(`{"error":"no"}`), ok("[]"), noLoss},
	} {
		if got := lossOf(digestOf(c.base), digestOf(c.head), false); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

// render makes a reply of a given layout, with new values, names and order each time.
type render func(*rand.Rand) string

// layouts draws replies whose lists have a fixed length or, if loose, any length and missing values.
func layouts(t *rapid.T, depth int, loose bool) render {
	shape := rapid.IntRange(0, min(depth*2+1, 5)).Draw(t, "shape")
	if depth == 3 {
		shape = 2 + shape%4
	}
	switch shape {
	case 0:
		return func(r *rand.Rand) string { return fmt.Sprint(r.IntN(1 << r.IntN(30))) }
	case 1:
		return func(r *rand.Rand) string {
			if loose && r.IntN(2) == 0 {
				return "null"
			}
			return fmt.Sprintf(`"%x"`, r.Uint64())
		}
	case 2, 3:
		item, length := layouts(t, depth-1, loose), rapid.IntRange(0, 8).Draw(t, "length")
		return func(r *rand.Rand) string {
			items := make([]string, length)
			if loose {
				items = items[:r.IntN(length+1)]
			}
			for i := range items {
				items[i] = item(r)
			}
			return "[" + strings.Join(items, ",") + "]"
		}
	default:
		var fields []render
		for range rapid.IntRange(0, 4).Draw(t, "fields") {
			fields = append(fields, layouts(t, depth-1, loose))
		}
		return func(r *rand.Rand) string {
			var items []string
			for _, i := range r.Perm(len(fields)) {
				items = append(items, fmt.Sprintf(`"f%x":%s`, r.Uint32(), fields[i](r)))
			}
			return "{" + strings.Join(items, ",") + "}"
		}
	}
}

func TestValuesNamesAndOrderAreNoLoss(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		reply, random := layouts(t, 3, false), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		base, head := reply(random), reply(random)
		if got := lossOf(digestOf(ok(base)), digestOf(ok(head)), false); got != noLoss {
			t.Fatalf("loss %d from %s to %s", got, base, head)
		}
	})
}

// The layouts are drawn from fixed seeds, since chance alone does convince once in a long while.
func TestSidesThatVaryAlikeAreNeverBlamed(t *testing.T) {
	t.Parallel()
	for seed := range 100 {
		reply := rapid.Custom(func(t *rapid.T) render { return layouts(t, 3, true) }).Example(seed)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		w := &watch{redactor: redact.New()}
		w.Method = "GET"
		for pair := range 100 {
			w.compare([]rounds.Reply{ok(reply(random))}, []rounds.Reply{ok(reply(random))}, pair >= firstRequests)
		}
		row := report.Endpoint{Verdict: report.Pass}
		if (&Comparison{watches: map[int]*watch{0: w}}).Amend(0, &row); row.Verdict != report.Pass {
			t.Errorf("seed %d: %s, of %+v", seed, row.Finding, w.evidence)
		}
	}
}

func TestOneRowThatDiffersIsNotCountedManyTimes(t *testing.T) {
	t.Parallel()
	var e evidence
	for serial := range 2500 {
		if row := uint64(serial % 25); row == 7 {
			e.add(row, emptied)
		} else {
			e.add(row, noLoss)
		}
	}
	if e.convincing() || e.inDoubt() {
		t.Errorf("got %+v", e)
	}
}

func FuzzDigest(f *testing.F) {
	for _, body := range []string{"", "null", `{"a":[{"b":1}]}`, `{"a":[{"b":"cut`, `{"error":{}}`, "<p>a<script>b", "\xff\x00", strings.Repeat("[", 5000)} {
		f.Add(body, "application/json", uint16(0))
		f.Add(body, "", uint16(100))
	}
	f.Fuzz(func(t *testing.T, body, contentType string, dropped uint16) {
		d := digestOf(rounds.Reply{Status: 200, Body: body, ContentType: contentType, Dropped: int(dropped)})
		if got := lossOf(d, d, false); got != noLoss {
			t.Errorf("%q falls short of itself by %d", body, got)
		}
	})
}
