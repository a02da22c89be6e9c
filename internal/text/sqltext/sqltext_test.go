package sqltext

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var fingerprints = map[string]string{
	"/* app */ SELECT a1\n  FROM t -- why\n WHERE b = 'it''s -- x' AND c = 1.5;":      "SELECT a1 FROM t WHERE b = ? AND c = ?",
	`SELECT "t"."x 1" FROM t WHERE a = $12 AND b = :name AND c = ?3 AND d::text > @p`: `SELECT "t"."x 1" FROM t WHERE a = ? AND b = ? AND c = ? AND d::text > ?`,
	"SELECT 1 FROM t WHERE id IN (1, 2,-3)":                                           "SELECT ? FROM t WHERE id IN (?, …)",
	"SELECT 1 FROM t WHERE id IN (7)":                                                 "SELECT ? FROM t WHERE id IN (?, …)",
	"SELECT 1 FROM t WHERE id IN ($1::INTEGER, $2::INTEGER)":                          "SELECT ? FROM t WHERE id IN (?, …)",
	"INSERT INTO `t` (a, b) VALUES (1, 'x'), (2, 'y')":                                "INSERT INTO `t` (a, b) VALUES (?, …)",
	`SELECT a FROM t WHERE a LIKE 'x%' ESCAPE '\' AND b = 'secret'`:                   "SELECT a FROM t WHERE a LIKE ? ESCAPE ? AND b = ?",
	"SELECT a FROM t WHERE token = 'cut off in the midd":                              "SELECT a FROM t WHERE token = ?",
}

func TestFingerprint(t *testing.T) {
	t.Parallel()
	for sql, want := range fingerprints {
		if got := Fingerprint(sql); got != want {
			t.Errorf("%q gives %q, want %q", sql, got, want)
		}
	}
}

func TestTables(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]string{
		`SELECT * FROM "public"."tickets" AS t LEFT JOIN users u ON u.id = t.owner`: "tickets users",
		"SELECT * FROM a, b x, c WHERE a.id IN (SELECT id FROM d) FOR UPDATE OF a":  "a b c d",
		"SELECT count(*) FROM (SELECT 1 FROM `order`) anon":                         "order",
		"INSERT INTO log (a) VALUES (?) ON CONFLICT (a) DO UPDATE SET a = ?":        "log",
		"UPDATE ONLY stock SET n = ?":                                               "stock",
	} {
		var names []string
		for _, table := range Tables(sql) {
			names = append(names, table.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q has %q, want %q", sql, got, want)
		}
	}
}

func TestKeysOf(t *testing.T) {
	t.Parallel()
	got := KeysOf(`SELECT t.title FROM tickets t JOIN users u ON u.id = t.owner_id
		WHERE lower(t."Code") = (SELECT name FROM codes LIMIT 1) OR u.email = ? ORDER BY t.created_at LIMIT ?`, "tickets")
	if !slices.Equal(got.Filters, []string{"code", "or"}) || !slices.Equal(got.Joins, []string{"owner_id"}) || !slices.Equal(got.Sorts, []string{"by", "created_at"}) {
		t.Errorf("got %+v", got)
	}
}

func TestAShortenedStatementKeepsItsTable(t *testing.T) {
	t.Parallel()
	columns, conditions := strings.Repeat("tickets.größe AS size, ", 40), strings.Repeat("state <> ? AND ", 40)
	for sql, want := range map[string][]string{
		"SELECT " + columns + "id FROM tickets WHERE owner = ?":                          {"SELECT … FROM tickets WHERE owner = ?"},
		"SELECT " + columns + "id FROM tickets WHERE " + conditions + "owner = ?":        {"FROM tickets", "owner = ?"},
		"SELECT " + columns + "(SELECT ?) FROM tickets WHERE " + conditions + "last = ?": {"FROM tickets", "last = ?"},
		"SELECT `t`.`id` FROM \"tickets\" `t`":                                           {"SELECT t.id FROM tickets t"},
		"SELECT `id`FROM `tickets`":                                                      {"SELECT id FROM tickets"},
		"UPDATE tickets SET " + columns + " WHERE id = ?":                                {"UPDATE tickets", "WHERE id = ?"},
	} {
		got := Shorten(sql)
		if len(got) > longest || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("got %q, want %q in it", got, want)
		}
		for word := range strings.FieldsSeq(got) {
			if word != "…" && !strings.Contains(sql, "`") && !slices.Contains(strings.Fields(sql), word) {
				t.Errorf("%q is cut in mid-word, at %q", got, word)
			}
		}
	}
}

func FuzzFingerprint(f *testing.F) {
	for sql := range fingerprints {
		f.Add(sql, "a value")
	}
	f.Add("SELECT "+strings.Repeat("é, ", 200)+" FROM", "'; --")
	f.Add("FROM a. ) /*", `\`)
	f.Fuzz(func(t *testing.T, sql, value string) {
		fingerprint := Fingerprint(sql)
		if short := Shorten(fingerprint); len(short) > longest || utf8.ValidString(sql) && !utf8.ValidString(short) {
			t.Errorf("%q is shortened to %q", sql, short)
		}
		KeysOf(sql, "t")
		literal := "'" + strings.ReplaceAll(value, "'", "''") + "' "
		if with, without := Fingerprint(literal+sql), Fingerprint("'' "+sql); with != without {
			t.Errorf("the value %q shows: %q", value, with)
		}
	})
}
