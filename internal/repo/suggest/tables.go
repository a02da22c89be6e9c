package suggest

import (
	"path"
	"regexp"
	"strings"
)

var missingTable = regexp.MustCompile(`(?i)no such table|(relation|table) \S+ (does not|doesn't) exist|(run|pending|apply).{0,30}migrat|schema is not up to date`)

// migrate tries the next command that may make the tables, and last the repository's SQL files.
func (s *Guess) migrate(t Trouble) string {
	if t.Step == Building || !t.LacksTables && !missingTable.MatchString(t.Output) {
		return ""
	}
	if !next(&s.seed, &s.otherSeeds) {
		command := s.sqlMigrations()
		if command == "" || command == s.seed {
			return ""
		}
		s.seed = command
	}
	return "seeding with `" + s.seed + "`"
}

// onTables gives a build the tables that it needs, and takes them away again: the service may make them itself.
func (s *Guess) onTables(build string) string {
	if !s.buildsOnTables {
		return build
	}
	migrations := s.sqlMigrations()
	if migrations == "" {
		return build
	}
	return andThen(migrations, build, emptyDatabase[s.database])
}

var emptyDatabase = map[string]string{
	postgres: `dropdb --force "$(printenv PGDATABASE)" && createdb`, // a build that names $PGDATABASE is never reused
	mysql:    `echo "DROP DATABASE $MYSQL_DATABASE; CREATE DATABASE $MYSQL_DATABASE" | ` + sqlClients[mysql],
}

var (
	sqlMigration = regexp.MustCompile(`(?i)^[\w./-]*(migrat\w*|schema)/([\w.-]+/)?[\w.-]+\.sql$`)
	sqlSchema    = regexp.MustCompile(`(?i)^([\w./-]*/)?(schema|init|structure|database|db|tables)\.sql$`)
	otherDialect = map[string]*regexp.Regexp{postgres: regexp.MustCompile(`mysql|maria|sqlite`), mysql: regexp.MustCompile(`postgres|sqlite`)}
	sqlClients   = map[string]string{
		postgres: "psql -q -v ON_ERROR_STOP=1",
		mysql:    `MYSQL_PWD=$MYSQL_PASSWORD $(command -v mariadb || echo mysql) -h $MYSQL_HOST -P $MYSQL_PORT -u $MYSQL_USER $MYSQL_DATABASE`,
	}
)

// sqlMigrations applies the files that a separate tool would, such as migrate, goose, dbmate or Diesel, in the
// order of their numbers and without the steps down.
func (s *Guess) sqlMigrations() string {
	if s.database == "" {
		return ""
	}
	var schema string
	for _, file := range s.project.repo.files {
		name, inside := strings.CutPrefix(file, s.project.dir+"/")
		switch match := sqlMigration.FindStringSubmatch(name); {
		case !inside && s.project.dir != ".", otherDialect[s.database].MatchString(name), strings.HasPrefix(name, "-"):
		case match != nil:
			folder := path.Dir(name)
			if match[2] != "" && strings.ContainsAny(match[2][:1], "0123456789") {
				folder = path.Dir(folder) + "/*"
			}
			return `for f in $(ls ` + folder + `/*.sql | grep -v down.sql | sort -V); do sed -E '/^-- *[+]?(goose|migrate)[ :][Dd]own/,$d' "$f"; echo ';'; done | ` + sqlClients[s.database]
		case schema == "" && sqlSchema.MatchString(name):
			schema = sqlClients[s.database] + " <" + name
		}
	}
	return schema
}
