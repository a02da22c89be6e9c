package data_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/data"
)

// Every table of each schema must be filled, with valid foreign keys, and each "SELECT zero" must give 0.
var hardSchemas = []struct {
	name   string
	kinds  string // empty for all
	schema string
	zeros  []string
}{
	{name: "junctions", schema: `
		CREATE TABLE users (id SERIAL_KEY);
		CREATE TABLE posts (id SERIAL_KEY);
		CREATE TABLE tags (id char(36) PRIMARY KEY, code char(3) NOT NULL UNIQUE);
		CREATE TABLE post_tags (post_id int, tag_id char(36), PRIMARY KEY (post_id, tag_id),
			FOREIGN KEY (post_id) REFERENCES posts (id), FOREIGN KEY (tag_id) REFERENCES tags (id));
		CREATE TABLE follows (follower_id int NOT NULL, followee_id int NOT NULL, UNIQUE (follower_id, followee_id), CHECK (follower_id <> followee_id));
		CREATE TABLE votes (user_id int NOT NULL, post_id int NOT NULL, type varchar(20) NOT NULL, UNIQUE (user_id, post_id, type));
		INSERT INTO users VALUES (1);
		INSERT INTO posts VALUES (1);
		INSERT INTO votes VALUES (1, 1, 'up')`,
		zeros: []string{
			"count(*) FROM votes WHERE type <> 'up' OR post_id NOT IN (SELECT id FROM posts)",
			"count(*) FROM users WHERE id = 1 AND (SELECT count(*) FROM votes WHERE user_id = 1) < 20",
			"count(*) FROM users WHERE id = 1 AND (SELECT count(*) FROM follows WHERE follower_id = 1) < 20",
			"count(*) FROM users WHERE id = 1 AND (SELECT count(*) FROM follows WHERE followee_id = 1) < 20",
		}},
	{name: "composite keys that share a tenant", schema: `
		CREATE TABLE shops (id SERIAL_KEY);
		CREATE TABLE products (shop_id int, id int, PRIMARY KEY (shop_id, id), FOREIGN KEY (shop_id) REFERENCES shops (id));
		CREATE TABLE carts (shop_id int, code varchar(20), PRIMARY KEY (shop_id, code), FOREIGN KEY (shop_id) REFERENCES shops (id));
		CREATE TABLE items (shop_id int, product int, cart varchar(20), PRIMARY KEY (shop_id, product, cart),
			FOREIGN KEY (shop_id, product) REFERENCES products (shop_id, id), FOREIGN KEY (shop_id, cart) REFERENCES carts (shop_id, code))`},
	{name: "a tenant with no table", schema: `
		CREATE TABLE products (tenant_id int, id int, PRIMARY KEY (tenant_id, id));
		CREATE TABLE carts (tenant_id int, id int, PRIMARY KEY (tenant_id, id));
		CREATE TABLE items (tenant_id int, product int, cart int, PRIMARY KEY (tenant_id, product, cart),
			FOREIGN KEY (tenant_id, product) REFERENCES products (tenant_id, id), FOREIGN KEY (tenant_id, cart) REFERENCES carts (tenant_id, id))`},
	{name: "checks", schema: `
		CREATE TABLE rooms (id SERIAL_KEY, floor int NOT NULL UNIQUE CHECK (floor < 90000), label varchar(40) NOT NULL UNIQUE CHECK (label LIKE 'R-%'));
		CREATE TABLE desks (id SERIAL_KEY);
		CREATE TABLE bookings (id SERIAL_KEY, room_id int, desk_id int, starts_at timestamp NOT NULL, ends_at timestamp NOT NULL,
			stage varchar(9) NOT NULL CHECK (stage IN ('held', 'paid')), paid_at timestamp NULL, guests int NOT NULL CHECK (guests BETWEEN 4 AND 8),
			low int NOT NULL, high int NOT NULL, note varchar(40) NOT NULL CHECK (length(note) >= 12),
			CHECK (starts_at < ends_at), CHECK (low < high), CHECK ((room_id IS NULL) <> (desk_id IS NULL)), CHECK (stage <> 'paid' OR paid_at IS NOT NULL))`},
	{name: "partial unique indexes", kinds: "postgres sqlite", schema: `
		CREATE TABLE users (id SERIAL_KEY, email text NOT NULL, deleted_at timestamp);
		CREATE UNIQUE INDEX live_emails ON users (lower(email)) WHERE deleted_at IS NULL;
		CREATE TABLE addresses (id SERIAL_KEY, user_id int NOT NULL REFERENCES users, is_main boolean NOT NULL);
		CREATE UNIQUE INDEX one_main ON addresses (user_id) WHERE is_main;
		INSERT INTO users (email) VALUES ('me@example.com');
		INSERT INTO addresses (user_id, is_main) VALUES (1, TRUE)`,
		zeros: []string{"count(deleted_at) FROM users", "count(*) FROM users WHERE id = 1 AND (SELECT count(*) FROM addresses WHERE user_id = 1) < 50"}},
	{name: "cycles and trees", kinds: "postgres mysql", schema: `
		CREATE TABLE crews (id SERIAL_KEY, captain int NOT NULL UNIQUE);
		CREATE TABLE sailors (id SERIAL_KEY, crew int NOT NULL, mentor int, root int NOT NULL,
			FOREIGN KEY (crew) REFERENCES crews (id), FOREIGN KEY (mentor) REFERENCES sailors (id), FOREIGN KEY (root) REFERENCES sailors (id));
		ALTER TABLE crews ADD FOREIGN KEY (captain) REFERENCES sailors (id)`,
		zeros: []string{"count(*) FROM sailors a JOIN sailors b ON a.mentor = b.id WHERE b.mentor IS NOT NULL", "1 - sign(count(mentor)) FROM sailors"}},
	{name: "references by name and by variant", schema: `
		CREATE TABLE features (name varchar(50) PRIMARY KEY);
		CREATE TABLE blog_posts (id SERIAL_KEY);
		CREATE TABLE flags (id SERIAL_KEY, feature_name varchar(50), target_type varchar(20), target_id int, post_id int);
		INSERT INTO features VALUES ('dark');
		INSERT INTO blog_posts VALUES (7);
		INSERT INTO flags VALUES (1, 'dark', 'Video', 99, 12345), (2, 'dark', 'BlogPost', 7, 12345)`,
		zeros: []string{
			"count(*) FROM flags WHERE id > 1 AND (feature_name NOT IN (SELECT name FROM features) OR target_type <> 'BlogPost' OR target_id NOT IN (SELECT id FROM blog_posts))",
			"CASE WHEN count(DISTINCT feature_name) > 20 AND count(DISTINCT target_id) > 20 THEN 0 ELSE 1 END FROM flags",
			"count(*) FROM flags WHERE post_id < 12345", // its values say that it is no reference
		}},
	{name: "optional columns with no template", schema: `
		CREATE TABLE feeds (id SERIAL_KEY, disabled boolean, error_count int DEFAULT 0, proxy_url varchar(99) DEFAULT '', title varchar(99) DEFAULT '')`,
		zeros: []string{"count(*) FROM feeds WHERE (NOT disabled AND error_count = 0 AND proxy_url = '' AND title <> '') IS NOT TRUE"}},
	{name: "the types of Postgres", kinds: "postgres", schema: `
		CREATE TYPE mood AS ENUM ('sad', 'fine');
		CREATE DOMAIN slug AS text NOT NULL CHECK (VALUE ~ '^[a-z]+$');
		CREATE SCHEMA other;
		CREATE TABLE other."Odd ""One""" (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "a b" mood NOT NULL, moods mood[] NOT NULL,
			tags text[] NOT NULL CHECK (cardinality(tags) > 0), doc jsonb NOT NULL, ip inet NOT NULL, key uuid UNIQUE, slug slug UNIQUE, span tstzrange NOT NULL,
			wait interval NOT NULL, bytes bytea NOT NULL UNIQUE, day date NOT NULL UNIQUE, at time NOT NULL, cost money NOT NULL, share numeric(3,3) NOT NULL,
			small smallint NOT NULL UNIQUE, words tsvector GENERATED ALWAYS AS (to_tsvector('simple', slug)) STORED);
		CREATE TABLE copies (id serial, doc jsonb NOT NULL, tags int[], bytes bytea);
		CREATE TABLE seats (seat int NOT NULL, EXCLUDE (seat WITH =));
		INSERT INTO copies (doc, tags, bytes) VALUES ('{"it''s": ["\\"]}', '{1,2}', '\x00ff');
		CREATE TABLE readings (at timestamptz NOT NULL) PARTITION BY RANGE (at);
		CREATE TABLE readings_2030 PARTITION OF readings FOR VALUES FROM ('2030-01-01') TO ('2031-01-01');
		INSERT INTO readings VALUES ('2030-06-01')`,
		zeros: []string{"count(DISTINCT (doc, tags, bytes)) - 1 FROM copies", `count(DISTINCT "a b") - 2 FROM other."Odd ""One"""`}},
	{name: "the types of MySQL", kinds: "mysql", schema: `
		CREATE TABLE made (id binary(16) PRIMARY KEY, mood enum('sad', 'it''s') NOT NULL, options set('a', 'b') NOT NULL, doc json NOT NULL,
			flag bit(1) NOT NULL, born year NOT NULL, place point NOT NULL, tiny tinyint unsigned NOT NULL UNIQUE, at datetime(6) NOT NULL DEFAULT now(6));
		CREATE TABLE copies (id SERIAL_KEY, made_id binary(16), doc json, flag bit(1), bytes blob, place point, born year, body text, FULLTEXT (body));
		INSERT INTO copies VALUES (1, NULL, '{"a": "\\\\"}', 1, X'00ff', point(1, 2), 1999, 'ünï')`,
		zeros: []string{"count(DISTINCT doc, bytes, born, body, hex(place)) - 1 FROM copies"}},
	{name: "the ways of SQLite", kinds: "sqlite", schema: `
		CREATE TABLE events (id blob PRIMARY KEY, a_at datetime, b_at datetime, c_ts bigint, d text, untyped) WITHOUT ROWID;
		INSERT INTO events VALUES (randomblob(16), '2026-03-01T12:00:00.123Z', 1772366400123, 1772366400, '2026-03-01 12:00:00', 1.5);
		CREATE TABLE strict_ones (id integer PRIMARY KEY, n int NOT NULL, r real NOT NULL, b blob NOT NULL, t text NOT NULL) STRICT`,
		zeros: []string{
			`count(*) FROM events WHERE length(id) <> 16 OR a_at NOT LIKE '20__-__-__T__:__:__.___Z' OR b_at NOT BETWEEN 1.7e12 AND 1.8e12
				OR c_ts NOT BETWEEN 1.7e9 AND 1.8e9 OR datetime(d) IS NOT d`,
			"count(DISTINCT a_at) < 100 OR count(DISTINCT b_at) < 100 OR count(DISTINCT c_ts) < 100 OR count(DISTINCT d) < 100 FROM events",
		}},
}

