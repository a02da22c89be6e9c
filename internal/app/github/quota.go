package github

import (
	"maps"
	"net/http"
	"strconv"
	"time"
)

// Quota is what GitHub last said of an installation's hourly limit.
type Quota struct {
	Remaining, Limit int
	resetAt          time.Time
}

// Quotas returns the quota of each installation that this process has made a call for.
func (a *App) Quotas() map[int64]Quota {
	a.mu.Lock()
	defer a.mu.Unlock()
	quotas := maps.Clone(a.quotas)
	for installation, q := range quotas {
		if !q.resetAt.IsZero() && q.Limit > 0 && time.Now().After(q.resetAt) {
			quotas[installation] = Quota{Remaining: q.Limit, Limit: q.Limit}
		}
	}
	return quotas
}

// quotaReader notes the quota that each answer reports.
type quotaReader struct {
	app          *App
	installation int64
	next         http.RoundTripper
}

func (q quotaReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := q.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if remaining, err := strconv.Atoi(response.Header.Get("X-RateLimit-Remaining")); err == nil {
		quota := Quota{Remaining: remaining}
		quota.Limit, _ = strconv.Atoi(response.Header.Get("X-RateLimit-Limit"))
		if reset, err := strconv.ParseInt(response.Header.Get("X-RateLimit-Reset"), 10, 64); err == nil {
			quota.resetAt = time.Unix(reset, 0)
		}
		q.app.mu.Lock()
		defer q.app.mu.Unlock()
		q.app.quotas[q.installation] = quota
	}
	return response, nil
}
