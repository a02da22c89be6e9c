package store

import (
	"context"
	"errors"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
)

// ExpireMemories has every repository's memory forget what is unconfirmed and older than age.
func (u Upkeep) ExpireMemories(ctx context.Context, age time.Duration) error {
	memories, err := memory.AllInPostgres(ctx, u.pool)
	for _, m := range memories {
		err = errors.Join(err, m.Expire(ctx, age, time.Now()))
	}
	return err
}