func TestHardSchemasAreFilled(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		for _, hard := range hardSchemas {
			if hard.kinds != "" && !strings.Contains(hard.kinds, string(kind)) {
				continue
			}
			t.Run(hard.name, func(t *testing.T) {
				db := open(t, kind, hard.schema)
				fillAll(t, 2000, db)
				for _, zero := range hard.zeros {
					db.expect(zero, 0, 0)
				}
			})
		}
	})
}

func TestATableThatOneSideRefusesIsNamedAndCostsNoOtherItsRows(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		const schema = `CREATE TABLE primes (id SERIAL_KEY, n int NOT NULL, note_id int CHECK_HERE);
			CREATE TABLE notes (id SERIAL_KEY, prime_id int);
			CREATE TABLE proofs (id SERIAL_KEY, prime_id int NOT NULL)`
		base := open(t, kind, strings.Replace(schema, "CHECK_HERE", "", 1))
		head := open(t, kind, strings.Replace(schema, "CHECK_HERE", ", CONSTRAINT a_square CHECK (n * n = 7921)", 1))
		result := fill(t, data.Size{Rows: 500}, base, head)
		if !strings.Contains(result["primes"].Refusal, "a_square") || !strings.Contains(result["proofs"].Refusal, "needs a row of primes") {
			t.Errorf("got %+v", result)
		}
		for _, db := range []database{base, head} {
			db.expect("count(*) FROM primes", 0, 0)
			db.expect("count(*) FROM notes", 20, many)
			db.expect("count(prime_id) FROM notes", 0, 0)
		}
	})
}

