package counters

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// newNames lists the names in a statement of head's that none of base's has, in lower case and with spaces between.
func (c comparison) newNames(statement string) string {
	const most = 20
	namesIn := func(sql string) (names []string) {
		for _, t := range sqltext.Tokenize(sql) {
			if t.Kind == sqltext.Word || t.Kind == sqltext.Quoted {
				names = append(names, strings.ToLower(t.Text))
			}
		}
		return names
	}
	known := map[string]bool{}
	for fingerprint := range c.base.large.Statements {
		for _, name := range namesIn(fingerprint) {
			known[name] = true
		}
	}
	names := slices.DeleteFunc(namesIn(statement), func(name string) bool {
		seen := known[name]
		known[name] = true
		return seen || len(name) < 4
	})
	return strings.Join(names[:min(len(names), most)], " ")
}
