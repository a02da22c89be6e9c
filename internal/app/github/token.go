package github

import (
	"context"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ReadToken can read one repository's contents, and nothing else.
type ReadToken struct {
	Value string `json:"value"`
	// API is where it is revoked.
	API string `json:"api"`
}

// String keeps the token out of a log.
func (ReadToken) String() string { return "[a read token]" }

// ReadToken issues a token, which its user must revoke.
func (r *Repository) ReadToken(ctx context.Context) (ReadToken, error) {
	options := tokenFor(r.ref)
	options.Permissions = &gh.InstallationPermissions{Contents: new("read")}
	var token *gh.InstallationToken
	err := r.app.callAsApp("getting a token to read the repository", func(client *gh.Client) (err error) {
		token, _, err = client.Apps.CreateInstallationToken(ctx, r.ref.InstallationID, options)
		return err
	})
	return ReadToken{Value: token.GetToken(), API: r.app.api.String()}, err
}

// Revoke needs no key, and goes on when ctx has ended. A token that cannot be revoked still expires
// within the hour.
func (t ReadToken) Revoke(ctx context.Context) error {
	api, err := url.Parse(t.API)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	client := newClient(api, http.DefaultTransport).WithAuthToken(t.Value)
	err = Insist(ctx, func() error {
		_, err := client.Apps.RevokeInstallationToken(ctx)
		return err
	})
	if Status(err) == http.StatusUnauthorized {
		return nil
	}
	return err
}
