package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// inUse names the server's databases that hold tables, since a service may make its own beside the
// one in $DATABASE_URL. That one comes first, and stands alone, bare, when none has a table.
func (d *database) inUse(ctx context.Context) (names []string, bare bool, _ error) {
	if d == nil {
		return nil, false, nil
	}
	all, err := d.list(ctx, d.maintenance, d.databases)
	if err != nil {
		return nil, false, err
	}
	for _, name := range slices.Sorted(slices.Values(all)) {
		switch tables, err := d.number(ctx, name, d.tables); {
		case err != nil:
			return nil, false, err
		case tables > 0 && name == databaseName:
			names = slices.Insert(names, 0, name)
		case tables > 0:
			names = append(names, name)
		}
	}
	if len(names) == 0 && slices.Contains(all, databaseName) {
		return []string{databaseName}, true, nil
	}
	return names, false, nil
}

// watchUse is called just before the service starts, so that a build's or a seed's connections do not count.
func (d *database) watchUse(ctx context.Context) {
	if d != nil && !d.used {
		d.connectionsBefore, _ = d.othersConnections(ctx) // wasUsed meets the same error
	}
}

// wasUsed reports whether the service has ever connected. A server that cannot tell counts as used.
func (d *database) wasUsed(ctx context.Context) bool {
	if d == nil || d.used {
		return true
	}
	connections, err := d.othersConnections(ctx)
	d.used = err == nil && connections > d.connectionsBefore
	if err == nil && !d.used && d.clients != "" {
		clients, _ := d.number(ctx, d.maintenance, d.clients)
		d.used = clients > 0
	}
	return d.used || err != nil
}

func (d *database) othersConnections(ctx context.Context) (int64, error) {
	all, err := d.number(ctx, d.maintenance, d.connections)
	return all - d.daemon.Dials(), err
}

func (d *database) number(ctx context.Context, database, query string) (int64, error) {
	values, err := d.list(ctx, database, query)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.Join(values, ""), 10, 64)
}

// list returns the last column of a query's rows.
func (d *database) list(ctx context.Context, database, query string, args ...any) (values []string, err error) {
	// The code under test controls the server, and so how long it takes and how much it says.
	const patience, mostRows = 30 * time.Second, 1000
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, err := d.server.Open(database)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("ask the side's database: %w", err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var value string
	for err == nil && len(values) < mostRows && rows.Next() {
		err = rows.Scan(slices.Repeat([]any{&value}, len(columns))...)
		values = append(values, value)
	}
	return values, cmp.Or(err, rows.Err())
}
