package traffic

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// Listener is where generated URLs point, so that a service which calls one reaches nobody else. It also
// keeps the sides' logins for k6.
type Listener struct {
	URL string
	// ticketPath is a secret, so that the service under test cannot ask for the logins that are kept there.
	ticketPath string
	server     *http.Server
}

// Serve answers every request on a loopback listener with a small document, until Close.
func Serve(listener net.Listener) *Listener {
	ticketPath, kept, mux := "/"+rand.Text()+"/", &tickets{bySide: map[string][]byte{}}, http.NewServeMux()
	mux.HandleFunc("/", answer)
	mux.HandleFunc("PUT "+ticketPath+"{side}", kept.keep)
	mux.HandleFunc("GET "+ticketPath+"{side}", kept.lend)
	server := &http.Server{
		ReadTimeout: defaultTimeout,
		IdleTimeout: time.Minute,
		Handler:     mux,
	}
	go func() { _ = server.Serve(listener) }() // It ends only with Close.
	return &Listener{URL: "http://" + listener.Addr().String(), ticketPath: ticketPath, server: server}
}

// samples are the listener's replies, each with the text in an Accept header that asks for it.
var samples = []struct{ asked, mediaType, body string }{
	{"text/html", "text/html", "<!DOCTYPE html><title>loadgate</title><p>A sample page.</p>\n"},
	{"+xml", "application/rss+xml", `<rss version="2.0"><channel><title>loadgate</title><link>` + values.Nowhere + `</link>` +
		`<item><title>A sample</title><guid isPermaLink="false">1</guid><description>A sample item.</description></item></channel></rss>`},
	{"json", "application/json", "{}"},
}

// answer gives the kind of document that the caller lists first, since a service that subscribes to a feed
// refuses a page, and then has no rows to test anything else with.
func answer(w http.ResponseWriter, r *http.Request) {
	chosen, accept := samples[0], r.Header.Get("Accept")
	for _, sample := range samples {
		if before, _, asked := strings.Cut(accept, sample.asked); asked {
			chosen, accept = sample, before
		}
	}
	w.Header().Set("Content-Type", chosen.mediaType)
	_, _ = io.WriteString(w, chosen.body) // The caller may have gone.
}

// Close stops it. A nil Listener has nothing to stop.
func (l *Listener) Close() {
	if l != nil {
		_ = l.server.Close() // Nothing is lost with a connection.
	}
}
