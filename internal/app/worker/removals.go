package worker

import (
	"context"
	"errors"

	"github.com/loadgate/loadgate/webhook"
)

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
	return p.Store.Removals.Delete(ctx, repository.ID)
}
