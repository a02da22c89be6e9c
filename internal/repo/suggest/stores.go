package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The stores that have a local stand-in. The first two are also the config's keys.
const (
	postgres = "postgres"
	mysql    = "mysql"
	redis    = "redis"
)

var (
	// imageName leaves out an image's registry, owner and tag.
	imageName  = regexp.MustCompile(`^(?:[^$]*/)?([\w.-]+)`)
	storeNames = map[string]*regexp.Regexp{
		postgres: regexp.MustCompile(`^(postgres(ql)?|postgis|pgvector|timescaledb(-ha)?|pgautoupgrade)$`),
		mysql:    regexp.MustCompile(`^(mysql(-server)?|mariadb|percona(-server)?)$`),
		redis:    regexp.MustCompile(`^(rediss?(-stack(-server)?)?|valkey|keydb)$`),
	}
)

// standIn names the local program for an image or a URL's scheme, or is "".
func standIn(image string) string {
	for store, pattern := range storeNames {
		if pattern.MatchString(capture(imageName, image)) {
			return store
		}
	}
	return ""
}

// addDrivers notes the database servers that a manifest has a client for.
func (s *Guess) addDrivers(hasPostgres, hasMySQL bool) {
	if hasPostgres {
		s.drivers = append(s.drivers, postgres)
	}
	if hasMySQL {
		s.drivers = append(s.drivers, mysql)
	}
}

var urlScheme = regexp.MustCompile(`^(?:jdbc:)?(\w+)(?:\+\w+)?://`)

// chooseStores goes by what runs in production. Failing that, a service that can use SQLite is left to,
// since that is then its default, and any other gets the server that its tests or its drivers point to.
func (s *Guess) chooseStores(d *declared, values map[string]string) {
	var inProduction, inTests, missing []string
	for _, image := range d.images {
		if inProduction = append(inProduction, standIn(image)); standIn(image) == "" {
			missing = appendNew(missing, capture(imageName, image))
		}
	}
	for name, value := range values {
		if slices.Contains(engineParts, capture(databasePart, name)) {
			value = strings.Replace(value, "pgsql", postgres, 1) + "://"
		}
		inProduction = append(inProduction, standIn(capture(urlScheme, value)))
	}
	for _, image := range d.testImages {
		if inTests = append(inTests, standIn(image)); standIn(image) == "" {
			missing = appendNew(missing, capture(imageName, image))
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("There is no local stand-in for the image of %s. If the service needs one, start it under needs.", strings.Join(missing, ", ")))
	}
	// An example may name a server that the service has no client for.
	lacksDriver := func(store string) bool { return len(s.drivers) > 0 && !slices.Contains(s.drivers, store) }
	evidence := [][]string{slices.DeleteFunc(slices.Clone(inProduction), lacksDriver)}
	if !s.project.mentions("sqlite") && !strings.HasPrefix(s.stack, "Java (Spring") {
		evidence = append(evidence, slices.DeleteFunc(slices.Clone(inTests), lacksDriver), s.drivers)
	}
	for _, stores := range evidence {
		for _, server := range []string{postgres, mysql} {
			if s.database == "" && slices.Contains(stores, server) {
				s.database = server
			}
		}
	}
	s.redis = slices.Contains(inProduction, redis) || slices.DeleteFunc(slices.Clone(s.read), notOurs.MatchString).find(redisPart) != ""
	s.passStores(values)
}

var (
	databaseURL  = regexp.MustCompile(`^(\w+_)?((DATABASE|DB|POSTGRES(QL)?|PG|MYSQL|DATASOURCE)_(URL|URI|DSN|SOURCE|CONN(ECTION)?_STRING|CONN)|DSN)$`)
	databasePart = regexp.MustCompile(`^(?:\w+_)?(?:DATABASE|DB|POSTGRES(?:QL)?|PG|MYSQL|MARIADB|DATASOURCE)__?(HOST|HOSTNAME|SERVER|PORT|USER|USERNAME|PASSWORD|PASS|NAME|DB|DATABASE|SSL|SSL_?MODE|ENGINE|TYPE|DIALECT|DRIVER|CONNECTION)$`)
	redisPart    = regexp.MustCompile(`^(?:\w+_)?REDIS_(URL|URI|DSN|HOST|ADDR|ADDRESS|PORT)$`)
	notOurs      = regexp.MustCompile(`TEST|SENTRY|MONGO|INFLUX|CLICKHOUSE|MAIL`)

	// serverVariables are the run's own for each server, in the order of partNames.
	serverVariables = map[string][]string{
		postgres: {"PGHOST", "PGPORT", "PGUSER", "PGPASSWORD", "PGDATABASE"},
		mysql:    {"MYSQL_HOST", "MYSQL_PORT", "MYSQL_USER", "MYSQL_PASSWORD", "MYSQL_DATABASE"},
	}
	engineParts = []string{"ENGINE", "TYPE", "DIALECT", "DRIVER", "CONNECTION"}
	partNames   = [][]string{{"HOST", "HOSTNAME", "SERVER"}, {"PORT"}, {"USER", "USERNAME"}, {"PASSWORD", "PASS"}, {"NAME", "DB", "DATABASE"}}
)

