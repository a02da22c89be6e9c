package app

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/app/metrics"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/web"
)

func (s *Server) openPages(ctx context.Context, store *store.Store, metrics *metrics.Metrics) (web.Site, error) {
	key, err := store.LinkKey(ctx)
	if err != nil {
		return web.Site{}, fmt.Errorf("reading the key that signs links: %w", err)
	}
	readers := &linkReaders{settings: s.Settings, maxAge: 60 * s.beat, seenPublic: map[int64]time.Time{}}
	return web.Site{
		Store: store, Key: key, Retention: time.Duration(s.Settings.env.Retention), OperatorToken: s.Settings.env.OperatorToken,
		LinkShowsAll: readers.maySeeAll, StuckRuns: metrics.StuckRuns, Log: s.Log,
	}, nil
}

// linkReaders decides what those who follow a run's link may see.
type linkReaders struct {
	settings Settings
	// maxAge keeps strangers' visits from using up the App's calls to GitHub.
	maxAge time.Duration

	mu         sync.Mutex
	seenPublic map[int64]time.Time
}

// maySeeAll is true on a private repository, where only someone with read access is shown the link.
// GitHub is asked as the page is opened, since a repository can be made public with its old comments.
// So only the answer that it is public is kept.
func (r *linkReaders) maySeeAll(ctx context.Context, pull store.Pull) bool {
	if r.settings.grants.For(pull.Repository.FullName, false).PublicLogs {
		return true
	}
	r.mu.Lock()
	last := r.seenPublic[pull.Repository.ID]
	r.mu.Unlock()
	if time.Since(last) < r.maxAge {
		return false
	}
	// A repository that cannot be read counts as public.
	present, _ := r.settings.app.Repository(pull.Repository).About(context.WithoutCancel(ctx))
	if !present.Private {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seenPublic[pull.Repository.ID] = time.Now()
	}
	return present.Private
}

// runURL makes every link to a run's page. It is empty when the server has no public address.
func (rt routes) runURL(runID string) string {
	if rt.settings.env.PublicURL == "" {
		return ""
	}
	return string(rt.settings.env.PublicURL) + "/runs/" + rt.pages.RunLink(runID)
}
