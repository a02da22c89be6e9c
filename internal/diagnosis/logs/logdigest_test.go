package logs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// repeat writes the lines n times, with each @ as the count so far.
func repeat(n int, lines ...string) string {
	var log strings.Builder
	for i := range n {
		log.WriteString(strings.ReplaceAll(strings.Join(lines, "\n"), "@", fmt.Sprint(10+i%50)) + "\n")
	}
	return log.String()
}

const loaded = "GET /orders"

func digestOf(log string) *Digest {
	d := new(Digest)
	d.Add([]byte(log), Origin{Endpoint: loaded, At: time.Unix(1, 0), Weight: 1})
	return d
}

func TestCompare(t *testing.T) {
	access := `INFO:     127.0.0.1:5@ - "GET /orders HTTP/1.1" 200 OK`
	var unique strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&unique, "saved %c%c%c%c\n", 'a'+i%26, 'a'+i/26%26, 'a'+i/676%26, 'a'+i/17576)
	}
	for name, c := range map[string]struct {
		base, head string
		died       bool
		want       string
	}{
		"plain": {
			base: repeat(900, "2026/01/02 10:00:@ served order @"),
			head: repeat(979, "2026/01/02 10:00:@ served order @", "2026/01/02 10:00:@ database is locked"),
			want: "979 against 0: database is locked",
		},
		"json": {
			head: repeat(5, `{"time":"10:@","level":"ERROR","msg":"saving","err":{"message":"pool exhausted"},"id":"a@f-@"}`),
			want: "5 against 0: saving: pool exhausted",
		},
		"json whose other fields vary": {
			head: `{"level":50,"user":"ann","msg":"stock is gone"}` + "\n" + `{"level":50,"user":"bob","msg":"stock is gone"}` + "\n" + repeat(9, `{"level":30,"msg":"hello"}`),
			want: "2 against 0: stock is gone",
		},
		"json with a traceback in a field": {
			head: repeat(3, `{"message":"unhandled","exc_info":"Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 'sku'"}`),
			want: "3 against 0: unhandled: KeyError: 'sku'",
		},
		"logfmt, with CRLF": {
			head: repeat(7, `time=2026-01-02T10:00:@Z level=ERROR msg="saving the order" id=@ err="dial \"db\": refused"`+"\r"),
			want: `7 against 0: saving the order: dial "db": refused`,
		},
		"a word that takes many values": {
			head: "lookup failed for " + strings.Join(strings.Fields("ann bob cy di ed flo gus hal ivy"), "\nlookup failed for ") + "\n",
			want: "9 against 0: lookup failed for ivy",
		},
		"a word that takes fewer values on base": {
			base: repeat(5, "lookup failed for zoe"),
			head: "lookup failed for " + strings.Join(strings.Fields("ann bob cy di ed flo gus hal ivy"), "\nlookup failed for ") + "\n",
		},
		"a column's name is no error": {
			head: repeat(500, "SELECT failed_logins FROM users WHERE id = @") + repeat(4, "cannot reach the cache"),
			want: "4 against 0: cannot reach the cache",
		},
		"python traceback": {
			base: repeat(50, access),
			head: repeat(40, access, `INFO:     127.0.0.1:5@ - "POST /orders HTTP/1.1" 500 Internal Server Error`,
				"ERROR:    Exception in ASGI application", "Traceback (most recent call last):", `  File "app.py", line @, in save`,
				"    raise error", "sqlite3.OperationalError: no such column: total"),
			want: "40 against 0: sqlite3.OperationalError: no such column: total",
		},
		"an error on both sides is not new": {
			base: repeat(30, "error: upstream flaked"),
			head: repeat(34, "error: upstream flaked"),
		},
		"an error outranks chatter": {
			base: repeat(1, "write failed: disk full"),
			head: repeat(500, "cache miss @") + repeat(20, "write failed: disk full"),
			want: "20 against 1: write failed: disk full",
		},
		"last words": {
			head: repeat(50, "retry failed") + "fatal error: concurrent map writes\n\ngoroutine 7 [running]:\nmain.fail(0x1)\n\t/app/main.go:9\n",
			died: true,
			want: "1 against 0: fatal error: concurrent map writes",
		},
		"after more kinds of line than are kept": {
			base: unique.String(),
			head: unique.String() + strings.Repeat("x", 10000) + "\n" + "query failed\n",
			died: true,
			want: "1 against 0: query failed",
		},
	} {
		var got string
		if best := Compare(digestOf(c.base), digestOf(c.head), c.died).Best(loaded, 0, 1); len(best) > 0 {
			got = fmt.Sprintf("%d against %d: %s", best[0].Head, best[0].Base, best[0].Message)
		}
		if (got == "") != (c.want == "") || !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALineIsPreferredOnTheEndpointThatPrintedIt(t *testing.T) {
	head := digestOf(repeat(10, "cannot list"))
	head.Add([]byte(repeat(300, "cannot save")), Origin{Endpoint: "POST /orders", At: time.Unix(2, 0), Weight: 1})
	head.Add([]byte(repeat(9000, "error at start-up")), Origin{Weight: 1})
	comparison := Compare(new(Digest), head, false)
	for endpoint, want := range map[string]string{loaded: "cannot list", "POST /orders": "cannot save", "GET /other": "cannot save"} {
		if got := comparison.Best(endpoint, 0, 1)[0].Message; got != want {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}

func TestFrames(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		want []Frame
	}{
		"go": {
			"2026/01/02 10:00:00 http: panic serving 127.0.0.1:5: runtime error: index out of range\ngoroutine 7 [running]:\n" +
				"main.(*store).find(0xc0, {0x1, 0x2})\n\t/app/store.go:42 +0x1d\nmain.show(...)\n\t/app/main.go:9\nnext line, from other.go:1\n",
			[]Frame{{"/app/store.go", 42}, {"/app/main.go", 9}},
		},
		"go, fatally": {
			"panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:3 +0x1\n\ngoroutine 2 [idle]:\nmain.other()\n\t/app/other.go:8\n",
			[]Frame{{"/app/main.go", 3}},
		},
		"python": {
			"Traceback (most recent call last):\n  File \"/app/api.py\", line 7, in show\n    find()\n  File \"/app/store.py\", line 30, in find\n    x[1]\nIndexError: no such row\n",
			[]Frame{{"/app/store.py", 30}, {"/app/api.py", 7}},
		},
		"node": {
			"TypeError: x is not a function\n    at find (/app/store.js:12:5)\n    at file:///app/main.mjs:4:1\n    at next (node:internal/timers:483:21)\n",
			[]Frame{{"/app/store.js", 12}, {"/app/main.mjs", 4}},
		},
		"java": {
			"java.lang.IllegalStateException: closed\n\tat shop.orders.Store$Page.find(Store.java:42) ~[classes/:na]\n\tat java.base/java.lang.Thread.run(Thread.java:840)\n",
			[]Frame{{"shop/orders/Store.java", 42}, {"java/lang/Thread.java", 840}},
		},
		"within json": {
			`{"msg":"failed","err":{"message":"boom","stack":"Error: boom\n    at find (/app/store.js:12:5)"}}`,
			[]Frame{{"/app/store.js", 12}},
		},
		"a logger's caller": {`ts=1 level=error caller=store/orders.go:88 msg=broken`, []Frame{{"store/orders.go", 88}}},
	} {
		best := Compare(new(Digest), digestOf(c.log), false).Best(loaded, 0, 1)
		if len(best) == 0 || cmp.Diff(c.want, best[0].Frames) != "" {
			t.Errorf("%s: got %+v, want the frames %v", name, best, c.want)
		}
	}
}

func TestStatements(t *testing.T) {
	d := digestOf(repeat(4,
		"2026-01-02 10:00:@,123 INFO sqlalchemy.engine.Engine SELECT items.name ", "FROM items ",
		"Hibernate: select o.id from orders o where o.user='ann@' and o.id in (@,@,@)",
		`{"msg":"query","sql":"UPDATE stock SET n = @ WHERE key = hush-1"}`,
		"error: no such table, in SELECT * FROM gone", "please select a size",
	))
	got := map[string]float64{}
	for text, logged := range d.Statements(strings.NewReplacer("hush-1", "[redacted]").Replace) {
		got[text] = logged.ByEndpoint[loaded]
	}
	want := map[string]float64{
		"SELECT items.name": 4, "select o.id from orders o where o.user=? and o.id in (?, …)": 4, "UPDATE stock SET n = ? WHERE key = [redacted]": 4,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpaceIsBounded(t *testing.T) {
	d := new(Digest)
	for i := range 2 * mostTemplates {
		word := fmt.Sprintf("%c%c%c ", 'a'+i%26, 'a'+i/26%26, 'a'+i/676)
		d.Add([]byte(word+strings.Repeat(" ", 2000)+"\n"), Origin{Weight: 1})
	}
	if len(d.templates) > mostTemplates || d.exampleBytes > exampleSpace+longestExample+mostTemplates*shortExample {
		t.Errorf("it keeps %d templates in %d bytes", len(d.templates), d.exampleBytes)
	}
}
