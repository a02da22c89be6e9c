package service

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/loadgate/loadgate/internal/host/port"
)

// tally is a rough measure of data that is in no database.
type tally struct{ records, bytes int }

// add counts a file or a request. Its records are its lines or its JSON objects, whichever are more.
func (t *tally) add(content []byte) {
	t.records += max(1, bytes.Count(content, []byte("\n")), bytes.Count(content, []byte("{")))
	t.bytes += len(content)
}

// shows reports whether the tally is of the data itself. A single line or call may stand for any amount.
func (t tally) shows() bool { return t.records >= 3 }

// byProduct matches what running a seed leaves beside its data.
var byProduct = regexp.MustCompile(`(^|/)(\.\w*_?cache|\.next|\.gradle|\.npm|\.config|__pycache__|node-compile-cache|node_modules|site-packages|target|logs?)/|\.(log|pid|lock)$|-(wal|shm|journal)$`)

// scanAll lists the files in which a seed may leave data.
func (c *checkout) scanAll() savedFolders {
	scans := savedFolders{}
	for _, folder := range slices.DeleteFunc(c.ownFolders(), func(folder string) bool { return folder == c.installDir() }) {
		scans[folder] = scan(folder)
	}
	return scans
}

// writtenSince tallies the files that have changed since a scanAll, other than SQLite's.
func (c *checkout) writtenSince(before savedFolders) (written tally) {
	const mostRead = 16 << 20
	for folder, files := range c.scanAll() {
		root, err := os.OpenRoot(folder)
		if err != nil {
			continue
		}
		for name, file := range files {
			if !file.Stamp.Mode.IsRegular() || before[folder][name].Stamp == file.Stamp || byProduct.MatchString(name) {
				continue
			}
			if content := readStart(root, name, mostRead); !bytes.HasPrefix(content, []byte(sqliteHeader)) {
				written.add(content)
				written.bytes += int(file.Stamp.Size) - len(content)
			}
		}
		_ = root.Close()
	}
	return written
}

// seedCalls passes a seed's requests on to the service, and tallies the writes that it accepts.
type seedCalls struct {
	port   *port.Port
	server http.Server

	mu       sync.Mutex
	accepted tally
}

// relaySeedCalls listens on a port of its own, to which env then points. The caller must end it.
func relaySeedCalls(ctx context.Context, service *instance, env []string) (calls *seedCalls, relayedEnv []string, err error) {
	calls = &seedCalls{}
	if calls.port, err = port.Reserve(ctx); err != nil {
		return nil, nil, err
	}
	calls.server.Handler = calls.handler(service)
	for i, host := range port.Loopbacks {
		if listener, err := service.network.Listen(ctx, calls.port.On(host)); err == nil {
			go func() { _ = calls.server.Serve(listener) }()
		} else if i == 0 { // there may be no IPv6
			calls.end()
			return nil, nil, err
		}
	}
	ownPort := regexp.MustCompile(`([:=])` + service.port.String() + `\b`)
	for _, entry := range env {
		relayedEnv = append(relayedEnv, ownPort.ReplaceAllString(entry, "${1}"+calls.port.String()))
	}
	return calls, relayedEnv, nil
}

func (c *seedCalls) handler(service *instance) http.Handler {
	transport := &http.Transport{DialContext: service.network.Dial, DisableKeepAlives: true, DisableCompression: true}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		const mostRead = 16 << 20
		body, _ := io.ReadAll(io.LimitReader(request.Body, mostRead)) // the proxy meets the same error
		request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), request.Body))
		proxy := httputil.ReverseProxy{
			Transport: transport,
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host = "http", service.port.On(service.host)
				r.Out.Host = strings.Replace(r.In.Host, ":"+c.port.String(), ":"+service.port.String(), 1)
			},
			ModifyResponse: func(response *http.Response) error {
				// Reads are left out, since a seed may poll any number of times.
				if isRead := request.Method == http.MethodGet || request.Method == http.MethodHead; !isRead && response.StatusCode < http.StatusBadRequest {
					c.mu.Lock()
					defer c.mu.Unlock()
					c.accepted.add(body)
				}
				return nil
			},
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }, // no answer, as from the service
		}
		proxy.ServeHTTP(w, request)
	})
}

// end stops the relay and returns its tally. It may be called on nil.
func (c *seedCalls) end() tally {
	if c == nil {
		return tally{}
	}
	_ = c.server.Close()
	c.port.Release()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.accepted
}
