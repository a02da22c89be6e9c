package data_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/load/data"
)

func TestOnlyApplicationRowsMakeTheSidesUneven(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE tickets (id SERIAL_KEY);\nCREATE TABLE schema_migrations (version int);\n"
	base := open(t, data.SQLite, schema)
	head := open(t, data.SQLite, schema+"INSERT INTO schema_migrations VALUES (2);\nCREATE TABLE tags AS SELECT 1 AS id")
	sides := [][]data.Database{{base.Database}, {head.Database}}
	if data.Uneven(t.Context(), sides) {
		t.Error("a migration and its new table make them uneven")
	}
	if base.run("INSERT INTO tickets VALUES (1)"); !data.Uneven(t.Context(), sides) {
		t.Error("a ticket on base alone does not")
	}
}
