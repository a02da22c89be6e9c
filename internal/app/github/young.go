package github

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"
)

// replicationLag is how long GitHub may refuse a token that it has just issued. Asking for another
// would only start the wait again.
const replicationLag = 6 * time.Second

// untilKnown repeats a try that uses a token issued at that time, while the token is young and refused.
func untilKnown(ctx context.Context, issued time.Time, try func() (refused bool)) {
	for delay := 200 * time.Millisecond; try() && time.Since(issued) < replicationLag; delay *= 2 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// youngTokens sends a request again when its installation token is new and gets a 401.
type youngTokens struct {
	mu     sync.Mutex
	token  string
	issued time.Time
}

func (y *youngTokens) firstSeen(token string) time.Time {
	y.mu.Lock()
	defer y.mu.Unlock()
	if token != y.token {
		y.token, y.issued = token, time.Now()
	}
	return y.issued
}

func (y *youngTokens) RoundTrip(request *http.Request) (response *http.Response, err error) {
	token, ofInstallation := strings.CutPrefix(request.Header.Get("Authorization"), "token ")
	if !ofInstallation {
		return http.DefaultTransport.RoundTrip(request)
	}
	untilKnown(request.Context(), y.firstSeen(token), func() bool {
		if response != nil {
			_ = response.Body.Close()
			if request = request.Clone(request.Context()); request.GetBody != nil {
				// A body in memory cannot fail to be read again.
				request.Body, _ = request.GetBody()
			}
		}
		response, err = http.DefaultTransport.RoundTrip(request)
		return err == nil && response.StatusCode == http.StatusUnauthorized
	})
	return response, err
}
