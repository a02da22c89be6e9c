package keyproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
)

// The receiver is a neighbour, so the token goes to no proxy, and follows no redirect.
var client = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{IdleConnTimeout: time.Minute},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client is GitHub for a worker without the App's key.
type Client struct {
	// URL is the receiver's, with no trailing slash.
	URL   string
	Token string
}

// Hello checks that the receiver takes this worker's token.
func (c Client) Hello(ctx context.Context) error {
	_, err := post[struct{}](ctx, c, "/hello")
	return err
}

func (c Client) Present(ctx context.Context, run store.Run) (github.PullRequest, error) {
	return post[github.PullRequest](ctx, c, pathOf(run, "present"))
}

func (c Client) ReadToken(ctx context.Context, run store.Run) (github.ReadToken, error) {
	return post[github.ReadToken](ctx, c, pathOf(run, "token"))
}

func (c Client) SubmoduleToken(ctx context.Context, run store.Run, name string) (github.ReadToken, error) {
	return post[github.ReadToken](ctx, c, pathOf(run, "token/"+url.PathEscape(name)))
}

func (c Client) NoteDeployments(ctx context.Context, run store.Run) error {
	_, err := post[struct{}](ctx, c, pathOf(run, "deployments"))
	return err
}

func pathOf(run store.Run, what string) string {
	return fmt.Sprintf("/runs/%s/%d/%s", run.ID, run.Epoch, what)
}

func post[T any](ctx context.Context, c Client, path string) (value T, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+Prefix+path, nil)
	if err != nil {
		return value, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := client.Do(request)
	if err != nil {
		return value, fmt.Errorf("the receiver is %w: %w", ErrUnavailable, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return value, refusal(response)
	}
	if err := json.NewDecoder(response.Body).Decode(&value); err != nil {
		return value, fmt.Errorf("the receiver is %w: reading its answer: %w", ErrUnavailable, err)
	}
	return value, nil
}

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 2000))
	text := strings.TrimSpace(string(body))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return errors.New("the receiver refuses this worker: give both the same LOADGATE_WORKER_TOKEN")
	case status == http.StatusConflict:
		return store.ErrLeaseLost
	case status == http.StatusFailedDependency:
		return ErrNoDeployments
	case status == http.StatusUnprocessableEntity:
		return errors.New(text)
	case status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return &github.RateLimited{Until: time.Now().Add(time.Duration(max(seconds, 1)) * time.Second)}
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("the receiver is %w: %s", ErrUnavailable, text)
	default:
		return fmt.Errorf("LOADGATE_RECEIVER_URL answers %s: it must name a receiver that has LOADGATE_WORKER_TOKEN set", response.Status)
	}
}
