package logs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// lettered writes the line n times, with each ~ as another word of random letters.
func lettered(seed uint64, n int, line string) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var log strings.Builder
	for _, c := range strings.Repeat(line+"\n", n) {
		if c != '~' {
			log.WriteRune(c)
			continue
		}
		for range 8 {
			log.WriteRune('a' + random.Int32N(26))
		}
	}
	return log.String()
}

func TestTheStylesOfOtherFrameworks(t *testing.T) {
	const noise = "ERROR [~] metrics push failed for tenant ~: connection refused"
	traceback := func(header, last string) string {
		return repeat(9, header, "Traceback (most recent call last):", `  File "app.py", line 3, in f`, "    g()", last)
	}
	for name, c := range map[string]struct {
		base, head string
		failures   float64
		want       string
	}{
		"noise with ids of letters":       {base: lettered(1, 200, noise), head: lettered(2, 200, noise)},
		"a little such noise":             {base: lettered(1, 3, noise), head: lettered(2, 4, noise)},
		"a new error with ids of letters": {base: lettered(1, 200, noise), head: lettered(2, 200, noise) + lettered(3, 30, "ERROR req=~ user=~ the ledger is shut"), want: "30: the ledger is shut"},
		"Flask, and an exception of its own": {
			head: traceback("[2026-01-02 10:00:@,123] ERROR in app: Exception on /orders [GET]", "shop.LedgerClosed: it is shut"), want: "9: shop.LedgerClosed: it is shut",
		},
		"Django":                        {head: traceback("Internal Server Error: /orders", "KeyError: 'sku'"), want: "9: KeyError: 'sku'"},
		"pino-http with nothing to say": {head: repeat(9, `{"level":30,"err":{"message":"failed with status code 500"},"msg":"request errored"}`)},
		"morgan's colours":              {head: repeat(9, "\x1b[0mGET /errors \x1b[31m500\x1b[0m 1.@ ms - 12\x1b[0m")},
		"coloured logfmt":               {head: repeat(9, "\x1b[36mlevel\x1b[0m=error \x1b[36mmsg\x1b[0m=\"it is shut\" id=@"), want: "9: it is shut"},
		"colours within JSON":           {head: repeat(9, `{"level":"error","msg":"\u001b[31mit is\u0000shut\u001b[39m"}`), want: "9: it is shut"},
		"binary":                        {head: repeat(9, "\x00\x01\xff\xfe\x89PNG\x1a\x00")},
		"Latin-1":                       {head: repeat(9, "error: caf\xe9 is shut"), want: "9: error: caf? is shut"},
		"Rust's tracing":                {head: repeat(9, `{"level":"ERROR","fields":{"message":"saving","error":"it is shut"},"span":{"id":"@"}}`), want: "9: saving: it is shut"},
		"Logback's JSON": {
			base: repeat(90, `{"level":"ERROR","message":"unhandled","stack_trace":"a.Flaky: again\n\tat a.B.c(B.java:1)"}`),
			head: repeat(90, `{"level":"ERROR","message":"unhandled","stack_trace":"a.Flaky: again\n\tat a.B.c(B.java:1)"}`) + repeat(9, `{"level":"ERROR","message":"unhandled","stack_trace":"a.Shut: for good\n\tat a.B.c(B.java:2)"}`),
			want: "9: unhandled: a.Shut: for good",
		},
		"fields with alarming names": {head: repeat(90, "called pricing timeout=5s error=<nil> failed=0") + repeat(9, "10:@ ERR it is shut"), want: "9: ERR it is shut"},
		"a warning on every request": {head: repeat(900, "cache lookup failed") + repeat(90, "saving failed"), failures: 90, want: "90: saving failed"},
		"the commoner of two errors": {head: repeat(10, "cache lookup failed") + repeat(80, "saving failed"), failures: 90, want: "80: saving failed"},
	} {
		best := Compare(digestOf(c.base), digestOf(c.head), false).Best(loaded, c.failures, 1)
		count, words, _ := strings.Cut(c.want, ": ")
		if (len(best) == 0) != (c.want == "") || len(best) > 0 && (fmt.Sprint(best[0].Head) != count || !strings.HasSuffix(best[0].Message, words) || !best[0].Alarming) {
			t.Errorf("%s: got %+v, want %q", name, best, c.want)
		}
	}
}

func TestAWarningAtStartUpDoesNotExplainADeath(t *testing.T) {
	head := new(Digest)
	head.Add([]byte("could not read .env, going on without it\n"), Origin{Weight: 1})
	if best := Compare(new(Digest), head, true).Best(loaded, 0, 1); len(best) > 0 {
		t.Errorf("got %+v", best)
	}
	head.Add([]byte("giving up\n"), Origin{At: time.Unix(1, 0), Weight: 1})
	if best := Compare(new(Digest), head, true).Best(loaded, 0, 1); len(best) == 0 || best[0].Message != "giving up" {
		t.Errorf("got %+v", best)
	}
}
