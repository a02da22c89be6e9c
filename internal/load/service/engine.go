package service

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/host/dbserver"
	"github.com/loadgate/loadgate/internal/host/mysqlserver"
	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/load/data"
)

const databaseName = "app"

// server is a pgserver.Server or a mysqlserver.Server.
type server interface {
	Open(database string) (*sql.DB, error)
	CreateDatabase(ctx context.Context, name string) (url string, err error)
	Password() string
	Stop()
}

// engine is what differs between the kinds of database server.
type engine struct {
	name string
	kind data.Kind
	// maintenance is the database in which questions about the whole server are asked.
	maintenance string
	// databases lists those that a service may use. Of the rest, tables and changes count something
	// in the current database, and connections and clients on the whole server.
	databases string
	tables    string
	// changes counts all that a new server lacks.
	changes string
	// connections is the number made since the server started, and clients that of those open now
	// which are not loadgate's. clients is needed only where connections may lag.
	connections, clients string
}

const (
	// Postgres numbers what initdb did not make from this OID on.
	firstUserOID = "16384"
	mysqlSchemas = "'mysql', 'information_schema', 'performance_schema', 'sys'"
)

var (
	postgresEngine = engine{
		name: "Postgres", kind: data.Postgres, maintenance: "postgres",
		databases: "SELECT datname FROM pg_database WHERE datallowconn AND NOT datistemplate",
		tables:    "SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= " + firstUserOID,
		changes: `SELECT count(*) + (SELECT count(*) FROM pg_db_role_setting) FROM (
			SELECT oid FROM pg_class UNION ALL SELECT oid FROM pg_namespace UNION ALL SELECT oid FROM pg_proc
			UNION ALL SELECT oid FROM pg_type UNION ALL SELECT oid FROM pg_roles
			UNION ALL SELECT oid FROM pg_database WHERE datname <> current_database()) made WHERE oid >= ` + firstUserOID,
		connections: "SELECT sum(sessions)::bigint FROM pg_stat_database",
		clients:     "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name <> '" + pgserver.ClientName + "'",
	}
	mysqlEngine = engine{
		name: "MySQL", kind: data.MySQL,
		databases: "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN (" + mysqlSchemas + ")",
		tables:    "SELECT count(*) FROM information_schema.tables WHERE table_schema = database()",
		changes: `SELECT (SELECT count(*) FROM information_schema.tables WHERE table_schema = database())
			+ (SELECT count(*) FROM information_schema.schemata WHERE schema_name NOT IN (database(), ` + mysqlSchemas + `))
			+ (SELECT count(*) FROM mysql.user WHERE host <> 'localhost' AND user <> 'root')`,
		connections: "SHOW GLOBAL STATUS LIKE 'Connections'",
	}
)

// startPostgres gives a URL with no query, as no parameter suits every driver. Those that would insist
// on TLS read PGSSLMODE.
func startPostgres(ctx context.Context, network *sandbox.Network) (*database, error) {
	server, err := pgserver.Start(ctx, pgserver.Options{Statements: true, Network: network})
	if err != nil {
		return nil, err
	}
	address, _, _ := strings.Cut(server.URL(databaseName), "?")
	return &database{engine: postgresEngine, server: server, daemon: server.Daemon, variables: map[string]string{
		"DATABASE_URL": address,
		"PGHOST":       dbserver.Host,
		"PGPORT":       strconv.Itoa(server.Port()),
		"PGUSER":       pgserver.User,
		"PGPASSWORD":   server.Password(),
		"PGDATABASE":   databaseName,
		"PGSSLMODE":    "disable",
	}}, nil
}

func startMySQL(ctx context.Context, network *sandbox.Network) (*database, error) {
	server, err := mysqlserver.Start(ctx, network)
	if err != nil {
		return nil, err
	}
	return &database{engine: mysqlEngine, server: server, daemon: server.Daemon, variables: map[string]string{
		"DATABASE_URL":   server.URL(databaseName),
		"MYSQL_HOST":     dbserver.Host,
		"MYSQL_PORT":     strconv.Itoa(server.Port()),
		"MYSQL_USER":     mysqlserver.User,
		"MYSQL_PASSWORD": server.Password(),
		"MYSQL_DATABASE": databaseName,
		// The command-line client reads these.
		"MYSQL_TCP_PORT": strconv.Itoa(server.Port()),
		"MYSQL_PWD":      server.Password(),
	}}, nil
}
