package github

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v62/github"
)

// RateLimited is the error of every call until GitHub's limit lifts.
type RateLimited struct{ Until time.Time }

func (e *RateLimited) Error() string {
	return "GitHub's rate limit holds until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// Wait returns how long to wait, when err is a rate limit.
func Wait(err error) (_ time.Duration, limited bool) {
	if limit, ok := errors.AsType[*RateLimited](err); ok {
		return max(time.Until(limit.Until), 0), true
	}
	return 0, false
}

// Status returns the status with which GitHub refused a call. It is zero for any other error: a
// rate limit, a failure to get a token, no answer.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	return 0
}

// Unavailable reports whether GitHub answered a call, or the request for its token, with a 5xx that
// may pass.
func Unavailable(err error) bool {
	status, _, _ := refusalOf(err)
	return status/100 == 5 && status != http.StatusNotImplemented
}

// NotOffered reports whether a call failed because this GitHub lacks it, or keeps it from the App.
func NotOffered(err error) bool {
	return slices.Contains([]int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusNotImplemented,
	}, Status(err))
}

// Answered reports whether a call's outcome is settled: it was refused, carried out, or never sent.
// After a time-out or a broken connection, GitHub may still be at work on it.
func Answered(err error) bool {
	status, _, _ := refusalOf(err)
	_, limited := Wait(err)
	dial, ok := errors.AsType[*net.OpError](err)
	return err == nil || status != 0 || limited || ok && dial.Op == "dial"
}

// Unreachable reports whether a call got no answer.
func Unreachable(err error) bool {
	_, failed := errors.AsType[*url.Error](err)
	status, _, _ := refusalOf(err)
	return failed && status == 0
}

// Insist makes a call, and up to twice more while GitHub is unavailable. The call must be safe to repeat.
func Insist(ctx context.Context, call func() error) error { return repeat(ctx, 2, Unavailable, call) }

func repeat(ctx context.Context, retries int, again func(error) bool, call func() error) error {
	err := call()
	for retry := 0; retry < retries && again(err); retry++ {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(250 * time.Millisecond << retry):
			err = call()
		}
	}
	return err
}

// limit is an installation's standing with GitHub's rate limits.
type limit struct {
	until time.Time
	// strikes counts the refusals since the last call that got through.
	strikes int
}

// guard makes the call unless the installation is rate-limited, since calling on risks a ban.
func (a *App) guard(installation int64, doing string, call func() error) error {
	a.mu.Lock()
	standing := a.limits[installation]
	a.mu.Unlock()
	if time.Now().Before(standing.until) {
		return fmt.Errorf("%s: %w", doing, &RateLimited{Until: standing.until})
	}

	err := call()
	until, limited := limitedUntil(err, standing.strikes)
	a.mu.Lock()
	defer a.mu.Unlock()
	if limited {
		a.limits[installation] = limit{until: until, strikes: standing.strikes + 1}
		err = &RateLimited{Until: until}
	} else if time.Now().After(a.limits[installation].until) {
		delete(a.limits, installation)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

func limitedUntil(err error, strikes int) (_ time.Time, limited bool) {
	// A floor, in case GitHub's clock is behind ours.
	soonest := time.Now().Add(time.Second)
	if primary, ok := errors.AsType[*gh.RateLimitError](err); ok && primary.Response.Header.Get("Retry-After") == "" {
		return later(primary.Rate.Reset.Time, soonest), true
	}
	status, header, message := refusalOf(err)
	if status != http.StatusForbidden && status != http.StatusTooManyRequests {
		return time.Time{}, false
	}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return later(time.Now().Add(time.Duration(seconds)*time.Second), soonest), true
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return later(time.Unix(reset, 0), soonest), true
	}
	limited = status == http.StatusTooManyRequests || strings.Contains(strings.ToLower(message), "rate limit")
	return time.Now().Add(time.Minute << min(strikes, 5)), limited
}

func refusalOf(err error) (status int, _ http.Header, message string) {
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return e.Response.StatusCode, e.Response.Header, e.Message
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return e.Response.StatusCode, e.Response.Header, "secondary rate limit"
	}
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return e.Response.StatusCode, e.Response.Header, e.Message
	}
	if e, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && e.Response != nil {
		// ghinstallation leaves the body of a refusal open.
		_ = e.Response.Body.Close()
		return e.Response.StatusCode, e.Response.Header, ""
	}
	return 0, nil, ""
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
