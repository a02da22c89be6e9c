package data_test

import (
	"context"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/data"
)

// helpDesk declares no foreign key. User 2 is logged in and has made two tickets; nobody can make comments.
const helpDesk = `
	CREATE TABLE users (id SERIAL_KEY, email varchar(60) NOT NULL UNIQUE, password varchar(60) NOT NULL);
	CREATE TABLE tickets (id SERIAL_KEY, owner_id int NOT NULL, assignee_id int, title varchar(40) NOT NULL, status varchar(9) NOT NULL,
		extra varchar(99), created_at timestamp NOT NULL, deleted_at timestamp NULL);
	CREATE TABLE comments (id SERIAL_KEY, ticket_id int NOT NULL, author_id int NOT NULL, body text, deleted_at timestamp NULL);
	INSERT INTO users (email, password) VALUES ('root@example.com', 'x'), ('me@example.com', 'y'), ('new@example.com', 'z');
	INSERT INTO tickets (owner_id, title, status, extra, created_at) VALUES
		(2, 'First', 'open', '{"a": 1}', '2026-03-01 12:00:00'), (2, 'It''s \ second', 'open', '{"a": 1}', '2026-03-01 12:00:01');
`

func TestTheCallerGetsAFewRowsAndThenHundredsAmongThousands(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		db := open(t, kind, helpDesk)
		before := db.text("SELECT * FROM tickets ORDER BY id")
		filler := prepare(t, db)
		must[data.Result](t)(filler.Small(t.Context(), data.Restraints{}))
		db.expect("count(*) FROM tickets WHERE owner_id = 2", 3, 5)
		db.expect("count(*) FROM comments WHERE author_id = 2", 1, 5)
		db.expect("count(*) FROM comments", 2, 9)

		db.run("INSERT INTO comments (ticket_id, author_id) VALUES (1, 2)") // the service goes on writing
		must[data.Result](t)(filler.Large(t.Context(), data.Size{Rows: 12000, Focus: []string{"tickets", "comments"}}))
		db.expect("(SELECT count(*) FROM users) + (SELECT count(*) FROM tickets) + (SELECT count(*) FROM comments)", 12000, 12300)
		if after := db.text("SELECT * FROM tickets WHERE id < 3 ORDER BY id"); after != before {
			t.Errorf("the service's rows became %s", after)
		}
		const mine = " FROM tickets WHERE owner_id = 2 AND status = 'open' AND deleted_at IS NULL"
		db.expect("count(*)"+mine, 200, 210)
		db.expect("count(DISTINCT assignee_id)"+mine, 20, many)
		db.expect("count(DISTINCT created_at)"+mine, 200, many)
		db.expect("count(*)"+mine+" AND id BETWEEN 1000 AND 2000", 50, 120)
		db.expect("count(*)"+mine+" AND id > 9 AND (SELECT count(*) FROM comments WHERE ticket_id = tickets.id) < 2", 0, 0)
		db.expect("count(DISTINCT title) FROM tickets", 2000, many)
		db.expect(`count(*) FROM tickets WHERE extra <> '{"a": 1}' OR created_at > '2026-03-01 12:00:01'`, 0, 0)
		db.expect("count(*) FROM users WHERE email NOT LIKE '%@example.com'", 0, 0)
		db.expect("count(*) FROM comments WHERE body IS NULL OR deleted_at IS NOT NULL OR ticket_id NOT IN (SELECT id FROM tickets)", 1, 1)
		for _, fat := range []string{"1", "2", "(SELECT max(id) FROM tickets)"} {
			db.expect("count(DISTINCT author_id) FROM comments WHERE ticket_id = "+fat, 20, many)
			db.expect("owner_id FROM tickets WHERE id = "+fat, 2, 2)
		}
		db.run("INSERT INTO comments (ticket_id, author_id) VALUES (1, 2)")
	})
}

func TestALoginNamesTheCaller(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, helpDesk)
	named := options
	named.Logins = []string{"new@example.com"}
	filler := must[*data.Filler](t)(data.Prepare(t.Context(), oneEach(db), named))
	must[data.Result](t)(filler.Large(t.Context(), data.Size{Rows: 5000}))
	db.expect("count(*) FROM tickets WHERE owner_id = 3", 150, 210)
}

