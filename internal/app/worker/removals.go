package worker

import (
	"context"
	"errors"
	"time"

	"github.com/loadgate/loadgate/webhook"
)

// noticeRemoved starts the grace period of repositories whose removal no event told of: one from
// before the server kept track, one during a long outage, or a deleted repository.
func (p Pool) noticeRemoved(ctx context.Context) error {
	if p.App == nil || p.RemovalGrace == 0 {
		return nil
	}
	unchecked, err := p.Store.Removals.TakeUnchecked(ctx)
	for _, repository := range unchecked {
		installation, failure := p.App.InstallationOf(ctx, repository)
		if failure == nil && installation == 0 {
			p.Log.Info("the App no longer has a repository, whose data will be deleted", "repository", repository.FullName, "after", p.RemovalGrace)
			failure = p.Store.Removals.Start(ctx, repository.ID)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// deleteRemoved deletes the data of each repository whose grace period is over.
func (p Pool) deleteRemoved(ctx context.Context) error {
	if p.App == nil || p.RemovalGrace == 0 {
		return nil
	}
	due, err := p.Store.Removals.Due(ctx, p.RemovalGrace)
	for _, repository := range due {
		err = errors.Join(err, p.deleteUnlessInstalled(ctx, repository))
	}
	return err
}

// deleteUnlessInstalled asks GitHub first, since the event of a reinstall may have been lost.
func (p Pool) deleteUnlessInstalled(ctx context.Context, repository webhook.Repository) error {
	installation, err := p.App.InstallationOf(ctx, repository)
	switch {
	case err != nil:
		return err
	case installation != 0:
		return p.Store.Removals.Cancel(ctx, repository.ID, installation)
	}
	p.Log.Info("deleting the runs, memory and acceptances of a removed repository", "repository", repository.FullName)
	// A worker on another machine drops its mirror once it has been idle for the retention.
	return errors.Join(pruneMirror(p.mirrorDir(repository.ID), time.Now()), p.Store.Removals.Delete(ctx, repository.ID))
}
