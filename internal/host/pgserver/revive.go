package pgserver

import (
	"context"
	"fmt"
)

// Revive starts the server again on the same port, after ending it if it still runs. It must not
// overlap Stop. After an error it may be called again.
func (s *Server) Revive(ctx context.Context) error {
	s.Kill()
	s.cluster.clearStalePidFile(ctx)
	if err := s.Relaunch(ctx); err != nil {
		return fmt.Errorf("restart Postgres: %w", err)
	}
	return nil
}
