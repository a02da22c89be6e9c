package app

import (
	"context"
	"fmt"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/web"
)

func (s *Settings) readOperatorToken(v variables) error {
	if s.operatorToken = v.get("LOADGATE_OPERATOR_TOKEN"); s.operatorToken != "" && len(s.operatorToken) < minTokenLength {
		return fmt.Errorf("LOADGATE_OPERATOR_TOKEN must have %d characters or more; `openssl rand -hex 32` makes one", minTokenLength)
	}
	return nil
}

func (s *Server) openPages(ctx context.Context, store *store.Store) (web.Site, error) {
	key, err := store.LinkKey(ctx)
	if err != nil {
		return web.Site{}, fmt.Errorf("reading the key that signs links: %w", err)
	}
	return web.Site{Store: store, Key: key, Retention: s.Settings.retention, OperatorToken: s.Settings.operatorToken, Log: s.Log}, nil
}

// runURL makes every link to a run's page. It is empty when the server has no public address.
func (rt routes) runURL(runID string) string {
	if rt.settings.publicURL == "" {
		return ""
	}
	return rt.settings.publicURL + "/runs/" + rt.pages.RunLink(runID)
}
