package mcp

import (
	"context"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/pipeline"
)

func TestServicesStopOnRewindResetAndEnd(t *testing.T) {
	t.Parallel()
	c, s := connect(t, newServer(t)), newShop(t, "README.md")
	c.start(s)
	validatable := c.walkTo(pipeline.ValidateScript)[pipeline.GenerateScript].Seq
	for _, stop := range []func(){
		func() { c.do("fork_at", args{"seq": validatable}, pipeline.ValidateScript) },
		func() {
			c.do("reset_session", nil, pipeline.SelectMode)
			s.await(t, 0)
			c.do("fork_at", args{"seq": validatable}, pipeline.ValidateScript)
		},
		func() { check(t, c.Close()) },
	} {
		c.do("step", args{"action": "validate_script"}, pipeline.RunTest)
		s.await(t, 2)
		stop()
		s.await(t, 0)
	}
}

// hang starts a step that will not end by itself, and returns once both sides have been started.
func (c *client) hang(ctx context.Context, s shop) (ended <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		params := &sdk.CallToolParams{Name: "step", Arguments: args{"action": "validate_script"}}
		params.SetProgressToken("step")
		_, _ = c.CallTool(ctx, params)
	}()
	s.await(c.t, 2)
	return done
}

func TestLongStepReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	c, s := connect(t, newServer(t)), newShop(t, "hangs")
	c.start(s)
	c.walkTo(pipeline.ValidateScript)
	before := c.read("loadgate://history")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := c.hang(ctx, s)
	eventually(t, "progress comes", func() bool { return c.notified.Load() > 0 })
	if next := c.read("loadgate://next"); !strings.Contains(next, "validate_script") {
		t.Errorf("during the step, next is %s", next)
	}
	cancel()
	<-ended
	s.await(t, 0)
	if after := c.read("loadgate://history"); after != before {
		t.Errorf("the history went from %s to %s", before, after)
	}

	ended = c.hang(t.Context(), s)
	c.do("reset_session", nil, pipeline.SelectMode)
	<-ended
	s.await(t, 0)
}

func TestHTTPSessionsAreApartAndStopTheirServices(t *testing.T) {
	t.Parallel()
	url, s := listen(t, newServer(t)), newShop(t, "hangs")
	first, second := dial(t, url), dial(t, url)
	id := first.start(s).AppID
	first.walkTo(pipeline.ValidateScript)
	if history := second.history(); len(history) != 0 || second.start(s).AppID == id {
		t.Errorf("the second session shares the first's run: %+v", history)
	}

	ended := first.hang(t.Context(), s)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, url, nil)
	check(t, err)
	request.Header.Set(sessionHeader, first.ID())
	response, err := bearer{}.RoundTrip(request)
	check(t, err)
	check(t, response.Body.Close())
	<-ended
	s.await(t, 0)
	second.do("step", args{"action": "read_diff"}, pipeline.ExtractEndpoints)
}

func TestHTTPNeedsTheToken(t *testing.T) {
	t.Parallel()
	url := listen(t, newServer(t))
	id := dial(t, url).ID()
	for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Basic " + token, token} {
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
			check(t, err)
			request.Header.Set("Authorization", authorization)
			request.Header.Set(sessionHeader, id)
			response, err := http.DefaultClient.Do(request)
			check(t, err)
			if check(t, response.Body.Close()); response.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s with %q got %s", method, authorization, response.Status)
			}
		}
	}
}
