package store

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Unavailable reports whether an error means that Postgres is down, restarting or out of space.
func Unavailable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection exceptions, insufficient resources, shutdowns, and a standby after a failover.
		return strings.HasPrefix(refusal.Code, "08") || strings.HasPrefix(refusal.Code, "53") ||
			strings.HasPrefix(refusal.Code, "57P") || refusal.Code == "25006"
	}
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[*net.OpError](err)
	return refused || broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || pgconn.SafeToRetry(err)
}

// Patiently makes a call again while Postgres is unavailable, until ctx ends. The call must be safe
// to repeat, since one that got no answer may have been committed.
func Patiently(ctx context.Context, call func() error) error {
	for {
		err := call()
		if !Unavailable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
}
