package memory

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/loadgate/loadgate/internal/host/pgserver"
)

// Location says where a reader finds a memory: in a server's database when Repository is set, and
// otherwise in the data folder.
type Location struct {
	DataDir, RepoPath string
	// DatabaseURL is empty for the server's own Postgres under DataDir.
	DatabaseURL string
	// Repository is owner/name.
	Repository string
}

// Open migrates nothing, so a read-only role will do.
func (l Location) Open(ctx context.Context) (_ *Store, release func(), _ error) {
	if l.Repository == "" {
		return OpenLocal(l.DataDir, l.RepoPath), func() {}, nil
	}
	if l.DatabaseURL == "" {
		return l.openServersOwn(ctx)
	}
	config, err := pgxpool.ParseConfig(l.DatabaseURL)
	if err != nil {
		// The parser's message can quote the password.
		return nil, nil, errors.New("LOADGATE_DATABASE_URL is not valid; its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	store, err := findInPostgres(ctx, pool, l.Repository)
	if err != nil {
		pool.Close()
		return nil, nil, err
	}
	return store, pool.Close, nil
}

func (l Location) openServersOwn(ctx context.Context) (_ *Store, release func(), _ error) {
	own := filepath.Join(l.DataDir, "postgres")
	if !pgserver.Exists(own) {
		return nil, nil, errors.New("a repository's name finds a server's memory: set LOADGATE_DATABASE_URL or LOADGATE_DATA_DIR as the server has it")
	}
	address, detach, err := pgserver.Attach(ctx, own, "loadgate")
	if err != nil {
		return nil, nil, err
	}
	l.DatabaseURL = address
	store, disconnect, err := l.Open(ctx)
	if err != nil {
		detach()
		return nil, nil, err
	}
	return store, func() { disconnect(); detach() }, nil
}
