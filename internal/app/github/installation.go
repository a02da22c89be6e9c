package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/webhook"
)

// InstallationOf returns the installation that has the repository now, or zero when none has. It
// tries the last known one first, since the repository may have been renamed.
func (a *App) InstallationOf(ctx context.Context, repo webhook.Repository) (int64, error) {
	if repo.InstallationID != 0 {
		if installation, err := a.confirmInstallation(ctx, repo); installation != 0 || err != nil {
			return installation, err
		}
	}
	owner, name, _ := strings.Cut(repo.FullName, "/")
	err := a.callAsApp("looking for the repository's installation", func(client *gh.Client) error {
		installation, _, err := client.Apps.FindRepositoryInstallation(ctx, owner, name)
		repo.InstallationID = installation.GetID()
		return err
	})
	if err != nil {
		return 0, unlessAbsent(err)
	}
	// The name may have passed to another repository.
	return a.confirmInstallation(ctx, repo)
}

// confirmInstallation asks for a token, which goes by the repository's id.
func (a *App) confirmInstallation(ctx context.Context, repo webhook.Repository) (int64, error) {
	token, err := a.Repository(repo).ReadToken(ctx)
	if err != nil {
		return 0, unlessAbsent(err)
	}
	_ = token.Revoke(ctx) // It expires within the hour, and nobody else has it.
	return repo.InstallationID, nil
}

func unlessAbsent(err error) error {
	if status := Status(err); status == http.StatusNotFound || status == http.StatusUnprocessableEntity {
		return nil
	}
	return err
}
