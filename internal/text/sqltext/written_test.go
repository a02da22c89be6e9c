package sqltext

import (
	"strings"
	"testing"
)

func TestWrittenTables(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]string{
		`SELECT * FROM a JOIN b ON true FOR UPDATE`:                            "",
		`INSERT INTO a SELECT * FROM b ON CONFLICT (id) DO UPDATE SET n = 1`:   "a",
		`update "a" set n = (select 1 from b)`:                                 "a",
		`WITH gone AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT FROM c`: "a b",
		`SELECT can_delete FROM a`:                                             "",
	} {
		var written []string
		for _, table := range Tables(sql) {
			if table.WrittenIn(sql) {
				written = append(written, table.Name)
			}
		}
		if got := strings.Join(written, " "); got != want {
			t.Errorf("%s writes %q, want %q", sql, got, want)
		}
	}
}
