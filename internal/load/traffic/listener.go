package traffic

import (
	"io"
	"net"
	"net/http"
	"time"
)

// Listener is where generated URLs point, so that a service which calls one reaches nobody else.
type Listener struct {
	// URL is for Side.Listener.
	URL    string
	server *http.Server
}

// Serve answers every request on a loopback listener with a small page, until Close.
func Serve(listener net.Listener) *Listener {
	server := &http.Server{
		ReadTimeout: defaultTimeout,
		IdleTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<!DOCTYPE html><title>loadgate</title><p>A sample page.</p>\n") // The caller may have gone.
		}),
	}
	go func() { _ = server.Serve(listener) }() // It ends only with Close.
	return &Listener{URL: "http://" + listener.Addr().String(), server: server}
}

// Close stops it. A nil Listener has nothing to stop.
func (l *Listener) Close() {
	if l != nil {
		_ = l.server.Close() // Nothing is lost with a connection.
	}
}
