package sqltext

import "strings"

// WrittenIn reports whether the statement that Tables found it in inserts into, updates or deletes from the table.
func (t Table) WrittenIn(sql string) bool {
	keyword, before := strings.ToLower(sql[t.start:t.end]), strings.ToLower(strings.TrimSpace(sql[:t.start]))
	return strings.HasPrefix(keyword, "into") || strings.HasPrefix(keyword, "update") || strings.HasSuffix(before, "delete")
}
