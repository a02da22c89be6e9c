package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// queryText matches a line of SQL, or a call that only a database driver or an ORM has.
var queryText = regexp.MustCompile(`\b(SELECT|WHERE|JOIN|LIMIT|OFFSET|RETURNING)\s|` +
	`(?i:\b(select\s.+\sfrom|insert into|delete from|update\s+\w+\s+set|(order|group) by|(left|inner) join)\b)|` +
	`\.(Query(Row)?x?(Context)?\([^)]|(Exec|Select|Get)Context\(|(Where|Preload|Joins|Limit|Offset)\()|\b(db|DB|tx)\.[A-Z]\w*\(|` +
	`\.objects\.|\.query[.(]|\bsession\.(exec|scalar|add|commit|flush|refresh)|\.execute(many)?\(|` +
	`\b(filter_by|order_by|(select|prefetch)_related|(joined|selectin|subquery|lazy)load|relationship)\(|` +
	`\.(where|andWhere|orderBy|limit|offset|populate|findMany|findUnique|findFirst|findOne|findAndCount\w*|createQueryBuilder|(left|inner)Join\w*)\(|` +
	`\b(prisma|knex|sequelize|jdbcTemplate|entityManager)[.(]|[rR]epository\.\w+\(|@(Query|EntityGraph)\b|\bFetchType\.`)

// writeText matches SQL that writes, or a call by which an ORM does.
var writeText = regexp.MustCompile(`\b(INSERT|UPDATE|DELETE)\b|(?i:\b(insert\s+into|delete\s+from|update\s+\S+\s+set)\b|` +
	`\.(bulk_?)?(save|create|insert|upsert|update|delete|destroy|persist)(s|_?all|many|one)?\()|\bsession\.(add|merge)`)

// routesWithChanged returns the keys of the routes that reach a changed line which matches the text, or
// any change to a file with that extension.
func (v *version) routesWithChanged(text *regexp.Regexp, extension string) map[string]bool {
	matching := map[string][]int{}
	for file, ranges := range v.edits {
		if len(ranges) == 0 {
			continue
		}
		lines := strings.Split(v.text(file), "\n")
		for _, r := range ranges {
			for n := r.First; n <= min(r.Last, len(lines)); n++ {
				if text.MatchString(lines[n-1]) {
					matching[file] = append(matching[file], n)
				}
			}
		}
	}
	changes := slices.DeleteFunc(slices.Clone(v.walked), func(c graph.Change) bool {
		lines := matching[c.File]
		i, _ := slices.BinarySearch(lines, c.Def.First)
		return path.Ext(c.File) != extension && (i == len(lines) || lines[i] > c.Def.Last)
	})
	keys := map[string]bool{}
	if len(changes) > 0 {
		hits, _ := v.graph.Walk(changes)
		for _, hit := range hits {
			keys[hit.Route.Key()] = true
		}
	}
	return keys
}
