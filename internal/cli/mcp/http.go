package mcp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// idleLimit ends a session whose client left without a word. Its run can still be resumed.
	idleLimit = time.Hour
	// reconnectGrace is how long a client whose event stream broke has to open another.
	reconnectGrace = 3 * time.Second
)

// hub keeps the sessions of an HTTP server.
type hub struct {
	server *Server
	life   context.Context

	lock     sync.Mutex
	sessions map[string]*remote
}

// remote is a session whose client is reached over HTTP.
type remote struct {
	*session
	streams atomic.Int32
}

// ServeHTTPOn serves streamable HTTP to bearers of the token until ctx ends, and leaves nothing running.
func (s *Server) ServeHTTPOn(ctx context.Context, listener net.Listener, token string) error {
	ctx, cancel := context.WithCancel(ctx)
	h := &hub{server: s, life: ctx, sessions: map[string]*remote{}}
	defer h.close()
	defer cancel()

	// The token already stops DNS rebinding, and the SDK's guard would refuse a reverse proxy's Host.
	streamable := sdk.NewStreamableHTTPHandler(h.newServer, &sdk.StreamableHTTPOptions{SessionTimeout: idleLimit, DisableLocalhostProtection: true})
	web := &http.Server{Handler: requireToken(token, h.watch(streamable)), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func requireToken(token string, next http.Handler) http.Handler {
	// Hashes are compared, so that the time taken does not tell the token's length.
	want := sha256.Sum256([]byte(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(given)))
		if token == "" || !strings.EqualFold(kind, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Bearer realm="loadgate"`)
			http.Error(w, "send the server's LOADGATE_MCP_TOKEN as `Authorization: Bearer TOKEN`", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// newServer makes a session for a client that has none. The SDK's own is first seen with a request.
func (h *hub) newServer(*http.Request) *sdk.Server {
	session, err := h.server.newSession(context.WithoutCancel(h.life))
	if err != nil {
		return nil
	}
	server := session.protocol()
	var first sync.Once
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if link, ok := request.GetSession().(*sdk.ServerSession); ok {
				first.Do(func() { h.adopt(link, session) })
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func (h *hub) adopt(link *sdk.ServerSession, session *session) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.sessions[link.ID()] = &remote{session: session}
	stop := context.AfterFunc(h.life, func() {
		session.end(errEnded)
		_ = link.Close()
	})
	go func() {
		_ = link.Wait() // However it ended, the services stop.
		stop()
		session.close()
		h.lock.Lock()
		defer h.lock.Unlock()
		delete(h.sessions, link.ID())
	}()
}

// watch sees a client leave, which the SDK does not act on while a step is under way.
func (h *hub) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.lock.Lock()
		client := h.sessions[r.Header.Get(sessionHeader)]
		h.lock.Unlock()
		switch {
		case client != nil && r.Method == http.MethodDelete:
			client.close()
		case client != nil && r.Method == http.MethodGet:
			client.streams.Add(1)
			defer client.streamEnded(r.Context())
		}
		next.ServeHTTP(w, r)
	})
}

// streamEnded stops the services of a client that has hung up. Many do so without ending the session,
// which is kept in case this one comes back.
func (c *remote) streamEnded(request context.Context) {
	if c.streams.Add(-1); request.Err() == nil {
		return
	}
	time.AfterFunc(reconnectGrace, func() {
		// The only error is a session that has ended, whose services have stopped.
		_ = c.exclusively(c.life, func(context.Context) error {
			if c.streams.Load() == 0 {
				c.stopServices()
			}
			return nil
		})
	})
}

func (h *hub) close() {
	var closing sync.WaitGroup
	h.lock.Lock()
	for _, client := range h.sessions {
		closing.Go(client.close)
	}
	h.lock.Unlock()
	closing.Wait()
}
