package service

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

func TestTheProbeSendsTheConfiguredHost(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Ready: "/one-host"}, nil)
	spec.Headers = files{"host": "shop.test:${PORT}"}
	err := Probe{Route: "/one-host"}.send(t.Context(), nil, started(t, spec).URL())
	if want := "GET /one-host answered 400 and said `Host not allowed`; name the Host"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("with no Host: %v", err)
	}
}

func TestAFailedProbeNamesTheObstacle(t *testing.T) {
	t.Parallel()
	redactor := redact.New()
	redactor.Add("plain-word")
	for _, c := range []struct {
		status      int
		reply, want string
	}{
		{503, `{"db": "no route to host, as plain-word"}`, "something that it depends on has failed"},
		{403, "Blocked hosts: 127.0.0.1", "said `Blocked hosts: 127.0.0.1`; name the Host"},
		{401, "who are you", "said `who are you`; `ready` must name a route that needs no login"},
		{400, "", "answered 400; if it serves certain hosts alone"},
		{404, "no `such` page", "said `no 'such' page`; `ready` must name a route that answers"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.reply, c.status) }))
		err := Probe{Route: "/up", Redactor: redactor}.send(t.Context(), nil, server.URL)
		if server.Close(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "plain-word") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
