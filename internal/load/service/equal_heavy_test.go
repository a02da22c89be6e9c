//go:build heavy

package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestHeavyBothSidesGetTheSameAmountOfData(t *testing.T) {
	t.Parallel()
	rows := func(table, count string) string {
		return sqlite("shop.db", "CREATE TABLE IF NOT EXISTS "+table+" (id int)",
			"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < "+count+") INSERT INTO "+table+" SELECT i FROM n")
	}
	posts := func(count, route string) string {
		return `curl -s -d '{}' "localhost:$PORT/` + route + `?n=[1-` + count + `]"`
	}
	countRows, countItems := sqlite("shop.db", "SELECT count(*) FROM books"), `curl -s "localhost:$PORT/items"`
	type side struct {
		config.Service
		files files
	}
	seed := func(script string) side { return side{Service: config.Service{Seed: script}} }
	script := func(text string) side {
		return side{config.Service{Seed: "bin/seed"}, files{"bin/seed": "#!/bin/sh\n" + text}}
	}
	withEnv := func(script, name, value string) side {
		return side{Service: config.Service{Seed: script, Env: files{name: value}}}
	}
	fromFile := func(script, count string) side {
		return side{config.Service{Seed: "sh seed.sh"}, files{"seed.sh": script, "count": count}}
	}
	inFolder := func(dir, script string) side {
		return side{config.Service{Dir: dir, Seed: script}, files{"big/seed.sh": rows("books", "500"), "small/seed.sh": rows("books", "5")}}
	}
	startedWith := func(setting string) side { return side{Service: config.Service{Start: setting + " " + serve}} }
	loading := func(name string, records int) side {
		return side{files: files{"app.js": "require('./data/" + name + "')", "data/" + name: "[" + strings.Repeat(`{"id": 1},`, records-1) + "{}]"}}
	}
	for name, c := range map[string]struct {
		base, head side
		// outcome is "own", "borrowed" or a part of the error. Then count, run on head, prints want.
		outcome, count, want string
	}{
		"a smaller line":      {seed(rows("books", "500")), seed(rows("books", "5")), "borrowed", countRows, "500"},
		"a larger line":       {seed(rows("books", "5")), seed(rows("books", "500")), "borrowed", countRows, "5"},
		"no seed":             {seed(rows("books", "500")), seed(""), "borrowed", countRows, "500"},
		"a smaller script":    {script(rows("books", "500")), script(rows("books", "5")), "borrowed", countRows + "; ls bin", "500\nseed"},
		"a smaller env":       {withEnv(rows("books", "$N"), "N", "500"), withEnv(rows("books", "$N"), "N", "5"), "borrowed", countRows + "; echo $N", "500\n5"},
		"another folder":      {inFolder("big", "sh seed.sh"), inFolder("small", "sh seed.sh"), "borrowed", countRows, "500"},
		"fewer requests":      {seed(posts("40", "items")), seed(posts("4", "items")), "borrowed", countItems, "40"},
		"one smaller request": {seed(`curl -sf -d '' "localhost:$PORT/items?count=500"`), seed(`curl -sf -d '' "localhost:$PORT/items?count=5"`), "borrowed", countItems, "500"},
		"one smaller number":  {withEnv("echo $ROWS > count", "ROWS", "500"), withEnv("echo $ROWS > count", "ROWS", "5"), "borrowed", "cat count", "500"},
		"a shorter file":      {seed("seq 500 > books"), seed("seq 5 > books"), "borrowed", "tail -1 books", "500"},

		"a new schema":      {seed(rows("titles", "500")), seed(rows("books", "500") + ";" + rows("shelves", "20")), "own", countRows, "500"},
		"a new field":       {seed("seq 500 > books"), seed("seq 500 | sed s/$/,new/ > books"), "own", "tail -1 books", "500,new"},
		"more migrations":   {seed(rows("books", "9") + ";" + rows("schema_migrations", "200")), seed(rows("books", "9") + ";" + rows("schema_migrations", "1")), "own", countRows, "9"},
		"a few more rows":   {fromFile(rows("books", "$(cat count)"), "20"), fromFile(rows("books", "$(cat count)"), "60"), "own", countRows, "60"},
		"a setting changed": {withEnv("", "WORKERS", "16"), withEnv("", "WORKERS", "1"), "own", "echo $WORKERS", "1"},

		"rows from a file":     {base: fromFile(rows("books", "$(cat count)"), "500"), head: fromFile(rows("books", "$(cat count)"), "5"), outcome: "head has 5 rows in `books`, and base 500"},
		"requests from a file": {base: fromFile(posts("$(cat count)", "items"), "40"), head: fromFile(posts("$(cat count)", "items"), "4"), outcome: "head has 4 records from its seed's requests"},
		"renamed and cut":      {base: seed(rows("titles", "500")), head: seed(rows("books", "5")), outcome: "base's seed, run on head, does not give head's tables"},
		"cut, and an index lost": {
			base: seed(rows("books", "500") + ";" + sqlite("shop.db", "CREATE INDEX by_id ON books (id)")), head: seed(rows("books", "5")), outcome: "does not give head's tables",
		},
		"env that the service reads": {base: withEnv("", "BOOKS", "500"), head: withEnv("", "BOOKS", "5"), outcome: "head changes `env.BOOKS`"},
		"env behind a request": {
			base: withEnv(posts("1", "items"), "SEED_ROWS", "500"), head: withEnv(posts("1", "items"), "SEED_ROWS", "5"), outcome: "head changes `env.SEED_ROWS`",
		},
		"a flag that the service reads": {base: startedWith("ROWS=500"), head: startedWith("ROWS=5"), outcome: "head changes `ROWS` in its commands"},
		"a shorter data file":           {base: loading("books.json", 500), head: loading("books.json", 5), outcome: "head has 5 records in `data/books.json`, and base 500"},
		"another data file":             {base: loading("books.json", 500), head: loading("few.json", 5), outcome: "with 5 records against 500 on base"},
		"a renamed data file":           {loading("books.json", 500), loading("titles.json", 480), "own", "ls data", "titles.json"},
		"a tuning flag":                 {startedWith("WORKERS=16"), startedWith("WORKERS=1"), "own", "echo up", "up"},
		"a folder with other data":      {base: inFolder("big", ""), head: inFolder("small", ""), outcome: "still has base's folder `big`"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, head := started(t, newSpec(t, c.base.Service, c.base.files)), started(t, newSpec(t, c.head.Service, c.head.files))
			borrowed, err := EqualiseData(t.Context(), base, head)
			outcome := map[bool]string{true: "borrowed", false: "own"}[borrowed]
			if unequal, ok := errors.AsType[*UnequalData](err); ok && c.count == "" && strings.Contains(unequal.Error(), c.outcome) {
				return
			} else if err != nil || outcome != c.outcome {
				t.Fatalf("got %s, %v; want %s", outcome, err, c.outcome)
			}
			must(t, head.Restart(t.Context()))
			wantIn(t, head, c.count, c.want)
		})
	}
}
