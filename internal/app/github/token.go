package github

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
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

// gitRefusal matches git's words for a token that GitHub does not know. For a private repository
// that is a 404.
var gitRefusal = regexp.MustCompile(`(?i)could not read Username|Authentication failed|repository .*not found|returned error: 40[13]`)

// Use calls fetch, and again for some seconds while GitHub has yet to learn of the token.
func (t ReadToken) Use(ctx context.Context, fetch func(token string) error) error {
	refused := func(err error) bool { return err != nil && gitRefusal.MatchString(err.Error()) }
	return repeat(ctx, 5, refused, func() error { return fetch(t.Value) })
}

// AwaitKnown waits until GitHub takes a new token. It is for one whose user will not try again, and
// who will also meet any error that this does.
func (t ReadToken) AwaitKnown(ctx context.Context) {
	_ = t.call(patientWith401, func(client *gh.Client) error {
		_, _, err := client.Apps.ListRepos(ctx, nil)
		return err
	})
}

func (t ReadToken) call(transport http.RoundTripper, call func(*gh.Client) error) error {
	api, err := url.Parse(t.API)
	if err != nil {
		return err
	}
	return call(newClient(api, transport).WithAuthToken(t.Value))
}

// Revoke needs no key, and goes on when ctx has ended. A token that cannot be revoked still expires
// within the hour.
func (t ReadToken) Revoke(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := Insist(ctx, func() error {
		return t.call(http.DefaultTransport, func(client *gh.Client) error {
			_, err := client.Apps.RevokeInstallationToken(ctx)
			return err
		})
	})
	if Status(err) == http.StatusUnauthorized {
		return nil
	}
	return err
}
