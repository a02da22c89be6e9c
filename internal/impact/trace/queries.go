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

// routesWithChangedQueries returns the keys of the routes that reach a changed line with a query in it.
func (v *version) routesWithChangedQueries() map[string]bool {
	queryLines := map[string][]int{}
	for file, ranges := range v.edits {
		if len(ranges) == 0 {
			continue
		}
		lines := strings.Split(v.text(file), "\n")
		for _, r := range ranges {
			for n := r.First; n <= min(r.Last, len(lines)); n++ {
				if queryText.MatchString(lines[n-1]) {
					queryLines[file] = append(queryLines[file], n)
				}
			}
		}
	}
	changes := slices.DeleteFunc(slices.Clone(v.walked), func(c graph.Change) bool {
		lines := queryLines[c.File]
		i, _ := slices.BinarySearch(lines, c.Def.First)
		return path.Ext(c.File) != ".sql" && (i == len(lines) || lines[i] > c.Def.Last)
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
