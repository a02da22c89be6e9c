package counters

import "testing"

func TestNewNamesAreThoseThatBaseNeverUses(t *testing.T) {
	t.Parallel()
	var c comparison
	c.base.large.Statements = map[string]Statement{"SELECT title FROM marks WHERE owner = ?": {}}
	if got := c.newNames(`SELECT title, COUNT(t.id) AS "tag_count" FROM marks ORDER BY tag_count`); got != "count tag_count order" {
		t.Errorf("got %q", got)
	}
}
