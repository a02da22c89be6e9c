package service

import (
	"context"

	"github.com/loadgate/loadgate/internal/load/data"
)

// census is what a side's databases hold.
type census struct {
	databases int
	// rows are by table, summed over the databases.
	rows     map[string]int
	catalogs []data.Catalog
}

// census leaves out a database that cannot be read, such as one whose tables need a module of the service's.
func (s *stores) census(ctx context.Context) census {
	if len(s.open) == 0 {
		defer s.close() // an open connection changes when SQLite writes its log back
	}
	databases, _ := s.list(ctx, nil)
	found := census{databases: len(databases), rows: map[string]int{}}
	for _, database := range databases {
		catalog, err := database.Catalog(ctx)
		if err != nil {
			continue
		}
		found.catalogs = append(found.catalogs, catalog)
		for table, rows := range catalog.Rows() {
			found.rows[table] += rows
		}
	}
	return found
}