func TestTriggersSleepThroughTheFillAndWorkAfterIt(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		db := open(t, kind, "CREATE TABLE orders (id SERIAL_KEY);\nCREATE TABLE outbox (n int);\n"+map[data.Kind]string{
			data.Postgres: `CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO outbox VALUES (1); RETURN NEW; END';
				CREATE TRIGGER tell AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION tell()`,
			data.MySQL:  "CREATE TRIGGER tell AFTER INSERT ON orders FOR EACH ROW BEGIN INSERT INTO outbox VALUES (length('it''s')); END",
			data.SQLite: "CREATE TRIGGER tell AFTER INSERT ON orders BEGIN INSERT INTO outbox VALUES (1); END",
		}[kind])
		fill(t, data.Size{Rows: 100}, db)
		db.run("INSERT INTO orders VALUES (999999)")
		db.expect("count(*) FROM outbox", 1, 1)
		db.expect("count(*) FROM orders", 100, many)
	})
}

func TestAFullTextIndexIsFedByItsTrigger(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, `CREATE TABLE notes (id SERIAL_KEY, body text);
		CREATE VIRTUAL TABLE search USING fts5(body, content=notes, content_rowid=id);
		CREATE TRIGGER feed AFTER INSERT ON notes BEGIN INSERT INTO search (rowid, body) VALUES (new.id, new.body); END;
		INSERT INTO notes (body) VALUES ('a needle')`)
	if result := fill(t, data.Size{Rows: 100}, db); len(result) != 1 {
		t.Errorf("got %+v, want notes alone", result)
	}
	db.expect("count(*) FROM search WHERE search MATCH 'needle'", 100, many)
}

func TestIDsThatTheServiceHandsOutStayFree(t *testing.T) {
	t.Parallel()
	db := open(t, data.Postgres, `CREATE SEQUENCE pooled INCREMENT 50;
		CREATE TABLE pets (id bigint PRIMARY KEY);
		INSERT INTO pets VALUES (nextval('pooled'))`)
	fillAll(t, 500, db)
	db.run("INSERT INTO pets VALUES (2), (nextval('pooled'))")
}
