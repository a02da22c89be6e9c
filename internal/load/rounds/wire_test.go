package rounds_test

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/rounds/roundstest"
)

func gets(paths ...string) string {
	return strings.Join(paths, ": {get: {}}\n") + ": {get: {}}"
}

func same(handler http.HandlerFunc, paths, config string) roundstest.Service {
	return roundstest.Service{Base: handler, Head: handler, Paths: paths, Config: config}
}

func TestCompressionIsAskedFor(t *testing.T) {
	t.Parallel()
	var plain atomic.Int32
	rig := roundstest.Serve(t, same(func(w http.ResponseWriter, r *http.Request) {
		offered := r.Header.Get("Accept-Encoding")
		switch {
		case r.URL.Path == "/own":
			fmt.Fprint(w, offered)
		case !strings.Contains(offered, "gzip") || !strings.Contains(offered, "br"):
			plain.Add(1)
		case r.URL.Path == "/empty":
			w.Header().Set("Content-Encoding", "gzip")
		default:
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			fmt.Fprint(packer, "unpacked")
			packer.Close()
		}
	}, gets("/books", "/empty", "/own"), "requests: {GET /own: {headers: {Accept-Encoding: identity}}}"))
	player := rig.Start()
	order := rounds.Order{Requests: 2, Users: 1, Bodies: rounds.AllBodies}
	for name, want := range map[string]string{"GET /books": "unpacked", "GET /own": "identity"} {
		if got := bodies(play(t, player, rig.Operation(name), order).Head); !slices.Equal(got, []string{want, want}) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if play(t, player, rig.Operation("GET /books"), rounds.Order{Requests: 4}); plain.Load() > 0 {
		t.Errorf("%d requests offered no compression", plain.Load())
	}
	if round := play(t, player, rig.Operation("GET /empty"), order).Head; len(round.Latencies) != 2 {
		t.Errorf("an empty body that is said to be compressed failed: %+v", round.Failed)
	}
}

func TestConnectingIsPartOfLatency(t *testing.T) {
	const handshake = 100 * time.Millisecond
	certificate := filepath.Join(t.TempDir(), "certificate.pem")
	t.Setenv("SSL_CERT_FILE", certificate)
	service := same(echo, gets("/books"), "")
	service.Listen = func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			time.Sleep(handshake)
			return nil, nil
		}}
		server.StartTLS()
		if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
		return server
	}
	rig := roundstest.Serve(t, service)
	round := play(t, rig.Start(), rig.Operation("GET /books"), rounds.Order{Sides: bothSides[:1], Requests: 4, FreshConnections: true}).Base
	if len(round.Latencies) != 4 || slices.Min(round.Latencies) < float64(handshake.Milliseconds()) {
		t.Errorf("got %v ms and %v, want at least %s each", round.Latencies, round.Failed, handshake)
	}
}

func TestDroppedConnectionsCountAtTheirRate(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	rig := roundstest.Serve(t, roundstest.Service{
		Paths: gets("/tenth", "/random", "/closes", "/sound"),
		Base:  http.HandlerFunc(echo),
		Head: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch path := r.URL.Path; {
			case path == "/tenth" && calls.Add(1)%10 == 0, path == "/random" && rand.IntN(3) == 0:
				panic(http.ErrAbortHandler)
			case path == "/closes":
				// It answers, and then closes without having said so. The next request may be on its way.
				connection, _, _ := http.NewResponseController(w).Hijack()
				fmt.Fprint(connection, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
				time.Sleep(time.Millisecond)
				connection.Close()
			}
		}),
	})
	player := rig.Start()
	for name, want := range map[string][2]float64{"GET /tenth": {0.07, 0.14}, "GET /random": {0.2, 0.46}, "GET /closes": {0, 0}, "GET /sound": {0, 0}} {
		var failed, onBase, sent int
		for range 3 {
			pair := play(t, player, rig.Operation(name), rounds.Order{Purpose: rounds.Timed, Requests: 160})
			failed, onBase, sent = failed+len(pair.Head.Failures), onBase+len(pair.Base.Failures), sent+pair.Head.Requests()
		}
		t.Log(name, failed, onBase, sent)
		if rate := float64(failed) / float64(sent); rate < want[0] || rate > want[1] || onBase > sent/50 {
			t.Errorf("%s: %d of %d failed on head and %d on base, want a share within %v", name, failed, sent, onBase, want)
		}
	}
}

func TestAHugeBodyIsNotRead(t *testing.T) {
	t.Parallel()
	const huge = 40 << 20
	rig := roundstest.Serve(t, same(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", fmt.Sprint(huge))
		_, _ = w.Write(make([]byte, huge))
	}, gets("/huge"), ""))
	kept := play(t, rig.Start(), rig.Operation("GET /huge"), rounds.Order{Sides: bothSides[:1], Requests: 1, Bodies: rounds.AllBodies}).Base.Kept
	if len(kept) != 1 || !kept[0].Succeeded() || !kept[0].Unread || kept[0].Size() != huge {
		t.Errorf("got %+v", kept)
	}
}

