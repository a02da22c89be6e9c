package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/webhook"
)

// InstallationOf returns the installation that has the repository now, or zero when none has.
func (a *App) InstallationOf(ctx context.Context, repo webhook.Repository) (int64, error) {
	owner, name, _ := strings.Cut(repo.FullName, "/")
	err := a.callAsApp("looking for the repository's installation", func(client *gh.Client) error {
		installation, _, err := client.Apps.FindRepositoryInstallation(ctx, owner, name)
		repo.InstallationID = installation.GetID()
		return err
	})
	if err == nil {
		// The name may have passed to another repository. A token is asked for by id.
		var token ReadToken
		if token, err = a.Repository(repo).ReadToken(ctx); err == nil {
			_ = token.Revoke(ctx)
		}
	}
	if status := Status(err); status == http.StatusNotFound || status == http.StatusUnprocessableEntity {
		return 0, nil
	}
	return repo.InstallationID, err
}