func TestTheCallersRowsAreInTheCallersTenant(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, `
		CREATE TABLE households (id char(32) PRIMARY KEY, name text);
		CREATE TABLE users (id char(32) PRIMARY KEY, household_id char(32) REFERENCES households);
		CREATE TABLE labels (id char(32) PRIMARY KEY, household_id char(32) REFERENCES households, name text);
		CREATE TABLE foods (id char(32) PRIMARY KEY, household_id char(32) REFERENCES households, label_id char(32) REFERENCES labels);
		INSERT INTO households VALUES ('other', 'Other'), ('ours', 'Ours'), ('newer', 'Newer');
		INSERT INTO users VALUES ('me', 'ours')`)
	fillAll(t, 8000, db)
	db.expect("count(*) FROM foods WHERE household_id = 'ours'", 200, 1500)
	db.expect("count(DISTINCT household_id) FROM foods", 20, many)
	db.expect("count(*) FROM foods f JOIN labels l ON l.id = label_id WHERE f.household_id = 'ours' AND l.household_id <> 'ours'", 0, 0)
	db.expect("count(*) FROM foods WHERE length(id) <> 32", 0, 0)
}

func TestAnOwnerWithNoTableIsSelectiveToo(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, `CREATE TABLE notes (id SERIAL_KEY, owner text NOT NULL, city text);
		CREATE INDEX by_city ON notes (city);
		INSERT INTO notes (owner, city) VALUES ('me', 'Oslo')`)
	fillAll(t, 5000, db)
	db.expect("count(*) FROM notes WHERE owner = 'me' AND city = 'Oslo'", 200, 500)
	db.expect("count(DISTINCT city) FROM notes", 100, many)
}

func TestSidesWhoseSchemasDifferGetTheSameRows(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		const shared = helpDesk + "CREATE TABLE tags (id char(36) PRIMARY KEY, ticket_id int, word varchar(30), weight int, flag boolean);\n"
		base := open(t, kind, shared+"CREATE INDEX by_weight ON tags (weight);\nALTER TABLE tickets ADD dropped int")
		head := open(t, kind, shared+`CREATE UNIQUE INDEX by_word ON tags (word);
			ALTER TABLE comments ADD stars int NOT NULL DEFAULT 9 CHECK (stars > 5);
			CREATE TABLE stars (id SERIAL_KEY, ticket_id int NOT NULL)`)
		fillAll(t, 3000, base, head)
		queries := []string{
			"SELECT * FROM users ORDER BY id", "SELECT * FROM tags ORDER BY id", "SELECT id, ticket_id, author_id FROM comments ORDER BY id",
			"SELECT id, owner_id, title, created_at FROM tickets ORDER BY id",
			map[data.Kind]string{
				data.Postgres: "SELECT attname, n_distinct, histogram_bounds::text, correlation FROM pg_stats WHERE tablename = 'tags' ORDER BY 1",
				data.MySQL:    "SELECT index_name, stat_value FROM mysql.innodb_index_stats WHERE database_name = database() AND table_name = 'users' AND stat_name LIKE 'n_diff%' ORDER BY 1",
				data.SQLite:   "SELECT stat FROM sqlite_stat1 WHERE tbl = 'users'",
			}[kind],
		}
		for _, query := range queries {
			if got, want := head.text(query), base.text(query); got != want || got == "" {
				t.Errorf("%s differs, or is empty: %.200s", query, got)
			}
		}
		head.expect("count(DISTINCT weight) FROM tags", 100, many) // or the index that head lost would not be missed
	})
}

func TestASideThatWroteNothingBorrowsTheOthersTemplates(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE pages (id SERIAL_KEY, layout text NOT NULL);\n"
	base, head := open(t, data.SQLite, schema+"INSERT INTO pages (layout) VALUES ('wide')"), open(t, data.SQLite, schema)
	fillAll(t, 100, base, head)
	head.expect("count(*) FROM pages WHERE layout = 'wide'", 100, many)
}

