// Package github makes loadgate's calls to GitHub, as the App.
package github

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/internal/host/httpclient"
	"github.com/loadgate/loadgate/webhook"
)

const requestTimeout = 20 * time.Second

// patientWith401 sends a request again for some seconds while it gets a 401. GitHub can refuse a token
// that it has only just issued, and asking for another would start that wait again.
var patientWith401 = httpclient.New(nil, 5, func(status int) bool { return status == http.StatusUnauthorized }).Transport

// ErrBadKey is NewApp's error for a key that it cannot read.
var ErrBadKey = errors.New("the private key is not an RSA key in PEM form; use the .pem file from the App's settings page")

// App is a GitHub App.
type App struct {
	id  int64
	key *rsa.PrivateKey
	api *url.URL

	mu    sync.Mutex
	login string
	// clients holds a client, and so a token, for each repository.
	clients map[webhook.Repository]*gh.Client
	// limits is by installation. The App's own calls count as installation zero.
	limits map[int64]limit
	quotas map[int64]Quota
}

// NewApp checks the PEM key and the API's URL. It makes no call.
func NewApp(id int64, key []byte, apiURL string) (*App, error) {
	api, err := url.Parse(strings.TrimRight(apiURL, "/") + "/")
	if err != nil || api.Host == "" || (api.Scheme != "https" && api.Scheme != "http") {
		return nil, errors.New("the API's URL must be like https://HOST/api/v3/")
	}
	parsed, err := jwt.ParseRSAPrivateKeyFromPEM(key)
	if err != nil {
		return nil, ErrBadKey
	}
	return &App{id: id, key: parsed, api: api, clients: map[webhook.Repository]*gh.Client{}, limits: map[int64]limit{}, quotas: map[int64]Quota{}}, nil
}

// appTransport returns a new transport each time, since a token refresh writes to it unlocked.
func (a *App) appTransport(next http.RoundTripper) *ghinstallation.AppsTransport {
	transport := ghinstallation.NewAppsTransportFromPrivateKey(next, a.id, a.key)
	transport.BaseURL = a.api.String()
	return transport
}

func newClient(api *url.URL, transport http.RoundTripper) *gh.Client {
	client := gh.NewClient(&http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// The transport would send the token along to any host.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != api.Host || next.URL.Scheme != api.Scheme || len(via) > 5 {
				return fmt.Errorf("refusing a redirect to %s", next.URL.Host)
			}
			return nil
		},
	})
	client.BaseURL, client.UserAgent = api, "loadgate"
	return client
}

func (a *App) repositoryClient(repo webhook.Repository) *gh.Client {
	a.mu.Lock()
	defer a.mu.Unlock()
	if client, ok := a.clients[repo]; ok {
		return client
	}
	transport := ghinstallation.NewFromAppsTransport(a.appTransport(patientWith401), repo.InstallationID)
	transport.InstallationTokenOptions = tokenFor(repo)
	a.clients[repo] = newClient(a.api, quotaReader{a, repo.InstallationID, transport})
	return a.clients[repo]
}

// tokenFor asks for a token that is good for that repository alone.
func tokenFor(repo webhook.Repository) *gh.InstallationTokenOptions {
	if repo.ID > 0 {
		return &gh.InstallationTokenOptions{RepositoryIDs: []int64{repo.ID}}
	}
	_, name, _ := strings.Cut(repo.FullName, "/")
	return &gh.InstallationTokenOptions{Repositories: []string{name}}
}

func (a *App) forgetToken(repo webhook.Repository) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.clients, repo)
}

func (a *App) callAsApp(doing string, call func(*gh.Client) error) error {
	return a.guard(0, doing, func() error { return call(newClient(a.api, a.appTransport(http.DefaultTransport))) })
}

// Login returns the name under which the App comments, or "" when GitHub does not tell.
func (a *App) Login(ctx context.Context) (string, error) {
	a.mu.Lock()
	login := a.login
	a.mu.Unlock()
	if login != "" {
		return login, nil
	}
	err := a.callAsApp("reading the App's name", func(client *gh.Client) error {
		app, _, err := client.Apps.Get(ctx, "")
		if slug := app.GetSlug(); slug != "" {
			login = slug + "[bot]"
		}
		return err
	})
	if err != nil && !NotOffered(err) {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.login = login
	return login, nil
}
