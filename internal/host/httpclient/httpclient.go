// Package httpclient makes the clients for the operator's own servers: models, collectors and
// telemetry sources.
package httpclient

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// Transport goes through the environment's proxy. settings may be nil.
func Transport(settings *tls.Config) *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true}
}

// New returns a client that repeats a request, so many times at most, while its answer has a status
// for which again is true. It follows no redirect, so that prompts and credentials go only where
// the operator said.
func New(settings *tls.Config, retries int, again func(status int) bool) *http.Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	const pause = 250 * time.Millisecond
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: Transport(settings), CheckRedirect: stay},
		RetryMax:   retries, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(_, _ time.Duration, attempt int, _ *http.Response) time.Duration { return pause << attempt },
		CheckRetry: func(_ context.Context, response *http.Response, err error) (bool, error) {
			return err == nil && again(response.StatusCode), nil
		},
	}
	return &http.Client{Transport: &retryablehttp.RoundTripper{Client: retrying}, CheckRedirect: stay}
}