func TestTablesThatSteerTheServiceAreLeftAlone(t *testing.T) {
	t.Parallel()
	left := []string{
		"schema_migrations (version text)", "alembic_version (version_num text)", "site_settings (name text, value text)",
		"sessions (id text, expires_at timestamp)", "api_tokens (id int PRIMARY KEY)", "token_scopes (token int NOT NULL REFERENCES api_tokens)",
		"jobs (name text, finished_at timestamp)", "tasks (payload text, attempts int)", "roles AS SELECT 'admin' AS name", "webhook_urls (url text)", "event_notifiers (url text)",
	}
	filled := []string{"posted_jobs (title text, salary int)", "talk_sessions (title text)", "document_versions (body text)"}
	schema := ""
	for _, definition := range append(filled, left...) {
		schema += "CREATE TABLE " + definition + ";\n"
	}
	result := fill(t, data.Size{Rows: 300}, open(t, data.SQLite, schema))
	for i, definition := range append(filled, left...) {
		got := result[strings.Fields(definition)[0]]
		if wantRows := i < len(filled); (got.Added > 0) != wantRows || (got.LeftAlone == "") != wantRows || got.Refusal != "" {
			t.Errorf("%s: %+v", definition, got)
		}
	}
}

func TestEachCloneGetsItsSettings(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, `CREATE TABLE recipes (id SERIAL_KEY);
		CREATE TABLE recipe_settings (id SERIAL_KEY, recipe_id int REFERENCES recipes, public boolean);
		INSERT INTO recipes VALUES (1);
		INSERT INTO recipe_settings VALUES (1, 1, 1)`)
	fillAll(t, 2000, db)
	db.expect("count(*) FROM recipes WHERE (SELECT count(*) FROM recipe_settings WHERE recipe_id = recipes.id) <> 1", 0, 0)
}

func TestRestraintsHoldTheFillerBack(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, helpDesk)
	fill(t, data.Size{Rows: 5000, Restraints: data.Restraints{Limits: map[string]int{"comments": 0, "tickets": 200}, Plain: []string{"tickets"}}}, db)
	db.expect("count(*) FROM comments", 0, 0)
	db.expect("count(*) FROM tickets", 100, 204)
	db.expect("count(DISTINCT title) + count(assignee_id) FROM tickets", 2, 2)
}

func TestWideRowsAreFewAndFilesAreNotCopied(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, `CREATE TABLE uploads (id SERIAL_KEY, file blob NOT NULL, preview text);
		INSERT INTO uploads VALUES (1, zeroblob(1000000), hex(zeroblob(5000)))`)
	fillAll(t, 2000, db)
	db.expect("sum(length(file) + length(preview)) FROM uploads WHERE id > 1", 100_000, 2000*2048)
}

func TestEachDatabaseIsFilledWithItsCounterpart(t *testing.T) {
	t.Parallel()
	named := func(name, schema string) database {
		db := open(t, data.SQLite, schema)
		db.Name = name
		return db
	}
	const orders, pages = "CREATE TABLE orders (id SERIAL_KEY, n int)", "CREATE TABLE pages (id SERIAL_KEY)"
	base, head := named("old.db", orders), named("new.db", orders+";\nCREATE INDEX by_n ON orders (n)")
	basePages, headPages := named("pages.db", pages), named("pages.db", pages)
	filler := must[*data.Filler](t)(data.Prepare(t.Context(), func(context.Context) ([][]data.Database, error) {
		return [][]data.Database{{basePages.Database, base.Database}, {head.Database, headPages.Database}}, nil
	}, options))
	must[data.Result](t)(filler.Large(t.Context(), data.Size{Rows: 2000, Focus: []string{"orders"}}))
	if base.text("SELECT * FROM orders ORDER BY id") != head.text("SELECT * FROM orders ORDER BY id") {
		t.Error("a renamed database got other rows")
	}
	base.expect("count(*) FROM orders", 2000, 2100)
	headPages.expect("count(*) FROM pages", 20, 200)
}

func TestAListOfChoicesIsFilledWhenItIsAllThatIsMeasured(t *testing.T) {
	t.Parallel()
	const schema = `CREATE TABLE countries (id SERIAL_KEY, name text);
		CREATE TABLE shops (id SERIAL_KEY, country_id int);
		INSERT INTO countries VALUES (1, 'Peru')`
	beside, alone := open(t, data.SQLite, schema), open(t, data.SQLite, schema)
	fill(t, data.Size{Rows: 1000, Focus: []string{"countries", "shops"}}, beside)
	beside.expect("count(*) FROM countries", 1, 1)
	fill(t, data.Size{Rows: 1000, Focus: []string{"countries"}}, alone)
	alone.expect("count(*) FROM countries", 500, many)
}
