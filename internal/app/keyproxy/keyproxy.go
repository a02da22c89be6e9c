// Package keyproxy gives a run what it needs from GitHub: directly where the App's key is, and through
// the receiver on a worker that has none.
package keyproxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/app/triage"
	"github.com/loadgate/loadgate/webhook"
)

var (
	// ErrUnavailable marks a failure of GitHub or of the receiver that is likely to pass.
	ErrUnavailable = errors.New("unavailable")
	// ErrNoDeployments means that the App lacks the permission to read deployments.
	ErrNoDeployments = errors.New("the GitHub App may not read deployments: give it the Deployments permission")
)

// GitHub answers for a run whose lease is held, and gives store.ErrLeaseLost for any other.
type GitHub interface {
	Present(context.Context, store.Run) (github.PullRequest, error)
	ReadToken(context.Context, store.Run) (github.ReadToken, error)
	// SubmoduleToken reads another repository of the same owner, by its name alone. It has no Value when
	// the installation lacks that repository.
	SubmoduleToken(ctx context.Context, run store.Run, name string) (github.ReadToken, error)
	// NoteDeployments copies the deployments of the run's head into the database.
	NoteDeployments(context.Context, store.Run) error
}

// Direct is GitHub for a process that has the App's key.
type Direct struct {
	Store *store.Store
	App   *github.App
}

// ask trusts only the run's id and epoch, and reads the rest from the database.
func (d Direct) ask(ctx context.Context, claimed store.Run, call func(*github.Repository, store.Pull, store.Run) error) error {
	run, err := d.Store.Queue.Holder(ctx, claimed.ID, claimed.Epoch)
	var pull store.Pull
	if err == nil {
		pull, err = d.Store.Pulls.Get(ctx, run.PullID)
	}
	if err == nil {
		err = call(d.App.Repository(pull.Repository), pull, run)
	}
	if github.Unavailable(err) || github.Unreachable(err) || store.Unavailable(err) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

func (d Direct) Present(ctx context.Context, run store.Run) (present github.PullRequest, err error) {
	err = d.ask(ctx, run, func(repo *github.Repository, pull store.Pull, _ store.Run) (err error) {
		present, err = triage.Present(ctx, repo, d.Store.Pulls, pull)
		return err
	})
	return present, err
}

func (d Direct) ReadToken(ctx context.Context, run store.Run) (token github.ReadToken, err error) {
	err = d.ask(ctx, run, func(repo *github.Repository, _ store.Pull, _ store.Run) (err error) {
		token, err = repo.ReadToken(ctx)
		return err
	})
	return token, err
}

func (d Direct) SubmoduleToken(ctx context.Context, run store.Run, name string) (token github.ReadToken, err error) {
	err = d.ask(ctx, run, func(_ *github.Repository, pull store.Pull, run store.Run) (err error) {
		if run.Untrusted() {
			return errors.New("a run that gets no secrets gets no other repository")
		}
		other := webhook.Repository{InstallationID: pull.Repository.InstallationID, FullName: path.Dir(pull.Repository.FullName) + "/" + name}
		if token, err = d.App.Repository(other).ReadToken(ctx); github.Status(err) == http.StatusUnprocessableEntity {
			return nil
		}
		return err
	})
	return token, err
}

func (d Direct) NoteDeployments(ctx context.Context, run store.Run) error {
	return d.ask(ctx, run, func(repo *github.Repository, pull store.Pull, run store.Run) error {
		deployments, err := repo.Deployments(ctx, run.Head)
		if github.Status(err) == http.StatusForbidden {
			return ErrNoDeployments
		}
		for _, deployment := range deployments {
			err = errors.Join(err, d.Store.Deployments.Note(ctx, pull.Repository.ID, run.Head, deployment))
		}
		return err
	})
}