// passStores points every variable that leads to a store at the run's own.
func (s *Guess) passStores(declared map[string]string) {
	for _, name := range s.read {
		value, isStore := s.storeValue(name, declared[name])
		if isStore && value != "" && value != "${"+name+"}" && !s.isSet(name) && !notOurs.MatchString(name) {
			s.set(name, value)
		}
	}
}

// storeValue is a variable's value if it leads to a store, in the form of its declared value. It is ""
// for a store that the run does not start.
func (s *Guess) storeValue(name, declared string) (value string, isStore bool) {
	scheme, part := standIn(capture(urlScheme, declared)), capture(databasePart, name)
	switch {
	case scheme == redis || redisPart.MatchString(name):
		return s.redisValue(capture(redisPart, name)), true
	case scheme == "" && part == "" && !databaseURL.MatchString(name):
		return "", false
	case s.database == "" || scheme != "" && scheme != s.database:
		return "", true
	case part == "":
		return s.databaseURL(declared), true
	case part == "SSL":
		return "false", true
	case strings.HasPrefix(part, "SSL"):
		return "disable", true
	}
	if i := slices.IndexFunc(partNames, func(names []string) bool { return slices.Contains(names, part) }); i >= 0 {
		return "${" + serverVariables[s.database][i] + "}", true
	}
	if plainValue.MatchString(declared) && !otherDialect[s.database].MatchString(declared) {
		return declared, true
	}
	return s.database, true
}

func (s *Guess) redisValue(part string) string {
	switch {
	case !s.redis:
		return ""
	case part == "HOST":
		return "127.0.0.1"
	case part == "PORT":
		return "${REDIS_PORT}"
	case strings.HasPrefix(part, "ADDR"):
		return "127.0.0.1:${REDIS_PORT}"
	}
	return "redis://127.0.0.1:${REDIS_PORT}"
}

// databaseURL keeps only the scheme of a declared URL, which may name the driver.
func (s *Guess) databaseURL(declared string) string {
	switch scheme := urlScheme.FindString(declared); {
	case s.database == mysql && s.stack == "Go" && scheme == "":
		return "${MYSQL_USER}:${MYSQL_PASSWORD}@tcp(${MYSQL_HOST}:${MYSQL_PORT})/${MYSQL_DATABASE}?parseTime=true&multiStatements=true"
	case standIn(capture(urlScheme, declared)) != "" && scheme != s.database+"://":
		return s.databaseURLWith(scheme)
	case scheme == "" && s.database == postgres && s.project.mentions("asyncpg") && s.project.mentions("create_async_engine"):
		return s.databaseURLWith("postgresql+asyncpg://")
	}
	return "${DATABASE_URL}"
}

func (s *Guess) databaseURLWith(scheme string) string {
	v := serverVariables[s.database]
	if !strings.HasPrefix(scheme, "jdbc:") {
		scheme += "${" + v[2] + "}:${" + v[3] + "}@"
	}
	return scheme + "${" + v[0] + "}:${" + v[1] + "}/${" + v[4] + "}"
}

// DropDatabase takes away a server that the service turned out not to use.
func (s *Guess) DropDatabase() {
	s.env = slices.DeleteFunc(s.env, func(v variable) bool {
		return databasePart.MatchString(v.name) || strings.Contains(v.value, "${DATABASE_URL}") || strings.Contains(v.value, "${"+serverVariables[s.database][0]+"}")
	})
	s.database = ""
}
