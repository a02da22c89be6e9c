package logs

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// sqlStart also knows a SELECT whose FROM is on the next line.
var sqlStart = regexp.MustCompile(`\bSELECT\s+\S|^\s*select\s*$|(?i:\bselect\s.*\sfrom\s|\binsert\s+(or \w+ )?into\s|\bupdate\s+\S+\s+set\s|\bdelete\s+from\s)`)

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

// Statements counts the SQL that the side logged under load, by its fingerprint.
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
		text = sqltext.Fingerprint(redact(text))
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
