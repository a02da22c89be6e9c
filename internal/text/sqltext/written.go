package sqltext

// WrittenIn reports whether the statement that Tables found it in inserts into, updates or deletes from the table.
func (t Table) WrittenIn(sql string) bool {
	before := Tokenize(sql[:t.start])
	return Tokenize(sql[t.start:t.end])[0].Is("into", "update") || len(before) > 0 && before[len(before)-1].Is("delete")
}
