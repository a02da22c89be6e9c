package indexes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/data"
)

func desk(kind data.Kind) data.Catalog {
	table := func(name string, columns ...string) *data.Table {
		t := &data.Table{Name: name, SQL: kind.Quote(name), Indexes: []data.Index{{Name: name + "_pkey", Columns: []string{"id"}, Unique: true}}}
		for _, column := range append(columns, "id") {
			t.Columns = append(t.Columns, &data.Column{Name: column, Type: map[bool]string{true: "text"}[column == "body"]})
		}
		return t
	}
	return data.Catalog{Tables: []*data.Table{table("tickets", "owner_id", "state", "createdAt", "email", "tags"), table("comments", "ticket_id", "body")}}
}

func TestCandidates(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind      data.Kind
		statement string
		want      []string
	}{
		{data.Postgres, `SELECT * FROM tickets WHERE owner_id = $1 AND state IN ($2, $3) ORDER BY "createdAt" DESC LIMIT $4`,
			[]string{`("owner_id", "state")`, `("owner_id", "state", "createdAt")`, `("owner_id")`, `("state")`, `("createdAt")`}},
		{data.Postgres, `SELECT * FROM tickets t WHERE t."createdAt" >= $1 AND $2 = t.state`, []string{`("state")`, `("state", "createdAt")`, `("createdAt")`}},
		{data.Postgres, `SELECT * FROM tickets ORDER BY state, "createdAt" DESC NULLS LAST`, []string{`("state", "createdAt" DESC NULLS LAST)`}},
		{data.Postgres, `SELECT * FROM tickets WHERE (UPPER("tickets"."email"::text) = UPPER($1))`, []string{`((UPPER("email"::text)))`}},
		{data.Postgres, `SELECT * FROM tickets WHERE email LIKE $1`, []string{`("email" text_pattern_ops)`}},
		{data.Postgres, `SELECT * FROM tickets WHERE id = $1 AND coalesce(state, $2) = $3 AND email <> $4`, nil},
		{data.Postgres, `SELECT * FROM tickets t JOIN comments c ON c.ticket_id = t.id WHERE t.id = $1`, []string{`("ticket_id")`}},
		{data.SQLite, `SELECT * FROM tickets WHERE tags->>'kind' = ?`, []string{`(("tags" ->> 'kind'))`}},
		{data.SQLite, `SELECT * FROM tickets WHERE email COLLATE NOCASE = ?`, []string{`("email" COLLATE NOCASE)`}},
		{data.SQLite, `SELECT * FROM tickets WHERE trim(email, ''');DROP TABLE tickets') = ?`, nil},
		{data.MySQL, "DELETE FROM `comments` WHERE `body` = 'x'", []string{"(`body`(191))"}},
	} {
		var got []string
		for _, index := range Candidates(c.kind, desk(c.kind), c.statement, nil, nil) {
			got = append(got, index.Keys)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s\n got %q\nwant %q", c.statement, got, c.want)
		}
	}
}

func TestWhatHeadLostComesFirstAndThenWhatThePlanScans(t *testing.T) {
	t.Parallel()
	catalog := desk(data.Postgres)
	lost := Index{Table: catalog.Tables[0], Keys: "(state) WHERE (state IS NOT NULL)"}
	got := Candidates(data.Postgres, catalog, "SELECT 1 FROM tickets, comments c WHERE state = $1 AND c.ticket_id = $2", []counters.Scan{{Table: "c"}}, []Index{lost})
	if len(got) != 3 || got[0].Keys != lost.Keys || got[1].Name != "comments_ticket_id_idx" || got[2].Name != "tickets_state_idx" {
		t.Errorf("got %v", got)
	}
}

func TestScriptsLetWritesGoOnOrSaySo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		index        Index
		online, undo string
	}{
		{Index{Kind: data.Postgres, Table: &data.Table{SQL: `"a.b"."Order"`}, Name: `x"y`, Keys: "((lower(e)))", Computed: true},
			"-- Run this outside a transaction.\nCREATE INDEX CONCURRENTLY \"x\"\"y\" ON \"a.b\".\"Order\" ((lower(e)));\nANALYZE \"a.b\".\"Order\";\n",
			"DROP INDEX \"a.b\".\"x\"\"y\";\n"},
		{Index{Kind: data.MySQL, Table: &data.Table{SQL: "`order`"}, Name: "x", Keys: "(`e`)"},
			"CREATE INDEX `x` ON `order` (`e`) ALGORITHM=INPLACE LOCK=NONE;\n", "DROP INDEX `x` ON `order`;\n"},
		{Index{Kind: data.MySQL, Table: &data.Table{SQL: "`order`"}, Name: "x", Keys: "(`e`)", Method: "FULLTEXT"},
			"-- Writes wait while this runs.\nCREATE FULLTEXT INDEX `x` ON `order` (`e`);\n", "DROP INDEX `x` ON `order`;\n"},
	} {
		if online, transactional, undo := Scripts([]Index{c.index}); online != c.online || undo != c.undo || strings.Contains(transactional, "CONCURRENTLY") {
			t.Errorf("got:\n%s%s%s", online, transactional, undo)
		}
	}
}

func TestOddNamesAndALostDefinitionRunOnSQLite(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	db, err := data.OpenSQLite(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.DB.Close()
	execute := func(sql string) {
		t.Helper()
		if _, err := db.DB.ExecContext(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	execute(`CREATE TABLE "or""der.s" ("group" text, "名前" text, "値" text);
		CREATE UNIQUE INDEX newest ON "or""der.s" ("group" DESC) WHERE "値" IS NULL`)
	catalog, err := db.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	restored, ok := Restored(t.Context(), db, catalog, counters.Index{Table: `or"der.s`, Name: "newest", Columns: []string{"group"}})
	if !ok || restored.Keys != `("group" DESC) WHERE "値" IS NULL` || restored.Name == "newest" {
		t.Fatalf("restored %+v", restored)
	}
	all := Candidates(data.SQLite, catalog, `SELECT * FROM "or""der.s" WHERE lower("名前") = ? OR lower("値") = ?`, nil, []Index{restored})
	online, _, undo := Scripts(all)
	execute(online)
	if catalog, err = db.Catalog(t.Context()); err != nil || len(all) != 4 || len(catalog.Tables[0].Indexes) != 5 {
		t.Fatalf("%v:\n%s", err, online)
	}
	execute(undo)
}