func TestCookiesThatTurnCSRFChecksOn(t *testing.T) {
	t.Parallel()
	guarded := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("session"); err == nil {
				w.WriteHeader(status)
				return
			}
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "made-up", Path: "/"})
		}
	}
	for name, service := range map[string]roundstest.Service{
		"basic":   same(guarded(http.StatusBadRequest), "/loans: {post: {}}", "auth: {basic: {username: demo, password: made-up-word}}"),
		"api key": same(guarded(http.StatusForbidden), "/loans: {post: {}}", "auth: {api_key: made-up-key}"),
		"nothing": same(guarded(419), "/loans: {post: {}}", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := roundstest.Serve(t, service)
			rig.Options.Users = 1
			if round := play(t, rig.Start(), rig.Operation("POST /loans"), rounds.Order{Requests: 5}).Head; len(round.Latencies) != 5 {
				t.Errorf("failures: %v", round.Failures)
			}
		})
	}
}

func TestARefusalDoesNotEndTheSession(t *testing.T) {
	t.Parallel()
	rig := roundstest.Serve(t, same(func(w http.ResponseWriter, r *http.Request) {
		_, err := r.Cookie("cart")
		switch {
		case r.URL.Path == "/enter":
			http.SetCookie(w, &http.Cookie{Name: "cart", Value: "1", Path: "/"})
		case r.URL.Path == "/forbidden" || err != nil:
			w.WriteHeader(http.StatusForbidden)
		}
	}, gets("/enter", "/forbidden", "/cart"), ""))
	player, order := rig.Start(), rounds.Order{Requests: 2, Users: 1}
	play(t, player, rig.Operation("GET /enter"), order)
	play(t, player, rig.Operation("GET /forbidden"), order)
	if round := play(t, player, rig.Operation("GET /cart"), order).Head; len(round.Latencies) != 2 {
		t.Errorf("failures: %v", round.Failures)
	}
}

func TestEveryRequestHasTheConfiguredHost(t *testing.T) {
	t.Parallel()
	service := same(func(w http.ResponseWriter, r *http.Request) {
		_, err := r.Cookie("sid")
		switch {
		case r.Host != "library.test":
			t.Errorf("%s %s came for %s", r.Method, r.URL, r.Host)
		case r.URL.Path == "/login":
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "made-up", Path: "/"})
		case err != nil:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/paged":
			http.Redirect(w, r, "http://library.test/paged?page=1", http.StatusFound)
		default:
			echo(w, r)
		}
	}, notes+gets("/paged", "/custom"), "script: own.js\nrequests: {GET /custom: {function: custom}}\nauth: {headers: {Host: library.test}, login: {request: POST /login}}")
	service.Functions = "import http from 'k6/http'; export const custom = ({ baseUrl, params }) => http.get(`${baseUrl}/custom`, params);"
	rig := roundstest.Serve(t, service)
	player := rig.Start()
	for _, name := range []string{"DELETE /notes/{id}", "GET /paged", "GET /custom"} {
		if round := play(t, player, rig.Operation(name), rounds.Order{Requests: 2, Users: 1}).Head; len(round.Latencies) != 2 {
			t.Errorf("%s: %v %s", name, round.Failures, round.Problem)
		}
	}
}

func TestATokenThatRunsOutInARoundIsRenewed(t *testing.T) {
	t.Parallel()
	var usesLeft atomic.Int32
	rig := roundstest.Serve(t, same(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			usesLeft.Store(4)
			fmt.Fprint(w, `{"token":"made-up-token"}`)
		} else if usesLeft.Add(-1) < 0 {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}, gets("/books"), "auth: {login: {request: POST /login}}"))
	if round := play(t, rig.Start(), rig.Operation("GET /books"), rounds.Order{Requests: 20, Users: 1}).Head; len(round.Latencies) != 20 {
		t.Errorf("failures: %v", round.Failures)
	}
}

func TestAReplyThatNoLongerEndsIsATimeOut(t *testing.T) {
	t.Parallel()
	endless := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "[")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	rig := roundstest.Serve(t, roundstest.Service{Paths: gets("/books"), Base: http.HandlerFunc(echo), Head: endless})
	rig.SetTimeout(time.Second)
	round := play(t, rig.Start(), rig.Operation("GET /books"), rounds.Order{Sides: bothSides[1:], Requests: 1}).Head
	if round.TimedOut != 1 || len(round.Failed) != 1 || !strings.Contains(round.Failed[0].Body, "did not end") {
		t.Errorf("got %+v", round)
	}
}

func TestALaterK6StaysLoggedInWhenLoginsAreLimited(t *testing.T) {
	t.Parallel()
	oneLogin := func(token string) http.Handler {
		var logins atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch isLogin := r.URL.Path == "/login"; {
			case isLogin && logins.Add(1) > 1:
				w.WriteHeader(http.StatusTooManyRequests)
			case isLogin:
				fmt.Fprintf(w, `{"token":%q}`, token)
			case r.Header.Get("Authorization") != "Bearer "+token:
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
	}
	rig := roundstest.Serve(t, roundstest.Service{
		Base: oneLogin("token-of-base"), Head: oneLogin("token-of-head"), Paths: gets("/books"), Config: "auth: {login: {request: POST /login}}",
	})
	rig.Start().Close()
	if pair := play(t, rig.Start(), rig.Operation("GET /books"), rounds.Order{Requests: 8}); len(pair.Base.Latencies) != 8 || len(pair.Head.Latencies) != 8 {
		t.Errorf("failures: %v on base and %v on head", pair.Base.Failures, pair.Head.Failures)
	}
}
