package setup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v62/github"
)

const requestTimeout = 30 * time.Second

// app is what GitHub hands over, once.
type app struct {
	id                          int64
	slug, page, key, hookSecret string
}

func (p plan) client(transport http.RoundTripper) *gh.Client {
	client := gh.NewClient(&http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A redirect would take the code or the App's token to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	client.BaseURL, client.UserAgent = p.api, "loadgate"
	return client
}

func (p plan) exchange(ctx context.Context, code string) (app, error) {
	created, _, err := p.client(http.DefaultTransport).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err != nil {
		return app{}, withoutURL(err)
	}
	if created.GetID() == 0 || created.GetPEM() == "" {
		return app{}, errors.New("GitHub's answer holds no App ID or no key")
	}
	return app{id: created.GetID(), slug: created.GetSlug(), page: created.GetHTMLURL(), key: created.GetPEM(), hookSecret: created.GetWebhookSecret()}, nil
}

func (p plan) setHookSecret(ctx context.Context, a app) error {
	transport, err := ghinstallation.NewAppsTransport(http.DefaultTransport, a.id, []byte(a.key))
	if err != nil {
		return err
	}
	_, response, err := p.client(transport).Apps.UpdateHookConfig(ctx, &gh.HookConfig{Secret: &a.hookSecret, ContentType: gh.String("json")})
	if err != nil && response != nil {
		// GitHub's message can quote the secret.
		return fmt.Errorf("GitHub answered %s", response.Status)
	}
	return err
}

// withoutURL drops the request's URL, since whoever has the code in it can fetch the key.
func withoutURL(err error) error {
	if refused, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return fmt.Errorf("GitHub answered %s", refused.Response.Status)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	_, limited := errors.AsType[*gh.RateLimitError](err)
	if _, slowed := errors.AsType[*gh.AbuseRateLimitError](err); limited || slowed {
		return errors.New("GitHub is limiting this address's rate")
	}
	return err
}
