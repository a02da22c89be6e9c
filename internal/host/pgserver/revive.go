package pgserver

import (
	"context"
	"fmt"
)

// Revive starts the server again on the same port, after ending it if it still runs. It must not
// overlap Done or Stop. After an error it may be called again.
func (s *Server) Revive(ctx context.Context) error {
	if s.process != nil {
		s.process.Stop()
	}
	s.cluster.clearStalePidFile(ctx)
	err := s.launch(false)
	if err == nil {
		err = s.awaitConnections(ctx)
	}
	if err != nil {
		return fmt.Errorf("restart Postgres: %w", err)
	}
	return nil
}
