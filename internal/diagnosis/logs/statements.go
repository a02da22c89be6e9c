package logs

import (
	"regexp"
	"strings"
)

var (
	// sqlStart also knows a SELECT whose FROM is on the next line.
	sqlStart = regexp.MustCompile(`\bSELECT\s+\S|^\s*select\s*$|(?i:\bselect\s.*\sfrom\s|\binsert\s+(or \w+ )?into\s|\bupdate\s+\S+\s+set\s|\bdelete\s+from\s)`)
	sqlValue = regexp.MustCompile(`'(?:[^']|'')*'|\$\d+|\b\d+(?:\.\d+)?\b|\?`)
	sqlList  = regexp.MustCompile(`\?(?:\s*,\s*\?)+`)
	sqlNote  = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)
)

// Normalize puts a statement on one line, without its comments and its values.
func Normalize(statement string) string {
	statement = sqlNote.ReplaceAllString(sqlValue.ReplaceAllString(statement, "?"), " ")
	return strings.Join(strings.Fields(sqlList.ReplaceAllString(statement, "?, …")), " ")
}

// statementIn is the SQL that a line logs. An error that quotes its statement logs none.
func statementIn(message string) string {
	at := sqlStart.FindStringIndex(message)
	if at == nil {
		return ""
	}
	if before := strings.ToLower(message[:at[0]]); alarming.MatchString(before) || strings.HasSuffix(before, "[sql: ") {
		return ""
	}
	return message[at[0]:]
}

// Logged is how often a side logged one statement.
type Logged struct {
	Total      float64
	ByEndpoint map[string]float64
}

// Statements counts the SQL that the side logged under load, by its normal form.
func (d *Digest) Statements(redact func(string) string) map[string]Logged {
	statements := map[string]Logged{}
	for _, t := range d.templates {
		if t.seen < 3 || len(t.byEndpoint) == 0 {
			continue
		}
		text := statementIn(cutAtWord([]byte(message(t.example)), 2*longestKey))
		if text == "" {
			continue
		}
		text = Normalize(redact(text))
		logged := statements[text]
		if logged.ByEndpoint == nil {
			logged.ByEndpoint = map[string]float64{}
		}
		for endpoint, count := range t.byEndpoint {
			logged.Total += count
			logged.ByEndpoint[endpoint] += count
		}
		statements[text] = logged
	}
	return statements
}
