package commands

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/report"
)

func TestAMigrationIsInTheRepositorysStyle(t *testing.T) {
	t.Parallel()
	const safe, up, down = "CREATE INDEX CONCURRENTLY i ON t (c);\n", "CREATE INDEX i ON t (c);\n", "DROP INDEX i;\n"
	type files = map[string]string
	for name, c := range map[string]struct{ have, want files }{
		"plain": {
			files{"migrations/009_a.sql": "", "migrations/README.md": "", "migrations/embed.go": "", "cmd/migrate/main.go": "", "vendor/x/migrations/1_a.sql": ""},
			files{"migrations/010_add_missing_index.sql": up},
		},
		"goose": {
			files{"db/migrations/00001_a.sql": "-- +goose Up\n"},
			files{"db/migrations/00002_add_missing_index.sql": "-- +goose NO TRANSACTION\n-- +goose Up\n" + safe + "\n-- +goose Down\n" + down},
		},
		"dbmate": {
			files{"db/migrations/20240101000000_a.sql": "-- migrate:up\n"},
			files{"db/migrations/20250301120000_add_missing_index.sql": "-- migrate:up transaction:false\n" + safe + "\n-- migrate:down\n" + down},
		},
		"golang-migrate": {
			files{"migrations/9_a.up.sql": "", "migrations/10_b.up.sql": "", "migrations/10_b.down.sql": ""},
			files{"migrations/11_add_missing_index.up.sql": up, "migrations/11_add_missing_index.down.sql": down},
		},
		"Flyway":                {files{"src/db/migration/V2__a.sql": "", "src/db/migration/R__v.sql": ""}, files{"src/db/migration/V3__add_missing_index.sql": up}},
		"Flyway's minor":        {have: files{"db/migration/V2_1__a.sql": ""}},
		"none":                  {have: files{"schema.sql": ""}},
		"two folders":           {have: files{"a/migrations/1_a.sql": "", "b/migrations/1_a.sql": ""}},
		"checksums":             {have: files{"migrations/1_a.sql": "", "migrations/atlas.sum": ""}},
		"a journal":             {have: files{"migrations/0000_a.sql": "", "migrations/meta/_journal.json": ""}},
		"Prisma":                {have: files{"prisma/migrations/20240101000000_a/migration.sql": ""}},
		"Django":                {have: files{"shop/migrations/0001_initial.py": ""}},
		"some in Go":            {have: files{"migrations/1_a.sql": "", "migrations/2_b.go": ""}},
		"Liquibase":             {have: files{"migrations/1_a.sql": "--liquibase formatted sql\n"}},
		"its own record keeper": {have: files{"migrations/1_a.sql": "INSERT INTO schema_migrations VALUES (1);"}},
	} {
		var got files
		if newest, ok := newestMigration(slices.Sorted(maps.Keys(c.have))); ok {
			fix := report.Fix{SQL: safe, Transactional: up, Undo: down}
			for _, file := range newest.next(c.have[newest.path], fix, time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)) {
				if got == nil {
					got = files{}
				}
				got[file.Path] = file.Content
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
